/* Tests the statistics and verdicts of comparison and bisection on a scripted machine. */
#include "../support/check.h"
#include "../support/scripted.h"
#include "compare/bisect.h"
#include "compare/series.h"
#include "report/report.h"

#include <math.h>
#include <string.h>

static struct scripted_machine machine;

static enum verdict get_warm_verdict(size_t workload_index) {
    return get_change(&machine, workload_index, PHASE_WARM)->verdict;
}

/* Runs the comparison, and returns true if it reports a regression or an improvement. */
static bool detect_change(void) {
    run_scripted_comparison(&machine);
    return count_verdicts(&machine, VERDICT_SLOWER) + count_verdicts(&machine, VERDICT_FASTER) > 0;
}

/* The noise far exceeds the threshold, so only the significance test prevents false positives. */
static void test_large_suite_has_a_low_false_positive_rate(void) {
    int false_positive_count = 0;
    for (current_seed = 0; current_seed < 100; current_seed++) {
        init_scripted_machine(&machine, 2, 40, current_seed);
        machine.max_noise = 0.3;
        if (detect_change())
            false_positive_count++;
    }
    CHECK(false_positive_count <= 3);
}

static void test_shard_uses_the_significance_level_of_the_full_suite(void) {
    int false_positive_count = 0;
    for (current_seed = 0; current_seed < 1000; current_seed++) {
        init_scripted_machine(&machine, 2, 1, current_seed);
        machine.job.suite.total_entry_count = 1000;
        machine.max_noise = 0.3;
        if (detect_change())
            false_positive_count++;
    }
    CHECK(false_positive_count <= 1);
}

static void test_code_layout_bias_is_not_reported_as_a_change(void) {
    int false_positive_count = 0;
    for (current_seed = 0; current_seed < 50; current_seed++) {
        init_scripted_machine(&machine, 2, 1, current_seed);
        machine.max_layout_bias = 0.1;
        if (detect_change())
            false_positive_count++;
    }
    CHECK(false_positive_count <= 4);
}

static void test_drift_and_order_bias_are_not_reported_as_changes(void) {
    init_scripted_machine(&machine, 2, 3, 1);
    machine.drift_per_sample = 0.005;
    CHECK(!detect_change());
    init_scripted_machine(&machine, 2, 3, 1);
    machine.second_sample_speedup = 0.2;
    CHECK(!detect_change());
}

static void test_small_change_is_detected_despite_outliers(void) {
    for (current_seed = 0; current_seed < 20; current_seed++) {
        init_scripted_machine(&machine, 2, 10, current_seed);
        machine.outlier_probability = 0.05;
        scale_replay_time(&machine, 1, 3, 1.05);
        scale_replay_time(&machine, 1, 4, 0.95);
        run_scripted_comparison(&machine);
        const struct estimate ratio = get_change(&machine, 3, PHASE_WARM)->ratio;
        CHECK(get_warm_verdict(3) == VERDICT_SLOWER && get_warm_verdict(4) == VERDICT_FASTER);
        CHECK(ratio.low < 1.05 && ratio.high > 1.05 && fabs(ratio.median - 1.05) < 0.015);
        CHECK(get_exit_status(&machine.results) == EXIT_FINDING);
    }
}

static void test_change_below_the_threshold_has_verdict_same(void) {
    init_scripted_machine(&machine, 2, 1, 1);
    machine.max_noise = 0.002;
    scale_replay_time(&machine, 1, 0, 1.01);
    run_scripted_comparison(&machine);
    CHECK(get_warm_verdict(0) == VERDICT_SAME && get_exit_status(&machine.results) == EXIT_SUCCESS);
}

