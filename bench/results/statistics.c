/* Implements the sign test, geometric means and power-law fits. */
#include "results/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_numbers(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    if (a < b)
        return -1;
    return a > b ? 1 : 0;
}

void sort_numbers(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_numbers);
}

size_t compute_sign_test_rank(size_t count, double alpha) {
    /* The probabilities that exactly `rank`, and at most `rank`, values are below the median. */
    double probability = pow(0.5, (double)count);
    double tail_probability = probability;
    size_t rank = 0;
    while (2 * tail_probability <= alpha && rank < count / 2) {
        probability *= (double)(count - rank) / (double)(rank + 1);
        tail_probability += probability;
        rank++;
    }
    return rank;
}

struct estimate estimate_by_rank(double *values, size_t count, size_t rank) {
    sort_numbers(values, count);
    return (struct estimate){(values[(count - 1) / 2] + values[count / 2]) / 2,
                             rank ? values[rank - 1] : -HUGE_VAL,
                             rank ? values[count - rank] : HUGE_VAL};
}

struct estimate estimate_median(double *values, size_t count, double alpha) {
    return estimate_by_rank(values, count, compute_sign_test_rank(count, alpha));
}

enum bound get_bound(struct estimate estimate) {
    if (!isnan(estimate.median))
        return BOUND_NONE;
    const bool has_low = !isnan(estimate.low), has_high = !isnan(estimate.high);
    if (has_low == has_high)
        return BOUND_NONE;
    return has_low ? BOUND_LOWER : BOUND_UPPER;
}

double get_value_or_bound(struct estimate estimate) {
    return get_bound(estimate) == BOUND_NONE ? estimate.median : fmin(estimate.low, estimate.high);
}

void mean_add(struct geometric_mean *mean, struct estimate term) {
    const double value = get_value_or_bound(term);
    if (!(value > 0))
        return;
    mean->term_count++;
    mean->log_sums.median += log(value);
    mean->log_sums.low += log(fmin(term.low, value));
    mean->log_sums.high += log(fmax(term.high, value));
    if (get_bound(term) == BOUND_LOWER)
        mean->has_lower_bound = true;
    if (get_bound(term) == BOUND_UPPER)
        mean->has_upper_bound = true;
}

struct estimate mean_get(const struct geometric_mean *mean) {
    const double count = (double)mean->term_count, value = exp(mean->log_sums.median / count);
    if (mean->has_lower_bound && mean->has_upper_bound)
        return (struct estimate){value, NAN, NAN};
    if (mean->has_lower_bound)
        return (struct estimate){NAN, value, NAN};
    if (mean->has_upper_bound)
        return (struct estimate){NAN, NAN, value};
    return (struct estimate){value, exp(mean->log_sums.low / count),
                             exp(mean->log_sums.high / count)};
}

void fit_add_point(struct power_fit *fit, double x, double y) {
    fit->point_count++;
    fit->sum_x += log(x);
    fit->sum_y += log(y);
    fit->sum_xx += log(x) * log(x);
    fit->sum_xy += log(x) * log(y);
}

double fit_get_exponent(const struct power_fit *fit) {
    const double denominator = fit->point_count * fit->sum_xx - fit->sum_x * fit->sum_x;
    return denominator > 1e-9
               ? (fit->point_count * fit->sum_xy - fit->sum_x * fit->sum_y) / denominator
               : (double)NAN;
}

double fit_predict_value(const struct power_fit *fit, double x) {
    return exp(fit->sum_y / fit->point_count +
               fit_get_exponent(fit) * (log(x) - fit->sum_x / fit->point_count));
}
