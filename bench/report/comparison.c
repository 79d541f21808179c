/* Builds the document for a comparison of two builds or two stored runs, and for a hunt. */
#include "report/causes.h"
#include "report/change_table.h"
#include "report/changes.h"
#include "report/findings.h"
#include "report/mean_table.h"
#include "report/report.h"
#include "workloads/generate/recipe.h"

#include <math.h>
#include <stdlib.h>

struct family_summary {
    struct ratio_summary warm, cold;
};

/* A null `family` selects all workloads. The bound from a timeout counts for both warm and cold
 * time. Workloads from a hunt are excluded: they were selected for their regressions, and would
 * bias the mean. */
static struct family_summary summarize_family(const struct results *results, const char *family) {
    struct family_summary summary = {};
    FOR_EACH (comparison, results->comparisons) {
        const struct change *warm_change = &comparison->phases[PHASE_WARM];
        const struct change *cold_change = &comparison->phases[PHASE_COLD];
        const bool is_bound = get_bound(warm_change->ratio) != BOUND_NONE;
        const bool is_from_hunt =
            results->metadata.hunted_recipe_count > 0 && is_recipe(comparison->workload.name);
        if (is_from_hunt || warm_change->verdict == VERDICT_IDENTICAL ||
            (is_bound && warm_change->metric != METRIC_TIME) ||
            (family && !strings_equal(family, comparison->workload.family)))
            continue;
        ratio_summary_add(&summary.warm, warm_change->ratio);
        if (cold_change->verdict != VERDICT_NONE)
            ratio_summary_add(&summary.cold, is_bound ? warm_change->ratio : cold_change->ratio);
    }
    return summary;
}

static void add_family_rows(struct table *table, const struct results *results,
                            const char *family) {
    const struct family_summary summary = summarize_family(results, family);
    const enum metric metric = results->metadata.metric;
    const char *set_label = family ? family : "whole suite";
    const bool has_cold = summary.cold.mean.term_count > 0;
    add_mean_row(table, set_label, format_measure(PHASE_WARM, metric, has_cold), metric,
                 &summary.warm);
    add_mean_row(table, set_label, format_measure(PHASE_COLD, metric, has_cold), metric,
                 &summary.cold);
}

static void add_mean_section(struct document *document, const struct results *results) {
    struct table table = create_mean_table();
    struct strings families = {};
    FOR_EACH (comparison, results->comparisons)
        strings_intern(&families, comparison->workload.family);
    add_family_rows(&table, results, nullptr);
    if (families.count > 1)
        FOR_EACH (family, families)
            add_family_rows(&table, results, *family);
    strings_free(&families);
    add_section(document, "Geometric means", "The average change from base to new.", table);
}

static void describe_suite_mean(struct document *document, const struct results *results) {
    const struct family_summary summary = summarize_family(results, nullptr);
    if (summary.warm.mean.term_count < 2)
        return;
    append_format(&document->details, "\nIn the geometric mean of %zu workloads, the new side %s.",
                  summary.warm.mean.term_count,
                  describe_mean(&summary.warm.mean, results->metadata.metric));
    if (summary.cold.mean.term_count > 0)
        append_format(&document->details, " When cold, it %s.",
                      describe_mean(&summary.cold.mean, METRIC_TIME));
}

/* The rows whose verdicts lie in one range of `enum verdict`. */
struct verdict_summary {
    size_t row_count, distinct_verdict_count;
    const char *counts_text;            /* such as "2 slower, 1 larger" */
    const struct change_row *worst_row; /* the first row with the most severe verdict, or null */
    const struct change_row *best_row;  /* the row with the lowest ratio, or null */
};

static struct verdict_summary summarize_verdict_range(const struct change_rows *sorted_rows,
                                                      enum verdict first_verdict,
                                                      enum verdict last_verdict) {
    struct verdict_summary summary = {.counts_text = ""};
    for (enum verdict verdict = first_verdict; verdict <= last_verdict; verdict++) {
        size_t match_count = 0;
        FOR_EACH (row, *sorted_rows) {
            if (row->change.verdict != verdict)
                continue;
            match_count++;
            if (!summary.worst_row)
                summary.worst_row = row;
            if (!summary.best_row || get_value_or_bound(row->change.ratio) <
                                         get_value_or_bound(summary.best_row->change.ratio))
                summary.best_row = row;
        }
        if (match_count == 0)
            continue;
        summary.counts_text =
            arena_format("%s%s%zu %s", summary.counts_text, *summary.counts_text ? ", " : "",
                         match_count, verdict_names[verdict]);
        summary.row_count += match_count;
        summary.distinct_verdict_count++;
    }
    return summary;
}

