# shellcheck shell=sh
# Tests wgbench-ci in shallow, detached clones such as CI services create.
# shellcheck disable=SC2016 # single-quoted text must not be expanded

# clone_for_job REVISION: creates `job`, a shallow clone with a detached HEAD at REVISION.
clone_for_job() {
    rm -rf job && git init -q job
    git -C job remote add origin "file://$REPO"
    git -C job config remote.origin.fetch +refs/heads/none:refs/remotes/origin/none
    git -C job fetch -q --depth 1 origin "$1" && git -C job checkout -q --detach FETCH_HEAD
}

# run_job STATUS ARGUMENT...: runs wgbench-ci in the clone `job`, and expects exit status STATUS.
run_job() {
    expected_status=$1 actual_status=0
    shift
    : >summary
    (GITHUB_STEP_SUMMARY=$PWD/summary && export WGBENCH GITHUB_STEP_SUMMARY && cd job &&
        sh "$SOURCE/bench/scripts/ci.sh" "$@" --engine ./wgbench.engine --filter independent/100 --threshold 150) >out 2>err || actual_status=$?
    [ "$actual_status" = "$expected_status" ] || fail_test "ci.sh: expected exit status $expected_status, actual $actual_status: $(tail out err)"
    assert_equal "$(git -C job status --porcelain | grep -v wgbench-results)" ""
}

# clone_and_run_job STATUS REVISION ARGUMENT...: runs wgbench-ci in a new clone of REVISION.
clone_and_run_job() {
    clone_for_job "$2"
    expected_status=$1
    shift 2
    run_job "$expected_status" "$@"
}

# run_git ARGUMENT...: runs git in $REPO, with a test identity and the file protocol allowed.
run_git() {
    git -C "$REPO" -c user.name=test -c user.email=test@example.invalid -c protocol.file.allow=always "$@"
}

long_test_the_ci_script_gates_a_pull_request() {
    create_example_repository
    git -C "$REPO" checkout -q -b topic
    for i in $(seq 60); do echo "$i" >"$REPO/notes" && commit_all "topic$i"; done
    git -C "$REPO" checkout -q main
    echo "#error main has diverged" >>"$REPO/src/graph.c" && commit_all diverged
    clone_and_run_job 0 topic gate main
    assert_contains summary "identical objects"
    git -C "$REPO" checkout -q topic
    make_example_slow && commit_all slow
    clone_and_run_job 1 topic gate main
    assert_contains summary "Regression in 1 of 1 workload"
    run_git commit -q --allow-empty -m accept-regression -m "Wgbench-Accept: independent/100=1000000"
    clone_and_run_job 0 topic gate main
    assert_contains summary accepted
    clone_and_run_job 2 topic gate no-such-branch
}

long_test_the_ci_script_pushes_the_store_to_a_branch() {
    create_example_repository
    clone_and_run_job 0 main record store
    echo "/* a comment */" >>"$REPO/src/graph.c" && commit_all comment-only
    make_example_slow && commit_all slow
    # Simulates a concurrent push: the hook advances the branch once, and rejects that push.
    cat >"$REPO/.git/hooks/pre-receive" <<'END'
#!/bin/sh
[ ! -e raced ] || exit 0
: >raced
unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
git update-ref refs/heads/store "$(git -c user.name=test -c user.email=test@example.invalid commit-tree -p store -m other 'store^{tree}')"
exit 1
END
    chmod +x "$REPO/.git/hooks/pre-receive"
    clone_and_run_job 0 main record store
    assert_contains summary "(slow): independent/100 takes"
    git -C "$REPO" show store:timeline.csv >pushed.csv
    assert_equal "$(get_cells pushed.csv subject) $(git -C "$REPO" rev-list --count store)" "first comment-only slow 3"
    clone_and_run_job 0 main record store
    assert_equal "$(git -C "$REPO" rev-list --count store)" 3
    clone_and_run_job 2 main record main
    assert_contains err "the branch main is not a store"
}

long_test_a_job_in_a_reused_workspace_reports_no_stale_results() {
    create_example_repository
    clone_and_run_job 0 main gate main
    run_job 0 record store
    assert_contains summary "1 commit"
    run_job 0 gate main
    assert_contains summary "identical objects"
    run_job 2 gate no-such-branch
    assert_contains summary "could not do its work"
    assert_equal "$(ls job/wgbench-results)" ""
    mkdir user_directory && echo "No regression found" >user_directory/compare.md
    WGBENCH_OUT=$PWD/user_directory run_job 2 gate main
    assert_contains summary "could not do its work"
    assert_contains user_directory/compare.md "No regression found"
}

