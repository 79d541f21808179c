# shellcheck shell=sh
# Tests the `run` command, its handling of faulty engines, and joining shards.

test_run_writes_one_row_per_phase() {
    assert_status 0 run --filter backlog/100 --filter backlog/1000 --filter independent/100 --engine waitgraph --engine floor --samples 2 --all -o r
    assert_contains out "emit M/s"
    assert_contains out "waitgraph / floor"
    assert_equal "$(tail -n 2 out | xargs | sed 's/, waitgraph .* when cold//')" "r/report.html Against floor on 3 shapes. 6 measurements; no wrong answer."
    row_filter="engine=waitgraph workload=backlog size=100"
    assert_equal "$(get_cells r/summary.csv phase "$row_filter")" "all emit resolve cold"
    assert_equal "$(get_cells r/summary.csv operations "$row_filter")" "100 50 50 100"
    assert_equal "$(get_cells r/summary.csv dependences "$row_filter")" "50 50 0 50"
    assert_equal "$(get_cells r/summary.csv resolves_per_s "$row_filter" phase=emit)" 0.0
    assert_equal "$(get_cells r/summary.csv phase engine=floor workload=independent)" "all emit cold"
    assert_equal "$(get_cells r/summary.csv peak_bytes engine=floor size=1000 phase=all)" $(((1024 + 4096) * 16))
    assert_equal "$(get_cells r/samples.csv sample "$row_filter" phase=all)" "1 2"
    awk -F, 'NR > 1 && !($11 <= $10 && $10 <= $12 && ($3 == "cold" || ($15 > 0 && $15 <= $16 && $16 <= $17)) &&
        (($13 * $10 / 1e9 - $7) ^ 2 < ($7 / 10) ^ 2 + 1)) { exit 1 }' r/summary.csv
    assert_contains r/machine.csv state,complete
    assert_contains r/machine.csv processor,
}

test_every_workload_produces_the_expected_results() {
    assert_status 0 run --suite quick --samples 1 --seed 5 -o r
    assert_equal "$(get_cells r/summary.csv status | tr ' ' '\n' | sort -u)" ok
    assert_status 0 run --filter modules/1000 --keys heap --keys stride=1 --keys containers --samples 1 -o keys
    assert_equal "$(get_cells keys/summary.csv input_hash status=ok phase=all | tr ' ' '\n' | sort -u | wc -l)" 3
}

# run_faulty_engine FAULT EXPECTED_EXIT_STATUS TIMEOUT_SECONDS EXPECTED_ROW_STATUSES
run_faulty_engine() {
    export FAULT="$1"
    assert_status "$2" run --suite quick --filter independent --engine "$BUILD/tests/faulty" --engine floor --samples 1 --timeout "$3" -o r
    assert_equal "$(get_cells r/summary.csv status engine=faulty phase=all)" "$4"
    assert_equal "$(get_cells r/summary.csv status engine=floor phase=all)" "ok ok"
}

test_faulty_engine_passes_when_no_fault_is_injected() {
    run_faulty_engine none 0 10 "ok ok"
    # The engine does not use the counting allocator, so its memory columns are empty.
    assert_equal "$(get_cells r/summary.csv peak_bytes engine=faulty size=1000 phase=all)/$(get_cells r/summary.csv allocations engine=faulty size=1000 phase=all)" /
}

test_incorrect_result_fails_the_run() {
    run_faulty_engine late 1 10 "wrong wrong"
    assert_contains out "wrong answer at operation 7"
    assert_equal "$(get_cells r/summary.csv median_ns engine=faulty)" " "
}

test_rejected_call_is_distinguished_from_an_incorrect_result() {
    run_faulty_engine reject 1 10 "refused refused"
    assert_contains out 'operation 0 is valid, but the graph said "injected rejection"'
}

test_worker_is_pinned_to_one_cpu() {
    if [ ! -f /proc/self/status ] || [ "$(nproc)" = 1 ]; then skip_test "needs Linux and two CPUs"; fi
    run_faulty_engine unpinned 0 10 "ok ok"
    assert_contains r/machine.csv pinned,yes
}

test_warm_replays_cause_page_faults_only_with_a_sanitizer_allocator() {
    getconf GNU_LIBC_VERSION >/dev/null 2>&1 || skip_test "needs glibc"
    # A sanitizer's malloc ignores mallopt(), so the engine must detect page faults and abort.
    if is_sanitized; then
        run_faulty_engine "cold heap" 1 10 "crashed skipped"
    else
        run_faulty_engine "cold heap" 0 10 "ok ok"
        assert_contains r/machine.csv warm_heap,yes
    fi
}

test_results_of_a_baseline_engine_are_not_checked() {
    assert_status 0 run --engine floor --filter chain/100 --samples 1 -o r
    assert_contains out "1 measurement; no answer was checked."
}

test_engine_role_depends_on_its_description_and_not_its_name() {
    cp "$BUILD/engines/floor" lookups
    printf '# Comment\r\nrole=yardstick\r\n' >lookups.engine
    cp "$BUILD/engines/waitgraph" floor
    assert_status 0 run --engine ./lookups --engine waitgraph --engine ./floor --filter zstd --samples 1 -o r
    assert_contains out "waitgraph / lookups"
    assert_contains out "floor / waitgraph"
    echo "abilities = invalid" >>lookups.engine
    assert_status 2 run --engine ./lookups
    assert_contains err "lookups.engine:3: expected fail-pending"
}

