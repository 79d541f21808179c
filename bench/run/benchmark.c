/* Samples each engine on each workload, and records the measurements of `wgbench run`. */
#include "run/benchmark.h"

#include "results/memory_verdict.h"
#include "support/process.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t DEFAULT_SAMPLE_COUNT = 9;
constexpr size_t COLD_ONLY_SAMPLE_COUNT = 5;
constexpr size_t REDUCED_SAMPLE_COUNT = 3;

/* Limits on the total time that one engine samples one workload. Sampling stops at
 * REDUCED_SAMPLE_COUNT after the soft limit, and immediately after the hard limit. A cold-only run
 * divides both limits by COLD_ONLY_LIMIT_DIVISOR. */
constexpr double SOFT_LIMIT_NS = 2.5e9;
constexpr double HARD_LIMIT_NS = 15e9;
constexpr double COLD_ONLY_LIMIT_DIVISOR = 2.5;

constexpr double SAVE_INTERVAL_NS = 2e9;

/* One engine, and its samples of the current workload. */
struct runner {
    const struct job *job;
    size_t engine_index;
    const struct description *engine;
    size_t requested_sample_count; /* 0 for automatic */
    bool is_cold_only;             /* skip the warm replays, latencies and memory counts */
    struct size_limit size_limit;
    const struct image *image;
    struct sample last_sample, span_sample, memory_sample;
    double sample_values[PHASE_COUNT][MAX_SAMPLES];
    size_t sample_count;
    double elapsed_ns;
};

static bool needs_sample(const struct runner *runner) {
    if (runner->last_sample.reply.status != STATUS_OK)
        return false;
    if (runner->requested_sample_count > 0)
        return runner->sample_count < runner->requested_sample_count;
    if (runner->job->metric == METRIC_INSTRUCTIONS)
        return runner->sample_count == 0;
    const double scaled_ns =
        runner->elapsed_ns * (runner->is_cold_only ? COLD_ONLY_LIMIT_DIVISOR : 1);
    if (scaled_ns < SOFT_LIMIT_NS)
        return runner->sample_count <
               (runner->is_cold_only ? COLD_ONLY_SAMPLE_COUNT : DEFAULT_SAMPLE_COUNT);
    return scaled_ns < HARD_LIMIT_NS && runner->sample_count < REDUCED_SAMPLE_COUNT;
}

/* Takes a sample of `passes`, with the repeat and batch counts of the previous sample. */
static struct sample run_passes(const struct runner *runner, unsigned passes) {
    const struct job *job = runner->job;
    struct request request = job->sampling.request;
    request.passes = passes;
    request.repeat_count = runner->last_sample.reply.repeat_count;
    request.batch_count = runner->last_sample.reply.batch_count;
    return job->testbed->sample_engine(job, runner->engine_index, runner->image, request);
}

static unsigned get_sample_passes(const struct runner *runner) {
    if (runner->is_cold_only)
        return PASS_COLD;
    if (runner->job->metric == METRIC_TIME)
        return PASS_COLD | PASS_WARM | PASS_PHASES;
    return PASS_INSTRUCTIONS;
}

static void add_sample(struct runner *runner) {
    const struct job *job = runner->job;
    runner->last_sample = run_passes(runner, get_sample_passes(runner));
    runner->elapsed_ns += runner->last_sample.wall_ns;
    const struct reply *reply = &runner->last_sample.reply;
    if (runner->sample_count == 0 && job->metric == METRIC_TIME)
        record_sampling_conditions(&job->sampling, &job->results->properties, reply);
    for (enum phase phase = PHASE_WARM; phase < PHASE_COUNT; phase++)
        runner->sample_values[phase][runner->sample_count] = reply->values[phase];
    runner->sample_count++;
}

/* Runs a pass that follows the timed samples. Such a pass is slower than a plain replay, so a
 * timeout only leaves its columns empty. Any other failure becomes the workload's status. */
static struct sample run_detail_pass(struct runner *runner, unsigned pass) {
    if (runner->last_sample.reply.status != STATUS_OK)
        return runner->last_sample;
    struct sample sample = run_passes(runner, pass);
    if (pass == PASS_CHECK) /* investigate_failure replays the workload to get its own events */
        sample_free(&sample);
    if (sample.reply.status != STATUS_OK && sample.reply.status != STATUS_TIMEOUT)
        runner->last_sample = sample;
    return sample;
}

