/* Builds the tables that list every LLVM release of a run. */
#ifndef RELEASE_TABLES_H
#define RELEASE_TABLES_H

#include "report/render/document.h"

/* A run's measurements in its primary phase, indexed by workload and engine. */
struct release_matrix {
    const struct results *results;
    enum phase phase;
    struct strings engines;
    struct strings stock_engines;       /* the releases that use LLVM's graph */
    LIST(struct workload_id) workloads; /* traces, then shapes */
};

struct release_matrix release_matrix_create(const struct results *results);
void release_matrix_free(struct release_matrix *matrix);

/* Returns null if there is no such measurement. */
const struct measurement *release_matrix_find(const struct release_matrix *matrix,
                                              const struct workload_id *workload,
                                              const char *engine_name);

struct table create_release_mean_table(const struct release_matrix *matrix);
struct table create_release_cost_table(const struct release_matrix *matrix);
struct table create_release_exponent_table(const struct release_matrix *matrix);

/* Lists the measurements whose status is not STATUS_OK. Consecutive engines with the same status
 * on a workload share a row. */
struct table create_release_status_table(const struct release_matrix *matrix);

#endif
