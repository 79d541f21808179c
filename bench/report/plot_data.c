/* Selects and scales the values that each plot shows. */
#include "report/plot_data.h"

#include "report/analysis.h"
#include "report/changes.h"
#include "report/releases.h"
#include "results/release_run.h"

#include <math.h>
#include <stdlib.h>

constexpr double NS_PER_SECOND = 1e9;

static struct estimate make_exact_estimate(double value) {
    return (struct estimate){value, value, value};
}

static struct estimate divide_estimate(struct estimate estimate, double divisor) {
    return (struct estimate){estimate.median / divisor, estimate.low / divisor,
                             estimate.high / divisor};
}

/* Except in the growth plots, a shape is shown at one size: the largest up to which every engine
 * finished, or else the smallest. With `allows_timeouts`, a timeout counts as finished. */
static bool is_plotted_size(const struct results *results, const struct workload_id *workload,
                            bool allows_timeouts) {
    if (!is_shape(workload))
        return true;
    double min_size = INFINITY, min_failed_size = INFINITY, max_finished_size = 0;
    FOR_EACH (row, results->measurements) {
        if (!strings_equal(row->key.workload.name, workload->name))
            continue;
        min_size = fmin(min_size, row->key.workload.size);
        if (row->status != STATUS_OK && !(allows_timeouts && row->status == STATUS_TIMEOUT))
            min_failed_size = fmin(min_failed_size, row->key.workload.size);
    }
    FOR_EACH (row, results->measurements)
        if (strings_equal(row->key.workload.name, workload->name) &&
            row->key.workload.size < min_failed_size)
            max_finished_size = fmax(max_finished_size, row->key.workload.size);
    return workload->size == fmax(max_finished_size, min_size);
}

/* With too few samples for a 95% interval, a run stores their range as the row's bounds. */
static void count_error_bar(struct plot *plot, const struct measurement *row) {
    if (!(row->sample_count > 1))
        return;
    if (compute_sign_test_rank((size_t)row->sample_count, 0.05) > 0)
        plot->confidence_interval_count++;
    else
        plot->sample_range_count++;
}

/* Returns whether a point was added. */
static bool add_measurement_point(struct plot *plot, double panel_number,
                                  const struct results *results, const struct measurement *row,
                                  struct estimate value) {
    if (!(value.median > 0) || !isfinite(value.median) ||
        !is_plotted_size(results, &row->key.workload, false))
        return false;
    plot_add_point(plot, panel_number, get_workload_label(&row->key.workload), row->key.engine,
                   value);
    return true;
}

void build_throughput_plot(struct plot *plot, const struct results *results) {
    FOR_EACH (row, results->measurements) {
        const bool is_emit = row->key.phase == PHASE_EMIT;
        if (!is_emit && !has_resolve_rate(row))
            continue;
        const double rate = is_emit ? row->emits_per_s : row->resolves_per_s;
        /* The rate is inversely proportional to the time, so the interval's ends are swapped. */
        const double numerator = rate * row->value.median;
        const struct estimate throughput = {rate, numerator / row->value.high,
                                            numerator / row->value.low};
        if (add_measurement_point(plot, is_emit ? 1 : 2, results, row, throughput))
            count_error_bar(plot, row);
    }
}

static void add_time_per_node(struct plot *plot, double panel_number,
                              const struct measurement *row) {
    const struct workload_id *workload = &row->key.workload;
    plot_add_point(plot, panel_number, get_workload_label(workload), row->key.engine,
                   divide_estimate(row->value, NS_PER_SECOND * workload->size));
    count_error_bar(plot, row);
}

void build_cold_plot(struct plot *plot, const struct results *results) {
    if (compares_releases(results)) /* a run of releases has no warm times */
        return;
    FOR_EACH (row, results->measurements) {
        if (row->key.metric != METRIC_TIME || !(get_value_or_bound(row->value) > 0) ||
            !is_plotted_size(results, &row->key.workload, true))
            continue;
        /* A timeout has only a row of PHASE_WARM, which also bounds the cold time. */
        const enum phase cold_panel_phase = row->status == STATUS_OK ? PHASE_COLD : PHASE_WARM;
        if (row->key.phase == PHASE_WARM)
            add_time_per_node(plot, 1, row);
        if (row->key.phase == cold_panel_phase)
            add_time_per_node(plot, 2, row);
    }
}

void build_instructions_plot(struct plot *plot, const struct results *results) {
    FOR_EACH (row, results->measurements)
        if (row->key.phase == PHASE_WARM && row->key.metric == METRIC_INSTRUCTIONS)
            add_measurement_point(plot, 1, results, row,
                                  make_exact_estimate(row->value.median / row->key.workload.size));
}

