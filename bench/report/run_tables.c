/* Builds the tables of a run's measurements. */
#include "report/run_tables.h"

#include "report/analysis.h"
#include "report/changes.h"
#include "results/release_run.h"

#include <math.h>

/* Returns the row with the workload and engine of `row` in `phase`, or null. */
static const struct measurement *find_phase_row(const struct results *results,
                                                const struct measurement *row, enum phase phase) {
    return find_measurement(results, &row->key.workload, phase, row->key.engine);
}

static void set_cost_cell(struct table *table, const char *column, const struct measurement *row) {
    table_set(table, column, "%s", format_cost(row));
}

static void set_phase_cells(struct table *table, const struct results *results,
                            const struct measurement *row) {
    const struct measurement *emit_row = find_phase_row(results, row, PHASE_EMIT);
    const struct measurement *resolve_row = find_phase_row(results, row, PHASE_RESOLVE);
    const double node_count = row->key.workload.size;
    const double bytes_per_node = row->peak_bytes / node_count;
    table_set_number(table, "B/node", bytes_per_node < 10 ? choose_decimals(bytes_per_node) : 0,
                     bytes_per_node);
    if (row->leaked_bytes > 0)
        table_set_number(table, "leaked B", 0, row->leaked_bytes);
    if (row->key.metric == METRIC_INSTRUCTIONS) {
        set_cost_cell(table, "instructions", row);
        table_set_rounded(table, "per node", row->value.median / node_count);
        set_cost_cell(table, "emit", emit_row);
        set_cost_cell(table, "resolve", resolve_row);
        return;
    }
    set_cost_cell(table, "warm", row);
    set_cost_cell(table, "cold", find_phase_row(results, row, PHASE_COLD));
    if (emit_row)
        table_set_rounded(table, "emit M/s", emit_row->emits_per_s / 1e6);
    if (has_resolve_rate(resolve_row))
        table_set_rounded(table, "resolve M/s", resolve_row->resolves_per_s / 1e6);
}

static void set_ratio_cells(struct table *table, const char *column,
                            struct engine_ratio engine_ratio) {
    if (!*engine_ratio.pair_label)
        return;
    table_set(table, column, "%s", format_quotient(engine_ratio.ratio));
    table_set(table, "ratio of", "%s", engine_ratio.pair_label);
}

static struct table create_throughput_table(const struct results *results, bool has_engine_column) {
    struct table table = table_create(
        "workload,nodes,engine,instructions,per node,emit,resolve,warm,±%,cold,emit M/s,"
        "resolve M/s,locked,p99,peak,B/node,leaked B,ratio,cold ratio,ratio of,status");
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != PHASE_WARM)
            continue;
        table_add_row(&table);
        table_set(&table, "workload", "%s", row->key.workload.name);
        table_set_link(&table, get_workload_label(&row->key.workload));
        table_set_number(&table, "nodes", 0, row->key.workload.size);
        if (has_engine_column)
            table_set(&table, "engine", "%s", row->key.engine);
        if (row->sample_count > 1)
            table_set_number(&table, "±%", 1,
                             50 * (row->value.high - row->value.low) / row->value.median);
        set_phase_cells(&table, results, row);
        set_cost_cell(&table, "locked", find_phase_row(results, row, PHASE_LOCKED));
        table_set(&table, "p99", "%s", format_value(row->op_p99_ns, METRIC_TIME, true));
        table_set(&table, "peak", "%s", format_byte_count(row->peak_bytes));
        set_ratio_cells(&table, "ratio", compute_reference_ratio(results, row, PHASE_WARM));
        set_ratio_cells(&table, "cold ratio", compute_reference_ratio(results, row, PHASE_COLD));
        if (row->status != STATUS_OK)
            table_set(&table, "status", "%s", format_failure(status_names[row->status], row->note));
    }
    return table;
}

