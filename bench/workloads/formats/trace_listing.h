/* Formats small traces for display. Nodes get the short names a, b, c and so on, in order of
 * appearance. */
#ifndef TRACE_LISTING_H
#define TRACE_LISTING_H

#include "workloads/expected_results.h"

/* A report omits the diagram or the listing of a trace that exceeds the respective limit. */
constexpr int MAX_DRAWN_NODES = 24;
constexpr int MAX_LISTED_OPERATIONS = 40;

/* Returns "a" to "z", then "a1" and so on; "?" for NO_INDEX. */
const char *format_short_name(uint32_t name_index);

/* The inverse of format_short_name. Returns NO_INDEX if `text` is not a short name. */
uint32_t parse_short_name(const char *text);

/* Returns text such as "fail a", or "emit a -> b, c; d" for an emit of two groups. */
const char *format_operation(const struct workload *workload,
                             const struct expected_results *expected, uint32_t operation_index);

struct name_list {
    uint32_t *items;
    size_t count, capacity;
};

/* Returns the names that an operation must report as failed if `is_failed`, and otherwise as ready.
 * The caller frees `items`. */
struct name_list collect_expected_changes(const struct expected_results *expected,
                                          uint32_t operation_index, bool is_failed);

/* Returns text such as "ready a, b; failed c", and frees both lists. */
const char *format_changes(struct name_list ready_names, struct name_list failed_names);

#endif
