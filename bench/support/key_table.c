/* Implements the table of keys as a hash table with linear probing. */
#include "support/key_table.h"

#include "support/random.h"

/* Returns the slot that refers to `key`, or the empty slot in which to insert `key`. */
static inline uint32_t *find_slot(const struct key_table *table, wg_key key) {
    for (size_t i = mix_bits(key.element + key.container * 0x9e3779b97f4a7c15U);; i++) {
        uint32_t *slot = &table->slots[i & (table->slot_count - 1)];
        if (!*slot || (table->keys[*slot - 1].element == key.element &&
                       table->keys[*slot - 1].container == key.container))
            return slot;
    }
}

static void grow_table(struct key_table *table) {
    constexpr size_t initial_slot_count = 1024;
    table->slot_count = table->slot_count ? 4 * table->slot_count : initial_slot_count;
    free(table->slots);
    table->slots = allocate_array(table->slot_count, sizeof *table->slots);
    table->keys = reallocate_array(table->keys, table->slot_count / 2, sizeof(wg_key));
    for (uint32_t i = 0; i < table->count; i++)
        *find_slot(table, table->keys[i]) = i + 1;
}

uint32_t key_table_intern(struct key_table *table, wg_key key) {
    if (2 * table->count == table->slot_count)
        grow_table(table);
    uint32_t *slot = find_slot(table, key);
    if (!*slot) {
        table->keys[table->count++] = key;
        *slot = (uint32_t)table->count;
    }
    return *slot - 1;
}

uint32_t key_table_find(const struct key_table *table, wg_key key) {
    const uint32_t slot = table->count ? *find_slot(table, key) : 0;
    return slot ? slot - 1 : (uint32_t)table->count;
}

void key_table_free(struct key_table *table) {
    free(table->keys);
    free(table->slots);
}