static const char *describe_peak_memory(const struct results *results) {
    const struct measurement *max_row = nullptr;
    FOR_EACH (row, results->measurements)
        if (row->peak_bytes > (max_row ? max_row->peak_bytes : 0))
            max_row = row;
    if (!max_row)
        return "";
    return arena_format(
        " Peak is the most memory held at once, and B/node is that for each node. The "
        "largest peak is %s, for %s on %s.",
        format_byte_count(max_row->peak_bytes), max_row->key.engine,
        get_workload_label(&max_row->key.workload));
}

void add_throughput_section(struct document *document, const struct results *results,
                            bool has_engine_column) {
    const char *caption =
        results->metadata.metric == METRIC_INSTRUCTIONS
            ? "The instructions of one replay, and of each of its phases."
            : "Warm is the median time of a repeated replay, give or take ±%. Cold is a process's "
              "first replay. M/s is millions of nodes a second, and p99 is the time that 99 in 100 "
              "operations stay under.";
    add_section(document, "Throughput",
                arena_format("%s%s", caption, describe_peak_memory(results)),
                create_throughput_table(results, has_engine_column))
        ->level = LEVEL_DETAIL;
}

void add_growth_section(struct document *document, const struct results *results,
                        bool has_engine_column) {
    struct table table = table_create("shape,engine,exponent,loop exponent,n log n");
    struct strings visited_series = {};
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != PHASE_WARM || !is_shape(&row->key.workload))
            continue;
        const char *series_name = arena_format("%s/%s", row->key.workload.name, row->key.engine);
        if (strings_contain(&visited_series, series_name))
            continue;
        strings_add(&visited_series, "%s", series_name);
        const struct growth_fits growth = fit_growth(results, &row->key);
        if (isnan(fit_get_exponent(&growth.value)))
            continue;
        table_add_row(&table);
        table_set(&table, "shape", "%s", row->key.workload.name);
        if (has_engine_column)
            table_set(&table, "engine", "%s", row->key.engine);
        table_set_number(&table, "exponent", 2, fit_get_exponent(&growth.value));
        table_set_number(&table, "loop exponent", 2, fit_get_exponent(&growth.loop_iterations));
        /* The local exponent of n log n is 1 + 1 / ln(n), here at the geometric mean size. */
        table_set_number(&table, "n log n", 2, 1 + growth.value.point_count / growth.value.sum_x);
    }
    strings_free(&visited_series);
    add_section(document, "Growth",
                "How cost grows with size: an exponent of 1 is linear, and 2 is quadratic. The "
                "loop exponent counts iterations of the graph's loops, so unlike time it is not "
                "raised by cache misses.",
                table)
        ->level = LEVEL_DETAIL;
}

/* Returns the size of `shape` that the digest shows. It prefers a size with contract violations,
 * then the size that the most engines ran, then the largest size. */
static double select_representative_size(const struct results *results,
                                         const struct workload_id *shape) {
    constexpr double VIOLATION_SCORE = 1000;
    const enum phase phase = get_primary_phase(results);
    double best_size = 0, best_score = -INFINITY;
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != phase || !strings_equal(row->key.workload.name, shape->name))
            continue;
        double score = -1 / row->key.workload.size;
        FOR_EACH (engine_row, results->measurements) {
            if (engine_row->key.phase != phase ||
                !is_same_workload(&engine_row->key.workload, &row->key.workload))
                continue;
            if (is_contract_violation(engine_row->status))
                score += VIOLATION_SCORE;
            else if (engine_row->status != STATUS_SKIPPED)
                score += 1;
        }
        if (score > best_score) {
            best_score = score;
            best_size = row->key.workload.size;
        }
    }
    return best_size;
}

struct digest {
    const struct results *results;
    const struct strings *engines;
    enum phase phase;
    bool has_ratio_columns;
    struct table table;
};

