/* Verifies a workload one operation at a time, without timing it. Records each state change that
 * the engine reports, so that wgbench can show the actual result of a failing operation. */
#include "support/clock.h"
#include "support/random.h"
#include "worker/worker.h"

#include <stdckdint.h>
#include <stdlib.h>

static size_t current_operation_index, event_capacity;
static bool was_rejected, has_injected_failure;
static uint64_t injection_random_state;

static void add_event(enum event_kind kind, struct engine_key key) {
    if (worker.event_count == event_capacity) {
        event_capacity = 2 * event_capacity + 64;
        size_t byte_count;
        if (ckd_mul(&byte_count, event_capacity, sizeof *worker.events))
            engine_out_of_memory();
        struct event *events = realloc(worker.events, byte_count);
        if (!events)
            engine_out_of_memory();
        worker.events = events;
    }
    worker.events[worker.event_count++] =
        (struct event){key, (uint32_t)current_operation_index, kind};
}

void record_change(struct engine_key key, bool has_failed) {
    add_event(has_failed ? EVENT_FAILED : EVENT_READY, key);
}

void report_rejection(size_t operation_index, const char *reason) {
    was_rejected = true;
    if (worker.image_operations[operation_index].expects_rejection)
        return;
    worker.reply.operation_index = operation_index;
    snprintf(worker.reply.rejection_reason, sizeof worker.reply.rejection_reason, "%s", reason);
    send_reply_and_exit(STATUS_REJECTED);
}

bool can_retry_call(void) {
    const bool can_retry = has_injected_failure;
    has_injected_failure = false;
    return can_retry;
}

/* Fails one third of the allocations, in a pseudorandom sequence that every replay repeats. */
static void *resize_with_injected_failures(void *, void *block, size_t, size_t new_size) {
    if (new_size == 0) {
        free(block);
        return nullptr;
    }
    if (generate_random_bits(&injection_random_state) % 3 == 0) {
        has_injected_failure = true;
        return nullptr;
    }
    return realloc(block, new_size);
}

/* Returns whether every query has its expected result. Adds an event for each mismatch. */
[[nodiscard]] static bool check_states(void *graph, const struct state_query *queries,
                                       size_t query_count) {
    if (!engine.state_of)
        return true;
    bool is_correct = true;
    for (size_t i = 0; i < query_count; i++) {
        const enum engine_state actual_state = engine.state_of(graph, queries[i].key);
        if (actual_state != queries[i].state) {
            add_event((enum event_kind)(EVENT_IS_OPEN + (actual_state & 3)), queries[i].key);
            is_correct = false;
        }
    }
    return is_correct;
}

static void check_operation(void *graph, const struct state_query *queries) {
    const size_t index = current_operation_index;
    const struct image_operation *expected = &worker.image_operations[index];
    worker.reply.operation_index = index;
    was_rejected = false;
    has_injected_failure = false;
    run_operations(graph, index, index + 1);
    if (worker.request.passes & PASS_UNCHECKED)
        return;
    if (was_rejected != expected->expects_rejection) {
        add_event(EVENT_ACCEPTED, (struct engine_key){0, 0});
        send_reply_and_exit(STATUS_WRONG);
    }
    if (worker.digests[index] != expected->digest ||
        !check_states(graph, queries, expected->query_count))
        send_reply_and_exit(STATUS_WRONG);
    worker.event_count = 0;
}

/* Returns false if the replay stopped early under PASS_SHORT_TIMEOUT. */
[[nodiscard]] static bool run_checked_replay(const struct engine_allocator *allocator) {
    const double short_timeout_ns = worker.request.timeout_s * 1e9 / 10;
    const double start_ns = get_time_ns();
    const double start_cpu_ns = get_cpu_time_ns();
    const struct state_query *queries = worker.queries;
    restart_timeout(false);
    engine.prepare(worker.operations, worker.operation_count);
    restart_timeout(true);
    worker.reply.had_allocation_failures = allocator != nullptr;
    injection_random_state = 0;
    void *graph = engine.create(allocator);
    for (current_operation_index = 0; current_operation_index < worker.operation_count;
         current_operation_index++) {
        /* Test the monotonic clock first, because the CPU clock needs a system call. */
        if (worker.request.passes & PASS_SHORT_TIMEOUT &&
            get_time_ns() - start_ns > short_timeout_ns &&
            get_cpu_time_ns() - start_cpu_ns > short_timeout_ns)
            break;
        check_operation(graph, queries);
        queries += worker.image_operations[current_operation_index].query_count;
    }
    engine.destroy(graph);
    restart_timeout(false);
    return current_operation_index == worker.operation_count;
}

void check_workload(void) {
    engine_is_heard = true;
    bool is_complete = run_checked_replay(nullptr);
    if (is_complete && worker.request.passes & PASS_ALLOCATION_FAILURES)
        is_complete =
            run_checked_replay(&(struct engine_allocator){resize_with_injected_failures, nullptr});
    send_bytes(is_complete ? &WORKLOAD_PASSED_MARKER : &WORKLOAD_TIMED_OUT_MARKER, 1);
}
