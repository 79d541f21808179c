/* Compares each engine of a run with the reference engine, by geometric means. */
#include "report/engine_means.h"

#include "report/analysis.h"
#include "report/changes.h"
#include "report/mean_table.h"

#include <math.h>
#include <stdlib.h>

/* Returns the label of the set that contains `workload`. */
typedef const char *set_label_function(const struct workload_id *workload);

/* Groups shapes by size, and traces by family. */
static const char *format_set_label(const struct workload_id *workload) {
    if (is_shape(workload))
        return arena_format("shapes of %.0f nodes", workload->size);
    if (strings_equal(workload->family, "trace"))
        return "traces";
    return arena_format("%s traces", workload->family);
}

static const char *get_workload_kind(const struct workload_id *workload) {
    return is_shape(workload) ? "shape" : "trace";
}

/* Summarizes the ratios of the engine of `member_row`, over the workloads that `get_set_label`
 * puts in the same set as the workload of `member_row`. */
static struct ratio_summary summarize_set(const struct results *results,
                                          const struct measurement *member_row,
                                          set_label_function *get_set_label, enum phase phase) {
    struct ratio_summary summary = {};
    const char *set_label = get_set_label(&member_row->key.workload);
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != PHASE_WARM ||
            !strings_equal(row->key.engine, member_row->key.engine) ||
            !strings_equal(get_set_label(&row->key.workload), set_label))
            continue;
        const struct engine_ratio engine_ratio = compute_reference_ratio(results, row, phase);
        if (*engine_ratio.pair_label)
            summary.engine_pair = engine_ratio.pair_label;
        ratio_summary_add(&summary, engine_ratio.ratio);
    }
    return summary;
}

static bool is_ratio_row(const struct results *results, const struct measurement *row,
                         const char *engine_name) {
    return row->key.phase == PHASE_WARM && strings_equal(row->key.engine, engine_name) &&
           *compute_reference_ratio(results, row, PHASE_WARM).pair_label;
}

static void add_set_row(struct table *table, const struct results *results,
                        const struct measurement *member_row, enum phase phase) {
    const struct ratio_summary summary =
        summarize_set(results, member_row, format_set_label, phase);
    add_mean_row(table, format_set_label(&member_row->key.workload),
                 format_measure(phase, member_row->key.metric, true), member_row->key.metric,
                 &summary);
}

static void add_engine_rows(struct table *table, const struct results *results,
                            const char *engine_name) {
    struct strings visited_sets = {};
    FOR_EACH (row, results->measurements) {
        if (!is_ratio_row(results, row, engine_name))
            continue;
        const char *set_label = format_set_label(&row->key.workload);
        if (strings_contain(&visited_sets, set_label))
            continue;
        strings_add(&visited_sets, "%s", set_label);
        add_set_row(table, results, row, PHASE_WARM);
        add_set_row(table, results, row, PHASE_COLD);
    }
    strings_free(&visited_sets);
}

/* Describes the reference engine's cost relative to the engine of `row`, without an interval. For
 * a peer, `mean` is peer / reference and must be inverted. */
static const char *describe_reference_cost(struct geometric_mean mean,
                                           const struct measurement *row) {
    double log_sum = mean.log_sums.median;
    if (row->role != ROLE_BASELINE) {
        log_sum = -log_sum;
        mean = (struct geometric_mean){mean.term_count, .has_lower_bound = mean.has_upper_bound,
                                       .has_upper_bound = mean.has_lower_bound};
    }
    mean.log_sums = (struct estimate){log_sum, log_sum, log_sum};
    return describe_mean(&mean, row->key.metric);
}

struct engine_comparison {
    const char *sentence; /* empty if the engine has no ratio */
    double peer_ratio;    /* mean warm cost of peer / reference; INFINITY for a baseline engine */
};

/* Compares on the traces, or on the shapes if no trace has a ratio. */
static struct engine_comparison compare_with_reference(const struct results *results,
                                                       const char *engine_name) {
    const struct measurement *member_row = nullptr;
    FOR_EACH (row, results->measurements)
        if (is_ratio_row(results, row, engine_name) &&
            (!member_row || !is_shape(&row->key.workload)))
            member_row = row;
    if (!member_row)
        return (struct engine_comparison){"", INFINITY};

    const struct geometric_mean warm_mean =
        summarize_set(results, member_row, get_workload_kind, PHASE_WARM).mean;
    const struct geometric_mean cold_mean =
        summarize_set(results, member_row, get_workload_kind, PHASE_COLD).mean;
    const char *cost_text = describe_reference_cost(warm_mean, member_row);
    if (cold_mean.term_count == warm_mean.term_count)
        cost_text = arena_format("%s when warm, and %s when cold", cost_text,
                                 describe_reference_cost(cold_mean, member_row));
    const char *sentence = arena_format(
        "Against %s on %zu %s%s, %s %s.", engine_name, warm_mean.term_count,
        get_workload_kind(&member_row->key.workload), get_plural_suffix(warm_mean.term_count),
        get_reference_engine(results), cost_text);
    if (member_row->role == ROLE_BASELINE)
        return (struct engine_comparison){sentence, INFINITY};
    return (struct engine_comparison){sentence, get_value_or_bound(mean_get(&warm_mean))};
}

const char *describe_engine_means(struct document *document, const struct results *results,
                                  const struct strings *engines) {
    struct table table = create_mean_table();
    struct engine_comparison *comparisons = allocate_array(engines->count, sizeof *comparisons);
    const struct engine_comparison *fastest_peer = nullptr;
    for (size_t i = 0; i < engines->count; i++) {
        add_engine_rows(&table, results, engines->items[i]);
        comparisons[i] = compare_with_reference(results, engines->items[i]);
        if (*comparisons[i].sentence &&
            (!fastest_peer || comparisons[i].peer_ratio < fastest_peer->peer_ratio))
            fastest_peer = &comparisons[i];
    }
    FOR_EACH_IN_ARRAY (comparison, comparisons, engines->count)
        if (comparison != fastest_peer && *comparison->sentence)
            append_format(&document->details, "\n%s", comparison->sentence);
    if (table.row_count > 0)
        append_format(&document->details,
                      "\nEach ratio against another engine is a geometric mean.");
    add_section(document, "Geometric means",
                "One engine's cost divided by another's. A sign such as > means that an engine ran "
                "out of time, so the true ratio lies beyond this one.",
                table)
        ->level = LEVEL_DETAIL;
    const char *sentence = fastest_peer ? arena_format("%s ", fastest_peer->sentence) : "";
    free(comparisons);
    return sentence;
}
