/* Presents a timeline as a document and as charts. */
#ifndef REPORT_TIMELINE_H
#define REPORT_TIMELINE_H

#include "report/render/html.h"

void describe_timeline(struct document *document, const struct results *results);

/* These two are defined in timeline_charts.c. */
void write_overall_charts(struct page *page, const struct results *timeline);
void write_workload_charts(struct page *page, const struct results *timeline);

#endif
