/* Tests time complexity by counting loop iterations, in a library built with WG_COUNT_TURNS. */
#include "../support/graph_calls.h"
#include "workloads/generate/shapes.h"

#include <math.h>

extern uint64_t wg_turns;

static wg_status apply_operation(wg_graph *graph, const struct operation *operation,
                                 const wg_group *workload_groups, wg_changes *changes) {
    const wg_group *groups = workload_groups + operation->first_group;
    if (operation->kind == OPERATION_EMIT)
        return wg_emit(graph, groups, operation->group_count, changes);
    if (operation->kind == OPERATION_FAIL)
        return wg_fail(graph, groups->defs, groups->def_count, changes);
    return wg_forget(graph, groups->defs, groups->def_count);
}

static double measure_iterations_per_key(const struct shape *shape, uint32_t size) {
    struct workload workload = generate_shape(shape, size, 7);
    wg_group *groups = make_library_groups(&workload);
    wg_graph *graph = wg_create(nullptr);
    size_t settled_count = 0;
    wg_turns = 0;
    for (size_t i = 0; i < workload.operation_count; i++) {
        wg_changes changes = {};
        CHECK(apply_operation(graph, &workload.operations[i], groups, &changes) == WG_OK);
        settled_count += changes.ready_count + changes.failed_count;
    }
    CHECK(settled_count == size || shape->recipe);
    const double iterations_per_key = (double)wg_turns / (double)workload.key_count;
    wg_destroy(graph);
    free(groups);
    workload_free(&workload);
    return iterations_per_key;
}

static void test_settled_node_count_equals_shape_size(void) {
    for (current_seed = 0; current_seed < shape_count; current_seed++)
        for (uint32_t size = 1; size < 130; size++)
            CHECK(measure_iterations_per_key(&shapes[current_seed], size) > 0);
}

/* Both sizes give the hash table the same load factor, and their logarithms differ by a factor of
 * at least 1.6. */
static void test_every_shape_is_within_n_log_n(void) {
    const uint32_t small_size = 1000, large_size = is_long_run() ? 256000 : 64000;
    for (current_seed = 0; current_seed < shape_count; current_seed++) {
        const double iterations_per_key =
            measure_iterations_per_key(&shapes[current_seed], large_size);
        CHECK(iterations_per_key <= measure_iterations_per_key(&shapes[current_seed], small_size) *
                                        log(large_size) / log(small_size));
        CHECK(iterations_per_key <= log2(large_size));
    }
}

/* A failure must take time proportional to the nodes that it fails, not to all pending nodes. */
static void test_failure_cost_is_independent_of_pending_node_count(void) {
    const uint64_t failure_count = 50000;
    wg_graph *graph = wg_create(nullptr);
    wg_turns = 0;
    for (uint64_t i = 0; i < failure_count; i++) {
        emit_node(graph, 4 * i, 4 * i + 1);
        emit_node(graph, 4 * i + 2, 4 * i + 3);
        CHECK(fail_node(graph, 4 * i + 3).failed_count == 2);
        forget_node(graph, 4 * i + 2);
    }
    CHECK(wg_turns < 100 * failure_count);
    wg_destroy(graph);
}

static void test_call_with_few_changes_takes_few_iterations(void) {
    const uint64_t node_count = 1100000;
    wg_graph *graph = wg_create(nullptr);
    for (uint64_t node = 0; node < node_count; node++) {
        wg_turns = 0;
        emit_node(graph, node, node + 1);
        CHECK(wg_turns < node_count / 20);
    }
    wg_turns = 0;
    CHECK(fail_node(graph, 2 * node_count).failed_count == 1 &&
          emit_node(graph, 2 * node_count + 1, 2 * node_count).failed_count == 1);
    CHECK(wg_turns < node_count / 20);
    wg_destroy(graph);
}

/* The open nodes are emitted in the order of the dependence lists. Reprocessing every group after
 * each emit would cost several iterations per key. */
static void test_emits_in_dependence_order_rarely_reprocess_groups(void) {
    CHECK(measure_iterations_per_key(find_shape("shared-plus"), 8200) < 3);
}

static uint64_t count_iterations_with_strides(uint64_t container_stride, uint64_t element_stride) {
    wg_graph *graph = wg_create(nullptr);
    wg_turns = 0;
    for (uint64_t i = 0; i < 16000; i++) {
        const wg_key key = {i * container_stride, i * element_stride};
        wg_changes changes;
        CHECK(wg_emit(graph, &(wg_group){&key, 1, &key, 1}, 1, &changes) == WG_OK);
    }
    wg_destroy(graph);
    return wg_turns;
}

/* Fibonacci strides are the worst case for a hash function with a single multiplication. */
static void test_strided_keys_cause_few_hash_collisions(void) {
    const uint64_t iteration_limit = count_iterations_with_strides(0, 272) * 3 / 2;
    for (current_seed = 1; current_seed <= UINT64_C(1) << 49; current_seed *= 2)
        CHECK(count_iterations_with_strides(0, current_seed) < iteration_limit &&
              count_iterations_with_strides(current_seed, 0) < iteration_limit &&
              count_iterations_with_strides(current_seed, current_seed) < iteration_limit);
    uint64_t previous_stride = 1;
    for (uint64_t stride = 2; stride < UINT64_C(1) << 49;) {
        current_seed = stride;
        CHECK(count_iterations_with_strides(0, stride) < iteration_limit);
        const uint64_t next_stride = previous_stride + stride;
        previous_stride = stride;
        stride = next_stride;
    }
}

int main(void) {
    RUN(test_settled_node_count_equals_shape_size);
    RUN(test_every_shape_is_within_n_log_n);
    RUN(test_failure_cost_is_independent_of_pending_node_count);
    RUN(test_call_with_few_changes_takes_few_iterations);
    RUN(test_emits_in_dependence_order_rarely_reprocess_groups);
    RUN(test_strided_keys_cause_few_hash_collisions);
}
