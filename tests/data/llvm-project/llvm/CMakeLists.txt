# A stub of LLVM's source tree, with only the parts that bench/scripts/drop_in.sh modifies.
# LLVM_INCLUDE_DIRECTORY and LLVM_CMAKE_DIRECTORY are directories of an installed LLVM.
# LLVM_SUPPORT_LIBRARIES holds the linker arguments for its LLVMSupport library.
cmake_minimum_required(VERSION 4.4)
project(StubLLVM C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror)
include_directories(include)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRECTORY})

# This module of LLVM checks that every source file in a directory is listed.
include(${LLVM_CMAKE_DIRECTORY}/LLVMProcessSources.cmake)
add_subdirectory(lib/ExecutionEngine/Orc)
add_subdirectory(unittests/ExecutionEngine/Orc)
export(TARGETS LLVMOrcJIT FILE exports.cmake)
