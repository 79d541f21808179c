/* Implements the allocators that exit the program when memory runs out. */
#include "support/allocation.h"

#include "support/message.h"

void report_allocation_failure(void) {
    exit_with_error(EXIT_ERROR, "out of memory");
}

void *check_allocation(void *block) {
    if (!block)
        report_allocation_failure();
    return block;
}

void *allocate_array(size_t item_count, size_t item_size) {
    return check_allocation(calloc(item_count ? item_count : 1, item_size));
}

void *reallocate_array(void *block, size_t item_count, size_t item_size) {
    size_t byte_count;
    /* The extra byte avoids realloc with a size of 0, which is undefined. */
    if (ckd_mul(&byte_count, item_count, item_size) || ckd_add(&byte_count, byte_count, 1))
        report_allocation_failure();
    return check_allocation(realloc(block, byte_count));
}
