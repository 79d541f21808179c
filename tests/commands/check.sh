# shellcheck shell=sh
# Tests the contract check, and how its findings are explained, shrunk and exported as unit tests.

# check_toy_graph STATUS LINE: runs `wgbench check` on the toy graph with LINE prepended.
check_toy_graph() {
    [ -n "${REPO:-}" ] || create_toy_repository
    write_toy_graph "$2"
    rm -rf r
    assert_status "$1" check --engine ./toy --repo "$REPO" --budget 0.001 -o r
    [ "$1" = 0 ] || assert_reproducer_detects_defect
}

# The generated r/finding-1.c must pass on the library and fail on the toy graph.
assert_reproducer_detects_defect() {
    set -- -std=c11 -fsanitize=address,undefined -I"$SOURCE/src"
    [ -d library ] || (mkdir library && cd library && cc -std=c11 -c "$SOURCE"/src/*.c)
    cc "$@" -Wall -Wextra -Werror -c r/finding-1.c
    cc "$@" finding-1.o library/*.o -o test_correct_graph
    ./test_correct_graph || fail_test "finding-1.c fails on the correct graph"
    cc "$@" -Wl,--wrap=wg_create,--wrap=wg_emit,--wrap=wg_forget,--wrap=wg_state_of,--wrap=wg_destroy \
        finding-1.o "$REPO/src/graph.c" library/*.o -o test_defective_graph
    ! ./test_defective_graph 2>/dev/null || fail_test "finding-1.c passes on the defective graph that it was generated from"
}

count_groups() {
    grep -c '^ *\(sn\|failed\|forgotten\) ' "$1"
}

long_test_waitgraph_satisfies_the_contract_under_sanitizers() {
    assert_status 0 check --repo "$SOURCE" --budget 3 -o r
    assert_contains out "built with the address and undefined-behaviour sanitizers"
    assert_contains out "No failure found: $((2 + $(grep -c '^    {"' "$SOURCE/bench/workloads/generate/contract_cases.c"))) written cases"
    assert_not_contains out "declares"
    assert_status 0 report r
}

long_test_each_kind_of_contract_violation_is_detected() {
    check_toy_graph 1 "#define ON_FORGET return WG_OK"
    [ "$(count_groups r/finding-1.trace)" -le 3 ] || fail_test "finding-1.trace was not shrunk to at most 3 groups"
    assert_contains r/report.html '"cause">In the shrunk trace, after operation 1 (forget a), node a should be open, but toy says a is '
    assert_contains r/report.html '<tr class="wrong"><td class="number">1<'
    assert_contains r/report.html "assert(wg_state_of(graph, a) == WG_OPEN);"
    assert_contains r/finding-1.cpp "What was forgotten is open again"
    check_toy_graph 1 "#define ON_STATE if (state == WG_PENDING) state = WG_OPEN"
    assert_contains out "was reported open, but it is pending: 0:0 -> 0:1, which is open"
    assert_contains out "says a is open"
    check_toy_graph 1 "#define ON_EMIT if (count && groups->def_count && wg_state_of(graph, *groups->defs) == WG_READY) abort()"
    assert_contains out "crashed"
    assert_equal "$(count_groups r/finding-1.trace)" 2
    check_toy_graph 1 "#define ON_EMIT if (count && groups->def_count && wg_state_of(graph, *groups->defs) == WG_PENDING) return WG_OK"
    assert_contains out "should have been rejected"
    check_toy_graph 1 "#define ON_EMIT if (count && groups->def_count && wg_state_of(graph, *groups->defs) == WG_FAILED) return WG_DEFINED_TWICE"
    assert_contains out "is valid, but the graph said"
    check_toy_graph 1 "#define AFTER_EMIT if (status == WG_NOMEM) return WG_OK"
    assert_contains out "when some allocations fail"
    check_toy_graph 1 "#define ON_EMIT if (count == 3) { char *volatile block = malloc(1); free(block); emit_count += *block; }"
    assert_contains out "heap-use-after-free"
}

test_a_revision_is_checked_and_not_the_working_tree() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES 1" && commit_all wrong
    assert_status 0 check --engine ./toy --repo "$REPO" --revision first --budget 0.001 -o passed
    write_toy_graph ""
    assert_status 1 check --engine ./toy --repo "$REPO" --revision wrong -o failed
    assert_contains out "Missing: 0:0 was not reported, but it is ready since operation 0"
}

test_shrink_preserves_symbol_names() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES 1"
    { print_emit 7 8 && print_emit 8 && echo end; } >input.trace
    printf '0 lib\n0:7 caller\n0:8 callee\n' >input.names
    assert_status 0 shrink --engine ./toy --repo "$REPO" -o small.trace input.trace
    assert_contains err "(callee in lib)"
    assert_status 0 inspect --why callee small.trace
    assert_contains out "0:0 (callee in lib) is ready"
}

test_unsupported_capabilities_are_skipped_and_listed() {
    create_toy_repository
    sed -i 's/^abilities.*/abilities = fail-pending refuse retry/' toy.engine
    check_toy_graph 0 "#define ON_FORGET abort()"
    assert_contains out "declares that it cannot do them: forgetting and querying a node's state."
}

test_a_commit_that_violates_the_contract_is_never_an_improvement() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    write_toy_graph "#define ON_FORGET return WG_OK"
    run_on_toy 1 compare
    assert_contains out "the new side breaks the contract"
    assert_not_contains out independent/100 # the workload is not timed
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" wrong
    assert_status 0 verify r/finding-1.trace
    commit_all broken
    run_on_toy 1 bisect first broken
    assert_contains out "(broken): it breaks the contract"
    run_on_toy 0 history first..broken
    assert_equal "$(get_cells r/history.csv subject step=wrong)" broken
    write_toy_graph "#define ON_FORGET return WG_OK
#define DELAY_NS 10000" && commit_all both
    run_on_toy 2 compare --base both --new broken
    assert_contains out "Both sides break the contract"
    assert_not_contains r/compare.csv faster
}

