# shellcheck shell=sh
# Tests drop_in.sh, which installs waitgraph into LLVM's sources, on the mock tree in tests/data.
LLVM_TREE="my \$(llvm) project"
HEADER_DIRECTORY=$LLVM_TREE/llvm/include/llvm/ExecutionEngine/Orc
LIBRARY_DIRECTORY=$LLVM_TREE/llvm/lib/ExecutionEngine/Orc
TEST_DIRECTORY=$LLVM_TREE/llvm/unittests/ExecutionEngine/Orc

create_llvm_tree() {
    rm -rf "$LLVM_TREE"
    cp -R "$SOURCE/tests/data/llvm-project" "$LLVM_TREE"
}

# run_drop_in STATUS ARGUMENT...: runs drop_in.sh, and expects exit status STATUS and no temporary files.
run_drop_in() {
    expected_status=$1 actual_status=0
    shift
    sh "$SOURCE/bench/scripts/drop_in.sh" "$@" >out 2>err || actual_status=$?
    [ "$actual_status" = "$expected_status" ] || fail_test "drop_in.sh: expected exit status $expected_status, actual $actual_status: $(cat err)"
    assert_equal "$(ls -A tmp)" ""
}

# assert_tree_rejected MESSAGE: drop_in.sh must fail with MESSAGE and not modify $LLVM_TREE.
# Recreates the tree afterwards.
assert_tree_rejected() {
    cp -R "$LLVM_TREE" original_tree
    run_drop_in 2 "$LLVM_TREE"
    assert_contains err "$1"
    diff -r original_tree "$LLVM_TREE"
    rm -r original_tree
    create_llvm_tree
}

require_llvm_headers() {
    [ -x "$BUILD/engines/drop-in" ] || skip_test "needs llvm-22-dev and a C++ compiler"
}

long_test_the_patched_tree_builds_and_passes_its_tests() {
    require_llvm_headers
    require_tool cmake
    create_llvm_tree
    run_drop_in 0 "$LLVM_TREE"
    mv "$LLVM_TREE" llvm-project # CMake's makefiles do not support "$(" in a path
    cmake -S llvm-project/llvm -B cmake_build -DLLVM_INCLUDE_DIRECTORY="$LLVM_INCLUDE" -DLLVM_CMAKE_DIRECTORY="$("$LLVM_INCLUDE/../bin/llvm-config" --cmakedir)" \
        -DLLVM_SUPPORT_LIBRARIES="$(sed -n 's/^llvm_libraries=//p' "$BUILD/build-info" | xargs)"
    cmake --build cmake_build
    cmake_build/unittests/ExecutionEngine/Orc/static_test
    cmake_build/unittests/ExecutionEngine/Orc/shared_test
    assert_contains cmake_build/exports.cmake LLVMOrcJIT
    assert_not_contains cmake_build/exports.cmake waitgraph
}

long_test_the_patched_orc_source_compiles_with_the_installed_header() {
    require_llvm_headers
    create_llvm_tree
    run_drop_in 0 "$LLVM_TREE"
    rm "$HEADER_DIRECTORY/Core.h"
    assert_contains "$LIBRARY_DIRECTORY/Core.cpp" failWaiters
    eval "$(sed -n 's/^llvm_compile=//p' "$BUILD/build-info")" '-I"$LLVM_TREE/llvm/include" -fsyntax-only "$LIBRARY_DIRECTORY/Core.cpp"'
}

test_a_second_run_is_idempotent() {
    create_llvm_tree
    run_drop_in 0 "$LLVM_TREE"
    cp -R "$LLVM_TREE" first_run_tree
    run_drop_in 0 "$LLVM_TREE/"
    diff -r first_run_tree "$LLVM_TREE"
    assert_not_contains out wrote
}

test_every_replaced_file_is_backed_up() {
    create_llvm_tree
    run_drop_in 0 "$LLVM_TREE"
    for file in "$HEADER_DIRECTORY/WaitingOnGraph.h" "$LIBRARY_DIRECTORY/Core.cpp" "$LIBRARY_DIRECTORY/CMakeLists.txt" "$TEST_DIRECTORY/CMakeLists.txt" "$TEST_DIRECTORY/WaitingOnGraphTest.cpp"; do
        cmp "$file.orig" "$SOURCE/tests/data/llvm-project${file#"$LLVM_TREE"}"
    done
    [ ! -e "$TEST_DIRECTORY/WaitingOnGraphTest.cpp" ] || fail_test "WaitingOnGraphTest.cpp was not removed"
    echo "// my edit" >"$HEADER_DIRECTORY/WaitingOnGraph.h"
    run_drop_in 0 "$LLVM_TREE"
    cmp "$HEADER_DIRECTORY/WaitingOnGraph.h" "$SOURCE/bench/llvm/drop_in/WaitingOnGraph.h"
    assert_contains "$HEADER_DIRECTORY/WaitingOnGraph.h.orig" "#error"
    assert_contains "$HEADER_DIRECTORY/WaitingOnGraph.h.orig.orig" "my edit"
}

test_an_unsupported_tree_is_rejected_unmodified() {
    run_drop_in 2
    assert_contains err "expected the directory of llvm-project"
    run_drop_in 2 missing
    assert_contains err "missing is not an llvm-project directory"
    create_llvm_tree
    rm "$HEADER_DIRECTORY/WaitingOnGraph.h"
    assert_tree_rejected "LLVM 22 or later is needed"
    sed -i 's/Core.cpp/Core.cpp More.cpp/' "$LIBRARY_DIRECTORY/CMakeLists.txt"
    assert_tree_rejected "lib/ExecutionEngine/Orc/CMakeLists.txt: expected Core.cpp once"
    for identifier in IL_removeTracker SymbolsToRemove QueriesToFail IL_failSymbols; do
        sed -i "s/$identifier/Renamed/" "$LIBRARY_DIRECTORY/Core.cpp"
        assert_tree_rejected "Core.cpp: expected IL_removeTracker to"
    done
    sed -i 's/WaitingOnGraphTest.cpp/& More.cpp/' "$TEST_DIRECTORY/CMakeLists.txt"
    assert_tree_rejected "unittests/ExecutionEngine/Orc/CMakeLists.txt: expected WaitingOnGraphTest.cpp on a line"
}

test_a_tree_without_tests_or_with_crlf_line_endings_is_supported() {
    create_llvm_tree
    run_drop_in 0 "$LLVM_TREE"
    mv "$LLVM_TREE" expected_tree
    create_llvm_tree
    sed -i 's/$/\r/' "$LIBRARY_DIRECTORY"/* "$TEST_DIRECTORY/CMakeLists.txt"
    run_drop_in 0 "$LLVM_TREE"
    diff -r --strip-trailing-cr expected_tree "$LLVM_TREE"
    create_llvm_tree
    rm -r "$LLVM_TREE/llvm/unittests" expected_tree/llvm/unittests
    run_drop_in 0 "$LLVM_TREE"
    diff -r expected_tree "$LLVM_TREE"
}
