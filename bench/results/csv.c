/* Implements the CSV writer and reader, which share the rules for escaping text. */
#include "results/csv.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr size_t NUMBER_BUFFER_SIZE = 400; /* enough for DBL_MAX in fixed-point notation */

static bool is_formula(const char *text) {
    char *end;
    strtod(text, &end);
    return *end && *text && strchr("=+-@", *text);
}

/* Whether the first `length` letters of `text` can be part of a number, a time or a date. */
static bool is_value_keyword(const char *text, size_t length) {
    static const char *const keywords[] = {
        "e",    "am",   "pm",     "january",   "february", "march",    "april",   "may",
        "june", "july", "august", "september", "october",  "november", "december"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        const bool is_long_enough = length >= 3 || length == strlen(keywords[i]);
        if (is_long_enough && strncasecmp(text, keywords[i], length) == 0)
            return true;
    }
    return false;
}

/* Whether a spreadsheet would convert `text`, as it does 007, 1.10, 1e5, 3-4, mar1, 5% and true. */
static bool is_convertible_value(const char *text) {
    if (!strpbrk(text, "0123456789"))
        return strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0;
    while (*text) {
        size_t letter_count = 0;
        while (isalpha((unsigned char)text[letter_count]))
            letter_count++;
        if (letter_count > 0 && !is_value_keyword(text, letter_count))
            return false;
        text += letter_count > 0 ? letter_count : 1;
    }
    return true;
}

static bool is_text_column(const struct column *column) {
    return column->type == CELL_TEXT || column->type == CELL_NAME;
}

static bool has_column(const struct csv_format *format, const struct column *column) {
    return !column->file_mask || column->file_mask & format->file_bit;
}

/* Skips leading apostrophes, so that a text that starts with one is read back unchanged. */
static bool needs_escape(const struct csv_format *format, const struct column *column,
                         const char *text) {
    const char *content = text + strspn(text, "' ");
    if (is_formula(content))
        return true;
    return column->type == CELL_NAME && !format->escapes_only_formulas &&
           is_convertible_value(content);
}

static void write_text_cell(FILE *file, const char *text, bool is_escaped) {
    const bool needs_quotes = strpbrk(text, ",\";") || *text == ' ' || has_suffix(text, " ");
    if (needs_quotes)
        putc('"', file);
    if (is_escaped)
        putc('\'', file);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', file);
        putc(*text, file);
    }
    if (needs_quotes)
        putc('"', file);
}

/* Returns `buffer` for a number, and an existing string for any other cell. */
static const char *get_cell_text(const struct column *column, const void *record,
                                 char buffer[NUMBER_BUFFER_SIZE]) {
    const void *field = (const char *)record + column->offset;
    if (column->has_value && !column->has_value(record))
        return "";
    if (is_text_column(column))
        return *(const char *const *)field;
    if (column->type == CELL_ENUM)
        return column->words[*(const unsigned *)field];
    if (column->type == CELL_BOOL)
        return column->words[*(const bool *)field ? 1 : 0];
    const double number = *(const double *)field;
    if (!isfinite(number) && column->decimals != GNUPLOT_PRECISION)
        return "";
    if (column->decimals < 0)
        snprintf(buffer, NUMBER_BUFFER_SIZE, "%g", number);
    else
        snprintf(buffer, NUMBER_BUFFER_SIZE, "%.*f", column->decimals, number);
    return buffer;
}

const char *format_cell(const struct column *column, const void *record) {
    char buffer[NUMBER_BUFFER_SIZE];
    return arena_format("%s", get_cell_text(column, record, buffer));
}

void csv_write_row(FILE *file, const struct csv_format *format, const void *record) {
    char buffer[NUMBER_BUFFER_SIZE];
    for (size_t i = 0; i < format->column_count; i++) {
        const struct column *column = &format->columns[i];
        if (!has_column(format, column) || column->is_obsolete)
            continue;
        if (i > 0)
            putc(',', file);
        const char *text = record ? get_cell_text(column, record, buffer) : column->name;
        if (is_text_column(column))
            write_text_cell(file, text, needs_escape(format, column, text));
        else
            fputs(text, file);
    }
    putc('\n', file);
}

