# shellcheck shell=sh
# Tests that every --filter must match a workload.

# assert_filter_is_rejected COMMAND ARGUMENT...: adds one matching and one misspelled filter.
assert_filter_is_rejected() {
    assert_status 2 "$@" --filter ring/1000 --filter chian/1000
    assert_contains err "no workload matches 'chian/1000'"
    [ ! -e r ] || fail_test "$1 created its output directory"
}

test_an_unmatched_filter_is_an_error_in_list_run_compare_history_and_bisect() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all second
    assert_filter_is_rejected list
    assert_filter_is_rejected run -o r
    set -- --engine ./toy --repo "$REPO" -o r
    assert_filter_is_rejected compare "$@"
    assert_filter_is_rejected history first..second "$@"
    assert_filter_is_rejected bisect first second "$@"
}

test_an_unmatched_filter_is_an_error_in_profile() {
    require_instruction_counts
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all second
    assert_filter_is_rejected profile --engine ./toy --repo "$REPO" -o r
}

test_a_filter_is_validated_against_all_shards() {
    for shard in 1/3 2/3 3/3; do
        assert_status 0 list --filter ring/1000 --filter chain/1000 --shard $shard
        cat out >>listed_workloads
        assert_status 2 list --filter ring/1000 --filter chian/1000 --shard $shard
        assert_contains err "no workload matches 'chian/1000'"
    done
    assert_equal "$(awk '$2 == "shape" { print $1 }' listed_workloads | xargs)" "chain/1000 ring/1000"
}

test_a_filter_is_validated_against_the_selected_suite() {
    assert_status 0 list --suite full --filter ring --filter /1000000
    assert_status 2 list --suite quick --filter ring --filter /1000000
    assert_contains err "no workload matches '/1000000'; \`wgbench list --suite quick\`"
}

test_overlapping_filters_are_all_valid() {
    assert_status 0 list --suite small --filter shape --filter ring --filter ring/7 --filter ring/7 \
        --filter chain:released/10 --filter chain:released/20 --filter chain:released
    assert_equal "$(awk '/^(ring|chain:)/ { print $1 }' out | xargs)" \
        "ring/7 ring/500 chain:released/10 chain:released/20 chain:released/500"
}

test_a_filter_is_validated_against_the_input_traces() {
    print_emit 1 >first.trace
    print_emit 2 >second.trace
    echo end | tee -a first.trace >>second.trace
    assert_status 2 run first.trace second.trace --filter first --filter ring/1000 -o r
    assert_contains err "no workload matches 'ring/1000' among the given traces"
    assert_status 0 run first.trace second.trace --filter second --samples 1 -o r
    assert_equal "$(get_cells r/summary.csv workload phase=all)" second
}
