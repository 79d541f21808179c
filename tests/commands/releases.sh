# shellcheck shell=sh
# Tests the orc:VERSION engines and the report that compares LLVM releases.

# require_llvm_release VERSION: sets `library_path` to that libLLVM, or skips the test.
require_llvm_release() {
    for library_path in /usr/lib/*/libLLVM.so."$1".*; do [ ! -f "$library_path" ] || return 0; done
    skip_test "needs libllvm$1"
}

# print_emit_groups DEF:[DEP]...: prints one emit on container 0, with one group per argument.
print_emit_groups() {
    echo "simplify-and-emit $#"
    group_index=0
    for group; do
        # shellcheck disable=SC2086 # an empty DEP must expand to no argument
        print_emit "${group%:*}" ${group#*:} | sed "1d; s/sn 0/sn $group_index/"
        group_index=$((group_index + 1))
    done
}

test_unusable_llvm_library_is_rejected_with_the_cause() {
    echo 'int unrelated;' | cc -shared -fPIC -o unrelated.so -x c -
    echo text >text.so
    for test_case in "orc:14=only from LLVM 15 on" "orc:59=found no libLLVM of that release" \
        "orc=such as orc:22" "orc:22.1=neither a whole number nor a file" "orc:.=nor a file" \
        "orc:unrelated.so=the library does not export LLVMOrc" "orc:text.so=cannot use $(pwd -P)/text.so"; do
        assert_status 2 run --engine "${test_case%=*}" -o r
        assert_contains err "${test_case#*=}"
        [ ! -e r ]
    done
}

# The files are empty, so loading fails and the error message names the selected path.
test_libraries_are_found_through_conda_and_llvm_config() {
    mkdir -p .conda "an env/lib" active/lib built
    touch "an env/lib/libLLVM.so.41.1" "an env/lib/libLLVM.so.42.1" active/lib/libLLVM-42.so built/libLLVM.so.43.0git
    printf '%s\n' "$PWD/deleted" "$PWD/an env" >.conda/environments.txt
    printf '#!/bin/sh\necho "%s/built"\n' "$PWD" >config && chmod +x config
    export HOME="$PWD" CONDA_PREFIX="$PWD/active" LLVM_CONFIG="$PWD/config"
    for test_case in "41=an env/lib/libLLVM.so.41.1" 42=active/lib/libLLVM-42.so 43=built/libLLVM.so.43.0git; do
        assert_status 2 check --engine "orc:${test_case%=*}"
        assert_contains err "cannot use $(pwd -P)/${test_case#*=}"
    done
}

# assert_correct_results ENGINE: the trace covers a cycle, failure propagation to existing and new
# dependents, a repeated fail, key reuse, a forget, and a node that is still pending at the end.
assert_correct_results() {
    { print_emit_groups 1:2 2:1 3:4 && print_emit 5 3 && print_fail 4 && print_emit 6 5 && print_fail 5 && print_emit 7 5 && print_emit 1 8 &&
        print_emit 8 && print_forget 8 && print_emit 9 8 && print_fail 2 && echo end; } >all.trace
    assert_status 0 run --engine "$1" --samples 1 -o r all.trace "$SOURCE/traces/orc/zstd.trace"
    assert_equal "$(get_cells r/summary.csv status phase=all)" "ok ok"
    assert_not_contains out leaked
}

test_llvm_19_returns_the_expected_results() {
    require_llvm_release 19
    assert_correct_results orc:19
    assert_contains r/machine.csv "LLVM 19."
}

test_llvm_22_selected_by_path_returns_the_expected_results() {
    require_llvm_release 22
    assert_correct_results "orc:$library_path"
}

test_waitgraph_inside_llvm_22_returns_the_expected_results() {
    [ -f "$BUILD/libwgjit-22.1.so" ] || skip_test "needs Linux on x86-64, llvm-22-dev and a C++ compiler"
    assert_correct_results orc:22+ours
    require_llvm_release 19
    assert_status 2 run --engine orc:19+ours
    assert_contains err "+ours supports only LLVM 22"
}

# The wrapper library drops the first group of an emit, so that group's symbol becomes ready prematurely.
test_symbol_reported_ready_prematurely_is_an_incorrect_result() {
    require_llvm_release 22
    cat >premature.c <<'C'
#include <dlfcn.h>
#define SYMBOL_NAME "LLVMOrcMaterializationResponsibilityNotifyEmitted"
struct group { void *words[4]; };
void *notify_emitted(void *, struct group *, unsigned long) __asm__(SYMBOL_NAME);
void *notify_emitted(void *responsibility, struct group *groups, unsigned long group_count) {
    __typeof__(notify_emitted) *real_notify_emitted = dlsym(dlopen(LIBRARY_PATH, RTLD_NOW), SYMBOL_NAME);
    if (group_count > 1)
        return real_notify_emitted(responsibility, groups + 1, group_count - 1);
    return real_notify_emitted(responsibility, groups, group_count);
}
C
    cc -shared -fPIC -DLIBRARY_PATH="\"$library_path\"" -o premature.so premature.c -Wl,--no-as-needed "$library_path" -ldl
    { print_emit_groups 1:3 2:3 && print_emit 3 && echo end; } >two_groups.trace
    assert_status 1 run --engine orc:22 --engine orc:premature.so --samples 1 -o r two_groups.trace
    assert_equal "$(get_cells r/summary.csv status)" "ok wrong"
    assert_contains out "was reported ready, but it is pending"
    assert_status 0 shrink --engine orc:premature.so two_groups.trace
    assert_contains err "Shrunk to 1 operation, 2 groups"
}

test_workload_with_unsupported_operations_is_skipped_with_the_reason() {
    require_llvm_release 19
    require_llvm_release 22
    { print_fail 3 && print_emit_groups 1:3 2: && echo end; } >part.trace
    { print_emit 1 2 && print_fail 1 && echo end; } >pending.trace
    { print_emit_groups 1: 2: | sed '9s/container 0/container 1/' && echo end; } >span.trace
    assert_status 0 run --engine orc:19 --engine orc:22 --samples 1 --all -o r part.trace pending.trace span.trace
    assert_equal "$(get_cells r/summary.csv status)" "skipped ok skipped skipped skipped skipped"
    tr -s ' \n' ' ' <out >unwrapped
    assert_contains unwrapped "part orc:19 skipped: the workload needs failing only some groups of an emit"
    assert_contains unwrapped "pending orc:19, orc:22 skipped: the workload needs failing a pending node"
    assert_contains unwrapped "span orc:19, orc:22 skipped: the workload needs defining nodes of several containers"
    assert_status 0 check --engine orc:22 -o c part.trace span.trace
    assert_contains err "span is skipped"
}

# create_run_report ROW...: writes a run with these summary rows, and its report, to the directory `r`.
# Each ROW is WORKLOAD,RELEASE,STATUS,SAMPLE_COUNT,LOW_MS,MEDIAN_MS,HIGH_MS.
create_run_report() {
    assert_status 0 run --filter independent/1 --samples 1 -o r
    sed -i "s/^rows,.*/rows,$#/" r/machine.csv
    sed -i '2,$d' r/samples.csv
    printf '%s\n' "$@" | awk -F, -v OFS=, -v header="$(head -n 1 r/summary.csv)" '
        function format_ns(ms) { return ms == "" ? "" : sprintf("%.0f", ms * 1e6) }
        BEGIN { column_count = split(header, column_names, ","); print header }
        { cell["workload"] = $1; cell["engine"] = "orc:" $2; cell["status"] = $3; cell["samples"] = $4
          cell["low_ns"] = format_ns($5); cell["median_ns"] = format_ns($6); cell["high_ns"] = format_ns($7)
          cell["size"] = 10; cell["phase"] = "cold"; cell["family"] = "trace"; cell["metric"] = "time"
          cell["role"] = $2 ~ /ours/ ? "reference" : "peer"
          for (i = 1; i <= column_count; i++) printf "%s%s", cell[column_names[i]], i < column_count ? "," : "\n" }' >summary.csv
    mv summary.csv r
    assert_status 0 report r
}

