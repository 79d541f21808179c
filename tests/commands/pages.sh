# shellcheck shell=sh
# Tests the HTML report, both as text and in headless Chromium.

# evaluate_in_browser PAGE SCRIPT [FLAG...]: loads a copy of PAGE with the JavaScript function body
# SCRIPT appended, and prints its return value. Each FLAG is passed to Chromium.
# SCRIPT may use `await` if a FLAG is --virtual-time-budget.
evaluate_in_browser() {
    { sed '/^<\/body>/,$d' "$1" && echo "<script>(async () => { $2 })().then(result => document.title = 'BEGIN ' + result + ' END');</script>"; } >probe.html
    shift 2
    if [ "$(id -u)" = 0 ]; then set -- --no-sandbox "$@"; fi
    HOME=$PWD chromium --headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync "$@" --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/probe.html" 2>err |
        sed -n 's/.*<title>BEGIN \(.*\) END<\/title>.*/\1/p'
}

# create_synthetic_history COMMIT_COUNT: writes results and their report to the directory `h`. Commit 2
# makes ring slower and larger, 3 does not build, 4 makes ring slower but chain much faster, and 5
# fixes ring.
create_synthetic_history() {
    mkdir h
    printf '%s\n' name,value format_version,3 kind,history state,complete engine,toy metric,time \
        'command,wgbench history --repo=/home/someone/graphs' >h/machine.csv
    awk -v commit_count="$1" 'function print_row(workload, phase, level, step, step_ratio) {
            printf "%s,100,%s,toy,%s,%s,%s,same,h1,c%d,<subject %d>,%s,%s,c1,shape,%s,%s,%s,%s,15,,,,,,,,c1,\n", workload, phase, level, level, level,
                i, i, step, step ? step_ratio : "", phase == "all" ? "time" : "bytes", level, level, level }
        BEGIN { print "workload,size,phase,engine,ratio,low,high,verdict,input_hash,commit,subject,step,step_ratio,anchor,family,metric,level,level_low,level_high,pairs," \
            "base_allocations,new_allocations,base_peak_bytes,new_peak_bytes,base_value,new_value,step_doubt,against,note"
            for (i = 1; i <= commit_count; i++) {
                if (i == 3) { print ",,,,,,,does not build,,c3,<subject 3>,,,,,time,,,,,,,,,,,,,"; continue }
                if (i == 2) {
                    print_row("ring", "all", 1.29, "slower", 1.29)
                    print_row("ring", "memory", 1.43, "larger", 1.43)
                } else if (i == 4) {
                    print_row("ring", "all", 1.419, "slower", 1.1)
                    print_row("ring", "memory", 1.43)
                } else if (i == 5) {
                    print_row("ring", "all", 1, "faster", 0.705)
                    print_row("ring", "memory", 1, "smaller", 0.7)
                } else {
                    print_row("ring", "all", 1)
                    print_row("ring", "memory", 1)
                }
                print_row("chain", "all", i < 4 ? 1 : 0.6, i == 4 ? "faster" : "", 0.6)
            } }' >h/history.csv
    echo "rows,$(($(wc -l <h/history.csv) - 1))" >>h/machine.csv
    head -n 1 "$SOURCE/tests/data/release-0.2.0/history/samples.csv" >h/samples.csv
    assert_status 0 report h
}

test_a_timeline_reports_the_largest_regression_its_fix_and_build_failures() {
    create_synthetic_history 6
    grep -q '^c2 (&lt;subject 2&gt;): <a href="#w1-0">ring/100</a> takes 43.0% more memory. Fixed by c5 ' h/report.html || fail_test "expected the regression of c2 and its fix: $(grep -A 3 '"verdict' h/report.html)"
    assert_contains h/report.html "Did not build: c3 ("
    assert_contains h/report.html "shape, changed by 3 commits"
    grep -m 1 '^<figure' h/report.html >suite_chart
    assert_contains suite_chart 'class="mark worse" d="M2 0'
    assert_contains suite_chart 'class="mark better" d="M4 0'
    assert_not_contains suite_chart 'class="mark worse" d="M4 0'
    assert_not_contains h/report.html /home/someone
    assert_not_contains h/report.html '"banner warning"'
}

