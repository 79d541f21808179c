/* Formats values, ratios and changes as text. */
#include "report/changes.h"

#include <math.h>

static bool is_shown_as_factor(double ratio) {
    return ratio >= 2 || ratio <= 0.5;
}

static const char *format_factor(double ratio) {
    return ratio < 1 ? arena_format("%#.3g×", ratio)
                     : arena_format("%.*f×", choose_decimals(ratio), ratio);
}

static int get_percent_decimals(enum metric metric) {
    return metric == METRIC_INSTRUCTIONS ? 2 : 1;
}

const char *format_ratio(double ratio, enum metric metric) {
    if (isnan(ratio))
        return "";
    if (is_shown_as_factor(ratio))
        return format_factor(ratio);
    const int decimal_count = get_percent_decimals(metric);
    double percent = 100 * (ratio - 1);
    if (round(percent * pow(10, decimal_count)) == 0)
        percent = 0; /* avoids printing "-0.0%" */
    return arena_format("%+.*f%%", decimal_count, percent);
}

const char *get_bound_sign(struct estimate estimate) {
    const enum bound bound = get_bound(estimate);
    if (bound == BOUND_NONE)
        return "";
    return bound == BOUND_LOWER ? ">" : "<";
}

const char *format_change(struct estimate ratio, enum metric metric) {
    return arena_format("%s%s", get_bound_sign(ratio),
                        format_ratio(get_value_or_bound(ratio), metric));
}

const char *format_quotient(struct estimate ratio) {
    const double value = get_value_or_bound(ratio);
    return arena_format("%s%.*f", get_bound_sign(ratio), choose_decimals(value), value);
}

const char *format_value(double value, enum metric metric, bool with_unit) {
    if (isnan(value))
        return "";
    if (metric != METRIC_TIME)
        return arena_format("%.0f%s", value, metric == METRIC_BYTES && with_unit ? " B" : "");
    if (with_unit)
        return format_duration(value);
    return arena_format("%.*f", value < 1e5 ? 3 : 1, value / 1e3);
}

const char *format_cost(const struct measurement *row) {
    if (!row)
        return "";
    return arena_format("%s%s", get_bound_sign(row->value),
                        format_value(get_value_or_bound(row->value), row->key.metric, true));
}

const char *format_byte_count(double byte_count) {
    static const char *const units[] = {"B", "kB", "MB", "GB"};
    if (isnan(byte_count))
        return "";
    size_t unit_index = 0;
    for (; byte_count >= 999.5 && unit_index + 1 < COUNT_OF(units); unit_index++)
        byte_count /= 1000;
    return arena_format("%.*f %s", unit_index ? choose_decimals(byte_count) : 0, byte_count,
                        units[unit_index]);
}

const char *format_interval(struct estimate ratio, enum metric metric) {
    if (!(ratio.low < ratio.high))
        return "";
    if (is_shown_as_factor(ratio.low) || is_shown_as_factor(ratio.high))
        return arena_format("%s to %s", format_factor(ratio.low), format_factor(ratio.high));
    return arena_format("%s to %s", format_ratio(ratio.low, metric),
                        format_ratio(ratio.high, metric));
}

/* With `is_inverted`, the prefix is for a quantity that falls as the bounded value rises. */
static const char *get_bound_prefix(enum bound bound, bool is_inverted) {
    if (bound == BOUND_NONE)
        return "";
    const enum bound lower_bound = is_inverted ? BOUND_UPPER : BOUND_LOWER;
    return bound == lower_bound ? "at least " : "at most ";
}

