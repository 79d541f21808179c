/* Finds the commits in a range that introduced a regression. */
#ifndef BISECT_H
#define BISECT_H

#include "job/job.h"

/* Bisects job->revisions, and records each identified commit as a step in job->results. The first
 * and the last revision must be built. */
void bisect_revisions(struct job *job);

#endif