static void record_samples(struct measurement *row, struct runner *runner) {
    const enum phase phase = row->key.phase;
    const struct phase_work *work = &runner->image->work[phase];
    double *const values = runner->sample_values[phase];
    const size_t sample_count = runner->sample_count;
    const double repeat_count =
        phase == PHASE_COLD ? 1 : fmax(runner->last_sample.reply.repeat_count, 1);
    for (size_t i = 0; i < sample_count; i++)
        LIST_ADD(runner->job->results->sample_rows,
                 (struct sample_row){.key = row->key,
                                     .sample_number = (double)i + 1,
                                     .repeat_count = repeat_count,
                                     .value = values[i]});
    row->sample_count = (double)sample_count;
    row->value = estimate_median(values, sample_count, 0.05);
    row->value.low = fmax(row->value.low, values[0]);
    row->value.high = fmin(row->value.high, values[sample_count - 1]);
    if (row->key.metric != METRIC_TIME)
        return;
    row->emits_per_s = (double)work->emit_count * 1e9 / row->value.median;
    row->resolves_per_s = (double)work->resolve_count * 1e9 / row->value.median;
}

static void record_latency(struct measurement *row, const struct runner *runner) {
    const enum phase phase = row->key.phase;
    const struct span_time *span_times = runner->span_sample.span_times;
    const size_t operation_count = runner->image->work[PHASE_WARM].operation_count;
    if (!span_times || phase == PHASE_SIMPLIFY || phase == PHASE_COLD)
        return;
    struct image_operation *operations = read_operations(runner->image);
    double *latencies_ns = allocate_array(operation_count, sizeof *latencies_ns);
    size_t latency_count = 0;
    for (size_t i = 0; i < operation_count; i++)
        if (phase == PHASE_WARM || phase == PHASE_LOCKED || operations[i].phase == phase)
            latencies_ns[latency_count++] = fmax(span_times[i + 1].locked_ns, 1);
    free(operations);
    sort_numbers(latencies_ns, latency_count);
    row->op_p50_ns = latencies_ns[(latency_count - 1) / 2];
    row->op_p99_ns = latencies_ns[(latency_count * 99 + 99) / 100 - 1];
    row->op_max_ns = latencies_ns[latency_count - 1];
    free(latencies_ns);
}

static void record_counters(struct measurement *row, const struct runner *runner) {
    const struct reply *reply = &runner->memory_sample.reply;
    if (reply->status != STATUS_OK || row->key.phase != PHASE_WARM)
        return;
    row->peak_bytes = get_allocator_count(reply, reply->peak_bytes);
    row->allocation_count = get_allocator_count(reply, reply->allocation_count);
    row->leaked_bytes = get_leaked_bytes(reply);
    if (reply->loop_iteration_count > 0)
        row->loop_iterations = (double)reply->loop_iteration_count;
}

/* Reads the property "ENGINE commit", which cli/source.c sets for each engine. */
static const char *get_engine_commit(const struct results *results, const char *engine_name) {
    const char *commit = get_property(&results->properties, arena_format("%s commit", engine_name));
    return *commit ? commit : results->metadata.commit;
}

/* The primary phase always gets a row, which carries the status. Another phase gets one only if it
 * was measured. */
static void record_measurement(struct runner *runner, enum phase phase) {
    struct results *results = runner->job->results;
    const struct phase_work *work = &runner->image->work[phase];
    const struct reply *reply = &runner->last_sample.reply;
    const enum phase primary_phase = runner->is_cold_only ? PHASE_COLD : PHASE_WARM;
    if (phase != primary_phase &&
        (reply->status != STATUS_OK || reply->values[phase] == 0 || work->operation_count == 0))
        return;
    struct measurement row = make_empty_measurement(
        (struct result_key){runner->image->id, phase, runner->job->metric, runner->engine->name,
                            get_engine_commit(results, runner->engine->name)});
    row.role = runner->engine->role;
    row.is_release = runner->engine->is_release;
    row.status = reply->status;
    row.note = runner->last_sample.note;
    row.operation_count = (double)work->operation_count;
    row.node_count = (double)work->emit_count;
    row.dependence_count = (double)work->dependence_count;
    if (row.status == STATUS_TIMEOUT && row.key.metric == METRIC_TIME)
        row.value.low = runner->job->sampling.request.timeout_s * 1e9;
    if (row.status == STATUS_OK) {
        record_samples(&row, runner);
        record_latency(&row, runner);
        record_counters(&row, runner);
    }
    LIST_ADD(results->measurements, row);
}

