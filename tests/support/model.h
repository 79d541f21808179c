/* Declares a naive reference model of the graph, whose nodes are identified by small indexes. It
 * shares no code with the library, and recomputes every node's state after each operation. */
#ifndef MODEL_H
#define MODEL_H

#include "waitgraph.h"

constexpr int MODEL_MAX_NODES = 400;
constexpr int MODEL_MAX_GROUPS = 6; /* per operation */
constexpr int MODEL_MAX_DEFS = 3;   /* per group */
constexpr int MODEL_MAX_DEPS = 4;   /* per group */

enum model_operation_kind : unsigned { MODEL_EMIT, MODEL_FAIL, MODEL_FORGET };

struct model_group {
    int defs[MODEL_MAX_DEFS], deps[MODEL_MAX_DEPS]; /* node indexes */
    int def_count, dep_count;
};

/* A fail or a forget has one group, and applies to that group's `defs`. */
struct model_operation {
    enum model_operation_kind kind;
    struct model_group groups[MODEL_MAX_GROUPS];
    int group_count;
};

struct model_node {
    wg_state state;
    int group_id;
    int deps[MODEL_MAX_DEPS], dep_count; /* the unsatisfied dependences */
    bool has_changed;                    /* the last operation made the node ready or failed */
};

struct model {
    struct model_node nodes[MODEL_MAX_NODES];
    int node_count, last_group_id;
};

/* Returns false, and changes no node's state, if `operation` is invalid. */
[[nodiscard]] bool model_apply(struct model *model, const struct model_operation *operation);

#endif
