/* Emits several groups in one call. A JIT's batches are large, and often most of their groups are
 * ready immediately.
 *
 * So each group is first only a vertex of a temporary graph. A vertex is directly blocked if it
 * depends on an unsatisfied node outside the batch. A backward search from those vertices finds all
 * other blocked vertices. Only blocked vertices get records, and each one that the search finds
 * initially watches its predecessor in the search.
 *
 * The temporary arrays are stored in the change buffer, to reuse its pages. The call's changes
 * overwrite only arrays that are no longer needed:
 *
 *   before commit:  | input | vertices | edges | queue |     | defs | undo log |
 *   after commit:   | the call's changes                     | defs | undo log |
 *
 * `input` holds the previous call's changes if they are this call's input, and is otherwise empty.
 *
 * In recorded traces, a large emit nearly always has a blocked group, if only one in thousands. So
 * two optimizations are not worthwhile. A read-only first pass that checks whether every group is
 * ready would look each key up twice. Edges of 4 bytes, completed only when a search needs them,
 * would require one loop for each group, which is slower than a single loop over all edges. */
#include "prefetch.h"
#include "transaction.h"

/* Adjacent groups with identical lists of at least this many dependences share a hub. */
enum { MIN_HUB_DEP_COUNT = 16 };

/* The inclusive range of group indexes of one hub's members. */
typedef struct {
    uint32_t first_index, last_index;
} hub_range;

typedef struct {
    hub_range *items;
    size_t count, capacity;
} hub_list;

/* The properties of the input that determine how much memory the emit needs. */
typedef struct {
    size_t def_count;
    size_t dep_count; /* counts a hub's list once */
    hub_list hubs;
    bool is_input_in_changes;
} input_summary;

/* The vertex array holds the groups in input order, then the hubs, and then one sentinel. */
typedef struct {
    uint32_t first_def; /* index in the transaction's `defs`; the next vertex has the end index */
    uint32_t first_edge, end_edge;
    uint32_t first_incoming_edge;
} batch_vertex;

/* Set in the `first_def` of a blocked vertex. */
#define BLOCKED_FLAG 0x80000000U

/* A dependence of the vertex `dependent` on a `node` that is not ready. Edge index 0 is null. */
typedef struct {
    uint32_t node, dependent;
    uint32_t next_incoming_edge; /* the next edge to the vertex that defines `node` */
} batch_edge;

/* A blocked vertex in the queue of the backward search. */
typedef struct {
    uint32_t vertex;
    uint32_t parent; /* offset of the record to watch; 0 if `vertex` is directly blocked */
} queue_entry;

typedef struct {
    wg_transaction transaction;
    const hub_range *hubs;
    batch_vertex *vertices;
    batch_edge *edges;
    queue_entry *queue;
    uint32_t group_count, vertex_count, edge_count, blocked_count;
    uint32_t state_bits;        /* bitwise OR of the states of all dependences */
    uint32_t direct_end_offset; /* end of the records of directly blocked vertices */
} batch_state;

static bool can_share_hub(const wg_group *a, const wg_group *b) {
    return a->dep_count == b->dep_count && a->def_count > 0 && b->def_count > 0 &&
           memcmp(a->deps, b->deps, a->dep_count * sizeof *a->deps) == 0;
}

/* Puts the group at `group_index` in the same hub as the previous group, adding a hub if that group
 * has none. Returns false when out of memory. */
static bool add_hub_member(wg_graph *graph, hub_list *hubs, uint32_t group_index) {
    if (hubs->count > 0 && hubs->items[hubs->count - 1].last_index == group_index - 1) {
        hubs->items[hubs->count - 1].last_index = group_index;
        return true;
    }
    hub_range *items =
        wg_grow_array(&graph->memory, hubs->items, &hubs->capacity, hubs->count + 1, sizeof *items);
    if (!items)
        return false;
    hubs->items = items;
    items[hubs->count++] = (hub_range){group_index - 1, group_index};
    return true;
}

