# shellcheck shell=sh
# Tests writing, reading and exporting result files, including those of earlier releases.
# shellcheck disable=SC2016 # the workload names contain a literal $( )

METACHARACTER_NAME='it'"'"'s, "a" <b>_$(touch x) `touch x` \n é, 5%'

run_traces_with_metacharacter_names() {
    mkdir "my traces"
    cp "$SOURCE/traces/orc/zstd.trace" "my traces/$METACHARACTER_NAME.trace"
    cp "$SOURCE/traces/orc/lua.trace" "my traces/=1+1.trace"
    assert_status 0 run --samples 1 -o "my 'run'" "my traces"/*
}

test_names_are_escaped_in_tables_and_pages() {
    run_traces_with_metacharacter_names
    assert_contains out "$METACHARACTER_NAME"
    assert_contains "my 'run'/summary.csv" '"it'"'"'s, ""a"" <b>_$(touch x)'
    assert_contains "my 'run'/summary.csv" "'=1+1,"
    ! grep -rE '(^|,)"?=' --include='*.csv' "my 'run'" || fail_test "a CSV cell starts with '=', which spreadsheets evaluate as a formula"
    assert_contains "my 'run'/report.html" '"a" &lt;b&gt;_$(touch x)'
    assert_not_contains "my 'run'/report.html" "<b>"
    assert_status 0 compare -o combined "my 'run'" "my 'run'"
    assert_contains combined/compare.md '&lt;b&gt;\_\$(touch x) \`touch x\` \\n é, 5%'
    assert_contains combined/compare.md "| =1+1 |"
    assert_equal "$(find . -name x)" ""
}

test_names_are_escaped_in_plots() {
    require_tool gnuplot
    run_traces_with_metacharacter_names
    assert_contains "my 'run'/throughput.svg" 's, "a" &lt;b>_$(touch x) `touch x` \n é, 5%<'
    assert_contains "my 'run'/throughput.svg" '>=1+1<'
    assert_equal "$(find . -name x)" ""
}

test_export_is_valid_json_for_summaries_and_samples() {
    require_tool python3
    run_traces_with_metacharacter_names
    assert_status 0 export "my 'run'"
    python3 -c 'import json, sys
names = [entry["name"] for entry in json.load(open("out", encoding="utf-8"))["benchmarks"] if entry["real_time"] > 0]
assert sorted(names) == ["=1+1/435", sys.argv[1] + "/566"], names' "$METACHARACTER_NAME"
    assert_status 0 export --each-sample "$SOURCE/results/reference"
    python3 -c 'import json
entries = [entry for entry in json.load(open("out"))["benchmarks"] if entry["name"] == "chain/1000"]
assert [entry["repetition_index"] for entry in entries] == list(range(9)) and entries[0]["repetitions"] == 9'
}

test_google_benchmark_reads_the_export() {
    [ -f /usr/share/benchmark/compare.py ] || skip_test "needs Debian's libbenchmark-tools"
    for run_directory in base new; do
        assert_status 0 run --filter chain/100 -o $run_directory
        "$WGBENCH" export --each-sample $run_directory >$run_directory.json
    done
    /usr/bin/python3 /usr/share/benchmark/compare.py --no-color benchmarks base.json new.json >comparison
    assert_contains comparison "chain/100_pvalue"
}

test_every_plot_is_generated_and_reproducible_with_gnuplot() {
    require_tool gnuplot
    assert_status 0 report -o r "$SOURCE/results/reference"
    [ ! -s err ] || fail_test "$(cat err)"
    assert_equal "$(grep -c '^<svg' r/report.html)" 6
    ! grep -E '(src|href)="[^#]' r/report.html || fail_test "report.html references an external resource"
    for plot in throughput cold growth latency memory ratios; do
        mv r/$plot.svg expected.svg
        (cd r && gnuplot -d "$SOURCE/plot/$plot.gp")
        cmp r/$plot.svg expected.svg
    done
}

test_report_is_written_without_gnuplot() {
    PATH=/nowhere "$WGBENCH" run --filter chain/100 --samples 1 -o r >out 2>err
    assert_equal "$(grep -c gnuplot err)" 1
    assert_contains r/report.html "emit M/s"
}

# Release 0.1.0 wrote tests/data/release-0.1.0, which must never be changed.
test_results_saved_by_a_spreadsheet_are_parsed_identically() {
    cp -R "$SOURCE/tests/data/release-0.1.0/run" original
    cp -R original saved
    for directory in semicolons tabs commas uppercase; do cp -R original $directory; done
    for file in summary samples; do
        awk -F, 'NR == 1 { printf "\357\273\277" } { for (i = NF; i > 0; i--) printf "\"%s\"%s", $i, (i > 1 ? "," : "\r\n") }
                 END { printf ",,,\r\n" }' original/$file.csv >saved/$file.csv
        sed 's/,/;/g; s/\([0-9]\)\.\([0-9]\)/\1,\2/g' original/$file.csv >semicolons/$file.csv
        tr , '\t' <original/$file.csv >tabs/$file.csv
        sed 's/,\([0-9]*\)\.\([0-9]*\)/,"\1,\2"/g' original/$file.csv >commas/$file.csv
        sed '1s/.*/\U&/' original/$file.csv >uppercase/$file.csv
    done
    for directory in original saved semicolons tabs commas uppercase; do
        assert_status 0 report $directory
        assert_status 0 export --each-sample $directory
        mv out $directory.json
        cmp original/report.html $directory/report.html
        cmp original.json $directory.json
    done
    assert_contains original/report.html ">chain</a></td>"
    for size in 1.000 1,000; do
        sed "2s/^\([^;]*\);[0-9]*/\1;$size/" semicolons/summary.csv >saved/summary.csv
        assert_status 2 report saved
        assert_contains err "summary.csv:2: expected a plain number in the column size, found '$size'; save the file without thousands"
    done
    sed '3s/\([0-9]\),\([0-9]\)/\1.\2/' semicolons/summary.csv >saved/summary.csv
    assert_status 2 report saved
    assert_contains err "summary.csv:3: expected a plain number in the column median_ns"
    sed 's/^format_version,1/format_version,99/' saved/machine.csv >original/machine.csv
    assert_status 2 export original
    assert_contains err "later wgbench"
}

