# shellcheck shell=sh
# Tests user-written engine descriptions, and comparisons of two engines.

test_the_example_works_in_a_separate_repository() {
    create_example_repository
    cd "$REPO/bench" || exit
    set -- --engine ../wgbench.engine
    assert_status 0 run "$@" --engine waitgraph --filter lua --samples 1 -o ../../run
    assert_contains out "Benchmark of example, from the working tree ($(git rev-parse --short=10 HEAD))"
    assert_equal "$(get_cells ../../run/summary.csv status engine=example phase=all)" "ok ok"
    assert_status 0 check "$@" --budget 0.001 -o ../../check
    assert_contains out "No failure found"
    echo "/* a comment */" >>../src/graph.c
    assert_status 0 compare "$@" --filter zstd -o ../../same
    assert_contains out "identical"
}

test_a_failing_trace_of_the_example_is_shrunk() {
    create_example_repository
    make_example_wrong
    assert_status 0 shrink --engine "$REPO/wgbench.engine" "$SOURCE/traces/orc/gsl-failing.trace"
    [ "$(grep -c '^ *\(sn\|failed\) ' out)" -le 2 ] || fail_test "the trace was not shrunk to at most 2 groups: $(cat err)"
}

long_test_a_regression_is_detected_and_unavailable_attribution_is_reported() {
    require_tool valgrind
    create_example_repository
    make_example_slow
    assert_status 1 compare --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r
    if is_sanitized; then
        assert_contains out "valgrind cannot run"
    else
        assert_not_contains out "valgrind cannot run"
    fi
}

long_test_a_regression_in_the_example_is_attributed_to_its_source_line() {
    require_tool valgrind
    skip_if_sanitized "valgrind cannot run a sanitized program"
    create_example_repository
    make_example_slow
    assert_status 1 compare --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r
    grep -q ',line,"\{0,1\}graph.c:[0-9]*: for (volatile' r/causes.csv || fail_test "r/causes.csv has no row for the injected loop: $(cat r/causes.csv)"
    assert_not_contains r/causes.csv adapter.c
}

test_commits_from_before_the_adapter_can_be_compared() {
    create_repository old
    cp -R "$SOURCE/docs/example/src" "$REPO" && commit_all first
    cp -R "$SOURCE/docs/example/." "$REPO"
    assert_status 0 compare --engine "$REPO/wgbench.engine" --base first --filter zstd -o r
    assert_contains out identical
}

long_test_history_supports_wildcards_scripts_and_a_changed_interface() {
    create_example_repository
    mkdir "$REPO/src/core" "$REPO/tools" && mv "$REPO/src/graph.c" "$REPO/src/core" && commit_all no-script
    printf '#!/bin/sh\n"$@" -Isrc -c src/core/graph.c bench/adapter.c\n' >"$REPO/tools/build" && chmod +x "$REPO/tools/build"
    commit_all script
    ln -s core/graph.c "$REPO/src/graph.c" && make_example_slow && rm "$REPO/src/graph.c" && commit_all slow
    sed -i s/graph_settle/graph_run/ "$REPO"/src/graph.h "$REPO"/src/core/graph.c "$REPO"/bench/adapter.c && commit_all renamed
    printf 'paths = src/* tools\nadapter = bench/adapter.c\nbuild = tools/build @compile@ -I@adapters@\n' >"$REPO/wgbench.engine"
    assert_status 0 history --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r no-script..renamed
    assert_contains out "1 did not build"
    assert_equal "$(get_cells r/history.csv subject phase=all step=slower) $(get_cells r/history.csv subject phase=all)" "slow script slow renamed"
}

# The stale graph.o would be newer than graph.c in a copy of the tree, so make would not rebuild it.
test_a_build_may_use_make_scripts_wildcards_and_an_archive() {
    create_example_repository
    mv "$REPO/src" "$REPO/my src"
    printf '#!/bin/sh\ncd "my src" && make graph.o CC="$*" && mkdir ../out && ar rcs ../out/libg.a graph.o\n' >"$REPO/build.sh"
    chmod +x "$REPO/build.sh"
    echo '*.o' >"$REPO/.gitignore"
    cat >"$REPO/wgbench.engine" <<'END'
paths = "./my src/", *.sh   # both are needed
adapter = bench/adapter.c
build = ./build.sh @compile@ && \
        @compile@ -I"my src" -I@adapters@ -c bench/adapter.c && ar rcs out/liba.a adapter.o
objects = out/*.a
END
    commit_all archive
    (cd "$REPO/my src" && cc -c graph.c)
    ln -s "my src" "$REPO/src" && make_example_slow
    assert_status 1 compare --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all) $(get_cells r/compare.csv engine phase=all)" "slower graphs"
}

test_a_description_may_have_a_bom_padding_and_cr_or_crlf_line_endings() {
    create_example_repository
    for line_ending in '\r\n' '\r'; do
        { printf '\357\273\277' && awk -v ORS="$line_ending" '{ print "\t" $0 " " }' "$SOURCE/docs/example/wgbench.engine"; } >"$REPO/wgbench.engine"
        assert_status 0 replay --engine "$REPO/wgbench.engine" "$SOURCE/traces/orc/zstd.trace"
        assert_contains out "ready 566"
    done
}

test_indentation_separates_the_words_of_a_continuation_line() {
    create_example_repository
    sed 's/^abilities.*/abilities = fail-\\\npending\\\n    fail-pending/' "$SOURCE/docs/example/wgbench.engine" >"$REPO/wgbench.engine"
    assert_status 0 replay --engine "$REPO/wgbench.engine" "$SOURCE/traces/orc/zstd.trace"
    assert_contains out "ready 566"
}

