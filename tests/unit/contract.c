/* Tests the behavior that waitgraph.h documents, on small handwritten graphs. */
#include "../support/graph_calls.h"

static void test_empty_graph_accepts_every_call(void) {
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    CHECK(wg_state_of(graph, KEY(0)) == WG_OPEN);
    forget_node(graph, 0);
    CHECK(wg_fail(graph, nullptr, 0, &changes) == WG_OK && changes.failed_count == 0);
    CHECK(wg_emit(graph, nullptr, 0, &changes) == WG_OK && changes.ready_count == 0);
    CHECK(wg_emit(graph, &(wg_group){nullptr, 0, nullptr, 0}, 1, &changes) == WG_OK);
    wg_destroy(graph);
    wg_destroy(nullptr);
}

static void test_cycle_is_ready_after_its_last_emit(void) {
    wg_graph *graph = wg_create(nullptr);
    CHECK(emit_node(graph, 1, 2).ready_count == 0 && emit_node(graph, 2, 3).ready_count == 0);
    CHECK(wg_state_of(graph, KEY(1)) == WG_PENDING && wg_state_of(graph, KEY(3)) == WG_OPEN);
    CHECK(emit_node(graph, 3, 1).ready_count == 3);
    CHECK(emit_node(graph, 4, 4).ready_count == 1);
    wg_destroy(graph);
}

static void test_minimum_and_maximum_key_values_are_valid(void) {
    const wg_key keys[] = {{0, 0}, {UINT64_MAX, UINT64_MAX}, {0, UINT64_MAX}, {UINT64_MAX, 0}};
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    CHECK(wg_emit(graph, &(wg_group){keys, 3, keys + 3, 1}, 1, &changes) == WG_OK);
    CHECK(wg_fail(graph, keys + 3, 1, &changes) == WG_OK && changes.failed_count == 4);
    wg_destroy(graph);
}

static void test_dependence_is_unaffected_by_later_generation_or_forget(void) {
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    const wg_key deps[] = {KEY(2), KEY(3), KEY(4)};
    CHECK(wg_emit(graph, &(wg_group){&KEY(1), 1, deps, 3}, 1, &changes) == WG_OK);
    emit_node(graph, 3, NO_DEP);
    emit_node(graph, 4, NO_DEP);
    CHECK(fail_node(graph, 3).failed_count == 1);
    forget_node(graph, 4);
    forget_node(graph, 2); /* no effect: node 2 is open, and node 1 depends on it */
    CHECK(wg_state_of(graph, KEY(4)) == WG_OPEN && emit_node(graph, 2, NO_DEP).ready_count == 2);
    wg_destroy(graph);
}

static void test_rejected_call_leaves_graph_unchanged(void) {
    wg_graph *graph = wg_create(nullptr);
    emit_node(graph, 1, NO_DEP);
    fail_node(graph, 2);
    emit_node(graph, 3, 9);
    const wg_key keys_with_pending[] = {KEY(1), KEY(2), KEY(4), KEY(3)};
    const wg_key duplicate_keys[] = {KEY(1), KEY(2), KEY(1)};
    wg_changes changes = {keys_with_pending, 1, keys_with_pending, 1};
    CHECK(wg_emit(graph, &(wg_group){keys_with_pending, 4, nullptr, 0}, 1, &changes) ==
          WG_STILL_PENDING);
    CHECK(changes.ready_count == 0 && changes.failed_count == 0);
    CHECK(wg_emit(graph, &(wg_group){duplicate_keys, 3, nullptr, 0}, 1, &changes) ==
          WG_DEFINED_TWICE);
    CHECK(wg_forget(graph, keys_with_pending, 4) == WG_STILL_PENDING);
    CHECK(wg_emit(graph, &(wg_group){keys_with_pending, 1, keys_with_pending, SIZE_MAX}, 1,
                  &changes) == WG_TOO_LARGE);
    CHECK(wg_fail(graph, keys_with_pending, SIZE_MAX, &changes) == WG_TOO_LARGE);
    CHECK(wg_state_of(graph, KEY(1)) == WG_READY && wg_state_of(graph, KEY(2)) == WG_FAILED);
    CHECK(wg_state_of(graph, KEY(4)) == WG_OPEN && emit_node(graph, 9, NO_DEP).ready_count == 2);
    wg_destroy(graph);
}

