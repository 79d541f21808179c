/* Implements the random operation generator and the mapping between model nodes and keys. */
#include "operation_generator.h"

#include "support/random.h"

#include <string.h>

constexpr int CONTAINER_COUNT = 3;
constexpr int CONTAINER_SHIFT = 40;
constexpr uint64_t ELEMENT_STRIDE = 16;

/* Container ids differ only in their high bits, and all containers use the same element ids. */
static wg_key get_node_key(int node_index) {
    return (wg_key){(uint64_t)(node_index % CONTAINER_COUNT) << CONTAINER_SHIFT,
                    (uint64_t)(node_index / CONTAINER_COUNT) * ELEMENT_STRIDE};
}

static uint64_t get_node_index(wg_key key) {
    return key.element / ELEMENT_STRIDE * CONTAINER_COUNT + (key.container >> CONTAINER_SHIFT);
}

static int generate_integer(struct operation_generator *generator, int bound) {
    return (int)generate_random_below(&generator->random_state, (uint32_t)bound);
}

void init_generator(struct operation_generator *generator, uint64_t seed, unsigned features) {
    static const int node_counts[] = {4, 12, 40, 120, MODEL_MAX_NODES};
    static const int fail_percents[] = {0, 0, 1, 8};
    memset(generator, 0, sizeof *generator);
    generator->random_state = seed;
    generator->features = features;
    generator->model.node_count = node_counts[generate_integer(generator, COUNT_OF(node_counts))];
    generator->fail_percent = fail_percents[generate_integer(generator, COUNT_OF(fail_percents))];
    /* A small distance produces long dependence chains. */
    generator->max_dep_distance = generate_integer(generator, 2) ? 3 : MODEL_MAX_NODES;
}

/* Returns a node index for a def and sets its `is_used` flag, or returns -1. Prefers open nodes, so
 * that cycles are completed and chains become ready. */
static int select_def(struct operation_generator *generator, bool *is_used) {
    const enum model_operation_kind kind = generator->operation.kind;
    const bool may_be_invalid =
        generator->features & WITH_INVALID_OPERATIONS && generate_integer(generator, 50) == 0;
    const bool may_be_pending = kind == MODEL_FAIL && generator->features & WITH_PENDING_FAILS;
    const int attempt_count = kind == MODEL_EMIT && generate_integer(generator, 4) ? 20 : 1;
    int selected_index = -1;
    for (int i = 0; i < attempt_count; i++) {
        const int node_index = generate_integer(generator, generator->model.node_count);
        const wg_state state = generator->model.nodes[node_index].state;
        if (may_be_invalid || ((state != WG_PENDING || may_be_pending) &&
                               (!is_used[node_index] || kind != MODEL_EMIT)))
            selected_index = node_index;
        if (selected_index == node_index && state == WG_OPEN)
            break;
    }
    if (selected_index >= 0)
        is_used[selected_index] = true;
    return selected_index;
}

/* Returns a node index near `def_index`, modulo the node count. The offset is positive with
 * probability 7/8, and otherwise zero or negative. */
static int select_dep(struct operation_generator *generator, int def_index) {
    const int node_count = generator->model.node_count;
    const int distance = 1 + generate_integer(generator, generator->max_dep_distance);
    const int offset = generate_integer(generator, 8) ? distance : 1 - distance;
    return (def_index + offset + MODEL_MAX_NODES * node_count) % node_count;
}

static struct model_group generate_group(struct operation_generator *generator, bool *is_used) {
    const bool is_emit = generator->operation.kind == MODEL_EMIT;
    struct model_group group = {};
    const int max_def_count = is_emit && generate_integer(generator, 3)
                                  ? 1
                                  : generate_integer(generator, MODEL_MAX_DEFS + 1);
    for (int i = 0; i < max_def_count; i++) {
        const int def_index = select_def(generator, is_used);
        if (def_index >= 0)
            group.defs[group.def_count++] = def_index;
    }
    if (is_emit)
        group.dep_count = generate_integer(generator, MODEL_MAX_DEPS + 1);
    for (int i = 0; i < group.dep_count; i++)
        group.deps[i] = select_dep(generator, group.def_count > 0 ? group.defs[0] : 0);
    return group;
}

