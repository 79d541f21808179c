llvm_process_sources(sources
  Core.cpp
  )
add_library(objects OBJECT ${sources})
add_library(LLVMOrcJIT STATIC $<TARGET_OBJECTS:objects>)
add_library(LLVM SHARED $<TARGET_OBJECTS:objects>)
