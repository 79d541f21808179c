/* Collects garbage by mark and compact. The other files only append, and use no free lists or
 * reference counts. A sweep compacts the live nodes and records in place, and then rebuilds the
 * forest. It cannot fail: only the link-cut tree allocates, and find_root works without it. */
#include "graph.h"

/* The approximate cost of a sweep is measured in words read. WORDS_PER_NODE includes the node's
 * hash table slots. */
enum { WORDS_PER_NODE = 8, SLOTS_CLEARED_PER_WORD = 16 };

static uint64_t count_dead_words(const wg_graph *graph) {
    return graph->word_count - WG_FIRST_GROUP - graph->pending_words;
}

/* True if garbage exceeds 1 / `garbage_divisor` of the words that a full sweep reads, so that the
 * cost of the sweep is amortized over that garbage. */
static bool is_sweep_amortized(const wg_graph *graph, unsigned garbage_divisor) {
    const uint64_t garbage_words =
        (uint64_t)WORDS_PER_NODE * graph->stale_node_count + count_dead_words(graph);
    const uint64_t total_words = (uint64_t)WORDS_PER_NODE * graph->names.growth_threshold +
                                 graph->word_count +
                                 graph->names.table.index_mask / SLOTS_CLEARED_PER_WORD;
    return garbage_divisor * garbage_words > total_words;
}

/* Returns `state` without the watcher list or mark that an open node's state can include. */
static inline uint32_t strip_watchers(uint32_t state) {
    return state < WG_NODE_OPEN ? state : WG_NODE_OPEN;
}

/* Clears the watcher list of each open node, and then marks those that a pending group depends on
 * by setting bit 0 of their state. */
static void mark_live_open_nodes(wg_graph *graph) {
    wg_node *const nodes = graph->names.nodes;
    uint32_t *const words = graph->words;
    for (size_t node = 1; node < graph->names.node_count; node++)
        nodes[node].state = strip_watchers(nodes[node].state);
    for (uint32_t group = WG_FIRST_GROUP; group < graph->word_count;
         group = wg_get_record(words, group)->end_offset) {
        WG_ADD_ITERATION();
        const wg_record *record = wg_get_record(words, group);
        for (uint32_t offset = record->deps_offset; record->leader && offset < record->end_offset;
             offset++)
            nodes[words[offset]].state |= nodes[words[offset]].state >= WG_NODE_OPEN ? 1U : 0U;
    }
}

/* Removes erased nodes and unmarked open nodes. Reuses the hash table, which has more slots than
 * there are nodes, as a forwarding table: slot i gets the new index of node i, or 0 if removed. */
static void compact_nodes(wg_names *names) {
    uint32_t live_count = 1;
    for (size_t node = 1; node < names->node_count; node++) {
        WG_ADD_ITERATION();
        wg_node node_copy = names->nodes[node];
        const bool is_live = node_copy.state != WG_NODE_ERASED && node_copy.state != WG_NODE_OPEN;
        wg_set_slot(names->table, node, is_live ? live_count : 0);
        node_copy.state = strip_watchers(node_copy.state);
        if (is_live)
            names->nodes[live_count++] = node_copy;
    }
    names->node_count = live_count;
}

/* Clears the watcher list and the use list of each node that a record depends on, without visiting
 * the other nodes. */
static void clear_node_lists(wg_graph *graph) {
    wg_node *const nodes = graph->names.nodes;
    uint32_t *const words = graph->words;
    for (uint32_t group = WG_FIRST_GROUP; group < graph->word_count;
         group = wg_get_record(words, group)->end_offset) {
        for (uint32_t offset = wg_get_record(words, group)->deps_offset;
             offset < wg_get_record(words, group)->end_offset; offset++) {
            WG_ADD_ITERATION();
            const uint32_t node = words[offset];
            nodes[node].state = strip_watchers(nodes[node].state);
            if (node < graph->reverse_index.node_count)
                graph->reverse_index.first_use[node] = 0;
        }
    }
}

/* Moves the pending records to the start of `words`, and removes their satisfied dependences. If
 * `are_nodes_compacted` is true, translates node indexes through the forwarding table. */
