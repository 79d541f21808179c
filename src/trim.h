/* Decides when to free a graph's excess memory: when far more is allocated than the live data
 * needs, and after an allocation failure, so that one array can use another's unused capacity. */
#ifndef WG_TRIM_H
#define WG_TRIM_H

#include "graph.h"

/* The approximate size of one name: its node, hash table slots and change buffer entry. */
enum { WG_BYTES_PER_NAME = 64 };

/* The ratio of allocated to live bytes above which a graph is trimmed. Unused capacity, garbage and
 * the reverse index rarely reach it in normal use. */
enum { WG_MAX_OVERHEAD_RATIO = 6 };

static inline size_t wg_count_live_names(const wg_graph *graph) {
    return graph->names.node_count > graph->stale_node_count
               ? graph->names.node_count - graph->stale_node_count
               : 0;
}

static inline bool wg_has_name_count_halved(const wg_graph *graph) {
    return 2 * wg_count_live_names(graph) < graph->peak_name_count;
}

static inline bool wg_has_excess_memory(const wg_graph *graph) {
    const uint64_t live_bytes = (uint64_t)WG_BYTES_PER_NAME * wg_count_live_names(graph) +
                                (uint64_t)sizeof *graph->words * graph->pending_words;
    return graph->memory.allocated_bytes > WG_MAX_OVERHEAD_RATIO * live_bytes;
}

void wg_free_excess_memory(wg_graph *graph, bool may_move_changes);

/* Runs at the end of each emit, fail and forget, and may sweep. The change buffer is resized only
 * if `may_move_changes` is true. */
static inline void wg_trim_memory(wg_graph *graph, bool may_move_changes) {
    if (graph->memory.allocated_bytes <= WG_TRIM_THRESHOLD_BYTES)
        return;
    if (wg_count_live_names(graph) > graph->peak_name_count)
        graph->peak_name_count = wg_count_live_names(graph);
    if (wg_has_name_count_halved(graph) || wg_has_excess_memory(graph))
        wg_free_excess_memory(graph, may_move_changes);
}

/* Frees as much memory as possible and sets `memory.is_low`, before a call that ran out of memory
 * is retried. The keys of `groups`, the call's input, stay valid. */
void wg_reclaim_memory(wg_graph *graph, const wg_group *groups, size_t group_count);

#endif
