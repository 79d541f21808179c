/* Bisects a range on the workload and phase with the worst regression. Each identified commit is
 * confirmed with new samples. The search repeats while much of the regression is unexplained. */
#include "compare/bisect.h"

#include "compare/attribution.h"
#include "support/process.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t MAX_SEARCHES = 4;

/* The search repeats only if the unexplained regression exceeds this and twice the threshold. */
constexpr double MIN_REMAINING_FRACTION = 0.05;

struct bisection {
    struct job *job;
    bool *skipped_revisions;    /* indexed by revision */
    bool *selected_images;      /* indexed by image; true only for the bisected workload */
    bool has_first_bad_commit;  /* the property "first_bad_commit" is set */
    size_t base_index;          /* the revision that candidates are compared with */
    struct change range_change; /* from `base_index` to the last revision, in the bisected phase */
    size_t good_index, bad_index;
};

/* Compares two revisions and saves the results. Returns the last added comparison, which is valid
 * until the next one is added. */
static struct comparison *compare_pair(struct bisection *bisection, size_t base_index,
                                       size_t new_index, size_t comparison_count) {
    struct results *results = bisection->job->results;
    const struct pairing pairing = {
        {base_index, new_index}, bisection->selected_images, comparison_count};
    compare_revisions(bisection->job, pairing, &results->comparisons);
    bisection->job->save_results(results);
    return &results->comparisons.items[results->comparisons.count - 1];
}

/* Returns the unskipped revision nearest the midpoint of `good_index` and `bad_index`, or 0 if none
 * lies strictly between them. */
static size_t select_next_revision(const struct bisection *bisection) {
    const size_t good_index = bisection->good_index, bad_index = bisection->bad_index;
    const size_t middle_index = (good_index + bad_index) / 2;
    for (size_t distance = 0; distance < bad_index - good_index; distance++) {
        if (distance < middle_index - good_index &&
            !bisection->skipped_revisions[middle_index - distance])
            return middle_index - distance;
        const size_t upper_index = middle_index + distance;
        if (upper_index > good_index && upper_index < bad_index &&
            !bisection->skipped_revisions[upper_index])
            return upper_index;
    }
    return 0;
}

/* Marks a revision as good, bad or skipped. */
static void classify_revision(struct bisection *bisection, size_t revision_index) {
    if (!try_build_revision(bisection->job, revision_index)) {
        bisection->skipped_revisions[revision_index] = true;
        return;
    }
    const struct change *range_change = &bisection->range_change;
    const size_t comparison_count = (size_t)ceil(log2((double)bisection->job->revisions.count));
    const struct comparison *comparison =
        compare_pair(bisection, bisection->base_index, revision_index, comparison_count);
    const struct change *change = &comparison->phases[range_change->phase];
    /* An undecided revision is classified like the end of the range whose ratio is nearer. */
    const bool is_probably_bad = change->verdict == VERDICT_UNDECIDED &&
                                 change->ratio.median > sqrt(range_change->ratio.median);
    if (change->verdict == range_change->verdict || is_probably_bad)
        bisection->bad_index = revision_index;
    else if (!was_measured(change)) /* a failure other than the bisected one */
        bisection->skipped_revisions[revision_index] = true;
    else
        bisection->good_index = revision_index;
}

/* Compares `bad_index` with `good_index` and records the step. Returns the step's ratio, 1 if the
 * regression did not reproduce, or NaN after an interruption. */
static double confirm_step(struct bisection *bisection) {
    struct job *job = bisection->job;
    const size_t good_index = bisection->good_index, bad_index = bisection->bad_index;
    struct comparison *comparison = compare_pair(bisection, good_index, bad_index, 1);
    struct change *change = &comparison->phases[bisection->range_change.phase];
    if (is_interrupted())
        return NAN;
    const size_t skipped_count = bad_index - good_index - 1;
    change->step = make_step(comparison, change->phase, skipped_count);
    if (change->verdict != bisection->range_change.verdict) {
        change->step.verdict = VERDICT_UNCONFIRMED;
        return 1;
    }
    if (skipped_count == 0 && !bisection->has_first_bad_commit) {
        set_property(&job->results->properties, "first_bad_commit", "%s", comparison->commit);
        bisection->has_first_bad_commit = true;
    }
    explain_changes(job, (struct pairing){{good_index, bad_index}, nullptr, 1},
                    &(struct comparisons){comparison, 1, 1});
    return change->ratio.median;
}

static void narrow_range(struct bisection *bisection) {
    while (!is_interrupted()) {
        const size_t revision_index = select_next_revision(bisection);
        if (revision_index == 0)
            return;
        classify_revision(bisection, revision_index);
    }
}

static void find_steps(struct bisection *bisection) {
    const size_t last_index = bisection->bad_index;
    const enum phase phase = bisection->range_change.phase;
    const double min_ratio = 1 + fmax(MIN_REMAINING_FRACTION, 2 * bisection->job->threshold);
    for (size_t search_count = 1;; search_count++) {
        narrow_range(bisection);
        if (is_interrupted())
            return;
        const double step_ratio = confirm_step(bisection);
        const double remaining_ratio = bisection->range_change.ratio.median / step_ratio;
        if (bisection->bad_index == last_index || search_count == MAX_SEARCHES ||
            !(remaining_ratio > min_ratio))
            return;
        bisection->base_index = bisection->bad_index;
        bisection->good_index = bisection->bad_index;
        bisection->bad_index = last_index;
        bisection->range_change =
            compare_pair(bisection, bisection->base_index, last_index, 1)->phases[phase];
        if (!is_regression(bisection->range_change.verdict))
            return;
    }
}

void bisect_revisions(struct job *job) {
    struct bisection bisection = {.job = job, .bad_index = job->revisions.count - 1};
    compare_pair(&bisection, 0, bisection.bad_index, 1);
    const struct change_rows rows = sort_changes_by_severity(&job->results->comparisons, false);
    const struct change_row worst_row = rows.items[0];
    free(rows.items);
    if (!is_regression(worst_row.change.verdict))
        return;
    bisection.range_change =
        *find_most_significant_change(job, worst_row.comparison, &worst_row.change);
    bisection.skipped_revisions = allocate_array(job->revisions.count, sizeof(bool));
    bisection.selected_images = allocate_array(job->image_count, sizeof(bool));
    const struct image *image = find_image(job, &worst_row.comparison->workload);
    bisection.selected_images[image - job->images] = true;
    find_steps(&bisection);
    free(bisection.skipped_revisions);
    free(bisection.selected_images);
}
