# shellcheck shell=sh
# Helper functions for the command tests, each of which runs under `set -eu` in an empty directory.
WGBENCH=$BUILD/wgbench

# These tools are slow, so a test gets stubs unless it calls require_tool.
PATH=$SOURCE/tests/stubs/gnuplot:$SOURCE/tests/stubs/valgrind:$PATH

fail_test() {
    echo "$*"
    exit 1
}

skip_test() {
    echo "$*"
    exit 77
}

require_tool() {
    stub_directory=$SOURCE/tests/stubs/$1:
    case $PATH in *"$stub_directory"*) PATH=${PATH%%"$stub_directory"*}${PATH#*"$stub_directory"} ;; esac
    command -v "$1" >/dev/null || skip_test "needs $1"
}

is_sanitized() {
    grep -q fsanitize "$BUILD/flags"
}

# skip_if_sanitized REASON: unlike other skips, this one is allowed in CI, which also runs the test
# in a build without sanitizers.
skip_if_sanitized() {
    is_sanitized || return 0
    echo "$*"
    exit 78
}

# assert_status STATUS ARGUMENT...: runs wgbench, and saves its output in the files `out` and `err`.
# Leak detection is off for status 2, because wgbench frees nothing when it exits with an error.
assert_status() {
    expected_status=$1 status=0 detects_leaks=1
    shift
    [ "$expected_status" != 2 ] || detects_leaks=0
    ASAN_OPTIONS=detect_leaks=$detects_leaks:exitcode=99:${ASAN_OPTIONS:-} "$WGBENCH" "$@" >out 2>err || status=$?
    [ "$status" = "$expected_status" ] || fail_test "wgbench $*: exit status $status, not $expected_status: $(tail -n 12 out err)"
}

require_instruction_counts() {
    require_tool valgrind
    skip_if_sanitized "valgrind cannot run a sanitized program"
}

assert_contains() {
    grep -qF -e "$2" "$1" || fail_test "$1 does not contain '$2': $(head -c 1500 "$1")"
}

# assert_page_contains FILE TEXT: like assert_contains, but ignores the page's <a> tags.
assert_page_contains() {
    sed 'p; s/<a href[^>]*>//g; s/<\/a>//g' "$1" >unlinked
    assert_contains unlinked "$2"
}

assert_not_contains() {
    [ -f "$1" ] || fail_test "$1 is missing"
    ! grep -qF -e "$2" "$1" || fail_test "$1 contains '$2'"
}

assert_equal() {
    [ "$1" = "$2" ] || fail_test "expected '$2', found '$1'"
}

# get_cells FILE COLUMN [NAME=VALUE]...: prints COLUMN of the matching rows, in a CSV without quotes.
get_cells() {
    file=$1 column=$2
    shift 2
    awk -F, -v column="$column" -v filter_list="$*" '
        NR == 1 { for (i = 1; i <= NF; i++) column_index[$i] = i; filter_count = split(filter_list, filters, " "); next }
        { for (i = 1; i <= filter_count; i++) { split(filters[i], pair, "="); if ($column_index[pair[1]] != pair[2]) next }
          printf "%s%s", match_count++ ? " " : "", $column_index[column] }' "$file"
}

