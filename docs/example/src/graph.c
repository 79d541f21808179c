/* Implements the example graph by breadth-first search. Groups and names are both vertices. A
 * group depends on names, and a name on the group that defines it. A vertex is ready if no open
 * name is reachable from it. */
#include "graph.h"

enum state { OPEN, PENDING, READY, FAILED };

struct vertex {
    struct name name;
    bool is_group;
    enum state state;
    uint32_t first_dependence_edge, first_dependent_edge; /* heads of edge lists */
    uint32_t search_id;     /* the last search that visited this vertex */
    uint32_t search_parent; /* its predecessor in that search */
    uint32_t blocked_round; /* the last round in which it was found to reach an open name */
};

struct edge {
    uint32_t vertex, next_edge;
};

struct array {
    void *items;
    size_t count, capacity_bytes;
};

/* Index 0 of `vertices` and of `edges` is the null index. */
struct graph {
    struct callbacks callbacks;
    struct array vertices, edges, slots, failure_worklist, check_worklist, queue;
    uint32_t search_id, current_round;
};

static void *append_item(struct graph *graph, struct array *array, size_t item_size) {
    if ((array->count + 1) * item_size > array->capacity_bytes) {
        const size_t capacity_bytes =
            array->capacity_bytes ? 2 * array->capacity_bytes : 64 * item_size;
        array->items =
            graph->callbacks.resize_block(array->items, array->capacity_bytes, capacity_bytes);
        array->capacity_bytes = capacity_bytes;
    }
    return (char *)array->items + item_size * array->count++;
}

static void push_index(struct graph *graph, struct array *array, uint32_t value) {
    *(uint32_t *)append_item(graph, array, sizeof value) = value;
}

static uint32_t *get_index_pointer(const struct array *array, size_t index) {
    return (uint32_t *)array->items + index;
}

static struct vertex *get_vertex(const struct graph *graph, uint32_t vertex_index) {
    return (struct vertex *)graph->vertices.items + vertex_index;
}

static const struct edge *get_edge(const struct graph *graph, uint32_t index) {
    return (const struct edge *)graph->edges.items + index;
}

static uint32_t add_vertex(struct graph *graph, struct vertex vertex) {
    *(struct vertex *)append_item(graph, &graph->vertices, sizeof vertex) = vertex;
    return (uint32_t)graph->vertices.count - 1;
}

static uint32_t add_edge(struct graph *graph, uint32_t vertex, uint32_t next_edge) {
    *(struct edge *)append_item(graph, &graph->edges, sizeof(struct edge)) =
        (struct edge){vertex, next_edge};
    return (uint32_t)graph->edges.count - 1;
}

static void add_dependence(struct graph *graph, uint32_t dependent, uint32_t dependence) {
    get_vertex(graph, dependent)->first_dependence_edge =
        add_edge(graph, dependence, get_vertex(graph, dependent)->first_dependence_edge);
    get_vertex(graph, dependence)->first_dependent_edge =
        add_edge(graph, dependent, get_vertex(graph, dependence)->first_dependent_edge);
}

static uint32_t *find_slot(const struct graph *graph, struct name name) {
    const uint64_t hash = (name.symbol + 31 * name.library) * 0x9e3779b97f4a7c15U;
    for (size_t probe_index = hash >> 32;; probe_index++) {
        uint32_t *slot = get_index_pointer(&graph->slots, probe_index & (graph->slots.count - 1));
        const struct name slot_name = get_vertex(graph, *slot)->name;
        if (!*slot || (slot_name.symbol == name.symbol && slot_name.library == name.library))
            return slot;
    }
}

static void grow_table(struct graph *graph) {
    const size_t slot_count = graph->slots.count ? 4 * graph->slots.count : 64;
    for (graph->slots.count = 0; graph->slots.count < slot_count;)
        push_index(graph, &graph->slots, 0);
    for (uint32_t vertex_index = 1; vertex_index < graph->vertices.count; vertex_index++)
        if (!get_vertex(graph, vertex_index)->is_group)
            *find_slot(graph, get_vertex(graph, vertex_index)->name) = vertex_index;
}

/* Returns the vertex index of `name`. Adds a vertex if `name` is new, or if the bit for its state
 * is set in `replaced_state_mask`, which starts a new generation. */
static uint32_t intern_name(struct graph *graph, struct name name, unsigned replaced_state_mask) {
    while (2 * graph->vertices.count > graph->slots.count)
        grow_table(graph);
    uint32_t *slot = find_slot(graph, name);
    if (!*slot || replaced_state_mask & 1U << get_vertex(graph, *slot)->state)
        *slot = add_vertex(graph, (struct vertex){.name = name});
    return *slot;
}

