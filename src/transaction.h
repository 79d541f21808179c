/* Tracks an uncommitted emit, so that it can be rolled back after an error. Its records are written
 * after `graph->word_count`, which advances only on commit. */
#ifndef WG_TRANSACTION_H
#define WG_TRANSACTION_H

#include "call.h"

/* The previous state of a def that had watchers, or was ready or failed. */
typedef struct {
    uint32_t node, old_state;
} wg_undo_entry;

enum { WG_UNDO_ENTRY_WORDS = sizeof(wg_undo_entry) / sizeof(uint32_t) };

typedef struct {
    uint32_t *defs; /* node indexes of the defs, in input order */
    wg_undo_entry *undo_log;
    size_t def_count, undo_count;
    uint32_t end_offset;         /* end of the uncommitted records */
    uint32_t first_failed_group; /* groups with a failed dependence, linked by `next_in_ring` */
} wg_transaction;

/* True if an emit of this size keeps the pending groups within WG_CAPACITY. An emit without
 * dependences adds no pending group, and is always allowed so that a full graph can be released. */
static inline bool wg_is_within_capacity(const wg_graph *graph, size_t group_count,
                                         size_t def_count, size_t dep_count) {
    return graph->pending_words + (uint64_t)WG_RECORD_WORDS * group_count + def_count + dep_count <=
               WG_CAPACITY ||
           dep_count == 0;
}

/* Sets the state of each def of `group` to `new_state`, and logs the changes in `transaction`. Each
 * state that this emit assigns is at least `min_new_state`, which distinguishes a duplicate def
 * from a node that was already pending. */
static inline wg_status wg_define_nodes(wg_graph *graph, wg_transaction *transaction,
                                        const wg_group *group, uint32_t new_state,
                                        uint32_t min_new_state) {
    wg_names names = graph->names; /* the compiler can keep a local copy in registers */
    const wg_key *key = group->defs;
    for (size_t remaining_count = group->def_count; remaining_count > 0; remaining_count--, key++) {
        uint32_t node = wg_names_intern(&names, *key, WG_NODE_OPEN);
        const uint32_t old_state = names.nodes[node].state;
        if (old_state != WG_NODE_OPEN) {
            if (old_state < WG_NODE_OPEN) {
                graph->names.node_count = names.node_count;
                if (old_state != WG_NODE_READY && old_state != WG_NODE_FAILED)
                    return old_state < min_new_state ? WG_STILL_PENDING : WG_DEFINED_TWICE;
                node = wg_start_generation(graph, node);
                names.node_count++;
            }
            transaction->undo_log[transaction->undo_count++] = (wg_undo_entry){node, old_state};
        }
        names.nodes[node].state = new_state;
        transaction->defs[transaction->def_count++] = node;
    }
    graph->names.node_count = names.node_count;
    return WG_OK;
}

/* Restores the previous state of each def. Nodes of new keys remain in the graph as open nodes. */
static inline void wg_roll_back_transaction(wg_graph *graph, const wg_transaction *transaction,
                                            size_t old_node_count) {
    graph->stale_node_count += graph->names.node_count - old_node_count;
    for (size_t i = 0; i < transaction->def_count; i++)
        graph->names.nodes[transaction->defs[i]].state = WG_NODE_OPEN;
    for (size_t i = 0; i < transaction->undo_count; i++)
        graph->names.nodes[transaction->undo_log[i].node].state =
            transaction->undo_log[i].old_state;
}

/* Schedules `group`, which depends on a failed node, to fail after `transaction` commits. */
static inline void wg_add_failed_group(uint32_t *words, wg_transaction *transaction,
                                       uint32_t group) {
    wg_get_record(words, group)->next_in_ring = transaction->first_failed_group;
    transaction->first_failed_group = group;
}

static inline void wg_commit_records(wg_graph *graph, const wg_transaction *transaction) {
    const size_t added_words = transaction->end_offset - graph->word_count;
    graph->word_count = transaction->end_offset;
    graph->pending_words += added_words;
    graph->walk_credit += WG_WALK_CREDIT(added_words);
}

/* Propagates the failures of a committed `transaction`. Then processes the groups that watched its
 * defs, and its records at offsets [start_offset, end_offset). */
static inline void wg_propagate_transaction(wg_graph *graph, const wg_transaction *transaction,
                                            uint32_t start_offset, uint32_t end_offset,
                                            bool may_have_dependents) {
    if (transaction->first_failed_group)
        wg_propagate_failure(graph, transaction->first_failed_group, NULL, 0, may_have_dependents);
    /* Transfer all watcher lists before processing any group, or a missing parent link could hide a
     * cycle. Meanwhile, collect the watcher lists of ready defs at the start of the undo log. */
    uint32_t ready_list_count = 0;
    for (size_t i = 0; i < transaction->undo_count; i++) {
        const wg_undo_entry entry = transaction->undo_log[i];
        const uint32_t state = graph->names.nodes[entry.node].state;
        if (entry.old_state > WG_NODE_OPEN && wg_is_group(state))
            wg_transfer_watchers(graph, entry.old_state - WG_NODE_OPEN, state);
        else if (entry.old_state > WG_NODE_OPEN && state == WG_NODE_READY)
            transaction->undo_log[ready_list_count++].old_state = entry.old_state;
    }
    for (size_t i = 0; i < ready_list_count; i++)
        wg_process_groups(graph, transaction->undo_log[i].old_state - WG_NODE_OPEN, 0, 0);
    if (start_offset < end_offset)
        wg_process_groups(graph, 0, start_offset, end_offset);
}

/* batch.c: emits any number of groups. */
wg_status wg_emit_batch(wg_graph *graph, const wg_group *groups, size_t group_count);

#endif
