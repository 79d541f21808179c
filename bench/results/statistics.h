/* Declares distribution-free estimates, geometric means and power-law fits. */
#ifndef STATISTICS_H
#define STATISTICS_H

#include "support/base.h"

void sort_numbers(double *values, size_t count);

/* Returns the largest rank k for which the true median lies outside the k-th lowest and k-th
 * highest of `count` values with a probability of at most `alpha` (the exact sign test). Returns 0
 * if no rank qualifies. */
size_t compute_sign_test_rank(size_t count, double alpha);

/* A median and its confidence interval. If a timeout gives only a bound, either `low` or `high`
 * holds that bound and the other two fields are NaN. */
struct estimate {
    double median, low, high;
};

enum bound : int { BOUND_UPPER = -1, BOUND_NONE, BOUND_LOWER };

enum bound get_bound(struct estimate estimate);

/* Returns the median or, if `estimate` is only a bound, that bound. */
double get_value_or_bound(struct estimate estimate);

/* Accumulates a geometric mean of estimates; initialize it with zeros. If every term's interval
 * contains its true value, so does the mean's. A term that is only a bound contributes that bound.
 */
struct geometric_mean {
    size_t term_count;
    struct estimate log_sums;
    bool has_lower_bound, has_upper_bound; /* whether a term is a lower or an upper bound */
};

/* Ignores a `term` that has no positive value or bound. */
void mean_add(struct geometric_mean *mean, struct estimate term);

/* Returns a bound if the terms include only lower or only upper bounds, and a median without an
 * interval if they include both. */
struct estimate mean_get(const struct geometric_mean *mean);

/* Sorts `values`; `count` must be at least 1. The interval is infinite if `count` is too small for
 * `alpha`. */
struct estimate estimate_median(double *values, size_t count, double alpha);

/* Like estimate_median, but the interval is from the `rank`-th lowest to the `rank`-th highest
 * value. It is infinite if `rank` is 0. */
struct estimate estimate_by_rank(double *values, size_t count, size_t rank);

/* Accumulates a least-squares fit of y = scale * x^exponent on logarithms; initialize it with
 * zeros. */
struct power_fit {
    double point_count, sum_x, sum_y, sum_xx, sum_xy;
};

void fit_add_point(struct power_fit *fit, double x, double y);

/* Both return NaN unless the fit has at least two different values of x. */
double fit_get_exponent(const struct power_fit *fit);
double fit_predict_value(const struct power_fit *fit, double x);

#endif
