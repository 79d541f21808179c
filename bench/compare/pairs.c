/* Schedules the samples of a comparison in rounds. Each round relinks both sides, and then runs one
 * pair of consecutive processes on one CPU for each undecided workload. */
#include "compare/pairs.h"

#include "compare/trial.h"
#include "results/memory_verdict.h"
#include "support/process.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

/* Divided among all workloads and phases. The documented rate for a suite is 0.01; the remainder is
 * reserved for the early stopping rule for large changes in series.c. */
constexpr double FALSE_ALARM_RATE = 0.008;

/* A timeout gives a verdict only if the limit is this many times the other side's replay time. */
constexpr double TIMEOUT_MARGIN_FACTOR = 2.5;

struct schedule {
    struct job *job;
    struct pairing pairing;
    LIST(struct trial) trials;
    struct size_limit size_limits[SIDE_COUNT];
    struct analysis_plan plan;
    enum contract contract;
    double deadline_ns;
};

static double read_clock_ns(const struct schedule *schedule) {
    return schedule->job->testbed->get_time_ns();
}

static struct sample sample_side(const struct schedule *schedule, const struct trial *trial,
                                 enum side side) {
    return sample_revision(schedule->job, schedule->pairing.revision_indexes[side], trial->image,
                           trial->request);
}

/* Samples `side` again after only that side timed out, since the machine may have stalled. The
 * limit is raised to TIMEOUT_MARGIN_FACTOR times the other side's time. No retry is needed if the
 * default limit has that margin and a smaller size of the workload has already failed to finish. */
static void retry_after_timeout(const struct schedule *schedule, struct trial *trial,
                                struct sample samples[SIDE_COUNT], enum side side) {
    if (trial->request.passes & PASS_INSTRUCTIONS)
        return;
    const double default_timeout_s = schedule->job->sampling.request.timeout_s;
    const double other_side_s = get_max_replay_ns(&samples[get_other_side(side)].reply) / 1e9;
    const double required_timeout_s = TIMEOUT_MARGIN_FACTOR * fmin(other_side_s, default_timeout_s);
    if (required_timeout_s <= default_timeout_s &&
        get_size_limit_reason(&schedule->size_limits[side], trial->image))
        return;
    trial->request.timeout_s = fmax(trial->request.timeout_s, required_timeout_s);
    samples[side] = sample_side(schedule, trial, side);
}

/* Fills `samples`. Returns false after an interruption, or after a failure, which ends `trial`. */
[[nodiscard]] static bool sample_pair(const struct schedule *schedule, struct trial *trial,
                                      struct sample samples[SIDE_COUNT]) {
    const enum side first_side = get_first_side(trial, trial->pair_count);
    const enum side second_side = get_other_side(first_side);
    samples[first_side] = sample_side(schedule, trial, first_side);
    samples[second_side] = sample_side(schedule, trial, second_side);
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        if (samples[side].reply.status == STATUS_TIMEOUT &&
            samples[get_other_side(side)].reply.status == STATUS_OK)
            retry_after_timeout(schedule, trial, samples, side);
    return !is_interrupted() && accept_sample_pair(trial, samples);
}

static uint64_t get_minimum(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool is_change(enum verdict verdict) {
    return is_regression(verdict) || is_improvement(verdict);
}

/* Byte counts vary slightly with addresses. If they show a change, this measures them again and
 * keeps the lower value of each. */
static void recount_memory(const struct schedule *schedule, struct trial *trial) {
    struct reply *replies = trial->first_replies;
    struct change peak_change = {}, leak_change = {};
    classify_peak_memory(&peak_change, &replies[BASE], &replies[NEW],
                         schedule->job->memory_threshold);
    classify_leak(&leak_change, &replies[BASE], &replies[NEW]);
    trial->request.passes = PASS_MEMORY;
    if (!is_change(peak_change.verdict) && !is_change(leak_change.verdict))
        return;
    struct sample samples[SIDE_COUNT];
    if (!sample_pair(schedule, trial, samples))
        return;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        struct reply *reply = &replies[side];
        const struct reply *second_reply = &samples[side].reply;
        reply->peak_bytes = get_minimum(reply->peak_bytes, second_reply->peak_bytes);
        reply->footprint_bytes = get_minimum(reply->footprint_bytes, second_reply->footprint_bytes);
        reply->leaked_bytes = get_minimum(reply->leaked_bytes, second_reply->leaked_bytes);
    }
}

/* Verifies both sides' results, measures memory, and calibrates the repeat and batch counts that
 * both sides then use. */
