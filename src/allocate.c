/* Implements the growth policy for arrays, and counts the bytes allocated. */
#include "allocate.h"

#include <stdlib.h>
#include <string.h>

#ifndef WG_MIN_ARRAY_BYTES
#define WG_MIN_ARRAY_BYTES (8 << 10)
#endif

static void *resize_with_libc(void *context, void *block, size_t old_size, size_t new_size) {
    (void)context;
    (void)old_size;
    if (new_size > 0)
        return realloc(block, new_size);
    free(block);
    return NULL;
}

wg_memory wg_make_memory(const wg_allocator *allocator) {
    return (wg_memory){.allocator =
                           allocator ? *allocator : (wg_allocator){resize_with_libc, NULL}};
}

/* A small array grows by a factor of 4, because each reallocation causes page faults. All arrays
 * use the same few sizes, so that one can reuse the pages that another has freed. Even when memory
 * is low, an array grows by a fixed fraction; otherwise filling it would take quadratic time. */
size_t wg_compute_capacity(const wg_memory *memory, size_t required_count, size_t item_size) {
    enum {
        MAX_QUADRUPLING_BYTES = 512 << 10,
        MAX_DOUBLING_BYTES = 1 << 20,
        LOW_MEMORY_GROWTH_DIVISOR = 128
    };
    if (memory->is_low && required_count > WG_MIN_ARRAY_BYTES / item_size)
        return required_count + required_count / LOW_MEMORY_GROWTH_DIVISOR;
    for (size_t size_bytes = WG_MIN_ARRAY_BYTES; size_bytes <= MAX_QUADRUPLING_BYTES;
         size_bytes *= 4)
        if (required_count <= size_bytes / item_size)
            return size_bytes / item_size;
    return required_count +
           (required_count <= MAX_DOUBLING_BYTES / item_size ? required_count : required_count / 2);
}

void *wg_resize_array(wg_memory *memory, void *block, size_t *capacity, size_t new_capacity,
                      size_t item_size) {
    if (new_capacity > SIZE_MAX / item_size)
        return NULL;
    const size_t old_size = *capacity * item_size, new_size = new_capacity * item_size;
    void *new_block =
        memory->allocator.resize(memory->allocator.context, block, old_size, new_size);
    if (new_block) {
        *capacity = new_capacity;
        memory->allocated_bytes += new_size - old_size;
    }
    return new_block;
}

/* When memory is low, this resizes `block` instead, since the allocator may not be able to hold the
 * old and the new block at once. */
void *wg_replace_array(wg_memory *memory, void *block, size_t *capacity, size_t new_capacity,
                       size_t item_size) {
    if (memory->is_low || new_capacity < *capacity)
        return wg_resize_array(memory, block, capacity, new_capacity, item_size);
    void *new_block = wg_resize_array(memory, NULL, &(size_t){0}, new_capacity, item_size);
    if (new_block) {
        wg_free_block(memory, block, *capacity * item_size);
        *capacity = new_capacity;
    }
    return new_block;
}

/* `margin` prevents an array that has just grown from shrinking again. */
void *wg_shrink_array(wg_memory *memory, void *block, size_t *capacity, size_t item_count,
                      size_t item_size) {
    const size_t target_capacity = wg_compute_capacity(memory, item_count, item_size);
    const size_t margin = (target_capacity - item_count) / 2;
    void *new_block = *capacity > target_capacity + margin
                          ? wg_resize_array(memory, block, capacity, target_capacity, item_size)
                          : NULL;
    return new_block ? new_block : block;
}

void *wg_allocate_block(wg_memory *memory, size_t size) {
    void *block = wg_resize_array(memory, NULL, &(size_t){0}, size, 1);
    return block ? memset(block, 0, size) : NULL;
}

void wg_free_block(wg_memory *memory, void *block, size_t size) {
    if (!block)
        return;
    memory->allocated_bytes -= size;
    memory->allocator.resize(memory->allocator.context, block, size, 0);
}