test_a_description_error_is_reported_with_its_line_number() {
    create_example_repository
    while IFS='|' read -r sed_script expected_message; do
        sed "$sed_script" "$SOURCE/docs/example/wgbench.engine" >"$REPO/wgbench.engine"
        assert_status 2 run --engine "$REPO/wgbench.engine" --filter zstd -o r
        assert_contains err "wgbench.engine$expected_message"
    done <<'END'
s/^paths/path/|:5: expected name, paths,
s/^paths =/paths:/|:5: expected `key = value`
s/= src$/= ..\/src/|:5: expected a path below this file's directory, found '../src'
s/= src$/= scr/|:5: the revision has no scr
s/@compile@/@complie@/|:11: expected @compile@
s/@compile@/no-such-compiler/|:11: this command failed
s/ -c / -c --no-such-flag /|:11: this command failed
s/^build.*/build = true/|:11: error: the build produced no object
s/^libraries.*/libraries = -lnope/|:14: the link failed
s/^libraries.*/link = g+++/|:14: the link failed
s/^libraries.*/objects = *.o libgrap.a/|:14: error: the build produced no libgrap.a
s/= bench.adapter.c/= bench\/adaptr.c/|:8: the adapter bench/adaptr.c does not exist
s/^libraries.*/name = again/|:14: duplicate key `name`
s/^name.*/name = two words/|:2: expected a name of one word
s/= fail-pending/= fail_pending/|:17: expected fail-pending
/^build/d|: expected a line such as `build =
s/^#/\x00/|:1: expected UTF-8 text
END
    sed 's/^build.*/build = echo message on stdout; false/' "$SOURCE/docs/example/wgbench.engine" >"$REPO/wgbench.engine"
    assert_status 2 run --engine "$REPO/wgbench.engine" --filter zstd -o r
    assert_contains err "message on stdout"
    assert_status 2 run --engine missing.engine
    assert_contains err "cannot read missing.engine"
    [ ! -e r ] || fail_test "a failed command created the output directory r"
}

long_test_an_engine_may_be_written_in_rust() {
    require_tool cargo
    create_repository rust
    cp -R "$SOURCE/tests/data/rust/." "$SOURCE/docs/example/src/graph.h" "$SOURCE/docs/example/bench/adapter.c" "$REPO"
    echo 'void advance_clock(int ns) { wait_ns(ns); }' | cat "$SOURCE/tests/data/scripted_clock.h" - >>"$REPO/adapter.c"
    sed -i '/fn graph_add_group/a extern "C" { fn advance_clock(ns: i32); } unsafe { advance_clock(100) };' "$REPO/src/lib.rs"
    commit_all first
    set -- --engine "$REPO/wgbench.engine" --filter independent/100
    echo "// a comment" >>"$REPO/src/lib.rs"
    assert_status 0 compare "$@" -o same
    assert_equal "$(get_cells same/compare.csv verdict phase=all)" identical
    sed -i 's/advance_clock(100)/advance_clock(110)/' "$REPO/src/lib.rs"
    assert_status 1 compare "$@" -o slow
    assert_equal "$(get_cells slow/compare.csv verdict phase=all)" slower
}

# waitgraph takes microseconds on the real clock, and the example takes 0.5 s on its scripted clock.
test_two_engines_can_be_compared() {
    create_example_repository
    sed -i 's/^wait_ns(100)/wait_ns(5e6)/' "$REPO/src/graph.c"
    set -- --filter independent/100 --threshold 150 --memory-threshold 1000
    assert_status 1 compare --engine waitgraph --engine "$REPO/wgbench.engine" "$@" -o r
    assert_contains out "example from the working tree ($(git -C "$REPO" rev-parse --short=10 HEAD) with edits) against waitgraph"
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
    assert_equal "$(get_cells r/samples.csv engine phase=all sample=1)" "waitgraph example"
    assert_not_contains out "These programs are prebuilt"
    assert_status 0 compare --engine "$REPO/wgbench.engine" --engine waitgraph "$@" -o reversed
    assert_equal "$(get_cells reversed/compare.csv verdict phase=all)" faster
    assert_status 2 compare --engine waitgraph --engine floor --engine "$REPO/wgbench.engine"
    assert_contains err "two sides"
}

test_two_prebuilt_workers_can_be_compared() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000"
    run_on_toy 1 compare --keep
    assert_status 1 compare --engine r/base/worker --engine r/new/worker --filter independent/100 --threshold 150 -o programs
    assert_contains out "r/new/worker against r/base/worker"
    assert_contains out "These programs are prebuilt"
    assert_equal "$(get_cells programs/compare.csv verdict phase=all)" slower
    assert_status 2 compare --engine r/base/worker
    assert_contains err "Describe how to build it"
}
