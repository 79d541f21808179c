/* Tests the capacity limits, in a library built with a small WG_CAPACITY. */
#include "../support/graph_calls.h"
#include "../support/invariants.h"
#include "waitgraph_trace.h"

constexpr uint64_t CAPACITY = 16384; /* the WG_CAPACITY that tests.mk defines */

/* Emits element `def` with `dep_count` dependences on element 0. */
static wg_status try_emit_with_deps(wg_graph *graph, uint64_t def, size_t dep_count) {
    const wg_key deps[] = {KEY(0), KEY(0), KEY(0)};
    wg_changes changes;
    return wg_emit(graph, &(wg_group){&KEY(def), 1, deps, dep_count}, 1, &changes);
}

static void test_names_over_capacity_are_rejected_until_others_are_forgotten(void) {
    wg_graph *graph = wg_create(nullptr);
    uint64_t node = 1;
    while (try_emit_with_deps(graph, node, 0) == WG_OK)
        CHECK(++node <= 2 * CAPACITY);
    CHECK(node > CAPACITY && try_emit_with_deps(graph, node, 0) == WG_TOO_LARGE);
    CHECK(wg_state_of(graph, KEY(node)) == WG_OPEN && !find_violated_invariant(graph));
    for (uint64_t old_node = CAPACITY; old_node < node; old_node++)
        forget_node(graph, old_node);
    CHECK(emit_node(graph, node, NO_DEP).ready_count == 1);
    wg_destroy(graph);
}

static void test_pending_dependences_over_capacity_are_rejected(void) {
    wg_graph *graph = wg_create(nullptr);
    uint64_t node = 1;
    while (try_emit_with_deps(graph, node, 3) == WG_OK)
        CHECK(++node <= CAPACITY);
    CHECK(node > CAPACITY / 13 - 2 && try_emit_with_deps(graph, node, 3) == WG_TOO_LARGE);
    CHECK(!find_violated_invariant(graph));
    CHECK(emit_node(graph, 0, NO_DEP).ready_count == node); /* succeeds at capacity */
    CHECK(try_emit_with_deps(graph, node, 3) == WG_OK);
    wg_destroy(graph);
}

static void test_graph_at_capacity_accepts_groups_without_dependences(void) {
    constexpr size_t GROUP_COUNT = CAPACITY / 4;
    static wg_key keys[GROUP_COUNT];
    static wg_group groups[GROUP_COUNT];
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    uint64_t node = GROUP_COUNT;
    while (try_emit_with_deps(graph, node, 3) == WG_OK)
        node++;
    for (uint64_t i = 0; i < GROUP_COUNT; i++) {
        keys[i] = KEY(i);
        groups[i] = (wg_group){&keys[i], 1, nullptr, 0};
    }
    CHECK(wg_emit(graph, groups, GROUP_COUNT, &changes) == WG_OK && changes.ready_count == node);
    wg_destroy(graph);
}

static void test_recorder_capacity_is_at_least_graph_capacity(void) {
    FILE *file = tmpfile();
    wg_graph *graph = wg_create(nullptr);
    CHECK(wg_record_start(graph, file) == WG_OK);
    for (uint64_t i = 0; i < 3 * CAPACITY; i++) {
        emit_node(graph, 1, NO_DEP);
        forget_node(graph, 1);
    }
    uint64_t node = 1;
    while (try_emit_with_deps(graph, node, 0) == WG_OK)
        node++;
    CHECK(node > CAPACITY && wg_record_stop(graph) == WG_OK);
    wg_destroy(graph);
    fclose(file);
}

int main(void) {
    RUN(test_names_over_capacity_are_rejected_until_others_are_forgotten);
    RUN(test_pending_dependences_over_capacity_are_rejected);
    RUN(test_graph_at_capacity_accepts_groups_without_dependences);
    RUN(test_recorder_capacity_is_at_least_graph_capacity);
}