static wg_status summarize_input(wg_graph *graph, const wg_group *groups, size_t group_count,
                                 input_summary *summary) {
    size_t def_count = 0, dep_count = 0, shared_dep_count = 0;
    bool is_input_in_changes = false;
    if (group_count >= WG_CAPACITY)
        return WG_TOO_LARGE;
    for (uint32_t i = 0; i < group_count; i++) {
        const wg_group *group = &groups[i];
        def_count += group->def_count;
        dep_count += group->dep_count;
        is_input_in_changes |= wg_is_input_in_changes(graph, group, 1);
        /* WG_CAPACITY is a power of two, so one comparison checks all four counts. */
        if ((group->def_count | group->dep_count | def_count | dep_count) >= WG_CAPACITY)
            return WG_TOO_LARGE;
        if (group->dep_count >= MIN_HUB_DEP_COUNT && i > 0 && can_share_hub(group - 1, group)) {
            WG_ADD_ITERATIONS(group->dep_count);
            shared_dep_count += group->dep_count;
            if (!add_hub_member(graph, &summary->hubs, i))
                return WG_NOMEM;
        }
    }
    *summary = (input_summary){def_count, dep_count - shared_dep_count, summary->hubs,
                               is_input_in_changes};
    return wg_is_within_capacity(graph, group_count, def_count, dep_count) ? WG_OK : WG_TOO_LARGE;
}

/* Allocates the arrays of `batch` in the change buffer, as shown at the top of this file. */
static wg_status allocate_batch(wg_graph *graph, batch_state *batch, const input_summary *summary,
                                size_t group_count) {
    const uint64_t vertex_capacity = group_count + summary->hubs.count + 1;
    const uint64_t edge_capacity = summary->dep_count + 1;
    const uint64_t input_bytes =
        summary->is_input_in_changes ? sizeof(wg_key) * (uint64_t)graph->change_end : 0;
    const uint64_t search_bytes = input_bytes +
                                  (sizeof(batch_vertex) + sizeof(queue_entry)) * vertex_capacity +
                                  sizeof(batch_edge) * edge_capacity;
    const uint64_t change_bytes =
        sizeof(wg_key) * (uint64_t)wg_get_max_change_count(graph, summary->def_count);
    const uint64_t defs_byte_offset = search_bytes > change_bytes ? search_bytes : change_bytes;
    const uint64_t total_bytes = defs_byte_offset + (sizeof(uint32_t) + sizeof(wg_undo_entry)) *
                                                        (uint64_t)summary->def_count;
    if (total_bytes > SIZE_MAX / 2 ||
        wg_reserve_changes(graph, (size_t)total_bytes / sizeof(wg_key) + 1,
                           summary->is_input_in_changes))
        return WG_NOMEM;
    *batch = (batch_state){.transaction.end_offset = (uint32_t)graph->word_count,
                           .direct_end_offset = (uint32_t)graph->word_count,
                           .hubs = summary->hubs.items,
                           .group_count = (uint32_t)group_count,
                           .vertex_count = (uint32_t)vertex_capacity - 1,
                           .edge_count = 1};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): converts bytes to an element count
    batch->vertices = (batch_vertex *)(graph->changes + input_bytes / sizeof(wg_key));
    batch->edges = (batch_edge *)(batch->vertices + vertex_capacity);
    batch->queue = (queue_entry *)(batch->edges + edge_capacity);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): converts bytes to an element count
    batch->transaction.defs = (uint32_t *)graph->changes + defs_byte_offset / sizeof(uint32_t);
    batch->transaction.undo_log = (wg_undo_entry *)(batch->transaction.defs + summary->def_count);
    return WG_OK;
}

/* Runs before any dependence is looked up, so that a dependence on a key that this emit redefines
 * refers to the new generation. */
