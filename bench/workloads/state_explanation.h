/* Explains why a node is in its state, based on a workload's expected results. */
#ifndef STATE_EXPLANATION_H
#define STATE_EXPLANATION_H

#include "workloads/expected_results.h"

/* The suffix of the explanation for a node that a fail operation named while it was open. */
constexpr char DIRECT_FAILURE_SUFFIX[] = ", which names it";

extern const char *const state_names[4];

/* Returns the generation of name `name_index` after operation `operation_index`, or NO_INDEX. */
uint32_t find_generation(const struct workload *workload, const struct expected_results *expected,
                         uint32_t name_index, uint32_t operation_index);

/* Describes the state of a generation after operation `operation_index`, such as
 * "pending: 0:1 -> 0:6, which is open". The path is a shortest one, and is abbreviated if it has
 * more than `max_path_length` nodes. */
const char *explain_state(const struct workload *workload, const struct expected_results *expected,
                          uint32_t generation_index, uint32_t operation_index,
                          size_t max_path_length);

#endif
