/* The engine adapter for libwaitgraph. It uses only the public header, so that it compiles against
 * any commit. Fields are set by name, since a commit may add or reorder them. */
#include "waitgraph.h"
#include "engines/engine.h"

#include <stdlib.h>

struct call {
    const wg_group *groups;
    uint32_t group_count;
    enum engine_call kind;
};

static struct call *calls;
static wg_group *groups;
static wg_key *copied_keys;

enum {
    HAS_SAME_KEY_LAYOUT = sizeof(wg_key) == sizeof(struct engine_key) &&
                          offsetof(wg_key, element) == offsetof(struct engine_key, element)
};

/* Frees `array`, and returns a new zeroed one. */
static void *replace_array(void *array, size_t item_count, size_t item_size) {
    free(array);
    void *new_array = calloc(item_count + 1, item_size);
    if (!new_array)
        engine_out_of_memory();
    return new_array;
}

/* If the key types differ in layout, copies `keys` to `*next_key` and advances that pointer. */
static const wg_key *convert_keys(const struct engine_key *keys, size_t key_count,
                                  wg_key **next_key) {
    if (HAS_SAME_KEY_LAYOUT)
        return (const wg_key *)keys;
    wg_key *converted_keys = *next_key;
    for (size_t i = 0; i < key_count; i++)
        converted_keys[i] = (wg_key){.container = keys[i].container, .element = keys[i].element};
    *next_key += key_count;
    return converted_keys;
}

static void prepare_operations(const struct engine_operation *operations, size_t operation_count) {
    size_t group_count = 0, key_count = 0;
    for (size_t i = 0; i < operation_count; i++) {
        const struct engine_operation *operation = &operations[i];
        group_count += operation->group_count;
        for (size_t j = 0; !HAS_SAME_KEY_LAYOUT && j < operation->group_count; j++)
            key_count += (size_t)operation->groups[j].def_count + operation->groups[j].dep_count;
    }
    calls = replace_array(calls, operation_count, sizeof *calls);
    groups = replace_array(groups, group_count, sizeof *groups);
    copied_keys = replace_array(copied_keys, key_count, sizeof *copied_keys);
    wg_group *group = groups;
    wg_key *next_key = copied_keys;
    for (size_t i = 0; i < operation_count; i++) {
        calls[i] = (struct call){group, operations[i].group_count, operations[i].call};
        for (size_t j = 0; j < operations[i].group_count; j++, group++) {
            const struct engine_group *input_group = &operations[i].groups[j];
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `groups` has group_count entries
            group->def_count = input_group->def_count;
            group->dep_count = input_group->dep_count;
            group->defs = convert_keys(input_group->defs, input_group->def_count, &next_key);
            group->deps = convert_keys(input_group->deps, input_group->dep_count, &next_key);
        }
    }
}

static void *create_graph(const struct engine_allocator *allocator) {
    const wg_allocator *library_allocator =
        allocator ? &(wg_allocator){.resize = allocator->resize, .context = allocator->context}
                  : NULL;
    wg_graph *graph;
    while (!(graph = wg_create(library_allocator)) && engine_may_retry())
        continue;
    if (!graph)
        engine_out_of_memory();
    return graph;
}

static inline struct engine_key make_engine_key(wg_key key) {
    return (struct engine_key){key.container, key.element};
}

static inline wg_status execute_call(wg_graph *graph, const struct call *call,
                                     wg_changes *changes) {
    if (call->kind == ENGINE_EMIT)
        return wg_emit(graph, call->groups, call->group_count, changes);
    if (call->kind == ENGINE_FAIL)
        return wg_fail(graph, call->groups->defs, call->groups->def_count, changes);
    return wg_forget(graph, call->groups->defs, call->groups->def_count);
}

static void apply_operations(void *graph, size_t first_index, size_t end_index, uint64_t *digests) {
    for (size_t i = first_index; i < end_index; i++) {
        wg_changes changes = {0};
        wg_status status;
        while ((status = execute_call(graph, &calls[i], &changes)) == WG_NOMEM &&
               engine_may_retry())
            continue;
        if (status == WG_NOMEM)
            engine_out_of_memory();
        if (status != WG_OK)
            engine_refused(i, wg_status_text(status));
        uint64_t digest = 0;
        for (size_t j = 0; j < changes.ready_count; j++)
            digest += digest_ready(make_engine_key(changes.ready[j]));
        for (size_t j = 0; j < changes.failed_count; j++)
            digest += digest_failed(make_engine_key(changes.failed[j]));
        digests[i] = digest;
    }
}

static void destroy_graph(void *graph) {
    wg_destroy(graph);
}

static enum engine_state get_state(void *graph, struct engine_key key) {
    const wg_state state =
        wg_state_of(graph, (wg_key){.container = key.container, .element = key.element});
    switch (state) {
    case WG_OPEN:
        return ENGINE_OPEN;
    case WG_PENDING:
        return ENGINE_PENDING;
    case WG_READY:
        return ENGINE_READY;
    default:
        return ENGINE_FAILED;
    }
}

const struct engine engine = {.prepare = prepare_operations,
                              .create = create_graph,
                              .apply = apply_operations,
                              .destroy = destroy_graph,
                              .state_of = get_state};