static struct verdict_summary summarize_verdict(const struct change_rows *sorted_rows,
                                                enum verdict verdict) {
    return summarize_verdict_range(sorted_rows, verdict, verdict);
}

static const char *format_workload_count(size_t match_count, size_t total_count) {
    return arena_format("%zu of %zu workload%s", match_count, total_count,
                        get_plural_suffix(total_count));
}

/* Reports leaks that both sides have, and leaks that were not compared. The second count includes
 * only workloads that both sides finished, since any other has a verdict that gives the reason. */
static void describe_leaks(struct document *document, const struct results *results,
                           size_t workload_count) {
    size_t shared_leak_count = 0, uncompared_count = 0;
    const char *reason = "";
    FOR_EACH (comparison, results->comparisons) {
        const struct change *leak = &comparison->phases[PHASE_LEAK];
        if (leak->value[NEW] > 0 && leak->verdict != VERDICT_LEAKS)
            shared_leak_count++;
        if (was_measured(&comparison->phases[PHASE_WARM]) &&
            leak->verdict == VERDICT_NOT_COMPARED) {
            uncompared_count++;
            reason = leak->note;
        }
    }
    if (shared_leak_count > 0)
        append_format(&document->details, "\nBoth sides leak in %s.",
                      format_workload_count(shared_leak_count, workload_count));
    if (uncompared_count > 0)
        append_format(&document->details, "\nLeaks were not compared in %s: %s.",
                      format_workload_count(uncompared_count, results->comparisons.count), reason);
}

static void describe_caveats(struct document *document, const struct results *results,
                             const struct change_rows *sorted_rows) {
    const size_t workload_count = sorted_rows->count;
    const struct verdict_summary accepted = summarize_verdict(sorted_rows, VERDICT_ACCEPTED);
    if (accepted.worst_row)
        append_format(&document->details, "\nA regression was accepted in %s. At worst, %s.",
                      format_workload_count(accepted.row_count, workload_count),
                      describe_change(accepted.worst_row));

    const struct verdict_summary system_failures =
        summarize_verdict_range(sorted_rows, VERDICT_OUT_OF_MEMORY, VERDICT_KILLED);
    if (system_failures.worst_row)
        append_format(&document->details, "\nThe machine could not run %s: %s.",
                      format_workload_count(system_failures.row_count, workload_count),
                      describe_change(system_failures.worst_row));

    const struct verdict_summary uncompared = summarize_verdict(sorted_rows, VERDICT_NOT_COMPARED);
    if (uncompared.worst_row)
        append_format(&document->details, "\n%s could not be compared, such as %s (%s).",
                      format_workload_count(uncompared.row_count, workload_count),
                      get_workload_label(&uncompared.worst_row->comparison->workload),
                      uncompared.worst_row->change.note);

    const size_t provisional_count = summarize_verdict(sorted_rows, VERDICT_PROVISIONAL).row_count;
    if (provisional_count > 0)
        append_format(&document->details, "\nThe ratios of %s are provisional.",
                      format_workload_count(provisional_count, workload_count));

    const size_t undecided_count = summarize_verdict(sorted_rows, VERDICT_UNDECIDED).row_count;
    if (undecided_count > 0)
        append_format(&document->details,
                      "\nThe verdict on %s is unclear: the samples were too few or too noisy to "
                      "rule out a change.",
                      format_workload_count(undecided_count, workload_count));

    describe_leaks(document, results, workload_count);
    if (workload_count > 0 && sorted_rows->items->comparison->contract == CONTRACT_VIOLATED_BY_BOTH)
        append_format(&document->details,
                      "\nBoth sides break the contract; `wgbench check` says how.");
}

static const char *format_regression_verdict(const struct verdict_summary *regressions,
                                             size_t workload_count) {
    if (regressions->worst_row->comparison->contract == CONTRACT_VIOLATED)
        return arena_format(
            "Regression: the new side breaks the contract (%s), so nothing was timed.",
            verdict_names[regressions->worst_row->change.verdict]);
    const char *counts_text = regressions->distinct_verdict_count > 1
                                  ? arena_format(" (%s)", regressions->counts_text)
                                  : "";
    return arena_format("Regression in %s%s. At worst, %s.",
                        format_workload_count(regressions->row_count, workload_count), counts_text,
                        describe_change(regressions->worst_row));
}

