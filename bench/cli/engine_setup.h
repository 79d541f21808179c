/* Sets up the engines of a job; the steps of open_job that concern --engine, --repo and
 * --revision. */
#ifndef ENGINE_SETUP_H
#define ENGINE_SETUP_H

#include "cli/options.h"
#include "job/job.h"

/* Fills job->engines with the description of each --engine. */
void load_engines(struct job *job, const struct options *options);

/* For a job that compares revisions: opens one checkout per engine, and selects the phases. */
void open_checkouts(struct job *job, const struct options *options);

/* For a run: selects and, if needed, builds each engine's program. The results record the commit,
 * compiler and flags of the first engine. */
void prepare_programs(struct job *job, const struct options *options);

#endif