static wg_status define_vertices(wg_graph *graph, batch_state *batch, const wg_group *groups,
                                 size_t group_count) {
    wg_transaction transaction = batch->transaction; /* a local copy can stay in registers */
    wg_status status = WG_OK;
    for (size_t i = 0; i < group_count && !status; i++) {
        wg_prefetch_next_groups(graph, groups, i, group_count, WG_PREFETCH_DEFS);
        batch->vertices[i] = (batch_vertex){.first_def = (uint32_t)transaction.def_count};
        status = wg_define_nodes(graph, &transaction, &groups[i], WG_NODE_IN_BATCH + (uint32_t)i,
                                 WG_NODE_IN_BATCH);
    }
    for (size_t i = group_count; i <= batch->vertex_count; i++)
        batch->vertices[i] = (batch_vertex){.first_def = (uint32_t)transaction.def_count};
    batch->transaction = transaction;
    return status;
}

/* Adds an edge from `vertex` for each dependence of `group` that is neither ready nor one of the
 * vertex's defs, and enqueues `vertex` if it is directly blocked.
 *
 * Branches on node states would often be mispredicted. So the appends in this file are branchless:
 * they always store the item, and then advance the end of the array by 0 or 1. */
static inline void add_edges(wg_graph *graph, batch_state *batch, const wg_group *group,
                             uint32_t vertex) {
    wg_names names = graph->names;
    const uint32_t self_state = WG_NODE_IN_BATCH + vertex;
    batch->vertices[vertex].first_edge = batch->edge_count;
    batch_edge *edge = batch->edges + batch->vertices[vertex].first_edge;
    uint32_t satisfied_bit = WG_SATISFIED_BIT; /* cleared by an open, pending or failed node */
    const wg_key *key = group->deps;
    for (size_t remaining_count = group->dep_count; remaining_count > 0; remaining_count--, key++) {
        const uint32_t node = wg_names_intern(&names, *key, WG_NODE_OPEN);
        const uint32_t state = names.nodes[node].state;
        edge->node = node;
        edge->dependent = vertex;
        edge += (state != WG_NODE_READY) & (state != self_state);
        satisfied_bit &= state;
        batch->state_bits |= state;
    }
    graph->names.node_count = names.node_count;
    batch->vertices[vertex].end_edge = batch->edge_count = (uint32_t)(edge - batch->edges);
    batch->queue[batch->blocked_count] = (queue_entry){vertex, 0};
    batch->blocked_count += !satisfied_bit;
}

/* Adds the edges of all groups. A shared list's edges belong to the hub, not to its members. */
static wg_status connect_vertices(wg_graph *graph, batch_state *caller_batch,
                                  const wg_group *groups, size_t group_count) {
    batch_state batch = *caller_batch; /* a local copy can stay in registers */
    for (uint32_t i = 0, next_hub = batch.group_count; i < group_count; i++) {
        wg_prefetch_next_groups(graph, groups, i, group_count, WG_PREFETCH_DEPS);
        if (groups[i].def_count == 0)
            continue;
        const wg_status status =
            wg_names_reserve(&graph->names, &graph->memory, groups[i].dep_count);
        if (status)
            return status;
        uint32_t vertex = i;
        if (next_hub < batch.vertex_count && batch.hubs[next_hub - group_count].first_index == i) {
            vertex = next_hub++;
            i = batch.hubs[vertex - group_count].last_index;
        }
        add_edges(graph, &batch, &groups[i], vertex);
    }
    *caller_batch = batch;
    return WG_OK;
}

/* Flags the directly blocked vertices, and builds each vertex's list of incoming edges. The search
 * needs no edge whose node is outside the batch or whose dependent is already blocked. For those,
 * `target` is out of range, so they are linked to the sentinel without a branch. */
static void link_incoming_edges(const wg_node *nodes, const batch_state *batch) {
    batch_vertex *const vertices = batch->vertices;
    const uint32_t sentinel = batch->vertex_count;
    for (uint32_t i = 0; i < batch->blocked_count; i++)
        vertices[batch->queue[i].vertex].first_def |= BLOCKED_FLAG;
    for (uint32_t edge_index = 1, edge_count = batch->edge_count; edge_index < edge_count;
         edge_index++) {
        batch_edge *const edge = &batch->edges[edge_index];
        const uint32_t target = (nodes[edge->node].state - WG_NODE_IN_BATCH) |
                                (vertices[edge->dependent].first_def & BLOCKED_FLAG);
        uint32_t *const list_head =
            &vertices[target < sentinel ? target : sentinel].first_incoming_edge;
        edge->next_incoming_edge = *list_head;
        *list_head = edge_index;
    }
}