/* The range of `node_count` includes the sizes at which the change buffer is reallocated. */
static void test_changes_are_valid_input_to_next_call(void) {
    for (uint64_t node_count = 1; node_count < 300; node_count++) {
        wg_graph *graph = wg_create(nullptr);
        for (uint64_t node = 1; node < node_count; node++)
            emit_node(graph, node, 0);
        wg_changes changes = emit_node(graph, 0, NO_DEP);
        const wg_group self_dependent_group = {changes.ready, node_count, changes.ready,
                                               node_count};
        CHECK(wg_emit(graph, &self_dependent_group, 1, &changes) == WG_OK &&
              changes.ready_count == node_count);
        CHECK(wg_fail(graph, changes.ready, node_count, &changes) == WG_OK &&
              changes.failed_count == node_count);
        CHECK(wg_forget(graph, changes.failed, node_count) == WG_OK);
        const wg_group pending_group = {changes.failed, node_count, &KEY(1000), 1};
        CHECK(wg_emit(graph, &pending_group, 1, &changes) == WG_OK);
        for (uint64_t node = 0; node < node_count; node++)
            CHECK(wg_state_of(graph, KEY(node)) == WG_PENDING);
        wg_destroy(graph);
    }
}

/* A batch uses the change buffer as scratch space, unless its input keys are in that buffer. */
static void test_changes_are_valid_input_to_batch(void) {
    constexpr size_t NODE_COUNT = 50;
    wg_graph *graph = wg_create(nullptr);
    wg_group groups[NODE_COUNT];
    wg_key key_copies[NODE_COUNT];
    for (uint64_t node = 1; node < NODE_COUNT; node++)
        emit_node(graph, node, 0);
    wg_changes changes = emit_node(graph, 0, NO_DEP);
    for (int pass = 0; pass < 2; pass++) {
        const bool passes_changes_as_deps = pass == 1;
        for (size_t i = 0; i < NODE_COUNT; i++) {
            key_copies[i] = changes.ready[i];
            groups[i] = (wg_group){passes_changes_as_deps ? &key_copies[i] : &changes.ready[i], 1,
                                   changes.ready, passes_changes_as_deps ? i : 0};
        }
        CHECK(wg_emit(graph, groups, NODE_COUNT, &changes) == WG_OK &&
              changes.ready_count == NODE_COUNT);
        uint64_t ready_mask = 0;
        for (size_t i = 0; i < NODE_COUNT; i++)
            if (changes.ready[i].element < NODE_COUNT)
                ready_mask |= UINT64_C(1) << changes.ready[i].element;
        CHECK(ready_mask == (UINT64_C(1) << NODE_COUNT) - 1);
    }
    wg_destroy(graph);
}

/* When node 1 becomes ready, node 2 starts to watch node 3, a later group of the same batch. Node 4
 * must already be in the watcher list of that group, or the cycle of 3 and 4 is not detected. */
static void test_batch_releases_dependent_and_completes_cycle(void) {
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    const wg_key deps[] = {KEY(1), KEY(3)};
    const wg_group groups[] = {{&KEY(1), 1, nullptr, 0}, {&KEY(3), 1, &KEY(4), 1}};
    CHECK(wg_emit(graph, &(wg_group){&KEY(2), 1, deps, 2}, 1, &changes) == WG_OK);
    emit_node(graph, 4, 3);
    CHECK(wg_emit(graph, groups, 2, &changes) == WG_OK && changes.ready_count == 4);
    wg_destroy(graph);
}

int main(void) {
    RUN(test_empty_graph_accepts_every_call);
    RUN(test_cycle_is_ready_after_its_last_emit);
    RUN(test_minimum_and_maximum_key_values_are_valid);
    RUN(test_dependence_is_unaffected_by_later_generation_or_forget);
    RUN(test_rejected_call_leaves_graph_unchanged);
    RUN(test_changes_are_valid_input_to_next_call);
    RUN(test_changes_are_valid_input_to_batch);
    RUN(test_batch_releases_dependent_and_completes_cycle);
}
