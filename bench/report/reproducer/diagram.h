/* Draws a small trace as an SVG diagram. */
#ifndef DIAGRAM_H
#define DIAGRAM_H

#include "workloads/expected_results.h"

/* Draws a column of nodes for each operation, and an arrow for each dependence. Highlights the
 * nodes in `highlighted_names`, which holds short names with a space before and after each. */
void draw_trace(FILE *file, const struct workload *workload,
                const struct expected_results *expected, const char *highlighted_names);

#endif
