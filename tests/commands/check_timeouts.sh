# shellcheck shell=sh
# Tests that the contract check reports a hang as a finding, and scales down a case that is only slow.

# On the scripted clock, an emit of 1,000 groups takes 20 s and one of 500 takes 2.5 s.
CUBIC_EMIT='#define EMIT_NS (20.0 * count * count * count)'

# check_toy_graph STATUS DEFINITIONS ARGUMENT...: runs `wgbench check` on the toy graph with DEFINITIONS prepended.
check_toy_graph() {
    create_toy_repository
    write_toy_graph "$2"
    expected_status=$1
    shift 2
    assert_status "$expected_status" check --engine ./toy --repo "$REPO" -o r "$@"
}

test_a_slow_case_is_scaled_down() {
    check_toy_graph 0 "$CUBIC_EMIT" --budget 0.001
    assert_contains out 'checked scaled down: the case "a long chain that ends on an open node" at 1/4 of its size'
    assert_contains out "No failure found: $((2 + $(grep -c '^    {"' "$SOURCE/bench/workloads/generate/contract_cases.c"))) written cases"
    assert_contains r/report.html "checked scaled down"
}

# No hand-written case has a group with three dependences, so only a random test triggers the defect.
test_an_incorrect_result_after_a_slow_case_is_detected() {
    check_toy_graph 1 "$CUBIC_EMIT
#define OMITS_READY_NODES (count && groups->dep_count == 3)" --budget 0.001
    assert_equal "$(get_cells r/findings.csv status)" wrong
    assert_contains out "failed on random program"
}

test_a_hang_that_needs_a_large_emit_is_detected() {
    check_toy_graph 1 "#define ON_EMIT if (count > 100) wait_ns(1e15)" --budget 0.001
    assert_equal "$(get_cells r/findings.csv status)" timeout
}

# Only the long chains have this many emits. wgbench-light would shorten them.
long_test_a_hang_that_needs_a_large_graph_is_detected() {
    create_toy_repository
    use_real_wgbench
    write_toy_graph "#define ON_EMIT if (emit_count == 5000) wait_ns(1e15)"
    sed -i 's/ forget / /' toy.engine
    assert_status 1 check --engine ./toy --repo "$REPO" --budget 0.001 -o r
    assert_equal "$(get_cells r/findings.csv status)" timeout
}

long_test_an_infinite_loop_is_detected() {
    check_toy_graph 1 "#define ON_EMIT if (count > 100) for (volatile int is_looping = 1; is_looping;)" --budget 0.001 --timeout 0.2
    assert_equal "$(get_cells r/findings.csv status)" timeout
}

test_a_slow_input_trace_has_no_verdict() {
    "$WGBENCH" gen chain-batch 300 >slow.trace
    check_toy_graph 2 "$CUBIC_EMIT" --timeout 0.4 slow.trace
    assert_contains err "slow was not checked: a replay took over 0.4 s; raise --timeout"
    assert_not_contains out "breaks the contract"
}

test_an_input_trace_that_hangs_is_a_finding() {
    "$WGBENCH" gen chain-batch 300 >hang.trace
    check_toy_graph 1 "#define ON_EMIT if (count > 10) wait_ns(1e15)" hang.trace
    assert_equal "$(get_cells r/findings.csv status) $(grep -c '^ *sn ' r/finding-1.trace)" "timeout 11"
}

test_a_comparison_distinguishes_a_hang_from_slowness() {
    create_toy_repository
    write_toy_graph "#define EMIT_NS (count > 1 ? 20.0 * count * count * count : 100)"
    run_on_toy 0 compare
    assert_contains err "checked scaled down"
    write_toy_graph "#define ON_EMIT if (count > 100) wait_ns(1e15)"
    run_on_toy 1 compare
    assert_contains out "the new side breaks the contract"
    assert_equal "$(get_cells r/findings.csv status)" timeout
}
