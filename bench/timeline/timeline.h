/* Maintains a timeline: the commits of a branch, each compared with an older commit, its anchor.
 *
 * branch.c lists the commits, update.c measures those that have no record, and steps.c measures one
 * commit. records.c stores the records, levels.c chains their ratios, and entries.c loads them for
 * reports. */
#ifndef TIMELINE_H
#define TIMELINE_H

#include "job/job.h"
#include "results/directory.h"

/* A store is a directory whose timeline is updated incrementally. A history is a timeline in a new
 * directory, which also has the samples and one table of all rows. A record holds the results of
 * one commit in either. */
extern const struct result_kind store_kind, history_kind, record_kind;

/* Adds the commits from `from_commit` to `to_commit` to the timeline in job->results->directory,
 * and loads the timeline into job->results. A null `from_commit` means the timeline's first commit.
 * For a new directory, the caller may fill job->revisions instead. */
void update_timeline(struct job *job, const char *from_commit, const char *to_commit);

#endif
