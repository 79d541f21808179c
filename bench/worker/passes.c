/* Runs the replays that the request selects, verifies them, and stores their values in the reply.
 */
#include "support/clock.h"
#include "support/platform.h"
#include "support/process.h"
#include "worker/worker.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* A sample is the fastest of a few batches, because other load on the machine only adds time. */
constexpr unsigned MAX_BATCH_COUNT = 4;
constexpr unsigned MAX_REPEAT_COUNT = 10000;
constexpr double TARGET_BATCH_NS = 1e6;
constexpr double TARGET_SAMPLE_NS = 2e7;

/* Reports a timeout if the previous deadline has passed, and sets a new one. Also sends the timeout
 * to wgbench, which kills a worker that hangs. All work other than a single replay gets an extra
 * second, so that a reported timeout is a valid lower bound on the time of one replay. */
void restart_timeout(bool is_single_replay) {
    static double deadline_ns = INFINITY;
    const double timeout_s = worker.request.timeout_s + (is_single_replay ? 0 : 1);
    const double cpu_ns = get_cpu_time_ns();
    if (cpu_ns > deadline_ns)
        send_reply_and_exit(STATUS_TIMEOUT);
    deadline_ns = cpu_ns + timeout_s * 1e9;
    if (write(TIMEOUT_DESCRIPTOR, &timeout_s, sizeof timeout_s) < 0)
        _exit(EXIT_ERROR);
}

static void verify_digests(void) {
    if (worker.request.passes & PASS_UNCHECKED)
        return;
    for (size_t i = 0; i < worker.operation_count; i++) {
        if (worker.digests[i] != worker.image_operations[i].digest) {
            worker.reply.operation_index = i;
            send_reply_and_exit(STATUS_WRONG);
        }
        worker.digests[i]++; /* invalidate it, so that the next replay must write it again */
    }
}

static void run_batch(replay_function *replay, unsigned repeat_count,
                      const struct engine_allocator *allocator, double elapsed_ns[PHASE_COUNT]) {
    restart_timeout(false);
    for (unsigned i = 0; i < repeat_count; i++) {
        if (!worker.is_input_prepared)
            engine.prepare(worker.operations, worker.operation_count);
        worker.is_input_prepared = !engine.consumes_input;
        if (i == 0)
            restart_timeout(repeat_count == 1);
        replay(allocator, elapsed_ns);
        if (i == repeat_count - 1)
            restart_timeout(false);
        verify_digests();
    }
}

double run_single_replay(replay_function *replay, const struct engine_allocator *allocator) {
    double elapsed_ns[PHASE_COUNT] = {};
    run_batch(replay, 1, allocator, elapsed_ns);
    return fmax(elapsed_ns[PHASE_WARM], 1);
}

/* Chooses the reply's repeat_count and batch_count, given the time of the warm-up replay. */
static void calibrate_repeat_counts(double warm_up_ns) {
    struct reply *reply = &worker.reply;
    double batch_ns = warm_up_ns;
    reply->repeat_count = 1;
    while (batch_ns < TARGET_SAMPLE_NS) { /* a longer replay fills a sample by itself */
        double elapsed_ns[PHASE_COUNT] = {};
        run_batch(time_replay, reply->repeat_count, nullptr, elapsed_ns);
        batch_ns = fmax(elapsed_ns[PHASE_WARM], 1);
        if (batch_ns >= TARGET_BATCH_NS || reply->repeat_count == MAX_REPEAT_COUNT)
            break;
        const double estimated_count = 1.1 * TARGET_BATCH_NS / batch_ns * reply->repeat_count;
        reply->repeat_count = (unsigned)fmin(estimated_count + 1, MAX_REPEAT_COUNT);
    }
    reply->batch_count = (unsigned)fmax(1, fmin(MAX_BATCH_COUNT, TARGET_SAMPLE_NS / batch_ns));
}

