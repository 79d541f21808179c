# shellcheck shell=sh
# Tests workload recipes, interned keys and `wgbench hunt`.

test_a_recipe_is_accepted_in_place_of_a_shape() {
    assert_status 0 gen chain:one-emit:failed 100
    mv out chain.trace
    assert_status 0 replay chain.trace
    assert_equal "$(sed -n 's/^\(operations\|failed\) //p' out | xargs)" "2 101"
    assert_status 0 list --suite quick --filter 'failed:chain + loose:asked' --filter ring:left/7
    assert_equal "$(awk 'NR > 1 { print $1 }' out | xargs)" \
        "chain:failed+loose:released:asked/1000 chain:failed+loose:released:asked/10000 ring:left/7"
    assert_contains out "one long cycle, then left waiting"
}

test_an_invalid_recipe_reports_the_cause() {
    assert_status 2 gen chain:faild 10
    assert_contains err "no word 'faild'"
    assert_status 2 gen chain:failed:left 10
    assert_contains err "both 'failed' and 'left'"
    assert_status 2 list --filter chain:left+shuffled
    assert_contains err "strand 2 needs a pattern"
    assert_status 2 list --filter chain:left/1k
    assert_contains err "a size is from 1"
}

test_a_timed_replay_queries_and_checks_node_states() {
    create_toy_repository
    write_toy_graph "#define ON_STATE wait_ns(1000)"
    run_on_toy 1 compare --filter chain:left:asked/50
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" "same slower"
    # Only a timed workload reaches 1500 emits in a replay after the first.
    write_toy_graph "#define ON_STATE if (replay_count > 0 && emit_count > 1500) state = WG_READY"
    run_on_toy 1 compare --filter chain:left:asked/1600
    assert_contains out "wrong answer at operation 1500"
}

# compare_interned_keys EXPECTED_STATUS: compares the toy graph on my.trace, with interned keys.
compare_interned_keys() {
    rm -rf r
    assert_status "$1" compare --engine ./toy --repo "$REPO" --keys interned my.trace -o r
}

test_the_symbol_names_of_a_recording_can_be_interned() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (count && groups->dep_count && groups->defs->element == groups->deps->element && groups->defs->container != groups->deps->container) wait_ns(1000)"
    { print_emit 1 2 | sed '5,$s/container 0/container 1/' && echo end; } >my.trace
    printf '0:1 f\n1:2 g\n' >my.names
    compare_interned_keys 0
    printf '0:1 f\n1:2 f\n' >my.names
    compare_interned_keys 1
    assert_contains out "my@interned takes"
}

long_test_check_detects_a_stack_overflow_in_a_recursive_engine() {
    create_toy_repository
    use_real_wgbench
    write_toy_graph "static __attribute__((noinline)) long consume_stack(long depth) { volatile long result = depth ? consume_stack(depth - 1) : 0; return result; }
#define ON_DESTROY consume_stack(emit_count)"
    assert_status 1 check --engine ./toy --repo "$REPO" --budget 0.001 -o r
    assert_contains out "failed on chain:"
}

# With a budget of 0.001 s, a hunt measures only its initial recipes and investigates the best candidate.
test_compare_with_hunt_reports_a_finding_that_bisect_accepts() {
    create_toy_repository
    write_toy_graph "#define EMIT_NS 20000" && commit_all linear
    write_toy_graph "#define EMIT_NS (emit_count > 100 ? 20000 + 2000 * emit_count : 20000)" && commit_all quadratic
    write_toy_graph "#define EMIT_NS (emit_count > 100 ? 20001 + 2000 * emit_count : 20001)" && commit_all last
    run_on_toy 0 compare --base linear
    assert_not_contains out "A hunt"
    run_on_toy 1 compare --base linear --hunt 0.001
    assert_contains out "Regression in 1 of 2 workloads"
    assert_contains out "scales badly on loose:released/"
    assert_contains r/plot-data/growth.csv loose:released
    assert_status 0 verify r/finding-1.trace
    run_on_toy 1 bisect linear last --filter "$(get_cells r/findings.csv source)"
    assert_contains out "(quadratic)"
}

test_hunt_detects_superlinear_memory_growth_without_a_base() {
    require_tool gnuplot
    create_toy_repository
    write_toy_graph "static void *buffer;
#define EMIT_NS 20000
#define ON_EMIT if (emit_count % 64 == 0) { free(buffer); buffer = calloc(1, (size_t)(64 * emit_count * emit_count)); if (buffer) memset(buffer, 1, (size_t)(64 * emit_count * emit_count)); }
#define ON_DESTROY free(buffer); buffer = NULL"
    assert_status 1 hunt --engine ./toy --repo "$REPO" --budget 0.001 -o r
    assert_contains out "its memory grows with exponent"
    assert_contains r/memory_growth.svg "peak memory"
    assert_status 0 report r
}

test_hunt_reports_a_crash() {
    create_toy_repository
    write_toy_graph "#define ON_CREATE abort()" && commit_all crashing
    write_toy_graph ""
    assert_status 1 hunt --engine ./toy --repo "$REPO" --revision crashing --budget 0.001 -o r
    assert_contains out "failed on loose:released/"
    assert_status 2 hunt --revision crashing --base first
    assert_contains err "--revision has no use"
}
