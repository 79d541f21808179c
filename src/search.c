/* Searches each group's dependences for the next one to watch, merges the cycles that the search
 * detects, and releases the groups that have no unsatisfied dependence left. */
#include "graph.h"
#include "prefetch.h"

/* Returns the root of the tree that contains `start_group`. It follows `cached_ancestor` links with
 * path splitting, which nearly always takes a few steps. That has no proven bound, since a link is
 * invalid once its target is ready. So after `walk_credit` steps it uses the link-cut tree. */
static inline uint32_t find_root(wg_graph *graph, uint32_t start_group) {
    uint32_t *const words = graph->words;
    wg_record *previous_record = NULL;
    uint32_t group = start_group;
    for (uint64_t credit = graph->walk_credit;; credit--) {
        WG_ADD_ITERATION();
        wg_record *record = wg_get_record(words, group);
        const uint32_t ancestor = wg_is_pending(words, record->cached_ancestor)
                                      ? record->cached_ancestor
                                      : record->parent;
        if (!wg_is_pending(words, ancestor)) {
            /* `credit` has wrapped around if the link-cut tree could not be allocated. */
            graph->walk_credit = credit <= graph->walk_credit ? credit : 0;
            return group;
        }
        if (credit == 0) {
            const uint32_t root = wg_linkcut_find_root(graph, start_group);
            graph->walk_credit = 0;
            if (root)
                return root;
        }
        if (previous_record)
            previous_record->cached_ancestor = ancestor;
        previous_record = record;
        group = ancestor;
    }
}

/* Returns the leader of the component of `group`, by union-find with path halving. */
static inline uint32_t find_leader(uint32_t *words, uint32_t group) {
    while (wg_get_record(words, group)->leader != group) {
        WG_ADD_ITERATION();
        wg_record *record = wg_get_record(words, group);
        record->leader = wg_get_record(words, record->leader)->leader;
        group = record->leader;
    }
    return group;
}

/* `root` depends on its `descendant`, so the path between them is a cycle. Merges each component on
 * that path into the component of `root`. Parent links do not change. */
static void merge_cycle(uint32_t *words, uint32_t root, uint32_t descendant) {
    enum { PREFETCH_DISTANCE = 8 };
    uint32_t recent_groups[PREFETCH_DISTANCE] = {0};
    wg_record *const root_record = wg_get_record(words, root);
    for (uint32_t group = find_leader(words, descendant), step_index = 0; group != root;
         step_index++) {
        WG_ADD_ITERATION();
        wg_record *record = wg_get_record(words, group);
        wg_prefetch_record(words, record->cached_ancestor);
        if (record->cursor < record->end_offset || record->next_in_ring != group) {
            /* Swapping the two links splices the two circular lists into one. */
            const uint32_t next_in_ring = record->next_in_ring;
            record->next_in_ring = root_record->next_in_ring;
            root_record->next_in_ring = next_in_ring;
        } else {
            /* `group` has no unexamined dependences, so its ring link is unused. Store a prefetch
             * hint there for process_root, which releases this path in the opposite order. */
            record->next_in_ring = recent_groups[step_index % PREFETCH_DISTANCE];
        }
        recent_groups[step_index % PREFETCH_DISTANCE] = group;
        record->leader = record->cached_ancestor = root;
        group = find_leader(words, record->parent);
    }
}

/* Returns the open node to watch, after swapping it to `offset`. Dependences are often emitted in
 * list order, so watching the first would process the group once for each. Watching the middle of
 * [offset, end_offset) instead halves the remaining list each time. */
static inline uint32_t select_open_node(uint32_t *words, const wg_node *nodes, uint32_t offset,
                                        uint32_t end_offset) {
    enum { MAX_SEQUENTIAL_DEP_COUNT = 8 };
    const uint32_t node = words[offset], middle_offset = offset + (end_offset - offset) / 2;
    if (end_offset - offset <= MAX_SEQUENTIAL_DEP_COUNT ||
        nodes[words[middle_offset]].state < WG_NODE_OPEN)
        return node;
    words[offset] = words[middle_offset];
    words[middle_offset] = node;
    return words[offset];
}

/* Advances the cursor of `record`, a group in the component of `root`, to the first unsatisfied
 * node outside the tree of `root`. Returns that node, or 0 if there is none. A dependence on a
 * pending node inside the tree forms a cycle, which is merged. */