test_a_job_deletes_only_the_files_that_it_wrote() {
    create_example_repository
    clone_and_run_job 0 main record store
    output_directory=job/wgbench-results
    record_directory=$(echo "$output_directory"/commits/*)
    mkdir "$output_directory/my plots"
    set -- "$output_directory/notes.txt" "$output_directory/.hidden" "$output_directory/my plots/a.svg" "$output_directory/commits/README"
    for path; do echo user-data >"$path"; done
    run_job 0 gate main
    assert_contains "$output_directory/compare.md" "identical objects"
    if [ -e "$output_directory/timeline.md" ] || [ -e "$record_directory" ]; then fail_test "the previous job's files were not deleted"; fi
    run_job 0 record store
    assert_equal "$(find "$output_directory" -name 'compare.*')" ""
    assert_equal "$(git -C "$REPO" rev-list --count store)" 1
    echo user-data >>"$output_directory/report.html"
    run_job 2 gate main
    assert_contains err "report.html would be overwritten"
    for path in "$@" "$output_directory/report.html"; do assert_equal "$(tail -n 1 "$path")" user-data; done
}

test_a_job_preserves_unpushed_records() {
    create_example_repository
    printf '#!/bin/sh\nexit 1\n' >"$REPO/.git/hooks/pre-receive" && chmod +x "$REPO/.git/hooks/pre-receive"
    clone_and_run_job 2 main record store
    unpushed_record=$(ls job/wgbench-results/commits)
    run_job 0 gate main
    assert_equal "$(ls job/wgbench-results/commits)" "$unpushed_record"
    rm "$REPO/.git/hooks/pre-receive"
    run_job 2 record other-store
    assert_contains err "unpushed records for the branch store"
    run_job 0 record store
    assert_equal "$(git -C "$REPO" ls-tree --name-only store:commits)" "$unpushed_record"
}

test_a_job_never_deletes_a_user_created_store() {
    create_example_repository
    assert_status 0 history --store user_directory --engine "$REPO/wgbench.engine" --filter independent/100
    record_directory=$(echo user_directory/commits/*)
    WGBENCH_OUT=$PWD/user_directory clone_and_run_job 0 main record store
    WGBENCH_OUT=$PWD/user_directory run_job 2 gate main
    assert_contains "$record_directory/ratios.csv" independent
    assert_contains user_directory/timeline.csv first
}

test_a_job_reuses_the_output_directory_of_release_0_3_0() {
    create_example_repository
    clone_for_job main
    mkdir job/wgbench-results
    (cd job/wgbench-results && touch .wgbench-ci compare.md machine.csv report.html notes.txt)
    run_job 0 gate main
    assert_contains job/wgbench-results/compare.md "identical objects"
    [ -f job/wgbench-results/notes.txt ] || fail_test "notes.txt was deleted"
}

# commit_source_line LINE TAG: appends LINE to the example graph, and commits it.
commit_source_line() {
    echo "$1" >>"$REPO/src/graph.c"
    commit_all "$2"
}

remove_error_directives() {
    sed -i '/^#error/d' "$REPO/src/graph.c"
}

long_test_the_gate_compares_with_the_nearest_ancestor_that_builds() {
    create_example_repository
    commit_source_line "/* builds */" buildable
    commit_source_line "#error first" broken
    commit_source_line "#error second" still-broken
    # 55 commits exceed the gate's initial fetch depth.
    for i in $(seq 55); do run_git commit -q --allow-empty -m "main$i"; done
    run_git checkout -q -b topic
    remove_error_directives && commit_all repaired
    clone_and_run_job 0 topic gate main
    assert_contains summary "The merge base $(git -C "$REPO" rev-parse --short=10 main) does not build"
    assert_contains summary "nearest ancestor that builds, $(git -C "$REPO" rev-parse --short=10 buildable) (buildable)"
    assert_contains job/wgbench-results/machine.csv "base_commit,$(git -C "$REPO" rev-parse buildable)"
    make_example_slow && commit_all slow
    git -C job fetch -q origin topic && git -C job checkout -q FETCH_HEAD
    run_job 1 gate main
    assert_contains summary "Regression in 1 of 1 workload"
}

test_the_gate_fails_without_two_commits_that_build() {
    create_example_repository
    echo "#error base" >>"$REPO/src/graph.c"
    run_git commit -q -a --amend -m broken
    run_git checkout -q -b topic
    remove_error_directives && commit_all repaired
    clone_and_run_job 2 topic gate main
    assert_contains err "nor does any of its ancestors"
    commit_source_line "#error topic" broken-again
    clone_and_run_job 2 topic gate main
    assert_contains err "#error topic"
}

get_pushed_subjects() {
    git -C "$REPO" show store:timeline.csv >pushed.csv
    get_cells pushed.csv subject
}

long_test_an_out_of_order_job_does_not_rewind_the_timeline() {
    create_example_repository
    commit_source_line "/* 2 */" second
    commit_source_line "/* 3 */" third
    clone_and_run_job 0 third record store
    clone_and_run_job 0 second record store
    assert_equal "$(get_pushed_subjects)" "second third"
    clone_and_run_job 0 second record store HEAD~1..HEAD
    assert_equal "$(get_pushed_subjects)" "first second third"
}

long_test_the_timeline_tracks_a_force_push_and_ignores_jobs_of_removed_commits() {
    create_example_repository
    commit_source_line "/* 2 */" removed
    clone_and_run_job 0 main record store HEAD~1..HEAD
    run_git reset -q --hard first
    clone_and_run_job 0 main record store
    assert_equal "$(get_pushed_subjects)" first
    commit_source_line "/* 3 */" replacement
    clone_and_run_job 0 main record store
    clone_and_run_job 0 removed record store
    assert_equal "$(get_pushed_subjects)" "first replacement"
}

long_test_a_job_retries_its_push_while_concurrent_pushes_conflict() {
    create_example_repository
    clone_and_run_job 0 main record store
    commit_source_line "/* 2 */" second
    cat >"$REPO/.git/hooks/pre-receive" <<'END'
#!/bin/sh
[ "$(git rev-list --count store)" -le 6 ] || exit 0
unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
git update-ref refs/heads/store "$(git -c user.name=test -c user.email=test@example.invalid commit-tree -p store -m other 'store^{tree}')"
exit 1
END
    chmod +x "$REPO/.git/hooks/pre-receive"
    clone_and_run_job 0 main record store
    assert_equal "$(get_pushed_subjects)" "first second"
}

long_test_twelve_concurrent_jobs_record_every_commit() {
    create_example_repository
    for i in $(seq 12); do commit_source_line "/* $i */" "c$i"; done
    process_ids=''
    for i in $(seq 12); do
        (mkdir "runner$i" && cd "runner$i" && clone_and_run_job 0 "c$i" record store) &
        process_ids="$process_ids $!"
    done
    for process_id in $process_ids; do wait "$process_id"; done
    assert_equal "$(get_pushed_subjects)" "$(seq -s ' ' -f 'c%g' 12)"
}

test_a_sparse_checkout_can_record() {
    create_example_repository
    for subject in second third; do
        echo "/* $subject */" >>"$REPO/src/graph.c" && commit_all $subject
        clone_for_job main
        git -C job sparse-checkout set --cone src bench
        run_job 0 record store
    done
    assert_equal "$(git -C "$REPO" ls-tree -r --name-only store | grep -c ratios.csv)" 2
}

test_a_rejected_push_reports_the_required_permission() {
    create_example_repository
    printf '#!/bin/sh\nexit 1\n' >"$REPO/.git/hooks/pre-receive" && chmod +x "$REPO/.git/hooks/pre-receive"
    clone_and_run_job 2 main record store
    assert_contains err "needs write access"
}

test_the_gate_ignores_a_missing_commit_of_an_unrelated_submodule() {
    create_repository other
    echo text >"$REPO/file" && commit_all first
    create_example_repository
    run_git submodule -q add "file://$PWD/other" other
    run_git update-index --cacheinfo "160000,$(git -C "$REPO" rev-parse HEAD),other" # not a commit of `other`
    run_git commit -q -m missing-commit
    run_git checkout -q -b topic && commit_all valid-commit
    clone_for_job topic
    git -C job -c protocol.file.allow=always submodule -q update --init
    GIT_ALLOW_PROTOCOL="file" run_job 0 gate main
    assert_contains summary "identical objects"
}

# As on GitHub, the job checks out a merge of the pull request, so a shallow fetch reaches the merge
# base before it reaches the pull request's first commit.
test_the_gate_forwards_only_the_accept_trailers_of_the_pull_request() {
    create_example_repository
    run_git commit -q --allow-empty -m "merged long ago" -m "Wgbench-Accept: old=1"
    run_git checkout -q -b topic
    run_git commit -q --allow-empty -m early -m "$(printf '%s\n' 'Wgbench-Accept: chain/100=20' 'wgbench-accept: my $(trace) *=5')"
    for i in $(seq 55); do run_git commit -q --allow-empty -m "topic$i"; done
    run_git commit -q --allow-empty -m "$(printf '%s\n' late 'Wgbench-Accept: lua=7.5' 'No blank line came before that.')"
    run_git checkout -q -b merged main && run_git merge -q --no-ff -m merge topic
    printf '#!/bin/sh\nprintf "%%s|" "$@"\n' >print_arguments && chmod +x print_arguments
    WGBENCH=$PWD/print_arguments clone_and_run_job 0 merged gate main
    assert_contains out '--accept|my $(trace) *=5|--accept|chain/100=20|--accept|lua=7.5|--engine'
    assert_not_contains out old=1
}

test_the_example_workflow_is_valid_and_grants_write_access_only_on_push() {
    workflow=$SOURCE/docs/example/github-workflow.yml
    assert_equal "$(awk '/^  [a-z]*:$/ { job = $1 } /: write/ { print job }' "$workflow")" record:
    sed -n '/^  record:/,/steps:/p' "$workflow" >record
    assert_contains record "if: github.event_name == 'push'"
    assert_not_contains "$workflow" "&&" # `set -e` ignores a failure of the left operand
    ! command -v actionlint >/dev/null || actionlint "$workflow"
}

test_git_ignores_the_default_output_directory() {
    create_example_repository
    clone_and_run_job 0 main gate main
    assert_contains job/wgbench-results/compare.md "identical objects"
    assert_equal "$(git -C job status --porcelain)" ""
}
