/* Implements the simulated testbed, and helpers that script it and query its results. */
#include "scripted.h"
#include "compare/pairs.h"

#include "check.h"

#include "support/random.h"

#include <math.h>

/* Global because the testbed's functions may receive a copy of the machine's job. */
static struct scripted_machine *active_machine;

/* Returns a uniform random number from -1 to 1. */
static double generate_random_offset(struct scripted_machine *machine) {
    return generate_random_below(&machine->random_state, 2000001) / 1e6 - 1;
}

static const char *get_build_error(struct job *, size_t revision_index) {
    return active_machine->has_build_error[revision_index] ? "error: scripted" : nullptr;
}

static struct sample check_revision(struct job *, size_t revision_index, bool) {
    return (struct sample){.reply.status = active_machine->check_status[revision_index],
                           .note = "scripted"};
}

static void investigate_failure(struct job *, size_t, const struct image *) {
    active_machine->investigation_count++;
}

static bool are_builds_identical(struct job *, size_t first_index, size_t second_index) {
    return first_index == second_index;
}

static void relink_build(struct job *, size_t revision_index) {
    active_machine->layout_factors[revision_index] = generate_random_offset(active_machine);
}

static struct sample take_scripted_sample(struct job *, size_t revision_index,
                                          const struct image *image, struct request request) {
    struct scripted_machine *machine = active_machine;
    const size_t workload_index = (size_t)(image - machine->images);
    struct sample sample = {
        .reply = {.status = machine->sample_status[revision_index][workload_index],
                  .repeat_count = 1,
                  .batch_count = 1},
        .note = "scripted"};
    const bool is_second_of_pair = machine->sample_count % 2 == 1;
    const double elapsed_ns =
        machine->replay_ns[revision_index][workload_index] *
        (1 + machine->max_layout_bias * machine->layout_factors[revision_index]) *
        pow(1 + machine->drift_per_sample, (double)machine->sample_count) *
        (is_second_of_pair ? 1 - machine->second_sample_speedup : 1);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        sample.reply.values[phase] =
            elapsed_ns * (1 + machine->max_noise * generate_random_offset(machine)) *
            (fabs(generate_random_offset(machine)) < machine->outlier_probability ? 3 : 1);
    sample.wall_ns = fmin(elapsed_ns, request.timeout_s * 1e9);
    if (elapsed_ns > request.timeout_s * 1e9)
        sample.reply.status = STATUS_TIMEOUT;
    machine->last_request = request;
    machine->last_workload_index = workload_index;
    machine->sample_count++;
    if (machine->modify_sample)
        machine->modify_sample(revision_index, &sample);
    machine->clock_ns += sample.wall_ns;
    return sample;
}

/* Engine i has the times and statuses of revision i. */
static struct sample sample_engine(const struct job *, size_t engine_index,
                                   const struct image *image, struct request request) {
    return take_scripted_sample(&active_machine->job, engine_index, image, request);
}

static const char *get_scripted_counting_error(void) {
    return active_machine->has_valgrind ? nullptr : "scripted";
}

static double get_scripted_time_ns(void) {
    return active_machine->clock_ns;
}

static void drop_build(struct job *, size_t) {}

static void discard_results(struct results *) {}

void init_scripted_machine(struct scripted_machine *machine, size_t revision_count,
                           size_t workload_count, uint64_t seed) {
    static const struct testbed testbed = {
        .take_sample = take_scripted_sample,
        .get_time_ns = get_scripted_time_ns,
        .build_revision = get_build_error,
        .drop_build = drop_build,
        .check_revision = check_revision,
        .investigate_failure = investigate_failure,
        .are_builds_identical = are_builds_identical,
        .relink_build = relink_build,
        .get_counting_error = get_scripted_counting_error,
        .sample_engine = sample_engine,
        .check_preconditions = check_preconditions,
    };
    active_machine = machine;
    FOR_EACH (revision, machine->job.revisions)
        free(revision->cached_counts.items);
    results_free(&machine->results);
    *machine = (struct scripted_machine){.results = results_create(&compare_kind),
                                         .max_noise = 0.01,
                                         .random_state = mix_bits(seed)};
    machine->results.metadata.is_complete = true;
    machine->job = (struct job){.testbed = &testbed,
                                .enabled_phases = {[PHASE_WARM] = true,
                                                   [PHASE_COLD] = true,
                                                   [PHASE_MEMORY] = true,
                                                   [PHASE_LEAK] = true},
                                .revisions = {machine->revisions, revision_count, 0},
                                .images = machine->images,
                                .image_count = workload_count,
                                .suite.total_entry_count = workload_count,
                                .sampling.request.timeout_s = 10,
                                .threshold = 0.02,
                                .memory_threshold = 0.1,
                                .budget_s = 240,
                                .random_state = seed,
                                .results = &machine->results,
                                .save_results = discard_results};
    for (size_t i = 0; i < workload_count; i++)
        machine->images[i] =
            (struct image){.id = {arena_format("w%zu", i), "trace", "", 1}, .path = ""};
    for (size_t revision_index = 0; revision_index < revision_count; revision_index++) {
        const char *commit_id = arena_format("%zu", revision_index);
        machine->revisions[revision_index] =
            (struct revision){nullptr, commit_id, "", "scripted", commit_id, .label = commit_id};
        machine->layout_factors[revision_index] = generate_random_offset(machine);
        for (size_t i = 0; i < workload_count; i++)
            machine->replay_ns[revision_index][i] = 1e6;
    }
}

void scale_replay_time(struct scripted_machine *machine, size_t first_revision_index,
                       size_t workload_index, double factor) {
    for (size_t revision_index = first_revision_index; revision_index < MAX_REVISION_COUNT;
         revision_index++)
        machine->replay_ns[revision_index][workload_index] *= factor;
}

void run_scripted_comparison(struct scripted_machine *machine) {
    compare_revisions(&machine->job, (struct pairing){{0, 1}, nullptr, 1},
                      &machine->results.comparisons);
}

const struct change *get_change(const struct scripted_machine *machine, size_t workload_index,
                                enum phase phase) {
    FOR_EACH (comparison, machine->results.comparisons)
        if (is_same_workload(&comparison->workload, &machine->images[workload_index].id))
            return &comparison->phases[phase];
    check_condition(false, "the workload has a comparison", __FILE__, __LINE__);
    return nullptr;
}

size_t count_verdicts(const struct scripted_machine *machine, enum verdict verdict) {
    size_t verdict_count = 0;
    FOR_EACH (comparison, machine->results.comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (change->verdict == verdict)
                verdict_count++;
    return verdict_count;
}
