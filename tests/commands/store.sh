# shellcheck shell=sh
# Tests the timeline that `history --store` maintains.
# The graphs use a scripted clock, so no verdict depends on system load.

# update_store EXPECTED_STATUS ARGUMENT...: measures independent/100 and adds the records to `store`.
update_store() {
    expected_status=$1
    shift
    assert_status "$expected_status" history --store store --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 "$@"
    assert_equal "$(ls -A tmp)" ""
}

# get_ratios_path TAG: prints the path of ratios.csv in the newest record of commit TAG.
get_ratios_path() {
    for file in store/commits/"$(git -C "$REPO" rev-parse "$1")"-*/ratios.csv; do newest_path=$file; done
    echo "$newest_path"
}

get_time_step() {
    get_cells "$(get_ratios_path "$1")" step phase=all metric=time
}

# assert_in_range ACTUAL LOW HIGH: both bounds are exclusive.
assert_in_range() {
    awk -v actual="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(actual > low && actual < high) }' ||
        fail_test "expected a value between $2 and $3, actual '$1'"
}

long_test_update_measures_only_missing_commits() {
    require_tool valgrind
    create_toy_repository
    write_toy_graph "/* 1 */" && commit_all "<b>comment"
    update_store 0 first..HEAD
    assert_contains out "The timeline has 2 commits; the last update added 2."
    cp -R store/commits before
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    echo text >"$REPO/README" && commit_all docs
    update_store 0
    assert_equal "$(grep -c '^Commit' err) $(get_time_step slow)" "1 slower"
    assert_contains out "(slow): independent/100 takes"
    assert_equal "$(diff -r before store/commits | grep -vc "Only in store/commits")" 0
    assert_contains store/report.html "&lt;b&gt;comment"
    update_store 0
    assert_equal "$(cat err)" ""
    assert_contains out "added 0"
    cp store/report.html written.html
    assert_status 0 report store
    cmp written.html store/report.html
    write_toy_graph "#define DELAY_NS 10000 /* again */" && commit_all same-code
    update_store 0
    assert_not_contains err timing
    assert_equal "$(get_cells store/timeline.csv time subject=same-code)" "$(get_cells store/timeline.csv time subject=slow)"
}

long_test_update_records_instruction_counts_in_addition_to_times() {
    require_instruction_counts
    create_toy_repository
    write_toy_graph "/* 1 */" && commit_all comment
    update_store 0 first..HEAD
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0
    assert_equal "$(get_cells "$(get_ratios_path slow)" step metric=instructions)" slower
    assert_contains store/report.html "<strong>instructions</strong>"
}

long_test_interrupted_update_saves_only_complete_records() {
    create_toy_repository
    for delay in 1 2 3; do write_toy_graph "#define DELAY_NS $delay" && commit_all "c$delay"; done
    interrupt_wgbench "Commit 3 of 4" history --store store --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 first..c3
    assert_equal "$(get_cells store/timeline.csv subject)" "first c1"
    BLOCK_AFTER_MESSAGE="round 2" "$WGBENCH" history --store store --engine ./toy --repo "$REPO" --filter independent/100 --threshold 0 2>err &
    wait_until 'grep -q "round 2" err'
    kill -KILL $!
    wait_until "[ -z \"\$(ls -A tmp)\" ]"
    update_store 0
    assert_contains out "added 2"
    assert_equal "$(get_cells store/timeline.csv subject)" "first c1 c2 c3"
}

test_interrupt_during_an_export_still_writes_the_page() {
    create_toy_repository
    for delay in 1 2; do write_toy_graph "#define DELAY_NS $delay" && commit_all "c$delay"; done
    mkdir wrappers
    cat >wrappers/git <<END
#!/bin/sh
case "\$*" in *cat-file*) if grep -q "Commit 3 of 3" '$PWD/err'; then echo "git is blocked" >>'$PWD/err' && exec sleep 60; fi ;; esac
exec '$(command -v git)' "\$@"
END
    chmod +x wrappers/git
    PATH=$PWD/wrappers:$PATH
    interrupt_wgbench "git is blocked" history --store store --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 first..c2
    assert_equal "$(get_cells store/timeline.csv subject)" "first c1"
}

