/* Selects the suite's workloads without generating or loading them. */
#ifndef SUITE_H
#define SUITE_H

#include "workloads/generate/shapes.h"
#include "workloads/key_layout.h"

struct selection {
    const char *suite_name; /* small, quick, medium or full */
    struct strings filters; /* a workload must match one; an empty list matches all */
    struct strings traces;  /* files to use instead of the suite */
    struct strings key_styles;
    uint64_t seed;
    uint64_t shard_number, shard_count; /* counted from 1; both are 1 without sharding */
};

extern const char shape_family[];

struct suite_entry {
    const char *name;
    const char *family;        /* `shape_family`, a subdirectory of traces/, or "trace" */
    const struct shape *shape; /* null for a trace */
    const char *path;          /* null for a shape */
    uint32_t size;             /* a shape's node count */
    uint64_t seed;
    struct key_style key_style;
};

/* The entries of each shape are adjacent, in ascending order of size. */
struct suite {
    LIST(struct suite_entry) entries;
    size_t total_entry_count;
    uint64_t hash_of_all_shards; /* of all shards' labels and key styles, in order */
};

/* Exits if a filter matches no workload in any shard. The selected shard may be empty. */
struct suite select_suite(const struct selection *selection);

/* Both return "name/size" for a shape and "name" for a trace, the forms that filters match. */
const char *format_workload_label(const char *name, const char *family, double size);
const char *format_entry_label(const struct suite_entry *entry);

struct suite_entry make_shape_entry(const struct shape *shape, uint32_t size, uint64_t seed);

/* Generates or loads the workload of `entry`, truncates it at the first invalid operation, and sets
 * `*expected` to its expected results. */
struct workload load_entry_workload(const struct suite_entry *entry,
                                    struct expected_results *expected);

#endif
