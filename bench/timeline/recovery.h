/* Decides whether later commits of a timeline fixed the regressions of one commit. */
#ifndef RECOVERY_H
#define RECOVERY_H

#include "results/results.h"

struct recovery {
    /* True if, at one later commit, every workload and phase that regressed is within its threshold
     * of its level before the regression. */
    bool is_complete;

    /* The last commit that improved one of the regressions, or null. */
    const struct timeline_entry *improving_entry;

    /* Unless `is_complete`: the worst unfixed regression, relative to its earlier level. */
    struct change_row worst_remaining;
};

/* `commit_index` selects an entry of `timeline` that has at least one regression step. */
struct recovery find_recovery(const struct results *timeline, size_t commit_index);

#endif
