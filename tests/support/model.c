/* Implements the reference model by iterating over all nodes until a fixed point. */
#include "model.h"

static bool is_valid_operation(const struct model *model, const struct model_operation *operation) {
    if (operation->kind == MODEL_FAIL)
        return true;
    bool is_defined[MODEL_MAX_NODES] = {};
    for (int group_index = 0; group_index < operation->group_count; group_index++) {
        const struct model_group *group = &operation->groups[group_index];
        for (int i = 0; i < group->def_count; i++) {
            const int node_index = group->defs[i];
            if (model->nodes[node_index].state == WG_PENDING ||
                (is_defined[node_index] && operation->kind == MODEL_EMIT))
                return false;
            is_defined[node_index] = true;
        }
    }
    return true;
}

/* Fails node `node_index` and, if it is pending, the other nodes of its group. */
static void fail_node_and_group(struct model *model, int node_index) {
    if (model->nodes[node_index].state == WG_FAILED)
        return;
    const int group_id =
        model->nodes[node_index].state == WG_PENDING ? model->nodes[node_index].group_id : 0;
    for (int i = 0; i < model->node_count; i++) {
        struct model_node *node = &model->nodes[i];
        if (i == node_index || (node->state == WG_PENDING && node->group_id == group_id)) {
            node->state = WG_FAILED;
            node->has_changed = true;
        }
    }
}

/* Fails each pending node that reaches a failed node, and sets `is_blocked` for each that reaches
 * an open node. */
static void propagate_states(struct model *model, bool *is_blocked) {
    for (bool needs_pass = true; needs_pass;) {
        needs_pass = false;
        for (int node_index = 0; node_index < model->node_count; node_index++) {
            const struct model_node *node = &model->nodes[node_index];
            for (int i = 0; node->state == WG_PENDING && i < node->dep_count; i++) {
                const int dep = node->deps[i];
                if (model->nodes[dep].state == WG_FAILED) {
                    fail_node_and_group(model, node_index);
                    needs_pass = true;
                } else if (!is_blocked[node_index] &&
                           (model->nodes[dep].state == WG_OPEN || is_blocked[dep])) {
                    is_blocked[node_index] = true;
                    needs_pass = true;
                }
            }
        }
    }
}

static void update_states(struct model *model) {
    bool is_blocked[MODEL_MAX_NODES] = {};
    propagate_states(model, is_blocked);
    for (int i = 0; i < model->node_count; i++) {
        if (model->nodes[i].state == WG_PENDING && !is_blocked[i]) {
            model->nodes[i].state = WG_READY;
            model->nodes[i].has_changed = true;
        }
    }
}

/* Removes each dependence on a ready node, so that it stays satisfied if that node is later
 * emitted, failed or forgotten. */
static void remove_satisfied_deps(struct model *model) {
    for (struct model_node *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (int i = node->dep_count; i-- > 0;)
            if (model->nodes[node->deps[i]].state == WG_READY)
                node->deps[i] = node->deps[--node->dep_count];
}

bool model_apply(struct model *model, const struct model_operation *operation) {
    for (int i = 0; i < model->node_count; i++)
        model->nodes[i].has_changed = false;
    if (!is_valid_operation(model, operation))
        return false;
    for (const struct model_group *group = operation->groups;
         group < operation->groups + operation->group_count; group++) {
        model->last_group_id++;
        for (int i = 0; i < group->def_count; i++) {
            struct model_node *node = &model->nodes[group->defs[i]];
            if (operation->kind == MODEL_FAIL) {
                fail_node_and_group(model, group->defs[i]);
            } else if (operation->kind == MODEL_FORGET) {
                node->state = WG_OPEN;
            } else {
                *node = (struct model_node){.state = WG_PENDING,
                                            .group_id = model->last_group_id,
                                            .dep_count = group->dep_count};
                for (int j = 0; j < group->dep_count; j++)
                    node->deps[j] = group->deps[j];
            }
        }
    }
    update_states(model);
    remove_satisfied_deps(model);
    return true;
}
