/* Confirms a candidate recipe with new samples, and records it as a finding. */
#ifndef CANDIDATE_H
#define CANDIDATE_H

#include "hunt/cost_curve.h"

/* The first three categories are superlinear time, by slowest phase. CATEGORY_FAILURE is a crash, a
 * wrong result or a hang. */
enum category : unsigned {
    CATEGORY_SIMPLIFY,
    CATEGORY_EMIT,
    CATEGORY_RESOLVE,
    CATEGORY_MEMORY,
    CATEGORY_FAILURE,
    CATEGORY_COUNT
};

/* A recipe and the result of screening it. */
struct hunt_candidate {
    struct recipe recipe;
    enum category category;
    double score;  /* the excess growth; infinite for a failure, 0 if an engine cannot run it */
    uint32_t size; /* the largest size that was measured */
    bool is_investigated;
};

/* Returns whether new samples confirm `candidate`. If they do and its cause is not yet in
 * `cause_keys`, adds the cause there and a finding to job->results. */
bool confirm_candidate(struct job *job, const struct hunt_candidate *candidate,
                       struct strings *cause_keys);

#endif
