# shellcheck shell=sh
# Tests --timeout, and the cleanup of an engine's child processes.

# run_faulty_engine EXPECTED_STATUS ARGUMENT...: takes one sample. STARTED_BY identifies its processes.
run_faulty_engine() {
    expected_status=$1
    shift
    rm -rf r
    STARTED_BY=$PWD assert_status "$expected_status" run --filter independent/100 --engine "$BUILD/tests/faulty" --samples 1 -o r "$@"
}

is_cleanup_complete() {
    [ -z "$(ls -A tmp)" ] && ! grep -qsF "STARTED_BY=$PWD" /proc/[0-9]*/environ
}

require_procfs() {
    [ -f /proc/self/stat ] || skip_test "needs Linux"
}

# The replay takes 60 ms of CPU time, and at least 7 times that by the wall clock.
test_run_queue_delay_counts_toward_neither_the_measured_time_nor_the_timeout() {
    require_procfs
    FAULT=cpu-contention run_faulty_engine 0 --timeout 0.3
    assert_equal "$(get_cells r/summary.csv status phase=all)" ok
    cold_ms=$(get_cells r/summary.csv median_ns phase=cold | awk '{ print int($1 / 1e6) }')
    if [ "$cold_ms" -lt 50 ] || [ "$cold_ms" -gt 250 ]; then fail_test "expected a cold replay of 50 to 250 ms, actual $cold_ms ms"; fi
    wait_until is_cleanup_complete
}

test_an_engine_that_never_returns_times_out() {
    require_procfs
    # Each entry is a hang mode and a word that the timeout message must contain.
    for mode_and_message in spin:took stop:stopped sleep:slept close:slept; do
        mkdir "$mode_and_message"
        (cd "$mode_and_message" && FAULT="infinite-loop: $mode_and_message" run_faulty_engine 0 --timeout 0.05) &
        set -- "$@" $!
    done
    for pid; do wait "$pid"; done
    for mode_and_message in *:*; do
        assert_equal "$(get_cells "$mode_and_message/r/summary.csv" status)" timeout
        assert_contains "$mode_and_message/r/summary.csv" "${mode_and_message#*:}"
    done
}

test_sigkill_of_wgbench_terminates_child_processes_that_write_files() {
    require_procfs
    STARTED_BY=$PWD FAULT="infinite-loop: fork" "$WGBENCH" run --filter independent/100 --engine "$BUILD/tests/faulty" --timeout 1000 -o r 2>err &
    wait_until '[ -f tmp/wgbench-*/000000.image.9 ]'
    kill -KILL $!
    wait_until is_cleanup_complete
}