static const char *format_no_regression_verdict(const struct results *results,
                                                const struct change_rows *sorted_rows) {
    if (results->kind->has_no_paired_samples)
        return arena_format(
            "No verdict on time (%s).",
            summarize_verdict_range(sorted_rows, VERDICT_CHANGED, VERDICT_WITHHELD).counts_text);
    const size_t workload_count = sorted_rows->count;
    if (workload_count == 0)
        return "There are no workloads to compare.";
    const struct verdict_summary compared =
        summarize_verdict_range(sorted_rows, VERDICT_PROVISIONAL, VERDICT_SMALLER);
    const size_t evaluated_count =
        compared.row_count + summarize_verdict(sorted_rows, VERDICT_ACCEPTED).row_count;
    if (evaluated_count == 0)
        return "Nothing could be compared.";
    if (compared.worst_row && compared.worst_row->change.verdict == VERDICT_IDENTICAL)
        return "Both sides compile to identical objects, so nothing was timed "
               "(--force times them).";
    const char *count_text =
        evaluated_count < workload_count
            ? format_workload_count(evaluated_count, workload_count)
            : arena_format("%zu workload%s", workload_count, get_plural_suffix(workload_count));
    return arena_format("No regression found%s in %s.",
                        results->metadata.is_complete ? "" : " so far", count_text);
}

static void describe_verdicts(struct document *document, const struct results *results,
                              const struct change_rows *sorted_rows) {
    const struct verdict_summary regressions =
        summarize_verdict_range(sorted_rows, VERDICT_WRONG, VERDICT_LARGER);
    const struct verdict_summary improvements =
        summarize_verdict_range(sorted_rows, VERDICT_FASTER, VERDICT_SMALLER);
    append_format(&document->verdict, "%s",
                  regressions.worst_row
                      ? format_regression_verdict(&regressions, sorted_rows->count)
                      : format_no_regression_verdict(results, sorted_rows));
    if (!improvements.best_row)
        return;
    const char *improvement_text =
        arena_format("The new side is better in %s. At best, %s.",
                     format_workload_count(improvements.row_count, sorted_rows->count),
                     describe_change(improvements.best_row));
    if (regressions.worst_row)
        append_format(&document->details, "\n%s", improvement_text);
    else
        append_format(&document->verdict, " %s", improvement_text);
}

/* A skipped workload was never run, so the tables omit it. */
static bool is_skipped_row(const struct change_row *row) {
    return row->change.verdict == VERDICT_IDENTICAL ||
           row->comparison->contract == CONTRACT_VIOLATED;
}

static void add_changes_section(struct document *document, const struct results *results) {
    const struct change_rows sorted_rows = sort_changes_by_severity(&results->comparisons, true);
    struct table table = create_change_table();
    FOR_EACH (row, sorted_rows)
        if (!is_skipped_row(row) &&
            (row->change.verdict <= VERDICT_ACCEPTED || is_improvement(row->change.verdict)))
            add_change_row(&table, row);
    free(sorted_rows.items);
    add_section(document, "Changes", "Each regression and improvement, worst first.", table);
}

static bool has_several_engines(const struct change_rows *rows) {
    FOR_EACH (row, *rows)
        if (!strings_equal(row->comparison->engine, rows->items->comparison->engine))
            return true;
    return false;
}

static const char *format_workloads_caption(const struct results *results) {
    if (results->kind->has_no_paired_samples)
        return "Medians of each run.";
    if (results->metadata.metric == METRIC_INSTRUCTIONS)
        return "The instructions of one replay on each side, and then the change in each other "
               "measure.";
    return arena_format(
        "The time on each side, and then the change in any other measure. A time covers %s. "
        "An interval is the range in which the true change lies. In %s comparisons of 100, "
        "every interval is right, apart from those that a note calls a range.",
        results->metadata.timed_scope, results->metadata.format_version == 1 ? "95" : "99");
}

static void add_workloads_section(struct document *document, const struct results *results,
                                  const struct change_rows *sorted_rows) {
    const bool has_engine_column = has_several_engines(sorted_rows);
    struct table table = create_change_table();
    FOR_EACH (row, *sorted_rows) {
        if (is_skipped_row(row))
            continue;
        add_workload_row(&table, row->comparison);
        if (has_engine_column)
            table_set(&table, "engine", "%s", row->comparison->engine);
    }
    add_section(document, "Workloads, worst first", format_workloads_caption(results), table);
}