const char *describe_ratio(struct estimate estimate, enum metric metric) {
    static const struct {
        const char *increase, *decrease, *multiple;
    } phrases[METRIC_COUNT] = {
        [METRIC_TIME] = {"longer", "less time", "as long"},
        [METRIC_INSTRUCTIONS] = {"more instructions", "fewer instructions", "the instructions"},
        [METRIC_BYTES] = {"more memory", "less memory", "the memory"}};
    const double ratio = get_value_or_bound(estimate);
    const enum bound bound = get_bound(estimate);
    const char *prefix = get_bound_prefix(bound, ratio < 1);
    if (ratio >= 2)
        return arena_format("takes %s%.*f times %s", prefix, choose_decimals(ratio), ratio,
                            phrases[metric].multiple);
    if (ratio <= 0.5 && metric == METRIC_TIME)
        return arena_format("is %s%.*f times as fast", prefix, choose_decimals(1 / ratio),
                            1 / ratio);
    if (ratio <= 0.5)
        return arena_format("takes %s%.2g%% of %s", get_bound_prefix(bound, false), 100 * ratio,
                            phrases[metric].multiple);
    return arena_format("takes %s%.*f%% %s", prefix, get_percent_decimals(metric),
                        100 * fabs(ratio - 1),
                        ratio < 1 ? phrases[metric].decrease : phrases[metric].increase);
}

const char *describe_mean(const struct geometric_mean *mean, enum metric metric) {
    const char *phrase = describe_ratio(mean_get(mean), metric);
    if (mean->has_lower_bound && mean->has_upper_bound)
        return arena_format("%s (counting timeouts at their limit)", phrase);
    const char *interval = format_interval(mean_get(mean), metric);
    return *interval ? arena_format("%s (a change of %s)", phrase, interval) : phrase;
}

const char *get_phase_suffix(enum phase phase) {
    static const char *const suffixes[PHASE_COUNT + 1] = {
        [PHASE_EMIT] = " in emits",        [PHASE_RESOLVE] = " in resolves",
        [PHASE_SIMPLIFY] = " in simplify", [PHASE_LOCKED] = " under the lock",
        [PHASE_COLD] = " when cold",       [PHASE_LONGEST_CALL] = " in its longest call"};
    return suffixes[phase] ? suffixes[phase] : "";
}

const char *format_measure(enum phase phase, enum metric metric, bool has_cold) {
    if (phase >= PHASE_MEMORY)
        return phase_names[phase];
    if (metric == METRIC_TIME && has_cold && (phase == PHASE_WARM || phase == PHASE_COLD))
        return phase == PHASE_WARM ? "warm time" : "cold time";
    return arena_format("%s%s", metric_names[metric], get_phase_suffix(phase));
}

const char *format_failure(const char *name, const char *note) {
    if (!*note)
        return name;
    return has_prefix(note, name) ? note : arena_format("%s: %s", name, note);
}

static const char *describe_failed_change(const struct change *change) {
    static const char *const phrases[VERDICT_COUNT] = {
        [VERDICT_REJECTED] = "gets an error for a valid call",
        [VERDICT_CRASHED] = "crashes",
        [VERDICT_TIMEOUT] = "runs out of time",
        [VERDICT_WRONG] = "fails",
        [VERDICT_OUT_OF_MEMORY] = "runs out of memory",
        [VERDICT_KILLED] = "is stopped by the system"};
    const char *phrase = phrases[change->verdict];
    if (!phrase)
        phrase = arena_format("is %s", verdict_names[change->verdict]);
    return *change->note ? arena_format("%s (%s)", phrase, change->note) : phrase;
}

const char *describe_change(const struct change_row *row) {
    const struct change *change = &row->change;
    const char *label = get_workload_label(&row->comparison->workload);
    if (change->phase == PHASE_LEAK && change->verdict == VERDICT_SMALLER)
        return arena_format("%s leaks less", label);
    if (change->phase == PHASE_LEAK)
        return arena_format("%s leaks %.0f bytes", label, change->value[NEW]);
    if (row->comparison->contract == CONTRACT_VIOLATED)
        return row->comparison->phases[PHASE_WARM].note;
    if (isnan(get_value_or_bound(change->ratio)))
        return arena_format("%s %s", label, describe_failed_change(change));
    return arena_format("%s %s%s", label, describe_ratio(change->ratio, change->metric),
                        get_phase_suffix(change->phase));
}
