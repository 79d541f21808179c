/* Compares a revision with the anchor, and confirms suspected steps against its predecessor. */
#include "timeline/steps.h"

#include "compare/pairs.h"
#include "support/process.h"

#include <math.h>
#include <stdlib.h>

struct step_tracker create_step_tracker(struct job *job) {
    struct workload_history *histories = allocate_array(job->image_count, sizeof *histories);
    for (size_t i = 0; i < job->image_count; i++) {
        histories[i].runnable_index = NO_REVISION;
        if (!is_interrupted())
            image_build(&job->images[i]); /* computes the hash that is_same_input compares */
    }
    return (struct step_tracker){.job = job,
                                 .anchor_index = NO_REVISION,
                                 .latest_index = NO_REVISION,
                                 .comparison_count = 1,
                                 .histories = histories};
}

static struct comparison *
find_comparison(const struct job *job, const struct comparisons *comparisons, size_t image_index) {
    FOR_EACH (comparison, *comparisons)
        if (comparison->phases[PHASE_WARM].metric == job->metric &&
            is_same_input(&comparison->workload, &job->images[image_index].id))
            return comparison;
    return nullptr;
}

static bool has_anchor_timeout(const struct comparison *comparison) {
    const struct change *warm_change = &comparison->phases[PHASE_WARM];
    return warm_change->verdict == VERDICT_FASTER && !was_measured(warm_change);
}

void add_stored_revision(struct step_tracker *tracker, size_t revision_index,
                         const struct comparisons *comparisons) {
    bool has_measurement = false;
    FOR_EACH (comparison, *comparisons) {
        if (!*comparison->workload.name) /* a verdict on the entire revision */
            return;
        if (was_measured(&comparison->phases[PHASE_WARM]))
            has_measurement = true;
    }
    tracker->latest_index = revision_index;
    for (size_t i = 0; i < tracker->job->image_count; i++) {
        struct workload_history *history = &tracker->histories[i];
        const struct comparison *comparison = find_comparison(tracker->job, comparisons, i);
        bool is_runnable;
        if (comparison) {
            history->latest_comparison = *comparison;
            is_runnable =
                was_measured(&comparison->phases[PHASE_WARM]) || has_anchor_timeout(comparison);
        } else {
            /* Assume that a revision which ran any workload can also run one added later. */
            history->latest_comparison = make_empty_comparison(no_workload, "", "");
            is_runnable = has_measurement;
        }
        if (is_runnable) {
            history->runnable_index = revision_index;
            history->runnable_comparison = history->latest_comparison;
        }
    }
}

bool can_build_revision(struct job *job, size_t revision_index) {
    return revision_index != NO_REVISION && !job->testbed->build_revision(job, revision_index);
}

/* Returns whether the revision compiles to the same code as the latest one, and the latest one has
 * a result for every selected image. */
static bool can_copy_latest_results(const struct step_tracker *tracker, size_t revision_index,
                                    const bool *selected_images) {
    struct job *job = tracker->job;
    for (size_t i = 0; i < job->image_count; i++) {
        if (selected_images && !selected_images[i])
            continue;
        const struct comparison *comparison = &tracker->histories[i].latest_comparison;
        const enum verdict verdict = comparison->phases[PHASE_WARM].verdict;
        if (verdict == VERDICT_NONE || is_system_failure(verdict))
            return false;
    }
    return !job->forces_measurement && !tracker->is_stale &&
           can_build_revision(job, tracker->latest_index) &&
           job->testbed->are_builds_identical(job, tracker->latest_index, revision_index);
}

static void copy_latest_results(const struct step_tracker *tracker, size_t revision_index,
                                const bool *selected_images, struct comparisons *comparisons) {
    const struct job *job = tracker->job;
    for (size_t i = 0; i < job->image_count; i++) {
        if (selected_images && !selected_images[i])
            continue;
        struct comparison comparison = tracker->histories[i].latest_comparison;
        comparison.commit = job->revisions.items[revision_index].id;
        comparison.subject = job->revisions.items[revision_index].subject;
        FOR_EACH_CHANGE (change, &comparison) {
            change->step = make_empty_change(change->phase, change->metric).step;
            change->pair_count = 0;
            if (was_measured(change) && change->metric == METRIC_TIME)
                change->note = "the same code as the commit before";
        }
        LIST_ADD(*comparisons, comparison);
    }
}

/* Returns false, and adds a warning, if the two builds differ in configuration and either used a
 * fallback. The configuration, rather than the commit, may then be the cause of a change. */
static bool check_build_configs(struct job *job, size_t previous_index, size_t revision_index) {
    if (!job->testbed->get_build)
        return true;
    const struct build *previous_build = job->testbed->get_build(job, previous_index);
    const struct build *current_build = job->testbed->get_build(job, revision_index);
    if (!(previous_build->uses_fallback_config || current_build->uses_fallback_config) ||
        is_same_build_config(&previous_build->config, &current_build->config))
        return true;
    add_warning(job->results,
                arena_format("No step is reported at %.10s, since it and %.10s have different "
                             "build configurations, one from a fallback description.",
                             current_build->commit, previous_build->commit));
    return false;
}

