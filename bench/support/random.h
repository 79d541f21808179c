/* Implements hashing and pseudorandom numbers with SplitMix64 (Steele, Lea and Flood), so that a
 * seed gives the same sequence on every machine. */
#ifndef RANDOM_H
#define RANDOM_H

#include "support/base.h"

static inline uint64_t mix_bits(uint64_t value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = mix_bits(hash + 1 + (unsigned char)bytes[i]);
    return hash;
}

static inline uint64_t generate_random_bits(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    return mix_bits(*state);
}

static inline uint32_t generate_random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((generate_random_bits(state) >> 32) * bound >> 32);
}

/* Returns the integers from 0 to `count` - 1 in random order. The caller frees the array. */
static inline uint32_t *generate_permutation(uint64_t *state, uint32_t count) {
    uint32_t *permutation = allocate_array(count, sizeof *permutation);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t swap_index = generate_random_below(state, i + 1);
        permutation[i] = permutation[swap_index];
        permutation[swap_index] = i;
    }
    return permutation;
}

#endif
