/* Collects the sample pairs of one workload, and converts them to a comparison. */
#include "compare/trial.h"

#include "results/memory_verdict.h"

#include <math.h>

struct trial create_trial(const struct job *job, const struct image *image) {
    struct trial trial = {
        .image = image,
        .timeout_bounds_ns = {NAN, NAN},
        .note = "interrupted",
        .request = job->sampling.request,
        .first_replies = {{.status = STATUS_SKIPPED}, {.status = STATUS_SKIPPED}}};
    for (enum phase phase = PHASE_WARM; phase <= PHASE_LONGEST_CALL; phase++)
        if (job->enabled_phases[phase] && (phase < PHASE_COLD || job->metric == METRIC_TIME))
            trial.series[trial.series_count++] =
                (struct series){.phase = phase,
                                .metric = job->metric,
                                .threshold = get_threshold(job, phase),
                                .verdict = VERDICT_UNDECIDED};
    return trial;
}

enum side get_first_side(const struct trial *trial, size_t pair_index) {
    return pair_index % 2 == 0 ? trial->first_side : get_other_side(trial->first_side);
}

void finish_trial(struct trial *trial, enum verdict verdict, const char *note) {
    trial->is_active = false;
    trial->is_finished = true;
    trial->verdict = verdict;
    trial->note = note;
}

double get_max_replay_ns(const struct reply *reply) {
    return fmax(reply->values[PHASE_WARM], reply->values[PHASE_COLD]);
}

static const char *describe_failures(const struct sample samples[SIDE_COUNT],
                                     enum verdict verdict) {
    if (samples[BASE].reply.status == samples[NEW].reply.status &&
        strings_equal(samples[BASE].note, samples[NEW].note))
        return arena_format("both sides: %s", samples[NEW].note);
    /* The verdict of an engine failure implies the new side, so the note needs no side name. */
    if (is_engine_failure(verdict) && samples[BASE].reply.status == STATUS_OK)
        return samples[NEW].note;
    const char *note = "";
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        if (samples[side].reply.status != STATUS_OK)
            note = arena_format("%s%s%s: %s", note, *note ? "; " : "", side_names[side],
                                samples[side].note);
    return note;
}

bool accept_sample_pair(struct trial *trial, const struct sample samples[SIDE_COUNT]) {
    const struct reply *base_reply = &samples[BASE].reply, *new_reply = &samples[NEW].reply;
    const bool is_timed = !(trial->request.passes & PASS_INSTRUCTIONS);
    const double timeout_ns = is_timed ? trial->request.timeout_s * 1e9 : 0;
    const double replay_ns =
        get_max_replay_ns(base_reply->status == STATUS_OK ? base_reply : new_reply);
    const enum verdict verdict =
        classify_failures(base_reply->status, new_reply->status, replay_ns, timeout_ns);
    if (verdict == VERDICT_NONE)
        return true;
    if (verdict == VERDICT_TIMEOUT || verdict == VERDICT_FASTER)
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            trial->timeout_bounds_ns[side] =
                samples[side].reply.status == STATUS_OK ? replay_ns : timeout_ns;
    finish_trial(trial, verdict, describe_failures(samples, verdict));
    return false;
}

static unsigned get_timing_pass(enum phase phase) {
    switch (phase) {
    case PHASE_WARM:
        return PASS_WARM;
    case PHASE_COLD:
        return PASS_COLD;
    case PHASE_LONGEST_CALL:
        return PASS_LONGEST_CALL;
    default:
        return PASS_PHASES;
    }
}

unsigned get_required_passes(const struct trial *trial) {
    unsigned passes = 0;
    for (size_t i = 0; i < trial->series_count; i++) {
        const struct series *series = &trial->series[i];
        if (series->metric == METRIC_INSTRUCTIONS)
            return PASS_INSTRUCTIONS;
        if (series->verdict == VERDICT_UNDECIDED)
            passes |= get_timing_pass(series->phase);
    }
    return passes;
}

void add_pair(struct trial *trial, const struct sample samples[SIDE_COUNT],
              const struct analysis_plan *plan) {
    bool has_undecided_series = false, has_large_regression = false;
    trial->pair_count++;
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        trial->sample_cost_ns[side] = samples[side].wall_ns;
    for (size_t i = 0; i < trial->series_count; i++) {
        struct series *series = &trial->series[i];
        if (series->verdict != VERDICT_UNDECIDED)
            continue;
        if (samples[BASE].reply.was_preempted || samples[NEW].reply.was_preempted)
            series->was_preempted = true;
        add_to_series(series, samples[BASE].reply.values[series->phase],
                      samples[NEW].reply.values[series->phase], plan);
        if (series->verdict == VERDICT_UNDECIDED)
            has_undecided_series = true;
        if (series->verdict == VERDICT_SLOWER && series->is_range)
            has_large_regression = true;
    }
    /* A large regression decides the workload's verdict, and makes further pairs expensive. */
    if (!has_undecided_series || has_large_regression || trial->pair_count == MAX_PAIRS)
        finish_trial(trial, VERDICT_NONE, "");
}

