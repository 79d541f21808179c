/* Times replays. Every statement between two calls of restart_timer is part of a measurement. */
#include "support/clock.h"
#include "worker/worker.h"

#include <math.h>
#include <sys/resource.h>

/* The timer subtracts the time during which another process had the CPU, because preemption can hit
 * the same side of every pair of samples. It ignores shorter delays, to avoid system calls. */
constexpr double MIN_PREEMPTION_NS = 2e5;

static double timer_start_ns, last_rusage_ns = -INFINITY;

/* Returns the time lost to preemption since the previous call, and resets timer_start_ns. Returns 0
 * if the process also slept, since sleep cannot be distinguished from preemption. */
static double measure_preemption_ns(void) {
    static struct rusage last_usage;
    static double last_cpu_ns, total_preemption_ns;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const double cpu_ns = get_cpu_time_ns();
    const double off_cpu_ns = timer_start_ns - last_rusage_ns - (cpu_ns - last_cpu_ns);
    const bool was_preempted = usage.ru_nivcsw > last_usage.ru_nivcsw &&
                               off_cpu_ns > MIN_PREEMPTION_NS && isfinite(off_cpu_ns);
    const bool has_slept = usage.ru_nvcsw > last_usage.ru_nvcsw;
    if (was_preempted)
        total_preemption_ns += off_cpu_ns;
    /* Every long replay is preempted briefly, so up to 1% is not reported. */
    worker.reply.was_preempted = total_preemption_ns > cpu_ns / 100;
    last_usage = usage;
    last_cpu_ns = cpu_ns;
    last_rusage_ns = get_time_ns();
    timer_start_ns = last_rusage_ns;
    if (was_preempted && (!has_slept || worker.request.passes & PASS_IGNORE_SLEEP))
        return off_cpu_ns;
    return 0;
}

double restart_timer(void) {
    const double previous_start_ns = timer_start_ns;
    timer_start_ns = get_time_ns();
    const double elapsed_ns = timer_start_ns - previous_start_ns - worker.clock_overhead_ns;
    if (timer_start_ns - last_rusage_ns > MIN_PREEMPTION_NS)
        return elapsed_ns - measure_preemption_ns();
    return elapsed_ns;
}

void run_operations(void *graph, size_t first_index, size_t end_index) {
    if (!engine.simplify) {
        apply_operations(graph, first_index, end_index);
        return;
    }
    for (size_t i = first_index; i < end_index; i++) {
        engine.simplify(graph, i);
        apply_operations(graph, i, i + 1);
    }
}

void time_replay(const struct engine_allocator *allocator, double elapsed_ns[PHASE_COUNT]) {
    restart_timer();
    void *graph = engine.create(allocator);
    run_operations(graph, 0, worker.operation_count);
    engine.destroy(graph);
    elapsed_ns[PHASE_WARM] += restart_timer();
}

void time_replay_by_phase(const struct engine_allocator *allocator,
                          double elapsed_ns[PHASE_COUNT]) {
    void *graph = engine.create(allocator);
    restart_timer();
    size_t first_index = 0;
    for (size_t i = 0; first_index < worker.operation_count; i++) {
        apply_operations(graph, first_index, worker.phase_end_indexes[i]);
        elapsed_ns[worker.image_operations[first_index].phase] += restart_timer();
        first_index = worker.phase_end_indexes[i];
    }
    engine.destroy(graph);
}

static inline void record_span(size_t span_index, double simplify_ns, double locked_ns,
                               double elapsed_ns[PHASE_COUNT]) {
    struct span_time *min_time =
        worker.min_span_times ? &worker.min_span_times[span_index] : nullptr;
    elapsed_ns[PHASE_WARM] += simplify_ns + locked_ns;
    if (min_time)
        *min_time = (struct span_time){fminf(min_time->total_ns, (float)(simplify_ns + locked_ns)),
                                       fminf(min_time->locked_ns, (float)locked_ns)};
}

void time_replay_by_operation(const struct engine_allocator *allocator,
                              double elapsed_ns[PHASE_COUNT]) {
    restart_timer();
    void *graph = engine.create(allocator);
    record_span(0, 0, restart_timer(), elapsed_ns);
    for (size_t i = 0; i < worker.operation_count; i++) {
        double simplify_ns = 0;
        if (engine.simplify) {
            engine.simplify(graph, i);
            simplify_ns = restart_timer();
        }
        apply_operations(graph, i, i + 1);
        const double locked_ns = restart_timer();
        elapsed_ns[PHASE_SIMPLIFY] += simplify_ns;
        elapsed_ns[PHASE_LOCKED] += locked_ns;
        elapsed_ns[worker.image_operations[i].phase] += simplify_ns + locked_ns;
        record_span(i + 1, simplify_ns, locked_ns, elapsed_ns);
    }
    engine.destroy(graph);
    record_span(worker.operation_count + 1, 0, restart_timer(), elapsed_ns);
}
