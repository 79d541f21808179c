/* Prints documents and tables as plain text on standard output. */
#include "report/render/document.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In terminal columns. */
constexpr int DEFAULT_LINE_WIDTH = 100;
constexpr int COLUMN_GAP = 2;
constexpr int MIN_PROSE_WIDTH = 24;
constexpr int MIN_NAME_WIDTH = 40;

/* ANSI escape sequences. */
constexpr char STYLE_NONE[] = "";
constexpr char STYLE_RED[] = "\033[1;31m";
constexpr char STYLE_GREEN[] = "\033[1;32m";
constexpr char STYLE_YELLOW[] = "\033[1;33m";
constexpr char STYLE_BOLD[] = "\033[1m";
constexpr char STYLE_RESET[] = "\033[0m";

static bool is_color_enabled(void) {
    const char *no_color = getenv("NO_COLOR");
    const char *terminal_type = getenv("TERM");
    return !(no_color && *no_color) && terminal_type && !strings_equal(terminal_type, "dumb") &&
           isatty(STDOUT_FILENO);
}

static void print_styled_text(const char *style, const char *text, size_t length) {
    if (*style && is_color_enabled())
        printf("%s%.*s%s", style, (int)length, text, STYLE_RESET);
    else
        printf("%.*s", (int)length, text);
}

static const char *get_verdict_style(enum verdict verdict) {
    if (is_regression(verdict))
        return STYLE_RED;
    if (is_improvement(verdict))
        return STYLE_GREEN;
    return verdict == VERDICT_SAME ? STYLE_NONE : STYLE_YELLOW;
}

static const char *get_cell_style(const char *column_name, const char *cell) {
    if (strings_equal(column_name, "verdict") || strings_equal(column_name, "step") ||
        strings_equal(column_name, "status"))
        for (enum verdict verdict = VERDICT_WRONG; verdict < VERDICT_COUNT; verdict++)
            if (has_prefix(cell, verdict_names[verdict]))
                return get_verdict_style(verdict);
    return STYLE_NONE;
}

/* Returns the size in bytes of the first line when `text` is wrapped to `max_width` columns. */
static size_t find_line_break(const char *text, int max_width) {
    const size_t line_size = strcspn(text, "\n");
    const size_t max_size = get_prefix_size(text, max_width);
    if (line_size <= max_size)
        return line_size;
    size_t size = max_size;
    while (size > 0 && text[size] != ' ')
        size--;
    if (size > strspn(text, " "))
        return size;
    /* The first word is too wide, so split it. At least one character ensures progress. */
    return max_size > 0 ? max_size : get_character_size(text);
}

/* Prints the next wrapped line of `*text`, without a newline, and advances `*text` past it. Returns
 * the printed width. */
static int print_wrapped_line(const char **text, int max_width, const char *style) {
    const char *start = *text;
    const char *end = start + find_line_break(start, max_width);
    print_styled_text(style, start, (size_t)(end - start));
    *text = *end == ' ' || *end == '\n' ? end + 1 : end;
    return get_text_width(start) - get_text_width(end);
}

/* Wraps only on a terminal. In a file or a pipe each sentence stays on one line, for grep. */
static void print_prose(const char *text, const char *style) {
    const int max_width =
        isatty(STDOUT_FILENO) ? get_terminal_width(stdout, DEFAULT_LINE_WIDTH) : INT_MAX;
    while (*text) {
        print_wrapped_line(&text, max_width, style);
        putchar('\n');
    }
}

struct column_layout {
    const char *name;
    const char *remaining_text; /* the part of the current cell that is not printed yet */
    size_t index;
    int width;
    int min_width; /* if less is available, the column moves to the next block */
    bool is_numeric;
};

static struct column_layout measure_column(const struct table *table, size_t column_index) {
    const char *name = table->columns.items[column_index];
    struct column_layout column = {
        .name = name,
        .remaining_text = name,
        .index = column_index,
        .width = get_text_width(name),
        .min_width = is_prose_column(table, column_index) ? MIN_PROSE_WIDTH : MIN_NAME_WIDTH,
        .is_numeric = is_numeric_column(table, column_index),
    };
    for (size_t i = 0; i < table->row_count; i++) {
        const int cell_width = get_text_width(table_get_cell(table, i, column_index));
        if (cell_width > column.width)
            column.width = cell_width;
    }
    if (column.width < column.min_width)
        column.min_width = column.width;
    return column;
}

/* Prints each column's `remaining_text`. A cell that is too wide continues on the next line. */
static void print_row(struct column_layout *columns, size_t column_count) {
    bool has_remaining_text = true;
    while (has_remaining_text) {
        int pending_space_count = 0; /* deferred, so that no line has trailing spaces */
        has_remaining_text = false;
        FOR_EACH_IN_ARRAY (column, columns, column_count) {
            int right_padding = column->width;
            if (*column->remaining_text) {
                const int text_width = get_text_width(column->remaining_text);
                int left_padding = 0;
                if (column->is_numeric && text_width < column->width)
                    left_padding = column->width - text_width;
                printf("%*s", pending_space_count + left_padding, "");
                pending_space_count = 0;
                const char *style = get_cell_style(column->name, column->remaining_text);
                right_padding -= left_padding +
                                 print_wrapped_line(&column->remaining_text, column->width, style);
            }
            pending_space_count += right_padding + COLUMN_GAP;
            if (*column->remaining_text)
                has_remaining_text = true;
        }
        putchar('\n');
    }
}

/* Repeatedly narrows the column with the largest ratio of `width` to `min_width`, until the columns
 * fit in `max_width`. */
