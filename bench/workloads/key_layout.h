/* Replaces a workload's ids with keys that resemble a JIT's addresses. The ids are dense, so an
 * engine could use them as array indexes, which is not possible in a JIT. */
#ifndef KEY_LAYOUT_H
#define KEY_LAYOUT_H

#include "workloads/expected_results.h"

enum key_style_kind : unsigned {
    KEYS_HEAP,       /* 16-byte aligned, about 256 bytes apart, a region for each container */
    KEYS_STRIDE,     /* exactly `stride` bytes apart */
    KEYS_CONTAINERS, /* one container per node */
    KEYS_INTERNED,   /* distributed over containers that all have the same 16 elements */
    KEYS_SHARED      /* equal elements stay equal across containers, as in ORC */
};

struct key_style {
    enum key_style_kind kind;
    uint64_t stride;
    struct symbols *symbols; /* for KEYS_SHARED: if not null, equal names get equal elements */
};

/* Accepts "heap", "containers", "interned" and "stride=N". */
[[nodiscard]] bool parse_key_style(const char *text, struct key_style *style);

/* Returns `keys` with containers and elements each numbered from 0, preserving equality. The caller
 * frees the array. */
wg_key *compute_dense_keys(const wg_key *keys, size_t key_count);

/* Returns the new key of each name, in an array that the caller frees. Under KEYS_HEAP, and
 * KEYS_SHARED without symbols, keys that assign_addresses wrote are unchanged. */
wg_key *compute_addresses(const struct expected_results *expected, struct key_style style);

/* Replaces the workload's ids with the keys that an engine gets under `style`. The trace format has
 * no field for the key style, so a saved trace stores these keys instead. */
void assign_addresses(struct workload *workload, struct key_style style);

bool has_addresses(const struct workload *workload);

/* Replaces the workload's ids with the result of compute_dense_keys. */
void renumber_keys(struct workload *workload);

#endif
