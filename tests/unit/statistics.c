/* Tests the sign test, the median estimate, the power fit and the classification of verdicts. */
#include "../support/check.h"
#include "results/verdict.h"

#include <math.h>

/* From binomial sums: for 16 values, 2 P(X <= 3) = 1394/65536 and 2 P(X <= 4) = 5034/65536. */
static void test_sign_test_ranks_match_the_binomial_table(void) {
    CHECK(compute_sign_test_rank(5, 0.05) == 0 && compute_sign_test_rank(6, 0.05) == 1 &&
          compute_sign_test_rank(9, 0.05) == 2);
    CHECK(compute_sign_test_rank(16, 1394.0 / 65536) == 4 &&
          compute_sign_test_rank(16, 1393.0 / 65536) == 3);
    CHECK(compute_sign_test_rank(16, 5033.0 / 65536) == 4 &&
          compute_sign_test_rank(16, 2.0 / 65536) == 1);
    CHECK(compute_sign_test_rank(32, 0.05) == 10 && compute_sign_test_rank(64, 0.05) == 24);
    CHECK(compute_sign_test_rank(100, 0.05) == 40 && compute_sign_test_rank(100, 0.01) == 37);
}

static void test_median_and_interval_are_order_statistics(void) {
    double nine_values[] = {9, 1, 8, 2, 7, 3, 6, 4, 1000}, four_values[] = {4, 1, 3, 2};
    const struct estimate odd_estimate = estimate_median(nine_values, 9, 0.05),
                          even_estimate = estimate_median(four_values, 4, 0.05);
    CHECK(odd_estimate.median == 6 && odd_estimate.low == 2 && odd_estimate.high == 9);
    CHECK(even_estimate.median == 2.5 && isinf(even_estimate.low) && isinf(even_estimate.high));
}

static void test_verdict_requires_significance_and_effect_size(void) {
    CHECK(classify_ratio((struct estimate){1.05, 1.001, 1.1}, 0.02) == VERDICT_SLOWER);
    CHECK(classify_ratio((struct estimate){0.95, 0.9, 0.999}, 0.02) == VERDICT_FASTER);
    CHECK(classify_ratio((struct estimate){1.01, 1.005, 1.015}, 0.02) == VERDICT_SAME);
    CHECK(classify_ratio((struct estimate){1.01, 1.005, 1.03}, 0.02) == VERDICT_UNDECIDED);
    CHECK(classify_ratio((struct estimate){1.3, 0.99, 1.6}, 0.02) == VERDICT_UNDECIDED);
    CHECK(classify_ratio((struct estimate){1.3, 0, HUGE_VAL}, 0.02) == VERDICT_UNDECIDED);
}

static void test_power_fit_finds_the_exponent(void) {
    struct power_fit fit = {0};
    fit_add_point(&fit, 10, 300);
    CHECK(isnan(fit_get_exponent(&fit)));
    fit_add_point(&fit, 100, 30000);
    fit_add_point(&fit, 1000, 3000000);
    CHECK(fabs(fit_get_exponent(&fit) - 2) < 1e-9 &&
          fabs(fit_predict_value(&fit, 20) - 1200) < 1e-6);
}

static void test_timeout_counts_only_if_other_side_takes_at_most_half_the_limit(void) {
    CHECK(classify_failures(STATUS_OK, STATUS_TIMEOUT, 49, 100) == VERDICT_TIMEOUT);
    CHECK(classify_failures(STATUS_OK, STATUS_TIMEOUT, 51, 100) == VERDICT_NOT_COMPARED);
    CHECK(classify_failures(STATUS_TIMEOUT, STATUS_OK, 49, 100) == VERDICT_FASTER);
    CHECK(classify_failures(STATUS_TIMEOUT, STATUS_OK, 51, 100) == VERDICT_NOT_COMPARED);
}

int main(void) {
    RUN(test_sign_test_ranks_match_the_binomial_table);
    RUN(test_median_and_interval_are_order_statistics);
    RUN(test_verdict_requires_significance_and_effect_size);
    RUN(test_power_fit_finds_the_exponent);
    RUN(test_timeout_counts_only_if_other_side_takes_at_most_half_the_limit);
}
