#!/usr/bin/env bash
# Measures the error rates of comparisons on this machine. It takes about half an hour, and needs an
# otherwise idle machine: calibrate.sh [alarms] [slowdowns] [bisect] [durations]
set -euo pipefail
source_directory=$(cd "$(dirname "$0")/../.." && pwd)
make -s -C "$source_directory" all build/resample
scratch_directory=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch_directory"' EXIT
cd "$scratch_directory"
git init -q repo
cp -R "$source_directory/src" repo

create_commit() {
    git -C repo add -A
    git -C repo -c user.name=calibration -c user.email=calibration@example.invalid commit -q --allow-empty -m "$1"
    git -C repo tag -f "$1" >/dev/null
}

# Exit status 1 means that wgbench found a regression, which is not an error here.
run_wgbench() {
    rm -rf results
    SECONDS=0
    "$source_directory/build/wgbench" "$@" --repo repo -o results >output 2>errors || [ $? = 1 ] || { cat errors && exit 2; }
}

# count_rows PHASES VERDICTS: prints the number of rows in compare.csv that match both patterns.
count_rows() {
    awk -F, -v phases="^($1)\$" -v verdicts="^($2)\$" '$3 ~ phases && $8 ~ verdicts { row_count++ } END { print row_count + 0 }' results/compare.csv
}

# inject_slowdown PERCENT [VERSION]: makes wg_destroy spin for PERCENT of the graph's lifetime. Both
# sides contain this code, so they differ only by PERCENT. VERSION makes each commit's object unique.
inject_slowdown() {
    sed -E 's/^(void |wg_graph \*)wg_(destroy|create)\(/\1real_\2(/' "$source_directory/src/graph.c" >repo/src/graph.c
    cat >repo/src/slowdown.c <<C
#include "waitgraph.h"
#include <time.h>
wg_graph *real_create(const wg_allocator *);
void real_destroy(wg_graph *);
volatile long long percent = $1, version = ${2:-0};
static long long start_ns;
static long long get_time_ns(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}
wg_graph *wg_create(const wg_allocator *allocator) {
    start_ns = get_time_ns();
    return real_create(allocator);
}
void wg_destroy(wg_graph *graph) {
    real_destroy(graph);
    const long long end_ns = get_time_ns();
    const long long deadline_ns = end_ns + (end_ns - start_ns) * percent / 100;
    while (get_time_ns() < deadline_ns) {}
}
C
}

remove_slowdown() {
    rm -f repo/src/slowdown.c
    cp "$source_directory/src/graph.c" repo/src
    create_commit plain
}

measure_false_positives() {
    remove_slowdown
    for load in idle busy; do
        flagged_count=0 run_seconds=
        [ $load = idle ] || { taskset -c 0 sh -c 'while :; do :; done' & }
        for run_index in {1..10}; do
            run_wgbench compare --suite quick --force
            run_seconds+=" $SECONDS"
            [ "$(count_rows '.*' 'same|unclear')" = $(($(wc -l <results/compare.csv) - 1)) ] || flagged_count=$((flagged_count + 1))
            mv results "same-$load-$run_index"
        done
        jobs -p | xargs -r kill
        echo "Same code, other core $load: $flagged_count of 10 runs of the quick suite flagged anything; seconds:$run_seconds"
    done
    "$source_directory/build/resample" 2000 same-* 2>/dev/null
}

# Slows every workload, and counts those reported as slower at the full suite's significance level.
measure_detection_rate() {
    inject_slowdown 0 && create_commit before
    for slowdown_and_threshold in 2:1 2:1 3:2; do
        inject_slowdown "${slowdown_and_threshold%:*}"
        run_wgbench compare --suite quick --threshold "${slowdown_and_threshold#*:}"
        echo "A slowdown of ${slowdown_and_threshold%:*}% at --threshold ${slowdown_and_threshold#*:}: found in $(count_rows all slower) of $(count_rows all '.*') workloads"
    done
}

measure_bisection_accuracy() {
    correct_count=0
    for first_slow_index in 1 6 11 16; do
        for commit_index in {0..16}; do
            inject_slowdown $((commit_index >= first_slow_index ? 10 : 0)) "$commit_index" && create_commit "c$commit_index"
        done
        run_wgbench bisect c0 c16 --filter python
        ! grep -q "first slow commit is $(git -C repo rev-parse "c$first_slow_index")" output || correct_count=$((correct_count + 1))
    done
    echo "A 10% slowdown among 16 commits: named in $correct_count of 4 bisections"
}

measure_durations() {
    remove_slowdown
    for options in "--suite quick" "--suite quick --metric instructions"; do
        # shellcheck disable=SC2086 # word splitting is intended
        run_wgbench compare --force $options
        echo "compare --force $options: $SECONDS s"
    done
}

[ $# -gt 0 ] || set -- alarms slowdowns bisect durations
for experiment; do
    case $experiment in
    alarms) measure_false_positives ;;
    slowdowns) measure_detection_rate ;;
    bisect) measure_bisection_accuracy ;;
    durations) measure_durations ;;
    *) echo "calibrate.sh: unknown experiment '$experiment'; expected alarms, slowdowns, bisect or durations" >&2 && exit 2 ;;
    esac
done