struct graph *graph_new(struct callbacks callbacks) {
    struct graph *graph = callbacks.resize_block(NULL, 0, sizeof *graph);
    *graph = (struct graph){.callbacks = callbacks};
    add_vertex(graph, (struct vertex){0});
    add_edge(graph, 0, 0);
    return graph;
}

void graph_free(struct graph *graph) {
    const struct array arrays[] = {graph->vertices,         graph->edges,          graph->slots,
                                   graph->failure_worklist, graph->check_worklist, graph->queue};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (arrays[i].items)
            graph->callbacks.resize_block(arrays[i].items, arrays[i].capacity_bytes, 0);
    graph->callbacks.resize_block(graph, sizeof *graph, 0);
}

uint32_t graph_add_group(struct graph *graph) {
    const uint32_t group = add_vertex(graph, (struct vertex){.is_group = true, .state = PENDING});
    push_index(graph, &graph->check_worklist, group);
    return group;
}

/* `group` and `name` depend on each other, so that they become ready or fail together. */
void graph_define(struct graph *graph, uint32_t group, struct name name) {
    const uint32_t def = intern_name(graph, name, 1 << READY | 1 << FAILED);
    get_vertex(graph, def)->state = PENDING;
    add_dependence(graph, def, group);
    add_dependence(graph, group, def);
}

void graph_depend(struct graph *graph, uint32_t group, struct name name) {
    const uint32_t dependence = intern_name(graph, name, 0);
    if (get_vertex(graph, dependence)->state == FAILED)
        push_index(graph, &graph->failure_worklist, group);
    else if (get_vertex(graph, dependence)->state != READY)
        add_dependence(graph, group, dependence);
}

void graph_fail(struct graph *graph, struct name name) {
    push_index(graph, &graph->failure_worklist, intern_name(graph, name, 1 << READY));
}

/* Sets a vertex to READY or FAILED, and pushes its dependents on `worklist`. */
static void set_final_state(struct graph *graph, uint32_t vertex_index, enum state state,
                            struct array *worklist) {
    struct vertex *vertex = get_vertex(graph, vertex_index);
    vertex->state = state;
    if (!vertex->is_group)
        graph->callbacks.report_change(vertex->name, state == FAILED);
    for (uint32_t edge_index = vertex->first_dependent_edge; edge_index;
         edge_index = get_edge(graph, edge_index)->next_edge)
        push_index(graph, worklist, get_edge(graph, edge_index)->vertex);
}

/* Searches breadth first from `start_index`, and leaves the visited vertices in `graph->queue`. */
static bool can_reach_open_name(struct graph *graph, uint32_t start_index) {
    graph->queue.count = 0;
    push_index(graph, &graph->queue, start_index);
    get_vertex(graph, start_index)->search_id = ++graph->search_id;
    get_vertex(graph, start_index)->search_parent = 0;
    for (size_t i = 0; i < graph->queue.count; i++) {
        uint32_t vertex_index = *get_index_pointer(&graph->queue, i);
        for (uint32_t edge_index = get_vertex(graph, vertex_index)->first_dependence_edge;
             edge_index; edge_index = get_edge(graph, edge_index)->next_edge) {
            struct vertex *dependence = get_vertex(graph, get_edge(graph, edge_index)->vertex);
            if (dependence->state == OPEN || dependence->blocked_round == graph->current_round) {
                for (; vertex_index; vertex_index = get_vertex(graph, vertex_index)->search_parent)
                    get_vertex(graph, vertex_index)->blocked_round = graph->current_round;
                return true;
            }
            if (dependence->state == PENDING && dependence->search_id != graph->search_id) {
                dependence->search_id = graph->search_id;
                dependence->search_parent = vertex_index;
                push_index(graph, &graph->queue, get_edge(graph, edge_index)->vertex);
            }
        }
    }
    return false;
}

void graph_settle(struct graph *graph) {
    graph->current_round++;
    while (graph->failure_worklist.count > 0) {
        const uint32_t vertex_index =
            *get_index_pointer(&graph->failure_worklist, --graph->failure_worklist.count);
        if (get_vertex(graph, vertex_index)->state <= PENDING)
            set_final_state(graph, vertex_index, FAILED, &graph->failure_worklist);
    }
    while (graph->check_worklist.count > 0) {
        const uint32_t vertex_index =
            *get_index_pointer(&graph->check_worklist, --graph->check_worklist.count);
        const struct vertex *vertex = get_vertex(graph, vertex_index);
        if (vertex->state != PENDING || vertex->blocked_round == graph->current_round ||
            can_reach_open_name(graph, vertex_index))
            continue;
        for (size_t i = 0; i < graph->queue.count; i++)
            set_final_state(graph, *get_index_pointer(&graph->queue, i), READY,
                            &graph->check_worklist);
    }
}
