# shellcheck shell=sh
# Tests that a commit's build may not read tracked files from the checkout.
export TRACE_BUILDS=1 # see tests/support/light.c

# The toy graph includes config/delay.h, which is not in `paths`. The commit `slow` changes only that header.
create_external_header_repository() {
    create_toy_repository
    mkdir "$REPO/config"
    echo "#define DELAY_NS 0" >"$REPO/config/delay.h"
    write_toy_graph '#include <delay.h>' && commit_all fast
    echo "#define DELAY_NS 10000" >"$REPO/config/delay.h" && commit_all slow
    ln -s "$REPO" checkout
    cp toy.engine original.engine
}

# set_build_prefix TEXT: replaces the first @compile@ of `build` with TEXT.
set_build_prefix() {
    sed "s|^build = @compile@|build = $1|" original.engine >toy.engine
}

# assert_isolation_error TRACKED_FILE COMMAND ARGUMENT...: COMMAND must reject the read of TRACKED_FILE.
assert_isolation_error() {
    tracked_file=$1
    shift
    run_on_toy 2 "$@"
    assert_contains err "read the tracked file $tracked_file from the checkout"
}

test_a_tracked_header_included_through_cpath_fails_each_command() {
    create_external_header_repository
    export CPATH="$REPO/config"
    assert_isolation_error config/delay.h compare --base fast --new slow
    assert_contains err "toy.engine:2: error:"
    assert_isolation_error config/delay.h bisect first slow
    assert_isolation_error config/delay.h history first..slow
}

test_a_read_of_a_tracked_file_is_detected_in_any_build_process() {
    create_external_header_repository
    for build_prefix in "@compile@ -I'$PWD/checkout/config'" "@compile@ -MMD -isystem '$PWD/checkout/config'" \
        "cp '$PWD/checkout/config/delay.h' . \&\& @compile@ -I."; do
        set_build_prefix "$build_prefix"
        assert_isolation_error config/delay.h compare --base fast --new slow
    done
}

test_a_file_in_paths_must_be_read_from_the_exported_copy() {
    create_external_header_repository
    sed -i 's/^paths = src/& config/' original.engine
    set_build_prefix "@compile@ -I'$PWD/checkout/config'"
    assert_isolation_error config/delay.h compare --base fast --new slow
    set_build_prefix "@compile@ -Iconfig"
    CPATH=$REPO/config run_on_toy 1 compare --base fast --new slow
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}

test_a_tracked_file_read_by_the_linker_is_detected() {
    create_toy_repository
    echo "-Wl,-O1" >"$REPO/link.flags" && commit_all flags
    ln -s "$REPO" checkout
    sed -i "s|^link.*|& '@$PWD/checkout/link.flags'|" toy.engine
    assert_isolation_error link.flags compare
}

test_the_adapter_and_untracked_files_may_be_read_from_the_checkout() {
    create_example_repository
    echo "/* generated */" >"$REPO/generated.h"
    sed -i "s|^build.*|build = @compile@ -Isrc -I@adapters@ -include '$REPO/generated.h' -c src/graph.c '$REPO/bench/adapter.c'|" "$REPO/wgbench.engine"
    git -C "$REPO" mv wgbench.engine other.engine
    assert_status 0 compare --engine "$REPO/other.engine" --filter independent/100 -o r
    assert_contains out identical
}

long_test_the_checkout_containing_the_description_is_checked_when_repo_is_a_clone() {
    create_example_repository
    echo "/* tracked */" >"$REPO/config.h"
    sed -i "s|^build = @compile@|& -include '$REPO/config.h'|" "$REPO/wgbench.engine" && commit_all absolute
    git clone -q "$REPO" clone
    git clone -q --bare "$REPO" bare.git
    for repository in clone bare.git; do
        assert_status 2 compare --engine "$REPO/wgbench.engine" --repo "$repository" --new absolute --filter independent/100 -o r
        assert_contains err "read the tracked file config.h from"
    done
}

long_test_a_corrected_description_also_builds_earlier_commits() {
    create_example_repository
    echo "#define DELAY_NS 0" >"$REPO/config.h"
    sed -i '/^uint32_t graph_add_group/a inject_work(DELAY_NS);' "$REPO/src/graph.c"
    sed -i "s|^build = @compile@|& -include '$REPO/config.h'|" "$REPO/wgbench.engine" && commit_all absolute
    sed -i "s|'$REPO/config.h'|config.h|; s/^paths = src/& config.h/" "$REPO/wgbench.engine"
    echo "#define DELAY_NS 10000" >"$REPO/config.h"
    assert_status 1 compare --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}

# The kernel ignores the set-user-ID bit of a traced program.
test_a_set_user_id_program_in_a_build_is_not_traced() {
    create_toy_repository
    cp toy.engine original.engine
    mkdir privileged && cp "$(command -v cat)" privileged && chmod u+s privileged/cat
    set_build_prefix "cat /proc/self/status >>'$PWD/plain.status' \&\& '$PWD/privileged/cat' /proc/self/status >>'$PWD/setuid.status' \&\& @compile@"
    run_on_toy 0 compare --new first
    assert_equal "$(grep -c '^TracerPid:.0$' plain.status) $(grep -c '^TracerPid:.0$' setuid.status)" "0 2"
}
