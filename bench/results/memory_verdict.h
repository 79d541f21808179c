/* Classifies changes in peak memory and in leaks, from one worker reply for each side. */
#ifndef MEMORY_VERDICT_H
#define MEMORY_VERDICT_H

#include "results/results.h"

/* Returns `value`, or NaN if the engine never used the counting allocator. */
double get_allocator_count(const struct reply *reply, uint64_t value);

/* Returns NaN if no leak was detected and either the allocator counts or the heap statistics are
 * unavailable. */
double get_leaked_bytes(const struct reply *reply);

/* Both set the verdict, the values and the note of `change`. `threshold` is a fraction, such as
 * 0.1. */
void classify_peak_memory(struct change *change, const struct reply *base_reply,
                          const struct reply *new_reply, double threshold);
void classify_leak(struct change *change, const struct reply *base_reply,
                   const struct reply *new_reply);

#endif
