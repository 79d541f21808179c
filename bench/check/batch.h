/* Runs a batch of workloads in one worker process, up to the first failure. */
#ifndef BATCH_H
#define BATCH_H

#include "sampling/sample.h"

/* An engine's worker program, and the settings for running it. */
struct engine_under_test {
    const struct description *engine;
    const char *program;
    struct key_style key_style;
    double timeout_s; /* for one workload */
    const char *commit, *source,
        *build_summary; /* text for reports; set only by commands that build the engine */
};

struct batch {
    struct workload *items;
    size_t count, capacity;
};

/* Marks the operations in `workload` that the engine must reject. Returns a capability that
 * `workload` needs and `target` lacks, or CAPABILITY_COUNT. */
enum capability find_unsupported_capability(const struct engine_under_test *target,
                                            struct workload *workload);

/* Runs `workloads` under PASS_CHECK and the additional `passes`. The caller frees the sample. */
struct sample run_batch(const struct engine_under_test *target, const struct workload *workloads,
                        size_t workload_count, unsigned passes);

/* The two steps of run_batch, so that a large workload is written once and can run twice. */
void write_single_image(const struct engine_under_test *target, const struct workload *workload,
                        const struct expected_results *expected);
struct sample run_written_image(const struct engine_under_test *target, unsigned passes);

/* Runs `workload`. If `passes` has PASS_ALLOCATION_FAILURES, repeats a small workload in one
 * process, since a failure can depend on memory layout. Callers omit that pass for timeouts. */
struct sample run_workload_repeatedly(const struct engine_under_test *target,
                                      const struct workload *workload, unsigned passes);

/* Returns the name index of each event's node, or NO_INDEX if the workload has no such node. The
 * caller frees the array. */
uint32_t *map_events_to_names(const struct engine_under_test *target,
                              const struct expected_results *expected, const struct sample *sample);

/* Frees the workloads, and leaves the batch empty. */
void batch_clear(struct batch *batch);

#endif