static void start_workload(struct runner *runner, const struct image *image) {
    const struct job *job = runner->job;
    const char *skip_reason = get_size_limit_reason(&runner->size_limit, image);
    runner->image = image;
    /* An LLVM release runs PASS_CHECK after the timed passes, and that pass needs most memory. */
    runner->last_sample =
        skip_reason ? make_skipped_sample(skip_reason)
                    : job->testbed->check_preconditions(runner->engine, image, PASS_CHECK);
    runner->sample_count = 0;
    runner->elapsed_ns = 0;
    runner->span_sample = (struct sample){};
    runner->memory_sample = make_skipped_sample("");
    /* Run PASS_MEMORY before valgrind, to detect a failure or a timeout at native speed. */
    if (job->metric != METRIC_TIME && runner->last_sample.reply.status == STATUS_OK) {
        runner->memory_sample = run_passes(runner, PASS_MEMORY);
        runner->last_sample = runner->memory_sample;
    }
}

static void finish_workload(struct runner *runner) {
    if (runner->engine->is_release) /* an ORC session verifies single nodes only in PASS_CHECK */
        run_detail_pass(runner, PASS_CHECK);
    if (runner->job->metric == METRIC_TIME && !runner->is_cold_only) {
        runner->span_sample = run_detail_pass(runner, PASS_SPANS);
        runner->memory_sample = run_detail_pass(runner, PASS_MEMORY);
    }
    update_size_limit(&runner->size_limit, runner->image, runner->last_sample.reply.status);
}

/* Samples the engines round-robin, so that drift in the machine's speed affects all equally. */
static void run_workload(struct runner *runners, size_t runner_count, const struct image *image) {
    FOR_EACH_IN_ARRAY (runner, runners, runner_count)
        start_workload(runner, image);
    bool needs_round;
    do {
        needs_round = false;
        FOR_EACH_IN_ARRAY (runner, runners, runner_count) {
            if (needs_sample(runner))
                add_sample(runner);
            if (needs_sample(runner))
                needs_round = true;
        }
    } while (needs_round);
    FOR_EACH_IN_ARRAY (runner, runners, runner_count)
        finish_workload(runner);
    FOR_EACH_IN_ARRAY (runner, runners, runner_count) {
        for (enum phase phase = PHASE_WARM; phase <= PHASE_COLD && !is_interrupted(); phase++)
            record_measurement(runner, phase);
        free(runner->span_sample.span_times);
    }
}

/* Returns a weight that is roughly proportional to the time it takes to measure `image`. */
static double estimate_workload_weight(const struct image *image) {
    return 40000.0 + image->entry->size;
}

/* A timed run of two or more LLVM releases measures only cold replays. Setting up an ORC session
 * costs several times the timed part, and some replays take seconds. */
static bool is_cold_only_run(const struct job *job) {
    FOR_EACH (description, job->engines)
        if (!description->is_release)
            return false;
    return job->engines.count > 1 && job->metric == METRIC_TIME;
}

void run_benchmark(const struct job *job, size_t requested_sample_count) {
    const struct testbed *testbed = job->testbed;
    struct runner *runners = allocate_array(job->engines.count, sizeof *runners);
    for (size_t i = 0; i < job->engines.count; i++) {
        runners[i].job = job;
        runners[i].engine_index = i;
        runners[i].engine = &job->engines.items[i];
        runners[i].requested_sample_count = requested_sample_count;
        runners[i].is_cold_only = is_cold_only_run(job);
    }
    double total_weight = 0, completed_weight = 0;
    for (size_t i = 0; i < job->image_count; i++)
        total_weight += estimate_workload_weight(&job->images[i]);
    const double start_ns = testbed->get_time_ns();
    double last_save_ns = start_ns;
    for (size_t i = 0; i < job->image_count && !is_interrupted(); i++) {
        struct image *image = &job->images[i];
        const double elapsed_s = (testbed->get_time_ns() - start_ns) / 1e9;
        const double remaining_s =
            i > 0 ? elapsed_s * (total_weight - completed_weight) / completed_weight : -1;
        show_progress(remaining_s, "%zu/%zu: %s", i + 1, job->image_count,
                      get_workload_label(&image->id));
        image_build(image);
        run_workload(runners, job->engines.count, image);
        image_remove(image);
        completed_weight += estimate_workload_weight(image);
        if (testbed->get_time_ns() - last_save_ns > SAVE_INTERVAL_NS) {
            job->save_results(job->results);
            last_save_ns = testbed->get_time_ns();
        }
    }
    free(runners);
}