# Triggered by an emit of over 800 groups, which the quick check before a comparison never generates.
LARGE_EMIT_DEFECT='#define AFTER_EMIT if (count > 800 && out->ready_count) out->ready_count--'

long_test_an_incorrect_result_on_a_trace_is_explained_and_shrunk() {
    create_toy_repository
    write_toy_graph "$LARGE_EMIT_DEFECT"
    "$WGBENCH" gen open-batch 5 >small.trace
    "$WGBENCH" gen chain-batch 2000 >large.trace
    assert_status 1 compare --engine ./toy --repo "$REPO" --threshold 150 large.trace -o r
    assert_contains out "failed on large: wrong answer at operation 0 (line 1)"
    assert_contains r/compare.md "was not reported, but it is ready"
    # `compare` shrinks under a short time limit, so on a loaded machine only `shrink` reaches the minimum.
    [ "$(count_groups r/finding-1.trace)" -lt 2000 ] || fail_test "finding-1.trace was not shrunk below 2000 groups"
    assert_status 0 shrink --engine ./toy --repo "$REPO" r/finding-1.trace -o minimal.trace
    assert_equal "$(count_groups minimal.trace)" 801
    assert_status 1 replay --engine ./toy --repo "$REPO" large.trace
    assert_contains out "ready 1999"
    assert_contains err "Missing: "
    assert_status 2 shrink --engine ./toy --repo "$REPO" small.trace
    assert_contains err "nothing to shrink"
}

test_run_explains_an_incorrect_result() {
    echo "abilities =" >faulty.engine && cp "$BUILD/tests/faulty" .
    { print_emit 5 7 && print_emit 7 9 && echo end; } >early.trace
    assert_status 1 run --engine ./faulty early.trace -o r
    assert_contains out "Extra: 0:5 was reported ready, but it is pending: 0:5 -> 0:7, which is open."
    assert_contains r/report.html '<svg xmlns="http://www.w3.org/2000/svg" class="trace"'
    grep -q '^ *0  emit .*  nothing  *ready a$' out || fail_test "the output has no listing of operation 0: $(cat out)"
}

