/* Defines the kinds of results that are not timelines. */
#include "results/kind.h"

static int evaluate_bisection(const struct results *results) {
    FOR_EACH (comparison, results->comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (is_regression(change->step.verdict))
                return EXIT_FINDING;
    return evaluate_results(results) == EXIT_SUCCESS ? EXIT_SUCCESS : EXIT_ERROR;
}

const struct result_kind run_kind = {
    .name = "run",
    .table_file = "summary.csv",
    .layout = LAYOUT_RUN,
    .has_samples = true,
    .measures_engines = true,
    .evaluate = evaluate_results,
};

const struct result_kind compare_kind = {
    .name = "compare",
    .table_file = "compare.csv",
    .markdown_file = "compare.md",
    .layout = LAYOUT_PAIR,
    .has_samples = true,
    .has_two_sides = true,
    .is_pass_or_fail = true,
    .measures_longest_call = true,
    .evaluate = evaluate_results,
};

const struct result_kind hunt_kind = {
    .name = "hunt",
    .table_file = "hunt.csv",
    .markdown_file = "hunt.md",
    .layout = LAYOUT_PAIR,
    .has_samples = true,
    .has_two_sides = true,
    .generates_workloads = true,
    .evaluate = evaluate_results,
};

const struct result_kind stored_runs_kind = {
    .name = "stored",
    .table_file = "compare.csv",
    .markdown_file = "compare.md",
    .layout = LAYOUT_PAIR,
    .has_no_paired_samples = true,
    .evaluate = evaluate_results,
};

const struct result_kind bisect_kind = {
    .name = "bisect",
    .table_file = "bisect.csv",
    .layout = LAYOUT_BISECT,
    .has_samples = true,
    .spans_commits = true,
    .measures_longest_call = true,
    .repeats_comparisons = true,
    .evaluate = evaluate_bisection,
};

const struct result_kind check_kind = {
    .name = "check",
    .is_pass_or_fail = true,
    .has_no_paired_samples = true,
    .has_failure_command = true,
    .evaluate = evaluate_results,
};