void csv_write(const char *directory, const char *name, struct csv_format format,
               const void *records, size_t record_count) {
    struct output_file output = output_open(directory, name);
    csv_write_row(output.file, &format, nullptr);
    for (size_t i = 0; i < record_count; i++)
        csv_write_row(output.file, &format, (const char *)records + i * format.record_size);
    output_close(&output);
}

/* Records the error "PATH:LINE: expected ...", unless `reader` already has an error. */
PRINTF_LIKE(2, 3)
static void set_parse_error(struct csv_reader *reader, const char *pattern, ...) {
    if (reader->error)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    char *cause = format_string_va(pattern, arguments);
    va_end(arguments);
    const size_t line_number = reader->line_number > 0 ? reader->line_number : 1;
    reader->error = arena_format("%s:%zu: expected %s", reader->path, line_number, cause);
    free(cause);
}

/* Copies the quoted cell at the cursor to `output`, without its quotes. Returns its length. */
static size_t unquote_cell(struct csv_reader *reader, char *output) {
    size_t length = 0;
    for (reader->cursor++;; reader->cursor++) {
        if (*reader->cursor == '"') {
            reader->cursor++;
            if (*reader->cursor != '"') /* two quotes in a row are one literal quote */
                break;
        }
        if (!*reader->cursor) {
            set_parse_error(reader, "a closing quote, found the end of the file");
            return 0;
        }
        output[length++] = *reader->cursor;
    }
    reader->cursor += strspn(reader->cursor, " ");
    if (!strchr(reader->terminators, *reader->cursor))
        set_parse_error(reader, "the end of the cell after a closing quote, found '%c'",
                        *reader->cursor);
    return length;
}

/* Adds the next cell to `reader->cells`. Returns the cell's terminator, because the null byte that
 * ends the cell may overwrite it in the text. */
static char read_cell(struct csv_reader *reader) {
    reader->cursor += strspn(reader->cursor, " ");
    char *const start = reader->cursor;
    size_t length;
    if (*start == '"') {
        length = unquote_cell(reader, start);
    } else {
        length = strcspn(start, reader->terminators);
        reader->cursor += length;
        while (length > 0 && start[length - 1] == ' ')
            length--;
    }
    const char terminator = *reader->cursor;
    if (terminator != '\0')
        reader->cursor++;
    start[length] = '\0';
    LIST_ADD(reader->cells, sanitize_text(start));
    return terminator;
}

/* Splits the next non-empty row into `reader->cells`. Returns false at the end or on an error. */
static bool read_cells(struct csv_reader *reader) {
    bool is_empty = true;
    while (is_empty && !reader->error && *reader->cursor) {
        char terminator;
        reader->line_number++;
        reader->cells.count = 0;
        do {
            terminator = read_cell(reader);
            if (*reader->cells.items[reader->cells.count - 1])
                is_empty = false;
        } while (terminator == reader->terminators[0]);
        if (terminator == '\r' && *reader->cursor == '\n')
            reader->cursor++;
    }
    return !is_empty && !reader->error;
}

/* Returns `reader->header_cell_count` if the header has no cell `name`. */
static size_t find_header_cell(const struct csv_reader *reader, const char *name) {
    size_t index = 0;
    while (index < reader->header_cell_count && strcasecmp(reader->cells.items[index], name) != 0)
        index++;
    return index;
}

static void read_header(struct csv_reader *reader) {
    const struct csv_format *format = &reader->format;
    reader->header_cell_count = read_cells(reader) ? reader->cells.count : 0;
    for (size_t i = 0; i < format->column_count; i++) {
        const struct column *column = &format->columns[i];
        struct column_source *source = &reader->sources[i];
        *source = (struct column_source){reader->header_cell_count, ""};
        if (!has_column(format, column))
            continue;
        source->cell_index = find_header_cell(reader, column->name);
        if (source->cell_index == reader->header_cell_count && !column->is_optional)
            set_parse_error(reader, "a header row with the column '%s', found none", column->name);
    }
}

