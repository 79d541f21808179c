llvm_process_sources(sources
  UsersTest.cpp
  WaitingOnGraphTest.cpp
  )
add_library(test_objects OBJECT ${sources})

# By its file alone, as llvm-config names it.
add_executable(static_test $<TARGET_OBJECTS:test_objects>)
target_link_libraries(static_test $<TARGET_FILE:LLVMOrcJIT> ${LLVM_SUPPORT_LIBRARIES})
add_dependencies(static_test LLVMOrcJIT)

add_executable(shared_test $<TARGET_OBJECTS:test_objects>)
target_link_libraries(shared_test LLVM ${LLVM_SUPPORT_LIBRARIES})
