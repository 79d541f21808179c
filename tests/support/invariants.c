/* Checks the invariants that src/graph.h lists. Each check_* function returns a description of the
 * first violation, or nullptr. */
#include "invariants.h"

#include "graph.h"

/* Returns the state of `node`, without the watcher list that an open node's state includes. */
static uint32_t get_node_state(const wg_graph *graph, uint32_t node) {
    const uint32_t state = graph->names.nodes[node].state;
    return state < WG_NODE_OPEN ? state : WG_NODE_OPEN;
}

static uint32_t find_leader(uint32_t *words, uint32_t group) {
    while (wg_get_record(words, group)->leader != group)
        group = wg_get_record(words, group)->leader;
    return group;
}

/* True if `group` is in the list that starts at `watcher`. */
static bool is_in_watcher_list(uint32_t *words, uint32_t watcher, uint32_t group) {
    while (watcher && watcher != group)
        watcher = wg_get_record(words, watcher)->next_in_list;
    return watcher != 0;
}

[[nodiscard]] static const char *check_forest_links(const wg_graph *graph, uint32_t group) {
    uint32_t *const words = graph->words;
    const wg_record *record = wg_get_record(words, group);
    bool is_cached_ancestor_valid = !wg_is_pending(words, record->cached_ancestor);
    bool is_leader_on_path = record->leader == group;
    size_t depth = 0;
    for (uint32_t ancestor = record->parent; ancestor;
         ancestor = wg_get_record(words, ancestor)->parent) {
        depth++;
        if (!wg_is_pending(words, ancestor) || depth > graph->pending_node_count)
            return "parent links reach a group that is not pending, or form a cycle";
        if (ancestor == record->cached_ancestor)
            is_cached_ancestor_valid = true;
        if (ancestor == record->leader)
            is_leader_on_path = true;
    }
    if (record->parent &&
        !is_in_watcher_list(words, wg_get_record(words, record->parent)->first_watcher, group))
        return "a group is missing from its parent's watcher list";
    if (!is_leader_on_path || (record->leader != group &&
                               find_leader(words, record->parent) != find_leader(words, group)))
        return "a component is not connected below its leader";
    return is_cached_ancestor_valid ? nullptr : "a group's cached_ancestor is not its ancestor";
}

static bool is_watched_by(const wg_graph *graph, uint32_t node, uint32_t group) {
    const uint32_t parent = wg_get_record(graph->words, group)->parent;
    if (get_node_state(graph, node) != WG_NODE_OPEN)
        return get_node_state(graph, node) == parent;
    return !parent &&
           is_in_watcher_list(graph->words, graph->names.nodes[node].state - WG_NODE_OPEN, group);
}

/* Also adds to `*open_watch_count` the number of open dependences before the cursor of `group`. */
[[nodiscard]] static const char *check_dependences(const wg_graph *graph, uint32_t group,
                                                   size_t *open_watch_count) {
    uint32_t *const words = graph->words;
    const wg_record *record = wg_get_record(words, group);
    const uint32_t leader = find_leader(words, group);
    for (uint32_t offset = group + WG_RECORD_WORDS; offset < record->end_offset; offset++) {
        const uint32_t state = get_node_state(graph, words[offset]);
        if (offset < record->deps_offset && state != group)
            return "the state of a def is not the offset of its group";
        if (state == WG_NODE_FAILED)
            return "a pending group depends on a failed node";
        if (offset >= record->cursor || state & WG_SATISFIED_BIT ||
            (state != WG_NODE_OPEN && find_leader(words, state) == leader))
            continue;
        if (!is_watched_by(graph, words[offset], leader))
            return "an unsatisfied dependence before a cursor is not watched by the leader";
        if (state == WG_NODE_OPEN)
            ++*open_watch_count;
    }
    uint32_t ring_group = wg_get_record(words, leader)->next_in_ring;
    while (ring_group != group && ring_group != leader)
        ring_group = wg_get_record(words, ring_group)->next_in_ring;
    if (ring_group != group && record->cursor != record->end_offset)
        return "a group with unexamined dependences is not in its component's ring";
    return nullptr;
}

[[nodiscard]] static const char *check_array_bounds(const wg_graph *graph) {
    const wg_reverse_index *index = &graph->reverse_index;
    for (size_t node = 0; node < index->node_count; node++)
        if (index->first_use[node] > index->use_count)
            return "a first_use of the reverse index exceeds use_count";
    if (graph->pending_node_count > 0 && graph->change_capacity <= graph->pending_node_count)
        return "change_capacity does not exceed pending_node_count";
    return nullptr;
}

static bool has_pending_watcher(uint32_t *words, uint32_t group) {
    uint32_t watcher = wg_get_record(words, group)->first_watcher;
    while (watcher && !wg_is_pending(words, watcher))
        watcher = wg_get_record(words, watcher)->next_in_list;
    return watcher != 0;
}

const char *find_violated_invariant(const wg_graph *graph) {
    size_t def_count = 0, word_count = 0, pending_count = 0, root_count = 0, open_watch_count = 0;
    for (uint32_t group = WG_FIRST_GROUP; group < graph->word_count;
         group = wg_get_record(graph->words, group)->end_offset) {
        const wg_record *record = wg_get_record(graph->words, group);
        if (!record->leader)
            continue;
        const char *violation = check_forest_links(graph, group);
        if (!violation)
            violation = check_dependences(graph, group, &open_watch_count);
        if (violation)
            return violation;
        if (wg_is_hub(graph->words, group) && !has_pending_watcher(graph->words, group))
            return "a hub has no pending member";
        def_count += record->deps_offset - group - WG_RECORD_WORDS;
        word_count += record->end_offset - group;
        if (!record->parent)
            root_count++;
    }
    if (root_count != open_watch_count)
        return "a root watches no open node";
    for (uint32_t node = 1; node < graph->names.node_count; node++) {
        if (wg_is_group(get_node_state(graph, node)))
            pending_count++;
        if (get_node_state(graph, node) != WG_NODE_ERASED &&
            wg_names_find(&graph->names, wg_get_key(&graph->names.nodes[node])) != node)
            return "the hash table does not map a node's key to that node";
    }
    if (def_count != pending_count || def_count != graph->pending_node_count ||
        word_count != graph->pending_words)
        return "the node states, pending_node_count or pending_words disagree with the records";
    return check_array_bounds(graph);
}
