# shellcheck shell=sh
# Tests repository layouts: subdirectories, worktrees, bare and partial clones, and submodules.

test_project_in_a_subdirectory_is_supported() {
    create_toy_repository
    outer_repository=$REPO
    write_toy_graph "#error the outer src belongs to another project"
    REPO="$outer_repository/third [party]/graph"
    write_toy_graph "" && commit_all vendored
    echo "/* outer */" >>"$outer_repository/src/graph.c" && commit_all outer
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    mkdir "$REPO/docs"
    REPO=$REPO/docs run_on_toy 1 bisect vendored slow
    assert_contains out "(slow)"
    assert_not_contains r/bisect.csv outer
    git clone -q --bare "$outer_repository" bare.git
    REPO="bare.git/third [party]/graph" run_on_toy 0 compare --base vendored --new outer
    assert_contains out identical
}

long_test_engine_description_locates_its_project_in_a_subdirectory() {
    create_repository outer
    mkdir -p "$REPO/src" "$REPO/libs"
    echo "#error the outer src belongs to another project" >"$REPO/src/graph.c"
    cp -R "$SOURCE/docs/example" "$REPO/libs/graph" && commit_all first
    git -C "$REPO" worktree add -q "$PWD/another tree" first
    for repo_option in "" "--repo=$REPO" "--repo=$PWD/another tree"; do
        assert_status 0 compare --engine "$REPO/libs/graph/wgbench.engine" ${repo_option:+"$repo_option"} --filter zstd -o "r${#repo_option}"
        assert_contains out identical
    done
}

test_bare_repository_supports_commits_but_no_working_tree() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all slow
    git clone -q --bare "$REPO" bare.git
    REPO=$PWD/bare.git
    run_on_toy 1 compare --base first --new slow
    run_on_toy 0 history first..slow
    run_on_toy 2 compare --base first
    assert_contains err "is a bare repository, so it has no working tree; name a commit with --new"
}

test_repo_option_overrides_git_environment_variables() {
    create_repository other
    echo text >"$REPO/file" && commit_all other
    create_toy_repository
    GIT_DIR=$PWD/other/.git GIT_WORK_TREE=$PWD/other run_on_toy 0 compare
    assert_contains r/machine.csv "base_commit,$(git -C "$REPO" rev-parse HEAD)"
    # Without --repo, GIT_DIR and GIT_WORK_TREE select the repository.
    GIT_DIR="${REPO##*/}/.git" GIT_WORK_TREE="${REPO##*/}" assert_status 0 compare --engine ./toy --filter zstd -o from_environment
    assert_contains out identical
}

# The ssh stub reads a password from the terminal, which `script` provides.
test_a_partial_clone_never_waits_for_a_password() {
    require_tool script
    create_toy_repository
    write_toy_graph "/* second */" && commit_all second
    git -C "$REPO" config uploadpack.allowFilter true
    git clone -q --filter=blob:none "file://$REPO" partial
    cp -R partial reachable
    printf '#!/bin/sh\nread -r password </dev/tty\nexit 255\n' >ssh_stub && chmod +x ssh_stub
    git -C partial remote set-url origin ssh://example.invalid/graph
    git -C partial config core.sshCommand "$PWD/ssh_stub"
    status=0
    ASAN_OPTIONS=detect_leaks=0 script -qec \
        "'$WGBENCH' compare --engine ./toy --repo partial --base first --filter zstd -o r" /dev/null >terminal_output || status=$?
    assert_equal "$status" 2
    assert_contains terminal_output "This is a partial clone"
    REPO=$PWD/reachable run_on_toy 0 compare --base first
}

test_revision_is_exported_by_one_git_process() {
    create_toy_repository
    for directory in a a/b a/b/c; do
        mkdir "$REPO/src/$directory"
        for i in $(seq 20); do echo "/* $i */" >"$REPO/src/$directory/$i.h"; done
    done
    commit_all many-files
    mkdir wrappers
    printf '#!/bin/sh\necho "$*" >>"%s/calls"\nexec "%s" "$@"\n' "$PWD" "$(command -v git)" >wrappers/git
    chmod +x wrappers/git
    PATH=$PWD/wrappers:$PATH run_on_toy 0 compare --keep --base many-files
    assert_equal "$(cat r/base/src/a/b/c/20.h)" "/* 20 */"
    assert_equal "$(grep -c cat-file calls)" 2 # once to build, and once for --keep
    [ "$(wc -l <calls)" -lt 20 ] || fail_test "$(cat calls)"
}

test_submodule_is_exported_at_the_recorded_commit() {
    create_repository settings
    echo "#define DELAY_NS 0" >"$REPO/delay.h" && commit_all fast
    create_toy_repository
    git -C "$REPO" -c protocol.file.allow=always submodule -q add "$PWD/settings" src/settings
    write_toy_graph '#include "settings/delay.h"' && commit_all fast
    echo "#define DELAY_NS 10000" >"$REPO/src/settings/delay.h"
    REPO=$REPO/src/settings commit_all inner && commit_all slow
    run_on_toy 1 compare --base fast --new slow
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}
