/* Builds the document for a bisection. */
#include "report/causes.h"
#include "report/change_table.h"
#include "report/changes.h"
#include "report/report.h"

#include <math.h>
#include <stdlib.h>

/* A search bisects one workload, which is therefore in the last comparison. If there was no
 * regression to search for, returns the workload with the worst verdict. */
static const struct workload_id *get_bisected_workload(const struct results *results) {
    const struct comparisons *comparisons = &results->comparisons;
    const struct change_rows sorted_rows = sort_changes_by_severity(comparisons, false);
    const struct comparison *comparison = &comparisons->items[comparisons->count - 1];
    if (sorted_rows.count > 0 && !is_regression(sorted_rows.items->change.verdict))
        comparison = sorted_rows.items->comparison;
    free(sorted_rows.items);
    return &comparison->workload;
}

static void set_commit_cells(struct table *table, const struct comparison *comparison) {
    table_set(table, "commit", "%.10s", comparison->commit);
    table_set(table, "subject", "%s", comparison->subject);
    table_set(table, "against", "%.10s", comparison->base_commit);
}

static void add_commit_sections(struct document *document, const struct results *results) {
    static const char *const detail_columns[] = {"workload", "base", "new", "interval"};
    const struct workload_id *bisected_workload = get_bisected_workload(results);
    struct table detail_table = create_change_table();
    struct table digest_table = create_change_table();
    FOR_EACH (comparison, results->comparisons) {
        add_workload_row(&detail_table, comparison);
        set_commit_cells(&detail_table, comparison);
        FOR_EACH_CHANGE (change, comparison)
            if (change->step.verdict != VERDICT_NONE)
                table_set(&detail_table, "step", "%s", verdict_names[change->step.verdict]);
        if (*comparison->workload.name &&
            !is_same_workload(&comparison->workload, bisected_workload))
            continue;
        add_summary_row(&digest_table, comparison);
        set_commit_cells(&digest_table, comparison);
        for (size_t i = 0; i < COUNT_OF(detail_columns); i++)
            table_set(&digest_table, detail_columns[i], "%s", "");
    }
    const char *title = arena_format("Commits on %s", get_workload_label(bisected_workload));
    const char *caption = "In the order in which they were measured.";
    add_section(document, title, caption, digest_table)->level = LEVEL_DIGEST;
    add_section(document, "Commits", caption, detail_table)->level = LEVEL_DETAIL;
}

/* Returns the ratio between the ends of the commit range, which is in the first comparison of
 * `workload`. */
static struct estimate get_range_ratio(const struct results *results,
                                       const struct workload_id *workload, enum phase phase) {
    const struct comparison *comparison = results->comparisons.items;
    while (!is_same_workload(&comparison->workload, workload))
        comparison++;
    return comparison->phases[phase].ratio;
}

/* The fraction is a quotient of logarithms, so that the fractions of several steps add up to 1. */
static void describe_step_fraction(struct document *document, const struct results *results,
                                   const struct change_row *step) {
    const double range_ratio =
        get_range_ratio(results, &step->comparison->workload, step->change.phase).median;
    const double fraction = log(step->change.ratio.median) / log(range_ratio);
    if (fraction > 0)
        append_format(&document->verdict,
                      " That is %.0f%% of the change between the ends, which is %s.",
                      100 * fmin(fraction, 1), format_ratio(range_ratio, step->change.metric));
}

static void describe_bad_commit(struct document *document, const struct results *results,
                                const struct change_row *row, bool is_first) {
    const struct change *change = &row->change;
    if (!is_first)
        append_format(&document->verdict, "\n");
    if (change->step.verdict == VERDICT_UNCONFIRMED) {
        append_format(
            &document->verdict,
            "Not confirmed: the search ended at %.10s, but new samples of %s gave \"%s\" "
            "against the commit before it. The change may be spread over several commits.",
            row->comparison->commit, get_workload_label(&row->comparison->workload),
            verdict_names[change->verdict]);
        return;
    }
    append_format(&document->verdict,
                  "The %s %s commit is %s (%s)%s%s: %s, confirmed on new samples.",
                  is_first ? "first" : "next", change->verdict == VERDICT_SLOWER ? "slow" : "bad",
                  row->comparison->commit, row->comparison->subject,
                  *change->step.caveat ? ", " : "", change->step.caveat, describe_change(row));
    describe_step_fraction(document, results, row);
}

static void describe_bad_commits(struct document *document, const struct results *results) {
    bool is_first = true;
    FOR_EACH (comparison, results->comparisons) {
        FOR_EACH_CHANGE (change, comparison) {
            if (change->step.verdict == VERDICT_NONE)
                continue;
            describe_bad_commit(document, results, &(struct change_row){comparison, *change},
                                is_first);
            is_first = false;
        }
    }
}

struct bisection_summary {
    bool has_ratio, has_regression, has_improvement, has_uncompared_workload;
    bool has_step_above_range; /* one commit regressed more than the complete range did */
    size_t system_failure_count;
};

static struct bisection_summary summarize_bisection(const struct results *results) {
    struct bisection_summary summary = {};
    FOR_EACH (comparison, results->comparisons) {
        const enum verdict verdict = comparison->phases[PHASE_WARM].verdict;
        if (verdict == VERDICT_NOT_COMPARED)
            summary.has_uncompared_workload = true;
        if (is_system_failure(verdict))
            summary.system_failure_count++;
        FOR_EACH_CHANGE (change, comparison) {
            if (!isnan(change->ratio.median))
                summary.has_ratio = true;
            if (is_regression(change->verdict))
                summary.has_regression = true;
            if (is_improvement(change->verdict))
                summary.has_improvement = true;
            if (is_regression(change->step.verdict) &&
                change->step.ratio.low >
                    get_range_ratio(results, &comparison->workload, change->phase).high)
                summary.has_step_above_range = true;
        }
    }
    return summary;
}

static const char *get_no_search_reason(const struct bisection_summary *summary) {
    if (!summary->has_ratio)
        return "The ends could not be compared";
    if (summary->has_improvement)
        return "The bad commit has improvements and no regression";
    return "The good and the bad commit do not differ";
}

static void describe_caveats(struct document *document, const struct results *results) {
    const struct bisection_summary summary = summarize_bisection(results);
    if (!summary.has_regression && results->metadata.is_complete) {
        append_format(&document->verdict, "%s, so there is nothing to bisect.",
                      get_no_search_reason(&summary));
        if (summary.has_ratio && summary.has_uncompared_workload)
            append_format(&document->verdict, " Some workloads could not be compared.");
    }
    if (summary.has_improvement || summary.has_step_above_range ||
        (summary.has_ratio && !summary.has_regression))
        append_format(&document->details,
                      "\nOne commit's improvement may have hidden another's regression. "
                      "`wgbench history %.10s..%.10s` measures each commit.",
                      results->metadata.sides[BASE].commit, results->metadata.sides[NEW].commit);
    if (summary.system_failure_count > 0)
        append_format(&document->details, "\nThe machine could not take %zu of the measurements.",
                      summary.system_failure_count);
}

void describe_bisection(struct document *document, const struct results *results) {
    document->title = arena_format("Bisection from %s to %s", results->metadata.sides[BASE].label,
                                   results->metadata.sides[NEW].label);
    describe_bad_commits(document, results);
    describe_caveats(document, results);
    describe_causes(document, results);
    if (results->comparisons.count > 0)
        add_commit_sections(document, results);
}
