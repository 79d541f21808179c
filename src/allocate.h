/* Allocates and resizes all of the library's memory through the caller's allocator. */
#ifndef WG_ALLOCATE_H
#define WG_ALLOCATE_H

#include "waitgraph.h"

#include <stdbool.h>

/* A graph or writer with at most this many bytes allocated is never trimmed, since allocating them
 * again would cost page faults. */
#ifndef WG_TRIM_THRESHOLD_BYTES
#define WG_TRIM_THRESHOLD_BYTES (4 << 20)
#endif

/* The allocator and memory usage of one graph, recorder, reader or writer. */
typedef struct {
    wg_allocator allocator;
    size_t allocated_bytes;
    bool is_low; /* an allocation has just failed, so arrays get little extra capacity */
} wg_memory;

/* A NULL `allocator` selects realloc and free. */
wg_memory wg_make_memory(const wg_allocator *allocator);

/* Returns the capacity, in items, to which an array grows to hold `required_count` items. */
size_t wg_compute_capacity(const wg_memory *memory, size_t required_count, size_t item_size);

/* Resizes `block` and updates `*capacity`. On failure returns NULL and changes nothing. */
void *wg_resize_array(wg_memory *memory, void *block, size_t *capacity, size_t new_capacity,
                      size_t item_size);

/* Like wg_resize_array, but may discard the contents of `block` to avoid copying them. */
void *wg_replace_array(wg_memory *memory, void *block, size_t *capacity, size_t new_capacity,
                       size_t item_size);

/* Like wg_resize_array, but returns `block` unchanged if it is not NULL and has capacity for
 * `required_count` items. */
static inline void *wg_grow_array(wg_memory *memory, void *block, size_t *capacity,
                                  size_t required_count, size_t item_size) {
    return block && required_count <= *capacity
               ? block
               : wg_resize_array(memory, block, capacity,
                                 wg_compute_capacity(memory, required_count, item_size), item_size);
}

/* Shrinks `block` if `*capacity` is well above the capacity computed for `item_count` items. Never
 * fails: if the allocator cannot shrink `block`, it is returned unchanged. */
void *wg_shrink_array(wg_memory *memory, void *block, size_t *capacity, size_t item_count,
                      size_t item_size);

/* Returns a zeroed block of `size` bytes, or NULL when out of memory. */
void *wg_allocate_block(wg_memory *memory, size_t size);

/* Frees `block`, which has `size` bytes. Does nothing if `block` is NULL. */
void wg_free_block(wg_memory *memory, void *block, size_t size);

#endif
