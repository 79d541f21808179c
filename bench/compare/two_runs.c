/* Matches the measurements of two stored runs by workload and engine. */
#include "compare/two_runs.h"

#include "results/release_run.h"

static struct change compare_rows(const struct measurement *base_row,
                                  const struct measurement *new_row, enum phase phase) {
    const struct result_key *key = new_row ? &new_row->key : &base_row->key;
    struct change change = make_empty_change(phase, key->metric);
    if (base_row)
        change.value[BASE] = base_row->value.median;
    if (new_row)
        change.value[NEW] = new_row->value.median;
    if (!base_row || !new_row) {
        change.verdict = base_row ? VERDICT_REMOVED : VERDICT_ADDED;
    } else if (!strings_equal(base_row->key.workload.hash, new_row->key.workload.hash)) {
        change.verdict = VERDICT_CHANGED;
        change.note = "the input differs";
    } else {
        const enum verdict failure_verdict = classify_failures(
            base_row->status, new_row->status, base_row->value.median, new_row->value.low);
        change.verdict = is_regression(failure_verdict) ? failure_verdict : VERDICT_WITHHELD;
        if (base_row->status != new_row->status)
            change.note = arena_format("base %s, new %s", status_names[base_row->status],
                                       status_names[new_row->status]);
    }
    return change;
}

/* `rows` holds each run's measurement of its primary phase. One of the two may be null. */
static struct comparison compare_workload(const struct results runs[SIDE_COUNT],
                                          const struct measurement *const rows[SIDE_COUNT]) {
    const struct result_key *key = rows[NEW] ? &rows[NEW]->key : &rows[BASE]->key;
    struct comparison comparison = make_empty_comparison(key->workload, key->engine, key->commit);
    const struct measurement *cold_rows[SIDE_COUNT] = {nullptr, nullptr};
    bool is_cold_only = false;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        if (!rows[side])
            continue;
        cold_rows[side] = find_measurement(&runs[side], &key->workload, PHASE_COLD, key->engine);
        is_cold_only |= rows[side]->key.phase == PHASE_COLD;
        comparison.allocation_counts[side] = rows[side]->allocation_count;
        comparison.peak_bytes[side] = rows[side]->peak_bytes;
    }
    if (is_cold_only) {
        /* A warm row's timeout or failure applies to the cold replay too. */
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            if (rows[side] && rows[side]->status != STATUS_OK)
                cold_rows[side] = rows[side];
    } else {
        comparison.phases[PHASE_WARM] = compare_rows(rows[BASE], rows[NEW], PHASE_WARM);
    }
    if (is_cold_only || (cold_rows[BASE] && cold_rows[NEW]))
        comparison.phases[PHASE_COLD] = compare_rows(cold_rows[BASE], cold_rows[NEW], PHASE_COLD);
    return comparison;
}

void compare_runs(const struct results runs[SIDE_COUNT], struct comparisons *comparisons) {
    const enum phase base_phase = get_primary_phase(&runs[BASE]),
                     new_phase = get_primary_phase(&runs[NEW]);
    FOR_EACH (row, runs[NEW].measurements) {
        if (row->key.phase != new_phase)
            continue;
        const struct measurement *const rows[SIDE_COUNT] = {
            find_measurement(&runs[BASE], &row->key.workload, base_phase, row->key.engine), row};
        LIST_ADD(*comparisons, compare_workload(runs, rows));
    }
    FOR_EACH (row, runs[BASE].measurements) {
        const struct measurement *const rows[SIDE_COUNT] = {row, nullptr};
        if (row->key.phase == base_phase &&
            !find_measurement(&runs[NEW], &row->key.workload, new_phase, row->key.engine))
            LIST_ADD(*comparisons, compare_workload(runs, rows));
    }
}
