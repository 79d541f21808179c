/* Shows each workload's samples on a page. */
#ifndef SAMPLE_VIEWS_H
#define SAMPLE_VIEWS_H

#include "report/render/html.h"

/* Adds to `labels` each workload that has samples, a timeout or a failure. */
void list_sampled_workloads(const struct results *results, struct strings *labels);

/* Writes a collapsible view for each workload that list_sampled_workloads lists. */
void write_sample_views(struct page *page, const struct results *results);

#endif
