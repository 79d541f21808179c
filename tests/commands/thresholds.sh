# shellcheck shell=sh
# Tests each default threshold with values just below and just above it.
# The toy graph uses a scripted clock, so ratios are exact.

# compute_verdict PHASE LINE ARGUMENT...: prepends LINE to the toy graph, compares it with HEAD,
# and prints the verdict for PHASE.
compute_verdict() {
    phase=$1
    write_toy_graph "$2
$COMMON_LINES"
    shift 2
    rm -rf r
    "$WGBENCH" compare --engine ./toy --repo "$REPO" --filter independent/100 -o r "$@" >out 2>err || [ $? = 1 ]
    get_cells r/compare.csv verdict "phase=$phase"
}

# create_base_commit LINES: commits the toy graph with LINES, which both sides then share.
create_base_commit() {
    create_toy_repository
    COMMON_LINES=$1
    write_toy_graph "$COMMON_LINES" && commit_all common
}

test_warm_time_threshold_is_2_percent() {
    create_base_commit "#define EMIT_NS 1000"
    assert_equal "$(compute_verdict all "#define DELAY_NS 19") $(compute_verdict all "#define DELAY_NS 21")" "same slower"
}

test_cold_time_threshold_is_10_percent() {
    create_base_commit "#define EMIT_NS 1000"
    assert_equal "$(compute_verdict cold "#define ON_EMIT if (!replay_count) wait_ns(99)") $(compute_verdict cold "#define ON_EMIT if (!replay_count) wait_ns(101)")" "same slower"
}

# Emits 7 and 8 always take 200000 ns together, so the total replay time is constant.
test_longest_call_threshold_is_50_percent_and_50_microseconds() {
    create_base_commit "#define EMIT_NS 0
#ifndef LONGEST_CALL_NS
#define LONGEST_CALL_NS 100000
#endif
#define ON_EMIT if (emit_count == 7) wait_ns(LONGEST_CALL_NS); else if (emit_count == 8) wait_ns(200000 - LONGEST_CALL_NS)"
    assert_equal "$(compute_verdict pause "#define LONGEST_CALL_NS 149000") $(compute_verdict pause "#define LONGEST_CALL_NS 151000")" "same slower"
    assert_equal "$(get_cells r/compare.csv ratio phase=all) $(get_cells r/causes.csv place kind=operation)" "1.00000 7 (emit)"
    assert_contains out "independent/100 takes 51.0% longer in its longest call"
    COMMON_LINES="#define ON_EMIT if (emit_count == 7) wait_ns(LONGEST_CALL_NS)"
    write_toy_graph "#define LONGEST_CALL_NS 1000
$COMMON_LINES" && commit_all short
    assert_equal "$(compute_verdict pause "#define LONGEST_CALL_NS 49000") $(compute_verdict pause "#define LONGEST_CALL_NS 51000")" "same slower"
}

test_delay_in_a_different_call_in_each_replay_is_treated_as_noise() {
    create_toy_repository
    COMMON_LINES=
    assert_equal "$(compute_verdict pause "#define ON_EMIT if (emit_count == replay_count % 100) wait_ns(1e6)")" same
}

# The four replays are: cold, warm-up, warm, and one that measures the longest call.
long_test_sample_of_a_slow_workload_uses_exactly_four_replays() {
    create_base_commit "#define EMIT_NS 1000000"
    use_real_wgbench
    assert_equal "$(compute_verdict all "#define ON_EMIT if (!engine_is_heard && replay_count >= 4) return WG_TOO_LARGE")" same
    assert_equal "$(compute_verdict all "#define ON_EMIT if (!engine_is_heard && replay_count >= 3) return WG_TOO_LARGE")" refused
}

test_memory_threshold_is_10_percent() {
    create_base_commit "#define ON_CREATE if (allocator) allocator->resize(allocator->context, allocator->resize(allocator->context, 0, 0, 1000000 + EXTRA_BYTES), 1000000 + EXTRA_BYTES, 0)
#ifndef EXTRA_BYTES
#define EXTRA_BYTES 0
#endif"
    assert_equal "$(compute_verdict memory "#define EXTRA_BYTES 99000") $(compute_verdict memory "#define EXTRA_BYTES 101000") $(compute_verdict memory "#define EXTRA_BYTES -92000")" "same larger smaller"
}

test_accept_option_allows_a_regression() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 200"
    run_on_toy 1 compare --accept independent/100=199 --accept rnig=5
    assert_contains out "--accept names rnig, which matches no workload of this comparison."
    run_on_toy 0 compare --accept independent=201%
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" accepted
    assert_contains r/compare.md "| accepted |"
    for invalid_value in lua lua= =5 lua=1,5; do
        run_on_toy 2 compare --accept $invalid_value
        assert_contains err "--accept: expected WORKLOAD=PERCENT"
    done
}
