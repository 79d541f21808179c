/* Declares a hash table that assigns consecutive indexes to keys, in order of insertion. It shares
 * no code with the library's table, so that the checker cannot have the same bug as the graph. */
#ifndef KEY_TABLE_H
#define KEY_TABLE_H

#include "support/base.h"
#include "waitgraph.h"

/* A zero-initialized table is empty. */
struct key_table {
    wg_key *keys;    /* in order of insertion */
    uint32_t *slots; /* each is an index into `keys` plus 1, or 0 if the slot is empty */
    size_t count, slot_count;
};

/* Returns the index of `key`. If `key` is absent, inserts it at index `table->count`. */
uint32_t key_table_intern(struct key_table *table, wg_key key);

/* Returns the index of `key`, or `table->count` if `key` is absent. */
uint32_t key_table_find(const struct key_table *table, wg_key key);

void key_table_free(struct key_table *table);

#endif
