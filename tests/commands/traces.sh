# shellcheck shell=sh
# Tests the commands that read traces: replay, verify, inspect and import.

print_sample_trace() {
    print_emit 1 2 30
    print_emit 2 1
    print_emit 4 5
    print_fail 5
    print_emit 30
    echo end
}

test_whitespace_and_encoding_variants_produce_the_same_events() {
    print_sample_trace >original
    assert_status 0 replay --events original
    assert_equal "$(sort out | xargs)" "3 failed 0 4 3 failed 0 5 4 ready 0 1 4 ready 0 2 4 ready 0 30"
    mv out expected_events
    awk '{ printf "%s\r\n", $0 }' original >crlf
    printf '\357\273\277' | cat - crlf >with_bom
    tr ' ' '\t' <original >tabbed
    sed 's/$/  /; G' original >spaced
    sed 's/^ *//' original >unindented
    printf %s "$(cat original)" >no_final_newline
    for file in crlf with_bom tabbed spaced unindented no_final_newline; do
        assert_status 0 replay --events $file
        cmp out expected_events
        [ ! -s err ] || fail_test "$file: $(cat err)"
        assert_status 0 verify $file
    done
    print_sample_trace | assert_status 0 replay --events -
    cmp out expected_events
}

test_truncated_trace_is_replayed_but_fails_verification() {
    printf %s "$(print_emit 1 && print_emit 2 13)" >truncated.trace
    for command in replay inspect "run --samples 1"; do
        # shellcheck disable=SC2086 # word splitting is intended
        assert_status 0 $command truncated.trace
        assert_contains err "truncated.trace:14: the trace is truncated, in operation 1"
        assert_contains err "using its 1 complete operation; dropped"
    done
    assert_equal "$(get_cells results/*/summary.csv operations phase=all)" 1
    assert_status 1 verify truncated.trace
    assert_contains err "truncated.trace:14:"
}

test_malformed_trace_produces_no_partial_output() {
    { print_sample_trace && print_sample_trace; } >joined
    for command in "replay --events" inspect verify run; do
        # shellcheck disable=SC2086 # word splitting is intended
        assert_status 1 $command joined
        assert_contains err "joined:36: expected nothing after 'end'"
        if [ -s out ] || [ -e results ]; then fail_test "$command wrote output for a malformed trace"; fi
    done
    assert_status 1 replay "$SOURCE/tests/data/lua.xray"
    assert_contains err "wgbench import"
}

test_replay_stops_before_an_emit_of_a_pending_node() {
    { print_emit 7 && print_emit 1 2 && print_emit 1 && print_emit 2 && echo end; } >duplicate_emit.trace
    assert_status 0 replay --events duplicate_emit.trace
    assert_equal "$(cat out)" "0 ready 0 7"
    assert_contains err "using the 2 operations before that one; dropped 2"
    assert_status 0 inspect duplicate_emit.trace
    assert_contains out "pending at the end     1"
    assert_status 1 verify duplicate_emit.trace
    assert_contains err "duplicate_emit.trace:15: expected an emit of an open, ready or failed node, found 0:1 still pending (operation 2)"
}

test_verify_distinguishes_notes_from_errors() {
    { print_emit 1 && print_emit 1 2 && echo end; } >notes
    { print_emit 1 2 2 && echo end; } >repeated
    assert_status 0 verify notes
    assert_contains out "1 reuse of"
    assert_contains out "1 node left pending"
    assert_status 0 replay repeated
    assert_status 1 verify repeated notes
    assert_contains err "repeated:8: expected each element once in its list, found element 2 repeated (operation 0)"
    assert_contains out "notes: ok"
    assert_status 2 verify missing notes
}

test_forget_is_parsed_and_reported_as_unsupported_by_llvm() {
    { print_emit 1 && print_forget 1 && print_emit 2 1 && print_emit 1 && echo end; } >reused
    assert_status 0 replay --events reused
    assert_equal "$(sort out | xargs)" "0 ready 0 1 3 ready 0 1 3 ready 0 2"
    assert_status 0 verify reused
    assert_contains out "reused:7: note: LLVM's replayer cannot read this trace: it has a forget"
    { print_emit 1 2 && print_forget 1 && echo end; } >pending
    assert_status 1 verify pending
    assert_contains err "pending:9: expected a forget of an open, ready or failed node, found 0:1 still pending"
    printf 'simplify-and-emit 1\nsn 0\ndefs 0\ndeps 0\nend\n' | assert_status 0 verify -
    assert_contains out "it has a group without defs"
    "$WGBENCH" gen churn 100 >churn.trace
    assert_not_contains churn.trace forget
}

