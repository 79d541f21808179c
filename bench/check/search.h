/* Searches for a workload on which an engine violates the contract. */
#ifndef SEARCH_H
#define SEARCH_H

#include "check/finding.h"

struct search_plan {
    const struct suite *workloads; /* limited to half of `budget_s`; may be null */
    bool is_suite_only;            /* run only `workloads`, each with the full timeout */
    uint64_t seed;
    size_t round_count; /* of random tests; SIZE_MAX to run until `budget_s` is spent */
    double budget_s;
};

struct search_counts {
    size_t case_count, workload_count, random_test_count, operation_count, too_slow_count;
    size_t scaled_down_count;            /* workloads that passed only at a smaller size */
    const char *first_scaled_down_label; /* the label of the first such workload, or null */
};

/* Returns the first engine failure, and adds to `counts`. A system failure exits the process. */
struct engine_failure search_for_failure(const struct engine_under_test *target,
                                         const struct search_plan *plan,
                                         struct search_counts *counts);

/* Returns a sentence about the scaled-down workloads. `counts` must have at least one. */
const char *describe_scaled_down_workloads(const struct search_counts *counts);

/* Runs a deterministic search that takes about a second. */
struct engine_failure run_quick_check(const struct engine_under_test *target);

#endif
