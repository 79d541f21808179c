/* Builds the document for a run. */
#include "report/analysis.h"
#include "report/changes.h"
#include "report/engine_means.h"
#include "report/releases.h"
#include "report/report.h"
#include "report/run_tables.h"

#include <math.h>

/* The statuses of a run's rows in its primary phase. */
struct status_summary {
    size_t row_count, leak_count, status_counts[STATUS_COUNT];
    bool has_checked_answer, has_contract_violation;
    struct strings timed_out_engines;

    /* The first contract violation, or else the first system failure, or null. */
    const struct measurement *failed_row;

    /* The first skipped row, or null if a timeout or failure precedes it and so explains it. */
    const struct measurement *skipped_row;
};

static void add_row_status(struct status_summary *summary, const struct measurement *row) {
    summary->row_count++;
    summary->status_counts[row->status]++;
    if (row->leaked_bytes > 0)
        summary->leak_count++;

    if (row->status == STATUS_OK) {
        if (row->role != ROLE_BASELINE)
            summary->has_checked_answer = true;
    } else if (row->status == STATUS_TIMEOUT) {
        strings_intern(&summary->timed_out_engines, row->key.engine);
    } else if (row->status == STATUS_SKIPPED) {
        if (!summary->skipped_row && !summary->failed_row && summary->timed_out_engines.count == 0)
            summary->skipped_row = row;
    } else if (is_contract_violation(row->status) && !summary->has_contract_violation) {
        summary->failed_row = row;
        summary->has_contract_violation = true;
    } else if (!summary->failed_row) {
        summary->failed_row = row;
    }
}

static void describe_unfinished_rows(struct document *document, const struct results *results,
                                     const struct status_summary *summary) {
    const struct measurement *failed_row = summary->failed_row;
    if (failed_row && results->findings.count == 0)
        append_format(&document->cause, "%sCause: %s on %s: %s.", *document->cause ? "\n" : "",
                      failed_row->key.engine, get_workload_label(&failed_row->key.workload),
                      format_failure(status_names[failed_row->status], failed_row->note));

    const struct strings *engines = &summary->timed_out_engines;
    if (engines->count > 0)
        append_format(&document->details, "\nOut of time: %s.",
                      join_words((const char *const *)engines->items, engines->count, " and "));

    const struct measurement *skipped_row = summary->skipped_row;
    const size_t skipped_count = summary->status_counts[STATUS_SKIPPED];
    if (skipped_row)
        append_format(&document->details, "\nNot measured: %s on %s (%s)%s.",
                      skipped_row->key.engine, get_workload_label(&skipped_row->key.workload),
                      format_failure(status_names[STATUS_SKIPPED], skipped_row->note),
                      skipped_count > 1 ? arena_format(", and %zu more", skipped_count - 1) : "");
}

/* After a contract violation, the verdict omits `performance_text` and has only the counts. */
static void append_verdict(struct document *document, const struct status_summary *summary,
                           const char *performance_text) {
    static const char *const phrases[STATUS_COUNT] = {[STATUS_TIMEOUT] = "timed out",
                                                      [STATUS_CRASHED] = "crashed",
                                                      [STATUS_WRONG] = "gave a wrong answer",
                                                      [STATUS_REJECTED] = "rejected a valid call",
                                                      [STATUS_SKIPPED] = "skipped",
                                                      [STATUS_OUT_OF_MEMORY] = "ran out of memory",
                                                      [STATUS_KILLED] = "stopped by the system"};
    const size_t *status_counts = summary->status_counts;
    if (summary->row_count > 0 && status_counts[STATUS_OK] + status_counts[STATUS_TIMEOUT] == 0)
        performance_text = "Nothing was measured. ";
    if (!summary->has_contract_violation)
        append_format(&document->verdict, "%s", performance_text);
    append_format(&document->verdict, "%zu measurement%s", summary->row_count,
                  get_plural_suffix(summary->row_count));
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        if (status_counts[status] > 0 && phrases[status])
            append_format(&document->verdict, ", %zu %s", status_counts[status], phrases[status]);
    if (summary->leak_count > 0)
        append_format(&document->verdict, ", %zu leaked memory", summary->leak_count);
    if (!summary->has_contract_violation)
        append_format(&document->verdict, "; %s",
                      summary->has_checked_answer ? "no wrong answer" : "no answer was checked");
    append_format(&document->verdict, ".");
}

static void describe_statuses(struct document *document, const struct results *results,
                              const char *performance_text) {
    const enum phase phase = get_primary_phase(results);
    struct status_summary summary = {};
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase)
            add_row_status(&summary, row);
    describe_unfinished_rows(document, results, &summary);
    append_verdict(document, &summary, performance_text);
    strings_free(&summary.timed_out_engines);
}

/* Returns the geometric mean of `emits_per_s` in `phase`, or NaN with fewer than two rates. */
static double compute_mean_rate(const struct results *results, enum phase phase) {
    struct geometric_mean mean = {};
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase)
            mean_add(&mean, (struct estimate){row->emits_per_s, NAN, NAN});
    return mean.term_count > 1 ? mean_get(&mean).median : (double)NAN;
}

static const char *describe_mean_rates(const struct results *results) {
    const double warm_nodes_per_s = compute_mean_rate(results, PHASE_WARM);
    const double cold_nodes_per_s = compute_mean_rate(results, PHASE_COLD);
    if (!(warm_nodes_per_s > 0))
        return "";
    const char *cold_text =
        cold_nodes_per_s > 0 ? arena_format(", and %.3g million when cold", cold_nodes_per_s / 1e6)
                             : "";
    return arena_format("In geometric mean, %s handles %.3g million nodes a second when warm%s. ",
                        get_reference_engine(results), warm_nodes_per_s / 1e6, cold_text);
}

static bool has_phase(const struct results *results, enum phase phase) {
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase)
            return true;
    return false;
}

static const char *format_title(const struct metadata *metadata) {
    if (*metadata->source)
        return arena_format("Benchmark of %s", metadata->source);
    return arena_format("Benchmark of %.12s%s", metadata->commit,
                        metadata->is_dirty ? " with edits" : "");
}

static void describe_graph_engines(struct document *document, const struct results *results,
                                   const struct strings *engines) {
    const bool has_several_engines = engines->count > 1;
    document->title = format_title(&results->metadata);
    const char *performance_text = has_several_engines
                                       ? describe_engine_means(document, results, engines)
                                       : describe_mean_rates(results);
    if (has_several_engines && has_phase(results, PHASE_SIMPLIFY))
        append_format(&document->details,
                      "\nLLVM's time includes the work that ORC does before it takes its lock.");
    describe_statuses(document, results, performance_text);
    add_growth_section(document, results, has_several_engines);
    add_throughput_section(document, results, has_several_engines);
}

void describe_run(struct document *document, const struct results *results) {
    struct strings engines = list_engines(results);
    add_run_digest_section(document, results, &engines);
    if (compares_releases(results))
        describe_statuses(document, results, describe_releases(document, results));
    else
        describe_graph_engines(document, results, &engines);
    strings_free(&engines);
}
