/* Connects the example graph to wgbench. engine.h specifies each function. */
#include "engines/engine.h"
#include "graph.h"

#include <stdlib.h>

static const struct engine_operation *operations;
static const struct engine_allocator *counting_allocator; /* NULL unless memory is being counted */
static uint64_t digest; /* hash of the current operation's changes */

static void *resize_block(void *block, size_t old_size, size_t new_size) {
    void *new_block = NULL;
    if (counting_allocator)
        new_block =
            counting_allocator->resize(counting_allocator->context, block, old_size, new_size);
    else if (new_size > 0)
        new_block = realloc(block, new_size);
    else
        free(block);
    if (!new_block && new_size > 0)
        engine_out_of_memory();
    return new_block;
}

static void add_to_digest(struct name name, bool has_failed) {
    const struct engine_key key = {name.library, name.symbol};
    digest += has_failed ? digest_failed(key) : digest_ready(key);
}

static struct name make_name(struct engine_key key) {
    return (struct name){key.container, key.element};
}

static void prepare_operations(const struct engine_operation *input_operations,
                               size_t operation_count) {
    (void)operation_count;
    operations = input_operations;
}

static void *create_graph(const struct engine_allocator *allocator) {
    counting_allocator = allocator;
    return graph_new((struct callbacks){resize_block, add_to_digest});
}

/* Groups that are added consecutively have consecutive indexes, starting at `first_group`. */
static void emit_groups(struct graph *graph, const struct engine_group *groups,
                        uint32_t group_count) {
    uint32_t first_group = 0;
    for (uint32_t i = 0; i < group_count; i++)
        first_group = graph_add_group(graph) - i;
    for (uint32_t i = 0; i < group_count; i++)
        for (uint32_t j = 0; j < groups[i].def_count; j++)
            graph_define(graph, first_group + i, make_name(groups[i].defs[j]));
    for (uint32_t i = 0; i < group_count; i++)
        for (uint32_t j = 0; j < groups[i].dep_count; j++)
            graph_depend(graph, first_group + i, make_name(groups[i].deps[j]));
}

static void apply_operations(void *graph, size_t first_index, size_t end_index, uint64_t *digests) {
    for (size_t operation_index = first_index; operation_index < end_index; operation_index++) {
        const struct engine_operation *operation = &operations[operation_index];
        if (operation->call == ENGINE_EMIT)
            emit_groups(graph, operation->groups, operation->group_count);
        else if (operation->call == ENGINE_FAIL)
            for (uint32_t i = 0; i < operation->groups->def_count; i++)
                graph_fail(graph, make_name(operation->groups->defs[i]));
        digest = 0;
        graph_settle(graph);
        digests[operation_index] = digest;
    }
}

static void destroy_graph(void *graph) {
    graph_free(graph);
}

const struct engine engine = {.prepare = prepare_operations,
                              .create = create_graph,
                              .apply = apply_operations,
                              .destroy = destroy_graph};
