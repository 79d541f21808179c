/* Writes a document as Markdown that fits in a GitHub comment, whose limit is 65,536 characters. */
#include "report/render/document.h"
#include "report/render/html.h"
#include "support/files.h"

#include <string.h>

/* The file offset, in bytes, at which each part of the document is truncated. */
constexpr long MAX_TITLE_OFFSET = 5000;
constexpr long MAX_VERDICT_OFFSET = 10000;
constexpr long MAX_PROSE_OFFSET = 20000;
constexpr long MAX_ROW_OFFSET = 55000;
constexpr long MAX_TEXT_OFFSET = 60000;
constexpr long MAX_COMMAND_OFFSET = 65000;

/* Returns the number of bytes written. */
static int write_escaped_byte(FILE *file, char byte) {
    if (byte == '\n')
        return fprintf(file, "\n\n");
    const char *entity = get_html_entity(byte);
    if (entity)
        return fprintf(file, "%s", entity);
    return fprintf(file, "%s%c", strchr("\\`*_[]|~$#!@", byte) ? "\\" : "", byte);
}

/* Writes `markup` verbatim and then `text` escaped. Truncates `text` at the first character
 * boundary at or after the file offset `max_offset`. */
static void write_markdown_text(FILE *file, const char *markup, const char *text, long max_offset) {
    fputs(markup, file);
    long remaining_bytes = max_offset - ftell(file);
    for (; *text && (remaining_bytes > 0 || is_continuation_byte(*text)); text++)
        remaining_bytes -= write_escaped_byte(file, *text);
    if (*text)
        fputs("…", file);
}

static void write_markdown_cell(FILE *file, size_t column_index, const char *text) {
    write_markdown_text(file, column_index == 0 ? "\n| " : " | ", text, MAX_TEXT_OFFSET);
}

static void write_markdown_table(FILE *file, const struct table *table) {
    fputs("\n", file);
    if (ftell(file) >= MAX_ROW_OFFSET)
        return;
    for (size_t i = 0; i < table->columns.count; i++)
        write_markdown_cell(file, i, table->columns.items[i]);
    fputs(" |\n|", file);
    for (size_t i = 0; i < table->columns.count; i++)
        fputs(is_numeric_column(table, i) ? "--:|" : "---|", file);
    for (size_t row_index = 0; row_index < table->row_count && ftell(file) < MAX_ROW_OFFSET;
         row_index++) {
        for (size_t i = 0; i < table->columns.count; i++)
            write_markdown_cell(file, i, table_get_cell(table, row_index, i));
        fputs(" |", file);
    }
}

/* A section of LEVEL_DETAIL is collapsed. The blank lines inside its HTML tags make GitHub parse
 * the content as Markdown, so it needs no other escaping. */
static void write_markdown_section(FILE *file, const struct section *section) {
    if (ftell(file) >= MAX_ROW_OFFSET)
        return;
    const bool is_collapsed = section->level == LEVEL_DETAIL;
    write_markdown_text(file, is_collapsed ? "\n\n<details><summary>\n\n" : "\n\n#### ",
                        section->title, MAX_TEXT_OFFSET);
    write_markdown_text(file, is_collapsed ? "\n\n</summary>\n\n" : "\n\n", section->caption,
                        MAX_TEXT_OFFSET);
    write_markdown_table(file, &section->table);
    if (is_collapsed)
        fputs("\n\n</details>", file);
}

void write_markdown(const struct document *document, const char *directory, const char *name) {
    struct output_file output = output_open(directory, name);
    FILE *file = output.file;
    write_markdown_text(file, "### ", document->title, MAX_TITLE_OFFSET);
    write_markdown_text(file, "\n\n", document->verdict, MAX_VERDICT_OFFSET);
    if (*document->cause)
        write_markdown_text(file, "\n\n", document->cause, MAX_PROSE_OFFSET);
    if (*document->details)
        write_markdown_text(file, "\n\n", document->details, MAX_PROSE_OFFSET);
    FOR_EACH (section, document->sections)
        if (section->level != LEVEL_DETAIL)
            write_markdown_section(file, section);
    FOR_EACH (section, document->sections)
        if (section->level == LEVEL_DETAIL)
            write_markdown_section(file, section);
    if (ftell(file) >= MAX_ROW_OFFSET)
        fputs("\n\nMore rows would exceed the size limit of a comment. All are in report.html.",
              file);
    if (document->footnote) {
        write_markdown_text(file, "\n\n<details><summary>How it was measured</summary>\n\n",
                            document->footnote, MAX_TEXT_OFFSET);
        if (ftell(file) + (long)strlen(document->command) < MAX_COMMAND_OFFSET)
            fprintf(file, " To repeat it:\n\n    %s", document->command); /* indented as code */
        fputs("\n\n</details>", file);
    }
    fputs("\n", file);
    output_close(&output);
}
