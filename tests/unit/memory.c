/* Tests a graph's memory use, and its behavior at an allocator's limit. The library is built with
 * WG_COUNT_TURNS, so that `wg_turns` counts its loop iterations. */
#include "../support/graph_calls.h"
#include "../support/invariants.h"
#include "../support/tracking_allocator.h"
#include "waitgraph_trace.h"

constexpr size_t MAX_RETAINED_BYTES = 4 << 20; /* the memory that a graph may retain unused */
constexpr size_t KEY_COUNT = 400000;

/* Two element ids above the ranges that the tests' loops use. */
constexpr uint64_t EXTRA_DEP = 1 << 30;
constexpr uint64_t EXTRA_DEF = EXTRA_DEP + 1;

extern uint64_t wg_turns;

static struct allocation_tracker tracker;
static wg_graph *graph;
static wg_changes changes;
static wg_key keys[KEY_COUNT];
static wg_group groups[KEY_COUNT];

static void reset_graph(size_t limit_bytes) {
    wg_destroy(graph);
    CHECK(tracker.live_bytes == 0);
    tracker = (struct allocation_tracker){.limit_bytes = limit_bytes};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    graph = wg_create(&allocator);
    wg_turns = 0;
}

/* Returns whether the loop iterations and the allocated bytes are linear in `call_count`. The bytes
 * count as work, because an allocator may copy each block that it resizes. */
static bool is_cost_linear(uint64_t call_count) {
    return wg_turns < 100 * call_count && tracker.total_bytes < 10000 * call_count;
}

/* Fills `groups`. Each depends on the next 100 keys, or near the end on the first 100. */
static void build_dense_batch(size_t group_count) {
    for (size_t i = 0; i < group_count; i++)
        groups[i] = (wg_group){&keys[i], 1, &keys[i + 100 < group_count ? i + 1 : 0], 100};
}

static void test_large_batch_frees_scratch_space(void) {
    constexpr size_t GROUP_COUNT = 10000;
    reset_graph(0);
    build_dense_batch(GROUP_COUNT);
    CHECK(wg_emit(graph, groups, GROUP_COUNT, &changes) == WG_OK &&
          changes.ready_count == GROUP_COUNT);
    CHECK(tracker.peak_bytes > 2 * MAX_RETAINED_BYTES && tracker.live_bytes < MAX_RETAINED_BYTES);
    uint64_t element_sum = 0;
    for (size_t i = 0; i < GROUP_COUNT; i++)
        element_sum += changes.ready[i].element;
    CHECK(element_sum == GROUP_COUNT * (GROUP_COUNT - 1) / 2);
}

/* The failed keys are at the end of the change buffer, so shrinking it must move them. */
static void test_shrinking_preserves_ready_and_failed_keys(void) {
    constexpr size_t GROUP_COUNT = 10000;
    reset_graph(0);
    for (uint64_t node = GROUP_COUNT + 1; node < 2 * GROUP_COUNT; node++)
        emit_node(graph, node, EXTRA_DEP);
    fail_node(graph, EXTRA_DEF);
    build_dense_batch(GROUP_COUNT);
    groups[GROUP_COUNT] = (wg_group){&keys[GROUP_COUNT], 1, &KEY(EXTRA_DEF), 1};
    CHECK(wg_emit(graph, groups, GROUP_COUNT + 1, &changes) == WG_OK &&
          tracker.live_bytes < tracker.peak_bytes / 2);
    CHECK(changes.ready_count == GROUP_COUNT &&
          changes.ready[GROUP_COUNT - 1].element < GROUP_COUNT);
    CHECK(changes.failed_count == 1 && changes.failed[0].element == GROUP_COUNT);
}

static void test_rejected_call_retains_no_memory(void) {
    reset_graph(0);
    emit_node(graph, KEY_COUNT - 1, EXTRA_DEP);
    CHECK(wg_emit(graph, &(wg_group){keys, KEY_COUNT, nullptr, 0}, 1, &changes) ==
          WG_STILL_PENDING);
    CHECK(tracker.peak_bytes > 2 * MAX_RETAINED_BYTES && tracker.live_bytes < MAX_RETAINED_BYTES);
}