test_newer_small_regressions_do_not_hide_the_largest() {
    create_synthetic_history 8
    sed -i '/^chain,.*,c[678],/s/>,,,c1/>,slower,1.05,c1/' h/history.csv
    assert_status 0 report h
    assert_equal "$(sed -n '/class="cause"/,/^Did not build/p' h/report.html | grep -o 'c[0-9] (&lt;subject .&gt;):' | cut -c 1-2 | xargs)" "c8 c7 c6 c2"
    assert_contains h/report.html '"banner warning"'
}

test_the_verdict_of_a_run_compares_with_the_fastest_peer() {
    mkdir r && cp "$SOURCE/results/reference/machine.csv" "$SOURCE/results/reference/samples.csv" r
    # Relabel the baseline engine `floor` as a peer. It is faster than llvm, but is listed after it.
    sed 's/,yardstick/,peer/' "$SOURCE/results/reference/summary.csv" >r/summary.csv
    assert_status 0 report r
    assert_contains r/report.html '"verdict">Against floor on '
    assert_status 0 report -o unmodified "$SOURCE/results/reference"
    assert_contains unmodified/report.html '"verdict">Against llvm on '
}

test_keyboard_navigation_of_a_chart_shows_exact_values() {
    require_tool chromium
    create_synthetic_history 1000
    assert_equal "$(evaluate_in_browser h/report.html '
        const svg = document.querySelector("figure svg");
        svg.focus();
        return ["Home", "ArrowRight", "ArrowRight", "End"].map(key => {
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key}));
            return svg.parentNode.querySelector("output").textContent.replace(/ c.*: \+?/, "=");
        }).join(" ");')" "#1=0.0% #2=13.6% #3=does not build #1000=-22.5%"
}

test_plots_show_the_maximum_memory_and_every_timeout() {
    copy_reference_run
    assert_status 0 report r
    max_bytes_per_node=$(awk -F, '$1 == "chain" && $3 == "all" && $4 == "llvm" && $18 / $2 > max { max = $18 / $2 } END { printf "%d", max }' r/summary.csv)
    assert_equal "$(get_cells r/plot-data/memory.csv value label=chain series_name=llvm | cut -d . -f 1)" "$max_bytes_per_node"
    assert_equal "$(get_cells r/plot-data/cold.csv label panel=2 bound=1)" "$(get_cells r/plot-data/ratios.csv label panel=1 bound=1)"
    assert_contains r/report.html "<td>floor</td><td class=\"prose\">A baseline"
    assert_contains r/report.html "<td>locked</td><td class=\"prose\">The part"
}

test_a_plot_of_one_point_has_axis_labels() {
    require_tool gnuplot
    assert_status 0 run --filter independent/1 --samples 1 -o r
    assert_contains r/memory.svg "0 B<"
}

long_test_a_table_supports_sorting_filtering_and_links_to_samples() {
    require_tool chromium
    assert_status 0 report -o r "$SOURCE/results/reference"
    assert_equal "$(evaluate_in_browser r/report.html '
        const table = [...document.querySelectorAll("table")].findLast(candidate => candidate.querySelector("td a"));
        const input = table.parentNode.previousSibling.querySelector("input");
        const getVisibleRows = () => [...table.tBodies[0].rows].filter(row => row.offsetHeight);
        const setFilter = (field, text) => { field.value = text; field.dispatchEvent(new Event("input")); };
        const results = [];
        setFilter(input, "timed out");
        results.push(getVisibleRows().length > 0 && getVisibleRows().every(row => /timeout|timed out/.test(row.textContent)));
        setFilter(input, "Ring/1000 floor");
        results.push(getVisibleRows().length);
        setFilter(document.querySelector(".views").previousSibling.firstChild, "chain");
        getVisibleRows()[0].querySelector("a").click();
        const sampleView = document.querySelector(".views > details[open]");
        results.push(sampleView.firstChild.firstChild.textContent, sampleView.offsetHeight > 0);
        setFilter(input, "ring floor");
        table.tHead.rows[0].cells[1].querySelector("button").click();
        table.tHead.rows[0].cells[1].querySelector("button").click();
        results.push(getVisibleRows().every((row, i, rows) => i === 0 || +row.cells[1].textContent <= +rows[i - 1].cells[1].textContent));
        setFilter(input, "");
        table.parentNode.scrollTop = 2000;
        results.push(Math.abs(table.tHead.getBoundingClientRect().top - table.parentNode.getBoundingClientRect().top) < 2);
        return results.join(" ");' --window-size=1300,800)" "true 1 ring/1000 true true true"
}

