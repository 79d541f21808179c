/* Runs the replay whose instructions callgrind counts. sampling/callgrind.c identifies the replay
 * and its phases by the wgbench_* symbols, also in engines that were linked with an older worker,
 * so the symbols that it names must not change. */
#include "worker/worker.h"

static void *counted_graph;

/* Each function ends by storing a distinct value here, which prevents identical code folding and
 * tail calls. */
static volatile int exit_marker;

static void wgbench_simplify(size_t operation_index) {
    engine.simplify(counted_graph, operation_index);
    exit_marker = PHASE_SIMPLIFY;
}

/* The volatile pointer prevents `function` from being inlined. */
static void wgbench_call_indirectly(void (*volatile function)(size_t), size_t argument) {
    function(argument);
}

static void wgbench_counted_create(size_t) {
    counted_graph = engine.create(nullptr);
    exit_marker = -1;
}

static void wgbench_counted_emit(size_t operation_index) {
    if (engine.simplify)
        wgbench_call_indirectly(wgbench_simplify, operation_index);
    apply_operations(counted_graph, operation_index, operation_index + 1);
    exit_marker = PHASE_EMIT;
}

static void wgbench_counted_resolve(size_t operation_index) {
    if (engine.simplify)
        wgbench_call_indirectly(wgbench_simplify, operation_index);
    apply_operations(counted_graph, operation_index, operation_index + 1);
    exit_marker = PHASE_RESOLVE;
}

static void wgbench_counted_destroy(size_t) {
    engine.destroy(counted_graph);
    exit_marker = -2;
}

/* callgrind counts the instructions of all threads while this function runs. */
static void wgbench_run_replay(size_t operation_count) __asm__(COUNTED_REPLAY_SYMBOL);

static void wgbench_run_replay(size_t operation_count) {
    wgbench_call_indirectly(wgbench_counted_create, 0);
    for (size_t i = 0; i < operation_count; i++) {
        const bool is_emit = worker.image_operations[i].phase == PHASE_EMIT;
        wgbench_call_indirectly(is_emit ? wgbench_counted_emit : wgbench_counted_resolve, i);
    }
    wgbench_call_indirectly(wgbench_counted_destroy, 0);
    exit_marker = PHASE_WARM;
}

void run_counted_replay(const struct engine_allocator *, double[PHASE_COUNT]) {
    wgbench_call_indirectly(wgbench_run_replay, worker.operation_count);
}