test_every_result_kind_of_release_0_1_0_is_readable() {
    while IFS='|' read -r kind expected_text; do
        assert_status 0 report -o "$kind" "$SOURCE/tests/data/release-0.1.0/$kind"
        assert_page_contains "$kind/report.html" "$expected_text"
    done <<'TABLE'
run|>zstd</a></td><td class="number">566</td><td class="number">4.02 µs</td>
compare|42.4× to 44.8×
history|cf6911164c (slow), or 1 commit before it that could not be measured: independent/100 takes 44.0 times as long
bisect|The first slow commit is cf6911164c92e9af2bbbff3fb97bee6a46746bcc (slow) or 1678e569bc
stored|<td>floor</td><td>zstd</td>
TABLE
}

# Release 0.2.0 wrote tests/data/release-0.2.0, which must never be changed.
test_every_result_kind_of_release_0_2_0_is_readable() {
    while IFS='|' read -r kind expected_text; do
        assert_status 0 report -o "$kind" "$SOURCE/tests/data/release-0.2.0/$kind"
        assert_page_contains "$kind/report.html" "$expected_text"
    done <<'TABLE'
run|waitgraph takes 34.4% longer when warm, and takes 40.8% less time when cold
compare|At worst, independent/100 takes 3.00 times as long
wrong|Regression: the new side breaks the contract (wrong)
check|Missing: 0:0 was not reported
history|(slow), or 1 commit before it that could not be measured: independent/100 takes 3.00 times as long
store|(slow), or 1 commit before it that could not be measured: independent/100 takes 3.00 times as long
bisect|That is 100% of the change between the ends, which is 3.00×
stored|32.4 µs to 32.4 µs
TABLE
}

# Release 0.3.0 wrote tests/data/release-0.3.0, which must never be changed.
test_every_result_kind_of_release_0_3_0_is_readable() {
    while IFS='|' read -r kind expected_text; do
        assert_status 0 report -o "$kind" "$SOURCE/tests/data/release-0.3.0/$kind"
        assert_page_contains "$kind/report.html" "$expected_text"
    done <<'TABLE'
run|waitgraph takes 34.7% longer when warm, and takes 21.2% less time when cold
release|>382 µs<
releases|It is faster on 1 workload: chain/500 (42×)
compare|At worst, independent/100 takes 3.00 times as long
jit|+0.2% to +2.6%
wrong|Regression: the new side breaks the contract (wrong)
check|Missing: 0:0 was not reported
hunt|from 0.066 MB at size 64 to 59.1 MB at size 1024
history|(slow), or 1 commit before it that could not be measured: independent/100 takes 3.00 times as long
store|3.48×
bisect|The first slow commit is 314916ed2014f2bd20c0abf4b6c3a875cbd9926e (slow)
stored|No verdict on time (4 withheld)
TABLE
}

