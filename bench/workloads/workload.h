/* A sequence of graph operations in memory, whether generated or read from a trace. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include "workloads/symbols.h"

/* Limits the counts of keys, groups and operations, so that each index fits in 32 bits. */
constexpr size_t MAX_WORKLOAD_SIZE = WG_CAPACITY;

enum operation_kind : unsigned { OPERATION_EMIT, OPERATION_FAIL, OPERATION_FORGET };

extern const char *const operation_names[3];

/* A group's keys are contiguous, defs before deps. A fail or a forget has one group, without
 * deps. */
struct group {
    uint32_t first_key, def_count, dep_count;
    uint32_t operation_index;
};

struct operation {
    enum operation_kind kind;
    uint32_t first_group, group_count;
    bool expects_rejection; /* the operation is invalid: a graph must reject it and not change */
    bool queries_states;    /* a timed replay follows it with one state query per key */
    uint64_t line_number;   /* line number in the trace file; 0 if generated */
};

/* A zero-initialized workload is empty. */
struct workload {
    struct operation *operations;
    struct group *groups;
    wg_key *keys;
    struct symbols *symbols; /* null if the keys have no symbol names */
    size_t operation_count, group_count, key_count;
    size_t operation_capacity, group_capacity, key_capacity;
};

/* begin_group appends a group to the last operation. add_defs and add_deps append keys to the last
 * group, which must receive all its defs before any dep. */
void begin_operation(struct workload *workload, enum operation_kind kind, uint64_t line_number);
void begin_group(struct workload *workload);
void add_defs(struct workload *workload, const wg_key *keys, size_t key_count);
void add_deps(struct workload *workload, const wg_key *keys, size_t key_count);

/* Removes all but the first `operation_count` operations. */
void workload_truncate(struct workload *workload, size_t operation_count);

size_t count_rejections(const struct workload *workload);
bool has_state_queries(const struct workload *workload);

void workload_free(struct workload *workload);

static inline uint32_t get_deps_begin(const struct group *group) {
    return group->first_key + group->def_count;
}

static inline uint32_t get_deps_end(const struct group *group) {
    return get_deps_begin(group) + group->dep_count;
}

/* Converts the groups to wg_group values that point into `workload->keys`. The caller frees the
 * array. */
wg_group *make_library_groups(const struct workload *workload);

struct workload_totals {
    size_t operation_counts[COUNT_OF(operation_names)]; /* indexed by operation_kind */
    size_t group_count, def_count, dep_count;           /* counted over emit operations only */
};

struct workload_totals compute_totals(const struct workload *workload);

#endif
