/* Builds and queries tables of text. */
#include "report/render/table.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct table table_create(const char *column_names) {
    struct table table = {0};
    strings_split(&table.columns, column_names, ",");
    return table;
}

struct table table_create_from_properties(const struct properties *properties) {
    struct table table = table_create("name,value");
    FOR_EACH (property, *properties) {
        table_add_row(&table);
        table_set(&table, "name", "%s", property->name);
        table_set(&table, "value", "%s", property->value);
    }
    return table;
}

void table_free(struct table *table) {
    FOR_EACH (cell, table->cells)
        free(*cell);
    free(table->cells.items);
    free(table->links.items);
    strings_free(&table->columns);
    *table = (struct table){0};
}

void table_add_row(struct table *table) {
    for (size_t i = 0; i < table->columns.count; i++)
        LIST_ADD(table->cells, nullptr);
    LIST_ADD(table->links, "");
    table->row_count++;
}

void table_set_link(struct table *table, const char *label) {
    table->links.items[table->row_count - 1] = label;
}

const char *table_get_link(const struct table *table, size_t row_index) {
    return table->links.items[row_index];
}

void table_set(struct table *table, const char *column_name, const char *pattern, ...) {
    const size_t column_count = table->columns.count,
                 index = find_word((const char *const *)table->columns.items, column_count,
                                   column_name);
    assert(index < column_count && table->row_count > 0);
    char **cell = &table->cells.items[(table->row_count - 1) * column_count + index];
    va_list arguments;
    va_start(arguments, pattern);
    free(*cell);
    *cell = sanitize_text(format_string_va(pattern, arguments));
    va_end(arguments);
}

void table_set_number(struct table *table, const char *column_name, int decimals, double value) {
    if (!isfinite(value))
        return;
    if (round(value * pow(10, decimals)) == 0)
        value = 0; /* so that a small negative value is not printed as -0 */
    table_set(table, column_name, "%.*f", decimals, value);
}

int choose_decimals(double value) {
    if (value >= 99.95)
        return 0;
    if (value >= 9.995)
        return 1;
    return value >= 0.1 ? 2 : 4;
}

void table_set_rounded(struct table *table, const char *column_name, double value) {
    table_set_number(table, column_name, choose_decimals(value), value);
}

const char *table_get_cell(const struct table *table, size_t row_index, size_t column_index) {
    const char *cell = table->cells.items[row_index * table->columns.count + column_index];
    return cell ? cell : "";
}

bool is_numeric_column(const struct table *table, size_t column_index) {
    for (size_t row_index = 0; row_index < table->row_count; row_index++) {
        const char *cell = table_get_cell(table, row_index, column_index);
        if (!strchr("0123456789+-<>~", *cell) || strpbrk(cell, "abcdef:"))
            return false;
    }
    return true;
}

bool is_prose_column(const struct table *table, size_t column_index) {
    static const char *const names[] = {"subject",        "note",     "status",
                                        "value",          "location", "call",
                                        "expected",       "actual",   "measures that changed",
                                        "largest change", "meaning"};
    return find_word(names, COUNT_OF(names), table->columns.items[column_index]) < COUNT_OF(names);
}

void table_drop_empty_columns(struct table *table) {
    struct table compacted = {0};
    for (size_t column_index = 0; column_index < table->columns.count; column_index++)
        for (size_t row_index = 0; row_index < table->row_count; row_index++)
            if (*table_get_cell(table, row_index, column_index))
                strings_intern(&compacted.columns, table->columns.items[column_index]);
    for (size_t row_index = 0; row_index < table->row_count; row_index++) {
        table_add_row(&compacted);
        table_set_link(&compacted, table_get_link(table, row_index));
        for (size_t column_index = 0; column_index < table->columns.count; column_index++)
            if (*table_get_cell(table, row_index, column_index))
                table_set(&compacted, table->columns.items[column_index], "%s",
                          table_get_cell(table, row_index, column_index));
    }
    table_free(table);
    *table = compacted;
}
