/* Records a graph's calls as a trace, with keys replaced by small ids. LLVM cannot read a forget
 * operation, so none is written: a forgotten key gets a new id when it is next used. */
#include "graph.h"
#include "writer.h"

/* Stored ids are above WG_NODE_ERASED, which marks an erased key in the table. */
enum { NO_ID = WG_NODE_ERASED + 1, FIRST_ID };

/* In each table, a node's `state` is an id plus FIRST_ID, or NO_ID. */
typedef struct {
    wg_names containers, elements;
    wg_names last_element_ids; /* the last element id assigned in each container */
} id_tables;

typedef struct {
    wg_observer observer; /* must be first: the callbacks cast it to trace_recorder */
    const wg_graph *graph;
    wg_memory memory; /* separate, so that it does not affect when the graph is trimmed */
    wg_writer *writer;
    FILE *file;
    wg_status status;
    id_tables ids;
    uint32_t next_container_id;
    uint64_t sweep_count; /* the graph's `sweep_count` at the last prune_ids */
} trace_recorder;

/* Points `*id` at the id of `key`, inserting the key with NO_ID if it is absent. The pointer is
 * valid until the next insertion into `names`. */
static wg_status intern_id(wg_names *names, wg_memory *memory, wg_key key, uint32_t **id) {
    uint32_t node = names->node_count ? wg_names_find(names, key) : 0;
    const wg_status status = node ? WG_OK : wg_names_reserve(names, memory, 1);
    if (!status)
        *id = &names->nodes[node ? node : wg_names_intern(names, key, NO_ID)].state;
    return status;
}

/* Pointers to a key's entries in the three id tables. */
typedef struct {
    uint32_t *container, *last_element, *element;
} key_id_pointers;

static wg_status find_ids(id_tables *ids, wg_memory *memory, wg_key key,
                          key_id_pointers *id_pointers) {
    const wg_key container = {key.container, 0};
    wg_status status = intern_id(&ids->containers, memory, container, &id_pointers->container);
    if (status)
        return status;
    status = intern_id(&ids->last_element_ids, memory, container, &id_pointers->last_element);
    if (status)
        return status;
    return intern_id(&ids->elements, memory, key, &id_pointers->element);
}

static void free_ids(id_tables *ids, wg_memory *memory) {
    wg_names_free(&ids->containers, memory);
    wg_names_free(&ids->last_element_ids, memory);
    wg_names_free(&ids->elements, memory);
}

static wg_status replace_key_with_ids(void *context, wg_key *key) {
    trace_recorder *recorder = context;
    key_id_pointers ids;
    const wg_status status = find_ids(&recorder->ids, &recorder->memory, *key, &ids);
    if (status)
        return status;
    if (recorder->next_container_id == UINT32_MAX - FIRST_ID || *ids.last_element == UINT32_MAX)
        return WG_TOO_LARGE;
    if (*ids.container == NO_ID)
        *ids.container = FIRST_ID + recorder->next_container_id++;
    if (*ids.element == NO_ID)
        *ids.element = ++*ids.last_element;
    *key = (wg_key){*ids.container - FIRST_ID, *ids.element - FIRST_ID};
    return WG_OK;
}

/* Retains only the ids of keys that are still in the graph, and of their containers. No pending
 * group refers to the other keys, so they can get new ids later. This runs after each sweep, so
 * that the id tables are no larger than the graph's table. */
static wg_status prune_ids(trace_recorder *recorder) {
    wg_memory *memory = &recorder->memory;
    id_tables retained_ids = {0};
    wg_status status = WG_OK;
    for (size_t i = 1; i < recorder->ids.elements.node_count && !status; i++) {
        const wg_node *node = &recorder->ids.elements.nodes[i];
        const wg_key key = wg_get_key(node);
        key_id_pointers old_ids, new_ids;
        if (node->state == WG_NODE_ERASED || !wg_names_find(&recorder->graph->names, key))
            continue;
        status = find_ids(&recorder->ids, memory, key, &old_ids);
        if (status)
            continue;
        status = find_ids(&retained_ids, memory, key, &new_ids);
        if (status)
            continue;
        *new_ids.container = *old_ids.container;
        *new_ids.last_element = *old_ids.last_element;
        *new_ids.element = *old_ids.element;
    }
    free_ids(&recorder->ids, memory);
    recorder->ids = retained_ids;
    recorder->sweep_count = recorder->graph->sweep_count;
    return status;
}

/* Flushes after each operation, so that the trace is complete if the program hangs or crashes. */
static void record_operation(wg_observer *observer, const wg_operation *operation) {
    trace_recorder *recorder = (trace_recorder *)observer;
    if (!recorder->status && recorder->sweep_count != recorder->graph->sweep_count)
        recorder->status = prune_ids(recorder);
    if (!recorder->status)
        recorder->status = wg_write_operation(recorder->writer, operation,
                                              &(wg_key_mapper){replace_key_with_ids, recorder});
    if (!recorder->status && fflush(recorder->file) != 0)
        recorder->status = WG_IO;
}

static void forget_key(wg_observer *observer, wg_key key) {
    trace_recorder *recorder = (trace_recorder *)observer;
    if (!recorder->status)
        wg_names_erase(&recorder->ids.elements, wg_names_find(&recorder->ids.elements, key));
}

static wg_status close_recorder(wg_observer *observer) {
    trace_recorder *recorder = (trace_recorder *)observer;
    wg_memory memory = recorder->memory;
    wg_writer_set_error(recorder->writer, recorder->status);
    const wg_status status = wg_writer_close(recorder->writer);
    free_ids(&recorder->ids, &memory);
    wg_free_block(&memory, recorder, sizeof *recorder);
    return status;
}

static bool is_graph_empty(const wg_graph *graph) {
    for (size_t node = 1; node < graph->names.node_count; node++)
        if (graph->names.nodes[node].state != WG_NODE_ERASED &&
            graph->names.nodes[node].state < WG_NODE_OPEN)
            return false;
    return true;
}

wg_status wg_record_start(wg_graph *graph, FILE *file) {
    if (graph->observer || !is_graph_empty(graph))
        return WG_IN_USE;
    wg_memory memory = wg_make_memory(&graph->memory.allocator);
    trace_recorder *recorder = wg_allocate_block(&memory, sizeof *recorder);
    wg_writer *writer = recorder ? wg_writer_create(file, &memory.allocator) : NULL;
    if (!writer) {
        wg_free_block(&memory, recorder, sizeof *recorder);
        return WG_NOMEM;
    }
    *recorder = (trace_recorder){.observer = {record_operation, forget_key, close_recorder},
                                 .graph = graph,
                                 .memory = memory,
                                 .writer = writer,
                                 .file = file};
    graph->observer = &recorder->observer;
    graph->fast_path_limit = 0;
    return WG_OK;
}

wg_status wg_record_status(const wg_graph *graph) {
    return graph->observer ? ((const trace_recorder *)graph->observer)->status : WG_OK;
}

wg_status wg_record_stop(wg_graph *graph) {
    wg_observer *observer = graph->observer;
    graph->observer = NULL;
    return observer ? observer->close_recorder(observer) : WG_OK;
}