test_engine_crash_is_reported_as_a_status() {
    run_faulty_engine crash 1 10 "crashed skipped"
    assert_contains out "crashed: Abort"
}

test_engine_timeout_is_reported_with_a_lower_bound() {
    run_faulty_engine hang 0 0.1 "timeout skipped"
    assert_equal "$(get_cells r/summary.csv low_ns status=timeout)" 100000000.0
    grep -q '^independent/1000  *>100 ms .* >[0-9.]*  *timeout$' out || fail_test "no lower bound: $(cat out)"
    assert_status 0 export r
    assert_contains err "independent/1000/faulty has no time, so it is left out (timeout: "
}

test_interrupted_run_saves_completed_measurements() {
    use_light_wgbench
    interrupt_wgbench "2/2" run --filter chain/100 --filter ring/100 -o r
    assert_equal "$(get_cells r/summary.csv workload phase=all)" chain
    assert_contains r/machine.csv state,partial
    assert_contains r/report.html Partial
    use_real_wgbench
    FAULT=hang interrupt_wgbench "1/1" run --filter independent/100 --engine "$BUILD/tests/faulty" --timeout 1000 -o hung
}

test_run_prints_one_row_per_shape_without_the_all_option() {
    assert_status 0 run --filter chain/100 --filter chain/200 --filter zstd --samples 1 -o r
    assert_equal "$(awk '/^(chain|zstd)/ { print $1 }' out | xargs)" "chain/200 zstd"
    assert_status 0 report --all r
    assert_equal "$(awk '$1 == "chain" && $2 ~ /^[12]00$/ { print $2 }' out | sort -u | xargs)" "100 200"
}

test_run_never_overwrites_existing_results() {
    for _ in 1 2 3; do assert_status 0 run --filter chain/100 --samples 1; done
    set -- results/*
    assert_equal $# 3
    cp "$1/summary.csv" before
    assert_status 2 run --filter chain/100 -o "$1"
    assert_contains err "never overwritten"
    cmp before "$1/summary.csv"
    assert_status 2 run -o before/inside
    assert_contains err "cannot create the directory before"
}

test_trace_in_the_traces_directory_is_added_to_the_suite() {
    mkdir -p installed/traces
    cp "$WGBENCH" installed
    { print_emit 1 && echo end; } >installed/traces/custom.trace
    WGBENCH=installed/wgbench
    assert_status 0 list --filter custom
    assert_contains out custom
    cp installed/traces/custom.trace installed/traces/UPPERCASE.TRACE
    touch installed/traces/compressed.trace.gz installed/traces/README.md
    assert_status 0 list --filter trace
    assert_equal "$(tail -n +2 out | cut -d ' ' -f 1 | xargs)" "UPPERCASE custom"
    assert_equal "$(cut -d , -f 1 err)" "wgbench: traces/compressed.trace.gz is not in the suite"
}

test_join_merges_matching_shards_and_rejects_mismatched_shards() {
    set -- run --filter chain/100 --filter ring/100 --filter zstd --samples 1
    assert_status 0 "$@" --shard 1/2 -o shard1
    assert_status 0 "$@" --shard 2/2 -o shard2
    assert_equal "$(get_cells shard2/summary.csv workload phase=all)" ring
    assert_status 0 join shard2 shard1 -o joined
    assert_equal "$(get_cells joined/summary.csv workload phase=all)" "chain zstd ring"
    assert_equal "$(get_cells joined/samples.csv workload phase=all)" "chain zstd ring"
    assert_status 2 join shard1
    assert_contains err "is shard 1 of 2, but 1 directory was given"
    assert_status 2 join shard1 shard1
    assert_contains err "both shard 1 of 2"
    assert_status 0 "$@" --shard 2/2 --seed 2 -o other_seed
    assert_status 2 join shard1 other_seed
    assert_contains err "seed differs"
    assert_status 0 "$@" --shard 2/2 --keys containers -o keys
    assert_status 2 join shard1 keys
    assert_contains err "workload_list differs"
    assert_status 0 "$@" --shard 2/2 --engine floor -o floor
    assert_status 2 join shard1 floor
    assert_contains err "engine differs ('waitgraph' and 'floor')"
    sed -i 's/^flags,.*/flags,-O0/' shard2/machine.csv
    assert_status 2 join shard1 shard2
    assert_contains err "flags differs"
}

test_shards_are_split_by_shape_and_join_propagates_the_partial_state() {
    set -- run --filter chain/100 --filter chain/200 --filter ring/100 --samples 1
    assert_status 0 "$@" --shard 1/2 -o shard1
    assert_status 0 "$@" --shard 2/2 -o shard2
    assert_equal "$(get_cells shard1/summary.csv workload phase=all)" "chain chain"
    sed -i 's/^state,complete/state,partial/' shard2/machine.csv
    assert_status 2 join shard1 shard2 -o joined
    assert_contains joined/machine.csv state,partial
}
