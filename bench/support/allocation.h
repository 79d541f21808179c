/* Declares allocators that exit the program when memory runs out, and dynamic arrays. */
#ifndef ALLOCATION_H
#define ALLOCATION_H

#include <stdckdint.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

[[noreturn]] void report_allocation_failure(void);

/* Returns `block`, the result of a libc allocator such as strdup. Exits if `block` is null. */
void *check_allocation(void *block);

/* Returns a zero-initialized array, which is not null even if `item_count` is 0. */
void *allocate_array(size_t item_count, size_t item_size);

void *reallocate_array(void *block, size_t item_count, size_t item_size);

/* Returns `block`, reallocated if `*capacity` is less than `min_capacity`. Both count items. */
static inline void *grow_array(void *block, size_t *capacity, size_t min_capacity,
                               size_t item_size) {
    if (block && min_capacity <= *capacity)
        return block;
    if (ckd_add(capacity, min_capacity, min_capacity / 2 + 16))
        report_allocation_failure();
    return reallocate_array(block, *capacity, item_size);
}

/* A dynamic array. A zero-initialized list is empty, and `free(list.items)` releases it. */
#define LIST(type)              \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends an item. Evaluates `list` several times, and may reallocate `list.items`. */
#define LIST_ADD(list, ...)                                                                  \
    ((list).items =                                                                          \
         grow_array((list).items, &(list).capacity, (list).count + 1, sizeof *(list).items), \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define FOR_EACH_IN_ARRAY(item, array, count) \
    for (auto item = (array); (item) && (item) < (array) + (count); (item)++)
#define FOR_EACH(item, list) FOR_EACH_IN_ARRAY (item, (list).items, (list).count)
// NOLINTEND(bugprone-macro-parentheses)

#endif
