/* Implements wg_emit, with a fast path for a single group. */
#include "prefetch.h"
#include "transaction.h"

/* Writes the record of `group` with its unsatisfied dependences, or no record if there are none. */
static inline void bind_dependences(wg_graph *graph, wg_transaction *transaction,
                                    const wg_group *group) {
    wg_names names = graph->names;
    const uint32_t group_offset = transaction->end_offset;
    const uint32_t deps_offset = group_offset + WG_RECORD_WORDS + (uint32_t)group->def_count;
    uint32_t *const words = graph->words;
    uint32_t end_offset = deps_offset, state_bits = 0;
    const wg_key *key = group->deps;
    for (size_t remaining_count = group->dep_count; remaining_count > 0; remaining_count--, key++) {
        const uint32_t node = wg_names_intern(&names, *key, WG_NODE_OPEN);
        const uint32_t state = names.nodes[node].state;
        /* Branchless append: always store `node`, but advance only if it is neither ready nor a def
         * of this group. A branch on `state` would often be mispredicted. */
        words[end_offset] = node;
        end_offset += (state != WG_NODE_READY) & (state != group_offset);
        state_bits |= state;
    }
    graph->names.node_count = names.node_count;
    if (end_offset > deps_offset) {
        wg_init_record(graph->words, group_offset, deps_offset, end_offset);
        if (state_bits & WG_NODE_FAILED)
            wg_add_failed_group(graph->words, transaction, group_offset);
        transaction->end_offset = end_offset;
    }
}

static inline wg_status emit_single_group(wg_graph *graph, const wg_group *group) {
    const size_t def_count = group->def_count, key_count = def_count + group->dep_count;
    if ((def_count | group->dep_count) >= WG_CAPACITY ||
        !wg_is_within_capacity(graph, 1, def_count, group->dep_count))
        return WG_TOO_LARGE;
    wg_status status = wg_reserve_capacity(
        graph, WG_RECORD_WORDS + key_count + WG_UNDO_ENTRY_WORDS * def_count, key_count);
    if (status)
        return status;
    const uint32_t group_offset = (uint32_t)graph->word_count;
    uint32_t *const defs = graph->words + group_offset + WG_RECORD_WORDS;
    const size_t old_node_count = graph->names.node_count;
    wg_transaction transaction = {
        .defs = defs, .undo_log = (wg_undo_entry *)(defs + key_count), .end_offset = group_offset};
    wg_prefetch_next_groups(graph, group, 0, 1, WG_PREFETCH_DEFS | WG_PREFETCH_DEPS);
    status = wg_define_nodes(graph, &transaction, group, group_offset, group_offset);
    /* If every def is a new node, no existing group can depend on one. */
    const bool may_have_dependents = graph->names.node_count - old_node_count < def_count;
    if (!status)
        bind_dependences(graph, &transaction, group);
    if (status ||
        (transaction.first_failed_group && may_have_dependents &&
         (status = wg_reserve_reverse_index(graph, transaction.end_offset))) ||
        (status = wg_commit_call(graph, def_count, WG_EMIT, group, 1))) {
        wg_roll_back_transaction(graph, &transaction, old_node_count);
        return status;
    }
    graph->pending_node_count += def_count;
    if (transaction.end_offset == group_offset)
        wg_release_nodes(graph, defs, def_count);
    else
        wg_commit_records(graph, &transaction);
    if (transaction.undo_count > 0 || transaction.first_failed_group) {
        wg_propagate_transaction(graph, &transaction, group_offset, transaction.end_offset,
                                 may_have_dependents);
    } else if (transaction.end_offset > group_offset) {
        /* The group has no watchers, so watching its first dependence cannot form a cycle. */
        wg_watch_node(
            graph->words, group_offset,
            &graph->names.nodes[graph->words[wg_get_record(graph->words, group_offset)->cursor++]]);
    }
    return WG_OK;
}

/* The fallback when out of memory: emitting one open node without dependences needs no transaction,
 * and so no allocation. It lets the caller release pending nodes when they occupy all memory. */
static wg_status emit_without_allocation(wg_graph *graph, const wg_group *groups,
                                         size_t group_count) {
    if (group_count != 1 || groups->def_count != 1 || groups->dep_count > 0 ||
        graph->names.node_count == 0)
        return WG_NOMEM;
    const uint32_t node = wg_names_find(&graph->names, groups->defs[0]);
    const uint32_t state = graph->names.nodes[node].state;
    if (state < WG_NODE_OPEN || wg_commit_call(graph, 0, WG_EMIT, groups, 1))
        return WG_NOMEM;
    graph->pending_node_count++;
    wg_release_nodes(graph, &node, 1);
    wg_process_groups(graph, state - WG_NODE_OPEN, 0, 0);
    return WG_OK;
}

wg_status wg_emit(wg_graph *graph, const wg_group *groups, size_t count, wg_changes *out) {
    wg_status status;
    for (;;) {
        status = count == 1 && groups->def_count > 0 ? emit_single_group(graph, groups)
                                                     : wg_emit_batch(graph, groups, count);
        if (status != WG_NOMEM || graph->memory.is_low)
            break;
        wg_reclaim_memory(graph, groups, count); /* sets `is_low`, so there is only one retry */
    }
    if (status == WG_NOMEM)
        status = emit_without_allocation(graph, groups, count);
    if (status)
        return wg_reject_call(graph, status, out);
    graph->pending_node_count -= graph->ready_count;
    return wg_report_changes(graph, out);
}
