# shellcheck shell=sh
# Tests the attribution of instruction counts to code, in `wgbench profile` and `wgbench compare`.

# profile_toy_graph EXPECTED_STATUS LINE: prepends LINE to the toy graph and profiles it into `r`.
profile_toy_graph() {
    write_toy_graph "$2"
    rm -rf r
    assert_status "$1" profile --engine ./toy --repo "$REPO" --filter independent/10 --top 3 -o r
}

# get_percentage TEXT: prints the rounded percentage of the row of `out` that contains TEXT.
get_percentage() {
    grep -F -e "$1" out | awk '{ printf "%.0f", $3 }'
}

# container.h is outside `paths`, in another directory named src. All loop iterations have equal cost.
test_the_cost_of_library_code_is_attributed_to_the_calling_line() {
    require_instruction_counts
    create_toy_repository
    mkdir -p library/src
    cat >library/src/container.h <<'END'
__attribute__((noinline)) static void rehash_table(int iteration_count) { for (volatile int i = 0; i < iteration_count; i++); }
__attribute__((always_inline)) static inline void insert_items(int iteration_count) { rehash_table(iteration_count); for (volatile int i = 0; i < iteration_count; i++); }
END
    profile_toy_graph 0 "#include \"$PWD/library/src/container.h\"
static volatile int small_count = 500000, large_count = 1500000;
__attribute__((always_inline)) static inline void fill_table(void) {
    insert_items(small_count);
    insert_items(large_count);
}
#define ON_CREATE fill_table()"
    assert_equal "$(get_percentage 'graph.c:5: insert_items(large_count);') $(get_percentage 'graph.c:4: insert_items(small_count);') $(get_percentage '  fill_table')" "75 25 100"
    assert_not_contains out container.h
    assert_not_contains out "debug information"
    assert_contains r/stacks-1.folded "__wrap_wg_create;fill_table;insert_items;rehash_table"
    assert_not_contains r/stacks-1.folded ";__wrap_" # no stack has a harness frame above the graph's entry point
    assert_equal "$(awk '{ sum += $NF } END { print sum }' r/stacks-1.folded)" "$(awk 'NR == 1 { print $3 }' out)"
    grep -qx 'fn=rehash_table[.a-z0-9]*' r/callgrind.out.1 || fail_test "r/callgrind.out.1 has no fn= entry for rehash_table"
    cmp "$(sed -n 's/^fl=\(.*graph\.c\)$/\1/p' r/callgrind.out.1 | grep -F /sources/ | head -n 1)" "$REPO/src/graph.c"
    assert_equal "$(callgrind_annotate --auto=no r/callgrind.out.1 | grep -c ':main ')" 0
    assert_equal "$(ls -A tmp)" ""
}

test_profile_reports_missing_debug_information() {
    require_instruction_counts
    create_toy_repository
    sed -i 's|-c src/graph.c|-g0 &|' toy.engine
    profile_toy_graph 0 '#define ON_CREATE inject_work(1000000)'
    assert_contains out "No lines for 100% of the instructions: their code has no debug information"
    assert_equal "$(get_percentage __wrap_wg_create)" 100
}

long_test_a_profile_of_llvm_shows_header_lines_and_qualified_function_names() {
    [ -x "$BUILD/engines/llvm" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    require_instruction_counts
    assert_status 0 profile --engine llvm --top 4 -o r "$SOURCE/traces/orc/zstd.trace"
    assert_equal "$(grep -c '^line .* WaitingOnGraph\.h:[0-9]*: ' out)" 4
    assert_equal "$(grep -c '^function .*WaitingOnGraph<…>::.*(…)$' out)" 4
}

test_profile_requires_a_workload_and_valgrind() {
    assert_status 2 profile
    assert_contains err "name a trace"
    assert_status 2 profile --filter zstd
    assert_contains err "valgrind"
}

test_profile_reports_a_wrong_answer() {
    require_instruction_counts
    create_toy_repository
    profile_toy_graph 1 '#define OMITS_READY_NODES 1'
    assert_contains err "independent/10 has no profile: wrong answer at operation 0"
}

test_compare_reports_the_cause_of_an_improvement() {
    require_instruction_counts
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (emit_count == 7) inject_work(100000)" && commit_all slow
    write_toy_graph ""
    assert_status 0 compare --engine ./toy --repo "$REPO" --filter independent/10 -o r
    assert_contains out "Cause: on independent/10, the work fell most in inject_work."
    assert_contains r/compare.md "Why independent/10 is faster"
    assert_equal "$(get_cells r/causes.csv place kind=function) $(get_cells r/causes.csv place kind=operation)" "inject_work 7 (emit)"
    cp r/report.html original.html
    assert_status 0 report r
    cmp original.html r/report.html
}
