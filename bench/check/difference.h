/* Describes the differences between an engine's actual results and the expected results. */
#ifndef DIFFERENCE_H
#define DIFFERENCE_H

#include "check/batch.h"

/* Returns one line that locates the failure, such as "wrong answer at operation 3 (line 21)". */
const char *summarize_failure(const struct workload *workload, const struct sample *sample);

/* Returns a line for each of the first missing or extra nodes, with the reason; or for a crash, the
 * first lines of the worker's error output. Each line starts with `line_prefix`. */
const char *explain_failure(const struct engine_under_test *target, const struct workload *workload,
                            const struct sample *sample, const char *line_prefix);

/* Returns the name index of a node whose actual result is not the expected one, or NO_INDEX. */
uint32_t find_differing_name(const struct engine_under_test *target,
                             const struct expected_results *expected, const struct sample *sample);

/* Formats the actual results of the failing operation with the short names of trace_listing.h. Sets
 * `*differing_nodes` to the nodes whose results are not the expected ones. */
const char *format_actual_changes(const struct engine_under_test *target,
                                  const struct workload *workload, const struct sample *sample,
                                  const char **differing_nodes);

#endif
