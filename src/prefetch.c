/* Prefetches the memory that the next groups of an emit will read. */
#include "prefetch.h"

enum { MAX_KEYS_PER_LIST = 8, MAX_KEY_COUNT = 2 * MAX_KEYS_PER_LIST * WG_PREFETCH_GROUP_COUNT };

/* Prefetches the first probe slot of up to MAX_KEYS_PER_LIST `keys`. Stores the indexes of those
 * slots in `slot_indexes`, and returns their count. */
static inline size_t prefetch_slots(wg_hash_table table, const wg_key *keys, size_t key_count,
                                    uint32_t *slot_indexes) {
    const size_t slot_count = key_count < MAX_KEYS_PER_LIST ? key_count : MAX_KEYS_PER_LIST;
    for (size_t i = 0; i < slot_count; i++) {
        slot_indexes[i] = (uint32_t)wg_get_probe_start(table, wg_hash_key(keys[i]));
        wg_prefetch_address((const uint32_t *)table.slots + slot_indexes[i]);
    }
    return slot_count;
}

/* Ignores collisions, since a key that is in the table is nearly always in its first probe slot. */
void wg_prefetch_groups(const wg_graph *graph, const wg_group *groups, size_t group_count,
                        int list_mask) {
    const wg_hash_table table = graph->names.table;
    uint32_t slot_indexes[MAX_KEY_COUNT];
    size_t slot_count = 0;
    for (size_t i = 0; i < group_count && i < WG_PREFETCH_GROUP_COUNT; i++) {
        if (list_mask & WG_PREFETCH_DEFS)
            slot_count += prefetch_slots(table, groups[i].defs, groups[i].def_count,
                                         slot_indexes + slot_count);
        if (list_mask & WG_PREFETCH_DEPS)
            slot_count += prefetch_slots(table, groups[i].deps, groups[i].dep_count,
                                         slot_indexes + slot_count);
    }
    for (size_t i = 0; i < slot_count; i++) {
        const wg_node *node =
            &graph->names.nodes[wg_get_slot(table, slot_indexes[i]) & ~table.tag_mask];
        wg_prefetch_address(node);
        /* The low bits of `state` are a pending node's group, or an open node's first watcher. */
        if (graph->words)
            wg_prefetch_record(graph->words,
                               node->state & WG_SATISFIED_BIT ? 0 : node->state % WG_SATISFIED_BIT);
    }
}