long_test_a_narrow_viewport_in_dark_mode_shows_the_plot_and_every_cell() {
    require_tool chromium
    require_tool gnuplot
    assert_status 0 report -o r "$SOURCE/tests/data/release-0.2.0/compare"
    assert_equal "$(evaluate_in_browser r/report.html '
        const plot = document.querySelector(".plot svg");
        return [getComputedStyle(document.body).backgroundColor, getComputedStyle(plot).filter.slice(0, 6),
            plot.getBoundingClientRect().top < innerHeight,
            [...document.querySelectorAll(".scrollable")].every(container => container.scrollWidth <= container.clientWidth + 1)].join(" ");' \
        --window-size=500,900 --blink-settings=preferredColorScheme=0)" "rgb(20, 20, 20) invert true true"
}

long_test_a_chart_shows_the_commit_under_the_pointer() {
    require_tool chromium
    create_toy_repository
    write_toy_graph "#define DELAY_NS 10000" && commit_all "<slow>"
    assert_status 0 history --store s --engine ./toy --repo "$REPO" --filter independent/100 --threshold 150 first..HEAD
    evaluate_in_browser s/report.html '
        const svg = document.querySelector("figure svg"), bounds = svg.getBoundingClientRect();
        svg.dispatchEvent(new PointerEvent("pointermove", {bubbles: true, clientX: bounds.right - 5}));
        return svg.parentNode.querySelector("output").textContent;' >chart_label
    assert_contains chart_label "#2 $(git -C "$REPO" rev-parse --short=10 HEAD) &lt;slow&gt;: "
    awk -v expected_level="$(get_cells s/timeline.csv time number=2)" '{ exit !($4 / expected_level > 0.9 && $4 / expected_level < 1.1) }' chart_label ||
        fail_test "expected the label's value within 10% of timeline.csv: $(cat chart_label)"
}

test_every_link_has_a_target_and_no_resource_is_external() {
    assert_status 0 run --filter chain/20 --filter chain/100 --filter chain/1000 --filter ring/300 --engine waitgraph --engine floor --samples 3 -o r
    cp -R "$SOURCE/tests/data/release-0.1.0/history" old_history
    assert_status 0 report -o combined r old_history
    grep -o 'href="#[rsw][0-9][^"]*' combined/report.html | cut -c 8- | sort -u >links
    grep -o ' id="[^"]*' combined/report.html | cut -c 6- | sort -u >targets
    assert_equal "$(comm -23 links targets)" ""
    [ "$(wc -l <links)" -gt 15 ] || fail_test "expected more than 15 links, actual $(wc -l <links)"
    ! grep -E '(src|href)="[^#]|url\([^#]' combined/report.html || fail_test "combined/report.html references an external resource"
}

# Copies the reference results to the directory `r`, where a test may edit them.
copy_reference_run() {
    mkdir r
    cp "$SOURCE/results/reference/machine.csv" "$SOURCE/results/reference/s"*.csv r
}

# shellcheck disable=SC2016 # the backticks are literal
test_a_page_preserves_paths_in_advice_and_redacts_other_paths() {
    cp -R "$SOURCE/tests/data/release-0.2.0/run" r
    printf '%s\n' 'warning,write 1 to /sys/devices/system/cpu/intel_pstate/no_turbo' \
        'advice,run `wgbench check --engine /opt/graphs/toy` on /home/someone/sys/graph.c' \
        'unpaired,error in `main at /home/someone/main.c' >>r/machine.csv
    assert_status 0 report r
    assert_contains r/report.html "write 1 to /sys/devices/system/cpu/intel_pstate/no_turbo<"
    assert_contains r/report.html 'run `wgbench check --engine /opt/graphs/toy` on …/graph.c<'
    assert_contains r/report.html 'error in `main at …/main.c<'
}

test_error_bars_of_fewer_than_six_samples_are_labelled_as_ranges() {
    assert_status 0 run --filter independent/10 --samples 5 -o five_samples
    assert_not_contains five_samples/report.html "95%"
    assert_equal "$(grep -c "Each bar is the range of the samples" five_samples/report.html)" 2
    assert_status 0 run --filter independent/10 --samples 6 -o six_samples
    assert_equal "$(grep -c "The bars are 95% intervals" six_samples/report.html)" 2
    copy_reference_run
    assert_status 0 report r
    assert_contains r/report.html "A bar is a 95% interval or, with fewer than 6 samples, their range."
}

