/* The setup and teardown of a job, shared by all commands that measure. */
#ifndef JOB_SETUP_H
#define JOB_SETUP_H

#include "cli/options.h"
#include "job/worker_testbed.h"

/* Creates a job with its metric, thresholds and CPU, but without engines or workloads. */
struct job create_job(const struct options *options, const struct result_kind *kind);

/* Like create_job, but also loads the engines and selects the workloads. The arguments from
 * `first_trace_index` on are trace paths. */
struct job open_job(struct options *options, const struct result_kind *kind,
                    size_t first_trace_index);

/* Records the label and the commit of `side`. `name` is the revision as the user specified it. For
 * the working tree, `name` and `commit` are nullptr. */
void set_side_label(struct job *job, enum side side, const char *name, const char *commit);

/* Records the engine's settings files if they differ between the job's first and last revision,
 * because the builds do not apply that difference. */
void record_unapplied_settings(struct job *job);

/* Builds the first and the last revision, and exits if either fails. Then claims
 * `output_directory`. */
void begin_job(struct job *job, const char *output_directory);

/* Presents the results and frees everything. Returns the exit status. */
[[nodiscard]] int close_job(struct job *job);

#endif
