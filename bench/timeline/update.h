/* Measures the commits of a branch that have no record in a store, and adds their records. */
#ifndef UPDATE_H
#define UPDATE_H

#include "timeline/records.h"
#include "timeline/steps.h"

/* job->revisions holds the commits of the branch, oldest first, and may end with an anchor that is
 * no longer on the branch. */
struct timeline_update {
    struct job *job;
    struct store store;
    size_t branch_length; /* the number of revisions on the branch */
    size_t start_index;   /* the first revision of the requested range */
    bool is_shallow;      /* the repository is a shallow clone */
};

/* The number of revisions that need a new record, and the range that contains them. */
struct missing_records {
    size_t count, first_index, last_index;
};

/* Returns the index of `commit` in job->revisions, or NO_REVISION. */
size_t find_revision(const struct job *job, const char *commit);

struct missing_records find_missing_records(const struct timeline_update *update);

/* Returns the preferred anchor commit for a revision, or an empty string if the store has none. */
const char *select_anchor(const struct timeline_update *update, size_t revision_index);

/* Measures the `missing` revisions. Returns the number of records added to the store. */
size_t add_commits(struct timeline_update *update, struct missing_records missing);

#endif
