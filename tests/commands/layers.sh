# shellcheck shell=sh
# Tests the check that each directory of bench/ uses only those below it.

copy_source_tree() {
    cp -R "$SOURCE/src" "$SOURCE/bench" .
    sh bench/scripts/check_layers.sh
}

# assert_layer_error EXPECTED_MESSAGE [OBJECT...]: check_layers.sh must fail with EXPECTED_MESSAGE.
assert_layer_error() {
    expected_message=$1
    shift
    ! sh bench/scripts/check_layers.sh "$@" >out || fail_test "expected the error '$expected_message', but the check passed"
    assert_contains out "$expected_message"
}

test_an_include_from_a_higher_layer_is_rejected() {
    copy_source_tree
    while read -r source_file header; do
        [ -f "bench/$header" ] || fail_test "bench/$header does not exist"
        echo "#include \"$header\"" >>"$source_file"
        assert_layer_error "may not include $header"
        cp "$SOURCE/$source_file" "$source_file"
    done <<'TABLE'
bench/results/results.c job/job.h
bench/run/benchmark.c compare/pairs.h
bench/report/render/table.c report/changes.h
bench/worker/worker.c results/results.h
bench/cli/main.c worker/worker.h
src/emit.c support/files.h
TABLE
}

test_a_directory_without_a_layer_is_rejected() {
    copy_source_tree
    mkdir bench/unlisted
    echo 'int value;' >bench/unlisted/value.c
    assert_layer_error "does not list the directory unlisted"
}

test_a_symbol_from_a_higher_layer_is_rejected_without_an_include() {
    copy_source_tree
    mkdir -p objects/bench/cli objects/bench/results objects/bench/support
    echo 'int get_value(void) { return 1; }' | cc -x c -c -o objects/bench/results/callee.o -
    echo 'int get_value(void); int read_value(void) { return get_value(); }' | cc -x c -c -o objects/bench/cli/caller.o -
    sh bench/scripts/check_layers.sh objects/bench/*/*.o
    mv objects/bench/cli/caller.o objects/bench/support
    assert_layer_error "support/ may not use get_value from results/" objects/bench/*/*.o
}
