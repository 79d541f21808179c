# shellcheck shell=sh
# Tests which compilers the Makefile accepts, and which language standard each file gets.

run_make() {
    require_tool make
    make --no-print-directory -C "$SOURCE" BUILD="$PWD/build" LLVM_CONFIG= "$@" >out 2>err
}

test_an_older_compiler_is_rejected_with_the_required_versions() {
    object=$PWD/build/objects/bench/support/progress.o
    for older_version in "-U__clang__ -U__GNUC__ -D__GNUC__=15" "-D__clang__ -U__clang_major__ -D__clang_major__=21"; do
        ! run_make CC="cc $older_version" "$object" || fail_test "make accepted cc $older_version"
        assert_contains err "waitgraph needs GCC 16 or Clang 22"
        [ ! -e "$object" ] || fail_test "$object was compiled"
    done
}

test_the_harness_is_c23_and_what_other_projects_compile_is_c11() {
    while read -r file standard; do
        run_make -n V=1 "$PWD/build/objects/$file.o"
        assert_equal "$file $(grep -F -e " $file.c" out | grep -o -e '-std=[a-z0-9]*')" "$file -std=$standard"
    done <<'TABLE'
bench/cli/main c23
tests/unit/model c23
src/emit c11
bench/engines/waitgraph c11
bench/engines/floor c11
TABLE
    assert_contains "$BUILD/build-info" "flags=-std=c11 "
}