long_test_concurrent_updates_and_merged_copies_preserve_all_records() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all c1
    set -- history --store store --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 first..c1
    "$WGBENCH" "$@" >background.log 2>&1 &
    assert_status 0 "$@"
    wait $!
    assert_equal "$(find store/commits -name ratios.csv | wc -l)" 2
    write_toy_graph "#define DELAY_NS 2" && commit_all c2
    cp -R store copy && update_store 0 && mv store first-copy && mv copy store
    write_toy_graph "#define DELAY_NS 3" && commit_all c3
    update_store 0
    cp -R first-copy/commits store
    echo "<<<<<<< a conflict in a derived file" | tee store/machine.csv >store/timeline.csv
    update_store 0
    assert_contains out "has 4 commits; the last update added 0"
}

test_rewritten_branch_continues_from_the_remaining_commits() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    write_toy_graph "#define DELAY_NS 10001" && commit_all dropped
    update_store 0 first..dropped
    git -C "$REPO" reset -q --hard slow
    write_toy_graph "" && commit_all fixed
    update_store 0
    assert_equal "$(get_cells store/timeline.csv subject) $(get_time_step fixed)" "first slow fixed faster"
    assert_equal "$(get_cells store/timeline.csv time subject=fixed)" 1.00000
    [ -f "$(get_ratios_path dropped)" ] || fail_test "the record of commit 'dropped' was deleted"
    create_repository unrelated
    write_toy_graph "" && commit_all new-root
    update_store 0
    assert_equal "$(get_cells store/timeline.csv subject)" new-root
}

test_missing_anchor_widens_the_interval_and_is_marked() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0 first..slow
    write_toy_graph "#define DELAY_NS 40000" && commit_all slower
    git clone -q --depth 1 "file://$REPO" depth1
    REPO=$PWD/depth1 update_store 2
    assert_contains err "git fetch --unshallow"
    git clone -q --depth 2 "file://$REPO" depth2
    REPO=$PWD/depth2 update_store 0
    assert_equal "$(get_cells store/timeline.csv subject) $(get_time_step slower)" "first slow slower slower"
    assert_contains store/timeline.csv "commits are compared with $(git -C "$REPO" rev-parse --short=10 slow)"
    for column_pair in level:ratio level_low:low level_high:high; do
        ratio=$(get_cells "$(get_ratios_path slower)" "${column_pair#*:}" phase=all)
        anchor_level=$(get_cells "$(get_ratios_path slow)" "${column_pair%:*}" phase=all)
        assert_in_range "$(get_cells "$(get_ratios_path slower)" "${column_pair%:*}" phase=all | awk "{ print \$1 / $ratio / $anchor_level }")" 0.999 1.001
    done
}

test_new_or_changed_workload_does_not_change_the_mean() {
    create_toy_repository
    write_toy_graph "#define ON_EMIT if (groups->def_count == 2) inject_work(10000000)" && commit_all slow-on-two-defs
    { print_emit 1 && echo end; } >changed.trace
    { print_emit 1 && print_emit 2 && echo end; } >unchanged.trace
    set -- history --store store --engine ./toy --repo "$REPO" --metric time --threshold 150
    assert_status 0 "$@" first..slow-on-two-defs unchanged.trace changed.trace
    print_emit "1 2" | sed 's/container 0 1/container 0 2/; $a end' | tee changed.trace >new.trace
    write_toy_graph "#define ON_EMIT if (groups->def_count == 2) inject_work(10000001)" && commit_all newest
    assert_status 0 "$@" unchanged.trace changed.trace new.trace
    assert_equal "$(get_time_step newest)" "  "
    assert_in_range "$(get_cells "$(get_ratios_path newest)" level phase=all workload=new)" 20 1e9
    assert_in_range "$(get_cells store/timeline.csv time subject=newest)" 0.3 3
    assert_contains store/report.html 'class="mark other"'
}