static inline uint32_t advance_cursor(wg_graph *graph, uint32_t root, wg_record *record) {
    uint32_t *const words = graph->words;
    const wg_node *const nodes = graph->names.nodes;
    wg_record *const root_record = wg_get_record(words, root);
    for (uint32_t offset = record->cursor, end_offset = record->end_offset; offset < end_offset;) {
        WG_ADD_ITERATION();
        const uint32_t node = words[offset++], state = nodes[node].state;
        if (state & WG_SATISFIED_BIT ||
            (wg_is_group(state) && wg_get_record(words, state)->leader == root))
            continue;
        record->cursor = offset;
        if (state >= WG_NODE_OPEN)
            return select_open_node(words, nodes, offset - 1, end_offset);
        /* `node` is pending, so `state` is its group. If `root` has no watchers, that group cannot
         * be its descendant. */
        if (!root_record->first_watcher)
            return node;
        const uint32_t dependence_root = find_root(graph, state);
        if (dependence_root != root) {
            root_record->cached_ancestor = dependence_root;
            return node;
        }
        merge_cycle(words, root, state);
    }
    record->cursor = record->end_offset;
    return 0;
}

/* Returns the next node that the component of `root` must wait for, or 0 if it is ready. Unlinks
 * from the component's ring each group whose dependences have all been examined. */
static inline uint32_t find_blocking_node(wg_graph *graph, uint32_t root) {
    wg_record *const root_record = wg_get_record(graph->words, root);
    for (wg_record *record = root_record;;) {
        const uint32_t blocking_node = advance_cursor(graph, root, record);
        if (blocking_node)
            return blocking_node;
        for (; root_record->next_in_ring != root;
             root_record->next_in_ring = record->next_in_ring) {
            record = wg_get_record(graph->words, root_record->next_in_ring);
            if (record->cursor < record->end_offset)
                break;
        }
        if (root_record->next_in_ring == root)
            return 0;
        wg_prefetch_record(graph->words, record->next_in_ring);
    }
}

static inline void release_group(wg_graph *graph, uint32_t group) {
    wg_record *const record = wg_get_record(graph->words, group);
    if (graph->tree.node_count)
        wg_linkcut_remove_root(graph, group);
    record->leader = 0;
    graph->pending_words -= record->end_offset - group;
    wg_release_nodes(graph, graph->words + group + WG_RECORD_WORDS,
                     record->deps_offset - group - WG_RECORD_WORDS);
}

/* Makes the root `group` watch its next blocking node, or releases it if it has none. A released
 * group with watchers is pushed on `released_stack`.
 *
 * Returns the new parent if it is unprocessed, and otherwise 0. Processing that parent next
 * traverses an emit depth first, so trees grow at the root, where find_root takes few steps. */
static inline uint32_t process_root(wg_graph *graph, uint32_t group, uint32_t *released_stack) {
    uint32_t *const words = graph->words;
    wg_record *const record = wg_get_record(words, group);
    wg_prefetch_record(words, record->next_in_list);
    wg_prefetch_record(words, record->next_in_ring);
    record->parent = WG_NO_PARENT;

    /* A group that is not a leader watched a group of the same component, which is now ready. */
    const uint32_t blocking_node = record->leader == group ? find_blocking_node(graph, group) : 0;
    if (!blocking_node) {
        release_group(graph, group);
        if (record->first_watcher) {
            record->next_in_list = *released_stack;
            *released_stack = group;
        }
        return 0;
    }
    const uint32_t parent = wg_watch_node(words, group, &graph->names.nodes[blocking_node]);
    if (graph->tree.node_count)
        wg_linkcut_link_root(graph, group);
    return parent && wg_get_record(words, parent)->parent == WG_UNPROCESSED ? parent : 0;
}

/* Takes each group from the first nonempty source: the result of process_root, `worklist`, the
 * watchers of a group on `released_stack`, and the unprocessed groups from `scan_offset`. */
void wg_process_groups(wg_graph *graph, uint32_t worklist, uint32_t scan_offset,
                       uint32_t end_offset) {
    uint32_t *const words = graph->words;
    for (uint32_t group = 0, released_stack = 0;;) {
        WG_ADD_ITERATION();
        if (!group && !worklist && released_stack) {
            worklist = wg_get_record(words, released_stack)->first_watcher;
            released_stack = wg_get_record(words, released_stack)->next_in_list;
        }
        if (!group && worklist) {
            group = worklist;
            worklist = wg_get_record(words, group)->next_in_list;
        }
        for (; !group; scan_offset = wg_get_record(words, scan_offset)->end_offset) {
            if (scan_offset >= end_offset)
                return;
            group = wg_get_record(words, scan_offset)->parent == WG_UNPROCESSED ? scan_offset : 0;
        }
        /* Skip failed groups, which are not removed from watcher lists. */
        group = wg_is_pending(words, group) ? process_root(graph, group, &released_stack) : 0;
    }
}

void wg_transfer_watchers(wg_graph *graph, uint32_t watcher, uint32_t group) {
    uint32_t *const words = graph->words;
    for (uint32_t next_watcher; watcher; watcher = next_watcher) {
        WG_ADD_ITERATION();
        next_watcher = wg_get_record(words, watcher)->next_in_list;
        if (!wg_is_pending(words, watcher))
            continue;
        wg_watch_group(words, watcher, group);
        if (graph->tree.node_count)
            wg_linkcut_link_root(graph, watcher);
    }
}
