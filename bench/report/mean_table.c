/* Builds the table of geometric means for comparisons, runs and runs of releases. */
#include "report/mean_table.h"

#include "report/changes.h"

#include <math.h>

void ratio_summary_add(struct ratio_summary *summary, struct estimate ratio) {
    const double value = get_value_or_bound(ratio);
    if (!(value > 0))
        return;
    if (summary->mean.term_count == 0 || value < summary->min_ratio)
        summary->min_ratio = value;
    summary->max_ratio = fmax(summary->max_ratio, value);
    mean_add(&summary->mean, ratio);
}

struct table create_mean_table(void) {
    return table_create("ratio,workloads,count,measure,geometric mean,interval,lowest,highest");
}

void add_mean_row(struct table *table, const char *set_label, const char *measure_label,
                  enum metric metric, const struct ratio_summary *summary) {
    if (summary->mean.term_count < 2)
        return;
    const struct estimate mean = mean_get(&summary->mean);
    /* With both lower and upper bounds among the ratios, the mean is only approximate. */
    const char *prefix = summary->mean.has_lower_bound && summary->mean.has_upper_bound ? "~" : "";
    table_add_row(table);
    table_set(table, "workloads", "%s", set_label);
    table_set(table, "count", "%zu", summary->mean.term_count);
    table_set(table, "measure", "%s", measure_label);
    if (summary->engine_pair) {
        table_set(table, "ratio", "%s", summary->engine_pair);
        table_set(table, "geometric mean", "%s%s", prefix, format_quotient(mean));
        table_set_rounded(table, "lowest", summary->min_ratio);
        table_set_rounded(table, "highest", summary->max_ratio);
    } else {
        table_set(table, "geometric mean", "%s%s", prefix, format_change(mean, metric));
        table_set(table, "interval", "%s", format_interval(mean, metric));
    }
}
