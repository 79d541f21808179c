# shellcheck shell=sh
# Tests `wgbench compare`, `history` and `bisect` on the commits of temporary repositories.

print_repository_checksums() {
    (cd "$REPO" && find . -type f -exec cksum {} + | sort)
}

test_an_uncommitted_regression_is_detected_without_modifying_the_checkout() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000"
    print_repository_checksums >original_checksums
    run_on_toy 1 compare
    print_repository_checksums | cmp - original_checksums
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
    assert_equal "$(get_cells r/compare.csv verdict phase=memory) $(get_cells r/compare.csv verdict phase=leak)" "same same"
    assert_contains out "with edits"
    assert_contains r/machine.csv "new_commit,$(git -C "$REPO" rev-parse HEAD)-dirty"
    assert_contains r/compare.md "| slower |"
    pair_count=$(get_cells r/compare.csv pairs phase=all)
    assert_equal "$(get_cells r/samples.csv ns phase=all position=1 | wc -w)" "$pair_count"
    assert_equal "$(get_cells r/samples.csv position side=new phase=all | cut -c 1-7 | tr -d " " | sed s/2121/1212/)" 1212
    commit_all "slow;\$(x)"
    git -C "$REPO" checkout -q --detach
    run_on_toy 0 compare --base "slow;\$(x)" --new first
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" faster
}

test_identical_objects_are_timed_only_on_request() {
    create_toy_repository
    write_toy_graph "/* a comment */"
    run_on_toy 0 compare
    assert_contains out "identical objects"
    assert_equal "$(get_cells r/samples.csv ns)" ""
    run_on_toy 0 compare --force
    [ "$(get_cells r/compare.csv pairs phase=all)" -ge 10 ] || fail_test "expected at least 10 sample pairs with --force"
    run_on_toy 0 compare --force --budget 0.001
    assert_contains r/compare.csv "stopped by --budget; only"
}

long_test_the_waitgraph_library_builds_from_a_commit() {
    create_repository real
    use_real_wgbench
    cp -R "$SOURCE/src" "$REPO"
    commit_all first
    assert_status 0 compare --repo "$REPO" --threshold 100000 --force "$SOURCE/traces/orc/lua.trace" -o r
    [ "$(get_cells r/compare.csv new_peak_bytes phase=all)" -gt 0 ] || fail_test "expected new_peak_bytes above 0"
}

test_an_incorrect_result_is_a_regression_only_on_the_new_side() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES 1"
    run_on_toy 1 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" wrong
    commit_all wrong
    run_on_toy 2 compare --new first
    assert_contains out "base: wrong answer"
}

test_a_new_crash_is_reported_even_if_the_base_hangs() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (!engine_is_heard) wait_ns(1e12)" && commit_all hangs
    write_toy_graph "#define ON_EMIT if (!engine_is_heard) abort()"
    run_on_toy 1 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" crashed
}

test_three_dot_syntax_selects_the_merge_base() {
    create_toy_repository
    write_toy_graph "#error main has diverged"
    commit_all diverged
    git -C "$REPO" checkout -q -b topic first
    run_on_toy 0 compare --base main...
    assert_contains r/machine.csv "base_commit,$(git -C "$REPO" rev-parse first)"
}

test_each_build_or_revision_error_reports_its_cause() {
    create_toy_repository
    write_toy_graph "#error injected"
    commit_all broken
    run_on_toy 2 compare --base first
    assert_contains err "does not build"
    assert_contains err injected
    run_on_toy 2 compare --base=--output=x
    assert_contains err "unknown revision '--output=x'"
    run_on_toy 2 bisect broken first
    assert_contains err "not an ancestor"
    git clone -q --depth 1 "file://$REPO" shallow
    REPO=$PWD/shallow run_on_toy 2 compare --base HEAD~1
    assert_contains err "shallow clone"
    mkdir not_a_repository
    export GIT_CEILING_DIRECTORIES="$PWD"
    REPO=$PWD/not_a_repository run_on_toy 2 compare
    assert_contains err "needs a git checkout"
    [ ! -e r ] || fail_test "a failed command created the output directory r"
}

