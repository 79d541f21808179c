/* Reads and writes workloads as trace files. Errors are logged with their path and line number. */
#ifndef TRACE_FILE_H
#define TRACE_FILE_H

#include "workloads/expected_results.h"

enum load_status : unsigned { LOAD_COMPLETE, LOAD_TRUNCATED, LOAD_MALFORMED, LOAD_FAILED };

/* After LOAD_TRUNCATED the workload holds the complete operations before the truncation. */
[[nodiscard]] enum load_status read_trace(FILE *file, const char *path, bool is_strict,
                                          struct workload *workload);

/* Exits if the trace is unreadable or malformed. A truncated trace is accepted, with a warning. */
struct workload load_trace(const char *path);

/* Logs the first operation that violates the contract, and returns whether there is one. */
bool report_invalid_operation(const struct workload *workload,
                              const struct expected_results *expected, const char *path);

/* Truncates `workload` before its first invalid operation, and returns its expected results. */
struct expected_results drop_invalid_operations(struct workload *workload, const char *path);

/* Loads a trace, sets `expects_rejection` on each invalid operation, and fills in `expected`. */
struct workload load_trace_with_rejections(const char *path, struct expected_results *expected);

/* LLVM cannot read forget operations, so unless `keep_forgets` is set they are written only if a
 * forgotten name is used again. */
void write_trace(FILE *file, const struct workload *workload, bool keep_forgets);

/* Exits unless both `path` and its names file can be created. An existing names file would
 * mislabel the nodes of a new trace, even of one that has no names. */
void check_new_trace(const char *path);

/* Creates `path`, with every forget, and its names file if the workload has symbols. Replaces no
 * file. The names are written first, so that a trace never exists without them. */
void save_trace(const char *path, const struct workload *workload);

/* Saves DIRECTORY/finding-N.trace for the first unused N, and returns "finding-N". */
const char *save_finding_trace(const char *directory, const struct workload *workload);

#endif