/* Warms up the heap and the caches, and sets the reply's repeat_count and batch_count. */
static void run_warm_up(replay_function *replay) {
    struct reply *reply = &worker.reply;
    reply->has_warm_heap = disable_heap_trimming();
    reply->values[PHASE_WARM] = run_single_replay(replay, nullptr);
    reply->repeat_count = worker.request.repeat_count;
    reply->batch_count = worker.request.batch_count;
    if (reply->repeat_count == 0)
        calibrate_repeat_counts(reply->values[PHASE_WARM]);
}

static void time_phases(replay_function *replay, enum phase first_phase, enum phase last_phase) {
    for (unsigned batch_index = 0; batch_index < worker.reply.batch_count; batch_index++) {
        double elapsed_ns[PHASE_COUNT] = {};
        run_batch(replay, worker.reply.repeat_count, nullptr, elapsed_ns);
        for (enum phase phase = first_phase; phase <= last_phase; phase++) {
            /* Subtracting the clock overhead can make the time of a very short phase negative. */
            const double mean_ns = fmax(elapsed_ns[phase] / worker.reply.repeat_count, 1);
            if (batch_index == 0 || mean_ns < worker.reply.values[phase])
                worker.reply.values[phase] = mean_ns;
        }
    }
}

static struct span_time *create_span_times(void) {
    struct span_time *span_times = worker_allocate(get_span_count(), sizeof *span_times);
    for (size_t i = 0; i < get_span_count(); i++)
        span_times[i] = (struct span_time){INFINITY, INFINITY};
    return span_times;
}

/* Lowers each element of `span_times` to its minimum over `replay_count` replays. */
static void time_spans(struct span_time *span_times, unsigned replay_count) {
    worker.min_span_times = span_times;
    run_batch(time_replay_by_operation, replay_count, nullptr, (double[PHASE_COUNT]){});
}

/* `span_times` comes from the warm-up replay, and is freed here. Each call gets the minimum of that
 * time and a second one, because interrupts rarely delay the same call twice. */
static void time_longest_call(struct span_time *span_times) {
    double *longest_call_ns = &worker.reply.values[PHASE_LONGEST_CALL];
    time_spans(span_times, 1);
    for (size_t i = 1; i <= worker.operation_count; i++)
        *longest_call_ns = fmax(*longest_call_ns, span_times[i].locked_ns);
    free(span_times);
    worker.min_span_times = nullptr;
}

static void run_warm_passes(unsigned passes) {
    struct span_time *const call_times = passes & PASS_LONGEST_CALL ? create_span_times() : nullptr;
    worker.min_span_times = call_times;
    run_warm_up(call_times ? time_replay_by_operation : time_replay);
    worker.min_span_times = nullptr;
    /* In a long replay the clock overhead is negligible, so one replay can measure every phase. */
    const bool uses_one_replay =
        passes & PASS_PHASES && engine.simplify && worker.reply.batch_count == 1;
    if (passes & PASS_WARM && !uses_one_replay)
        time_phases(time_replay, PHASE_WARM, PHASE_WARM);
    if (passes & PASS_PHASES && engine.simplify)
        time_phases(time_replay_by_operation, uses_one_replay ? PHASE_WARM : PHASE_EMIT,
                    PHASE_LOCKED);
    else if (passes & PASS_PHASES)
        time_phases(time_replay_by_phase, PHASE_EMIT, PHASE_RESOLVE);
    if (call_times)
        time_longest_call(call_times);
    if (passes & PASS_SPANS)
        time_spans(create_span_times(), worker.reply.batch_count);
}

void run_passes(void) {
    const unsigned passes = worker.request.passes;
    if (passes & PASS_INSTRUCTIONS) {
        run_single_replay(run_counted_replay, nullptr);
        return;
    }
    if (passes & PASS_COLD && passes & PASS_SPANS) {
        time_spans(create_span_times(), 1);
        return;
    }
    if (passes & PASS_COLD)
        worker.reply.values[PHASE_COLD] = run_single_replay(time_replay, nullptr);
    if (passes & PASS_MEMORY)
        measure_footprint();
    if (passes & (PASS_WARM | PASS_PHASES | PASS_SPANS | PASS_LONGEST_CALL | PASS_CALIBRATE))
        run_warm_passes(passes);
    if (passes & PASS_MEMORY)
        measure_allocations();
}
