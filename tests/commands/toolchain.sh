# shellcheck shell=sh
# Tests that a store never compares instruction counts from two toolchains.
# shellcheck disable=SC2016 # the compiler wrapper expands the variables

# update_store ARGUMENT...: measures independent/100 and adds the records to `store`.
update_store() {
    assert_status 0 history --store store --engine ./toy --repo "$REPO" --filter independent/100 "$@"
}

# get_record_cell TAG COLUMN: prints COLUMN of the instruction count row in the newest record of commit TAG.
get_record_cell() {
    for ratios_path in store/commits/"$(git -C "$REPO" rev-parse "$1")"-*/ratios.csv; do newest_path=$ratios_path; done
    get_cells "$newest_path" "$2" phase=all metric=instructions
}

# commit_unused_function NAME: changes the program, but not its instruction count.
commit_unused_function() {
    echo "int $1(void); int $1(void) { return 1; }" >>"$REPO/src/graph.c" && commit_all "$1"
}

# create_store ARGUMENT...: stores two commits, because the anchor's record has no instruction counts.
create_store() {
    commit_unused_function second
    update_store "$@" second~1..second
}

# set_wrapper_flags FLAGS: compiles through a wrapper that appends FLAGS, so the compiler version is unchanged.
set_wrapper_flags() {
    printf '#!/bin/sh\nexec "$@" %s\n' "$1" >wrapper && chmod +x wrapper
    sed -i "s|^build = @compile@|build = '$PWD/wrapper' @compile@|" toy.engine
}

assert_no_step() {
    assert_equal "$(get_record_cell "$1" step)/$(get_record_cell "$1" ratio)" /1
}

long_test_change_of_the_build_command_compiler_is_not_attributed_to_a_commit() {
    require_instruction_counts
    create_toy_repository
    set_wrapper_flags -O2
    create_store --metric instructions
    set_wrapper_flags -O0
    commit_unused_function unused
    update_store --metric instructions
    assert_no_step unused
}

long_test_change_of_the_default_compiler_is_not_attributed_to_a_commit_in_a_time_store() {
    require_instruction_counts
    create_toy_repository
    wrap_compiler 'exec "$real_compiler" "$@" $COMPILER_FLAGS'
    create_store --threshold 150
    commit_unused_function unused
    COMPILER_FLAGS=-O0 update_store --threshold 150
    assert_no_step unused
}

# The commit `comment` is identical to its parent, whose stored counts it must not inherit.
long_test_identical_commit_does_not_reuse_counts_from_an_old_toolchain() {
    require_instruction_counts
    create_toy_repository
    set_wrapper_flags -O2
    create_store --metric instructions
    set_wrapper_flags -O0
    echo "/* comment */" >>"$REPO/src/graph.c" && commit_all comment
    update_store --metric instructions
    commit_unused_function unused
    update_store --metric instructions
    assert_no_step unused
}

long_test_change_of_a_shared_library_is_not_attributed_to_a_commit() {
    require_instruction_counts
    create_toy_repository
    echo 'void run_busy_loop(void) { for (volatile int i = 0; i < ITERATION_COUNT; i++) {} }' >busy_loop.c
    cc -shared -fPIC -DITERATION_COUNT=10 -o libbusy_loop.so busy_loop.c
    sed -i "s|^libraries.*|& '$PWD/libbusy_loop.so'|" toy.engine
    write_toy_graph "void run_busy_loop(void);
#define ON_EMIT run_busy_loop()" && commit_all shared
    create_store --metric instructions
    cc -shared -fPIC -DITERATION_COUNT=100 -o libbusy_loop.so busy_loop.c
    commit_unused_function unused
    update_store --metric instructions
    assert_no_step unused
}

long_test_an_unchanged_toolchain_counts_only_the_new_commit() {
    require_instruction_counts
    create_toy_repository
    mkdir logging
    printf '#!/bin/sh\necho "$*" >>"%s/calls"\nexec "%s" "$@"\n' "$PWD" "$(command -v valgrind)" >logging/valgrind
    chmod +x logging/valgrind
    PATH=$PWD/logging:$PATH
    create_store --metric instructions
    commit_unused_function third
    : >calls
    update_store --metric instructions
    assert_equal "$(grep -c wgbench-symbols calls)" 1
    assert_no_step third
}

test_a_failed_commit_is_retried_after_the_compiler_changes() {
    create_toy_repository
    wrap_compiler 'case $* in *--version) echo "cc $COMPILER_VERSION" ;; *) exec "$real_compiler" "$@" -DVERSION=$COMPILER_VERSION ;; esac'
    write_toy_graph "#if VERSION < 2
#error the compiler is too old
#endif" && commit_all newer
    COMPILER_VERSION=1 update_store --threshold 150 first..newer
    assert_contains out "1 did not build"
    COMPILER_VERSION=2 update_store --threshold 150
    assert_contains store/timeline.csv "new compiler: cc 2"
    assert_not_contains out "did not build"
}

test_compiler_change_between_two_builds_is_an_error() {
    create_toy_repository
    echo 1 >version
    wrap_compiler 'case $* in *--version) exec cat "'"$PWD"'/version" ;; *wgbench-worker*) echo 2 >"'"$PWD"'/version" ;; esac; exec "$real_compiler" "$@"'
    run_on_toy 2 compare
    assert_contains err "the compiler changed from '1' to '2'"
}

test_toolchain_change_is_marked_but_committed_flag_change_is_not() {
    create_example_repository
    set -- history --store store --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150
    wrap_compiler 'exec "$real_compiler" "$@" $COMPILER_FLAGS'
    sed -i 's/^build = @compile@/& -DUNUSED/' "$REPO/wgbench.engine" && commit_all flags
    assert_status 0 "$@" first..flags
    assert_equal "$(get_cells store/timeline.csv conditions subject=flags)" ""
    echo "/* comment */" >>"$REPO/src/graph.c" && commit_all comment
    COMPILER_FLAGS=-O0 assert_status 0 "$@"
    assert_contains store/timeline.csv "new toolchain: the anchor compiles to a different program"
}
