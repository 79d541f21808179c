/* Generates synthetic workloads from named shapes. A workload is determined by its shape, size and
 * seed, and has exactly `size` nodes unless its shape is a recipe. */
#ifndef SHAPES_H
#define SHAPES_H

#include "workloads/workload.h"

constexpr int MAX_SHAPE_SIZE = 10'000'000;

struct generator;

struct shape {
    const char *name;
    void (*generate)(struct generator *generator);
    const char *summary;
    const char *recipe; /* if not null, this is used instead of `generate` */
};

extern const struct shape shapes[];
extern const size_t shape_count;

/* `name` may also be a recipe. Returns null if there is no such shape. */
const struct shape *find_shape(const char *name);

/* `size` is from 1 to MAX_SHAPE_SIZE. */
struct workload generate_shape(const struct shape *shape, uint32_t size, uint64_t seed);

#endif