static const char *get_digest_caption(const struct results *results,
                                      const struct change_rows *sorted_rows) {
    if (results->kind->has_no_paired_samples)
        return "Medians of each run.";
    if (results->metadata.metric != METRIC_TIME)
        return "Instructions of one replay.";
    if (summarize_verdict(sorted_rows, VERDICT_UNDECIDED).row_count > 0)
        return "The true change lies in the interval, unless the samples were too few.";
    return "The true change lies in the interval.";
}

/* Shows the worst rows and the best row. Two stored runs have no ratios to rank the rows by, so
 * their digest is longer. */
static void add_digest_section(struct document *document, const struct results *results,
                               const struct change_rows *sorted_rows) {
    const bool has_ratios = !results->kind->has_no_paired_samples;
    const bool has_engine_column = has_several_engines(sorted_rows);
    const size_t max_row_count = has_ratios ? 5 : 12;
    const struct change_row *best_row =
        summarize_verdict_range(sorted_rows, VERDICT_FASTER, VERDICT_SMALLER).best_row;
    if (!best_row)
        best_row = summarize_verdict_range(sorted_rows, VERDICT_PROVISIONAL, VERDICT_SAME).best_row;
    struct table table = create_change_table();
    FOR_EACH (row, *sorted_rows) {
        if (is_skipped_row(row) || (table.row_count >= max_row_count && row != best_row))
            continue;
        add_summary_row(&table, row->comparison);
        if (has_engine_column)
            table_set(&table, "engine", "%s", row->comparison->engine);
    }
    const char *title = "The worst workloads";
    if (table.row_count == sorted_rows->count)
        title = "Each workload";
    else if (!has_ratios)
        title = "The first workloads";
    else if (table.row_count > max_row_count)
        title = "The worst workloads, and the best";
    add_section(document, title, get_digest_caption(results, sorted_rows), table)->level =
        LEVEL_DIGEST;
}

static const char *format_hunt_summary(const struct results *results) {
    const size_t finding_count = results->findings.count;
    return arena_format("A hunt through %.0f recipes made %s finding%s.",
                        fmax(results->metadata.hunted_recipe_count, 0),
                        finding_count ? arena_format("%zu", finding_count) : "no",
                        get_plural_suffix(finding_count));
}

void describe_hunt(struct document *document, const struct results *results) {
    const struct metadata *metadata = &results->metadata;
    document->title = arena_format("Hunt in %s, against %s", metadata->sides[NEW].label,
                                   metadata->sides[BASE].label);
    if (results->findings.count > 0)
        start_verdict_with_finding(document, results);
    append_format(&document->verdict, "%s", format_hunt_summary(results));
    add_changes_section(document, results);
    document->command = metadata->command;
}

static const char *format_footnote(const struct metadata *metadata) {
    const char *toolchain =
        strings_equal(metadata->compiler, "unknown")
            ? ""
            : arena_format(", with %s and the flags %s", metadata->compiler, metadata->flags);
    return arena_format("Measured on %s (%s)%s.", metadata->processor, metadata->system, toolchain);
}

void describe_comparison(struct document *document, const struct results *results) {
    const struct metadata *metadata = &results->metadata;
    const struct change_rows sorted_rows = sort_changes_by_severity(&results->comparisons, false);
    document->title =
        arena_format("%s against %s", metadata->sides[NEW].label, metadata->sides[BASE].label);
    describe_verdicts(document, results, &sorted_rows);
    describe_caveats(document, results, &sorted_rows);
    describe_suite_mean(document, results);
    if (metadata->hunted_recipe_count >= 0)
        append_format(&document->details, "\n%s", format_hunt_summary(results));

    add_digest_section(document, results, &sorted_rows);
    describe_causes(document, results);
    if (!*document->cause && results->findings.count == 0 && sorted_rows.count > 0 &&
        sorted_rows.items->change.verdict == VERDICT_SLOWER)
        append_format(&document->cause, "These results name no cause for the slowdown.");
    add_changes_section(document, results);
    add_mean_section(document, results);
    add_workloads_section(document, results, &sorted_rows);
    FOR_EACH (section, document->sections)
        if (section->level != LEVEL_DIGEST)
            section->level = LEVEL_DETAIL;

    document->has_limited_summary = true;
    if (*metadata->command)
        document->footnote = format_footnote(metadata);
    document->command = metadata->command;
    free(sorted_rows.items);
}
