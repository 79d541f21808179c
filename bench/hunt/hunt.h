/* Searches for workloads whose cost grows superlinearly with their size. */
#ifndef HUNT_H
#define HUNT_H

#include "job/job.h"

/* Searches for about `budget_s`, and adds a finding for each cause that makes the cost of revision
 * NEW grow faster than that of BASE. Unless BASE is a baseline engine, the workload of each finding
 * is also added to the job, with its comparison. */
void search_superlinear_growth(struct job *job, double budget_s);

#endif