test_report_attributes_each_regression_to_a_release() {
    require_tool gnuplot
    create_run_report fixed,21,ok,5,9,10,11 fixed,22,timeout,,10000,, fixed,23,ok,5,9,10,11 fixed,22+ours,ok,5,4,5,6 \
        persistent,21,ok,5,9,10,11 persistent,22,ok,5,29,30,31 persistent,23,ok,5,39,40,41 persistent,22+ours,ok,5,4,5,6
    assert_page_contains r/report.html "orc:22 made some workloads slower. At worst, from orc:21 to orc:22, fixed takes at least 1000 times as long. 8 measurements"
    assert_page_contains r/report.html "Out of time: orc:22."
    assert_page_contains r/report.html "orc:22 is slower than orc:21 on 2 workloads: fixed (&gt;1000×) and persistent (3.0×)."
    assert_page_contains r/report.html "orc:23 is nowhere clearly slower than orc:22. It is faster on 1 workload: fixed"
    assert_page_contains r/report.html "orc:22+ours is nowhere clearly slower than orc:22. It is faster on 2 workloads"
    assert_page_contains r/report.html "orc:23 is slower than some earlier release on 1 workload: persistent (4.0×)."
    assert_contains r/releases.svg "10000<"
    assert_contains r/report.html '"banner warning"'
    assert_not_contains r/report.html "Warm and cold"
    assert_equal "$(get_cells r/plot-data/releases.csv label slope=1.00)" "fixed persistent"
}

