/* Compares two revisions with paired samples. */
#ifndef PAIRS_H
#define PAIRS_H

#include "job/job.h"

struct pairing {
    size_t revision_indexes[SIDE_COUNT]; /* both revisions must be built */
    const bool *selected_images;         /* indexed by image; null selects all */
    size_t comparison_count; /* the number of comparisons that share the false alarm rate */
};

/* Adds one comparison per selected workload to `comparisons`, and the samples to job->results. */
void compare_revisions(struct job *job, struct pairing pairing, struct comparisons *comparisons);

#endif