test_a_store_of_release_0_3_0_can_be_updated() {
    create_toy_repository
    cp -R "$SOURCE/tests/data/release-0.3.0/store" store
    git -C "$REPO" fetch -q --force "$SOURCE/tests/data/release-0.3.0/commits.bundle" 'refs/tags/*:refs/tags/*'
    git -C "$REPO" reset -q --hard slow
    write_toy_graph "#define DELAY_NS 1100" && commit_all slower
    cp -R store/commits before
    assert_status 0 history --engine ./toy --repo "$REPO" --filter independent/100 --store store
    assert_equal "$(get_cells store/timeline.csv time)" "1.00000  3.00000 12.00000"
    assert_equal "$(diff -r before store/commits | grep -vc "Only in store/commits")" 0
}

test_reordered_table_is_accepted_and_truncated_table_is_rejected() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 200"
    run_on_toy 1 compare --filter independent/200
    assert_status 0 export r
    sort out | tr -d , >before
    { head -n 1 r/compare.csv && tail -n +2 r/compare.csv | sort -t , -k 3,3r; } >sorted
    cp sorted r/compare.csv
    assert_status 0 export r
    sort out | tr -d , | cmp - before
    assert_status 0 report r
    assert_contains r/report.html "Regression in 2 of 2 workloads"
    sed '$d' sorted >r/compare.csv
    assert_status 2 report r
    assert_contains err "compare.csv: expected the 10 rows that machine.csv lists, found 9; the file is truncated"
}

test_verdict_of_release_0_1_0_is_mapped_to_its_current_name() {
    cp -R "$SOURCE/tests/data/release-0.1.0/compare" r
    sed -i 's/,slower,/,no change found,/' r/compare.csv
    assert_status 0 report r
    assert_contains r/report.html "<td>unclear</td>"
}

test_names_that_spreadsheets_would_convert_are_escaped() {
    for name in 007 1.10 1e5 3-4 mar1 TRUE "'007" 3d-model z3; do cp "$SOURCE/traces/orc/zstd.trace" "$name.trace"; done
    assert_status 0 run --samples 1 -o r ./*.trace
    assert_equal "$(get_cells r/summary.csv workload phase=all | tr ' ' '\n' | LC_ALL=C sort | tr '\n' ' ')" "''007 '007 '1.10 '1e5 '3-4 'TRUE 'mar1 3d-model z3 "
    assert_status 0 export r
    for name in 007 1.10 "'007"; do assert_contains out "\"$name/566\""; done
    for name in =a +a -a @a; do cp z3.trace "./$name.trace"; done
    assert_status 0 run --samples 1 -o formulas ./?a.trace
    assert_equal "$(get_cells formulas/summary.csv workload phase=all | tr ' ' '\n' | grep -c "^'.a$")" 4
}

test_write_failure_preserves_existing_results() {
    cp -R "$SOURCE/tests/data/release-0.1.0/run" r
    assert_status 0 report r
    cp -R r before
    (ulimit -f 1 && assert_status 2 report r)
    assert_contains err "cannot write"
    diff -r before r
}

test_stored_runs_have_no_timing_verdict() {
    assert_status 0 run --filter chain/100 --filter ring/100 --filter ladder/100 --samples 1 -o base
    assert_status 0 run --filter chain/100 --filter ring/100 --filter peel/100 --samples 1 --seed 2 -o new
    assert_status 0 compare base new -o comparison
    assert_equal "$(get_cells comparison/compare.csv workload phase=all)/$(get_cells comparison/compare.csv verdict phase=all)" "chain ring peel ladder/withheld changed added removed"
    assert_equal "$(get_cells comparison/compare.csv new_value workload=chain phase=all)" "$(get_cells new/summary.csv median_ns workload=chain phase=all)"
    assert_contains out "measured at different times"
    assert_not_contains out "do not cover the same work"
    assert_status 0 compare "$SOURCE/tests/data/release-0.1.0/run" new -o cross_version
    assert_contains out "The times do not cover the same work: the base's cover the operations alone"
    assert_status 0 report base comparison -o combined
    assert_equal "$(grep -o '<h1>' combined/report.html | wc -l)" 2
}

# The zstd samples range from 3945.5 to 4041.4 ns, with a median of 4018.1 ns.
test_reported_uncertainty_is_half_the_interval_width() {
    assert_status 0 report -o r "$SOURCE/tests/data/release-0.1.0/run"
    assert_contains r/report.html '>4.02 µs</td><td class="number">1.2</td>'
}