test_an_interrupted_comparison_cleans_up_and_saves_partial_results() {
    create_toy_repository
    set -- compare --engine ./toy --repo "$REPO" --filter independent/100 --force
    interrupt_wgbench building "$@" -o interrupted_build
    interrupt_wgbench "round 4 " "$@" --threshold 0 -o r
    assert_contains r/machine.csv state,partial
    [ -n "$(get_cells r/samples.csv ns)" ] || fail_test "r/samples.csv has no samples after the interrupt"
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" provisional
    assert_contains out "The ratios of 1 of 1 workload are provisional"
    grep -q '^independent/100 .*[%×] .* provisional$' out || fail_test "the output has no provisional ratio: $(cat out)"
}

create_history_with_regression() {
    create_toy_repository
    write_toy_graph "/* 1 */" && commit_all comment-only
    echo text >"$REPO/README" && commit_all docs
    write_toy_graph "#error injected" && commit_all broken
    write_toy_graph "/* 2 */" && commit_all fixed
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    write_toy_graph "#define DELAY_NS 10000 /* 3 */" && commit_all last
}

test_history_marks_the_step_and_skips_an_unbuildable_commit() {
    require_tool gnuplot
    create_history_with_regression
    run_on_toy 0 history first..last
    grep -v ",cold,\|,memory,\|,leak," r/history.csv >warm.csv
    assert_equal "$(get_cells warm.csv subject)" "first comment-only broken fixed slow last"
    assert_equal "$(get_cells warm.csv verdict)" "identical identical does not build identical slower slower"
    assert_equal "$(get_cells warm.csv subject step=slower)" slow
    assert_contains r/report.html 'class="mark worse" d="M5 0'
    [ -n "$(get_cells r/samples.csv ns)" ] || fail_test "r/samples.csv has no samples"
    cp r/report.html original.html
    assert_status 0 report r
    cmp original.html r/report.html
}

test_bisect_reports_the_first_slow_commit() {
    create_history_with_regression
    run_on_toy 1 bisect first last
    assert_contains out "The first slow commit is $(git -C "$REPO" rev-parse slow) (slow)"
    assert_not_contains out "wgbench history"
    run_on_toy 0 bisect first fixed
    assert_contains out "The good and the bad commit do not differ"
    assert_contains out "hidden another's regression. \`wgbench history $(git -C "$REPO" rev-parse --short=10 first)..$(git -C "$REPO" rev-parse --short=10 fixed)\`"
}

long_test_history_and_bisect_detect_a_regression_with_the_production_binary() {
    create_history_with_regression
    use_real_wgbench
    run_on_toy 0 history first..last
    assert_equal "$(get_cells r/history.csv subject phase=all step=slower)" slow
    run_on_toy 1 bisect first last
    assert_contains out "(slow)"
}

test_a_step_after_a_crashing_commit_is_detected() {
    create_toy_repository
    write_toy_graph "/* 1 */" && commit_all comment-only
    write_toy_graph "#define ON_EMIT abort()" && commit_all crashes
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    run_on_toy 0 history first..slow
    assert_equal "$(get_cells r/history.csv step phase=all)" "  crashed slower"
    assert_contains out "or 1 commit before it that could not be measured"
    run_on_toy 2 history crashes..slow
    assert_contains r/report.html "Nothing could be compared"
}

test_bisect_excludes_branch_commits_from_before_the_merge_of_the_good_revision() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all start
    write_toy_graph "" && commit_all fast
    git -C "$REPO" checkout -q -b topic start
    echo "/* a comment */" >"$REPO/src/unused.h" && commit_all unrelated
    git -C "$REPO" -c user.name=test -c user.email=test@example.invalid merge -q -m merge main
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    run_on_toy 1 bisect main topic
    assert_contains out "(slow)"
    assert_not_contains out unrelated
}