static void record_sample_rows(const struct trial *trial, const struct series *series,
                               const struct revision *const revisions[SIDE_COUNT],
                               struct results *results) {
    const bool is_repeated = series->metric == METRIC_TIME && series->phase < PHASE_COLD;
    for (size_t i = 0; i < series->pair_count; i++) {
        for (enum side side = BASE; side < SIDE_COUNT; side++) {
            const struct sample_row row = {.key = {trial->image->id, series->phase, series->metric,
                                                   revisions[side]->engine, revisions[side]->id},
                                           .sample_number = (double)i + 1,
                                           .repeat_count =
                                               is_repeated ? trial->request.repeat_count : 1,
                                           .value = series->values[side][i],
                                           .side = side,
                                           .position = side == get_first_side(trial, i) ? 1 : 2,
                                           .base_commit = revisions[get_other_side(side)]->id};
            LIST_ADD(results->sample_rows, row);
        }
    }
}

/* A timeout of BASE gives an upper bound on the ratio, and a timeout of NEW a lower bound. */
static void record_timeout_bound(struct change *change, const struct trial *trial) {
    const double ratio_bound = trial->timeout_bounds_ns[NEW] / trial->timeout_bounds_ns[BASE];
    if (trial->verdict == VERDICT_FASTER)
        change->ratio.high = ratio_bound;
    else
        change->ratio.low = ratio_bound;
    if (change->metric == METRIC_TIME)
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            change->value[side] = trial->timeout_bounds_ns[side];
}

/* Returns the change for a phase that has no measurements, from the verdict and note of `trial`. */
static struct change make_unmeasured_change(const struct trial *trial, enum phase phase,
                                            enum metric metric) {
    struct change change = make_empty_change(phase, metric);
    change.note = trial->note;
    if (trial->verdict == VERDICT_IDENTICAL) {
        change.verdict = VERDICT_IDENTICAL;
        change.ratio.median = 1;
        change.pair_count = 0;
    } else if (trial->verdict != VERDICT_NONE && phase == PHASE_WARM) {
        change.verdict = trial->verdict;
    } else {
        change.verdict = VERDICT_NOT_COMPARED;
    }
    return change;
}

static void record_memory(struct comparison *comparison, const struct trial *trial,
                          double threshold) {
    const struct reply *replies = trial->first_replies;
    struct change *peak_change = &comparison->phases[PHASE_MEMORY];
    struct change *leak_change = &comparison->phases[PHASE_LEAK];
    *peak_change = make_unmeasured_change(trial, PHASE_MEMORY, METRIC_BYTES);
    *leak_change = make_unmeasured_change(trial, PHASE_LEAK, METRIC_BYTES);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct reply *reply = &replies[side];
        comparison->allocation_counts[side] = get_allocator_count(reply, reply->allocation_count);
        comparison->peak_bytes[side] = get_allocator_count(reply, reply->peak_bytes);
    }
    if (replies[BASE].status == STATUS_OK && replies[NEW].status == STATUS_OK) {
        classify_peak_memory(peak_change, &replies[BASE], &replies[NEW], threshold);
        classify_leak(leak_change, &replies[BASE], &replies[NEW]);
    }
}

struct comparison record_trial(const struct trial *trial, const struct job *job,
                               const struct pairing *pairing) {
    const struct revision *const revisions[SIDE_COUNT] = {
        &job->revisions.items[pairing->revision_indexes[BASE]],
        &job->revisions.items[pairing->revision_indexes[NEW]]};
    struct comparison comparison =
        make_empty_comparison(trial->image->id, revisions[NEW]->engine, revisions[NEW]->id);
    comparison.subject = revisions[NEW]->subject;
    comparison.base_commit = revisions[BASE]->id;
    for (size_t i = 0; i < trial->series_count; i++) {
        const struct series *series = &trial->series[i];
        struct change *change = &comparison.phases[series->phase];
        *change = make_unmeasured_change(trial, series->phase, series->metric);
        if (trial->verdict == VERDICT_NONE && series->pair_count > 0)
            record_series_ratio(change, series, trial->is_finished, trial->note);
        record_sample_rows(trial, series, revisions, job->results);
    }
    if (!isnan(trial->timeout_bounds_ns[BASE]))
        record_timeout_bound(&comparison.phases[PHASE_WARM], trial);
    if (job->enabled_phases[PHASE_MEMORY])
        record_memory(&comparison, trial, job->memory_threshold);
    return comparison;
}