static void shrink_columns(struct column_layout *columns, size_t column_count, int max_width) {
    int total_width = -COLUMN_GAP;
    FOR_EACH_IN_ARRAY (column, columns, column_count)
        total_width += column->width + COLUMN_GAP;
    for (; total_width > max_width; total_width--) {
        struct column_layout *widest_column = columns;
        FOR_EACH_IN_ARRAY (column, columns, column_count)
            if (column->width * widest_column->min_width > widest_column->width * column->min_width)
                widest_column = column;
        widest_column->width--;
    }
}

/* The first `key_count` columns are repeated from an earlier block to identify each row. If there
 * are such columns, a row whose other cells are all empty is omitted. */
static void print_block(const struct table *table, struct column_layout *columns,
                        size_t column_count, size_t key_count) {
    print_row(columns, column_count);
    for (size_t row_index = 0; row_index < table->row_count; row_index++) {
        bool has_content = key_count == 0;
        for (size_t i = 0; i < column_count; i++) {
            const char *cell = table_get_cell(table, row_index, columns[i].index);
            columns[i].remaining_text = strings_equal(columns[i].name, "subject")
                                            ? truncate_text(cell, columns[i].width)
                                            : cell;
            if (i >= key_count && *cell)
                has_content = true;
        }
        if (has_content)
            print_row(columns, column_count);
    }
}

static bool is_key_column(const struct table *table, size_t column_index) {
    static const char *const names[] = {"workload", "nodes", "engine", "commit", "measure"};
    return column_index == 0 ||
           find_word(names, COUNT_OF(names), table->columns.items[column_index]) < COUNT_OF(names);
}

/* Columns that do not fit in `max_width` go in further blocks, which repeat the key columns. */
static void print_table_in_blocks(const struct table *table, int max_width) {
    struct column_layout *columns = allocate_array(table->columns.count, sizeof *columns);
    for (size_t next_index = 0; next_index < table->columns.count;) {
        size_t column_count = 0, key_count = 0;
        int total_width = -COLUMN_GAP;
        for (size_t i = 0; i < table->columns.count; i++) {
            const bool is_printed = i < next_index;
            if (is_printed && !is_key_column(table, i))
                continue;
            columns[column_count] = measure_column(table, i);
            total_width += columns[column_count].min_width + COLUMN_GAP;
            if (total_width > max_width && column_count > key_count)
                break;
            if (is_printed)
                key_count++;
            column_count++;
        }
        if (next_index > 0)
            putchar('\n');
        next_index = columns[column_count - 1].index + 1;
        shrink_columns(columns, column_count, max_width);
        print_block(table, columns, column_count, key_count);
    }
    free(columns);
}

/* In a file or a pipe each row stays on one line, so that a program can parse it. */
void print_table(const struct table *table) {
    print_table_in_blocks(table, isatty(STDOUT_FILENO) ? DEFAULT_LINE_WIDTH : INT_MAX);
}

static int estimate_wrapped_line_count(const char *line) {
    return 1 + get_text_width(line) / get_terminal_width(stdout, DEFAULT_LINE_WIDTH);
}

/* If `is_limited`, indented lines are printed only while the total stays within MAX_LINE_COUNT.
 * Lines that are not indented are always printed. */
static void print_details(const char *text, bool is_limited) {
    constexpr int MAX_LINE_COUNT = 13;
    struct strings lines = {0};
    strings_split(&lines, text, "\n");
    int line_count = 0;
    FOR_EACH (line, lines)
        if (**line != ' ')
            line_count += estimate_wrapped_line_count(*line);
    FOR_EACH (line, lines) {
        if (is_limited && **line == ' ') {
            line_count += estimate_wrapped_line_count(*line);
            if (line_count > MAX_LINE_COUNT)
                continue;
        }
        print_prose(*line, STYLE_NONE);
    }
    strings_free(&lines);
}

/* Prints the heading of `section` and its first `row_count` rows. */
static void print_section(const struct section *section, size_t row_count) {
    struct table table = section->table;
    const char *row_note = "";
    if (row_count < table.row_count)
        row_note = arena_format(" (%zu of %zu rows)", row_count, table.row_count);
    table.row_count = row_count;
    putchar('\n');
    print_prose(arena_format("%s%s. %s", section->title, row_note, section->caption), STYLE_NONE);
    print_table_in_blocks(&table, DEFAULT_LINE_WIDTH);
}

/* Prints the sections in reverse order, because a terminal shows the end of the output. */
void print_document(const struct document *document, const char *directory, bool shows_all) {
    bool has_omitted_rows = false;
    print_prose(document->title, STYLE_NONE);
    for (size_t i = document->sections.count; i-- > 0;) {
        const struct section *section = &document->sections.items[i];
        if (shows_all) {
            if (section->level != LEVEL_DIGEST)
                print_section(section, section->table.row_count);
        } else if (section->level == LEVEL_DETAIL) {
            has_omitted_rows = true;
        } else if (section->max_summary_rows > 0 &&
                   section->max_summary_rows < section->table.row_count) {
            has_omitted_rows = true;
            print_section(section, section->max_summary_rows);
        } else {
            print_section(section, section->table.row_count);
        }
    }
    if (has_omitted_rows)
        printf("For every row: wgbench report --all %s\n", quote_for_shell(directory));
    putchar('\n');
    print_details(document->details, document->has_limited_summary && !shows_all);
}

static const char *get_results_style(const struct results *results) {
    const int exit_status = get_exit_status(results);
    if (exit_status == EXIT_FINDING)
        return STYLE_RED;
    if (exit_status == EXIT_ERROR)
        return STYLE_YELLOW;
    return results->kind->is_pass_or_fail ? STYLE_GREEN : STYLE_BOLD;
}

void print_verdict(const struct document *document, const struct results *results) {
    print_prose(document->cause, STYLE_NONE);
    print_prose(document->verdict, get_results_style(results));
}
