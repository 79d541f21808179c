/* Declares the kinds of results. Code that depends on the kind tests a field of `struct
 * result_kind`. */
#ifndef KIND_H
#define KIND_H

#include "results/columns.h"

struct result_kind {
    const char *name;
    const char *table_file, *markdown_file; /* null if there is none */
    enum layout layout;
    bool has_samples;
    bool measures_engines;      /* it measures each engine separately and compares no revisions */
    bool has_two_sides;         /* it has a base and a new side, possibly of two engines */
    bool spans_commits;         /* its rows cover more than two commits */
    bool is_timeline;           /* it has timeline entries */
    bool is_incremental;        /* later commands add to its directory */
    bool is_pass_or_fail;       /* exit status 0 means that the engine passed */
    bool generates_workloads;   /* its workloads are generated, not taken from the suite */
    bool measures_longest_call; /* it also classifies PHASE_LONGEST_CALL */
    bool repeats_comparisons;   /* a later row supersedes an earlier one for the same commits */
    bool has_no_paired_samples; /* so no times are compared */
    bool has_failure_command;   /* its command repeats the failure that it found */
    int (*evaluate)(
        const struct results *results); /* returns the exit status of complete results */

    /* Save and load data that is derived from the main table or stored in other files. Either may
     * be null. */
    void (*save_derived)(const struct results *results);
    void (*load_derived)(struct results *results);
};

/* A null-terminated array of pointers to kinds. */
#define KINDS(...) ((const struct result_kind *const[]){__VA_ARGS__, nullptr})

/* timeline/timeline.h declares the timeline kinds. */
extern const struct result_kind run_kind, compare_kind, hunt_kind, stored_runs_kind, bisect_kind,
    check_kind;

#endif
