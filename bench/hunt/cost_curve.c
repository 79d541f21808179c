/* Samples a recipe at increasing sizes, until it reaches a limit on size, time or memory. */
#include "hunt/cost_curve.h"

#include "support/process.h"

#include <math.h>
#include <stdlib.h>

constexpr double MAX_TIMEOUT_S = 1;

/* A sweep that has reached its min_size ends once NEW uses more memory than this. */
constexpr double STOP_MEMORY_BYTES = 64 << 20;

/* Smaller memory costs are rounded up to this, since allocation granularity dominates them. */
constexpr double MIN_MEMORY_BYTES = 64 << 10;

static enum phase find_slowest_phase(const struct reply *reply) {
    const double *times_ns = reply->values;
    if (times_ns[PHASE_SIMPLIFY] > times_ns[PHASE_LOCKED])
        return PHASE_SIMPLIFY;
    return times_ns[PHASE_RESOLVE] > times_ns[PHASE_EMIT] ? PHASE_RESOLVE : PHASE_EMIT;
}

static double get_replay_ns(const struct reply *reply, const struct request *request) {
    if (reply->status == STATUS_TIMEOUT)
        return request->timeout_s * 1e9;
    return reply->values[request->passes & PASS_WARM ? PHASE_WARM : PHASE_COLD];
}

/* Takes one sample of `side` for the last point of `curve`, and updates the curve's status. */
static void sample_last_point(struct job *job, struct cost_curve *curve, enum side side,
                              struct image image, unsigned passes) {
    const bool is_baseline = side == BASE && job->has_baseline;
    struct request request = job->sampling.request;
    request.passes = passes;
    request.repeat_count = 1;
    request.batch_count = 1;
    request.timeout_s = fmin(request.timeout_s, MAX_TIMEOUT_S);
    if (is_baseline) /* a baseline engine ignores the operations that it does not support */
        image.required_capabilities = 0;
    const struct reply reply = sample_revision(job, side, &image, request).reply;
    double *cost = curve->points[curve->point_count - 1].cost[side];
    cost[RESOURCE_TIME] = fmin(cost[RESOURCE_TIME], get_replay_ns(&reply, &request));
    /* A baseline engine's memory grows in large steps, so the key count is a better reference. */
    if (passes & PASS_MEMORY && !is_baseline) {
        const double memory_bytes = fmax((double)reply.peak_bytes, (double)reply.footprint_bytes);
        cost[RESOURCE_MEMORY] = fmin(cost[RESOURCE_MEMORY], fmax(MIN_MEMORY_BYTES, memory_bytes));
    }
    if (side == NEW)
        curve->slowest_phase = find_slowest_phase(&reply);
    curve->status = side == BASE && reply.status != STATUS_OK ? STATUS_SKIPPED : reply.status;
}

struct image make_recipe_image(struct suite_entry *entry, const struct shape *shape, uint32_t size,
                               uint64_t seed) {
    *entry = make_shape_entry(shape, size, seed);
    return (struct image){.entry = entry, .id = {entry->name, entry->family, "", size}};
}

static const struct size_point *add_size_point(struct job *job, struct cost_curve *curve,
                                               const struct shape *shape, uint32_t size,
                                               const struct size_sweep *sweep) {
    struct suite_entry entry;
    struct image image = make_recipe_image(&entry, shape, size, job->seed);
    image_build(&image);
    struct size_point *point = &curve->points[curve->point_count++];
    *point = (struct size_point){size, (double)image.key_count, {{NAN, NAN}, {NAN, NAN}}};
    for (unsigned i = 0; i < sweep->sample_count && curve->status == STATUS_OK; i++) {
        if (sweep->measures_base)
            sample_last_point(job, curve, BASE, image, sweep->passes);
        if (curve->status == STATUS_OK)
            sample_last_point(job, curve, NEW, image, sweep->passes);
    }
    image_remove(&image);
    return point;
}

/* Reduces the step factor until even cubic growth would take at most 16 times stop_duration_ns. */
static uint32_t select_next_size(const struct size_sweep *sweep, uint32_t size, double replay_ns) {
    uint32_t step_factor = sweep->max_step_factor;
    while (step_factor > 2 && replay_ns * pow(step_factor, 3) > 16 * sweep->stop_duration_ns)
        step_factor /= 2;
    return step_factor * size < sweep->max_size ? step_factor * size : sweep->max_size;
}

struct cost_curve measure_cost_curve(struct job *job, const struct recipe *recipe,
                                     struct size_sweep sweep) {
    char *recipe_text = format_recipe(recipe, false);
    const struct shape shape = {.name = recipe_text, .recipe = recipe_text};
    struct cost_curve curve = {};
    for (uint32_t size = sweep.first_size;;) {
        const struct size_point *point = add_size_point(job, &curve, &shape, size, &sweep);
        const double replay_ns =
            fmax(point->cost[BASE][RESOURCE_TIME], point->cost[NEW][RESOURCE_TIME]);
        const bool exceeds_limit = replay_ns > sweep.stop_duration_ns ||
                                   point->cost[NEW][RESOURCE_MEMORY] > STOP_MEMORY_BYTES;
        if (is_interrupted())
            curve.status = STATUS_SKIPPED;
        if (curve.status != STATUS_OK || size == sweep.max_size ||
            (exceeds_limit && size >= sweep.min_size))
            break;
        size = select_next_size(&sweep, size, replay_ns);
    }
    free(recipe_text);
    return curve;
}

bool is_hang(const struct cost_curve *curve) {
    return curve->status == STATUS_TIMEOUT && curve->point_count == 1;
}

double compute_excess_growth(const struct size_point *small_point,
                             const struct size_point *large_point, enum resource resource) {
    const double new_growth = large_point->cost[NEW][resource] / small_point->cost[NEW][resource];
    const double base_growth =
        large_point->cost[BASE][resource] / small_point->cost[BASE][resource];
    return new_growth / fmax(large_point->key_count / small_point->key_count, base_growth);
}