/* A call reserves capacity for each of its keys before it detects that they are duplicates. */
static void test_duplicate_keys_retain_no_memory(void) {
    static wg_key duplicate_keys[KEY_COUNT];
    reset_graph(0);
    CHECK(wg_emit(graph, &(wg_group){&KEY(1), 1, duplicate_keys, KEY_COUNT}, 1, &changes) == WG_OK);
    CHECK(wg_fail(graph, duplicate_keys, KEY_COUNT, &changes) == WG_OK &&
          changes.failed_count == 2);
    CHECK(tracker.peak_bytes > 2 * MAX_RETAINED_BYTES && tracker.live_bytes < MAX_RETAINED_BYTES);
}

/* No key is forgotten. Cases 1 and 2 of `current_seed` build the reverse index. */
static void test_resolved_dependences_retain_no_memory(void) {
    constexpr size_t GROUP_COUNT = 1000;
    constexpr size_t DEP_COUNT = 2000;
    for (current_seed = 0; current_seed < 3; current_seed++) {
        reset_graph(0);
        emit_node(graph, EXTRA_DEF, EXTRA_DEP);
        for (uint64_t i = 0; i < GROUP_COUNT; i++)
            CHECK(!wg_emit(graph, &(wg_group){&keys[DEP_COUNT + i], 1, keys, DEP_COUNT}, 1,
                           &changes));
        emit_node(graph, EXTRA_DEF + 1, EXTRA_DEF + 2);
        if (current_seed == 1)
            CHECK(fail_node(graph, EXTRA_DEF + 2).failed_count == 2);
        CHECK(tracker.live_bytes > 2 * MAX_RETAINED_BYTES);
        if (current_seed == 2)
            CHECK(fail_node(graph, 0).failed_count == GROUP_COUNT + 1);
        else
            CHECK(!wg_emit(graph, &(wg_group){keys, DEP_COUNT, nullptr, 0}, 1, &changes));
        CHECK(tracker.live_bytes < MAX_RETAINED_BYTES && !find_violated_invariant(graph));
        CHECK(fail_node(graph, EXTRA_DEP).failed_count == 2);
    }
}

static void test_recorder_frees_buffer_of_long_key_list(void) {
    static wg_key duplicate_keys[KEY_COUNT / 2];
    FILE *file = fopen("/dev/null", "w");
    reset_graph(0);
    CHECK(file && wg_record_start(graph, file) == WG_OK);
    CHECK(wg_fail(graph, duplicate_keys, KEY_COUNT / 2, &changes) == WG_OK &&
          changes.failed_count == 1);
    CHECK(tracker.live_bytes < MAX_RETAINED_BYTES && wg_record_stop(graph) == WG_OK);
    fclose(file);
}

static void test_memory_decreases_as_names_are_forgotten(void) {
    reset_graph(0);
    for (uint64_t node = 0; node < KEY_COUNT; node++)
        emit_node(graph, node, NO_DEP);
    const size_t initial_bytes = tracker.live_bytes;
    for (uint64_t node = 0; node < KEY_COUNT; node++) {
        forget_node(graph, node);
        CHECK(node < KEY_COUNT * 55 / 100 || tracker.live_bytes < initial_bytes / 4 * 3);
        CHECK(node < KEY_COUNT * 80 / 100 || tracker.live_bytes < initial_bytes / 8 * 3);
    }
    CHECK(tracker.live_bytes <= MAX_RETAINED_BYTES && is_cost_linear(KEY_COUNT));
}

static void test_bulk_forget_frees_memory(void) {
    reset_graph(0);
    emit_node(graph, EXTRA_DEF, EXTRA_DEP);
    for (uint64_t node = 1; node < KEY_COUNT; node++)
        emit_node(graph, node, 0);
    changes = emit_node(graph, 0, NO_DEP);
    CHECK(wg_forget(graph, changes.ready, changes.ready_count) == WG_OK);
    CHECK(changes.ready[KEY_COUNT - 1].element < KEY_COUNT); /* wg_forget keeps `changes` valid */
    CHECK(emit_node(graph, EXTRA_DEP, NO_DEP).ready_count == 2 &&
          tracker.live_bytes < tracker.peak_bytes / 100);
}

