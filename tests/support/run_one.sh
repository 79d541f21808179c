#!/bin/sh
# Runs one test for run.sh, in a new shell and directory: run_one.sh NAME FILE FUNCTION ARGUMENT
# The function may be a program of unit tests instead.
set -u
name=$1 file=$2 test=$3 argument=$4
timeout_s=${TEST_SECONDS:-600} # only a test that hangs should reach it
test_directory=$(mktemp -d "$SCRATCH/XXXXXX") && mkdir -p "$test_directory/work/tmp" && cd "$test_directory/work" || exit 2

# `timeout` starts a new process group, and forwards each signal to the whole group.
start_time=$(date +%s.%N)
# shellcheck disable=SC2016 # for that shell to expand
TMPDIR=$PWD/tmp timeout -k 10 "$timeout_s" sh -euc '. "$SOURCE/tests/support/helpers.sh"; . "$1"; "$2" ${3:+"$3"}' \
    sh "$file" "$test" "$argument" >"$test_directory/log" 2>&1 </dev/null &
group=$!
trap 'kill $group; wait $group; exit 2' INT TERM HUP
wait $group
status=$?
kill -KILL -$group 2>/dev/null
times >"$test_directory/times"
duration=$(awk -F '[ms ]+' -v from="$start_time" -v to="$(date +%s.%N)" \
    'END { printf "(%.1f s, %.1f s of CPU)", to - from, 60 * ($1 + $3) + $2 + $4 }' "$test_directory/times")

case $status${CI:+ in CI} in
0*) outcome="ok $name $duration" ;;
77 | 78*) outcome="skip $name: $(tail -n 1 "$test_directory/log")" ;;
124*) outcome="FAIL $name: stopped after $timeout_s s" ;;
*) outcome="FAIL $name $duration" ;;
esac

# A unit test program counts as the tests that it prints, unless it fails.
[ "$file" != /dev/null ] || sed -En "s/^(ok|skip) /\\1 $name: /p" "$test_directory/log" | tee -a "$SCRATCH/outcomes" >"$test_directory/report"
[ "$file $status" = "/dev/null 0" ] || printf '%s\n' "$outcome" >>"$SCRATCH/outcomes"
printf '%s\n' "$outcome" >>"$test_directory/report"
case $outcome in FAIL*) tail -n 30 "$test_directory/log" | sed 's/^/    /' >>"$test_directory/report" ;; esac
cat "$test_directory/report" # one write, so that parallel reports do not interleave
cd / && rm -rf "$test_directory"
exit 0
