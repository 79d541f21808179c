/* Computes the expected results of a workload offline, in linear time, without the library's code.
 * A group becomes ready at the latest emit among the groups that it reaches, so one pass over the
 * strongly connected components finds that operation for every group. */
#ifndef EXPECTED_RESULTS_H
#define EXPECTED_RESULTS_H

#include "support/key_table.h"
#include "workloads/workload.h"

constexpr uint32_t NO_INDEX = UINT32_MAX;

/* A name is the index of a distinct key. It starts a new generation whenever it is emitted, failed
 * or forgotten after having become ready or failed. */
struct generation {
    uint32_t name_index;
    uint32_t group_index;         /* the defining group, or NO_INDEX */
    uint32_t previous_generation; /* the previous generation of the name, or NO_INDEX */
    uint32_t settling_operation;  /* the operation that reports it ready or failed, or NO_INDEX */
    bool is_failed;
    bool follows_forget; /* a forget started this generation, in the open state */
};

struct expected_results {
    struct key_table names;
    uint32_t *name_of_key;
    uint32_t *generation_of_key;  /* NO_INDEX for keys that have no effect */
    uint32_t *generation_of_name; /* the last generation of each name */
    struct generation *generations;
    size_t generation_count;
    uint32_t *component_of_group; /* by group: the root group of its strongly connected component */
    bool has_pending_fail;        /* some fail operation names a pending node */

    bool has_forget;
    bool needs_forget; /* a forgotten name is used again, or a forget must be rejected */

    /* The first key that violates the contract, or NO_INDEX, and its operation. If there is such a
     * key, the fields above are not valid. */
    uint32_t invalid_key, invalid_operation;
    bool is_defined_twice; /* if false, `invalid_key` is invalid because its node is pending */
};

struct expected_results compute_expected_results(const struct workload *workload);
void expected_results_free(struct expected_results *expected);

/* Sets `expects_rejection` on each invalid operation, and returns the expected results. They have
 * an `invalid_key` if more than `max_rejection_count` operations are invalid. Each rejection costs
 * one pass over the workload. */
struct expected_results mark_rejected_operations(struct workload *workload,
                                                 size_t max_rejection_count);

/* Returns the state of a generation after operation `operation_index`; pass NO_INDEX - 1 for the
 * final state. A `generation_index` of NO_INDEX is always open. */
wg_state get_expected_state(const struct workload *workload,
                            const struct expected_results *expected, uint32_t generation_index,
                            uint32_t operation_index);

/* Returns the group that defines the generation to which key `key_index` refers, or NO_INDEX. */
static inline uint32_t find_defining_group(const struct expected_results *expected,
                                           uint32_t key_index) {
    const uint32_t generation_index = expected->generation_of_key[key_index];
    return generation_index == NO_INDEX ? NO_INDEX
                                        : expected->generations[generation_index].group_index;
}

#endif
