/* Arranges a timeline's levels as one series per workload and measure, for charts and means. */
#ifndef TREND_H
#define TREND_H

#include "results/results.h"

extern const char *const measure_names[MEASURE_COUNT];
extern const enum metric measure_metrics[MEASURE_COUNT];

/* The value of one series at one commit. */
struct trend_point {
    struct estimate level; /* the ratio to the timeline's origin; NaN if it was not measured */

    /* Each is true if it holds for any workload or phase that the point aggregates. */
    bool has_failure, has_regression, has_improvement;

    /* True if the input or the origin changed, so a chart must not connect the previous point. */
    bool starts_segment;
};

struct workload_trend {
    struct workload_id workload;
    struct trend_point *points[MEASURE_COUNT]; /* each array is indexed by commit */
    struct change_rows steps;
    const char *latest_input_hash;
};

struct trends {
    size_t commit_count;
    LIST(struct workload_trend) workloads;
    struct strings families;
};

struct trends build_trends(const struct results *timeline);
void trends_free(struct trends *trends);

/* Returns, for each commit, the geometric mean of the workloads in `family`, or of all workloads if
 * `family` is null. A workload that is added, is removed or fails does not shift the mean. The
 * caller frees the array. */
struct trend_point *compute_mean_trend(const struct trends *trends, const char *family,
                                       enum measure measure);

#endif