static void test_each_failure_has_its_verdict_and_exit_status(void) {
    static const struct {
        enum status base_status, new_status;
        enum verdict verdict;
        int exit_status;
    } cases[] = {
        {STATUS_OK, STATUS_WRONG, VERDICT_WRONG, EXIT_FINDING},
        {STATUS_OK, STATUS_REJECTED, VERDICT_REJECTED, EXIT_FINDING},
        {STATUS_OK, STATUS_CRASHED, VERDICT_CRASHED, EXIT_FINDING},
        {STATUS_OK, STATUS_TIMEOUT, VERDICT_TIMEOUT, EXIT_FINDING},
        {STATUS_TIMEOUT, STATUS_CRASHED, VERDICT_CRASHED, EXIT_FINDING},
        {STATUS_TIMEOUT, STATUS_TIMEOUT, VERDICT_NOT_COMPARED, EXIT_SUCCESS},
        {STATUS_WRONG, STATUS_CRASHED, VERDICT_NOT_COMPARED, EXIT_SUCCESS},
        {STATUS_OK, STATUS_OUT_OF_MEMORY, VERDICT_OUT_OF_MEMORY, EXIT_ERROR},
        {STATUS_KILLED, STATUS_OK, VERDICT_KILLED, EXIT_ERROR},
    };
    for (current_seed = 0; current_seed < COUNT_OF(cases); current_seed++) {
        init_scripted_machine(&machine, 2, 2, 1);
        machine.sample_status[0][1] = cases[current_seed].base_status;
        machine.sample_status[1][1] = cases[current_seed].new_status;
        run_scripted_comparison(&machine);
        CHECK(get_warm_verdict(0) == VERDICT_SAME &&
              get_warm_verdict(1) == cases[current_seed].verdict);
        CHECK(get_exit_status(&machine.results) == cases[current_seed].exit_status);
        const bool needs_investigation =
            is_regression(get_warm_verdict(1)) && get_warm_verdict(1) != VERDICT_TIMEOUT;
        CHECK(machine.investigation_count == (needs_investigation ? 1 : 0));
    }
}

static void test_marginal_timeout_is_measured_and_large_timeout_is_bounded(void) {
    init_scripted_machine(&machine, 2, 3, 1);
    machine.job.budget_s = 1e6;
    scale_replay_time(&machine, 0, 0, 9000);
    scale_replay_time(&machine, 1, 0, 1.2);
    scale_replay_time(&machine, 0, 1, 9000);
    scale_replay_time(&machine, 1, 1, 10);
    machine.replay_ns[0][2] = 20e9;
    run_scripted_comparison(&machine);
    const struct estimate measured_ratio = get_change(&machine, 0, PHASE_WARM)->ratio,
                          bounded_ratio = get_change(&machine, 2, PHASE_WARM)->ratio;
    CHECK(get_warm_verdict(0) == VERDICT_SLOWER && fabs(measured_ratio.median - 1.2) < 0.02);
    CHECK(get_warm_verdict(1) == VERDICT_TIMEOUT &&
          get_change(&machine, 1, PHASE_WARM)->ratio.low > 2);
    CHECK(get_warm_verdict(2) == VERDICT_FASTER && isnan(bounded_ratio.median) &&
          fabs(bounded_ratio.high - 1e-4) < 1e-5);
}

static void test_large_change_is_detected_in_few_pairs_under_any_budget(void) {
    for (current_seed = 0; current_seed < 50; current_seed++) {
        init_scripted_machine(&machine, 2, 4, current_seed);
        machine.job.budget_s = 0.001;
        machine.outlier_probability = current_seed ? 0.03 : 0;
        scale_replay_time(&machine, 1, 0, 5);
        scale_replay_time(&machine, 1, 1, 1 / 18.0);
        run_scripted_comparison(&machine);
        CHECK(get_warm_verdict(0) == VERDICT_SLOWER ||
              get_change(&machine, 0, PHASE_COLD)->verdict == VERDICT_SLOWER);
        CHECK(get_warm_verdict(1) == VERDICT_FASTER &&
              get_change(&machine, 2, PHASE_WARM)->ratio.median > 0);
        CHECK(current_seed || machine.sample_count == (size_t)2 * (4 + 7 + 7 + 3 + 3));
    }
}

/* Computes the exact false positive rate by enumerating every sequence of signs of 20 pairs. */
static void test_interim_analyses_preserve_the_significance_level(void) {
    constexpr size_t PAIR_COUNT = 20;
    const double alpha = 0.01;
    const struct analysis_plan plan = plan_interim_analyses(alpha);
    size_t false_positive_count = 0;
    for (uint32_t sign_bits = 0; sign_bits < 1U << PAIR_COUNT; sign_bits++) {
        bool is_false_positive = false;
        for (size_t pair_count = 1, positive_count = 0; pair_count <= PAIR_COUNT; pair_count++) {
            positive_count += sign_bits >> (pair_count - 1) & 1;
            if (positive_count < plan.ranks[pair_count] ||
                pair_count - positive_count < plan.ranks[pair_count])
                is_false_positive = true;
        }
        if (is_false_positive)
            false_positive_count++;
    }
    const double alpha_fraction = (double)false_positive_count / (1U << PAIR_COUNT) /
                                  (alpha * sqrt((double)PAIR_COUNT / (double)MAX_PAIRS));
    CHECK(alpha_fraction <= 1 && alpha_fraction > 0.7);
}