test_report_does_not_classify_noise_as_a_regression() {
    create_run_report noisy,21,ok,5,9,10,19 noisy,22,ok,5,20,30,31 tiny,21,ok,5,0.1,0.1,0.1 tiny,22,ok,5,0.9,0.9,0.9 \
        single-sample,21,ok,1,10,10,10 single-sample,22,ok,1,39,39,39 near-timeout,21,ok,3,7000,7000,7000 near-timeout,22,timeout,,10000,, \
        both-timeout,21,timeout,,10000,, both-timeout,22,timeout,,10000,,
    assert_page_contains r/report.html "orc:22 is nowhere clearly slower than orc:21."
    assert_page_contains r/report.html "No release was found to be clearly slower than the one before it. 10 measurements"
}

test_summary_prioritizes_a_crash_and_omits_skipped_workloads_from_the_cause() {
    create_run_report a,21,skipped,,,, a,22,ok,5,9,10,11
    assert_status 0 report --all r
    assert_contains out "Not measured: orc:21 on a (skipped)."
    assert_not_contains out "Cause"
    rm -r r
    create_run_report a,21,ok,5,9,10,11 a,22,ok,5,90,100,110 b,21,skipped,,,, b,22,crashed,,,,
    assert_status 0 report --all r
    assert_contains out "Cause: orc:22 on b: crashed."
    assert_contains out "4 measurements, 1 crashed, 1 skipped."
    assert_not_contains out "made some workloads slower"
}

long_test_every_installed_release_satisfies_the_contract() {
    require_llvm_release 22
    assert_status 0 run --engine orc:all --filter zstd --samples 1 -o r
    assert_contains out "orc:22"
    for engine in $(get_cells r/summary.csv engine phase=cold); do
        assert_status 0 check --engine "$engine" --budget 2 -o "$engine"
        assert_contains out "No failure found"
    done
}

long_test_comparison_detects_the_llvm_22_regression_that_waitgraph_fixes() {
    require_llvm_release 19
    require_llvm_release 22
    require_instruction_counts
    assert_status 1 compare --engine orc:19 --engine orc:22 --filter sections/200 --metric instructions -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all)" slower
    assert_status 0 run --engine orc:22 --engine orc:22+ours --filter sections/200 --metric instructions -o with_waitgraph
    assert_contains out "It is faster on 1 workload: sections/200"
}

