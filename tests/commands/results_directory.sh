# shellcheck shell=sh
# Tests which files git ignores in the default output directory, results/.

run_in_repository() {
    (cd "$REPO" && "$WGBENCH" run --filter independent/1 --samples 1) >out 2>err
    set -- "$REPO"/results/*-run/summary.csv
    [ -f "$1" ]
}

list_changes() {
    git -C "$REPO" status --porcelain --untracked-files=all
}

test_new_results_directory_is_ignored_by_git() {
    create_repository project
    run_in_repository
    run_in_repository
    assert_equal "$(list_changes)" ""
}

test_user_files_in_the_results_directory_are_not_ignored() {
    create_repository project
    mkdir -p "$REPO/results/reference"
    echo 1 >"$REPO/results/reference/old.csv"
    commit_all first
    run_in_repository
    assert_equal "$(list_changes)" ""
    echo 2 >"$REPO/results/reference/new.csv"
    echo 3 >"$REPO/results/notes.txt"
    assert_equal "$(list_changes | tr '\n' ' ')" "?? results/notes.txt ?? results/reference/new.csv "
}

test_existing_gitignore_is_not_modified() {
    create_repository project
    mkdir "$REPO/results"
    echo '*.tmp' >"$REPO/results/.gitignore"
    run_in_repository
    assert_equal "$(cat "$REPO/results/.gitignore")" '*.tmp'
}
