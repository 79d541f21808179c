/* Builds the per-workload series of a timeline, and their geometric means. */
#include "timeline/trend.h"

#include "support/key_table.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const measure_names[] = {"time", "cold time", "instructions", "memory"};
const enum metric measure_metrics[] = {METRIC_TIME, METRIC_TIME, METRIC_INSTRUCTIONS, METRIC_BYTES};

static enum measure get_measure(const struct change *change) {
    if (change->metric == METRIC_BYTES)
        return MEASURE_MEMORY;
    if (change->metric == METRIC_INSTRUCTIONS)
        return MEASURE_INSTRUCTIONS;
    return change->phase == PHASE_COLD ? MEASURE_COLD : MEASURE_TIME;
}

static void mark_point(struct trend_point *point, enum verdict verdict) {
    if (is_engine_failure(verdict))
        point->has_failure = true;
    if (is_regression(verdict))
        point->has_regression = true;
    if (is_improvement(verdict))
        point->has_improvement = true;
}

static void merge_marks(struct trend_point *destination, const struct trend_point *source) {
    if (source->has_failure)
        destination->has_failure = true;
    if (source->has_regression)
        destination->has_regression = true;
    if (source->has_improvement)
        destination->has_improvement = true;
}

static struct trend_point *create_empty_points(size_t point_count) {
    struct trend_point *points = allocate_array(point_count, sizeof *points);
    for (size_t i = 0; i < point_count; i++)
        points[i].level = (struct estimate){NAN, NAN, NAN};
    return points;
}

/* `trend_indexes` maps a workload's name and size to its index in trends->workloads. */
static struct workload_trend *find_or_add_trend(struct trends *trends,
                                                struct key_table *trend_indexes,
                                                const struct workload_id *workload) {
    const wg_key key = {hash_bytes(0, workload->name, strlen(workload->name)),
                        is_shape(workload) && workload->size > 0 ? (uint64_t)workload->size : 0};
    const uint32_t trend_index = key_table_intern(trend_indexes, key);
    if (trend_index == trends->workloads.count) {
        struct workload_trend trend = {.workload = *workload, .latest_input_hash = workload->hash};
        for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
            trend.points[measure] = create_empty_points(trends->commit_count);
        LIST_ADD(trends->workloads, trend);
        strings_intern(&trends->families, workload->family);
    }
    return &trends->workloads.items[trend_index];
}

static void start_segment(struct workload_trend *trend, size_t commit_index) {
    for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
        trend->points[measure][commit_index].starts_segment = true;
}

static void add_comparison(struct workload_trend *trend, size_t commit_index,
                           const struct comparison *comparison) {
    FOR_EACH_CHANGE (change, comparison) {
        struct trend_point *point = &trend->points[get_measure(change)][commit_index];
        if (change->phase == PHASE_WARM || change->phase == PHASE_COLD ||
            change->phase == PHASE_MEMORY)
            point->level = change->level;
        mark_point(point, change->step.verdict);
        if (change->step.verdict != VERDICT_NONE)
            LIST_ADD(trend->steps, make_step_row(comparison, change));
    }
    const enum verdict warm_verdict = comparison->phases[PHASE_WARM].verdict;
    if (is_engine_failure(warm_verdict))
        for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
            mark_point(&trend->points[measure][commit_index], warm_verdict);
    if (!strings_equal(trend->latest_input_hash, comparison->workload.hash))
        start_segment(trend, commit_index);
    trend->latest_input_hash = comparison->workload.hash;
}

struct trends build_trends(const struct results *timeline) {
    const struct timeline_entry *entries = timeline->timeline_entries.items;
    struct trends trends = {.commit_count = timeline->timeline_entries.count};
    struct key_table trend_indexes = {};
    for (size_t i = 0; i < trends.commit_count; i++)
        FOR_EACH (comparison, entries[i].comparisons)
            if (*comparison->workload.name)
                add_comparison(find_or_add_trend(&trends, &trend_indexes, &comparison->workload), i,
                               comparison);
    for (size_t i = 0; i < trends.commit_count; i++)
        if (entries[i].has_new_origin)
            FOR_EACH (trend, trends.workloads)
                start_segment(trend, i);
    key_table_free(&trend_indexes);
    return trends;
}

void trends_free(struct trends *trends) {
    FOR_EACH (trend, trends->workloads) {
        for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
            free(trend->points[measure]);
        free(trend->steps.items);
    }
    free(trends->workloads.items);
    strings_free(&trends->families);
}

/* Computes a chained index: each workload's level is divided by its last ratio to the mean, and the
 * new mean is the geometric mean of those quotients. While the set of workloads is unchanged, that
 * equals the geometric mean of the levels. */
struct trend_point *compute_mean_trend(const struct trends *trends, const char *family,
                                       enum measure measure) {
    const struct workload_trend *workloads = trends->workloads.items;
    struct trend_point *means = create_empty_points(trends->commit_count);
    /* Indexed by workload; 0 until the workload has a level in the current segment. */
    double *ratios_to_mean = allocate_array(trends->workloads.count, sizeof *ratios_to_mean);
    for (size_t commit_index = 0; commit_index < trends->commit_count; commit_index++) {
        struct trend_point *mean_point = &means[commit_index];
        struct geometric_mean level_mean = {}, chained_mean = {};
        for (size_t i = 0; i < trends->workloads.count; i++) {
            const struct trend_point *point = &workloads[i].points[measure][commit_index];
            if (family && !strings_equal(family, workloads[i].workload.family))
                continue;
            merge_marks(mean_point, point);
            if (point->starts_segment)
                ratios_to_mean[i] = 0;
            mean_add(&level_mean, point->level);
            if (ratios_to_mean[i] > 0)
                mean_add(&chained_mean,
                         (struct estimate){point->level.median / ratios_to_mean[i], NAN, NAN});
        }
        if (level_mean.term_count == 0)
            continue;
        const struct estimate unchained = mean_get(&level_mean);
        const double mean =
            chained_mean.term_count > 0 ? mean_get(&chained_mean).median : unchained.median;
        mean_point->level = (struct estimate){mean, mean * unchained.low / unchained.median,
                                              mean * unchained.high / unchained.median};
        mean_point->starts_segment = chained_mean.term_count == 0 && commit_index > 0;
        for (size_t i = 0; i < trends->workloads.count; i++) {
            const double level = workloads[i].points[measure][commit_index].level.median;
            if (level > 0)
                ratios_to_mean[i] = level / mean;
        }
    }
    free(ratios_to_mean);
    return means;
}