test_a_comparison_plot_labels_an_inconclusive_verdict() {
    cp -R "$SOURCE/tests/data/release-0.2.0/compare" r
    for verdict in unclear provisional same; do
        awk -F, -v OFS=, -v verdict=$verdict '$3 == "all" { $5 = 1.48; $6 = 0.9; $7 = 1.9; $8 = verdict } 1' \
            "$SOURCE/tests/data/release-0.2.0/compare/compare.csv" >r/compare.csv
        sed -i 's/,slower,/,same,/' r/compare.csv
        assert_status 0 report r
        assert_equal "$(get_cells r/plot-data/compare.csv series_name value=1.48 | xargs -n 1 | sort -u)" $verdict
    done
}

test_a_run_shows_peak_memory_in_bytes() {
    copy_reference_run
    # The peak of churn is independent of its size, so it can be under one byte for each node.
    awk -F, -v OFS=, '$3 == "all" && $4 == "waitgraph" && $2 == 100000 {
        if ($1 == "chain") $18 = 987654321
        if ($1 == "churn") $18 = 31000 } 1' "$SOURCE/results/reference/summary.csv" >r/summary.csv
    assert_status 0 report r
    assert_contains r/report.html "The largest peak is 988 MB, for waitgraph on chain/100000."
    assert_contains r/report.html '>988 MB</td><td class="number">9877<'
    assert_contains r/report.html '>31.0 kB</td><td class="number">0.31<'
}

long_test_a_table_sorts_by_peak_memory() {
    require_tool chromium
    assert_status 0 report -o r "$SOURCE/results/reference"
    expected_peak=$(awk -F, 'NR > 1 && $18 > max { max = $18 } END { printf "%.0f MB", max / 1e6 }' "$SOURCE/results/reference/summary.csv")
    assert_equal "$(evaluate_in_browser r/report.html '
        const button = [...document.querySelectorAll("th button")].find(candidate => candidate.textContent === "peak");
        button.click();
        button.click();
        return button.closest("table").querySelector("td[data-column=peak]").textContent;')" "$expected_peak"
}

# shellcheck disable=SC2016 # the script is JavaScript
long_test_back_navigation_restores_the_scroll_position() {
    require_tool chromium
    assert_status 0 report -o r "$SOURCE/results/reference"
    assert_equal "$(evaluate_in_browser r/report.html '
        const waitForEvent = eventType => new Promise(resolve =>
            addEventListener(eventType, () => setTimeout(resolve, 100), {once: true}));
        const runNavigation = action => {
            const hashChange = waitForEvent("hashchange");
            action();
            return hashChange;
        };
        await waitForEvent("pageshow");
        const results = [];
        // The second link is followed from a history entry whose URL already has a fragment.
        for (const link of ["#w1-0", "#w1-5"].map(hash => document.querySelector(`td a[href="${hash}"]`))) {
            link.scrollIntoView({block: "center"});
            const expectedY = scrollY;
            const isTargetShown = () => {
                const {top, height} = document.querySelector(link.hash).getBoundingClientRect();
                return height > 0 && top >= 0 && top < innerHeight;
            };
            await runNavigation(() => link.click());
            results.push(isTargetShown());
            await runNavigation(() => history.back());
            results.push(scrollY - expectedY);
            await runNavigation(() => history.forward());
            results.push(isTargetShown());
        }
        return results.join(" ");' --window-size=1300,800 --virtual-time-budget=60000)" "true 0 true true 0 true"
}

long_test_a_filter_by_engine_selects_only_its_rows() {
    require_tool chromium
    copy_reference_run
    sed -i 's/,floor,/,llvm-patched,/' r/summary.csv r/samples.csv
    assert_status 0 report r
    assert_equal "$(evaluate_in_browser r/report.html '
        const table = document.querySelector("td[data-column=\"ratio of\"]").closest("table");
        const input = table.parentNode.previousSibling.querySelector("input");
        return ["waitgraph", "waitg", "ring LLVM", "ring llv"].map(text => {
            input.value = text;
            input.dispatchEvent(new Event("input"));
            const cells = table.querySelectorAll("tr:not([hidden]) > [data-column=engine]");
            return [...new Set(Array.from(cells, cell => cell.textContent))].sort().join("+");
        }).join(" ");')" "waitgraph waitgraph llvm llvm+llvm-patched"
}
