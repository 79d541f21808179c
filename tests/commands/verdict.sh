# shellcheck shell=sh
# Tests that a comparison detects injected regressions at its default thresholds.

# compare_with_change EXPECTED_STATUS LINE ARGUMENT...: compares the toy graph with and without LINE.
compare_with_change() {
    expected_status=$1
    [ -n "${REPO:-}" ] || create_toy_repository
    write_toy_graph "$2"
    shift 2
    rm -rf r
    assert_status "$expected_status" compare --engine ./toy --repo "$REPO" -o r "$@"
}

get_verdict() {
    get_cells r/compare.csv verdict "phase=$1"
}

test_a_slow_create_is_a_regression() {
    compare_with_change 1 "#define ON_CREATE wait_ns(0.29 * last_replay_ns)" --filter lua
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" "slower slower"
    assert_equal "$(get_cells r/causes.csv place kind=part workload=lua | cut -d ' ' -f 1)" create
}

test_a_slow_destroy_is_a_regression() {
    compare_with_change 1 "#define ON_DESTROY wait_ns(0.44 * last_replay_ns)" --filter zstd
    assert_equal "$(get_verdict all)" slower
    assert_equal "$(get_cells r/causes.csv place kind=part | cut -d ' ' -f 1)" destroy
}

compare_with_slow_cold_emit() {
    compare_with_change 1 "#define ON_EMIT if (!replay_count && emit_count == 3) inject_work(300000)" --filter zstd --all
}

test_slow_cold_emit_is_a_regression_and_its_operation_is_reported() {
    require_tool valgrind
    compare_with_slow_cold_emit
    assert_equal "$(get_verdict cold) $(get_cells r/compare.csv pairs phase=cold)" "slower 7"
    line_number=$(grep -n '^simplify-and-emit\|^fail$' "$SOURCE/traces/orc/zstd.trace" | sed -n '4s/:.*//p')
    for file in out r/compare.md r/report.html; do
        assert_page_contains $file "Why zstd is slower when cold"
        grep -q "3 ([a-z]*), at line $line_number of the trace" $file || fail_test "$file does not name the operation"
    done
    if is_sanitized; then
        assert_contains out "No functions: valgrind cannot run"
    fi
}

test_function_and_source_line_of_a_slow_cold_emit_are_reported() {
    require_instruction_counts
    compare_with_slow_cold_emit
    assert_equal "$(grep -A 2 '^Why' out | tail -n 1 | awk '{ print $1, $NF }')" "function inject_work"
    assert_contains out "for (volatile long i = 0;"
    assert_contains r/compare.md 'inject\_work'
    cp r/report.html first.html
    assert_status 0 report r
    cmp first.html r/report.html
}

test_memory_increase_is_a_regression_with_the_allocator_or_malloc() {
    set -- --filter independent/100
    compare_with_change 1 "#define ON_CREATE if (allocator) allocator->resize(allocator->context, allocator->resize(allocator->context, 0, 0, 400 << 20), 400 << 20, 0)" "$@"
    assert_equal "$(get_verdict memory) $(get_cells r/compare.csv note phase=memory)" "larger "
    compare_with_change 1 "static char *volatile large_block;
#define ON_CREATE if (!replay_count) memset(large_block = malloc(40 << 20), 1, 40 << 20)" "$@"
    assert_equal "$(get_verdict memory) $(get_verdict leak)" "larger same"
    assert_contains r/compare.csv "of the whole process"
}

test_leak_is_a_regression_with_the_allocator_or_malloc() {
    set -- --filter independent/100
    compare_with_change 1 "#define ON_DESTROY return" "$@"
    assert_equal "$(get_verdict leak)" leaks
    assert_contains out "independent/100 leaks"
    compare_with_change 1 "static char *volatile leaked_block;
#define ON_DESTROY leaked_block = malloc(100)" "$@"
    assert_equal "$(get_verdict leak)" leaks
    commit_all leaky
    compare_with_change 0 "#define DELAY_NS 1
$(git -C "$REPO" show HEAD:src/graph.c | sed '/^\/\* A graph/,$d')" "$@"
    assert_contains out "Both sides leak in 1 of 1 workload"
}

test_a_leak_is_not_compared_without_heap_statistics() {
    create_toy_repository
    # Both sides behave as with a C library that has no mallinfo2.
    sed -i '/^link =/s/$/,--wrap=get_heap_bytes_in_use/' toy.engine
    stub='unsigned long __wrap_get_heap_bytes_in_use(void) { return 0; }'
    write_toy_graph "$stub" && commit_all stub
    set -- --filter independent/100
    compare_with_change 0 "$stub
static char *volatile leaked_block;
#define ON_DESTROY leaked_block = malloc(100)" "$@"
    assert_equal "$(get_verdict leak), $(get_verdict memory)" "not compared, same"
    assert_contains out "Leaks were not compared in 1 of 1 workload: "
    # The counting allocator still finds leaks of the blocks that it allocated.
    compare_with_change 1 "$stub
#define ON_DESTROY return" "$@"
    assert_equal "$(get_verdict leak)" leaks
}

test_large_regression_is_detected_with_a_small_time_budget() {
    compare_with_change 1 "#define ON_DESTROY wait_ns(4 * last_replay_ns)" --filter independent/100 --budget 0.001
    assert_equal "$(get_verdict all)" slower
}

test_unapplied_build_settings_are_reported_first() {
    create_toy_repository
    echo "settings = Makefile" >>toy.engine
    echo "CFLAGS = -O2" >"$REPO/Makefile" && commit_all settings
    echo "CFLAGS = -O0" >"$REPO/Makefile"
    run_on_toy 0 compare
    assert_equal "$(sed -n '3s/,.*//p' r/compare.md)" "The build settings (Makefile) differ between the sides"
    assert_contains out "that difference was not measured"
}

