/* Measures the false positive rate of comparisons: resample SUITES DIR...
 * Each DIR holds a comparison of identical code. The sample pairs are pooled by workload and phase,
 * and compare_revisions runs on SUITES simulated suites whose samples come from those pools. */
#include "compare/pairs.h"
#include "job/job.h"
#include "report/render/document.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

struct sample_pair {
    double values[SIDE_COUNT];
};

struct workload_pools {
    LIST(struct sample_pair) pairs_by_phase[PHASE_COUNT];
    struct sample_pair current_pairs[PHASE_COUNT];
    bool is_pair_in_use; /* one side has used `current_pairs`, and the other has not yet */
};

static LIST(struct image) images;
static LIST(struct workload_pools) pools_by_image; /* parallel to `images` */
static uint64_t random_state;

static struct workload_pools *get_workload_pools(const struct workload_id *workload) {
    for (size_t i = 0; i < images.count; i++)
        if (is_same_workload(&images.items[i].id, workload))
            return &pools_by_image.items[i];
    LIST_ADD(images, (struct image){.id = *workload, .path = "none"});
    LIST_ADD(pools_by_image, (struct workload_pools){0});
    return &pools_by_image.items[images.count - 1];
}

/* Each pair is two consecutive rows, with the base side first. */
static void load_pairs(const char *directory, double *pair_count, double *outlier_count) {
    struct results results = results_load(directory, KINDS(&compare_kind));
    for (size_t i = 0; i + 1 < results.sample_rows.count; i += 2) {
        const struct sample_row *base_row = &results.sample_rows.items[i], *new_row = base_row + 1;
        struct workload_pools *pools = get_workload_pools(&base_row->key.workload);
        LIST_ADD(pools->pairs_by_phase[base_row->key.phase],
                 (struct sample_pair){{base_row->value, new_row->value}});
        *pair_count += 1;
        if (fabs(log(new_row->value / base_row->value)) >= log(1.5))
            *outlier_count += 1;
    }
    results_free(&results);
}

static struct sample take_pooled_sample(struct job *, size_t side, const struct image *image,
                                        struct request) {
    struct workload_pools *pools = &pools_by_image.items[image - images.items];
    struct sample sample = {.note = ""};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        const size_t pool_size = pools->pairs_by_phase[phase].count;
        if (pool_size > 0 && !pools->is_pair_in_use)
            pools->current_pairs[phase] =
                pools->pairs_by_phase[phase]
                    .items[generate_random_below(&random_state, (uint32_t)pool_size)];
        sample.reply.values[phase] = pools->current_pairs[phase].values[side];
    }
    pools->is_pair_in_use = !pools->is_pair_in_use;
    return sample;
}

static double get_mock_time_ns(void) {
    return 0;
}

static bool has_false_positive(uint64_t seed) {
    struct revision revisions[SIDE_COUNT] = {{.label = "base"}, {.label = "new"}};
    struct results results = {0};
    struct job job = {.testbed = &(struct testbed){.take_sample = take_pooled_sample,
                                                   .get_time_ns = get_mock_time_ns},
                      .enabled_phases = {[PHASE_WARM] = true, [PHASE_COLD] = true},
                      .revisions = {revisions, SIDE_COUNT, 0},
                      .images = images.items,
                      .image_count = images.count,
                      .suite.total_entry_count = images.count,
                      .threshold = 0.02,
                      .memory_threshold = 0.1,
                      .budget_s = 240,
                      .forces_measurement = true,
                      .random_state = seed,
                      .results = &results};
    bool has_change = false;
    compare_revisions(&job, (struct pairing){{BASE, NEW}, nullptr, 1}, &results.comparisons);
    FOR_EACH (comparison, results.comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (is_regression(change->verdict) || is_improvement(change->verdict))
                has_change = true;
    results_free(&results);
    return has_change;
}

int main(int argc, char **argv) {
    uint64_t suite_count, false_positive_count = 0;
    double pair_count = 0, outlier_count = 0;
    if (argc < 3 || !parse_count(argv[1], &suite_count))
        exit_with_error(EXIT_ERROR, "usage: resample SUITES DIR...");
    for (int i = 2; i < argc; i++)
        load_pairs(argv[i], &pair_count, &outlier_count);
    for (uint64_t seed = 0; seed < suite_count; seed++)
        if (has_false_positive(seed))
            false_positive_count++;
    printf("Resampled from %.0f real pairs, of which %.0f differ by 1.5 times or more: %.0f of "
           "%.0f suites flagged anything\n",
           pair_count, outlier_count, (double)false_positive_count, (double)suite_count);
    return EXIT_SUCCESS;
}