test_reselected_workload_counts_its_regression_once() {
    create_toy_repository
    update_store 0
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    assert_status 0 history --store store --engine ./toy --repo "$REPO" --filter independent/200 --threshold 150
    write_toy_graph "#define DELAY_NS 10001" && commit_all newest
    update_store 0 --filter independent/200
    assert_in_range "$(get_cells store/timeline.csv time | awk '{ print $3 / $2 }')" 0.3 3
}

long_test_measuring_skipped_commits_reattributes_the_step() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all small-delay
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0
    write_toy_graph "#define DELAY_NS 100000" && commit_all slower
    write_toy_graph "#define DELAY_NS 100001" && commit_all no-regression
    update_store 0 no-regression..no-regression
    assert_contains out "(no-regression), or 1 commit before it"
    update_store 0 first..no-regression
    assert_equal "$(get_time_step slow)/$(get_time_step slower)/$(get_time_step no-regression)" slower/slower/
    update_store 0
    assert_contains out "added 0"
}

test_restarted_timeline_is_reported_and_retains_earlier_commits() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0 first..slow
    mkdir "$REPO/moved" && git -C "$REPO" mv src moved && commit_all moved
    REPO=$REPO/moved update_store 0
    assert_equal "$(get_cells store/timeline.csv subject)" "first slow moved"
    assert_contains out "The line starts again at $(git -C "$REPO" rev-parse --short=10 moved)"
    assert_contains out "(slow): independent/100 takes"
    assert_not_contains out Against
}

test_compiler_change_is_marked_and_is_not_a_step() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0 first..slow
    sed -i 's/^compiler,.*/compiler,older compiler/' store/commits/*/machine.csv
    sed -i 's/,slower,[0-9.]*,/,slower,1.5,/' "$(get_ratios_path slow)"
    write_toy_graph "#define DELAY_NS 10001" && commit_all newest
    update_store 0
    assert_equal "$(get_time_step newest)" ""
    assert_contains store/timeline.csv "new compiler: "
}

test_failed_commit_is_retried_after_the_description_changes() {
    create_toy_repository
    write_toy_graph "#ifndef FIXED
#error FIXED is not defined
#endif" && commit_all needs-flag
    update_store 0 first..needs-flag
    assert_contains out "1 did not build"
    update_store 0
    assert_contains out "added 0"
    sed -i 's/^build = @compile@/& -DFIXED/' toy.engine
    update_store 0
    assert_contains out "added 1"
    assert_not_contains out "did not build"
}

test_store_rejects_unrelated_files_and_mismatched_options() {
    create_toy_repository
    mkdir store && echo text >store/notes
    update_store 2
    assert_contains err "expected a store or an empty directory, found notes"
    rm store/notes
    update_store 0
    echo "name = other" >>toy.engine
    update_store 2
    assert_contains err "is for the engine toy with --metric time, and not other"
    update_store 2 -o r
    assert_contains err "--output has no use with --store"
}

long_test_bisect_and_history_find_a_slow_and_an_incorrect_commit_among_thirty() {
    create_example_repository
    for i in $(seq 2 30); do
        case $i in
        12) make_example_slow ;;
        23) make_example_wrong ;;
        *) echo "/* $i */" >>"$REPO/src/graph.c" ;;
        esac
        commit_all "c$i"
    done
    set -- --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150
    assert_status 1 bisect "$@" -o slow first c22
    assert_contains out "The first slow commit is $(git -C "$REPO" rev-parse c12)"
    assert_status 1 bisect "$@" -o incorrect first c30
    assert_contains out "The first bad commit is $(git -C "$REPO" rev-parse c23)"
    assert_status 0 history "$@" --store store first..c30
    assert_contains out "2 commits made it worse"
    assert_contains store/report.html 'class="mark worse" d="M12 0'
    assert_contains store/report.html 'class="mark fault" d="M23 0'
    assert_equal "$(get_time_step c12) $(get_time_step c23) $(get_time_step c24)" "slower wrong "
}