static void test_graph_of_constant_size_does_not_reallocate(void) {
    constexpr size_t LIVE_NODE_COUNT = KEY_COUNT / 4;
    reset_graph(0);
    for (uint64_t node = 0; node < 10 * LIVE_NODE_COUNT; node++) {
        if (node == 5 * LIVE_NODE_COUNT)
            tracker.request_count = 0;
        emit_node(graph, node, NO_DEP);
        if (node >= LIVE_NODE_COUNT)
            forget_node(graph, node - LIVE_NODE_COUNT);
    }
    CHECK(tracker.request_count == 0 && tracker.live_bytes > MAX_RETAINED_BYTES);
}

static void test_allocator_may_reject_shrinking(void) {
    reset_graph(0);
    tracker.rejects_shrinking = true;
    emit_node(graph, EXTRA_DEF, EXTRA_DEP);
    CHECK(!wg_emit(graph, &(wg_group){keys, KEY_COUNT, nullptr, 0}, 1, &changes));
    CHECK(!wg_forget(graph, keys, KEY_COUNT) && tracker.failure_count > 0);
    for (uint64_t node = 0; node < KEY_COUNT / 4; node++) {
        CHECK(emit_node(graph, 0, 1).ready_count == 0 &&
              emit_node(graph, 1, NO_DEP).ready_count == 2);
        CHECK(!wg_forget(graph, keys, 2));
    }
    CHECK(is_cost_linear(KEY_COUNT));
    tracker.rejects_shrinking = false;
    CHECK(emit_node(graph, EXTRA_DEP, NO_DEP).ready_count == 2 &&
          tracker.live_bytes < MAX_RETAINED_BYTES);
}

static void test_passing_changes_to_batch_does_not_reallocate_change_buffer(void) {
    constexpr size_t PENDING_COUNT = 20000;
    constexpr size_t CALL_COUNT = 100;
    reset_graph(0);
    for (uint64_t node = 0; node < PENDING_COUNT; node++)
        emit_node(graph, node, EXTRA_DEP);
    changes = emit_node(graph, EXTRA_DEF, NO_DEP);
    tracker.total_bytes = 0;
    for (uint64_t node = PENDING_COUNT; node < PENDING_COUNT + CALL_COUNT; node++) {
        const wg_group batch[] = {{&keys[node], 1, changes.ready, 1},
                                  {changes.ready, 1, nullptr, 0}};
        CHECK(wg_emit(graph, batch, 2, &changes) == WG_OK && changes.ready_count == 2);
    }
    CHECK(tracker.total_bytes < CALL_COUNT * PENDING_COUNT / 2);
}

static void test_forgetting_two_percent_recovers_from_out_of_memory(void) {
    for (current_seed = 0; current_seed < 3; current_seed++) {
        reset_graph((size_t)(8000 - 2125 * current_seed) * 1000);
        uint64_t node = 0, oldest_node = 0;
        for (int iteration = 0; iteration < 3; iteration++) {
            const uint64_t first_node = node;
            while (try_emit_node(graph, node, NO_DEP, &changes) == WG_OK)
                node++;
            CHECK(node - first_node > (node - oldest_node) / 100 &&
                  wg_state_of(graph, KEY(node)) == WG_OPEN);
            for (const uint64_t end_node = oldest_node + (node - oldest_node) / 50;
                 oldest_node < end_node; oldest_node++)
                forget_node(graph, oldest_node);
        }
        CHECK(fail_node(graph, node).failed_count == 1 &&
              wg_state_of(graph, KEY(node - 1)) == WG_READY);
    }
}

/* Emits `first_node` with a dependence on the next node, then emits or fails that node. Either way,
 * the record of `first_node` becomes garbage. */
static void settle_node_pair(uint64_t first_node, bool should_fail) {
    emit_node(graph, first_node, first_node + 1);
    changes =
        should_fail ? fail_node(graph, first_node + 1) : emit_node(graph, first_node + 1, NO_DEP);
    CHECK((should_fail ? changes.failed_count : changes.ready_count) == 2);
}

/* EXTRA_DEF stays pending, so the graph must sweep to reclaim the garbage records. */
static void test_forgotten_names_free_equal_capacity_at_memory_limit(void) {
    for (current_seed = 0; current_seed < 4; current_seed++) {
        const bool should_fail = current_seed % 2;
        const uint64_t node_count = current_seed < 2 ? 20000 : 200000;
        const uint64_t forgotten_count = node_count / 10 * 3;
        reset_graph(0);
        for (uint64_t node = 0; node < node_count; node += 2)
            settle_node_pair(node, should_fail && node + 2 == node_count);
        tracker.limit_bytes = tracker.live_bytes;
        emit_node(graph, EXTRA_DEF, EXTRA_DEP);
        CHECK(wg_forget(graph, keys, forgotten_count) == WG_OK);
        for (uint64_t node = node_count; node < node_count + forgotten_count - 2; node += 2)
            settle_node_pair(node, should_fail);
        CHECK(emit_node(graph, EXTRA_DEP, NO_DEP).ready_count == 2 && is_cost_linear(node_count));
    }
}

