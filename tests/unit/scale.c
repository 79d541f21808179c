/* Tests results, heap use and stack use at the graph sizes of a long-running JIT. */
#include "../support/graph_calls.h"
#include "../support/tracking_allocator.h"
#include "graph.h"
#include "support/random.h"

#include <pthread.h>

constexpr size_t MEGABYTE = 1'000'000;

/* Emits and forgets nodes in windows of WINDOW_SIZE. Every 100th node depends on a node that is
 * never emitted, and is then failed. PENDING_COUNT other nodes stay pending across all windows. */
static void test_millions_of_transient_nodes_use_under_4_megabytes(void) {
    constexpr uint64_t WINDOW_SIZE = 10000;
    constexpr uint64_t PENDING_COUNT = 1000;
    const uint64_t window_count = is_long_run() ? 10000 : 400;
    const uint64_t first_unused_node = UINT64_C(1) << 40, open_node = first_unused_node - 1;
    struct allocation_tracker tracker = {};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    wg_graph *graph = wg_create(&allocator);
    for (uint64_t i = 1; i <= PENDING_COUNT; i++)
        emit_node(graph, open_node - i, open_node - i + 1);
    for (uint64_t first_node = 0; first_node < WINDOW_SIZE * window_count;
         first_node += WINDOW_SIZE) {
        const uint64_t last_node = first_node + WINDOW_SIZE - 1;
        for (uint64_t node = first_node; node < last_node; node++) {
            const bool should_fail = (node - first_node) % 100 == 0;
            emit_node(graph, node, should_fail ? first_unused_node + node : last_node);
            if (should_fail) {
                CHECK(fail_node(graph, node).failed_count == 1);
                forget_node(graph, node);
            }
        }
        const wg_changes changes = emit_node(graph, last_node, NO_DEP);
        CHECK(changes.ready_count == WINDOW_SIZE - WINDOW_SIZE / 100);
        CHECK(wg_forget(graph, changes.ready, changes.ready_count) == WG_OK);
    }
    CHECK(emit_node(graph, open_node, NO_DEP).ready_count == PENDING_COUNT + 1);
    CHECK(tracker.peak_bytes < 4 * MEGABYTE);
    wg_destroy(graph);
    CHECK(tracker.live_bytes == 0);
}

static void test_key_reuse_and_rejected_calls_use_constant_memory(void) {
    struct allocation_tracker tracker = {};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    wg_graph *graph = wg_create(&allocator);
    emit_node(graph, 0, 1);
    for (uint64_t i = 10; i < 500000; i++) {
        const wg_key defs[] = {KEY(i), KEY(0)};
        wg_changes changes;
        CHECK(emit_node(graph, 2, NO_DEP).ready_count == 1 &&
              fail_node(graph, 2).failed_count == 1);
        CHECK(wg_emit(graph, &(wg_group){defs, 2, nullptr, 0}, 1, &changes) == WG_STILL_PENDING);
    }
    CHECK(tracker.peak_bytes < MEGABYTE / 4);
    wg_destroy(graph);
}

/* Forgets and fails random nodes during incremental rehashing of the name table. */
static void test_states_are_correct_during_rehash(void) {
    constexpr size_t NODE_COUNT = 300000;
    static wg_state expected_states[NODE_COUNT];
    wg_graph *graph = wg_create(nullptr);
    for (uint64_t node = 0, random_state = 1; node < NODE_COUNT; node++) {
        const uint64_t random_node = generate_random_below(&random_state, (uint32_t)node + 1);
        CHECK(emit_node(graph, node, NO_DEP).ready_count == 1);
        expected_states[node] = WG_READY;
        CHECK(wg_state_of(graph, KEY(random_node)) == expected_states[random_node]);
        if (node % 5 == 0) {
            forget_node(graph, random_node);
            expected_states[random_node] = WG_OPEN;
        } else if (node % 5 == 1) {
            fail_node(graph, random_node);
            expected_states[random_node] = WG_FAILED;
        }
    }
    for (uint64_t node = 0; node < NODE_COUNT; node++)
        CHECK(wg_state_of(graph, KEY(node)) == expected_states[node]);
    wg_destroy(graph);
}

/* Each iteration forgets its nodes during an incremental rehash, so that a sweep discards the
 * partially filled table. */
static void test_states_are_correct_when_sweep_interrupts_rehash(void) {
    wg_graph *graph = wg_create(nullptr);
    for (uint64_t first_node = 0, node_count = 32000; node_count < 140000;
         first_node += node_count, node_count += 1000) {
        for (uint64_t node = first_node; node < first_node + node_count; node++)
            CHECK(emit_node(graph, node, NO_DEP).ready_count == 1 &&
                  wg_state_of(graph, KEY(node)) == WG_READY);
        for (uint64_t node = first_node; node < first_node + node_count; node++)
            forget_node(graph, node);
    }
    wg_destroy(graph);
}

/* While the bool at `context` is true, rejects each power-of-two size of at least 2 MiB. Those are
 * the name tables larger than the one being filled. */
static void *resize_or_reject_table(void *context, void *block, [[maybe_unused]] size_t old_size,
                                    size_t new_size) {
    const bool *rejects_large_tables = context;
    if (new_size == 0) {
        free(block);
        return nullptr;
    }
    const bool is_large_table = new_size >= 2 << 20 && (new_size & (new_size - 1)) == 0;
    return is_large_table && *rejects_large_tables ? nullptr : realloc(block, new_size);
}

