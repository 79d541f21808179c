/* Builds, truncates and summarizes workloads. */
#include "workloads/workload.h"

#include <stdlib.h>

const char *const operation_names[] = {"emit", "fail", "forget"};

static inline void *grow_workload_array(void *array, size_t *capacity, size_t required_count,
                                        size_t item_size) {
    if (required_count > MAX_WORKLOAD_SIZE)
        exit_with_error(EXIT_ERROR, "a workload is limited to %zu keys, groups and operations",
                        MAX_WORKLOAD_SIZE);
    return grow_array(array, capacity, required_count, item_size);
}

void begin_operation(struct workload *workload, enum operation_kind kind, uint64_t line_number) {
    workload->operations =
        grow_workload_array(workload->operations, &workload->operation_capacity,
                            workload->operation_count + 1, sizeof *workload->operations);
    workload->operations[workload->operation_count++] =
        (struct operation){kind, (uint32_t)workload->group_count, 0, false, false, line_number};
}

void begin_group(struct workload *workload) {
    workload->groups = grow_workload_array(workload->groups, &workload->group_capacity,
                                           workload->group_count + 1, sizeof *workload->groups);
    workload->groups[workload->group_count++] = (struct group){
        (uint32_t)workload->key_count, 0, 0, (uint32_t)workload->operation_count - 1};
    workload->operations[workload->operation_count - 1].group_count++;
}

static inline uint32_t add_keys(struct workload *workload, const wg_key *keys, size_t key_count) {
    workload->keys = grow_workload_array(workload->keys, &workload->key_capacity,
                                         workload->key_count + key_count, sizeof *workload->keys);
    for (size_t i = 0; i < key_count; i++)
        workload->keys[workload->key_count + i] = keys[i];
    workload->key_count += key_count;
    return (uint32_t)key_count;
}

void add_defs(struct workload *workload, const wg_key *keys, size_t key_count) {
    workload->groups[workload->group_count - 1].def_count += add_keys(workload, keys, key_count);
}

void add_deps(struct workload *workload, const wg_key *keys, size_t key_count) {
    workload->groups[workload->group_count - 1].dep_count += add_keys(workload, keys, key_count);
}

void workload_truncate(struct workload *workload, size_t operation_count) {
    workload->operation_count = operation_count;
    workload->group_count = workload->operations[operation_count].first_group;
    workload->key_count =
        workload->group_count ? get_deps_end(&workload->groups[workload->group_count - 1]) : 0;
}

size_t count_rejections(const struct workload *workload) {
    size_t rejection_count = 0;
    for (size_t i = 0; i < workload->operation_count; i++)
        if (workload->operations[i].expects_rejection)
            rejection_count++;
    return rejection_count;
}

bool has_state_queries(const struct workload *workload) {
    for (size_t i = 0; i < workload->operation_count; i++)
        if (workload->operations[i].queries_states)
            return true;
    return false;
}

void workload_free(struct workload *workload) {
    free(workload->operations);
    free(workload->groups);
    free(workload->keys);
    *workload = (struct workload){0};
}

wg_group *make_library_groups(const struct workload *workload) {
    const struct group *groups = workload->groups;
    const wg_key *keys = workload->keys;
    wg_group *library_groups = allocate_array(workload->group_count, sizeof *library_groups);
    for (size_t i = 0; i < workload->group_count; i++)
        library_groups[i] = (wg_group){keys + groups[i].first_key, groups[i].def_count,
                                       keys + get_deps_begin(&groups[i]), groups[i].dep_count};
    return library_groups;
}

struct workload_totals compute_totals(const struct workload *workload) {
    struct workload_totals totals = {0};
    for (size_t i = 0; i < workload->operation_count; i++)
        totals.operation_counts[workload->operations[i].kind]++;
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        if (workload->operations[group->operation_index].kind != OPERATION_EMIT)
            continue;
        totals.group_count++;
        totals.def_count += group->def_count;
        totals.dep_count += group->dep_count;
    }
    return totals;
}
