/* Compares the results of two stored runs. */
#ifndef TWO_RUNS_H
#define TWO_RUNS_H

#include "results/results.h"

/* Adds a comparison for each workload and engine of either run. The samples of separate runs are
 * not paired, so a difference in time gets no verdict. */
void compare_runs(const struct results runs[SIDE_COUNT], struct comparisons *comparisons);

#endif
