/* Measures the revisions of a timeline, and detects steps: changes caused by a single commit.
 *
 * Each revision is compared with one fixed revision, the anchor, so that measurement errors do not
 * accumulate. A step is recorded only after a direct comparison with the preceding revision. */
#ifndef STEPS_H
#define STEPS_H

#include "job/job.h"

constexpr size_t NO_REVISION = SIZE_MAX;

/* The most recent results of one workload. A missing comparison has VERDICT_NONE. */
struct workload_history {
    size_t runnable_index;                 /* the last revision that could run the workload */
    struct comparison runnable_comparison; /* the result at `runnable_index` */
    struct comparison latest_comparison;   /* the result at the last revision that built */
};

/* Tracks a job's workloads across its revisions, in the job's metric. */
struct step_tracker {
    struct job *job;
    size_t anchor_index;
    size_t latest_index;                /* the last revision that built, or NO_REVISION */
    size_t comparison_count;            /* the number of commits that share the false alarm rate */
    struct workload_history *histories; /* indexed by image; the caller frees the array */
    bool is_stale; /* `histories` was measured with another toolchain, so it cannot be reused */
};

struct step_tracker create_step_tracker(struct job *job);

/* Builds a revision, and returns whether that succeeded. Returns false for NO_REVISION. */
bool can_build_revision(struct job *job, size_t revision_index);

/* Updates `tracker` with the stored `comparisons` of a revision. Calls to this function and to
 * measure_revision must pass the revisions oldest first. */
void add_stored_revision(struct step_tracker *tracker, size_t revision_index,
                         const struct comparisons *comparisons);

/* Measures a built revision. `selected_images` is indexed by image; null selects all. The caller
 * frees the returned comparisons. */
struct comparisons measure_revision(struct step_tracker *tracker, size_t revision_index,
                                    const bool *selected_images);

#endif
