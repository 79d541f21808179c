/* Finds and formats the dependence path that determines a node's state. */
#include "workloads/state_explanation.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const state_names[] = {"open", "pending", "ready", "failed"};

uint32_t find_generation(const struct workload *workload, const struct expected_results *expected,
                         uint32_t name_index, uint32_t operation_index) {
    uint32_t latest_generation = NO_INDEX; /* a later generation has a higher index */
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        if (group->operation_index > operation_index)
            break;
        for (uint32_t key_index = group->first_key; key_index < get_deps_end(group); key_index++) {
            const uint32_t generation_index = expected->generation_of_key[key_index];
            if (expected->name_of_key[key_index] != name_index || generation_index == NO_INDEX)
                continue;
            if (latest_generation == NO_INDEX || generation_index > latest_generation)
                latest_generation = generation_index;
        }
    }
    return latest_generation;
}

/* A search along dependences, in the graph as it is after operation `operation_index`. It passes
 * through generations in `path_state` to an open generation or to the origin of a failure. */
struct path_search {
    const struct workload *workload;
    const struct expected_results *expected;
    uint32_t operation_index;
    wg_state path_state, target_state;
};

static wg_state get_state(const struct path_search *search, uint32_t generation_index) {
    return get_expected_state(search->workload, search->expected, generation_index,
                              search->operation_index);
}

static bool is_target(const struct path_search *search, uint32_t generation_index) {
    const struct generation *generation = &search->expected->generations[generation_index];
    return get_state(search, generation_index) == search->target_state &&
           (search->target_state == WG_OPEN || generation->group_index == NO_INDEX ||
            generation->settling_operation < search->operation_index);
}

/* Searches breadth first. Fills `path` from the target back to `start_generation`, and returns the
 * path's length, or 0 if no target is reachable. */
static size_t find_shortest_path(const struct path_search *search, uint32_t start_generation,
                                 uint32_t *path) {
    const struct expected_results *expected = search->expected;
    uint32_t *const queue = path;
    /* By generation: the index of its predecessor plus 1, or 0 if it has not been reached. */
    uint32_t *predecessors = allocate_array(expected->generation_count, sizeof *predecessors);
    bool *is_expanded = allocate_array(search->workload->group_count, sizeof *is_expanded);
    size_t head_index = 0, tail_index = 0, path_length = 0;
    queue[tail_index++] = start_generation;
    predecessors[start_generation] = start_generation + 1;
    for (; head_index < tail_index && !is_target(search, queue[head_index]); head_index++) {
        const uint32_t generation_index = queue[head_index];
        const uint32_t group_index = expected->generations[generation_index].group_index;
        if (get_state(search, generation_index) != search->path_state || is_expanded[group_index])
            continue;
        is_expanded[group_index] = true;
        const struct group *group = &search->workload->groups[group_index];
        for (uint32_t i = get_deps_begin(group); i < get_deps_end(group); i++) {
            const uint32_t dep_generation = expected->generation_of_key[i];
            if (predecessors[dep_generation] == 0) {
                predecessors[dep_generation] = generation_index + 1;
                queue[tail_index++] = dep_generation;
            }
        }
    }
    if (head_index < tail_index) {
        for (uint32_t i = queue[head_index]; i != start_generation; i = predecessors[i] - 1)
            path[path_length++] = i;
        path[path_length++] = start_generation;
    }
    free(is_expanded);
    free(predecessors);
    return path_length;
}

/* Returns "" if there is no path, or if `start_generation` is itself a target. */
static const char *format_path(const struct path_search *search, uint32_t start_generation,
                               size_t max_path_length) {
    const struct expected_results *expected = search->expected;
    uint32_t *path = allocate_array(expected->generation_count, sizeof *path);
    const size_t path_length = find_shortest_path(search, start_generation, path);
    struct text_stream text;
    FILE *stream = text_stream_open(&text);
    for (size_t i = 0; i < path_length && path_length > 1; i++) {
        const uint32_t name_index = expected->generations[path[path_length - 1 - i]].name_index;
        if (path_length <= max_path_length || i + 2 < max_path_length || i + 1 == path_length)
            fprintf(stream, "%s%s", i > 0 ? " -> " : "",
                    format_key(search->workload->symbols, expected->names.keys[name_index]));
        else if (i + 2 == max_path_length)
            fprintf(stream, " -> (%zu more)", path_length - 1 - i);
    }
    free(path);
    return text_stream_close(&text);
}

static const char *explain_failed_state(const struct workload *workload,
                                        const struct expected_results *expected,
                                        uint32_t generation_index, size_t max_path_length) {
    /* Skip placeholders, to the earlier generation whose failure was reported. */
    while (expected->generations[generation_index].settling_operation == NO_INDEX)
        generation_index = expected->generations[generation_index].previous_generation;
    const struct generation *generation = &expected->generations[generation_index];
    const struct path_search search = {workload, expected, generation->settling_operation,
                                       WG_FAILED, WG_FAILED};
    const char *path_text = format_path(&search, generation_index, max_path_length);
    const char *cause = ", which names it or a pending node that it reaches";
    if (*path_text)
        cause = arena_format(": %s, which failed", path_text);
    else if (generation->group_index == NO_INDEX)
        cause = DIRECT_FAILURE_SUFFIX;
    return arena_format("failed since operation %" PRIu32 "%s", generation->settling_operation,
                        cause);
}

static const char *explain_ready_state(const struct workload *workload,
                                       const struct expected_results *expected,
                                       uint32_t generation_index, size_t max_path_length) {
    const struct generation *generation = &expected->generations[generation_index];
    const uint32_t emit_operation = workload->groups[generation->group_index].operation_index;
    if (emit_operation == generation->settling_operation)
        return arena_format("ready since operation %" PRIu32
                            ", which emits it; it reaches no open node",
                            emit_operation);
    const struct path_search search = {workload, expected, generation->settling_operation - 1,
                                       WG_PENDING, WG_OPEN};
    return arena_format("ready since operation %" PRIu32 "; it was emitted in operation %" PRIu32
                        ", and waited last for %s",
                        generation->settling_operation, emit_operation,
                        format_path(&search, generation_index, max_path_length));
}

const char *explain_state(const struct workload *workload, const struct expected_results *expected,
                          uint32_t generation_index, uint32_t operation_index,
                          size_t max_path_length) {
    switch (get_expected_state(workload, expected, generation_index, operation_index)) {
    case WG_OPEN:
        if (generation_index != NO_INDEX && expected->generations[generation_index].follows_forget)
            return "open: it was forgotten";
        return "open: it has not been emitted";
    case WG_PENDING: {
        const struct path_search search = {workload, expected, operation_index, WG_PENDING,
                                           WG_OPEN};
        return arena_format("pending: %s, which is open",
                            format_path(&search, generation_index, max_path_length));
    }
    case WG_READY:
        return explain_ready_state(workload, expected, generation_index, max_path_length);
    default:
        return explain_failed_state(workload, expected, generation_index, max_path_length);
    }
}
