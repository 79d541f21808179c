# shellcheck shell=sh
# Checks a directory of traces against NAME.events files and the rows of expected.csv.

print_sorted_events() {
    assert_status 0 replay --events "$1"
    LC_ALL=C sort out
}

check_trace_directory() {
    trace_count=0
    for events in "$1"/*.events; do
        [ -f "$events" ] || continue
        print_sorted_events "${events%.events}.trace" >actual
        cmp actual "$events" || fail_test "the events differ from $events"
        trace_count=$((trace_count + 1))
    done
    [ ! -f "$1/expected.csv" ] || tail -n +2 "$1/expected.csv" >rows
    touch rows
    while IFS=, read -r trace operations groups defs deps ready failed hash; do
        assert_equal "$trace $(print_sorted_events "$1/$trace" | sha256sum)" "$trace $hash  -"
        assert_status 0 replay "$1/$trace"
        assert_equal "$(cut -d ' ' -f 2 out | xargs)" "$operations $groups $defs $deps $ready $failed"
        trace_count=$((trace_count + 1))
    done <rows
    [ "$trace_count" -gt 0 ] || fail_test "no expected results in '$1'"
}
