/* The production testbed, which builds a job's revisions and samples them in worker processes. */
#ifndef WORKER_TESTBED_H
#define WORKER_TESTBED_H

#include "job/job.h"
#include "revisions/build.h"

extern const struct testbed worker_testbed;

/* Adds `commit` to the job's revisions. A null `commit` means the working tree or prebuilt program
 * of `checkout`. A null `subject` is read from git. */
void add_revision(struct job *job, struct checkout *checkout, const char *commit,
                  const char *subject);

/* Adds `from_commit`, and each later commit up to `to_commit` that changed the sources of the job's
 * only engine. */
void add_commit_range(struct job *job, const char *from_commit, const char *to_commit);

/* Builds the revisions at `first_index` and `last_index` to decide whether all revisions use their
 * own headers or the installed ones. For an engine that supports both, a warning in the results
 * states the decision. */
void select_headers(struct job *job, size_t first_index, size_t last_index);

/* Returns the build of a revision, which is zero-initialized until the revision is built. */
struct build *get_build(struct job *job, size_t revision_index);

/* Copies a revision's sources, and its unstripped program as `worker`, to a new `directory`. */
void save_build(struct job *job, size_t revision_index, const char *directory);

/* Adds warnings about the build configurations to the results, and then frees the job's revisions
 * and deletes their builds. */
void free_revisions(struct job *job);

#endif
