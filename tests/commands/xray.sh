# shellcheck shell=sh
# Tests importing XRay logs that contain typed or custom events.
# LLVM 22's runtime recorded both logs from one program: main (ID 8) twice calls a function (ID 1)
# that logs an 8-byte event, and then calls six other functions (IDs 2 to 7).

TYPED_EVENTS_LOG=$SOURCE/tests/data/typed-events.xray
CUSTOM_EVENTS_LOG=$SOURCE/tests/data/custom-events.xray

test_log_truncated_by_typed_events_is_rejected() {
    for command in import verify; do
        assert_status 1 $command "$TYPED_EVENTS_LOG"
        assert_contains err "typed-events.xray: block 0, byte offset 272: expected a complete buffer"
        assert_contains err "for each typed event in it; record again without __xray_typedevent"
        assert_equal "$(cat out)" ""
    done
}

test_log_with_custom_events_is_imported_completely() {
    assert_status 0 import "$CUSTOM_EVENTS_LOG"
    assert_equal "$(grep -c simplify-and-emit out)" 8
    assert_equal "$(cat err)" ""
}

test_typed_event_in_an_apparently_complete_log_produces_a_note() {
    # Change the kind of the first event to Typed without changing the buffer size.
    { head -c 128 "$CUSTOM_EVENTS_LOG" && printf '\021' && tail -c +130 "$CUSTOM_EVENTS_LOG"; } >complete.xray
    assert_status 0 import complete.xray
    assert_equal "$(grep -c simplify-and-emit out)" 8
    assert_contains err "complete.xray: note: calls after the last return may be missing"
}
