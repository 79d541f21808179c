/* A series holds the paired values of one workload in one phase, and their verdict.
 *
 * The estimate is the median of ln(new / base) over the pairs. Its confidence interval comes from a
 * sequential sign test, so it may be evaluated after every pair. The first verdict is final. */
#ifndef SERIES_H
#define SERIES_H

#include "results/results.h"

constexpr size_t MIN_PAIRS = 3;
constexpr size_t MAX_PAIRS = 80;

struct analysis_plan {
    /* After n pairs, the ranks[n]-th lowest and highest ratios bound the true ratio. A rank of 0
     * means that there is no interim analysis after n pairs. */
    size_t ranks[MAX_PAIRS + 1];
    size_t min_pair_count; /* the smallest n with a nonzero rank */
};

/* Returns a plan in which the probability that any interval misses the true ratio is at most
 * `alpha`. */
struct analysis_plan plan_interim_analyses(double alpha);

struct series {
    enum phase phase;
    enum metric metric;
    double threshold;
    double values[SIDE_COUNT][MAX_PAIRS];
    size_t pair_count;
    bool was_preempted; /* true if any sample was preempted; set it before add_to_series */
    struct estimate ratio;
    bool is_range;      /* the bounds of `ratio` are the minimum and maximum over the pairs */
    bool is_negligible; /* in PHASE_LONGEST_CALL, both sides' calls are too short to compare */
    enum verdict verdict;
};

/* Adds a pair of values, and updates series->ratio and series->verdict. */
void add_to_series(struct series *series, double base_value, double new_value,
                   const struct analysis_plan *plan);

/* Returns whether `series` is undecided and its pairs do not yet rule out a large change. */
bool may_have_large_change(const struct series *series);

/* Sets the verdict, ratio and values of `change`. `stop_reason` becomes its note if `series` is
 * undecided. `is_finished` is false after an interruption. */
void record_series_ratio(struct change *change, const struct series *series, bool is_finished,
                         const char *stop_reason);

#endif