/* Flags `vertex` as blocked, and enqueues it unless it was flagged already. */
static inline void enqueue_vertex(batch_state *batch, uint32_t vertex, uint32_t parent) {
    WG_ADD_ITERATION();
    batch->queue[batch->blocked_count] = (queue_entry){vertex, parent};
    batch->blocked_count += batch->vertices[vertex].first_def < BLOCKED_FLAG;
    batch->vertices[vertex].first_def |= BLOCKED_FLAG;
}

/* Enqueues the dependents of `vertex`, whose record is at `group_offset`, and its hub members. */
static inline void enqueue_dependents(batch_state *batch, uint32_t vertex, uint32_t group_offset) {
    for (uint32_t edge_index = batch->vertices[vertex].first_incoming_edge; edge_index;
         edge_index = batch->edges[edge_index].next_incoming_edge)
        enqueue_vertex(batch, batch->edges[edge_index].dependent, group_offset);
    if (vertex >= batch->group_count) {
        const hub_range hub_members = batch->hubs[vertex - batch->group_count];
        for (uint32_t hub_member = hub_members.first_index; hub_member <= hub_members.last_index;
             hub_member++)
            enqueue_vertex(batch, hub_member, group_offset);
    }
}

static inline void append_record(wg_graph *graph, batch_state *batch, const batch_vertex *vertex) {
    uint32_t *const words = graph->words;
    const uint32_t group_offset = batch->transaction.end_offset;
    uint32_t offset = group_offset + WG_RECORD_WORDS;
    for (uint32_t def_index = vertex->first_def & ~BLOCKED_FLAG,
                  end_def = vertex[1].first_def & ~BLOCKED_FLAG;
         def_index < end_def; def_index++) {
        const uint32_t node = batch->transaction.defs[def_index];
        words[offset++] = node;
        graph->names.nodes[node].state = group_offset;
    }
    const uint32_t deps_offset = offset;
    for (uint32_t edge_index = vertex->first_edge, end_edge = vertex->end_edge;
         edge_index < end_edge; edge_index++)
        words[offset++] = batch->edges[edge_index].node;
    wg_init_record(words, group_offset, deps_offset, offset);
    batch->transaction.end_offset = offset;
}

/* Runs the backward search, and appends a record for each blocked vertex. Breadth-first order puts
 * the directly blocked vertices first, and each parent before its watchers. */
static void append_blocked_records(wg_graph *graph, batch_state *caller_batch) {
    batch_state batch = *caller_batch; /* a local copy can stay in registers */
    link_incoming_edges(graph->names.nodes, &batch);
    for (uint32_t i = 0; i < batch.blocked_count; i++) {
        const queue_entry entry = batch.queue[i];
        const uint32_t group_offset = batch.transaction.end_offset;
        enqueue_dependents(&batch, entry.vertex, group_offset);
        append_record(graph, &batch, &batch.vertices[entry.vertex]);
        if (!entry.parent) {
            batch.direct_end_offset = batch.transaction.end_offset;
        } else {
            wg_record *const record = wg_get_record(graph->words, group_offset);
            wg_watch_group(graph->words, group_offset, entry.parent);
            /* A sole dependence must be the watched one, so the cursor can skip it. */
            const bool has_one_dependence = record->end_offset - record->deps_offset == 1;
            record->cursor += has_one_dependence;
        }
    }
    *caller_batch = batch;
}

