/* Tests run_benchmark on the scripted testbed, where engine i has the costs of revision i. */
#include "run/benchmark.h"
#include "../support/check.h"
#include "../support/scripted.h"

#include <math.h>

constexpr size_t ENGINE_COUNT = 2;

static struct scripted_machine machine;
static struct description engines[ENGINE_COUNT];
static size_t save_count;

static void count_save(struct results *) {
    save_count++;
}

static void set_up_run(size_t workload_count) {
    static const struct suite_entry entry = {.size = 1};
    init_scripted_machine(&machine, ENGINE_COUNT, workload_count, 1);
    engines[0] = (struct description){.name = "first"};
    engines[1] = (struct description){.name = "second"};
    machine.job.engines.items = engines;
    machine.job.engines.count = ENGINE_COUNT;
    machine.job.save_results = count_save;
    save_count = 0;
    for (size_t i = 0; i < workload_count; i++) {
        machine.images[i].entry = &entry;
        machine.images[i].work[PHASE_WARM].operation_count = 1;
        machine.images[i].work[PHASE_COLD].operation_count = 1;
    }
}

static const struct measurement *find_row(size_t engine_index, size_t workload_index,
                                          enum phase phase) {
    return find_measurement(&machine.results, &machine.images[workload_index].id, phase,
                            engines[engine_index].name);
}

static const struct measurement *get_warm_row(size_t engine_index, size_t workload_index) {
    const struct measurement *row = find_row(engine_index, workload_index, PHASE_WARM);
    CHECK(row);
    return row;
}

static void test_median_matches_each_engine(void) {
    set_up_run(1);
    scale_replay_time(&machine, 1, 0, 3);
    run_benchmark(&machine.job, 0);
    CHECK(fabs(get_warm_row(0, 0)->value.median / 1e6 - 1) <= machine.max_noise);
    CHECK(fabs(get_warm_row(1, 0)->value.median / 3e6 - 1) <= machine.max_noise);
}

/* Sampling one engine after the other would make the second about 20% slower. */
static void test_drift_affects_engines_equally(void) {
    set_up_run(1);
    machine.drift_per_sample = 0.02;
    run_benchmark(&machine.job, 0);
    CHECK(get_warm_row(1, 0)->value.median / get_warm_row(0, 0)->value.median < 1.05);
}

static void test_sample_count_depends_on_cost_unless_requested(void) {
    set_up_run(3);
    machine.replay_ns[0][1] = 2e9;
    machine.replay_ns[0][2] = 8e9;
    run_benchmark(&machine.job, 0);
    CHECK(get_warm_row(0, 0)->sample_count == 9);
    CHECK(get_warm_row(0, 1)->sample_count == 3 && get_warm_row(1, 1)->sample_count == 9);
    CHECK(get_warm_row(0, 2)->sample_count == 2);

    set_up_run(1);
    machine.replay_ns[0][0] = 8e9;
    run_benchmark(&machine.job, 4);
    CHECK(get_warm_row(0, 0)->sample_count == 4 && get_warm_row(1, 0)->sample_count == 4);
}

static void test_timeout_skips_larger_sizes_of_that_engine(void) {
    set_up_run(2);
    for (size_t i = 0; i < 2; i++)
        machine.images[i].id = (struct workload_id){"chain", shape_family, "", (double)i + 1};
    machine.replay_ns[0][0] = 20e9;
    run_benchmark(&machine.job, 0);
    CHECK(get_warm_row(0, 0)->status == STATUS_TIMEOUT && get_warm_row(0, 0)->value.low == 10e9);
    CHECK(get_warm_row(0, 1)->status == STATUS_SKIPPED);
    CHECK(get_warm_row(1, 1)->status == STATUS_OK);
}

static void test_releases_get_five_cold_samples_and_a_check(void) {
    set_up_run(1);
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        engines[i].is_release = true;
    run_benchmark(&machine.job, 0);
    const struct measurement *row = find_row(0, 0, PHASE_COLD);
    CHECK(row && row->is_release && row->sample_count == 5);
    CHECK(machine.last_request.passes == PASS_CHECK);
}

static void test_saves_follow_the_testbed_clock(void) {
    set_up_run(3);
    machine.replay_ns[0][1] = 1e9;
    run_benchmark(&machine.job, 0);
    CHECK(save_count == 1);
}

int main(void) {
    RUN(test_median_matches_each_engine);
    RUN(test_drift_affects_engines_equally);
    RUN(test_sample_count_depends_on_cost_unless_requested);
    RUN(test_timeout_skips_larger_sizes_of_that_engine);
    RUN(test_releases_get_five_cold_samples_and_a_check);
    RUN(test_saves_follow_the_testbed_clock);
}
