/* Measures the memory use of a graph, both through the allocator passed to engine.create and for
 * the entire process, since a graph may bypass that allocator. */
#include "support/platform.h"
#include "worker/worker.h"

#include <stdlib.h>

uint64_t wg_turns; /* incremented only by a library built with WG_COUNT_TURNS */

static void update_footprint(size_t initial_bytes, size_t current_bytes) {
    if (current_bytes > initial_bytes + worker.reply.footprint_bytes)
        worker.reply.footprint_bytes = current_bytes - initial_bytes;
}

/* The peak resident size covers only touched pages, so this also samples the size of the heap. */
static void run_footprint_replay(const struct engine_allocator *allocator,
                                 double elapsed_ns[PHASE_COUNT]) {
    constexpr size_t sample_count = 16;
    restart_timer();
    const size_t initial_resident_bytes = get_peak_resident_bytes();
    const size_t initial_heap_bytes = get_heap_bytes_in_use();
    void *graph = engine.create(allocator);
    for (size_t i = 0; i < sample_count; i++) {
        update_footprint(initial_heap_bytes, get_heap_bytes_in_use());
        run_operations(graph, worker.operation_count * i / sample_count,
                       worker.operation_count * (i + 1) / sample_count);
    }
    update_footprint(initial_heap_bytes, get_heap_bytes_in_use());
    engine.destroy(graph);
    update_footprint(initial_resident_bytes, get_peak_resident_bytes());
    elapsed_ns[PHASE_WARM] += restart_timer();
}

void measure_footprint(void) {
    /* This cold time is approximate, because it includes the sampling. */
    worker.reply.values[PHASE_COLD] = run_single_replay(run_footprint_replay, nullptr);
}

static void *resize_and_count(void *context, void *block, size_t old_size, size_t new_size) {
    uint64_t *live_bytes = context;
    if (new_size == 0) {
        *live_bytes -= old_size;
        free(block);
        return nullptr;
    }
    void *new_block = realloc(block, new_size);
    if (!new_block) /* not fatal, since the graph may recover */
        return nullptr;
    *live_bytes += new_size - old_size;
    worker.reply.allocation_count++;
    if (*live_bytes > worker.reply.peak_bytes)
        worker.reply.peak_bytes = *live_bytes;
    return new_block;
}

/* Makes the engine free its prepared input, and returns the bytes that remain in use. */
static size_t measure_idle_heap_bytes(void) {
    engine.prepare(worker.operations, 0);
    worker.is_input_prepared = false;
    return get_heap_bytes_in_use();
}

/* Returns the minimum growth of the heap over consecutive replays, the first of which has already
 * run. One replay is not enough, because malloc's rounding can add a few bytes once. */
static size_t measure_heap_leak(size_t previous_bytes) {
    constexpr int max_replay_count = 3;
    constexpr size_t min_block_bytes = 32;
    size_t leaked_bytes = SIZE_MAX;
    for (int replay_count = 1;; replay_count++) {
        const size_t current_bytes = measure_idle_heap_bytes();
        if (current_bytes < previous_bytes + min_block_bytes)
            return 0;
        if (current_bytes - previous_bytes < leaked_bytes)
            leaked_bytes = current_bytes - previous_bytes;
        if (replay_count == max_replay_count)
            return leaked_bytes;
        previous_bytes = current_bytes;
        run_single_replay(time_replay, nullptr);
    }
}

/* Returns false without glibc, and for an engine that links its own malloc. */
static bool is_heap_observable(void) {
    const size_t initial_bytes = get_heap_bytes_in_use();
    void *volatile probe = worker_allocate(4096, 1);
    const bool has_grown = get_heap_bytes_in_use() > initial_bytes;
    free(probe);
    return has_grown;
}

void measure_allocations(void) {
    worker.reply.is_heap_unavailable = !is_heap_observable();
    const size_t initial_heap_bytes = measure_idle_heap_bytes();
    uint64_t live_bytes = 0;
    wg_turns = 0;
    run_single_replay(time_replay, &(struct engine_allocator){resize_and_count, &live_bytes});
    worker.reply.loop_iteration_count = wg_turns;
    if (live_bytes > 0 && live_bytes <= worker.reply.peak_bytes)
        worker.reply.leaked_bytes = live_bytes;
    else
        worker.reply.leaked_bytes = measure_heap_leak(initial_heap_bytes);
}
