/* Builds the tables that list every LLVM release of a run. */
#include "report/release_tables.h"

#include "report/analysis.h"
#include "report/changes.h"
#include "report/mean_table.h"
#include "results/release_run.h"

#include <stdlib.h>

static void add_matrix_workloads(struct release_matrix *matrix, bool selects_shapes) {
    FOR_EACH (row, matrix->results->measurements)
        if (row->key.phase == matrix->phase &&
            strings_equal(row->key.engine, matrix->engines.items[0]) &&
            is_shape(&row->key.workload) == selects_shapes)
            LIST_ADD(matrix->workloads, row->key.workload);
}

struct release_matrix release_matrix_create(const struct results *results) {
    struct release_matrix matrix = {
        .results = results, .phase = get_primary_phase(results), .engines = list_engines(results)};
    FOR_EACH (row, results->measurements)
        if (row->role != ROLE_REFERENCE)
            strings_intern(&matrix.stock_engines, row->key.engine);
    add_matrix_workloads(&matrix, false);
    add_matrix_workloads(&matrix, true);
    return matrix;
}

void release_matrix_free(struct release_matrix *matrix) {
    strings_free(&matrix->engines);
    strings_free(&matrix->stock_engines);
    free(matrix->workloads.items);
}

const struct measurement *release_matrix_find(const struct release_matrix *matrix,
                                              const struct workload_id *workload,
                                              const char *engine_name) {
    return find_measurement(matrix->results, workload, matrix->phase, engine_name);
}

/* Whether the reference engine finished `workload`, and every engine has a cost or a bound. */
static bool has_all_ratios(const struct release_matrix *matrix,
                           const struct workload_id *workload) {
    const struct measurement *reference_row =
        release_matrix_find(matrix, workload, get_reference_engine(matrix->results));
    if (!reference_row || reference_row->status != STATUS_OK)
        return false;
    FOR_EACH (engine_name, matrix->engines)
        if (!*format_cost(release_matrix_find(matrix, workload, *engine_name)))
            return false;
    return true;
}

/* All engines are averaged over the same workloads, so that their means are comparable. */
static void add_engine_means(struct table *table, const struct release_matrix *matrix,
                             bool selects_shapes) {
    const enum metric metric = matrix->results->metadata.metric;
    struct ratio_summary *summaries = allocate_array(matrix->engines.count, sizeof *summaries);
    FOR_EACH (workload, matrix->workloads) {
        if (is_shape(workload) != selects_shapes || !has_all_ratios(matrix, workload))
            continue;
        for (size_t i = 0; i < matrix->engines.count; i++) {
            const struct engine_ratio engine_ratio = compute_reference_ratio(
                matrix->results, release_matrix_find(matrix, workload, matrix->engines.items[i]),
                matrix->phase);
            if (*engine_ratio.pair_label)
                summaries[i].engine_pair = engine_ratio.pair_label;
            ratio_summary_add(&summaries[i], engine_ratio.ratio);
        }
    }
    FOR_EACH_IN_ARRAY (summary, summaries, matrix->engines.count)
        add_mean_row(table, selects_shapes ? "shapes" : "traces",
                     format_measure(matrix->phase, metric, true), metric, summary);
    free(summaries);
}

struct table create_release_mean_table(const struct release_matrix *matrix) {
    struct table table = create_mean_table();
    add_engine_means(&table, matrix, false);
    add_engine_means(&table, matrix, true);
    return table;
}

static struct table create_table_with_engine_columns(const struct release_matrix *matrix,
                                                     const char *first_column) {
    struct table table = table_create(first_column);
    FOR_EACH (engine_name, matrix->engines)
        strings_add(&table.columns, "%s", *engine_name);
    return table;
}

struct table create_release_cost_table(const struct release_matrix *matrix) {
    struct table table = create_table_with_engine_columns(matrix, "workload");
    strings_add(&table.columns, "status");
    FOR_EACH (workload, matrix->workloads) {
        table_add_row(&table);
        table_set(&table, "workload", "%s", get_workload_label(workload));
        table_set_link(&table, get_workload_label(workload));
        const char *status_list = "";
        FOR_EACH (engine_name, matrix->engines) {
            const struct measurement *row = release_matrix_find(matrix, workload, *engine_name);
            table_set(&table, *engine_name, "%s", format_cost(row));
            if (row && row->status != STATUS_OK && row->status != STATUS_SKIPPED)
                status_list = arena_format("%s%s%s: %s", status_list, *status_list ? "; " : "",
                                           row->key.engine, status_names[row->status]);
        }
        table_set(&table, "status", "%s", status_list);
    }
    return table;
}

/* A shape gets one row if it has several sizes, which are consecutive in `matrix->workloads`. */
struct table create_release_exponent_table(const struct release_matrix *matrix) {
    struct table table = create_table_with_engine_columns(matrix, "shape");
    const char *last_shape_name = "";
    for (size_t i = 1; i < matrix->workloads.count; i++) {
        const struct workload_id *workload = &matrix->workloads.items[i];
        if (!strings_equal(workload->name, matrix->workloads.items[i - 1].name) ||
            strings_equal(workload->name, last_shape_name))
            continue;
        last_shape_name = workload->name;
        table_add_row(&table);
        table_set(&table, "shape", "%s", workload->name);
        FOR_EACH (engine_name, matrix->engines) {
            const struct result_key key = {*workload, matrix->phase, .engine = *engine_name};
            const struct growth_fits growth = fit_growth(matrix->results, &key);
            table_set_number(&table, *engine_name, 2, fit_get_exponent(&growth.value));
        }
    }
    return table;
}

struct table create_release_status_table(const struct release_matrix *matrix) {
    struct table table = table_create("workload,releases,status");
    FOR_EACH (workload, matrix->workloads) {
        const char *previous_status = "", *engine_list = "";
        FOR_EACH (engine_name, matrix->engines) {
            const struct measurement *row = release_matrix_find(matrix, workload, *engine_name);
            if (!row || row->status == STATUS_OK)
                continue;
            const char *status = format_failure(status_names[row->status], row->note);
            if (strings_equal(status, previous_status)) {
                engine_list = arena_format("%s, %s", engine_list, row->key.engine);
            } else {
                table_add_row(&table);
                engine_list = row->key.engine;
            }
            table_set(&table, "workload", "%s", get_workload_label(&row->key.workload));
            table_set(&table, "releases", "%s", engine_list);
            table_set(&table, "status", "%s", status);
            previous_status = status;
        }
    }
    return table;
}
