/* Ranks changes by severity, and derives the exit status of a set of results from them. */
#include "results/kind.h"

#include <math.h>
#include <stdlib.h>

bool is_worse(const struct change *a, const struct change *b) {
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict;
    return fmax(get_value_or_bound(a->ratio), 0) > fmax(get_value_or_bound(b->ratio), 0);
}

static bool is_more_representative(const struct change *candidate, const struct change *current) {
    if (current->verdict == VERDICT_NONE)
        return true;
    /* The verdicts up to VERDICT_KILLED are the regressions and the failures. */
    if (candidate->verdict <= VERDICT_KILLED || current->verdict <= VERDICT_KILLED)
        return is_worse(candidate, current);
    return is_improvement(candidate->verdict) && !is_improvement(current->verdict);
}

const struct change *get_representative_change(const struct comparison *comparison) {
    const struct change *representative = &comparison->phases[PHASE_WARM];
    FOR_EACH_CHANGE (change, comparison) {
        if (change->verdict == comparison->phases[PHASE_WARM].verdict &&
            change->phase != PHASE_LONGEST_CALL)
            continue;
        if (is_more_representative(change, representative))
            representative = change;
    }
    return representative;
}

/* Breaks ties by the original order, because qsort is not stable. */
static int compare_by_severity(const void *left, const void *right) {
    const struct change_row *a = left, *b = right;
    if (is_worse(&a->change, &b->change))
        return -1;
    if (is_worse(&b->change, &a->change))
        return 1;
    if (a->comparison != b->comparison)
        return a->comparison < b->comparison ? -1 : 1;
    return (int)a->change.phase - (int)b->change.phase;
}

struct change_rows sort_changes_by_severity(const struct comparisons *comparisons,
                                            bool includes_all_phases) {
    struct change_rows rows = {0};
    FOR_EACH (comparison, *comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (includes_all_phases || change == get_representative_change(comparison))
                LIST_ADD(rows, (struct change_row){comparison, *change});
    if (rows.count > 0)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_by_severity);
    return rows;
}

size_t accept_regressions(struct comparisons *comparisons, const char *selector, double tolerance) {
    size_t match_count = 0;
    FOR_EACH (comparison, *comparisons) {
        const struct workload_id *workload = &comparison->workload;
        if (!strings_equal(selector, get_workload_label(workload)) &&
            !strings_equal(selector, workload->name) && !strings_equal(selector, workload->family))
            continue;
        match_count++;
        FOR_EACH_CHANGE (change, comparison)
            if ((change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_LARGER) &&
                change->ratio.median <= 1 + tolerance)
                change->verdict = VERDICT_ACCEPTED;
    }
    return match_count;
}

/* A timeout counts as measured, because it gives a lower bound. Returns false if there are no rows,
 * because a shard may have no workloads. */
static bool has_only_unmeasured_rows(const struct results *results) {
    FOR_EACH (row, results->measurements)
        if (row->status == STATUS_OK || row->status == STATUS_TIMEOUT)
            return false;
    return results->measurements.count > 0;
}

static bool has_regression_or_violation(const struct results *results) {
    /* If there are comparisons, their verdicts decide on findings of excess growth (STATUS_OK), so
     * that --accept applies to them. */
    FOR_EACH (finding, results->findings)
        if (finding->status != STATUS_OK || results->comparisons.count == 0)
            return true;
    FOR_EACH (measurement, results->measurements)
        if (is_contract_violation(measurement->status))
            return true;
    FOR_EACH (comparison, results->comparisons)
        if (is_regression(get_representative_change(comparison)->verdict))
            return true;
    return false;
}

static bool has_system_failure(const struct results *results) {
    FOR_EACH (measurement, results->measurements)
        if (is_system_failure(get_status_verdict(measurement->status)))
            return true;
    FOR_EACH (comparison, results->comparisons)
        if (is_system_failure(comparison->phases[PHASE_WARM].verdict))
            return true;
    return false;
}

static bool has_usable_data(const struct results *results) {
    if (results->comparisons.count == 0)
        return results->metadata.hunted_recipe_count != 0 && !has_only_unmeasured_rows(results);
    FOR_EACH (comparison, results->comparisons)
        if (comparison->phases[PHASE_WARM].verdict < VERDICT_NOT_COMPARED)
            return true;
    return false;
}

int evaluate_results(const struct results *results) {
    if (has_regression_or_violation(results))
        return EXIT_FINDING;
    if (has_system_failure(results) || !has_usable_data(results))
        return EXIT_ERROR;
    return EXIT_SUCCESS;
}

int get_exit_status(const struct results *results) {
    return results->metadata.is_complete ? results->kind->evaluate(results) : EXIT_ERROR;
}