/* A failed node is outside the batch, so only directly blocked groups can depend on one. */
static void find_failed_groups(wg_graph *graph, batch_state *batch) {
    uint32_t *const words = graph->words;
    for (uint32_t group = (uint32_t)graph->word_count; group < batch->direct_end_offset;
         group = wg_get_record(words, group)->end_offset) {
        uint32_t state_bits = 0;
        for (uint32_t offset = wg_get_record(words, group)->deps_offset;
             offset < wg_get_record(words, group)->end_offset; offset++)
            state_bits |= graph->names.nodes[words[offset]].state;
        if (state_bits & WG_NODE_FAILED)
            wg_add_failed_group(words, &batch->transaction, group);
    }
}

/* Performs the steps before the commit. After an error the caller must roll back. */
static wg_status prepare_transaction(wg_graph *graph, batch_state *batch, const wg_group *groups,
                                     size_t group_count) {
    wg_status status = define_vertices(graph, batch, groups, group_count);
    if (status)
        return status;
    status = connect_vertices(graph, batch, groups, group_count);
    if (status || batch->blocked_count == 0)
        return status;
    const size_t max_words = WG_RECORD_WORDS * (size_t)batch->vertex_count +
                             batch->transaction.def_count + batch->edge_count;
    status = wg_grow_words(graph, graph->word_count + max_words);
    if (status)
        return status;
    append_blocked_records(graph, batch);
    if (!(batch->state_bits & WG_NODE_FAILED))
        return WG_OK;
    find_failed_groups(graph, batch);
    return wg_reserve_reverse_index(graph, batch->transaction.end_offset);
}

/* Marks ready each def that has no record, and appends its key to the change buffer. */
static void release_unblocked_defs(wg_graph *graph, const wg_transaction *transaction) {
    wg_node *const nodes = graph->names.nodes;
    wg_key *next_ready_key = graph->changes;
    for (const uint32_t *def = transaction->defs, *defs_end = def + transaction->def_count;
         def != defs_end; def++) {
        WG_ADD_ITERATION();
        const uint32_t state = nodes[*def].state;
        *next_ready_key = wg_get_key(&nodes[*def]);
        next_ready_key += !wg_is_group(state);
        /* A group offset is below WG_NODE_READY, and WG_NODE_IN_BATCH is above it. */
        nodes[*def].state = state < WG_NODE_READY ? state : WG_NODE_READY;
    }
    graph->ready_count = (size_t)(next_ready_key - graph->changes);
}

static wg_status emit_groups(wg_graph *graph, const input_summary *summary, const wg_group *groups,
                             size_t group_count) {
    batch_state batch;
    const size_t key_count = summary->def_count + summary->dep_count;
    const size_t max_words = WG_RECORD_WORDS * (group_count + summary->hubs.count) + key_count;
    wg_collect_garbage_before_append(graph, summary->dep_count > 0 ? max_words : 0, key_count);
    wg_status status = wg_names_reserve(&graph->names, &graph->memory, summary->def_count);
    if (status)
        return status;
    status = allocate_batch(graph, &batch, summary, group_count);
    if (status)
        return status;
    const size_t old_node_count = graph->names.node_count;
    const uint32_t start_offset = (uint32_t)graph->word_count;
    status = prepare_transaction(graph, &batch, groups, group_count);
    if (!status)
        status = wg_commit_call(graph, summary->def_count, WG_EMIT, groups, group_count);
    if (status) {
        wg_roll_back_transaction(graph, &batch.transaction, old_node_count);
        return status;
    }
    graph->pending_node_count += summary->def_count;
    release_unblocked_defs(graph, &batch.transaction);
    wg_commit_records(graph, &batch.transaction);
    wg_propagate_transaction(graph, &batch.transaction, start_offset, batch.direct_end_offset,
                             true);
    return WG_OK;
}

wg_status wg_emit_batch(wg_graph *graph, const wg_group *groups, size_t group_count) {
    input_summary summary = {0};
    wg_status status = summarize_input(graph, groups, group_count, &summary);
    if (!status)
        status = emit_groups(graph, &summary, groups, group_count);
    wg_free_block(&graph->memory, summary.hubs.items, summary.hubs.capacity * sizeof(hub_range));
    return status;
}
