/* Declares an allocator that counts bytes, verifies each `old_size` and injects failures. */
#ifndef TRACKING_ALLOCATOR_H
#define TRACKING_ALLOCATOR_H

#include "waitgraph.h"

/* A zero-initialized tracker injects no failure. */
struct allocation_tracker {
    size_t live_bytes, peak_bytes;
    uint64_t total_bytes; /* sum of `new_size` over all successful requests */
    size_t request_count, failure_count;
    size_t first_failing_request; /* the number of a request that fails, from 1; 0 for none */
    size_t extra_failure_count;   /* number of requests directly after it that also fail */
    size_t limit_bytes;           /* a request that would exceed this total fails; 0 for no limit */
    bool rejects_shrinking;
};

wg_allocator make_tracking_allocator(struct allocation_tracker *tracker);

#endif
