/* Writes workloads to an image file, and runs a worker on it in check mode. */
#include "check/batch.h"

#include "support/files.h"

#include <stdlib.h>

static constexpr char IMAGE_NAME[] = "batch.image";

enum capability find_unsupported_capability(const struct engine_under_test *target,
                                            struct workload *workload) {
    struct expected_results expected = mark_rejected_operations(workload, SIZE_MAX);
    const enum capability missing_capability =
        find_missing_capability(target->engine, get_required_capabilities(workload, &expected));
    expected_results_free(&expected);
    return missing_capability;
}

void write_single_image(const struct engine_under_test *target, const struct workload *workload,
                        const struct expected_results *expected) {
    struct output_file output = output_open(get_scratch_directory(), IMAGE_NAME);
    append_workload_to_image(output.file, workload, expected, target->key_style, target->engine);
    output_close(&output);
}

struct sample run_written_image(const struct engine_under_test *target, unsigned passes) {
    static struct image image;
    if (!image.path)
        image.path = arena_format("%s/%s", get_scratch_directory(), IMAGE_NAME);
    if (!target->engine->capabilities[CAPABILITY_RETRY])
        passes &= ~(unsigned)PASS_ALLOCATION_FAILURES;
    const struct request request = {PASS_CHECK | passes, .cpu = -1, .timeout_s = target->timeout_s};
    return take_sample(target->engine, target->program, &image, request);
}

struct sample run_batch(const struct engine_under_test *target, const struct workload *workloads,
                        size_t workload_count, unsigned passes) {
    struct output_file output = output_open(get_scratch_directory(), IMAGE_NAME);
    for (const struct workload *workload = workloads; workload < workloads + workload_count;
         workload++) {
        struct expected_results expected = compute_expected_results(workload);
        append_workload_to_image(output.file, workload, &expected, target->key_style,
                                 target->engine);
        expected_results_free(&expected);
    }
    output_close(&output);
    return run_written_image(target, passes);
}

struct sample run_workload_repeatedly(const struct engine_under_test *target,
                                      const struct workload *workload, unsigned passes) {
    constexpr size_t MAX_COPY_COUNT = 64;
    constexpr size_t MAX_KEY_COUNT = 40000;
    struct workload copies[MAX_COPY_COUNT];
    size_t copy_count = 0;
    do
        copies[copy_count++] = *workload;
    while (passes & PASS_ALLOCATION_FAILURES && copy_count < MAX_COPY_COUNT &&
           (copy_count + 1) * workload->key_count <= MAX_KEY_COUNT);
    return run_batch(target, copies, copy_count, passes);
}

uint32_t *map_events_to_names(const struct engine_under_test *target,
                              const struct expected_results *expected,
                              const struct sample *sample) {
    struct key_table address_table = {0};
    wg_key *addresses = compute_addresses(expected, target->key_style);
    for (size_t name_index = 0; name_index < expected->names.count; name_index++)
        key_table_intern(&address_table, addresses[name_index]);
    uint32_t *name_indexes = allocate_array(sample->event_count, sizeof *name_indexes);
    for (size_t i = 0; i < sample->event_count; i++) {
        const struct event *event = &sample->events[i];
        const uint32_t name_index =
            key_table_find(&address_table, (wg_key){event->key.container, event->key.element});
        name_indexes[i] = name_index < address_table.count && event->kind != EVENT_ACCEPTED
                              ? name_index
                              : NO_INDEX;
    }
    key_table_free(&address_table);
    free(addresses);
    return name_indexes;
}

void batch_clear(struct batch *batch) {
    FOR_EACH (workload, *batch)
        workload_free(workload);
    free(batch->items);
    *batch = (struct batch){0};
}
