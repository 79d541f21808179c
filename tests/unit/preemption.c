/* Tests the early stop for large changes, on a scripted machine that preempts samples. */
#include "../support/check.h"
#include "../support/scripted.h"

static struct scripted_machine machine;
static size_t preempted_revision_index, remaining_slow_count, new_side_sample_count;

/* Doubles the first `remaining_slow_count` samples of one revision, as a lost time slice would. */
static void double_sample_time(size_t revision_index, struct sample *sample) {
    if (revision_index != preempted_revision_index || remaining_slow_count == 0)
        return;
    remaining_slow_count--;
    sample->reply.values[PHASE_WARM] *= 2;
    sample->reply.values[PHASE_COLD] *= 2;
}

static void preempt_sample(size_t revision_index, struct sample *sample) {
    sample->reply.was_preempted = revision_index == preempted_revision_index;
    double_sample_time(revision_index, sample);
}

static void set_up_comparison(size_t revision_index, size_t slow_pair_count) {
    init_scripted_machine(&machine, 2, 1, 1);
    machine.job.suite.total_entry_count = 60; /* so that the sign test needs more pairs */
    preempted_revision_index = revision_index;
    /* The first pass takes one sample before the pairs start. */
    remaining_slow_count = slow_pair_count ? 1 + slow_pair_count : 0;
}

static const struct change *compare_cold_times(void) {
    run_scripted_comparison(&machine);
    return get_change(&machine, 0, PHASE_COLD);
}

/* Multiplies the new side's longest call by 1.8, but only by 1.1 in every third pair. */
static void scale_longest_call(size_t revision_index, struct sample *sample) {
    if (revision_index != 1)
        return;
    new_side_sample_count++;
    sample->reply.values[PHASE_LONGEST_CALL] *= new_side_sample_count % 3 == 0 ? 1.1 : 1.8;
}

static void test_longest_call_regression_is_confirmed_after_the_budget_expires(void) {
    set_up_comparison(1, 0);
    machine.job.enabled_phases[PHASE_LONGEST_CALL] = true;
    machine.job.budget_s = 1e-6;
    machine.modify_sample = scale_longest_call;
    run_scripted_comparison(&machine);
    CHECK(get_change(&machine, 0, PHASE_LONGEST_CALL)->verdict == VERDICT_SLOWER);
}

static void test_consecutive_outliers_are_not_confirmed_as_a_change(void) {
    for (size_t revision_index = 0; revision_index < 2; revision_index++) {
        set_up_comparison(revision_index, 6);
        machine.modify_sample = double_sample_time;
        CHECK(compare_cold_times()->verdict == VERDICT_SAME);
        set_up_comparison(revision_index, 9);
        machine.modify_sample = preempt_sample;
        CHECK(compare_cold_times()->verdict == VERDICT_SAME);
    }
}

static void test_large_change_takes_seven_pairs_or_ten_after_preemption(void) {
    for (size_t revision_index = 0; revision_index < 3;
         revision_index++) { /* index 2 preempts neither side */
        for (size_t slow_revision_index = 0; slow_revision_index < 2; slow_revision_index++) {
            set_up_comparison(revision_index, 0);
            machine.modify_sample = preempt_sample;
            machine.job.budget_s = 0.001;
            machine.replay_ns[slow_revision_index][0] *= 1.55;
            const struct change *change = compare_cold_times();
            CHECK(change->verdict == (slow_revision_index == 1 ? VERDICT_SLOWER : VERDICT_FASTER));
            CHECK(change->pair_count == (revision_index == 2 ? 7 : 10));
        }
    }
}

static void test_moderate_change_does_not_stop_early(void) {
    set_up_comparison(0, 0);
    scale_replay_time(&machine, 1, 0, 1.45);
    const struct change *change = compare_cold_times();
    CHECK(change->verdict == VERDICT_SLOWER && change->pair_count > 10);
}

int main(void) {
    RUN(test_longest_call_regression_is_confirmed_after_the_budget_expires);
    RUN(test_consecutive_outliers_are_not_confirmed_as_a_change);
    RUN(test_large_change_takes_seven_pairs_or_ten_after_preemption);
    RUN(test_moderate_change_does_not_stop_early);
}
