/* Computes ratios and growth exponents from a run's measurements. */
#include "report/analysis.h"

#include <math.h>

struct strings list_engines(const struct results *results) {
    struct strings engines = {};
    FOR_EACH (row, results->measurements)
        strings_intern(&engines, row->key.engine);
    return engines;
}

const char *get_reference_engine(const struct results *results) {
    FOR_EACH (row, results->measurements)
        if (row->role == ROLE_REFERENCE)
            return row->key.engine;
    return results->measurements.count ? results->measurements.items->key.engine : "";
}

/* After a timeout, the bound in `primary_row` is the cost of every phase. */
static struct estimate get_phase_cost(const struct results *results,
                                      const struct measurement *primary_row, enum phase phase) {
    if (primary_row->status == STATUS_TIMEOUT)
        return primary_row->value;
    const struct measurement *row =
        find_measurement(results, &primary_row->key.workload, phase, primary_row->key.engine);
    return row ? row->value : (struct estimate){NAN, NAN, NAN};
}

struct engine_ratio compute_reference_ratio(const struct results *results,
                                            const struct measurement *primary_row,
                                            enum phase phase) {
    const struct measurement *reference_row = find_measurement(
        results, &primary_row->key.workload, primary_row->key.phase, get_reference_engine(results));
    struct engine_ratio result = {"", {NAN, NAN, NAN}};
    if (!reference_row || reference_row == primary_row)
        return result;

    const bool is_baseline = primary_row->role == ROLE_BASELINE;
    const struct measurement *numerator_row = is_baseline ? reference_row : primary_row;
    const struct measurement *denominator_row = is_baseline ? primary_row : reference_row;
    const struct estimate numerator = get_phase_cost(results, numerator_row, phase);
    const struct estimate denominator = get_phase_cost(results, denominator_row, phase);
    const bool is_numerator_bound = get_bound(numerator) != BOUND_NONE;
    const bool is_denominator_bound = get_bound(denominator) != BOUND_NONE;
    const double ratio = get_value_or_bound(numerator) / get_value_or_bound(denominator);
    if (!(ratio > 0) || !isfinite(ratio) || (is_numerator_bound && is_denominator_bound))
        return result;

    result.pair_label =
        arena_format("%s / %s", numerator_row->key.engine, denominator_row->key.engine);
    if (is_numerator_bound)
        result.ratio.low = ratio;
    else if (is_denominator_bound)
        result.ratio.high = ratio;
    else
        result.ratio = (struct estimate){ratio, numerator.low / denominator.high,
                                         numerator.high / denominator.low};
    return result;
}

bool has_resolve_rate(const struct measurement *measurement) {
    return measurement && measurement->key.phase == PHASE_RESOLVE &&
           measurement->role != ROLE_BASELINE;
}

struct growth_fits fit_growth(const struct results *results, const struct result_key *key) {
    struct growth_fits growth = {};
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != key->phase ||
            !strings_equal(row->key.workload.name, key->workload.name) ||
            !strings_equal(row->key.engine, key->engine))
            continue;
        if (row->value.median > 0)
            fit_add_point(&growth.value, row->key.workload.size, row->value.median);
        if (row->peak_bytes > 0)
            fit_add_point(&growth.bytes, row->key.workload.size, row->peak_bytes);
        if (row->loop_iterations > 0)
            fit_add_point(&growth.loop_iterations, row->key.workload.size, row->loop_iterations);
    }
    return growth;
}