static void compact_records(wg_graph *graph, bool are_nodes_compacted) {
    uint32_t *const words = graph->words;
    uint32_t write_offset = WG_FIRST_GROUP;
    for (uint32_t group = WG_FIRST_GROUP, next_group; group < graph->word_count;
         group = next_group) {
        const wg_record old_record = *wg_get_record(words, group);
        const uint32_t new_offset = write_offset;
        next_group = old_record.end_offset;
        if (!old_record.leader)
            continue;
        /* Store a hub's new offset in its members, which are moved later. A cursor of 0 identifies
         * them, since no other pending group has one. */
        for (uint32_t hub_member = wg_is_hub(words, group) ? old_record.first_watcher : 0;
             hub_member; hub_member = wg_get_record(words, hub_member)->next_in_list) {
            wg_get_record(words, hub_member)->parent = new_offset;
            wg_get_record(words, hub_member)->cursor = 0;
        }
        write_offset += WG_RECORD_WORDS;
        for (uint32_t read_offset = group + WG_RECORD_WORDS; read_offset < old_record.end_offset;
             read_offset++) {
            WG_ADD_ITERATION();
            const uint32_t node = are_nodes_compacted
                                      ? wg_get_slot(graph->names.table, words[read_offset])
                                      : words[read_offset];
            if (read_offset < old_record.deps_offset)
                graph->names.nodes[node].state = new_offset;
            if (!(graph->names.nodes[node].state & WG_SATISFIED_BIT))
                words[write_offset++] = node;
        }
        wg_init_record(words, new_offset, new_offset + old_record.deps_offset - group,
                       write_offset);
        if (old_record.cursor == 0)
            wg_watch_group(words, new_offset, old_record.parent);
    }
    graph->word_count = write_offset;
    graph->pending_words = write_offset - WG_FIRST_GROUP;
}

/* Processes every record again. All were pending before the sweep, so none becomes ready. */
static void rebuild_forest(wg_graph *graph) {
    wg_reverse_index *const index = &graph->reverse_index;
    index->use_count = index->indexed_words = index->reserved_use_count = index->reserved_words = 0;
    graph->tree.node_count = 0;
    graph->walk_credit += WG_WALK_CREDIT(graph->pending_words);
    wg_process_groups(graph, 0, WG_FIRST_GROUP, (uint32_t)graph->word_count);
}

static void sweep_graph(wg_graph *graph) {
    mark_live_open_nodes(graph);
    compact_nodes(&graph->names);
    compact_records(graph, true);
    wg_names_rehash(&graph->names);
    graph->reverse_index.node_count = graph->stale_node_count = 0;
    graph->sweep_count++;
    rebuild_forest(graph);
}

/* Sweeps only the records. The cost is independent of the node count, so even a few dead records
 * can amortize it. */
static void sweep_records(wg_graph *graph) {
    clear_node_lists(graph);
    compact_records(graph, false);
    rebuild_forest(graph);
}

void wg_collect_excess_garbage(wg_graph *graph, unsigned garbage_divisor) {
    if ((uint64_t)garbage_divisor * graph->stale_node_count > graph->names.node_count &&
        is_sweep_amortized(graph, garbage_divisor))
        sweep_graph(graph);
    else if (garbage_divisor * count_dead_words(graph) > graph->word_count)
        sweep_records(graph);
}

/* Each array may grow to twice WG_CAPACITY, so a sweep forced by that limit is amortized too. */
void wg_collect_garbage_before_append(wg_graph *graph, size_t extra_words,
                                      size_t extra_node_count) {
    const size_t max_length = 2 * (size_t)WG_CAPACITY;
    const bool must_grow =
        graph->word_count + extra_words > graph->word_capacity ||
        graph->names.node_count + extra_node_count >= graph->names.growth_threshold;
    if (graph->names.node_count > 0 &&
        ((must_grow && is_sweep_amortized(graph, 2)) ||
         graph->word_count + extra_words > max_length ||
         (graph->names.node_count + extra_node_count >= max_length &&
          graph->stale_node_count + extra_node_count >= WG_CAPACITY / 2)))
        sweep_graph(graph);
}

static void set_words(wg_graph *graph, uint32_t *words) {
    const size_t max_words = 2 * (size_t)WG_CAPACITY;
    graph->words = words;
    graph->word_limit = graph->word_capacity < max_words ? graph->word_capacity : max_words;
}

wg_status wg_grow_words(wg_graph *graph, size_t required_words) {
    uint32_t *words = wg_grow_array(&graph->memory, graph->words, &graph->word_capacity,
                                    required_words, sizeof *words);
    if (!words)
        return WG_NOMEM;
    set_words(graph, memset(words, 0, WG_FIRST_GROUP * sizeof *words));
    return WG_OK;
}

void wg_shrink_words(wg_graph *graph) {
    set_words(graph, wg_shrink_array(&graph->memory, graph->words, &graph->word_capacity,
                                     graph->word_count, sizeof *graph->words));
}