test_any_engine_replays_the_same_events() {
    "$WGBENCH" gen reuse 300 >reuse.trace
    for trace in reuse.trace "$SOURCE/traces/orc/gsl-failing.trace"; do
        "$WGBENCH" replay --events "$trace" | sort >expected_events
        for engine in waitgraph llvm; do
            [ -x "$BUILD/engines/$engine" ] || continue
            assert_status 0 replay --events --engine $engine "$trace"
            sort out | cmp - expected_events
        done
    done
}

test_a_large_failing_trace_shrinks_to_a_minimal_reproducer() {
    create_toy_repository
    write_toy_graph "#define AFTER_EMIT if (count > 2 && groups->dep_count > 2 && out->ready_count > 1) out->ready_count--"
    assert_status 0 shrink --engine ./toy --repo "$REPO" "$SOURCE/traces/orc/llvm-opt.trace" -o small.trace
    assert_equal "$(count_groups small.trace)" 3
    assert_status 0 verify small.trace
    assert_equal "$(awk '/elements/ { print $2; exit }' small.trace)" 0
    assert_status 1 show --engine ./toy --repo "$REPO" small.trace
    assert_status 2 shrink --engine ./toy --repo "$REPO" small.trace -o small.trace
    assert_contains err "File exists"
}

# create_slow_fan_in_fixture STATEMENT: writes wide.trace, and a toy graph that executes STATEMENT
# when the first group of an emit has over 20 dependences.
create_slow_fan_in_fixture() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (count && groups->dep_count > 20) $1"
    "$WGBENCH" gen fan-in 60 >wide.trace
}

test_a_slow_trace_shrinks() {
    create_slow_fan_in_fixture "wait_ns(1e12)"
    assert_status 0 shrink --engine ./toy --repo "$REPO" wide.trace --slower-than 5
    assert_equal "$(count_groups out) $(grep -c 'container 0 21$' out)" "1 1"
}

# Progress is printed once a second, and each accepted reduction takes over a second, so it is printed.
long_test_an_interrupted_shrink_writes_the_smallest_trace_so_far() {
    create_slow_fan_in_fixture "for (;;)"
    interrupt_wgbench "shrinking: 1 operations" shrink --engine ./toy --repo "$REPO" wide.trace --slower-than 1.1
    mv out smallest.trace
    [ "$(count_groups smallest.trace)" -lt 60 ] || fail_test "the output trace was not shrunk below 60 groups"
    assert_status 0 verify smallest.trace
}

test_show_renders_a_trace_as_text_svg_and_a_unit_test() {
    { print_emit 10 11 12 && print_emit 11 10 && print_emit 12 && print_forget 12 && print_emit 13 12 && print_fail 12 && print_emit 10 && echo end; } >small.trace
    assert_status 0 show small.trace
    grep -q '^ *0  emit a -> b, c  *nothing$' out || fail_test "unexpected listing of operation 0: $(cat out)"
    grep -q '^ *5  fail c  *failed c, d$' out || fail_test "unexpected listing of operation 5: $(cat out)"
    assert_contains out "a is 0:10"
    assert_status 0 show --as svg small.trace
    assert_equal "$(grep -c '<path d="M[0-9]* [0-9]* Q' out)" 4
    assert_status 0 show --as c small.trace
    mv out test.c
    cc -std=c11 -Wall -Wextra -Werror -I"$SOURCE/src" -c test.c "$SOURCE"/src/*.c
    cc ./*.o -o test_correct_graph
    ./test_correct_graph
    cc -w -Wl,--wrap=wg_forget ./*.o -x c - -o test_defective_graph <<'C'
int __wrap_wg_forget(void) { return 0; }
C
    ! ./test_defective_graph 2>/dev/null || fail_test "test.c passes although wg_forget is a no-op"
}

# Simulates a defect that depends on heap addresses, and so does not occur in every replay.
test_a_failure_that_needs_repeated_replays_is_shrunk() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES (replay_count > 4)"
    { print_emit 1 && print_emit 2 && echo end; } >two.trace
    assert_status 0 shrink --engine ./toy --repo "$REPO" two.trace -o minimal.trace
    assert_equal "$(count_groups minimal.trace)" 1
}
