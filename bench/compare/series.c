/* Applies a sequential sign test to the paired values of one workload and phase. */
#include "compare/series.h"

#include <math.h>

/* Early stopping rule: a series gets a verdict before its first interim analysis if all its pairs
 * differ by at least EARLY_STOP_RATIO in one direction. That takes EARLY_STOP_PAIR_COUNT pairs and
 * one more in each order, or twice EARLY_STOP_PAIR_COUNT if a sample was preempted. */
constexpr double EARLY_STOP_RATIO = 1.5;
constexpr size_t EARLY_STOP_PAIR_COUNT = 5;
constexpr size_t CONFIRMATION_PAIR_COUNT = 2;

/* A series whose median ratio is at least this, or at most its inverse, is exempt from --budget. */
constexpr double BUDGET_EXEMPT_RATIO = 2;

/* Longest calls below this duration are not compared. Noise only adds time, so one pair below it is
 * conclusive. */
constexpr double MIN_LONGEST_CALL_NS = 5e4;

/* Under the null hypothesis, the number of pairs in which the new side is slower is a symmetric
 * random walk. Each interim analysis takes the highest rank that keeps the cumulative probability
 * of a rejection within the spending function alpha * sqrt(pair_count / MAX_PAIRS). */
struct analysis_plan plan_interim_analyses(double alpha) {
    struct analysis_plan plan = {.min_pair_count = MAX_PAIRS};
    /* Element k is the probability of k slower pairs and no rejection so far. */
    double probabilities[MAX_PAIRS + 1] = {1};
    double spent_alpha = 0;
    for (size_t pair_count = 1; pair_count <= MAX_PAIRS; pair_count++) {
        for (size_t i = pair_count; i > 0; i--)
            probabilities[i] = (probabilities[i] + probabilities[i - 1]) / 2;
        probabilities[0] /= 2;
        const double allowed_alpha = alpha * sqrt((double)pair_count / (double)MAX_PAIRS);
        size_t rank = 0;
        while (rank < pair_count / 2 && spent_alpha + 2 * probabilities[rank] <= allowed_alpha) {
            spent_alpha += 2 * probabilities[rank];
            probabilities[rank] = 0;
            probabilities[pair_count - rank] = 0;
            rank++;
        }
        plan.ranks[pair_count] = rank;
        if (rank > 0 && pair_count < plan.min_pair_count)
            plan.min_pair_count = pair_count;
    }
    return plan;
}

static bool are_all_ratios_large(const struct series *series) {
    return series->is_range &&
           (series->ratio.low >= EARLY_STOP_RATIO || series->ratio.high <= 1 / EARLY_STOP_RATIO);
}

static bool can_stop_early(const struct series *series) {
    const size_t confirmation_count =
        series->was_preempted ? EARLY_STOP_PAIR_COUNT : CONFIRMATION_PAIR_COUNT;
    return are_all_ratios_large(series) &&
           series->pair_count >= EARLY_STOP_PAIR_COUNT + confirmation_count;
}

void add_to_series(struct series *series, double base_value, double new_value,
                   const struct analysis_plan *plan) {
    series->values[BASE][series->pair_count] = fmax(base_value, 1);
    series->values[NEW][series->pair_count] = fmax(new_value, 1);
    series->pair_count++;
    double log_ratios[MAX_PAIRS];
    for (size_t i = 0; i < series->pair_count; i++)
        log_ratios[i] = log(series->values[NEW][i] / series->values[BASE][i]);
    const size_t rank = plan->ranks[series->pair_count];
    const struct estimate log_ratio =
        estimate_by_rank(log_ratios, series->pair_count, rank > 0 ? rank : 1);
    series->ratio =
        (struct estimate){exp(log_ratio.median), exp(log_ratio.low), exp(log_ratio.high)};
    /* Instruction counts are deterministic, so one pair gives a verdict. */
    series->is_range = rank == 0 && series->metric == METRIC_TIME;
    series->is_negligible =
        series->phase == PHASE_LONGEST_CALL && fmax(base_value, new_value) < MIN_LONGEST_CALL_NS;
    if (series->is_negligible)
        series->verdict = VERDICT_SAME;
    else if (!series->is_range || can_stop_early(series))
        series->verdict = classify_ratio(series->ratio, series->threshold);
}

bool may_have_large_change(const struct series *series) {
    /* For the longest call, any change above the threshold is large. It appears first in the most
     * expensive workloads, which the budget would otherwise stop. */
    const double min_ratio =
        fmax(series->phase == PHASE_LONGEST_CALL ? 1 : BUDGET_EXEMPT_RATIO, 1 + series->threshold);
    return series->verdict == VERDICT_UNDECIDED &&
           (series->pair_count < MIN_PAIRS || are_all_ratios_large(series) ||
            fabs(log(series->ratio.median)) >= log(min_ratio));
}

/* Computes a typical value per side, such that values[NEW] / values[BASE] is the median ratio. */
static void compute_typical_values(const struct series *series, double values[SIDE_COUNT]) {
    double pair_means[MAX_PAIRS];
    for (size_t i = 0; i < series->pair_count; i++)
        pair_means[i] = sqrt(series->values[BASE][i] * series->values[NEW][i]);
    const double median = estimate_by_rank(pair_means, series->pair_count, 0).median;
    values[BASE] = median / sqrt(series->ratio.median);
    values[NEW] = median * sqrt(series->ratio.median);
}

void record_series_ratio(struct change *change, const struct series *series, bool is_finished,
                         const char *stop_reason) {
    const bool is_undecided = series->verdict == VERDICT_UNDECIDED;
    change->verdict = is_undecided && !is_finished ? VERDICT_PROVISIONAL : series->verdict;
    change->note = is_undecided ? stop_reason : "";
    if (series->is_range)
        change->note = arena_format("%s%sonly %zu pair%s, so the interval is their range",
                                    change->note, *change->note ? "; " : "", series->pair_count,
                                    get_plural_suffix(series->pair_count));
    change->pair_count = (double)series->pair_count;
    if (series->is_negligible) { /* omit the ratio and values, which rest on too few pairs */
        change->note = arena_format("no call takes %g µs", MIN_LONGEST_CALL_NS / 1e3);
        return;
    }
    change->ratio = series->ratio;
    compute_typical_values(series, change->value);
}