static enum status injected_status;

static void inject_failure_after_ten_samples(size_t revision_index, struct sample *sample) {
    if (revision_index == 1 && machine.sample_count > 10) {
        sample->reply.status = injected_status;
        machine.modify_sample = nullptr;
    }
}

static void test_single_crash_is_reported_and_single_timeout_is_ignored(void) {
    for (injected_status = STATUS_TIMEOUT; injected_status <= STATUS_CRASHED; injected_status++) {
        init_scripted_machine(&machine, 2, 1, 1);
        machine.modify_sample = inject_failure_after_ten_samples;
        run_scripted_comparison(&machine);
        CHECK(!machine.modify_sample &&
              get_warm_verdict(0) ==
                  (injected_status == STATUS_CRASHED ? VERDICT_CRASHED : VERDICT_SAME));
    }
}

static void test_larger_sizes_are_skipped_after_a_timeout(void) {
    init_scripted_machine(&machine, 2, 3, 1);
    machine.images[0].id = (struct workload_id){"chain", shape_family, "", 10};
    machine.images[1].id = (struct workload_id){"chain", shape_family, "", 100};
    machine.sample_status[1][0] = STATUS_TIMEOUT;
    run_scripted_comparison(&machine);
    CHECK(get_warm_verdict(0) == VERDICT_TIMEOUT && get_warm_verdict(1) == VERDICT_NOT_COMPARED &&
          get_warm_verdict(2) == VERDICT_SAME);
}

static void test_budget_stops_sampling_the_most_expensive_workload(void) {
    init_scripted_machine(&machine, 2, 3, 1);
    machine.job.budget_s = 20;
    scale_replay_time(&machine, 0, 1, 1000);
    run_scripted_comparison(&machine);
    CHECK(get_warm_verdict(0) == VERDICT_SAME && get_warm_verdict(1) != VERDICT_SAME &&
          get_warm_verdict(2) == VERDICT_SAME);
    CHECK(machine.clock_ns < 20e9);
}

static struct {
    size_t workload_index, revision_index;
} sample_log[64];
static size_t logged_count;

static void log_sample(size_t revision_index, struct sample *) {
    if (logged_count < COUNT_OF(sample_log)) {
        sample_log[logged_count].workload_index = machine.last_workload_index;
        sample_log[logged_count].revision_index = revision_index;
        logged_count++;
    }
}

static void test_sides_alternate_and_workloads_are_shuffled(void) {
    constexpr size_t WORKLOAD_COUNT = 4;
    constexpr size_t SAMPLES_PER_ROUND = 2 * WORKLOAD_COUNT;
    init_scripted_machine(&machine, 2, WORKLOAD_COUNT, 1);
    machine.modify_sample = log_sample;
    run_scripted_comparison(&machine);
    size_t previous_first_sides[WORKLOAD_COUNT] = {};
    unsigned first_workload_mask = 0; /* the workloads that started a round */
    for (size_t i = SAMPLES_PER_ROUND; i < COUNT_OF(sample_log);
         i += 2) { /* after the first pass */
        const size_t workload_index = sample_log[i].workload_index,
                     first_side = sample_log[i].revision_index;
        CHECK(workload_index == sample_log[i + 1].workload_index &&
              first_side != sample_log[i + 1].revision_index);
        CHECK(i < 2 * SAMPLES_PER_ROUND || first_side != previous_first_sides[workload_index]);
        previous_first_sides[workload_index] = first_side;
        if (i % SAMPLES_PER_ROUND == 0)
            first_workload_mask |= 1U << workload_index;
    }
    CHECK(first_workload_mask & (first_workload_mask - 1)); /* at least two bits are set */
}

static bool has_summary_text(const char *text) {
    struct document document = describe_results(&machine.results);
    const bool has_text = strstr(arena_format("%s\n%s", document.verdict, document.details), text);
    document_free(&document);
    return has_text;
}

