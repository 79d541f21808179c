/* Defines a table of text cells under named columns. Tables are only for display; no verdict is
 * computed from one. */
#ifndef TABLE_H
#define TABLE_H

#include "report/render/text_width.h"
#include "support/properties.h"

struct table {
    struct strings columns;
    LIST(char *) cells;       /* in row-major order; null is an empty cell */
    LIST(const char *) links; /* for each row, the label of its workload */
    size_t row_count;
};

/* `column_names` is a comma-separated list. */
struct table table_create(const char *column_names);
struct table table_create_from_properties(const struct properties *properties);
void table_free(struct table *table);

void table_add_row(struct table *table);

/* Sets a cell of the last row. The column must exist. */
PRINTF_LIKE(3, 4)
void table_set(struct table *table, const char *column_name, const char *pattern, ...);

/* Both leave the cell empty unless `value` is finite. table_set_rounded shows about three
 * significant digits. */
void table_set_number(struct table *table, const char *column_name, int decimals, double value);
void table_set_rounded(struct table *table, const char *column_name, double value);

/* Returns the number of decimals that shows about three significant digits of `value`. */
int choose_decimals(double value);

/* Sets the workload of the last row, so that a page can link to its view. */
void table_set_link(struct table *table, const char *label);
const char *table_get_link(const struct table *table, size_t row_index);

const char *table_get_cell(const struct table *table, size_t row_index, size_t column_index);
bool is_numeric_column(const struct table *table, size_t column_index);

/* Whether the column holds sentences, which may be wrapped. */
bool is_prose_column(const struct table *table, size_t column_index);

/* Drops the columns that are empty in every row. */
void table_drop_empty_columns(struct table *table);

#endif
