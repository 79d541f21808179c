/* Declares images: files that workers map, which contain a workload with its keys and expected
 * results in the format of worker_protocol.h. */
#ifndef IMAGE_H
#define IMAGE_H

#include "results/results.h"
#include "suite/suite.h"

struct phase_work {
    size_t operation_count, emit_count, dependence_count, resolve_count;
};

struct image {
    const struct suite_entry *entry;
    struct workload_id id; /* image_build sets the hash, and the size of a trace */
    const char *path;      /* null while the file does not exist */
    unsigned required_capabilities;
    size_t key_count;
    size_t emit_call_count; /* emit operations that define a node; `work` counts the nodes */
    struct phase_work work[PHASE_COUNT];
};

/* required_capabilities.c: returns a bit mask, indexed by enum capability, of what `workload`
 * requires of an engine. Its invalid operations must already have `expects_rejection` set. */
unsigned get_required_capabilities(const struct workload *workload,
                                   const struct expected_results *expected_results);

/* Returns the first capability in `required_mask` that the engine lacks, or CAPABILITY_COUNT. */
enum capability find_missing_capability(const struct description *description,
                                        unsigned required_mask);

constexpr int RESERVED_IMAGE_COUNT = 8;

/* Returns an image for each entry of `suite`, followed by RESERVED_IMAGE_COUNT unused ones. Builds
 * the images of traces immediately, so that a malformed trace is reported before any measurement.
 */
struct image *create_images(const struct suite *suite);

/* Writes the file of `image` unless it exists. Exits the program if a trace is malformed or has no
 * keys. */
void image_build(struct image *image);
void image_remove(struct image *image);

/* Appends `workload` to `file`, an image for PASS_CHECK. */
void append_workload_to_image(FILE *file, const struct workload *workload,
                              const struct expected_results *expected_results,
                              struct key_style key_style, const struct description *description);

/* Reads the operations from the file of `image`. The caller frees the array. */
struct image_operation *read_operations(const struct image *image);

#endif