static void test_regression_is_accepted_only_within_its_tolerance(void) {
    init_scripted_machine(&machine, 2, 3, 1);
    machine.max_noise = 0;
    scale_replay_time(&machine, 1, 0, 1.2);
    scale_replay_time(&machine, 1, 1, 1.3);
    run_scripted_comparison(&machine);
    struct comparisons *comparisons = &machine.results.comparisons;
    CHECK(accept_regressions(comparisons, "w", 1) == 0 &&
          accept_regressions(comparisons, "w0", 0.19) == 1 &&
          get_warm_verdict(0) == VERDICT_SLOWER);
    accept_regressions(comparisons, "w0", 0.21);
    CHECK(get_warm_verdict(0) == VERDICT_ACCEPTED &&
          get_exit_status(&machine.results) == EXIT_FINDING);
    CHECK(accept_regressions(comparisons, "trace", 0.31) == 3 &&
          get_warm_verdict(2) == VERDICT_SAME);
    CHECK(get_exit_status(&machine.results) == EXIT_SUCCESS &&
          has_summary_text("No regression found in 3 workloads."));
    CHECK(has_summary_text(
        "A regression was accepted in 2 of 3 workloads. At worst, w1 takes 30.0% longer"));
    init_scripted_machine(&machine, 2, 1, 1);
    machine.sample_status[1][0] = STATUS_CRASHED;
    run_scripted_comparison(&machine);
    CHECK(accept_regressions(comparisons, "w0", 1000) == 1 &&
          get_warm_verdict(0) == VERDICT_CRASHED);
}

/* The timeout is 10,000 times the base side's replay time. */
static void test_timeout_bounds_both_means_of_a_comparison(void) {
    init_scripted_machine(&machine, 2, 2, 1);
    machine.max_noise = 0;
    machine.replay_ns[1][1] = 1e11;
    run_scripted_comparison(&machine);
    CHECK(has_summary_text(
        "mean of 2 workloads, the new side takes at least 100 times as long. When cold, it "
        "takes at least 100 times"));
}

/* A `cold_ns` of NaN adds a timeout, for which `warm_ns` is the lower bound. */
static void add_measurement(const char *workload_name, const char *engine_name, double warm_ns,
                            double cold_ns) {
    struct measurement row = make_empty_measurement((struct result_key){
        {workload_name, "trace", "", 1}, PHASE_WARM, METRIC_TIME, engine_name, ""});
    if (isnan(cold_ns)) {
        row.status = STATUS_TIMEOUT;
        row.value.low = warm_ns;
        LIST_ADD(machine.results.measurements, row);
        return;
    }
    row.status = STATUS_OK;
    row.value.median = warm_ns;
    LIST_ADD(machine.results.measurements, row);
    row.key.phase = PHASE_COLD;
    row.value.median = cold_ns;
    LIST_ADD(machine.results.measurements, row);
}

static void test_timeout_bounds_both_means_of_a_run(void) {
    init_scripted_machine(&machine, 1, 1, 1);
    machine.results.kind = &run_kind;
    add_measurement("small", "ours", 1, 2);
    add_measurement("small", "peer", 4, 4);
    add_measurement("large", "ours", 1, 8);
    add_measurement("large", "peer", 100, NAN);
    CHECK(has_summary_text(
        "Against peer on 2 traces, ours is at least 20.0 times as fast when warm, and is at "
        "least 5.00 times as fast when cold."));
}