test_a_run_of_releases_stores_its_times_as_cold() {
    require_llvm_release 19
    require_llvm_release 22
    assert_status 0 gen independent 10
    mv out small.trace
    { print_emit 1 2 && print_fail 1 && echo end; } >skipped.trace
    assert_status 0 run --engine orc:19 --engine orc:22 --samples 1 -o r small.trace skipped.trace
    assert_equal "$(get_cells r/summary.csv phase)/$(get_cells r/samples.csv phase)" "cold cold cold cold/cold cold"
    assert_contains out "4 measurements, 2 skipped; no wrong answer"
}

# In tests/data/release-0.3.0, `releases` is a run of three engines and `release` is a run of orc:22 only.
test_cold_times_of_format_3_are_compared_and_exported_as_cold() {
    data_directory=$SOURCE/tests/data/release-0.3.0
    cold_ns=$(get_cells "$data_directory/releases/summary.csv" median_ns workload=zstd engine=orc:22)
    assert_status 0 compare "$data_directory/release" "$data_directory/releases" -o c
    assert_equal "$(get_cells c/compare.csv phase workload=zstd engine=orc:22)" cold
    assert_equal "$(get_cells c/compare.csv new_value workload=zstd engine=orc:22)" "$cold_ns"
    assert_equal "$(get_cells c/compare.csv base_value workload=zstd engine=orc:22)" "$(get_cells "$data_directory/release/summary.csv" median_ns phase=cold)"
    assert_contains out "withheld (cold)"
    assert_status 0 compare "$data_directory/releases" "$data_directory/release" -o reversed
    assert_equal "$(get_cells reversed/compare.csv verdict phase=cold)" "withheld removed removed removed removed removed"
    assert_status 0 export "$data_directory/releases"
    grep -F '"name": "zstd/566/orc:22/cold"' out >entry
    assert_contains entry "\"real_time\": $cold_ns,"
    assert_status 0 export --each-sample "$data_directory/releases"
    assert_equal "$(grep -c '"name": "[^"]*/cold"' out)" "$(tail -n +2 "$data_directory/releases/samples.csv" | wc -l)"
    assert_status 0 join -o joined "$data_directory/releases"
    assert_equal "$(get_cells joined/summary.csv phase phase=all)$(get_cells joined/samples.csv phase phase=all)" ""
    assert_contains joined/machine.csv format_version,4
}

test_run_that_skips_every_workload_has_no_verdict() {
    require_llvm_release 19
    require_llvm_release 22
    assert_status 0 gen chain:cancelled 2000
    mv out cancelled.trace
    assert_status 2 run --engine orc:19 --engine orc:22 -o two_engines cancelled.trace
    assert_contains out "Nothing was measured."
    assert_not_contains out "clearly slower"
    assert_status 2 run --engine orc:22 -o one_engine cancelled.trace
    assert_contains out "Nothing was measured."
    assert_status 2 export one_engine
    assert_contains err "one_engine has no measured time"
    [ ! -s out ]
}

test_releases_without_a_common_measurement_are_not_compared() {
    create_run_report a,21,skipped,,,, a,22,ok,5,9,10,11 b,21,timeout,,10000,, b,22,timeout,,10000,,
    assert_page_contains r/report.html "No release could be compared with the one before it."
    assert_page_contains r/report.html "orc:22 could not be compared with orc:21 on any workload."
    assert_not_contains r/report.html "nowhere clearly slower"
}

# run_with_memory_limit ULIMIT_OPTION KILOBYTES ARGUMENT...: asserts that orc:22 runs out of memory.
run_with_memory_limit() {
    require_llvm_release 22
    skip_if_sanitized "a sanitizer cannot start under a memory limit"
    rm -rf r
    (ulimit "$1" "$2" && shift 2 && assert_status 2 run --engine orc:22 -o r "$@")
    assert_equal "$(get_cells r/summary.csv status)" "out of memory"
    [ ! -e r/findings.csv ]
}

test_session_estimated_to_exceed_the_memory_limit_is_not_started() {
    for option in -v -d; do
        run_with_memory_limit $option 500000 --filter independent/100000
        assert_contains r/summary.csv "the session needs at least 600 MB"
        assert_contains r/summary.csv "ulimit $option\`) is 512 MB"
    done
}

# The estimated 120 MB is below the limit, but the estimate plus libLLVM's data exceeds it.
test_allocation_failure_inside_llvm_is_reported_as_out_of_memory() {
    assert_status 0 gen independent 20000
    mv out large.trace
    run_with_memory_limit -d 118000 large.trace
    assert_contains r/summary.csv "an allocation failed"
}

test_report_lists_the_fixed_regressions() {
    for test_case in fixed:12:12 delayed:30:10 recurring:10:30 reduced:14:14; do
        times_ms=${test_case#*:} workload=${test_case%%:*}
        set -- "$@" "$workload,20,ok,5,10,10,10" "$workload,21,ok,5,30,30,30" \
            "$workload,22,ok,5,${times_ms%:*},${times_ms%:*},${times_ms%:*}" "$workload,23,ok,5,${times_ms#*:},${times_ms#*:},${times_ms#*:}"
    done
    create_run_report "$@"
    assert_status 0 report --all r
    assert_contains out "orc:23 has fixed 2 of 4 earlier regressions: fixed (3.0×) and delayed (3.0×)."
    tr -s ' ' <out >rows
    for row in "fixed=fixed in orc:22" "delayed=fixed in orc:23" "recurring=remains in orc:23" "reduced=unclear in orc:23"; do
        assert_contains rows "orc:21 orc:20 ${row%=*} 10.0 ms 30.0 ms 3.00× ${row#*=}"
    done
}

test_the_report_lists_every_workload_on_which_the_newest_release_is_slower() {
    for index in $(seq 14); do
        set -- "$@" "w$index,21,ok,5,1,1,1" "w$index,22,ok,5,50,50,50" "w$index,23,ok,5,${index}0,${index}0,${index}0"
    done
    create_run_report "$@"
    assert_page_contains r/report.html "w4 (40×), w3 (30×) and 2 more."
    assert_status 0 report --all r
    assert_equal "$(grep -c '^orc:23  *orc:21  *w' out)" 14
}

test_timeout_is_shown_in_the_samples_section_and_in_each_table() {
    create_run_report slow,21,ok,5,9,10,11 slow,22,timeout,,10000,,
    assert_contains r/report.html "trace, 10 nodes; orc:22: timeout</span></summary>"
    assert_contains r/report.html "<strong>orc:22</strong> has no samples (timeout)."
    assert_equal "$(grep -c '^<tr>.*>slow<.*timeout</td></tr>' r/report.html)" 3
}

# Computes the WCAG contrast ratio between each plot cell and black text, after the page's CSS filter.
long_test_the_releases_page_filters_timeouts_and_is_readable_in_dark_mode() {
    require_tool chromium
    require_tool gnuplot
    # shellcheck source=tests/commands/pages.sh
    . "$SOURCE/tests/commands/pages.sh"
    assert_status 0 report -o r "$SOURCE/results/reference/releases"
    assert_equal "$(evaluate_in_browser r/report.html '
        const matchCounts = [...document.querySelectorAll(".filter")].map(filter => {
            filter.firstChild.value = "timed out";
            filter.firstChild.dispatchEvent(new Event("input"));
            return parseInt(filter.lastChild.textContent);
        });
        const plot = document.querySelector(".plot svg");
        const canvas = document.createElement("canvas").getContext("2d");
        canvas.filter = getComputedStyle(plot).filter;
        function getLuminance(colour) {
            canvas.fillStyle = colour;
            canvas.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(value => ((value / 255 + 0.055) / 1.055) ** 2.4);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b;
        }
        const contrasts = [...plot.querySelectorAll("polygon[fill^=rgb]")].map(cell =>
            (getLuminance("black") + 0.05) / (getLuminance(cell.getAttribute("fill")) + 0.05));
        return [...matchCounts.slice(0, 3), contrasts.length > 250, Math.min(...contrasts) >= 4.5].join(" ");' \
        --blink-settings=preferredColorScheme=0)" "1 1 1 true true"
}