test_comparison_shards_record_the_total_workload_count_and_can_be_joined() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES (count == 1 && groups->def_count == 99)"
    { print_emit 1 && echo end; } >one-def.trace
    printf 'simplify-and-emit 1\nsn 0\ndefs 1\ncontainer 0 99\nelements %s\ndeps 0\nend\n' "$(seq -s ' ' 99)" >many-defs.trace
    set -- compare --engine ./toy --repo "$REPO" --threshold 150 one-def.trace many-defs.trace
    for shard in 1 2; do
        assert_status $((shard - 1)) "$@" --shard $shard/2 -o shard$shard
        assert_contains shard$shard/machine.csv workloads,2
    done
    assert_equal "$(get_cells shard1/compare.csv workload phase=all)" one-def
    assert_status 1 join shard1 shard2 -o joined
    assert_equal "$(get_cells joined/compare.csv workload phase=all) $(get_cells joined/compare.csv verdict phase=all workload=many-defs)" "one-def many-defs wrong"
    write_toy_graph "/* edited */"
    assert_status 0 "$@" --shard 2/2 -o edited
    assert_status 2 join shard1 edited
    assert_contains err "new_sources differs"
}

long_test_each_round_has_a_new_code_layout_and_both_sides_have_equal_repeat_counts() {
    create_toy_repository
    use_real_wgbench
    write_toy_graph "#include <stdio.h>
#define DELAY_NS 10000
#define ON_EMIT static int is_logged; if (!is_logged) { is_logged = 1; FILE *log = fopen(\"$PWD/offsets\", \"a\"); fprintf(log, \"%zu\\n\", (size_t)inject_work % 4096); fclose(log); }"
    run_on_toy 0 compare --threshold 100000
    [ "$(sort -u offsets | wc -l)" -gt 4 ] || fail_test "expected over 4 distinct code offsets, actual: $(sort -u offsets | xargs)"
    assert_equal "$(get_cells r/samples.csv repeats phase=all | tr ' ' '\n' | sort -u | wc -l)" 1
}

long_test_a_commit_may_change_its_types() {
    create_repository real
    cp -R "$SOURCE/src" "$REPO"
    commit_all first
    sed -i 's/^    size_t dep_count;/&\n    int priority;/; s/uint64_t container, element;/& uint64_t reserved;/' "$REPO/src/waitgraph.h"
    assert_equal "$(grep -c 'priority\|reserved' "$REPO/src/waitgraph.h")" 2
    # Remove the library's static assertions on struct layout, which the added fields would violate.
    sed -i '/^_Static_assert(.*;$/d' "$REPO"/src/*.[ch]
    assert_status 0 compare --repo "$REPO" --filter lua --threshold 100000 --memory-threshold 100 -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" "same same"
}

long_test_compare_compiles_the_same_sources_and_flags_as_make() {
    create_repository real
    mkdir "$REPO/external"
    cp -R "$SOURCE/src" "$SOURCE/Makefile" "$REPO"
    mv "$REPO/src/sweep.c" "$REPO/external" && ln -s ../external/sweep.c "$REPO/src"
    mkdir "$REPO/src/unused" && echo "#error make does not compile subdirectories" >"$REPO/src/unused/old.c"
    commit_all first
    # shellcheck disable=SC2016 # the compiler wrapper expands these variables
    wrap_compiler 'echo "$*" >>'"$PWD"'/calls; exec "$real_compiler" "$@" -O0'
    assert_status 0 compare --repo "$REPO" --filter zstd -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" identical
    grep ' src/[a-z_]*\.c$' calls >library_calls
    assert_equal "$(sed 's/.* //' library_calls | sort -u | xargs)" "$(cd "$SOURCE" && printf '%s\n' src/*.c | sort | xargs)"
    assert_equal "$(sed 's/ -gdwarf-4 -w .*//' library_calls | sort -u)" "$(sed 's/^[^ ]* *//; s/ -Wall .*//' "$BUILD/flags" | xargs)"
}

test_history_of_diverged_branches_starts_at_the_merge_base() {
    create_toy_repository
    write_toy_graph "/* 1 */" && commit_all main-end
    git -C "$REPO" checkout -q first
    write_toy_graph "/* 2 */" && commit_all branch-end
    run_on_toy 0 history main-end..branch-end
    assert_equal "$(get_cells r/timeline.csv subject)" "first branch-end"
}
