/* Generates seeded random workloads that test a graph's correctness; they are not timed. */
#ifndef RANDOM_TESTS_H
#define RANDOM_TESTS_H

#include "workloads/workload.h"

/* What a test may contain besides emits, and fails of nodes that are not pending. */
struct allowed_operations {
    bool can_fail_pending, can_forget;
    bool has_invalid_calls; /* each invalid operation has `expects_rejection` set */
};

/* Generates up to 26 operations of random kinds on up to 14 names. */
struct workload generate_tiny_test(uint64_t seed, struct allowed_operations allowed_operations);

/* Generates the workload of a random recipe, with up to about 1000 nodes. */
struct workload generate_large_test(uint64_t seed);

/* Like generate_large_test, with the size halved `halving_count` times. */
struct workload generate_scaled_test(uint64_t seed, unsigned halving_count);

#endif