/* Sets the cost in the column of the engine, and the ratio in the column of the engine pair. */
static void set_engine_cells(struct digest *digest, const struct measurement *row) {
    if (isnan(get_value_or_bound(row->value)))
        table_set(&digest->table, row->key.engine, "-");
    else
        set_cost_cell(&digest->table, row->key.engine, row);
    const struct engine_ratio engine_ratio =
        compute_reference_ratio(digest->results, row, PHASE_WARM);
    if (digest->has_ratio_columns && *engine_ratio.pair_label)
        table_set(&digest->table, engine_ratio.pair_label, "%s",
                  format_quotient(engine_ratio.ratio));
}

static void add_digest_row(struct digest *digest, const struct measurement *first_engine_row) {
    struct table *table = &digest->table;
    const struct workload_id *workload = &first_engine_row->key.workload;
    const bool has_several_engines = digest->engines->count > 1;
    table_add_row(table);
    table_set(table, "workload", "%s", get_workload_label(workload));
    table_set_link(table, get_workload_label(workload));
    enum status worst_status = STATUS_OK;
    FOR_EACH (engine_name, *digest->engines) {
        const struct measurement *row =
            find_measurement(digest->results, workload, digest->phase, *engine_name);
        if (!row)
            continue;
        if (has_several_engines)
            set_engine_cells(digest, row);
        if (worst_status == STATUS_OK || is_contract_violation(row->status))
            worst_status = row->status;
    }
    if (worst_status != STATUS_OK)
        table_set(table, "status", "%s", status_names[worst_status]);
    if (has_several_engines)
        return;
    set_phase_cells(table, digest->results, first_engine_row);
    if (is_shape(workload)) {
        const struct growth_fits growth = fit_growth(digest->results, &first_engine_row->key);
        table_set_number(table, "exponent", 2, fit_get_exponent(&growth.value));
    }
}

static void add_digest_rows(struct digest *digest, bool selects_shapes) {
    FOR_EACH (row, digest->results->measurements) {
        const struct workload_id *workload = &row->key.workload;
        if (row->key.phase != digest->phase || is_shape(workload) != selects_shapes ||
            !strings_equal(row->key.engine, digest->engines->items[0]))
            continue;
        if (!selects_shapes ||
            workload->size == select_representative_size(digest->results, workload))
            add_digest_row(digest, row);
    }
}

static const char *format_digest_caption(const struct digest *digest, bool has_shapes) {
    const bool is_timed = digest->results->metadata.metric == METRIC_TIME;
    if (digest->engines->count > 1)
        return arena_format("The %s of one replay.%s", is_timed ? "time" : "instructions",
                            has_shapes ? " Each shape shows one size." : "");
    const char *cost_text = is_timed ? "Warm is a repeated replay, and cold a process's first. M/s "
                                       "is millions of nodes a second."
                                     : "The instructions of one replay.";
    const char *shape_text = has_shapes ? " Each shape shows one size, and the exponent of its "
                                          "growth over all: 1 is linear, and 2 is quadratic."
                                        : "";
    return arena_format("%s B/node is peak memory.%s", cost_text, shape_text);
}

void add_run_digest_section(struct document *document, const struct results *results,
                            const struct strings *engines) {
    struct digest digest = {
        .results = results,
        .engines = engines,
        .phase = get_primary_phase(results),
        .has_ratio_columns = !compares_releases(results),
        .table = table_create("workload,instructions,per node,emit,resolve,warm,cold,emit M/s,"
                              "resolve M/s,B/node,leaked B,exponent")};
    struct strings *columns = &digest.table.columns;
    FOR_EACH (engine_name, *engines)
        strings_intern(columns, *engine_name);
    FOR_EACH (row, results->measurements)
        if (row->key.phase == PHASE_WARM)
            strings_intern(columns, compute_reference_ratio(results, row, PHASE_WARM).pair_label);
    strings_intern(columns, "status");

    add_digest_rows(&digest, true);
    const bool has_shapes = digest.table.row_count > 0;
    add_digest_rows(&digest, false);
    add_section(document, "Workloads", format_digest_caption(&digest, has_shapes), digest.table)
        ->level = LEVEL_DIGEST;
}
