/* Implements the tracking allocator, which stores each block's size in a header before it. */
#include "tracking_allocator.h"

#include "check.h"

#include <string.h>

uint64_t wg_turns; /* the loop iteration count of a library built with WG_COUNT_TURNS */

static bool should_fail_request(const struct allocation_tracker *tracker, size_t old_size,
                                size_t new_size) {
    if (tracker->first_failing_request > 0 &&
        tracker->request_count >= tracker->first_failing_request &&
        tracker->request_count - tracker->first_failing_request <= tracker->extra_failure_count)
        return true;
    if (new_size < old_size)
        return tracker->rejects_shrinking;
    return tracker->limit_bytes > 0 &&
           tracker->live_bytes + new_size - old_size > tracker->limit_bytes;
}

/* Works like realloc, but always moves a block of up to MAX_POISONED_BYTES and overwrites the old
 * copy, so that a read through a dangling pointer gives a wrong result. */
static void *reallocate_and_poison(void *block, size_t old_size, size_t new_size) {
    constexpr size_t MAX_POISONED_BYTES = 1 << 16;
    /* The compiler would remove a direct call to memset before free. */
    void *(*volatile const fill_bytes)(void *, int, size_t) = memset;
    if (!block || (old_size > MAX_POISONED_BYTES && new_size > 0))
        return realloc(block, new_size);
    void *new_block = new_size > 0 ? malloc(new_size) : nullptr;
    if (new_block)
        memcpy(new_block, block, old_size < new_size ? old_size : new_size);
    fill_bytes(block, 0xa5, old_size < MAX_POISONED_BYTES ? old_size : MAX_POISONED_BYTES);
    free(block);
    return new_block;
}

static void *resize_block(void *context, void *block, size_t old_size, size_t new_size) {
    constexpr size_t HEADER_WORDS = 2;
    constexpr size_t HEADER_BYTES = HEADER_WORDS * sizeof(size_t);
    struct allocation_tracker *tracker = context;
    size_t *header = block ? (size_t *)block - HEADER_WORDS : nullptr;
    CHECK(old_size == (header ? *header : 0) && (header || new_size > 0));
    if (new_size > 0) {
        tracker->request_count++;
        if (should_fail_request(tracker, old_size, new_size)) {
            tracker->failure_count++;
            return nullptr;
        }
    }
    tracker->live_bytes += new_size - old_size;
    if (tracker->live_bytes > tracker->peak_bytes)
        tracker->peak_bytes = tracker->live_bytes;
    tracker->total_bytes += new_size;
    size_t *new_header = reallocate_and_poison(header, old_size + HEADER_BYTES,
                                               new_size > 0 ? new_size + HEADER_BYTES : 0);
    if (new_size == 0)
        return nullptr;
    CHECK(new_header != nullptr);
    *new_header = new_size;
    return new_header + HEADER_WORDS;
}

wg_allocator make_tracking_allocator(struct allocation_tracker *tracker) {
    return (wg_allocator){resize_block, tracker};
}
