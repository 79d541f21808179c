/* Turns a failing workload into a finding, with an explanation and a shrunk trace. */
#ifndef FINDING_H
#define FINDING_H

#include "check/batch.h"

/* A workload on which an engine failed. A zero-initialized value means no failure. */
struct engine_failure {
    enum status status;
    const char *source; /* the workload's label, such as a trace's name */
    const char *summary;
    struct workload workload;
    struct sample sample;
};

void engine_failure_free(struct engine_failure *failure);

struct shrink_limits {
    double deadline_ns;
    size_t max_chunk_count; /* the items are divided into at most this many chunks */
};

/* shrink.c: replaces `workload` with a minimal one on which the engine still gives `status` under
 * `passes`. The result has no more invalid calls than the original. Its keys are renumbered from 0,
 * unless the failure depends on the key style; then they are the addresses that the engine
 * received. Stops early at `limits` or an interruption. */
void shrink_workload(const struct engine_under_test *target, struct workload *workload,
                     enum status status, unsigned passes, struct shrink_limits limits);

/* Shrinks the workload of `failure` for up to `shrink_timeout_s`, writes it to
 * `results->directory`, and adds the finding to `results`. */
void add_finding(struct results *results, const struct engine_under_test *target,
                 const char *commit, struct engine_failure *failure, double shrink_timeout_s);

/* Reruns `entry`, which failed during timing, in check mode, and calls add_finding if it fails
 * again. */
void investigate_failure(struct results *results, const struct description *description,
                         const char *program, const char *commit, const struct suite_entry *entry);

#endif