static void run_first_pass(struct schedule *schedule, struct trial *trial) {
    struct job *job = schedule->job;
    struct sample samples[SIDE_COUNT];
    trial->first_side = generate_random_below(&job->random_state, SIDE_COUNT);
    trial->request.passes = PASS_MEMORY;
    if (job->metric == METRIC_TIME)
        trial->request.passes |= PASS_CALIBRATE;
    trial->is_active = sample_pair(schedule, trial, samples);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        update_size_limit(&schedule->size_limits[side], trial->image, samples[side].reply.status);
        trial->first_replies[side] = samples[side].reply;
        trial->sample_cost_ns[side] = samples[side].wall_ns;
    }
    record_sampling_conditions(&job->sampling, &job->results->properties, &samples[NEW].reply);
    trial->request.repeat_count =
        (unsigned)get_minimum(samples[BASE].reply.repeat_count, samples[NEW].reply.repeat_count);
    trial->request.batch_count =
        (unsigned)get_minimum(samples[BASE].reply.batch_count, samples[NEW].reply.batch_count);
    if (trial->is_active)
        recount_memory(schedule, trial);
}

/* Returns the expected wall time of the next pair, which is 0 only if `trial` is inactive. */
static double estimate_pair_ns(const struct trial *trial) {
    return trial->is_active ? 1 + trial->sample_cost_ns[BASE] + trial->sample_cost_ns[NEW] : 0;
}

static bool is_exempt_from_budget(const struct trial *trial) {
    for (size_t i = 0; i < trial->series_count; i++)
        if (may_have_large_change(&trial->series[i]))
            return true;
    return false;
}

/* Stops the most expensive trials until `round_count` more rounds fit before the deadline. A trial
 * that may still show a large change continues, and its future cost is left out of the estimate. */
static void enforce_budget(struct schedule *schedule, size_t round_count) {
    for (;;) {
        struct trial *slowest_trial = nullptr;
        double round_ns = 0;
        FOR_EACH (trial, schedule->trials) {
            if (!trial->is_active || is_exempt_from_budget(trial))
                continue;
            round_ns += estimate_pair_ns(trial);
            if (!slowest_trial || estimate_pair_ns(trial) > estimate_pair_ns(slowest_trial))
                slowest_trial = trial;
        }
        if (!slowest_trial ||
            read_clock_ns(schedule) + round_ns * (double)round_count <= schedule->deadline_ns)
            return;
        finish_trial(slowest_trial, VERDICT_NONE, "stopped by --budget");
    }
}

static double estimate_round_ns(const struct schedule *schedule) {
    double total_ns = 0;
    FOR_EACH (trial, schedule->trials)
        total_ns += estimate_pair_ns(trial);
    return total_ns;
}

static void run_round(struct schedule *schedule) {
    struct job *job = schedule->job;
    const struct testbed *testbed = job->testbed;
    const size_t *revision_indexes = schedule->pairing.revision_indexes;
    const enum side first_linked_side = generate_random_below(&job->random_state, SIDE_COUNT);
    const bool is_timed = job->metric == METRIC_TIME;
    if (is_timed && testbed->relink_build) {
        testbed->relink_build(job, revision_indexes[first_linked_side]);
        testbed->relink_build(job, revision_indexes[get_other_side(first_linked_side)]);
    }
    uint32_t *trial_order =
        generate_permutation(&job->random_state, (uint32_t)schedule->trials.count);
    for (size_t i = 0; i < schedule->trials.count && !is_interrupted(); i++) {
        struct trial *trial = &schedule->trials.items[trial_order[i]];
        if (!trial->is_active)
            continue;
        if (!is_timed)
            show_progress(-1, "counting %zu/%zu: %s", i + 1, schedule->trials.count,
                          get_workload_label(&trial->image->id));
        trial->request.passes = get_required_passes(trial);
        struct sample samples[SIDE_COUNT];
        if (sample_pair(schedule, trial, samples))
            add_pair(trial, samples, &schedule->plan);
    }
    free(trial_order);
}

static void show_round_progress(const struct schedule *schedule, size_t round_index) {
    const struct revision *new_revision =
        &schedule->job->revisions.items[schedule->pairing.revision_indexes[NEW]];
    const double max_remaining_ns = estimate_round_ns(schedule) * (double)(MAX_PAIRS - round_index);
    const double remaining_budget_ns = fmax(schedule->deadline_ns - read_clock_ns(schedule), 0);
    show_progress(fmin(max_remaining_ns, remaining_budget_ns) / 1e9,
                  "timing %s: round %zu of at most %zu", new_revision->label, round_index + 1,
                  MAX_PAIRS);
}

