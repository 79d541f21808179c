/* Builds the tables of changes for comparisons, timelines and bisections. */
#ifndef CHANGE_TABLE_H
#define CHANGE_TABLE_H

#include "report/render/document.h"

/* The table has the columns of every kind of row below; add_section drops the unused ones. */
struct table create_change_table(void);

/* Adds a row for the workload of `comparison`, with a column for each phase. */
void add_workload_row(struct table *table, const struct comparison *comparison);

/* Adds a row for one phase of a workload. */
void add_change_row(struct table *table, const struct change_row *row);

/* Adds a narrow row with only the phase that determines the verdict of `comparison`. */
void add_summary_row(struct table *table, const struct comparison *comparison);

#endif
