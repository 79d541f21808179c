/* A baseline engine that looks up each key once in a hash table and tracks no dependences. Ratios
 * to it are comparable between releases only if its code is unchanged, so do not optimize it. */
#include "engines/engine.h"

#include <stdlib.h>
#include <string.h>

enum { INITIAL_INDEX_BITS = 8 };

struct slot {
    uint64_t element;
    uint32_t container; /* the low 32 bits of the key's container */
    uint32_t id;        /* 0 if the slot is empty */
};

_Static_assert(sizeof(struct slot) == 16, "the baseline is defined with 16-byte slots");

struct table {
    struct slot *slots;
    unsigned index_bits;
    uint32_t used_count;
    const struct engine_operation *operations;
    const struct engine_allocator *allocator;
};

static struct slot *allocate_slots(const struct engine_allocator *allocator, unsigned index_bits) {
    const size_t size_bytes = sizeof(struct slot) << index_bits;
    void *slots =
        allocator ? allocator->resize(allocator->context, NULL, 0, size_bytes) : malloc(size_bytes);
    if (!slots)
        engine_out_of_memory();
    return memset(slots, 0, size_bytes);
}

static void free_slots(const struct table *table) {
    if (table->allocator)
        table->allocator->resize(table->allocator->context, table->slots,
                                 sizeof(struct slot) << table->index_bits, 0);
    else
        free(table->slots);
}

static inline struct slot *find_slot(struct slot *slots, unsigned index_bits, uint64_t element,
                                     uint32_t container) {
    const size_t mask = ((size_t)1 << index_bits) - 1;
    size_t slot_index =
        (size_t)((element ^ (uint64_t)container << 32) * 0x9e3779b97f4a7c15U >> (64 - index_bits));
    while (slots[slot_index].id &&
           (slots[slot_index].element != element || slots[slot_index].container != container))
        slot_index = (slot_index + 1) & mask;
    return &slots[slot_index];
}

static struct table grow_table(struct table table) {
    struct slot *slots = allocate_slots(table.allocator, table.index_bits + 2);
    for (const struct slot *old_slot = table.slots;
         old_slot < table.slots + ((size_t)1 << table.index_bits); old_slot++)
        if (old_slot->id)
            *find_slot(slots, table.index_bits + 2, old_slot->element, old_slot->container) =
                *old_slot;
    free_slots(&table);
    table.slots = slots;
    table.index_bits += 2;
    return table;
}

static inline uint64_t look_up_keys(struct table *table, const struct engine_key *keys,
                                    size_t key_count) {
    uint64_t id_sum = 0;
    for (size_t i = 0; i < key_count; i++) {
        const uint32_t container = (uint32_t)keys[i].container;
        struct slot *slot = find_slot(table->slots, table->index_bits, keys[i].element, container);
        if (slot->id) {
            id_sum += slot->id;
            continue;
        }
        *slot = (struct slot){keys[i].element, container, ++table->used_count};
        if (table->used_count >> (table->index_bits - 1))
            *table = grow_table(*table);
    }
    return id_sum;
}

static const struct engine_operation *prepared_operations;

static void prepare_operations(const struct engine_operation *operations, size_t operation_count) {
    (void)operation_count;
    prepared_operations = operations;
}

static void *create_graph(const struct engine_allocator *allocator) {
    struct table *table = malloc(sizeof *table);
    if (!table)
        engine_out_of_memory();
    *table = (struct table){allocate_slots(allocator, INITIAL_INDEX_BITS), INITIAL_INDEX_BITS, 0,
                            prepared_operations, allocator};
    return table;
}

static void apply_operations(void *graph, size_t first_index, size_t end_index, uint64_t *digests) {
    struct table table = *(struct table *)graph;
    for (size_t i = first_index; i < end_index; i++) {
        const struct engine_operation *operation = &table.operations[i];
        uint64_t id_sum = 0;
        for (size_t j = 0; operation->call != ENGINE_FORGET && j < operation->group_count; j++) {
            id_sum +=
                look_up_keys(&table, operation->groups[j].defs, operation->groups[j].def_count);
            id_sum +=
                look_up_keys(&table, operation->groups[j].deps, operation->groups[j].dep_count);
        }
        digests[i] = id_sum;
    }
    *(struct table *)graph = table;
}

static void destroy_graph(void *graph) {
    free_slots(graph);
    free(graph);
}

const struct engine engine = {.prepare = prepare_operations,
                              .create = create_graph,
                              .apply = apply_operations,
                              .destroy = destroy_graph};
