/* Tracks each regression of a commit through the later commits of its timeline. */
#include "timeline/recovery.h"

#include "job/job.h"

#include <math.h>
#include <stdlib.h>

/* One phase of one workload in which a commit has a regression step. */
struct regression {
    struct change_row
        latest_row;       /* the most recent result; the ratio is relative to `baseline_cost` */
    double baseline_cost; /* get_cost() before the regression */
    bool is_fixed;
};

static double get_threshold_fraction(const struct results *timeline, const char *property_name,
                                     double default_percent) {
    const char *percent = get_property(&timeline->properties, property_name);
    return (*percent ? strtod(percent, nullptr) : default_percent) / 100;
}

/* Returns the threshold of the timeline's last update. Instruction counts on a timeline whose
 * metric is time use their default threshold. */
static double get_recovery_threshold(const struct results *timeline, const struct change *change) {
    const double default_percent =
        change->metric == METRIC_INSTRUCTIONS ? DEFAULT_COUNT_THRESHOLD_PERCENT : 2;
    const struct job threshold_job = {
        .threshold = change->metric == timeline->metadata.metric
                         ? get_threshold_fraction(timeline, "threshold_percent", default_percent)
                         : default_percent / 100,
        .memory_threshold = get_threshold_fraction(timeline, "memory_threshold_percent", 10)};
    return get_threshold(&threshold_job, change->phase);
}

/* A store has two comparisons of a workload, one for each metric. Returns null if none matches. */
static const struct comparison *find_comparison(const struct timeline_entry *entry,
                                                const struct comparison *reference) {
    FOR_EACH (comparison, entry->comparisons)
        if (is_same_workload(&comparison->workload, &reference->workload) &&
            comparison->phases[PHASE_WARM].metric == reference->phases[PHASE_WARM].metric)
            return comparison;
    return nullptr;
}

/* Returns the level, or the leaked bytes for PHASE_LEAK, or NaN if the phase was not measured. A
 * record omits the PHASE_LEAK row of a workload that does not leak. */
static double get_cost(const struct comparison *comparison, enum phase phase) {
    if (!comparison || !was_measured(&comparison->phases[PHASE_WARM]))
        return NAN;
    const struct change *change = &comparison->phases[phase];
    if (phase != PHASE_LEAK)
        return change->level.median;
    return change->verdict == VERDICT_NOT_COMPARED ? NAN : fmax(change->value[NEW], 0);
}

static double find_baseline_cost(const struct results *timeline, size_t commit_index,
                                 const struct change_row *step_row) {
    const enum phase phase = step_row->change.phase;
    const struct timeline_entry *entries = timeline->timeline_entries.items;
    for (size_t i = commit_index; i-- > 0;) {
        const double cost = get_cost(find_comparison(&entries[i], step_row->comparison), phase);
        if (!isnan(cost) &&
            strings_equal(entries[i].origin_commit, entries[commit_index].origin_commit))
            return cost;
    }
    /* No earlier commit has a level, as for a workload that was added at this commit. */
    if (phase == PHASE_LEAK)
        return 0;
    const double inferred_cost = step_row->change.level.median / step_row->change.ratio.median;
    return isnan(inferred_cost) ? 1 : inferred_cost;
}

/* Updates `regression` with its result in `entry`, if there is one. Returns whether the commit of
 * `entry` improved it. */
static bool update_regression(struct regression *regression, const struct results *timeline,
                              const struct timeline_entry *entry) {
    struct change *latest_change = &regression->latest_row.change;
    const struct comparison *comparison = find_comparison(entry, regression->latest_row.comparison);
    const double cost = get_cost(comparison, latest_change->phase);
    if (!comparison || isnan(cost))
        return false;
    const bool had_failed = is_engine_failure(latest_change->verdict);
    if (latest_change->phase == PHASE_LEAK) {
        latest_change->value[NEW] = cost;
        regression->is_fixed = cost <= regression->baseline_cost;
    } else {
        const double ratio = cost / regression->baseline_cost;
        latest_change->verdict =
            latest_change->phase == PHASE_MEMORY ? VERDICT_LARGER : VERDICT_SLOWER;
        latest_change->ratio = (struct estimate){ratio, ratio, ratio};
        regression->is_fixed = ratio <= 1 + get_recovery_threshold(timeline, latest_change);
    }
    return had_failed || is_improvement(comparison->phases[latest_change->phase].step.verdict);
}

struct recovery find_recovery(const struct results *timeline, size_t commit_index) {
    const struct timeline_entry *regressed_entry = &timeline->timeline_entries.items[commit_index];
    LIST(struct regression) regressions = {};
    FOR_EACH (comparison, regressed_entry->comparisons) {
        FOR_EACH_CHANGE (change, comparison) {
            if (!is_regression(change->step.verdict))
                continue;
            const struct change_row step_row = make_step_row(comparison, change);
            LIST_ADD(regressions, (struct regression){.latest_row = step_row,
                                                      .baseline_cost = find_baseline_cost(
                                                          timeline, commit_index, &step_row)});
        }
    }
    struct recovery recovery = {};
    for (size_t i = commit_index + 1; i < timeline->timeline_entries.count && !recovery.is_complete;
         i++) {
        const struct timeline_entry *later_entry = &timeline->timeline_entries.items[i];
        if (!strings_equal(later_entry->origin_commit, regressed_entry->origin_commit))
            continue; /* the levels of `later_entry` are relative to another commit */
        recovery.worst_remaining = (struct change_row){};
        FOR_EACH (regression, regressions) {
            if (update_regression(regression, timeline, later_entry))
                recovery.improving_entry = later_entry;
            if (!regression->is_fixed &&
                (!recovery.worst_remaining.comparison ||
                 is_worse(&regression->latest_row.change, &recovery.worst_remaining.change)))
                recovery.worst_remaining = regression->latest_row;
        }
        /* Without an improvement step, a level within the threshold may be noise. */
        recovery.is_complete = recovery.improving_entry && !recovery.worst_remaining.comparison;
    }
    free(regressions.items);
    return recovery;
}
