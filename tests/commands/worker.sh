# shellcheck shell=sh
# Tests the operations that a worker passes to its engine and the measurements that it reports.

# Each of the two loops executes at least 3 instructions per iteration.
long_test_instructions_are_counted_in_deep_recursion_and_in_threads() {
    require_instruction_counts
    create_toy_repository
    write_toy_graph '#include <threads.h>
static void recurse_even(int depth), (*volatile recurse_even_pointer)(int) = recurse_even;
static void recurse_odd(int depth) { recurse_even_pointer(depth); recurse_even_pointer = recurse_even; }
static void (*volatile recurse_odd_pointer)(int) = recurse_odd;
static void recurse_even(int depth) {
    if (depth)
        recurse_odd_pointer(depth - 1);
    else
        for (volatile int i = 0; i < 200000; i++);
    recurse_odd_pointer = recurse_odd;
}
static int loop_in_thread(void *unused) { for (volatile int i = 0; i < 400000; i++); return !unused; }
#define ON_DESTROY if (is_under_valgrind) recurse_even(150)
#define ON_CREATE thrd_t thread; if (is_under_valgrind && thrd_create(&thread, loop_in_thread, 0) == thrd_success) thrd_join(thread, 0)'
    assert_status 1 compare --engine ./toy --repo "$REPO" --metric instructions --filter independent/10 -o r
    assert_equal "$(get_cells r/causes.csv place kind=function | cut -d ' ' -f 1,2)" "loop_in_thread recurse_even"
    destroy_count=$(get_cells r/causes.csv new_value place=destroy)
    total_count=$(get_cells r/compare.csv new_value phase=all)
    [ "${destroy_count%.*}" -gt 600000 ] || fail_test "expected over 600000 instructions in destroy, actual $destroy_count"
    [ $((${total_count%.*} - ${destroy_count%.*})) -gt 1200000 ] ||
        fail_test "expected over 1200000 instructions outside destroy, actual total $total_count"
}

test_instruction_unsupported_by_valgrind_is_reported_with_a_workaround() {
    require_instruction_counts
    FAULT=unsupported-instruction assert_status 2 run --metric instructions --engine "$BUILD/tests/faulty" --filter independent/100 -o r
    assert_contains out "an instruction that valgrind does not know"
    assert_contains out "without -march=native"
}

test_engine_without_the_forget_capability_never_receives_a_forget() {
    create_toy_repository
    sed -i 's/ forget / /' toy.engine
    write_toy_graph "#define ON_FORGET abort()" && commit_all no-forget
    write_toy_graph "#define ON_FORGET abort()
#define DELAY_NS 100"
    assert_status 1 compare --engine ./toy --repo "$REPO" --filter churn/100 --filter reuse/100 --metric time --keep -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" "slower not compared"
    assert_contains out "workload.image --no-forgets"
    r/new/worker --loop 0.0001 r/workload.image --no-forgets
    { print_emit 1 && print_forget 1 && print_emit 2 && echo end; } >unneeded.trace
    { print_emit 1 && print_forget 1 && print_emit 2 1 && echo end; } >needed.trace
    cp toy.engine r/new/worker.engine
    sed -i '/^abilities/!d' r/new/worker.engine
    assert_status 0 check --engine r/new/worker -o checked unneeded.trace
    assert_status 2 check --engine r/new/worker -o unchecked needed.trace
    assert_contains err "nothing was checked"
}

test_results_of_every_replay_are_verified() {
    FAULT=stale-digests assert_status 1 run --engine "$BUILD/tests/faulty" --filter independent/100 --samples 1 -o r
    assert_equal "$(get_cells r/summary.csv status)" wrong
}

# The 200 emits take 100 ns, 101 ns and so on.
test_latency_columns_contain_the_expected_percentiles() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS (emit_count - 1)"
    assert_status 1 compare --engine ./toy --repo "$REPO" --filter independent/200 --keep -o comparison
    assert_status 0 run --engine comparison/new/worker --filter independent/200 --samples 1 -o r
    for test_case in op_p50_ns:199 op_p99_ns:297 op_max_ns:299; do
        assert_equal "$(get_cells r/summary.csv "${test_case%:*}" phase=all | cut -d . -f 1)" "${test_case#*:}"
    done
}

# A sample is two batches of two replays, and one of the four replays is slow.
test_sample_uses_the_fastest_batch_and_does_not_count_frees_as_allocations() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS (replay_count % 4 == 3 ? 100 : 0)
#define ON_CREATE if (allocator) allocator->resize(allocator->context, allocator->resize(allocator->context, 0, 0, 1), 1, 0)"
    run_on_toy 0 compare
    assert_equal "$(get_cells r/compare.csv ratio phase=all)" 1.00000
    assert_equal "$(get_cells r/compare.csv new_allocations phase=all)" $(($(get_cells r/compare.csv base_allocations phase=all) + 1))
}
