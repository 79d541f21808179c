/* Describes findings: wrong answers, crashes and costs that grow too fast. */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "report/render/html.h"
#include "workloads/expected_results.h"

void describe_findings(struct document *document, const struct results *results);

/* Appends the first failure to the verdict, or else the first finding. `results->findings` must
 * not be empty. */
void start_verdict_with_finding(struct document *document, const struct results *results);

/* Loads the trace of `finding` and sets `*expected`. Both are zeroed if the trace file does not
 * exist. The caller frees both. */
struct workload load_finding_trace(const struct results *results, const struct finding *finding,
                                   struct expected_results *expected);

/* Returns a table with each operation and its expected result. The row of `failed_operation_index`,
 * which may be NaN, also shows `actual_changes`. */
struct table create_trace_table(const struct workload *workload,
                                const struct expected_results *expected,
                                double failed_operation_index, const char *actual_changes);

/* Generates NAME.c for each failure, and NAME.cpp if LLVM's graph supports the trace. If `page` is
 * null, writes them beside NAME.trace; otherwise writes them into `page`. Defined in
 * finding_tests.c. */
void write_finding_tests(struct page *page, const struct results *results);

#endif
