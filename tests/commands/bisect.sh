# shellcheck shell=sh
# Tests `wgbench bisect` across branches and merges.

# merge_branch BRANCH TAG: merges BRANCH into the current branch, as the commit TAG.
merge_branch() {
    git -C "$REPO" -c user.name=test -c user.email=test@example.invalid merge -q --no-ff -m "$2" "$1"
    git -C "$REPO" tag "$2"
}

# commit_header TAG: changes the engine's sources without a conflict in graph.c.
commit_header() {
    echo "/* unused */" >"$REPO/src/$1.h"
    commit_all "$1"
}

assert_first_slow_commit() {
    assert_contains out "The first slow commit is $(git -C "$REPO" rev-parse "$1") ($1)"
}

# Runs the wgbench command on the last line of `out`, and expects it to find a regression.
run_printed_command() {
    printed_command=$(sed -n '$s/^  wgbench //p' out)
    [ -n "$printed_command" ] || fail_test "the output does not end with a command: $(cat out)"
    eval "assert_status 1 $printed_command"
}

test_bisect_starts_from_the_merge_base_of_a_release_branch() {
    create_toy_repository
    git -C "$REPO" checkout -q -b release
    commit_header v22
    git -C "$REPO" checkout -q main
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    commit_header last
    run_on_toy 1 bisect v22 main
    assert_first_slow_commit slow
    assert_contains out "starts at their merge base, $(git -C "$REPO" rev-parse --short=10 first)"
    assert_not_contains out "inside the merge"
}

test_bisect_prints_the_command_that_searches_inside_a_merge() {
    create_toy_repository
    git -C "$REPO" checkout -q -b topic
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    commit_header topic-end
    git -C "$REPO" checkout -q main
    commit_header main-end
    merge_branch topic merged
    run_on_toy 1 bisect first main
    assert_first_slow_commit merged
    assert_contains r/report.html "is a merge"
    run_printed_command
    assert_first_slow_commit slow
    assert_not_contains out "inside the merge"
}

test_bisect_searches_a_topic_branch_that_merged_the_main_branch() {
    create_toy_repository
    git -C "$REPO" checkout -q -b topic
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    git -C "$REPO" checkout -q main
    commit_header main-end
    git -C "$REPO" checkout -q topic
    merge_branch main updated
    git -C "$REPO" checkout -q main
    merge_branch topic merged
    run_on_toy 1 bisect first main
    run_printed_command
    assert_first_slow_commit updated
    run_printed_command
    assert_first_slow_commit slow
}