/* Sets the steps of `anchor_comparison` from `direct_comparison`, whose base is the last revision
 * that could run the workload. If the anchor timed out, `direct_comparison` also replaces
 * `anchor_comparison`. A failure is a step only at the first revision that has it. */
static void set_steps(struct job *job, struct comparison *anchor_comparison,
                      const struct comparison *direct_comparison,
                      const struct workload_history *history, size_t revision_index) {
    if (has_anchor_timeout(anchor_comparison) &&
        was_measured(&direct_comparison->phases[PHASE_WARM]))
        *anchor_comparison = *direct_comparison;
    FOR_EACH_CHANGE (change, direct_comparison) {
        if (!is_regression(change->verdict) && !is_improvement(change->verdict))
            continue;
        const bool is_repeated_failure =
            !was_measured(change) &&
            history->latest_comparison.phases[change->phase].verdict == change->verdict;
        if (!is_repeated_failure &&
            check_build_configs(job, history->runnable_index, revision_index))
            anchor_comparison->phases[change->phase].step = make_step(
                direct_comparison, change->phase, revision_index - history->runnable_index - 1);
    }
}

/* Returns whether two comparisons with the anchor cannot rule out a step between them. A difference
 * of half the threshold is enough to suspect one. */
static bool is_step_suspected(const struct job *job, const struct comparison *previous,
                              const struct comparison *current) {
    if (previous->phases[PHASE_WARM].verdict == VERDICT_NONE ||
        !strings_equal(previous->base_commit, current->base_commit) || has_anchor_timeout(current))
        return true;
    FOR_EACH_CHANGE (new_change, current) {
        const struct change *old_change = &previous->phases[new_change->phase];
        const double ratio = new_change->ratio.median / old_change->ratio.median;
        bool has_changed;
        if (new_change->phase == PHASE_LEAK)
            has_changed = fmax(old_change->value[NEW], 0) != fmax(new_change->value[NEW], 0);
        else if (old_change->verdict == VERDICT_NONE)
            has_changed = false;
        else if (isnan(ratio))
            has_changed = old_change->verdict != new_change->verdict;
        else
            has_changed = fabs(log(ratio)) > log(1 + get_threshold(job, new_change->phase)) / 2;
        if (has_changed)
            return true;
    }
    return false;
}

/* Sets the steps of the workloads whose last runnable revision is `previous_index`. Each suspected
 * step is confirmed by a direct comparison of the two revisions. */
static void confirm_steps(const struct step_tracker *tracker, size_t previous_index,
                          size_t revision_index, const struct comparisons *anchor_comparisons) {
    struct job *job = tracker->job;
    bool *selected_images = allocate_array(job->image_count, sizeof *selected_images);
    bool has_selection = false;
    for (size_t i = 0; i < job->image_count; i++) {
        const struct workload_history *history = &tracker->histories[i];
        if (history->runnable_index != previous_index)
            continue;
        struct comparison *comparison = find_comparison(job, anchor_comparisons, i);
        if (!comparison)
            continue;
        if (previous_index == tracker->anchor_index) {
            set_steps(job, comparison, comparison, history, revision_index);
        } else if (tracker->is_stale ||
                   is_step_suspected(job, &history->runnable_comparison, comparison)) {
            selected_images[i] = true;
            has_selection = true;
        }
    }
    struct comparisons direct_comparisons = {};
    if (has_selection && can_build_revision(job, previous_index)) {
        const struct pairing pairing = {
            {previous_index, revision_index}, selected_images, tracker->comparison_count};
        compare_revisions(job, pairing, &direct_comparisons);
    }
    FOR_EACH (direct_comparison, direct_comparisons) {
        const size_t image_index =
            (size_t)(find_image(job, &direct_comparison->workload) - job->images);
        set_steps(job, find_comparison(job, anchor_comparisons, image_index), direct_comparison,
                  &tracker->histories[image_index], revision_index);
    }
    free(direct_comparisons.items);
    free(selected_images);
}

struct comparisons measure_revision(struct step_tracker *tracker, size_t revision_index,
                                    const bool *selected_images) {
    struct comparisons comparisons = {};
    if (can_copy_latest_results(tracker, revision_index, selected_images)) {
        copy_latest_results(tracker, revision_index, selected_images, &comparisons);
    } else {
        const struct pairing pairing = {
            {tracker->anchor_index, revision_index}, selected_images, tracker->comparison_count};
        compare_revisions(tracker->job, pairing, &comparisons);
        for (size_t i = 0; i < revision_index && !is_interrupted(); i++)
            confirm_steps(tracker, i, revision_index, &comparisons);
    }
    add_stored_revision(tracker, revision_index, &comparisons);
    tracker->is_stale = false;
    return comparisons;
}