/* The graph must shrink its name table to grow its records and change buffer, and vice versa. */
static void test_ready_and_pending_nodes_reuse_memory_at_limit(void) {
    constexpr size_t LIMIT_BYTES = 3000000;
    reset_graph(LIMIT_BYTES);
    uint64_t call_count = 0;
    for (current_seed = 0; current_seed < 4; current_seed++) {
        const bool is_pending = current_seed % 2;
        const size_t max_bytes_per_node = is_pending ? 120 : 60;
        uint64_t node_count = 0;
        while (try_emit_node(graph, node_count, is_pending ? EXTRA_DEP : NO_DEP, &changes) == WG_OK)
            node_count++;
        CHECK(node_count > LIMIT_BYTES / max_bytes_per_node);
        CHECK(!is_pending || emit_node(graph, EXTRA_DEP, NO_DEP).ready_count == node_count + 1);
        CHECK(wg_forget(graph, keys, node_count) == WG_OK);
        forget_node(graph, EXTRA_DEP);
        call_count += node_count;
    }
    CHECK(is_cost_linear(call_count));
}

/* Pending nodes cannot be forgotten, so the caller has no other way to free memory. */
static void test_pending_nodes_become_ready_without_allocation(void) {
    for (current_seed = 0; current_seed < 100; current_seed++) {
        reset_graph(30000 + 3001 * current_seed);
        uint64_t node_count = 0;
        const wg_key deps[] = {KEY(EXTRA_DEP), KEY(EXTRA_DEF)};
        while (!wg_emit(graph, &(wg_group){&KEY(node_count), 1, deps, 1 + node_count % 2}, 1,
                        &changes))
            node_count++;
        tracker.first_failing_request = 1;
        tracker.extra_failure_count = SIZE_MAX;
        CHECK(node_count > 1 && emit_node(graph, EXTRA_DEF, NO_DEP).ready_count == 1);
        CHECK(emit_node(graph, EXTRA_DEP, NO_DEP).ready_count == node_count + 1);
    }
}

static void test_out_of_memory_errors_take_linear_total_time(void) {
    reset_graph(MAX_RETAINED_BYTES);
    uint64_t node_count = 0;
    while (try_emit_node(graph, node_count, node_count + 1, &changes) == WG_OK)
        node_count++;
    for (uint64_t node = 0; node < node_count; node++)
        CHECK(try_emit_node(graph, EXTRA_DEP + node, node_count, &changes) == WG_NOMEM &&
              wg_fail(graph, &KEY(node), 1, &changes) == WG_NOMEM);
    CHECK(is_cost_linear(node_count));
}

int main(void) {
    for (uint64_t i = 0; i < KEY_COUNT; i++)
        keys[i] = KEY(i);
    RUN(test_large_batch_frees_scratch_space);
    RUN(test_shrinking_preserves_ready_and_failed_keys);
    RUN(test_rejected_call_retains_no_memory);
    RUN(test_duplicate_keys_retain_no_memory);
    RUN(test_resolved_dependences_retain_no_memory);
    RUN(test_recorder_frees_buffer_of_long_key_list);
    RUN(test_memory_decreases_as_names_are_forgotten);
    RUN(test_bulk_forget_frees_memory);
    RUN(test_graph_of_constant_size_does_not_reallocate);
    RUN(test_allocator_may_reject_shrinking);
    RUN(test_passing_changes_to_batch_does_not_reallocate_change_buffer);
    RUN(test_forgetting_two_percent_recovers_from_out_of_memory);
    RUN(test_forgotten_names_free_equal_capacity_at_memory_limit);
    RUN(test_ready_and_pending_nodes_reuse_memory_at_limit);
    RUN(test_pending_nodes_become_ready_without_allocation);
    RUN(test_out_of_memory_errors_take_linear_total_time);
    wg_destroy(graph);
}