test_timeout_of_the_base_produces_a_lower_bound() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (!engine_is_heard) wait_ns(1e12)" && commit_all hangs
    compare_with_change 0 "" --filter independent/100
    assert_equal "$(get_verdict all) $(get_cells r/compare.csv ratio phase=all)" "faster "
    assert_contains out "independent/100 is at least"
}

test_summary_prints_a_reproduction_command_and_keep_retains_the_programs() {
    compare_with_change 1 "#define DELAY_NS 1000" --filter zstd --filter independent/100 --keep
    # Remove Markdown's backslash escapes.
    sed 's/\\\([[:punct:]]\)/\1/g' r/compare.md >unescaped.md
    assert_contains unescaped.md "with $(sed -n 's/^compiler=//p' "$BUILD/build-info") and the flags"
    assert_contains r/compare.md "| whole suite | 2 |"
    assert_not_contains r/compare.md "| orc | 1 |"
    assert_contains r/compare.md "Regression in 2 of 2 workloads"
    # In each row, new_value / base_value must equal the ratio.
    awk -F, 'NR > 1 && $9 && ($10 / $9 / $5 > 1.001 || $10 / $9 / $5 < 0.999) { exit 1 }' r/compare.csv
    loop_command=$(sed -n 's/^Both programs.*`: //p' out | sed 's/--loop 5/--loop 0.01/')
    eval "$loop_command" | grep -q 'replays of'
    assert_contains r/new/worker __wrap_wg_emit
    assert_contains r/new/src/graph.c "DELAY_NS 1000"
    assert_not_contains r/base/src/graph.c "DELAY_NS 1000"
    status=0
    eval "\"\$WGBENCH\" $(sed -n 's/^    wgbench //p' r/compare.md) -o repeated" >out 2>err || status=$?
    assert_equal "$status $(get_cells repeated/compare.csv verdict phase=all)" "1 slower slower"
}

test_instruction_counts_exclude_the_adapter_and_are_deterministic() {
    require_instruction_counts
    assert_status 0 run --metric instructions --filter backlog/100 -o first
    PADDING=$(seq 99) assert_status 0 run --metric instructions --filter backlog/100 -o second
    assert_equal "$(get_cells first/summary.csv instructions)" "$(get_cells second/summary.csv instructions)"
    assert_equal "$(get_cells first/summary.csv phase) /$(get_cells first/summary.csv median_ns phase=all)" "all emit resolve /"
    # All of this engine's per-operation code is in faulty.c, which is declared as the adapter and so is not counted.
    cp "$BUILD/tests/faulty" .
    echo "adapter = tests/engines/faulty.c" >faulty.engine
    assert_status 0 run --metric instructions --engine ./faulty --filter independent/100 -o small
    assert_status 0 run --metric instructions --engine ./faulty --filter independent/1000 -o large
    assert_equal "$(get_cells small/summary.csv instructions phase=all)" "$(get_cells large/summary.csv instructions phase=all)"
}

# Sets `regression_line` to a macro definition that adds about 0.3% to the toy graph's instruction count.
calibrate_small_regression() {
    require_instruction_counts
    compare_with_change 0 "" --force "$@"
    assert_equal "$(get_cells r/compare.csv ratio phase=all)" 1.00000
    instruction_count=$(get_cells r/compare.csv base_value phase=all)
    regression_line="#define ON_CREATE inject_work($((${instruction_count%.*} * 3 / 6000)))" # about 6 instructions per iteration
}

long_test_instruction_counts_detect_a_regression_of_a_third_of_a_percent() {
    set -- --metric instructions --filter in-order/100
    calibrate_small_regression "$@"
    compare_with_change 1 "$regression_line" "$@"
    awk -v ratio="$(get_cells r/compare.csv ratio phase=all)" 'BEGIN { exit !(ratio > 1.002 && ratio < 1.004) }'
    assert_equal "$(get_cells r/causes.csv place kind=function) $(get_cells r/causes.csv place kind=part | cut -d ' ' -f 1)" "inject_work create"
}

long_test_instruction_counts_identify_the_commit_and_the_operation() {
    set -- --metric instructions --filter in-order/1000
    calibrate_small_regression "$@"
    write_toy_graph "/* comment */" && commit_all comment
    write_toy_graph "$regression_line" && commit_all slow
    assert_status 0 history first..slow --engine ./toy --repo "$REPO" "$@" -o history
    assert_equal "$(get_cells history/history.csv subject step=slower)" slow
    assert_status 1 bisect first slow --engine ./toy --repo "$REPO" "$@" -o bisect
    assert_contains out "(slow): in-order/1000 takes 0."
    compare_with_change 1 "#define ON_EMIT if (emit_count == 77) inject_work(10000)" "$@"
    assert_equal "$(get_cells r/causes.csv place kind=operation | cut -d ' ' -f 1)" 77
}

assert_instruction_metric_fails_without_valgrind() {
    status=0
    PATH=/nowhere "$WGBENCH" run --metric instructions 2>err || status=$?
    assert_equal $status 2
}

test_instruction_metric_fails_without_valgrind() {
    assert_instruction_metric_fails_without_valgrind
}

test_missing_valgrind_is_named_in_the_error_message() {
    skip_if_sanitized "the error message names the sanitizer instead of valgrind"
    assert_instruction_metric_fails_without_valgrind
    assert_contains err "valgrind is not installed"
}