test_comparisons_and_histories_are_exported_as_ratios() {
    require_tool python3
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    update_store 0 first..slow
    run_on_toy 0 history first..slow && mv r history
    run_on_toy 1 compare --base first
    for test_case in r:compare.csv history:history.csv store:; do
        assert_status 0 export "${test_case%:*}"
        table_path=${test_case%:*}/${test_case#*:}
        [ -f "$table_path" ] || table_path=$(get_ratios_path slow)
        python3 - "$(get_cells "$table_path" ratio phase=all verdict=slower)" <<'END'
import json, sys
entries = json.load(open("out"))
assert len({entry["name"] for entry in entries}) == len(entries)
warm_entry = [entry for entry in entries if entry["phase"] == "all"][-1]
assert warm_entry["unit"] == "ratio" and warm_entry["low"] <= warm_entry["value"] <= warm_entry["high"], warm_entry
assert abs(warm_entry["value"] / float(sys.argv[1]) - 1) < 1e-4 and warm_entry["extra"] == "slower", warm_entry
END
    done
}

# github-action-benchmark divides each entry by the previous entry with the same name.
test_exported_name_is_stable_only_while_the_base_is_unchanged() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 200" && commit_all slow
    update_store 0 first..slow
    assert_status 0 export store
    name_field="\"name\": \"independent/100 all against $(git -C "$REPO" rev-parse --short=12 first)\""
    assert_contains out "$name_field, \"value\": 3,"
    write_toy_graph "#define DELAY_NS 1100" && commit_all slower
    update_store 0
    assert_status 0 export store
    assert_contains out "$name_field, \"value\": 12,"
    assert_equal "$(grep -c '"phase": "all"' out)" 1
    run_on_toy 1 compare --base slow
    assert_status 0 export r
    assert_not_contains out "$name_field"
    assert_contains out '"value": 4,'
}

test_corrupt_or_deleted_record_is_reported_and_remeasured() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 200" && commit_all slow
    update_store 0 first..slow
    sed -i '2,$d' "$(get_ratios_path slow)"
    assert_status 2 report store
    assert_contains err "the record of $(git -C "$REPO" rev-parse --short=10 slow) is corrupt"
    update_store 0
    assert_contains err "the file is truncated"
    assert_equal "$(get_time_step slow)" slower
    rm -r "$(dirname "$(get_ratios_path first)")"
    update_store 0
    assert_equal "$(get_cells store/timeline.csv subject) $(get_cells store/timeline.csv time)" "first slow 1.00000 3.00000"
}

# Release 0.2.0 wrote the store; commits.bundle contains the commits that it measured.
test_a_store_of_release_0_2_0_can_be_updated() {
    create_toy_repository
    cp -R "$SOURCE/tests/data/release-0.2.0/store" store
    git -C "$REPO" fetch -q --force "$SOURCE/tests/data/release-0.2.0/commits.bundle" 'refs/tags/*:refs/tags/*'
    git -C "$REPO" reset -q --hard slow
    write_toy_graph "#define DELAY_NS 1100" && commit_all slower
    cp -R store/commits before
    update_store 0
    assert_contains out "The timeline has 4 commits, of which 1 did not build; the last update added 2."
    assert_equal "$(get_cells store/timeline.csv time)" "1.00000  3.00000 12.00000"
    assert_equal "$(get_time_step slower) $(diff -r before store/commits | grep -vc "Only in store/commits")" "slower 0"
    sed -i '2,$d' "$(get_ratios_path slow)"
    sed -i '/^new_commit/,$d' "$(dirname "$(get_ratios_path first)")/machine.csv"
    update_store 0
    assert_equal "$(grep -c "the file is truncated" err)" 2
}

test_a_commit_that_valgrind_cannot_run_is_marked() {
    require_instruction_counts
    create_toy_repository
    write_toy_graph "#include <signal.h>
#define ON_CREATE if (is_under_valgrind) raise(SIGILL)" && commit_all illegal-instruction
    update_store 0 --metric instructions first..illegal-instruction
    assert_contains store/report.html "not counted: new: the program has an instruction that valgrind does not know"
    assert_equal "$(get_cells store/timeline.csv instructions)" "1.00000 "
}
