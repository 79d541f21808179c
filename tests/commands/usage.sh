# shellcheck shell=sh
# Tests the command-line interface: help, usage errors, `list`, `gen` and make variables.

test_manual_matches_the_help_output() {
    assert_status 0 --version
    assert_equal "$(cat out)" "wgbench $(sed -n 's/^#define WG_VERSION "\(.*\)"/\1/p' "$SOURCE/src/waitgraph.h")"
    for file in commands.md wgbench.1; do
        sed '/ begin \(commands\|options\)/,/ end \(commands\|options\)/{//!d}' "$SOURCE/docs/$file" >$file
        assert_not_contains $file "Take exactly N samples"
    done
    sh "$SOURCE/bench/scripts/manual.sh" "$WGBENCH" .
    for file in commands.md wgbench.1; do
        assert_contains $file "Take exactly N samples"
        diff "$SOURCE/docs/$file" $file || fail_test "docs/$file differs from the help output; run 'make manual'"
    done
}

# `script` provides the terminal. A width of 40 is too narrow for two columns.
test_help_wraps_to_the_terminal_width() {
    require_tool script
    for arguments in "--help" "compare --help"; do
        # shellcheck disable=SC2086 # word splitting is intended
        assert_status 0 $arguments
        [ "$(wc -L <out)" -gt 80 ] || fail_test "$arguments was wrapped although standard output is not a terminal"
        for width in 80 40; do
            script -qec "stty cols $width && '$WGBENCH' $arguments" /dev/null </dev/null | tr -d '\r' >wrapped
            [ "$(wc -L <wrapped)" -le $width ] || fail_test "$arguments has a line wider than $width columns"
            assert_equal "$(tr -s ' \n' ' ' <wrapped)" "$(tr -s ' \n' ' ' <out)"
        done
    done
}

test_make_rejects_a_variable_that_its_target_does_not_use() {
    require_tool make
    unset MAKELEVEL MAKEFLAGS
    for arguments in "bench BASE=x" "history RANGE=a..b BASE=x" "compare FILTERS=x"; do
        assignment=${arguments##* }
        # shellcheck disable=SC2086 # word splitting is intended
        ! make -n -C "$SOURCE" BUILD="$PWD/b" $arguments >out 2>err || fail_test "make $arguments succeeded"
        assert_contains err "make ${arguments%% *} does not use ${assignment%=*}; it takes SUITE"
    done
    REPO=unrelated make -n -s -C "$SOURCE" BUILD="$PWD/b" bench FILTER="it's" | tail -n 1 | xargs -n 1 >out
    assert_equal "$(tail -n +2 out | tr '\n' ' ')" "run --filter=it's "
}

test_usage_errors_report_their_cause() {
    while IFS='|' read -r arguments expected_message; do
        # shellcheck disable=SC2086 # word splitting is intended
        assert_status 2 $arguments
        assert_contains err "$expected_message"
        [ ! -s out ] || fail_test "$arguments wrote results"
    done <<'TABLE'
frobnicate|no command 'frobnicate'
run --frobnicate|--frobnicate: no such option
run --suite|needs a value
run --suite huge|expected small, quick, medium or full
run --timeout 0,5|found '0,5'
run --shard 3/2|I/N
run --filter nothing|no workload matches 'nothing'
run --engine nothing|no engine 'nothing'
run --keys stride=0|expected heap
run --cpu 8000|--cpu 8000
run --samples 0|expected from 1 to 1000
run --suite quick missing.trace|--suite has no use with trace arguments
compare --threshold 5 . .|--threshold has no use with two earlier runs
run missing.trace|missing.trace: No such file
replay|usage: wgbench replay
replay .|Is a directory
gen spiral 10|no shape 'spiral'
gen chain 0|expected a size
gen chain 99999999999|expected a size
history main|expected a range
TABLE
    [ ! -e results ] || fail_test "a usage error created the results directory"
}

test_a_failed_write_to_standard_output_is_an_error() {
    for arguments in "gen chain 1000" list; do
        # shellcheck disable=SC2086 # word splitting is intended
        ! "$WGBENCH" $arguments >/dev/full 2>err || fail_test "$arguments succeeded"
        assert_contains err "No space left"
    done
}

test_quick_suite_covers_every_shape_and_trace() {
    assert_status 0 list
    assert_contains out chain/100
    assert_contains out peel/1000000
    sed 's|[/ ].*||' out | sort -u >full_suite
    assert_status 0 list --suite quick
    sed 's|[/ ].*||' out | sort -u | cmp - full_suite
    assert_equal "$(grep -c recorded out)" "$(find "$SOURCE/traces" -name '*.trace' | wc -l)"
    assert_status 0 list --filter chain/1000 --filter ring/77
    assert_equal "$(tail -n +2 out | cut -d ' ' -f 1 | xargs)" "chain/1000 ring/77"
}

test_generated_shapes_are_valid_traces_and_depend_on_the_seed() {
    assert_status 0 list --suite quick
    shapes=$(sed -n 's|/1000 .*||p' out | grep -vx 'open-batch\|reuse\|shared\|shared-plus')
    for shape in $shapes; do
        "$WGBENCH" gen "$shape" 500 | tee -a all_traces | assert_status 0 verify -
        assert_not_contains out note
    done
    # Stored results are compared by their inputs, so update this checksum only for an intended change.
    assert_equal "$(cksum <all_traces)" "2807762020 1084187"
    for shape in open-batch reuse shared shared-plus; do
        for size in 1 2 500; do
            "$WGBENCH" gen $shape $size | assert_status 0 replay -
            assert_equal "$(sed -n 's/^\(defs\|ready\) //p' out | xargs)" "$size $size"
        done
    done
    [ "$("$WGBENCH" gen ring 50 --seed 2)" != "$("$WGBENCH" gen ring 50)" ] || fail_test "the seed is ignored"
}

test_build_prints_file_names_by_default_and_commands_when_verbose() {
    require_tool make
    set -- --no-print-directory -C "$SOURCE" BUILD="$PWD/b" CFLAGS=-O0 LLVM_CONFIG= -B "$PWD/b/objects/bench/support/progress.o"
    assert_equal "$(make "$@")" "compile bench/support/progress.c"
    assert_equal "$(make -s "$@")" ""
    make V=1 "$@" >out
    assert_contains out " -c -o $PWD/b/objects/bench/support/progress.o bench/support/progress.c"
}
