# shellcheck shell=sh
# Tests that the built-in engines are compiled with the Makefile of each commit.
# shellcheck disable=SC2016 # make expands the single-quoted variables

# stage_wgbench MAKE_ARGUMENT...: installs wgbench in `staged`, as if `make` had been run with only
# MAKE_ARGUMENTs and the current environment, so that no test depends on the flags of $BUILD.
stage_wgbench() {
    require_tool make
    mkdir -p staged
    cp "$WGBENCH" staged/wgbench && cp "$BUILD/libworker.a" staged
    make -s -C "$SOURCE" BUILD="$PWD/staged" -o "$PWD/staged/libworker.a" stage "$@"
    # The link needs the flags that compiled libworker.a.
    sed -i '/^compile=/d' staged/build-info && grep '^compile=' "$BUILD/build-info" >>staged/build-info
    WGBENCH=$PWD/staged/wgbench
}

# Commits the project's Makefile and engine description, and a toy graph that is slow unless optimized.
create_makefile_repository() {
    create_toy_repository
    export CC="${CC:-$(sed -n 's/^cc=//p' "$BUILD/build-info")}"
    stage_wgbench LLVM_CONFIG= "$@"
    mkdir -p "$REPO/bench/engines"
    cp "$SOURCE/Makefile" "$REPO"
    grep '^link\|^libraries' toy.engine >>staged/engines/waitgraph.engine
    cp staged/engines/waitgraph.engine "$REPO/bench/engines"
    write_toy_graph "#ifndef __OPTIMIZE__
#define DELAY_NS 10000
#endif"
    commit_all optimized
}

# run_on_project EXPECTED_STATUS COMMAND ARGUMENT...: runs COMMAND on $REPO, with the output directory `r`.
run_on_project() {
    expected_status=$1 command=$2
    shift 2
    rm -rf r
    assert_status "$expected_status" "$command" --repo "$REPO" --filter independent/100 --threshold 150 -o r "$@"
}

disable_optimization() {
    sed -i 's/^CFLAGS ?= -O2/CFLAGS ?= -O0/' "$REPO/Makefile"
}

test_a_change_of_flags_in_the_makefile_is_measured() {
    create_makefile_repository
    disable_optimization
    # A parent make exports CFLAGS and MAKEFLAGS, which must not override the Makefile's defaults.
    CFLAGS=-O2 MAKEFLAGS="-- CFLAGS=-O2" run_on_project 1 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
    assert_contains out "with edits"
    assert_contains r/machine.csv "-O0 -g"
    assert_not_contains out "was not measured"
}

test_history_measures_a_commit_that_changed_only_the_makefile() {
    create_makefile_repository
    disable_optimization && commit_all slow
    run_on_project 0 history optimized..slow
    assert_equal "$(get_cells r/history.csv subject phase=all step=slower)" slow
}

long_test_bisect_and_a_store_identify_the_commit_that_changed_only_the_makefile() {
    create_makefile_repository
    disable_optimization && commit_all slow
    echo "# comment" >>"$REPO/Makefile" && commit_all last
    run_on_project 1 bisect optimized last
    assert_contains out "(slow)"
    assert_status 0 history --store s --repo "$REPO" --filter independent/100 --threshold 150 optimized..slow
    assert_contains out "(slow): independent/100 takes"
}

test_flags_for_one_object_in_an_included_makefile_are_measured() {
    create_makefile_repository
    mkdir "$REPO/tests"
    echo '$(BUILD)/objects/src/graph.o: COMPILE += -O0' >"$REPO/tests/tests.mk"
    run_on_project 1 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}

test_make_command_line_variables_apply_to_both_sides() {
    create_makefile_repository CFLAGS="-O1 -DQUOTED='a b'"
    disable_optimization
    run_on_project 0 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" identical
}

test_make_environment_variables_keep_their_precedence() {
    export CFLAGS=-O1
    create_makefile_repository
    unset CFLAGS
    disable_optimization
    run_on_project 0 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" identical
    echo "CFLAGS += -O0" >>"$REPO/Makefile"
    run_on_project 1 compare
    assert_contains r/machine.csv "-O1 -O0"
}

test_a_commit_with_the_description_of_release_0_3_0_uses_its_makefile_flags() {
    create_makefile_repository
    printf 'paths = src\nbuild = @compile@ -c src/*.c && @compile@ -Isrc -I@adapters@ -c @adapters@/engines/waitgraph.c\n' >"$REPO/bench/engines/waitgraph.engine"
    grep '^link\|^libraries' toy.engine >>"$REPO/bench/engines/waitgraph.engine"
    commit_all old
    disable_optimization && commit_all slow
    run_on_project 1 compare --base old --new slow
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
}

test_the_makefile_of_a_project_that_vendors_the_library_is_not_run() {
    create_makefile_repository
    echo '$(error not for the library)' >"$REPO/Makefile" && commit_all vendored
    echo "CFLAGS = -O0" >>"$REPO/Makefile"
    run_on_project 0 compare
    assert_contains out "that difference was not measured"
}

long_test_the_drop_in_is_built_with_the_cxxflags_of_each_commit() {
    [ -x "$BUILD/engines/drop-in" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    create_repository project
    stage_wgbench CC="$(sed -n 's/^cc=//p' "$BUILD/build-info")" CFLAGS="$(sed -n 's/^flags=//p' "$BUILD/build-info")"
    mkdir "$REPO/bench"
    cp -R "$SOURCE/src" "$SOURCE/Makefile" "$REPO" && cp -R "$SOURCE/bench/llvm" "$REPO/bench"
    commit_all first
    sed -i 's/^CXXFLAGS ?= -O3/CXXFLAGS ?= -O0/' "$REPO/Makefile"
    run_on_project 0 compare --engine drop-in --threshold 1000000 --memory-threshold 1000
    assert_not_contains r/compare.csv identical
    assert_contains r/machine.csv "-O0"
}
