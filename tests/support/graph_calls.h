/* Wraps graph calls on one node of container 0, and checks that each call succeeds. */
#ifndef GRAPH_CALLS_H
#define GRAPH_CALLS_H

#include "check.h"
#include "waitgraph.h"

#define KEY(element) ((wg_key){0, element})

constexpr uint64_t NO_DEP = UINT64_MAX;

/* Emits element `def` with the one dependence `dep`, or with none if `dep` is NO_DEP. */
[[nodiscard]] static inline wg_status try_emit_node(wg_graph *graph, uint64_t def, uint64_t dep,
                                                    wg_changes *changes) {
    return wg_emit(graph, &(wg_group){&KEY(def), 1, &KEY(dep), dep == NO_DEP ? 0 : 1}, 1, changes);
}

static inline wg_changes emit_node(wg_graph *graph, uint64_t def, uint64_t dep) {
    wg_changes changes;
    CHECK(try_emit_node(graph, def, dep, &changes) == WG_OK);
    return changes;
}

static inline wg_changes fail_node(wg_graph *graph, uint64_t element) {
    wg_changes changes;
    CHECK(wg_fail(graph, &KEY(element), 1, &changes) == WG_OK);
    return changes;
}

static inline void forget_node(wg_graph *graph, uint64_t element) {
    CHECK(wg_forget(graph, &KEY(element), 1) == WG_OK);
}

#endif