# print_emit DEF [DEP...] and print_fail ELEMENT each print one operation on container 0.
print_emit() {
    printf 'simplify-and-emit 1\n  sn 0\n    defs 1\n      container 0 1\n        elements %s\n' "$1"
    shift
    if [ $# = 0 ]; then echo '    deps 0'; else printf '    deps 1\n      container 0 %s\n        elements %s\n' $# "$*"; fi
}

print_fail() {
    printf 'fail\n    failed 1\n      container 0 1\n        elements %s\n' "$1"
}

print_forget() {
    print_fail "$1" | sed 's/failed/forgotten/; s/fail/forget/'
}

# interrupt_wgbench TEXT ARGUMENT...: sends wgbench SIGINT once its progress shows TEXT, and checks that it
# leaves no file or process behind. wgbench-light waits at that message; with wgbench, the workload must hang.
interrupt_wgbench() {
    text=$1 status=0
    shift
    : >err
    BLOCK_AFTER_MESSAGE=$text STARTED_BY=$PWD ASAN_OPTIONS=detect_leaks=0 "$WGBENCH" "$@" >out 2>err &
    until grep -qF -e "$text" err; do
        kill -0 $! || fail_test "wgbench exited before '$text': $(cat err)"
        sleep 0.05
    done
    kill -INT $!
    wait $! || status=$?
    assert_equal "$status" 2
    assert_equal "$(ls -A tmp)" ""
    remaining_processes=$(grep -lsF "STARTED_BY=$PWD" /proc/[0-9]*/environ || true)
    assert_equal "$remaining_processes" ""
}

# tests/support/light.c describes how wgbench-light differs from wgbench.
use_light_wgbench() {
    # shellcheck disable=SC3013 # dash, bash and busybox all have -nt
    [ ! -x "$BUILD/wgbench-light" ] || [ "$BUILD/wgbench" -nt "$BUILD/wgbench-light" ] || WGBENCH=$BUILD/wgbench-light
}

use_real_wgbench() {
    WGBENCH=$BUILD/wgbench
}

create_repository() {
    require_tool git
    use_light_wgbench
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    mkdir "$1"
    REPO=$PWD/$1
    git -C "$REPO" init -q
    git -C "$REPO" symbolic-ref HEAD refs/heads/main
}

# commit_all TAG: commits everything, with TAG as both subject and tag.
commit_all() {
    git -C "$REPO" add -A
    git -C "$REPO" -c user.name=test -c user.email=test@example.invalid commit -q -m "$1"
    git -C "$REPO" tag "$1"
}

# write_toy_graph LINE: rewrites the toy graph with LINE at its top.
write_toy_graph() {
    mkdir -p "$REPO/src"
    cp "$SOURCE/src/waitgraph.h" "$SOURCE/tests/data/scripted_clock.h" "$REPO/src"
    printf '%s\n' "$1" | cat - "$SOURCE/tests/data/toy_graph.c" >"$REPO/src/graph.c"
}

# The adapter and the library are linked prebuilt, so that a build compiles only one small file.
create_toy_repository() {
    create_repository "the \$(repo)"
    cat >toy.engine <<END
abilities = fail-pending forget states refuse retry
paths = src
build = @compile@ -c src/graph.c
link = @compile@ -Wl,--wrap=wg_create,--wrap=wg_emit,--wrap=wg_forget,--wrap=wg_state_of,--wrap=wg_destroy
libraries = '$BUILD/engines/waitgraph.a' @libraries@
adapter = engines/waitgraph.c
END
    write_toy_graph ""
    commit_all first
}

# run_on_toy STATUS COMMAND ARGUMENT...: runs COMMAND on the toy repository, with its results in `r`.
run_on_toy() {
    expected_status=$1 command=$2
    shift 2
    rm -rf r
    assert_status "$expected_status" "$command" --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 -o r "$@"
    assert_equal "$(ls -A tmp)" ""
}

# Commits the manual's example graph with a scripted clock, by which each group takes 100 ns.
create_example_repository() {
    create_repository graphs
    cp -R "$SOURCE/docs/example/." "$REPO"
    sed '/^uint32_t graph_add_group/a wait_ns(100);' "$SOURCE/tests/data/scripted_clock.h" "$SOURCE/docs/example/src/graph.c" >"$REPO/src/graph.c"
    commit_all first
}

make_example_slow() {
    sed -i --follow-symlinks '/^uint32_t graph_add_group/a inject_work(10000);' "$REPO/src/graph.c"
}

# Makes the example graph omit failed nodes from its changes.
make_example_wrong() {
    sed -i 's/^    if (!vertex->is_group)$/    if (!vertex->is_group \&\& state == READY)/' "$REPO/src/graph.c"
}

# wrap_compiler LINE: puts a script with the body LINE before the C compiler on PATH. $real_compiler is the compiler.
wrap_compiler() {
    compiler=$(sed -n 's/^compile=\([^ ]*\).*/\1/p' "$BUILD/build-info")
    case $compiler in */*) skip_test "needs a compiler that is found through PATH" ;; esac
    mkdir -p shadow && rm -f "shadow/$compiler"
    printf '#!/bin/sh\nreal_compiler=%s\n%s\n' "$(hash -r && command -v "$compiler")" "$1" >"shadow/$compiler"
    chmod +x "shadow/$compiler"
    PATH=$PWD/shadow:$PATH
}

# wait_until CONDITION: polls CONDITION until it holds or the test's timeout expires.
wait_until() {
    echo "waiting until $1"
    until eval "$1"; do sleep 0.05; done
}
