/* Reads and writes arrays of records as RFC 4180 files. Text that a spreadsheet would evaluate or
 * convert is escaped with a leading apostrophe, which the reader removes. */
#ifndef CSV_H
#define CSV_H

#include "support/files.h"

enum cell_type : unsigned {
    CELL_TEXT,   /* a `const char *`; escaped if it looks like a formula */
    CELL_NAME,   /* a `const char *`; also escaped if it looks like a number or a date */
    CELL_NUMBER, /* a double; NaN is an empty cell */
    CELL_ENUM,   /* an unsigned enum, which is an index into `words` */
    CELL_BOOL    /* a bool; `words` has the text for false and for true */
};

/* Special values of `decimals`. Both print with %g. GNUPLOT_PRECISION also writes "nan" instead of
 * an empty cell, as gnuplot requires. */
constexpr int GNUPLOT_PRECISION = -1;
constexpr int SIX_SIGNIFICANT_DIGITS = -2;

struct column {
    const char *name;
    size_t offset;
    enum cell_type type;
    int decimals;
    const char *const *words;
    size_t word_count;
    const char *legacy_word, *current_word; /* `legacy_word` is read as `current_word`; or null */
    bool (*has_value)(const void *record);  /* if it returns false, the cell is empty; or null */
    unsigned file_mask; /* the `file_bit` of each format that has this column; 0 for all */
    bool is_optional;   /* the reader accepts a file without this column */
    bool is_obsolete;   /* read from older files, but never written */
};

/* Initializers for an array of columns. Define RECORD as the record's type before using them. */
#define CELL(title, field, cell_type) \
    .name = (title), .offset = offsetof(RECORD, field), .type = (cell_type)
#define TEXT(title, field) CELL(title, field, CELL_TEXT)
#define NAME(title, field) CELL(title, field, CELL_NAME)
#define NUMBER(title, field, digits) CELL(title, field, CELL_NUMBER), .decimals = (digits)
#define CSV_FORMAT(table) ((struct csv_format){(table), COUNT_OF(table), sizeof(RECORD), 0, false})

struct csv_format {
    const struct column *columns;
    size_t column_count, record_size;
    unsigned file_bit;          /* tested against each column's `file_mask` */
    bool escapes_only_formulas; /* CELL_NAME is treated as CELL_TEXT */
};

/* Returns the text of the cell for `column`, without escaping or quotes. */
const char *format_cell(const struct column *column, const void *record);

/* Parses `text` into the field of `record` for `column`. A text field stores the pointer `text`
 * itself. Returns null or, if `text` is invalid, a description of the expected value. */
[[nodiscard]] const char *parse_cell(const struct column *column, const char *text, void *record);

/* Writes the header row if `record` is null. */
void csv_write_row(FILE *file, const struct csv_format *format, const void *record);

void csv_write(const char *directory, const char *name, struct csv_format format,
               const void *records, size_t record_count);

/* Also accepts the files that spreadsheets save: with commas, semicolons or tabs as separators, and
 * with decimal points or decimal commas. */
struct csv_reader {
    struct csv_format format;
    const char *path, *error;
    char *text, *cursor;
    char terminators[4]; /* the characters that end a cell: the separator, CR and LF */
    char decimal_mark;   /* 0 until a number with a decimal mark has been read */
    size_t line_number, row_count, header_cell_count;
    LIST(char *) cells; /* of the current row; they point into `text` */
    struct column_source {
        size_t cell_index;         /* `header_cell_count` if the file does not have the column */
        const char *previous_text; /* reused if the next row has the same text, to save memory */
    } *sources;                    /* one for each column of `format` */
};

struct csv_reader csv_open(const char *directory, const char *name, struct csv_format format);

/* Sets the fields of `record` for which the next row has cells. Returns false at the end of the
 * file or after an error. */
bool csv_read_row(struct csv_reader *reader, void *record);

/* Returns null, or the location and the cause of the first error. */
[[nodiscard]] const char *csv_close(struct csv_reader *reader);

#endif
