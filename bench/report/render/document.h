/* Defines the format-independent content of a report: a verdict, its cause, and tables. The text,
 * Markdown and HTML writers all render a document. */
#ifndef DOCUMENT_H
#define DOCUMENT_H

#include "report/render/table.h"
#include "results/directory.h"

/* Selects the outputs that include a section. The summary is the default terminal output. */
enum section_level : unsigned {
    LEVEL_SUMMARY,
    LEVEL_DIGEST, /* only in the summary and in Markdown; a LEVEL_DETAIL section has the same data
                   */
    LEVEL_DETAIL
};

struct section {
    const char *title, *caption;
    struct table table;
    const char *diagram_svg; /* shown only in HTML; may be null */
    size_t max_summary_rows; /* 0 for no limit */
    enum section_level level;
};

struct document {
    const char *title;
    char *verdict, *cause;          /* one or two sentences each; `cause` may be empty */
    char *details;                  /* further details, in a few lines */
    LIST(struct section) sections;  /* in order of decreasing importance */
    bool has_limited_summary;       /* the summary must fit on one screen */
    bool shows_regression;          /* highlights the banner even if the exit status is 0 */
    const char *footnote, *command; /* the measuring conditions and the command line; or null */
};

void document_free(struct document *document);

/* Takes ownership of `table` and drops its empty columns. If none remains, adds no section and
 * returns a dummy. The returned pointer is valid until the next section is added. */
struct section *add_section(struct document *document, const char *title, const char *caption,
                            struct table table);

void print_table(const struct table *table);

/* Prints the summary or, with `shows_all`, every row of the results in `directory`. The cause and
 * the verdict are left to print_verdict. */
void print_document(const struct document *document, const char *directory, bool shows_all);
void print_verdict(const struct document *document, const struct results *results);

void write_markdown(const struct document *document, const char *directory, const char *name);

#endif
