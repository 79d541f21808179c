/* Attributes a change in a workload's cost to functions, source lines, phases and operations. */
#ifndef ATTRIBUTION_H
#define ATTRIBUTION_H

#include "compare/pairs.h"
#include "sampling/sample.h"

/* Adds to `causes` up to `max_count` functions and `max_count` source lines whose instruction
 * counts increased most from samples[BASE] to samples[NEW], or decreased most if `direction` is -1
 * instead of 1. A CAUSE_UNAVAILABLE entry gives the reason if functions or lines are missing.
 *
 * The samples come from PASS_INSTRUCTIONS | PASS_SITES, and may differ in revision or workload. A
 * zero-initialized sample has no cost. Their builds must still exist, to read the source lines. */
void add_code_causes(struct causes *causes, struct result_key key,
                     const struct sample samples[SIDE_COUNT], int direction, size_t max_count);

/* Adds to job->results the causes of the largest regressions and improvements in `comparisons`. */
void explain_changes(struct job *job, struct pairing pairing,
                     const struct comparisons *comparisons);

#endif
