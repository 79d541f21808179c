/* Writes the elements of an HTML page. These functions escape every text argument. */
#ifndef HTML_H
#define HTML_H

#include "report/render/document.h"

/* The article for one results directory. An HTML file may contain several. */
struct page {
    FILE *body;
    size_t article_number;         /* starts at 1; makes element ids unique in the file */
    const char *output_directory;  /* contains report.html; the base of relative links */
    struct strings headings;       /* for the table of contents */
    struct strings view_labels;    /* the labels of the workloads that have a collapsible view */
    struct strings anchored_views; /* the labels whose link target has been written */
};

/* Write the start and the end of the HTML file, with the embedded page.css and page.js. */
void write_html_prologue(FILE *file, const char *title);
void write_html_epilogue(FILE *file);

/* Returns the HTML entity for `character`, or null if it needs no escaping. */
const char *get_html_entity(char character);

void write_html_text(FILE *file, const char *text);

/* `class_name` may be null. */
void write_html_element(FILE *file, const char *tag, const char *class_name, const char *text);

/* Writes `text`, and links each workload label in it to the workload's view. */
void write_linked_text(FILE *file, const struct page *page, const char *text);

/* Writes `text` as a collapsed, preformatted block with the heading `name` and `summary`. */
void write_html_listing(const struct page *page, const char *name, const char *summary,
                        const char *text);

void write_html_heading(struct page *page, const char *title, const char *caption);
void write_table_of_contents(FILE *file, const struct page *page);

/* Links each cell of the column "workload" to the workload's view. */
void write_html_table(const struct page *page, const struct table *table);

/* A view is collapsed until the reader opens it or follows a link to it. */
void begin_view(struct page *page, const char *label, const char *summary);
void end_view(const struct page *page);

#endif
