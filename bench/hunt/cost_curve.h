/* Measures the cost of a recipe at increasing sizes, on the job's revisions NEW and BASE. BASE may
 * be a baseline engine. */
#ifndef COST_CURVE_H
#define COST_CURVE_H

#include "job/job.h"
#include "workloads/generate/recipe.h"

constexpr size_t MAX_SIZE_POINTS = 16;

enum resource : unsigned { RESOURCE_TIME, RESOURCE_MEMORY, RESOURCE_COUNT };

struct size_point {
    uint32_t size;
    double key_count;

    /* The minimum over the samples, in nanoseconds or bytes, or NaN if it was not measured. After a
     * timeout, the time is the limit. */
    double cost[SIDE_COUNT][RESOURCE_COUNT];
};

struct cost_curve {
    struct size_point points[MAX_SIZE_POINTS];
    size_t point_count;
    enum status status;       /* NEW's status at the last point; STATUS_SKIPPED if BASE failed */
    enum phase slowest_phase; /* NEW's slowest of simplify, emit and resolve at the last point */
};

struct size_sweep {
    uint32_t first_size, min_size, max_size;
    uint32_t max_step_factor; /* the largest ratio of consecutive sizes; a power of 2 */
    double stop_duration_ns;  /* from `min_size` on, a longer replay ends the sweep */
    unsigned passes;
    unsigned sample_count; /* per size and side */
    bool measures_base;
};

struct cost_curve measure_cost_curve(struct job *job, const struct recipe *recipe,
                                     struct size_sweep sweep);

/* Returns whether NEW timed out at the first size of `curve`. */
bool is_hang(const struct cost_curve *curve);

/* Returns the growth of NEW's cost between two points, divided by the larger of the growth in key
 * count and the growth of BASE's cost, if that was measured. The result is 1 for linear growth. */
double compute_excess_growth(const struct size_point *small_point,
                             const struct size_point *large_point, enum resource resource);

/* Initializes `entry`, and returns an image that points to it and has no file yet. */
struct image make_recipe_image(struct suite_entry *entry, const struct shape *shape, uint32_t size,
                               uint64_t seed);

#endif