struct csv_reader csv_open(const char *directory, const char *name, struct csv_format format) {
    struct csv_reader reader = {format, arena_format("%s/%s", directory, name),
                                .terminators = ",\r\n"};
    if (!is_regular_file(reader.path)) {
        reader.error = arena_format("%s is missing", reader.path);
        return reader;
    }
    size_t file_size;
    reader.text = read_file(reader.path, &file_size);
    reader.cursor = skip_byte_order_mark(reader.text);
    reader.sources = allocate_array(format.column_count, sizeof *reader.sources);
    const char *separator = strpbrk(reader.cursor, ",;\t"); /* no column name contains these */
    if (separator)
        reader.terminators[0] = *separator;
    if (file_size == 0)
        set_parse_error(&reader, "a header row, found an empty file");
    if (strlen(reader.text) < file_size)
        set_parse_error(&reader, "UTF-8 text, found UTF-16 or binary data");
    read_header(&reader);
    return reader;
}

const char *parse_cell(const struct column *column, const char *text, void *record) {
    void *field = (char *)record + column->offset;
    if (is_text_column(column)) {
        *(const char **)field = text;
        return nullptr;
    }
    if (column->type == CELL_NUMBER) {
        char *end;
        const double number = strtod(text, &end);
        if (*text)
            *(double *)field = number;
        return *end || !isfinite(number) ? "a number" : nullptr;
    }
    if (column->legacy_word && strings_equal(text, column->legacy_word))
        text = column->current_word;
    const size_t index = find_word(column->words, column->word_count, text);
    if (index == column->word_count)
        return join_words(column->words, column->word_count, " or ");
    if (column->type == CELL_BOOL)
        *(bool *)field = index != 0;
    else
        *(unsigned *)field = (unsigned)index;
    return nullptr;
}

/* Replaces a decimal comma in `text` with a point, and rejects thousands separators. */
static void normalize_decimal_mark(struct csv_reader *reader, const struct column *column,
                                   char *text) {
    char *mark = strpbrk(text, ".,");
    if (!mark)
        return;
    const bool has_second_mark = strpbrk(mark + 1, ".,") != nullptr;
    const bool differs_from_file = reader->decimal_mark && reader->decimal_mark != *mark;
    /* In a file that a spreadsheet saved, "1.000" may mean 1000 if wgbench writes the column with
     * fewer than three decimals. */
    const bool is_native_format = *mark == '.' && reader->terminators[0] == ',';
    const bool is_ambiguous =
        !is_native_format && column->decimals >= 0 && column->decimals < 3 && strlen(mark + 1) == 3;
    if (has_second_mark || differs_from_file || is_ambiguous)
        set_parse_error(reader,
                        "a plain number in the column %s, found '%s'; save the file without "
                        "thousands separators",
                        column->name, text);
    reader->decimal_mark = *mark;
    *mark = '.';
}

/* Returns the unescaped text of `cell` in memory that outlives `reader`. */
static const char *copy_text_cell(struct csv_reader *reader, size_t column_index,
                                  const char *cell) {
    struct column_source *source = &reader->sources[column_index];
    if (*cell == '\'' &&
        needs_escape(&reader->format, &reader->format.columns[column_index], cell + 1))
        cell++;
    if (!strings_equal(source->previous_text, cell))
        source->previous_text = arena_format("%s", cell);
    return source->previous_text;
}

bool csv_read_row(struct csv_reader *reader, void *record) {
    if (!read_cells(reader))
        return false;
    if (reader->cells.count != reader->header_cell_count) {
        const bool has_extra_cells = reader->cells.count > reader->header_cell_count;
        set_parse_error(reader, "%zu cells, found %zu%s", reader->header_cell_count,
                        reader->cells.count,
                        has_extra_cells ? "; are there decimal commas without quotes?" : "");
    }
    for (size_t i = 0; i < reader->format.column_count && !reader->error; i++) {
        const struct column *column = &reader->format.columns[i];
        const size_t cell_index = reader->sources[i].cell_index;
        if (cell_index == reader->header_cell_count)
            continue;
        char *cell = reader->cells.items[cell_index];
        if (column->type == CELL_NUMBER)
            normalize_decimal_mark(reader, column, cell);
        const char *text = is_text_column(column) ? copy_text_cell(reader, i, cell) : cell;
        const char *expected = parse_cell(column, text, record);
        if (expected)
            set_parse_error(reader, "%s in the column %s, found '%s'", expected, column->name,
                            text);
    }
    reader->row_count++;
    return !reader->error;
}

const char *csv_close(struct csv_reader *reader) {
    free(reader->cells.items);
    free(reader->sources);
    free(reader->text);
    return reader->error;
}