/* Each wg_fail call discards the partially filled table, then fails to allocate a larger one. */
static void test_states_are_correct_when_allocation_failure_interrupts_rehash(void) {
    constexpr size_t NODE_COUNT = 70000;
    static wg_key duplicate_keys[NODE_COUNT];
    bool rejects_large_tables = false;
    wg_graph *graph = wg_create(&(wg_allocator){resize_or_reject_table, &rejects_large_tables});
    for (uint64_t node = 0; node < NODE_COUNT; node++) {
        CHECK(emit_node(graph, node, NO_DEP).ready_count == 1 &&
              wg_state_of(graph, KEY(node)) == WG_READY);
        wg_changes changes;
        rejects_large_tables = node > 32000 && node % 500 == 0;
        CHECK(!rejects_large_tables ||
              wg_fail(graph, duplicate_keys, NODE_COUNT, &changes) == WG_NOMEM);
        rejects_large_tables = false;
    }
    wg_destroy(graph);
}

static void test_identical_dependence_lists_are_stored_once(void) {
    constexpr size_t GROUP_COUNT = 2000;
    constexpr size_t SHARED_DEP_COUNT = 200;
    static wg_key keys[SHARED_DEP_COUNT + GROUP_COUNT];
    static wg_group groups[GROUP_COUNT];
    struct allocation_tracker tracker = {};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    wg_graph *graph = wg_create(&allocator);
    wg_changes changes;
    for (uint64_t i = 0; i < SHARED_DEP_COUNT + GROUP_COUNT; i++)
        keys[i] = KEY(i);
    for (size_t i = 0; i < GROUP_COUNT; i++)
        groups[i] = (wg_group){&keys[SHARED_DEP_COUNT + i], 1, keys, SHARED_DEP_COUNT};
    CHECK(wg_emit(graph, groups, GROUP_COUNT, &changes) == WG_OK &&
          graph->pending_words < 12 * GROUP_COUNT && tracker.peak_bytes < 600 * GROUP_COUNT);
    CHECK(fail_node(graph, SHARED_DEP_COUNT).failed_count == 1); /* only the first group fails */
    for (uint64_t node = 0; node < SHARED_DEP_COUNT; node++)
        CHECK(emit_node(graph, node, NO_DEP).ready_count ==
              (node + 1 < SHARED_DEP_COUNT ? 1 : GROUP_COUNT));
    wg_destroy(graph);
}

/* Each group's list has one distinct open node. All other entries, including the last, are the key
 * {1, 0}. */
static void test_different_lists_with_equal_suffix_are_not_shared(void) {
    constexpr size_t GROUP_COUNT = 2000;
    constexpr size_t DEP_COUNT = 40;
    static wg_key defs[GROUP_COUNT], deps[GROUP_COUNT][DEP_COUNT];
    static wg_group groups[GROUP_COUNT];
    wg_graph *graph = wg_create(nullptr);
    wg_changes changes;
    for (uint64_t i = 0; i < GROUP_COUNT; i++) {
        emit_node(graph, i, NO_DEP); /* so that the batch starts a new generation of each def */
        defs[i] = KEY(i);
        deps[i][i % (DEP_COUNT - 1)] = KEY(GROUP_COUNT + i);
        for (size_t j = 0; j < DEP_COUNT; j++)
            if (deps[i][j].element == 0)
                deps[i][j].container = 1;
        groups[i] = (wg_group){&defs[i], 1, deps[i], DEP_COUNT};
    }
    CHECK(wg_emit(graph, groups, GROUP_COUNT, &changes) == WG_OK && changes.ready_count == 0);
    CHECK(wg_emit(graph, &(wg_group){&(wg_key){1, 0}, 1, nullptr, 0}, 1, &changes) == WG_OK &&
          changes.ready_count == 1);
    for (uint64_t i = 0; i < GROUP_COUNT; i++)
        CHECK(wg_state_of(graph, KEY(i)) == WG_PENDING &&
              emit_node(graph, GROUP_COUNT + i, NO_DEP).ready_count == 2);
    wg_destroy(graph);
}

static void *resolve_chains(void *thread_argument) {
    for (int pass = 0; pass < 2; pass++) {
        const bool should_fail = pass == 1;
        wg_graph *graph = wg_create(nullptr);
        const uint64_t chain_length = is_long_run() && !should_fail ? 10000000 : 500000;
        for (uint64_t node = 1; node < chain_length; node++)
            emit_node(graph, node, node + 1);
        CHECK((should_fail ? fail_node(graph, chain_length).failed_count
                           : emit_node(graph, chain_length, 1).ready_count) == chain_length);
        wg_destroy(graph);
    }
    return thread_argument;
}

static void test_long_chains_resolve_on_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)256 * 1024) == 0);
    CHECK(pthread_create(&thread, &attributes, resolve_chains, nullptr) == 0);
    CHECK(pthread_join(thread, nullptr) == 0);
    pthread_attr_destroy(&attributes);
}

int main(void) {
    RUN(test_millions_of_transient_nodes_use_under_4_megabytes);
    RUN(test_key_reuse_and_rejected_calls_use_constant_memory);
    RUN(test_states_are_correct_during_rehash);
    RUN(test_states_are_correct_when_sweep_interrupts_rehash);
    RUN(test_states_are_correct_when_allocation_failure_interrupts_rehash);
    RUN(test_identical_dependence_lists_are_stored_once);
    RUN(test_different_lists_with_equal_suffix_are_not_shared);
    RUN(test_long_chains_resolve_on_small_stack);
}
