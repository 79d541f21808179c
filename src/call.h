/* Provides the steps that wg_emit and wg_fail share. Each call first performs every step that can
 * fail, making only changes that it can roll back, and then commits. New open nodes need no
 * rollback, since an absent key is open too. */
#ifndef WG_CALL_H
#define WG_CALL_H

#include "trim.h"

wg_status wg_reserve_capacity_slow_path(wg_graph *graph, size_t extra_words,
                                        size_t extra_node_count);

/* Reserves capacity to append `extra_words` words and `extra_node_count` nodes. May sweep. */
static inline wg_status wg_reserve_capacity(wg_graph *graph, size_t extra_words,
                                            size_t extra_node_count) {
    return graph->word_count + extra_words <= graph->word_limit &&
                   graph->names.node_count + extra_node_count < graph->names.growth_threshold
               ? WG_OK
               : wg_reserve_capacity_slow_path(graph, extra_words, extra_node_count);
}

/* Returns the change buffer capacity for a call that defines or fails `key_count` keys: one entry
 * for each node that could change, plus one (invariant 7 in graph.h). */
static inline size_t wg_get_max_change_count(const wg_graph *graph, size_t key_count) {
    return graph->pending_node_count + key_count + 1;
}

/* True if the `defs` or `deps` of any of `groups` point into the change buffer. */
static inline bool wg_is_input_in_changes(const wg_graph *graph, const wg_group *groups,
                                          size_t group_count) {
    const uintptr_t buffer_start = (uintptr_t)graph->changes;
    const uintptr_t buffer_bytes = graph->change_capacity * sizeof(wg_key);
    bool is_in_buffer = false;
    for (size_t i = 0; i < group_count; i++)
        is_in_buffer |= ((uintptr_t)groups[i].defs - buffer_start < buffer_bytes) |
                        ((uintptr_t)groups[i].deps - buffer_start < buffer_bytes);
    return is_in_buffer;
}

/* changes.c: grows the change buffer to hold `required_count` keys, discarding its contents. If
 * `is_input_in_changes` is true, the old buffer stays valid until the call commits. */
wg_status wg_reserve_changes(wg_graph *graph, size_t required_count, bool is_input_in_changes);

/* changes.c: shrinks the change buffer, retaining the current ready and failed keys and capacity
 * for every pending node. */
void wg_shrink_changes(wg_graph *graph);

wg_status wg_commit_call_slow_path(wg_graph *graph, size_t max_change_count,
                                   const wg_operation *operation);

/* Reserves the change buffer and notifies any recorder. This is the last step that can fail. After
 * it succeeds, the keys of `groups` may be overwritten and must not be read again. */
static inline wg_status wg_commit_call(wg_graph *graph, size_t key_count, wg_operation_kind kind,
                                       const wg_group *groups, size_t group_count) {
    const size_t max_change_count = wg_get_max_change_count(graph, key_count);
    if (max_change_count > graph->fast_path_limit &&
        wg_commit_call_slow_path(graph, max_change_count,
                                 &(wg_operation){kind, groups, group_count, 0}))
        return WG_NOMEM;
    graph->change_end = max_change_count;
    graph->ready_count = graph->failed_count = 0;
    return WG_OK;
}

/* Ends a successful call, and points `changes` at its ready and failed keys. */
static inline wg_status wg_report_changes(wg_graph *graph, wg_changes *changes) {
    /* If no node is pending and no failed group can be in a watcher list, discard all records. */
    if (graph->pending_node_count == 0 && graph->reverse_index.reserved_words == 0) {
        graph->word_count = WG_FIRST_GROUP;
        graph->tree.node_count = 0;
    }
    graph->memory.is_low = false;
    wg_trim_memory(graph, true);
    *changes =
        (wg_changes){graph->changes, graph->ready_count,
                     graph->changes + graph->change_end - graph->failed_count, graph->failed_count};
    return WG_OK;
}

/* Ends an unsuccessful call: empties `changes` and returns `status`. */
static inline wg_status wg_reject_call(wg_graph *graph, wg_status status, wg_changes *changes) {
    graph->memory.is_low = false;
    wg_trim_memory(graph, false);
    *changes = (wg_changes){0};
    return status;
}

/* Erases the ready or failed `node`, and returns a new open node with the same key. */
uint32_t wg_start_generation(wg_graph *graph, uint32_t node);

#endif
