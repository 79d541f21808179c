#!/bin/sh
# Runs the tests, in parallel: run.sh BUILD [DIRECTORY...]
# Each DIRECTORY holds traces with NAME.events beside them, or an expected.csv.
# ONLY=TEXT runs just the programs and the command tests whose names contain TEXT.
# LONG=1 adds the long tests. JOBS=N runs N at a time. The default is three for each CPU, since many
# tests wait for their children, and so that the tests get their share of a busy machine.
set -u
SOURCE=$(cd "$(dirname "$0")/.." && pwd)
BUILD=$(cd "$1" && pwd) || exit 2
shift
SCRATCH=$(mktemp -d) || exit 2
trap 'rm -rf "$SCRATCH"' EXIT
trap 'exit 2' INT TERM HUP
export SOURCE BUILD SCRATCH
# Some tests run make or CMake, which must not inherit this build's settings.
unset MAKEFLAGS MFLAGS MAKELEVEL CPPFLAGS CFLAGS CXXFLAGS LDFLAGS LDLIBS
: >"$SCRATCH/outcomes"

# print_test_arguments NAME FILE FUNCTION ARGUMENT: prints the arguments of one call of run_one.sh, if NAME matches ONLY.
print_test_arguments() {
    case $1 in *"${ONLY:-}"*) printf '%s\0' "$@" ;; esac
}

# list_test_functions PREFIX
list_test_functions() {
    for file in "$SOURCE"/tests/commands/*.sh; do
        topic=$(basename "$file" .sh)
        sed -n "s/^$1\([a-z0-9_]*\)() {\$/\1/p" "$file" | while read -r test; do
            print_test_arguments "$topic: $test" "$file" "$1$test" ""
        done
    done
}

# The slow tests come first, so that no CPU idles at the end.
list_all_tests() {
    [ -z "${LONG:-}" ] || list_test_functions long_test_
    for program in "$BUILD"/tests/unit/*; do
        print_test_arguments "${program##*/}" /dev/null "$program" ""
    done
    for directory in "$SOURCE/traces" "$@"; do
        print_test_arguments "expected results: $directory" "$SOURCE/tests/support/expected_results.sh" check_trace_directory "$(cd "$directory" && pwd)"
    done
    list_test_functions test_
}

list_all_tests "$@" | xargs -0 -r -n 4 -P "${JOBS:-$((3 * $(nproc)))}" sh "$SOURCE/tests/support/run_one.sh" || exit 2

grep '^FAIL ' "$SCRATCH/outcomes"
awk '{ count[$1]++ }
     END { if (count["skip"]) print count["skip"], "skipped"
           printf "%d passed, %d failed\n", count["ok"], count["FAIL"]
           exit count["FAIL"] || !count["ok"] }' "$SCRATCH/outcomes"
