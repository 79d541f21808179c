/* Builds the tables of changes for comparisons, timelines and bisections. */
#include "report/change_table.h"

#include "report/changes.h"

#include <math.h>

struct table create_change_table(void) {
    return table_create("commit,subject,against,engine,workload,measure,base,new,change,interval,"
                        "emit,resolve,simplify,locked,cold,longest call,memory,leak,allocations,"
                        "verdict,step,note");
}

/* The label is also the name of the phase's column. */
static const char *get_phase_label(enum phase phase) {
    if (phase == PHASE_WARM)
        return "warm time";
    return phase == PHASE_LONGEST_CALL ? "longest call" : phase_names[phase];
}

static void add_value_row(struct table *table, const struct comparison *comparison,
                          const struct change *change) {
    const enum metric metric = change->metric;
    table_add_row(table);
    table_set(table, "workload", "%s", get_workload_label(&comparison->workload));
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const enum bound timeout_bound = side == BASE ? BOUND_UPPER : BOUND_LOWER;
        const bool is_lower_bound =
            get_bound(change->ratio) == timeout_bound && !isnan(change->value[side]);
        table_set(table, side_names[side], "%s%s", is_lower_bound ? ">" : "",
                  format_value(change->value[side], metric, true));
    }
    table_set(table, "change", "%s", format_change(change->ratio, metric));
    table_set(table, "interval", "%s", format_interval(change->ratio, metric));
    table_set_link(table, get_workload_label(&comparison->workload));
    table_set(table, "verdict", "%s", verdict_names[change->verdict]);
}

static void set_verdict_cell(struct table *table, const struct change *change) {
    const char *verdict_name = verdict_names[change->verdict];
    if (change->phase == PHASE_WARM || change->phase == PHASE_LEAK)
        table_set(table, "verdict", "%s", verdict_name);
    else
        table_set(table, "verdict", "%s (%s)", verdict_name, get_phase_label(change->phase));
}

void add_summary_row(struct table *table, const struct comparison *comparison) {
    constexpr int MAX_LABEL_WIDTH = 28;
    add_value_row(table, comparison, get_representative_change(comparison));
    set_verdict_cell(table, get_representative_change(comparison));
    table_set(table, "workload", "%s",
              truncate_text(get_workload_label(&comparison->workload), MAX_LABEL_WIDTH));
}

void add_change_row(struct table *table, const struct change_row *row) {
    const bool has_cold = row->comparison->phases[PHASE_COLD].verdict != VERDICT_NONE;
    add_value_row(table, row->comparison, &row->change);
    table_set(table, "note", "%s", row->change.note);
    table_set(table, "measure", "%s",
              format_measure(row->change.phase, row->change.metric, has_cold));
}

static void set_phase_cell(struct table *table, const struct change *change) {
    const char *column = get_phase_label(change->phase);
    if (change->phase == PHASE_LEAK) {
        if (change->value[NEW] > 0)
            table_set(table, column, "%s", format_value(change->value[NEW], METRIC_BYTES, true));
    } else if (change->verdict == VERDICT_WITHHELD && change->value[NEW] > 0) {
        table_set(table, column, "%s to %s", format_value(change->value[BASE], METRIC_TIME, true),
                  format_value(change->value[NEW], METRIC_TIME, true));
    } else {
        table_set(table, column, "%s", format_change(change->ratio, change->metric));
    }
}

void add_workload_row(struct table *table, const struct comparison *comparison) {
    const struct change *primary_change = &comparison->phases[PHASE_WARM];
    if (primary_change->verdict == VERDICT_NONE) /* a stored run of releases has only cold times */
        primary_change = get_representative_change(comparison);
    add_value_row(table, comparison, primary_change);
    table_set(table, "note", "%s", primary_change->note);

    const double allocation_delta =
        comparison->allocation_counts[NEW] - comparison->allocation_counts[BASE];
    const double peak_delta_bytes = comparison->peak_bytes[NEW] - comparison->peak_bytes[BASE];
    if (fabs(allocation_delta) > 0)
        table_set(table, "allocations", "%+.0f", allocation_delta);
    if (fabs(peak_delta_bytes) > 0)
        table_set(table, "memory", "%+.0f B", peak_delta_bytes);
    FOR_EACH_CHANGE (change, comparison)
        if (change != primary_change && primary_change->verdict != VERDICT_IDENTICAL)
            set_phase_cell(table, change);
    set_verdict_cell(table, get_representative_change(comparison));
}