test_large_counts_and_ids_do_not_increase_memory_use() {
    echo simplify-and-emit 99999999999 >large_count
    { print_emit 18446744073709551615 && echo end; } >large_id
    # AddressSanitizer cannot start under `ulimit -v`, so max_allocation_size_mb limits it instead.
    # shellcheck disable=SC3045 # dash, bash and busybox all have -v
    if (ulimit -v 262144 && "$WGBENCH" --version) >/dev/null 2>&1; then ulimit -v 262144; fi
    export ASAN_OPTIONS=max_allocation_size_mb=256
    "$WGBENCH" replay large_count 2>err
    assert_contains err "large_count:2: the trace is truncated"
    "$WGBENCH" inspect large_id
    assert_status 1 replay /dev/zero
}

test_inspect_describes_a_trace_with_pending_nodes() {
    { print_emit 1 2 6 && print_emit 2 3 && print_emit 3 1 4 && print_emit 4 9 && print_emit 6 8 && print_emit 10 11 && print_emit 11 && print_fail 12 && echo end; } >pending.trace
    assert_status 0 inspect pending.trace
    assert_contains out "operations             8 (7 emits, 1 fails)"
    assert_contains out "dependences            8"
    assert_contains out "most pending at once   6 (operation 5, line 41)"
    assert_contains out "largest cycle          3"
    assert_contains out "largest release        2 (operation 6, line 49)"
    assert_contains out "pending at the end     5"
    assert_equal "$(sed -n 's/^  \(0:[0-9]*\) .*/\1/p' out | xargs)" "0:9 0:8"
    assert_status 0 inspect --why 0:1 pending.trace
    assert_equal "$(cat out)" "0:1 is pending: 0:1 -> 0:6 -> 0:8, which is open"
    assert_status 0 inspect --why 0:10 pending.trace
    assert_contains out "is ready since operation 6"
    assert_status 2 inspect --why 5:5 pending.trace
}

test_why_option_explains_failed_and_delayed_nodes_by_name() {
    { print_emit 1 2 && print_emit 2 3 && print_emit 5 6 && print_fail 3 && print_emit 6 7 && print_emit 7 && echo end; } >example.trace
    printf '0 lib\n0:1 _Z3topv\ttop()\n0:3 missing\n0:5 delayed\n0:7 last\n0:6 _Z\tint ns::twice<int>(int)\n0:2 _Y\tns::text[abi:cxx11]()\n' >example.names
    assert_status 0 inspect --why _Z3topv example.trace
    assert_equal "$(cat out)" "0:1 (top() in lib) is failed since operation 3: 0:1 (top() in lib) -> 0:2 (ns::text[abi:cxx11]() in lib) -> 0:3 (missing in lib), which failed"
    assert_status 0 inspect --why delayed example.trace
    assert_equal "$(cat out)" "0:5 (delayed in lib) is ready since operation 5; it was emitted in operation 2, and waited last for 0:5 (delayed in lib) -> 0:6 (int ns::twice<int>(int) in lib) -> 0:7 (last in lib)"
    for name in ns::twice 'ns::twice<int>' 'ns::twice<int>(int)' ns::text missing; do
        assert_status 0 inspect --why "$name" example.trace
    done
    assert_contains out "The JIT failed it before it was emitted"
    assert_status 2 inspect --why int example.trace
    assert_status 2 inspect --why unknown_symbol example.trace
    assert_contains err "never names unknown_symbol"
}

# The expected values come from llvm-xray. function_count counts the functions entered, call_count the
# distinct calls, and order_hash is a prefix of the SHA-256 of the function IDs in order of first call.
test_recorded_xray_logs_match_the_llvm_xray_statistics() {
    while read -r log_name block_count record_count function_count call_count order_hash; do
        assert_status 0 verify "$SOURCE/tests/data/$log_name.xray"
        assert_contains out "$block_count blocks"
        assert_contains out "$record_count function records"
        assert_status 0 import - <"$SOURCE/tests/data/$log_name.xray"
        cmp out "$SOURCE/traces/xray/xray-$log_name.trace"
        assert_equal "$(grep -A 2 defs out | awk '/elements/ { print $2 }' | sha256sum | cut -c 1-16)" "$order_hash"
        assert_status 0 replay "$SOURCE/traces/xray/xray-$log_name.trace"
        assert_equal "$(cut -d ' ' -f 2 out | xargs)" "$function_count $function_count $function_count $call_count $function_count 0"
    done <<'TABLE'
lua 37 73706 358 972 f8751341695f36f6
sqlite-threads 107 213984 1026 2232 4b766c76ad239098
duktape-wrapped 64 130114 523 1138 f867762b80fe220b
TABLE
}

test_invalid_xray_log_produces_no_trace() {
    head -c 20003 "$SOURCE/tests/data/lua.xray" >truncated.xray
    assert_status 1 import truncated.xray
    assert_contains err "truncated.xray: block 1, byte offset 20000: expected a complete record"
    [ ! -s out ] || fail_test "import wrote a trace for truncated.xray"
    assert_status 1 verify truncated.xray
    assert_status 1 import "$SOURCE/Makefile"
    assert_contains err "expected an XRay log, found text"
    head -c 5000 "$SOURCE/tests/data/lua.xray" | assert_status 0 verify -
    assert_contains err "before the end of its last buffer"
}
