/* Distinguishes a hang, which violates the contract, from slowness, which does not. */
#ifndef TIMEOUT_H
#define TIMEOUT_H

#include "check/batch.h"

/* Regenerates a workload at its size divided by 2 to the power `halving_count`. */
struct scaled_generator {
    struct workload (*generate)(const struct scaled_generator *generator, unsigned halving_count);
    const struct shape *shape;
    uint64_t seed;
    size_t deep_recipe_index;
};

/* Reruns `workload`, which timed out in `sample`, and replaces both with the deciding run. Its
 * status is STATUS_TIMEOUT for a hang, STATUS_OK if a scaled-down workload passed, STATUS_SKIPPED
 * if the workload must be skipped, or any other failure that occurred. `generator->generate` is
 * null for a workload of fixed size. Returns the halving count of the deciding run. */
unsigned diagnose_timeout(const struct engine_under_test *target,
                          const struct scaled_generator *generator, struct workload *workload,
                          struct sample *sample);

#endif