static enum model_operation_kind select_operation_kind(struct operation_generator *generator) {
    const int percentile = generate_integer(generator, 100);
    if (percentile < generator->fail_percent)
        return MODEL_FAIL;
    if (percentile >= 75 && generator->features & WITH_FORGETS)
        return MODEL_FORGET;
    return MODEL_EMIT;
}

/* Copies the preceding group's dependences to each group, with probability 2/3. */
static void share_dep_lists(struct operation_generator *generator) {
    struct model_group *groups = generator->operation.groups;
    for (int i = 1; i < generator->operation.group_count; i++) {
        if (generate_integer(generator, 3) == 0)
            continue;
        memcpy(groups[i].deps, groups[i - 1].deps, sizeof groups[i].deps);
        groups[i].dep_count = groups[i - 1].dep_count;
    }
}

static void build_library_groups(struct operation_generator *generator, bool has_shared_lists) {
    for (int group_index = 0; group_index < generator->operation.group_count; group_index++) {
        const struct model_group *group = &generator->operation.groups[group_index];
        wg_key *defs = generator->keys[group_index];
        wg_key *deps = defs + group->def_count;
        const int dep_count =
            has_shared_lists && group->dep_count > 0 ? SHARED_LIST_LENGTH : group->dep_count;
        for (int i = 0; i < group->def_count; i++)
            defs[i] = get_node_key(group->defs[i]);
        for (int i = 0; i < dep_count; i++)
            deps[i] = get_node_key(group->deps[i % group->dep_count]);
        generator->groups[group_index] =
            (wg_group){defs, (size_t)group->def_count, deps, (size_t)dep_count};
    }
}

void generate_operation(struct operation_generator *generator) {
    struct model_operation *operation = &generator->operation;
    operation->kind = select_operation_kind(generator);
    operation->group_count = 1;
    if (operation->kind == MODEL_EMIT && generate_integer(generator, 4) == 0)
        operation->group_count = generate_integer(generator, MODEL_MAX_GROUPS + 1);
    bool is_used[MODEL_MAX_NODES] = {};
    for (int i = 0; i < operation->group_count; i++)
        operation->groups[i] = generate_group(generator, is_used);

    const bool has_shared_lists = generator->features & WITH_SHARED_LISTS &&
                                  operation->group_count > 1 && generate_integer(generator, 2);
    if (has_shared_lists)
        share_dep_lists(generator);
    generator->previous_model = generator->model;
    generator->is_operation_valid = model_apply(&generator->model, operation);
    build_library_groups(generator, has_shared_lists);
}

wg_status apply_current_operation(const struct operation_generator *generator, wg_graph *graph,
                                  wg_changes *changes) {
    const wg_group *groups = generator->groups;
    if (generator->operation.kind == MODEL_EMIT)
        return wg_emit(graph, groups, (size_t)generator->operation.group_count, changes);
    if (generator->operation.kind == MODEL_FAIL)
        return wg_fail(graph, groups->defs, groups->def_count, changes);
    *changes = (wg_changes){};
    return wg_forget(graph, groups->defs, groups->def_count);
}

bool are_changes_correct(const struct model *model, const wg_changes *changes) {
    bool is_listed[MODEL_MAX_NODES] = {};
    for (size_t i = 0; i < changes->ready_count + changes->failed_count; i++) {
        const bool is_ready = i < changes->ready_count;
        const wg_key key = is_ready ? changes->ready[i] : changes->failed[i - changes->ready_count];
        const uint64_t node_index = get_node_index(key);
        if (node_index >= MODEL_MAX_NODES || is_listed[node_index] ||
            model->nodes[node_index].state != (is_ready ? WG_READY : WG_FAILED))
            return false;
        is_listed[node_index] = true;
    }
    for (int i = 0; i < MODEL_MAX_NODES; i++)
        if (is_listed[i] != model->nodes[i].has_changed)
            return false;
    return true;
}

bool are_states_correct(const struct model *model, const wg_graph *graph) {
    for (int i = 0; i < model->node_count; i++)
        if (wg_state_of(graph, get_node_key(i)) != model->nodes[i].state)
            return false;
    return true;
}
