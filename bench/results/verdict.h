/* Declares the verdicts of a comparison and the rules that assign them. */
#ifndef VERDICT_H
#define VERDICT_H

#include "protocol/worker_protocol.h"
#include "results/statistics.h"

/* After VERDICT_NONE, in order of decreasing severity. */
enum verdict : unsigned {
    VERDICT_NONE,
    VERDICT_WRONG,
    VERDICT_REJECTED,
    VERDICT_CRASHED,
    VERDICT_TIMEOUT,
    VERDICT_LEAKS,
    VERDICT_SLOWER,
    VERDICT_LARGER,
    VERDICT_ACCEPTED, /* slower or larger, by no more than --accept allows */
    VERDICT_OUT_OF_MEMORY,
    VERDICT_KILLED,
    VERDICT_UNCONFIRMED, /* new samples did not reproduce the step */
    VERDICT_CHANGED,     /* this and the next three are for comparisons of stored runs */
    VERDICT_ADDED,
    VERDICT_REMOVED,
    VERDICT_WITHHELD,
    VERDICT_PROVISIONAL, /* the comparison was interrupted */
    VERDICT_UNDECIDED,
    VERDICT_SAME,
    VERDICT_IDENTICAL,
    VERDICT_FASTER,
    VERDICT_SMALLER,
    VERDICT_NOT_COMPARED,
    VERDICT_DOES_NOT_BUILD,
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT], *const status_names[STATUS_COUNT];

static inline bool is_regression(enum verdict verdict) {
    return verdict >= VERDICT_WRONG && verdict <= VERDICT_LARGER;
}

/* Whether the engine failed to complete the workload correctly. */
static inline bool is_engine_failure(enum verdict verdict) {
    return verdict >= VERDICT_WRONG && verdict <= VERDICT_TIMEOUT;
}

static inline bool is_improvement(enum verdict verdict) {
    return verdict == VERDICT_FASTER || verdict == VERDICT_SMALLER;
}

/* Whether the system stopped the worker, which is no evidence against the engine. */
static inline bool is_system_failure(enum verdict verdict) {
    return verdict == VERDICT_OUT_OF_MEMORY || verdict == VERDICT_KILLED;
}

/* Returns the verdict for `status`: VERDICT_NONE for STATUS_OK and STATUS_SKIPPED. */
enum verdict get_status_verdict(enum status status);

/* Whether the engine gave a wrong result, rejected a valid call or crashed. A timeout is no
 * violation. */
bool is_contract_violation(enum status status);

/* `ratio` is new divided by base, and `threshold` is a fraction such as 0.02. */
enum verdict classify_ratio(struct estimate ratio, double threshold);

/* Returns VERDICT_NONE if both sides finished. If one side timed out, `timeout_ns` is its time
 * limit and `finished_ns` is the time of the other side. */
enum verdict classify_failures(enum status base_status, enum status new_status, double finished_ns,
                               double timeout_ns);

#endif