static void run_rounds(struct schedule *schedule) {
    const size_t min_round_count = schedule->plan.min_pair_count;
    for (size_t round_index = 0; !is_interrupted(); round_index++) {
        enforce_budget(schedule, round_index < min_round_count ? min_round_count - round_index : 1);
        if (estimate_round_ns(schedule) == 0)
            return;
        if (schedule->job->metric == METRIC_TIME)
            show_round_progress(schedule, round_index);
        run_round(schedule);
    }
}

static struct sample check_side(const struct schedule *schedule, enum side side,
                                bool records_finding) {
    struct job *job = schedule->job;
    if (!job->testbed->check_revision)
        return (struct sample){.note = ""};
    return job->testbed->check_revision(job, schedule->pairing.revision_indexes[side],
                                        records_finding);
}

static void start_trials(struct schedule *schedule) {
    struct job *job = schedule->job;
    const size_t base_index = schedule->pairing.revision_indexes[BASE];
    const size_t new_index = schedule->pairing.revision_indexes[NEW];
    const bool is_base_valid = check_side(schedule, BASE, false).reply.status == STATUS_OK;
    const struct sample new_check = check_side(schedule, NEW, is_base_valid);
    if (new_check.reply.status != STATUS_OK)
        schedule->contract = is_base_valid ? CONTRACT_VIOLATED : CONTRACT_VIOLATED_BY_BOTH;
    const bool are_identical = (!job->forces_measurement || base_index == new_index) &&
                               !is_interrupted() && job->testbed->are_builds_identical &&
                               job->testbed->are_builds_identical(job, base_index, new_index);
    for (size_t i = 0; i < schedule->trials.count && !is_interrupted(); i++) {
        struct trial *trial = &schedule->trials.items[i];
        const char *skip_reason = get_size_limit_reason(&schedule->size_limits[NEW], trial->image);
        if (schedule->contract == CONTRACT_VIOLATED) {
            finish_trial(trial, get_status_verdict(new_check.reply.status), new_check.note);
        } else if (are_identical) {
            finish_trial(trial, VERDICT_IDENTICAL, "");
        } else if (skip_reason) {
            finish_trial(trial, VERDICT_NOT_COMPARED, skip_reason);
        } else {
            show_progress(-1, "first pass %zu/%zu: %s", i + 1, schedule->trials.count,
                          get_workload_label(&trial->image->id));
            run_first_pass(schedule, trial);
        }
    }
}

/* A new side that violates the contract gets no improvement, even if the base violates it too. */
static void discard_improvements(struct comparison *comparison) {
    FOR_EACH_CHANGE (change, comparison) {
        if (is_improvement(change->verdict)) {
            change->verdict = VERDICT_NOT_COMPARED;
            change->note = "both sides break the contract, so an improvement does not count";
        }
    }
}

/* Adds a comparison for each trial. If the new side passed the contract check, this also
 * investigates the first workload on which only that side failed, other than by a timeout. */
static void record_trials(const struct schedule *schedule, struct comparisons *comparisons) {
    struct job *job = schedule->job;
    bool can_investigate =
        schedule->contract == CONTRACT_SATISFIED && job->testbed->investigate_failure;
    FOR_EACH (trial, schedule->trials) {
        struct comparison comparison = record_trial(trial, job, &schedule->pairing);
        comparison.contract = schedule->contract;
        if (schedule->contract != CONTRACT_SATISFIED)
            discard_improvements(&comparison);
        LIST_ADD(*comparisons, comparison);
        if (can_investigate && is_engine_failure(trial->verdict) &&
            trial->verdict != VERDICT_TIMEOUT) {
            job->testbed->investigate_failure(job, schedule->pairing.revision_indexes[NEW],
                                              trial->image);
            can_investigate = false;
        }
    }
}

void compare_revisions(struct job *job, struct pairing pairing, struct comparisons *comparisons) {
    struct schedule schedule = {.job = job, .pairing = pairing};
    for (size_t i = 0; i < job->image_count; i++) {
        if (pairing.selected_images && !pairing.selected_images[i])
            continue;
        if (!is_interrupted())
            image_build(&job->images[i]);
        LIST_ADD(schedule.trials, create_trial(job, &job->images[i]));
    }
    if (schedule.trials.count == 0)
        return;
    const size_t workload_count =
        pairing.selected_images ? schedule.trials.count : job->suite.total_entry_count;
    const size_t test_count =
        workload_count * schedule.trials.items[0].series_count * pairing.comparison_count;
    schedule.plan = plan_interim_analyses(FALSE_ALARM_RATE / (double)test_count);
    schedule.deadline_ns = read_clock_ns(&schedule) + job->budget_s * 1e9;
    start_trials(&schedule);
    run_rounds(&schedule);
    record_trials(&schedule, comparisons);
    free(schedule.trials.items);
}
