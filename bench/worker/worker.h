/* Declares the state and functions of the worker, the program that links with an engine, takes one
 * sample and exits. Of support/, the worker links only platform.c. */
#ifndef WORKER_H
#define WORKER_H

#include "protocol/worker_protocol.h"

struct worker {
    struct request request;
    struct reply reply;
    size_t operation_count;
    const struct image_operation *image_operations;
    struct engine_operation *operations;
    struct engine_group *groups;
    const struct state_query *queries;
    size_t *query_offsets; /* the first query of each operation; null if replays run no queries */
    struct event *events;
    size_t event_count;
    uint64_t *digests;           /* the actual digest of each operation */
    uint32_t *phase_end_indexes; /* the end of each sequence of operations with the same phase */
    struct span_time *min_span_times; /* the minimum over the replays so far, or null */
    double clock_overhead_ns;
    bool is_input_prepared; /* the next replay needs no call of engine.prepare */
};

/* worker.c */
extern struct worker worker;
void send_bytes(const void *bytes, size_t size);
[[noreturn]] void send_reply_and_exit(enum status status);

/* Returns a zero-initialized array whose pages are already faulted in. */
void *worker_allocate(size_t item_count, size_t item_size);

/* The spans of a replay are create, each operation, and destroy. */
static inline size_t get_span_count(void) {
    return worker.operation_count + 2;
}

/* Runs one replay (create, every operation, destroy), and adds its times to `elapsed_ns`. */
typedef void replay_function(const struct engine_allocator *allocator,
                             double elapsed_ns[PHASE_COUNT]);

/* replay.c */
replay_function time_replay, time_replay_by_phase, time_replay_by_operation;

/* Simplifies and applies the operations from `first_index` up to but excluding `end_index`. */
void run_operations(void *graph, size_t first_index, size_t end_index);

/* Like run_operations, but does not call engine.simplify. A state query with a wrong result changes
 * the digest of its operation. This function must stay in this file, whose instructions
 * sampling/callgrind.c excludes by file name. */
static inline void apply_operations(void *graph, size_t first_index, size_t end_index) {
    const size_t *query_offsets = worker.query_offsets;
    if (!query_offsets) {
        engine.apply(graph, first_index, end_index, worker.digests);
        return;
    }
    for (size_t i = first_index; i < end_index; i++) {
        engine.apply(graph, i, i + 1, worker.digests);
        for (const struct state_query *query = worker.queries + query_offsets[i];
             query < worker.queries + query_offsets[i + 1]; query++) {
            const bool is_mismatch = engine.state_of(graph, query->key) != query->state;
            worker.digests[i] += is_mismatch ? 1 : 0;
        }
    }
}

/* Returns the nanoseconds since the previous call. */
double restart_timer(void);

/* counted.c */
replay_function run_counted_replay;

/* memory.c: measure_footprint must run the first replay of the process, and measure_allocations a
 * subsequent one. */
void measure_footprint(void);
void measure_allocations(void);

/* check.c */
void check_workload(void);
void record_change(struct engine_key key, bool has_failed);
void report_rejection(size_t operation_index, const char *reason);
bool can_retry_call(void);

/* passes.c */
void restart_timeout(bool is_single_replay);
void run_passes(void);

/* Runs `replay` once under the timeout, and verifies its digests. Returns its total time in
 * nanoseconds, which is 1 if `replay` does not measure that time. */
double run_single_replay(replay_function *replay, const struct engine_allocator *allocator);

#endif
