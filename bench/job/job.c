/* Operations on a job that the measuring methods share: sampling, building and thresholds. */
#include "job/job.h"

#include "support/process.h"

#include <math.h>

/* A process has only one cold replay, so cold time is noisier than warm time. The time of a single
 * call is noisier still. */
static const double min_thresholds[PHASE_COUNT] = {[PHASE_COLD] = 0.10,
                                                   [PHASE_LONGEST_CALL] = 0.50};

struct sample sample_revision(struct job *job, size_t revision_index, const struct image *image,
                              struct request request) {
    struct revision *revision = &job->revisions.items[revision_index];
    const bool is_cacheable = request.passes == PASS_INSTRUCTIONS;
    FOR_EACH (cached, revision->cached_counts)
        if (is_cacheable && cached->image == image)
            return (struct sample){.reply = cached->reply, .note = ""};
    const struct sample sample = job->testbed->take_sample(job, revision_index, image, request);
    if (is_cacheable && sample.reply.status == STATUS_OK)
        LIST_ADD(revision->cached_counts, (struct cached_count){image, sample.reply});
    if (sample.is_uncountable)
        revision->is_uncountable = true;
    return sample;
}

struct image *find_image(const struct job *job, const struct workload_id *workload) {
    struct image *image = job->images;
    while (!is_same_workload(&image->id, workload))
        image++;
    return image;
}

struct comparison *add_revision_verdict(struct job *job, size_t revision_index,
                                        enum verdict verdict, const char *note) {
    const struct revision *revision = &job->revisions.items[revision_index];
    struct comparison comparison = make_empty_comparison(no_workload, "", revision->id);
    comparison.subject = revision->subject;
    comparison.phases[PHASE_WARM].verdict = verdict;
    comparison.phases[PHASE_WARM].note = note;
    LIST_ADD(job->results->comparisons, comparison);
    return &job->results->comparisons.items[job->results->comparisons.count - 1];
}

bool try_build_revision(struct job *job, size_t revision_index) {
    const char *errors = job->testbed->build_revision(job, revision_index);
    if (is_interrupted())
        return false;
    if (errors)
        add_revision_verdict(job, revision_index, VERDICT_DOES_NOT_BUILD, find_first_error(errors));
    return !errors;
}

double get_threshold(const struct job *job, enum phase phase) {
    if (phase == PHASE_MEMORY)
        return job->memory_threshold;
    return fmax(job->threshold, min_thresholds[phase]);
}

/* Returns the size of `change` as a multiple of its threshold, on a logarithmic scale. The extra 1%
 * avoids a division by zero for a threshold of 0. */
static double compute_significance(const struct job *job, const struct change *change) {
    return fabs(log(change->ratio.median)) / log(1.01 + get_threshold(job, change->phase));
}

const struct change *find_most_significant_change(const struct job *job,
                                                  const struct comparison *comparison,
                                                  const struct change *change) {
    FOR_EACH_CHANGE (candidate, comparison)
        if (candidate->verdict == change->verdict &&
            compute_significance(job, candidate) > compute_significance(job, change))
            change = candidate;
    return change;
}

struct step make_step(const struct comparison *comparison, enum phase phase, size_t skipped_count) {
    const struct change *change = &comparison->phases[phase];
    const char *caveat = "";
    if (skipped_count > 0)
        caveat = arena_format("or %zu commit%s before it that could not be measured", skipped_count,
                              get_plural_suffix(skipped_count));
    return (struct step){.verdict = change->verdict,
                         .ratio = change->ratio,
                         .value = {change->value[BASE], change->value[NEW]},
                         .base_commit = comparison->base_commit,
                         .caveat = caveat};
}
