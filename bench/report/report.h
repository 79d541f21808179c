/* Selects the text, plots and page content for each kind of results. */
#ifndef REPORT_H
#define REPORT_H

#include "report/plots.h"
#include "report/render/html.h"

typedef void describe_function(struct document *document, const struct results *results);
typedef void page_function(struct page *page, const struct results *results);

/* The presentation of one kind of results. */
struct report_kind {
    const struct result_kind *result_kind;
    describe_function *describe;
    const struct plot_spec *plots; /* terminated by an entry without a name; may be null */
    page_function *write_overview; /* writes content above the page's tables; may be null */
    page_function *write_details;  /* writes content below the page's tables; may be null */
};

describe_function describe_run, describe_comparison, describe_hunt, describe_bisection,
    describe_check;

const struct report_kind *get_report_kind(const struct results *results);

/* The caller frees the document with document_free. */
struct document describe_results(const struct results *results);

/* Writes report.html and the plots to `directory`, and prints the page's path. If `count` is above
 * 1, the plots of each element of `results` go in a numbered subdirectory. Returns whether every
 * plot was drawn. */
bool write_page(const struct results *results, size_t count, const char *directory);

#endif
