/* Recognizes a run whose engines are all releases of LLVM. Such a run times only cold replays, so
 * it has no rows of PHASE_WARM unless it counts instructions. */
#ifndef RELEASE_RUN_H
#define RELEASE_RUN_H

#include "results/results.h"

/* Whether the run has several engines, and each is a release. */
bool compares_releases(const struct results *results);

/* Returns the phase whose rows have the status of each workload and engine: PHASE_WARM if the run
 * has a row of that phase, and otherwise PHASE_COLD. */
enum phase get_primary_phase(const struct results *results);

#endif
