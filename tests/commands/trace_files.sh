# shellcheck shell=sh disable=SC2016 # child shells expand the single-quoted variables
# Tests the commands that write a trace and its names file.

require_program() {
    [ -x "$BUILD/$1" ] || skip_test "needs llvm-22-dev and a C++ compiler"
}

test_shrink_writes_no_trace_beside_an_existing_names_file() {
    echo "abilities =" >faulty.engine && cp "$BUILD/tests/faulty" .
    { print_emit 5 7 && echo end; } | tee named.trace >unnamed.trace
    echo '0:5 caller' >named.names
    echo '0:0 unrelated' >small.names
    for input_trace in named.trace unnamed.trace; do
        assert_status 2 shrink --engine ./faulty $input_trace -o small.trace
        assert_contains err "small.names: File exists"
        [ ! -e small.trace ] || fail_test "small.trace was created from $input_trace"
        assert_equal "$(cat small.names)" "0:0 unrelated"
    done
}

test_a_second_process_writes_no_trace_beside_an_existing_names_file() {
    require_program tests/tiny_jit
    echo '0:0 unrelated' >two-2.names
    assert_status 2 jit record -o two.trace -- sh -c '"$0" 1; "$0" 2' "$BUILD/tests/tiny_jit"
    assert_contains err "two-2.names: File exists"
    [ ! -e two-2.trace ] || fail_test "two-2.trace was created"
    assert_equal "$(cat two-2.names)" "0:0 unrelated"
    assert_status 0 verify two.trace
}

# The file size limit (two blocks of 512 bytes) is exceeded by the names file but not by the trace.
test_wgrecord_omits_the_end_marker_after_a_names_write_failure() {
    require_program wgrecord
    printf 'int f%04000d(void) { return 1; }\n' 0 >long_name.c
    cc -c long_name.c
    status=0
    (trap '' XFSZ && ulimit -f 2 && "$BUILD/wgrecord" -o example.trace long_name.o) 2>err || status=$?
    assert_equal "$status" 2
    assert_contains example.trace simplify-and-emit
    assert_not_contains example.trace end
}

test_gen_writes_a_forget_only_if_the_name_is_reused() {
    assert_status 0 gen loose:forgotten 10
    assert_not_contains out forget
    "$WGBENCH" gen loose:forgotten:reused 10 >reused.trace
    assert_contains reused.trace forget
    assert_status 0 verify reused.trace
}

# True in an emit whose first def and first dependence are the same element of two containers.
HAS_SAME_ELEMENT='(count && groups->dep_count && groups->defs->element == groups->deps->element && groups->defs->container != groups->deps->container)'

test_generated_trace_preserves_the_same_names_option() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if $HAS_SAME_ELEMENT wait_ns(1000)"
    "$WGBENCH" gen chain:own-libraries:same-names 20 >same.trace
    assert_status 1 compare --engine ./toy --repo "$REPO" same.trace -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}

test_shrunk_trace_preserves_the_keys_that_trigger_the_failure() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if $HAS_SAME_ELEMENT abort()"
    { print_emit 1 1 | sed '5,$s/container 0/container 1/' && print_emit 2 && echo end; } >example.trace
    assert_status 0 shrink --engine ./toy --repo "$REPO" example.trace -o small.trace
    assert_status 1 run --engine ./toy --repo "$REPO" small.trace -o r
    assert_equal "$(get_cells r/summary.csv status phase=all)" crashed
}