void build_latency_plot(struct plot *plot, const struct results *results) {
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != PHASE_WARM)
            continue;
        const double latencies_ns[] = {row->op_p50_ns, row->op_p99_ns, row->op_max_ns};
        for (size_t i = 0; i < COUNT_OF(latencies_ns); i++)
            add_measurement_point(plot, (double)i + 1, results, row,
                                  make_exact_estimate(latencies_ns[i] / NS_PER_SECOND));
    }
}

/* A shape's point is its maximum of bytes per node over all sizes, and its bar extends to the
 * minimum. */
void build_memory_plot(struct plot *plot, const struct results *results) {
    FOR_EACH (row, results->measurements) {
        struct estimate range = make_exact_estimate(row->peak_bytes / row->key.workload.size);
        FOR_EACH (other_row, results->measurements) {
            const double bytes_per_node = other_row->peak_bytes / other_row->key.workload.size;
            if (!(bytes_per_node > 0) || !strings_equal(other_row->key.engine, row->key.engine) ||
                !strings_equal(other_row->key.workload.name, row->key.workload.name))
                continue;
            range.low = fmin(range.low, bytes_per_node);
            range.high = fmax(range.high, bytes_per_node);
        }
        if (range.median > 0 && range.median >= range.high)
            plot_add_point(plot, 1, row->key.workload.name, row->key.engine, range);
    }
}

/* `divisor` converts `value` and the fitted value to the plot's unit. */
static void add_growth_point(struct plot *plot, const struct measurement *row, double value,
                             struct power_fit fit, double divisor) {
    const struct workload_id *shape = &row->key.workload;
    if (!is_shape(shape) || row->key.metric != METRIC_TIME || !(value > 0))
        return;
    struct plot_point *point =
        plot_add_point(plot, intern_plot_name(&plot->labels, shape->name), shape->name,
                       row->key.engine, make_exact_estimate(value / divisor));
    point->size = shape->size;
    point->exponent = fit_get_exponent(&fit);
    point->fitted_value = isnan(point->exponent) ? point->value.median
                                                 : fit_predict_value(&fit, shape->size) / divisor;
}

void build_growth_plot(struct plot *plot, const struct results *results) {
    /* For releases, build_releases_plot already shows the shapes that have only one size. */
    const bool requires_exponent = compares_releases(results);
    const enum phase phase = get_primary_phase(results);
    FOR_EACH (row, results->measurements) {
        const struct power_fit fit = fit_growth(results, &row->key).value;
        if (row->key.phase == phase && (!requires_exponent || !isnan(fit_get_exponent(&fit))))
            add_growth_point(plot, row, row->value.median, fit, NS_PER_SECOND);
    }
}

void build_memory_growth_plot(struct plot *plot, const struct results *results) {
    FOR_EACH (row, results->measurements)
        if (row->key.phase == PHASE_WARM)
            add_growth_point(plot, row, row->peak_bytes, fit_growth(results, &row->key).bytes, 1);
}

/* If `ratio` has no value, the plot shows `note` instead, or nothing if `note` is empty. */
static void add_ratio_point(struct plot *plot, const char *panel_name, const char *label,
                            const char *series_name, struct estimate ratio, const char *note) {
    const bool has_value = get_value_or_bound(ratio) > 0;
    if (!has_value && !*note)
        return;
    struct plot_point *point =
        plot_add_point(plot, intern_plot_name(&plot->panel_names, panel_name), label, series_name,
                       has_value ? ratio : make_exact_estimate(1));
    point->panel_name = panel_name;
    point->note = has_value ? "" : note;
}

/* Returns the lowest cost of an unmodified release on the workload and phase of `row`, or the cost
 * of `row` if no unmodified release has one. */
static double find_min_stock_cost(const struct results *results, const struct measurement *row) {
    double min_cost = NAN;
    FOR_EACH (other_row, results->measurements)
        if (other_row->key.phase == row->key.phase && other_row->role != ROLE_REFERENCE &&
            is_same_workload(&other_row->key.workload, &row->key.workload))
            min_cost = fmin(min_cost, get_value_or_bound(other_row->value));
    return isnan(min_cost) ? get_value_or_bound(row->value) : min_cost;
}

/* releases.gp takes a cell's colour from `fitted_value`, and frames it if `exponent` is 1. */
static void add_release_point(struct plot *plot, const struct results *results,
                              const struct measurement *row) {
    const struct workload_id *workload = &row->key.workload;
    if (!(get_value_or_bound(row->value) > 0) || !is_plotted_size(results, workload, true))
        return;
    const char *baseline_name = find_baseline_engine(results, row->key.engine);
    const bool is_slower =
        baseline_name &&
        is_clearly_slower(row, find_measurement(results, workload, row->key.phase, baseline_name));
    struct plot_point *point = plot_add_point(plot, 1, get_workload_label(workload),
                                              row->key.engine, divide_estimate(row->value, 1e6));
    point->panel_name =
        row->key.metric == METRIC_TIME ? "Milliseconds" : "Millions of instructions";
    point->fitted_value = get_value_or_bound(row->value) / find_min_stock_cost(results, row);
    point->exponent = is_slower ? 1 : 0;
}

