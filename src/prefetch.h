/* Provides prefetch hints that overlap cache misses, which dominate the run time of a large graph.
 * The hints never affect a result. */
#ifndef WG_PREFETCH_H
#define WG_PREFETCH_H

#include "graph.h"

/* A graph with capacity for at most WG_PREFETCH_THRESHOLD nodes fits in the cache. */
enum { WG_PREFETCH_THRESHOLD = 1 << 16, WG_PREFETCH_GROUP_COUNT = 16 };

/* Bits of `list_mask`, which selects the key lists of a group to prefetch. */
enum { WG_PREFETCH_DEFS = 1, WG_PREFETCH_DEPS = 2 };

static inline void wg_prefetch_address(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/* `group` may be 0 or a group that is no longer pending, since its record is not read. */
static inline void wg_prefetch_record(const uint32_t *words, uint32_t group) {
    wg_prefetch_address(words + group);
    wg_prefetch_address(words + group + WG_RECORD_WORDS);
}

/* Prefetches the slots, nodes and records for the first keys of up to WG_PREFETCH_GROUP_COUNT
 * `groups`. */
void wg_prefetch_groups(const wg_graph *graph, const wg_group *groups, size_t group_count,
                        int list_mask);

/* Call this for each `group_index` of a loop over `groups`. In a large graph, it prefetches once
 * every WG_PREFETCH_GROUP_COUNT iterations. */
static inline void wg_prefetch_next_groups(const wg_graph *graph, const wg_group *groups,
                                           size_t group_index, size_t group_count, int list_mask) {
    if (graph->names.growth_threshold > WG_PREFETCH_THRESHOLD &&
        group_index % WG_PREFETCH_GROUP_COUNT == 0)
        wg_prefetch_groups(graph, groups + group_index, group_count - group_index, list_mask);
}

#endif
