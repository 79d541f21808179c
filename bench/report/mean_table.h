/* Builds the table of geometric means for comparisons, runs and runs of releases. */
#ifndef MEAN_TABLE_H
#define MEAN_TABLE_H

#include "report/render/document.h"

/* The ratios of one measure over a set of workloads. A zeroed struct is empty. */
struct ratio_summary {
    const char *engine_pair; /* such as "llvm / waitgraph"; null for new / base in a comparison */
    struct geometric_mean mean;
    double min_ratio, max_ratio;
};

/* Ignores a `ratio` that has neither a value nor a bound. */
void ratio_summary_add(struct ratio_summary *summary, struct estimate ratio);

struct table create_mean_table(void);

/* Adds no row if `summary` has fewer than two ratios. Ratios between engines are shown as
 * quotients. Ratios between the sides of a comparison are shown as changes, with an interval. */
void add_mean_row(struct table *table, const char *set_label, const char *measure_label,
                  enum metric metric, const struct ratio_summary *summary);

#endif