void build_releases_plot(struct plot *plot, const struct results *results) {
    if (!compares_releases(results))
        return;
    const enum phase phase = get_primary_phase(results);
    struct strings engine_names = list_engines(results);
    FOR_EACH (name, engine_names)
        strings_intern(&plot->series_names, *name);
    strings_free(&engine_names);
    /* Traces come before shapes. */
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase && !is_shape(&row->key.workload))
            add_release_point(plot, results, row);
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase && is_shape(&row->key.workload))
            add_release_point(plot, results, row);
}

void build_ratios_plot(struct plot *plot, const struct results *results) {
    static const enum phase phases[] = {PHASE_WARM, PHASE_COLD};
    if (compares_releases(results))
        return;
    /* Reserves the reference engine's colour, so that each engine has one colour in all plots. */
    strings_intern(&plot->series_names, "");
    FOR_EACH (row, results->measurements) {
        if (row->key.phase != PHASE_WARM || !is_plotted_size(results, &row->key.workload, true))
            continue;
        for (size_t i = 0; i < COUNT_OF(phases); i++) {
            const struct engine_ratio engine_ratio =
                compute_reference_ratio(results, row, phases[i]);
            add_ratio_point(plot, format_measure(phases[i], row->key.metric, true),
                            get_workload_label(&row->key.workload), engine_ratio.pair_label,
                            engine_ratio.ratio, "");
        }
    }
}

/* Each verdict other than an improvement or a regression has a separate series, so that `unclear`
 * is not mistaken for `same`. */
static const char *get_series_name(enum verdict verdict) {
    if (is_improvement(verdict))
        return "better";
    if (is_regression(verdict) || verdict == VERDICT_ACCEPTED)
        return "worse";
    return verdict_names[verdict];
}

/* Returns the text that replaces the point of `change` after a timeout or a failure, or "". */
static const char *get_failure_note(const struct change *change) {
    const enum bound bound = get_bound(change->ratio);
    if (bound == BOUND_UPPER)
        return "base timed out";
    if (bound == BOUND_LOWER || change->verdict == VERDICT_TIMEOUT)
        return "timed out";
    return is_engine_failure(change->verdict) ? verdict_names[change->verdict] : "";
}

static void add_comparison_points(struct plot *plot, const struct comparison *comparison,
                                  const char *label, bool has_cold_times) {
    const struct change *warm_change = &comparison->phases[PHASE_WARM];
    for (enum phase phase = PHASE_WARM; phase < PHASE_LEAK; phase++) {
        const struct change *change = &comparison->phases[phase];
        /* A point without a ratio takes its verdict and its note from PHASE_WARM. */
        const bool has_ratio = !isnan(get_value_or_bound(change->ratio));
        const char *series_name =
            get_series_name(has_ratio ? change->verdict : warm_change->verdict);
        if (phase == PHASE_WARM || (phase == PHASE_COLD && has_cold_times))
            add_ratio_point(plot, format_measure(phase, warm_change->metric, has_cold_times), label,
                            series_name, change->ratio, get_failure_note(warm_change));
        else if (change->verdict != VERDICT_NONE)
            add_ratio_point(plot, phase_names[phase], label, series_name, change->ratio, "");
    }
}

void build_comparison_plot(struct plot *plot, const struct results *results) {
    /* A fixed order gives each series the same colour in every plot. */
    static const enum verdict series_order[] = {VERDICT_FASTER, VERDICT_SLOWER, VERDICT_SAME,
                                                VERDICT_IDENTICAL, VERDICT_UNDECIDED};
    for (size_t i = 0; i < COUNT_OF(series_order); i++)
        strings_intern(&plot->series_names, get_series_name(series_order[i]));
    const struct change_rows rows = sort_changes_by_severity(&results->comparisons, false);
    bool has_cold_times = false;
    FOR_EACH (row, rows)
        if (row->comparison->phases[PHASE_COLD].verdict != VERDICT_NONE)
            has_cold_times = true;
    if (has_cold_times) /* these two panels come first, side by side */
        strings_split(&plot->panel_names, "warm time,cold time", ",");
    FOR_EACH (row, rows) {
        const struct comparison *comparison = row->comparison;
        const char *label = get_workload_label(&comparison->workload);
        if (results->kind->spans_commits)
            label =
                arena_format("%.7s / %.7s %s", comparison->commit, comparison->base_commit, label);
        else if (comparison->contract == CONTRACT_VIOLATED) /* the workload was not measured */
            continue;
        add_comparison_points(plot, comparison, label, has_cold_times);
    }
    free(rows.items);
}
