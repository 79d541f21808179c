/* Determines which capabilities of an engine a workload requires. */
#include "sampling/image.h"

/* Returns the mask of capabilities required by emits whose defs differ in their container, or in
 * whether the emit fails them. */
static unsigned get_emit_capabilities(const struct workload *workload,
                                      const struct expected_results *expected_results) {
    unsigned required_mask = 0;
    uint32_t operation_index = NO_INDEX;
    uint64_t first_def_container = 0;
    bool is_first_def_failed = false;
    for (size_t i = 0; i < workload->group_count; i++) {
        const struct group *group = &workload->groups[i];
        const struct operation *operation = &workload->operations[group->operation_index];
        if (operation->kind != OPERATION_EMIT || operation->expects_rejection)
            continue;
        for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group);
             key_index++) {
            const struct generation *generation =
                &expected_results->generations[expected_results->generation_of_key[key_index]];
            const bool is_failed =
                generation->is_failed && generation->settling_operation == group->operation_index;
            if (operation_index != group->operation_index) {
                operation_index = group->operation_index;
                first_def_container = workload->keys[key_index].container;
                is_first_def_failed = is_failed;
            }
            if (workload->keys[key_index].container != first_def_container)
                required_mask |= 1U << CAPABILITY_SPAN_CONTAINERS;
            if (is_failed != is_first_def_failed)
                required_mask |= 1U << CAPABILITY_PARTIAL_FAILURE;
        }
    }
    return required_mask;
}

unsigned get_required_capabilities(const struct workload *workload,
                                   const struct expected_results *expected_results) {
    const bool has_queries = has_state_queries(workload);
    unsigned required_mask = get_emit_capabilities(workload, expected_results);
    if (expected_results->has_pending_fail)
        required_mask |= 1U << CAPABILITY_FAIL_PENDING;
    if (has_queries)
        required_mask |= 1U << CAPABILITY_STATES;
    if (expected_results->needs_forget || (expected_results->has_forget && has_queries))
        required_mask |= 1U << CAPABILITY_FORGET;
    if (count_rejections(workload) > 0)
        required_mask |= 1U << CAPABILITY_REJECT;
    return required_mask;
}

enum capability find_missing_capability(const struct description *description,
                                        unsigned required_mask) {
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++)
        if (required_mask & 1U << capability && !description->capabilities[capability])
            return capability;
    return CAPABILITY_COUNT;
}