/* Returns a mask in which bit i is set if revision i has a step with `verdict`. */
static unsigned get_step_mask(enum verdict verdict) {
    unsigned revision_mask = 0;
    FOR_EACH (comparison, machine.results.comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (change->step.verdict == verdict)
                revision_mask |= 1U << strtoul(comparison->commit, nullptr, 10);
    return revision_mask;
}

static void run_bisection(void) {
    machine.results.kind = &bisect_kind;
    bisect_revisions(&machine.job);
}

static void test_bisect_finds_a_step_at_any_revision(void) {
    for (current_seed = 1; current_seed < 17; current_seed++) {
        init_scripted_machine(&machine, 17, 3, current_seed);
        scale_replay_time(&machine, current_seed, 1, 1.1);
        run_bisection();
        CHECK(get_step_mask(VERDICT_SLOWER) == 1U << current_seed &&
              get_exit_status(&machine.results) == EXIT_FINDING);
    }
}

static void test_bisect_continues_until_the_regression_is_explained(void) {
    init_scripted_machine(&machine, 17, 1, 1);
    scale_replay_time(&machine, 3, 0, 1.5);
    scale_replay_time(&machine, 12, 0, 10);
    run_bisection();
    CHECK(get_step_mask(VERDICT_SLOWER) == (1 << 3 | 1 << 12));
    struct document document = describe_results(&machine.results);
    CHECK(strstr(document.verdict, "That is 15% of the change") &&
          strstr(document.verdict, "The next slow commit is 12"));
    document_free(&document);
}

static void test_bisect_finds_a_commit_that_violates_the_contract(void) {
    init_scripted_machine(&machine, 9, 2, 1);
    scale_replay_time(&machine, 6, 0, 0.5);
    machine.check_status[6] = machine.check_status[7] = machine.check_status[8] = STATUS_WRONG;
    run_bisection();
    CHECK(get_step_mask(VERDICT_WRONG) == 1 << 6 && count_verdicts(&machine, VERDICT_FASTER) == 0);
}

static void test_bisect_attributes_a_gradual_regression_to_no_commit(void) {
    init_scripted_machine(&machine, 17, 1, 1);
    machine.max_noise = 0.002;
    for (size_t revision_index = 1; revision_index < 17; revision_index++)
        scale_replay_time(&machine, revision_index, 0, 1.006);
    run_bisection();
    CHECK(!get_step_mask(VERDICT_SLOWER) && get_step_mask(VERDICT_UNCONFIRMED) &&
          get_exit_status(&machine.results) == EXIT_ERROR);
}

/* The new side fixes a leak, and its first sample overstates the peak memory. */
static void set_memory_counts(size_t revision_index, struct sample *sample) {
    sample->reply.allocation_count = 1;
    sample->reply.peak_bytes =
        revision_index == 1 && machine.sample_count <= SIDE_COUNT ? 2000 : 1000;
    sample->reply.leaked_bytes = revision_index == 0 ? 64 : 0;
}

static void test_memory_is_remeasured_and_a_fixed_leak_is_an_improvement(void) {
    init_scripted_machine(&machine, 2, 1, 1);
    machine.modify_sample = set_memory_counts;
    run_scripted_comparison(&machine);
    CHECK(get_change(&machine, 0, PHASE_MEMORY)->verdict == VERDICT_SAME);
    CHECK(get_change(&machine, 0, PHASE_LEAK)->verdict == VERDICT_SMALLER);
}

static void test_summary_names_the_largest_regression_and_improvement(void) {
    static const double factors[] = {1.2, 1.4, 1.3, 0.8, 0.6, 0.7};
    init_scripted_machine(&machine, 2, COUNT_OF(factors), 1);
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        scale_replay_time(&machine, 1, i, factors[i]);
    run_scripted_comparison(&machine);
    CHECK(has_summary_text("At worst, w1 ") && has_summary_text("At best, w4 "));
}

int main(void) {
    RUN(test_large_suite_has_a_low_false_positive_rate);
    RUN(test_shard_uses_the_significance_level_of_the_full_suite);
    RUN(test_code_layout_bias_is_not_reported_as_a_change);
    RUN(test_drift_and_order_bias_are_not_reported_as_changes);
    RUN(test_small_change_is_detected_despite_outliers);
    RUN(test_change_below_the_threshold_has_verdict_same);
    RUN(test_each_failure_has_its_verdict_and_exit_status);
    RUN(test_marginal_timeout_is_measured_and_large_timeout_is_bounded);
    RUN(test_large_change_is_detected_in_few_pairs_under_any_budget);
    RUN(test_interim_analyses_preserve_the_significance_level);
    RUN(test_single_crash_is_reported_and_single_timeout_is_ignored);
    RUN(test_larger_sizes_are_skipped_after_a_timeout);
    RUN(test_budget_stops_sampling_the_most_expensive_workload);
    RUN(test_sides_alternate_and_workloads_are_shuffled);
    RUN(test_regression_is_accepted_only_within_its_tolerance);
    RUN(test_timeout_bounds_both_means_of_a_comparison);
    RUN(test_timeout_bounds_both_means_of_a_run);
    RUN(test_bisect_finds_a_step_at_any_revision);
    RUN(test_bisect_continues_until_the_regression_is_explained);
    RUN(test_bisect_finds_a_commit_that_violates_the_contract);
    RUN(test_bisect_attributes_a_gradual_regression_to_no_commit);
    RUN(test_memory_is_remeasured_and_a_fixed_leak_is_an_improvement);
    RUN(test_summary_names_the_largest_regression_and_improvement);
}
