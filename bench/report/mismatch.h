/* Describes how an engine's actual result on a shrunk trace differs from the expected result. */
#ifndef MISMATCH_H
#define MISMATCH_H

#include "results/results.h"
#include "workloads/expected_results.h"

/* Returns a clause such as "after operation 1 (emit b), node a should be reported ready, but toy
 * does not report it". `is_listed` says that the report lists the trace, which defines the short
 * names; otherwise the clause identifies nodes by their keys. */
const char *describe_mismatch(const struct workload *workload,
                              const struct expected_results *expected,
                              const struct finding *finding, bool is_listed);

/* Returns the expected state of a node after an operation, such as "ready". */
const char *get_expected_state_name(const struct workload *workload,
                                    const struct expected_results *expected, uint32_t name_index,
                                    uint32_t operation_index);

#endif
