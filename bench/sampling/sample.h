/* Declares the functions that take a sample, each in a new worker process with a fresh heap. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "sampling/callgrind.h"
#include "sampling/image.h"

/* `reply.status` also reports a crash or a timeout. It is meaningless if is_interrupted is true. */
struct sample {
    struct reply reply;
    double wall_ns;      /* the wall-clock time of the worker process */
    const char *note;    /* explains a status other than STATUS_OK */
    bool is_uncountable; /* the engine uses an instruction that valgrind does not support */
    struct span_time *span_times; /* set under PASS_SPANS without PASS_INSTRUCTIONS */
    struct profile profile;       /* set under PASS_INSTRUCTIONS */

    /* These fields are set under PASS_CHECK. */
    size_t finished_count;  /* the number of workloads that ended before any failure */
    size_t timed_out_count; /* how many of the finished workloads hit the timeout of PASS_HASTY */
    struct event *events;
    size_t event_count;
    char *error_output; /* the standard error output of a worker that crashed, or null */
};

/* Required for samples that were taken with PASS_SPANS, PASS_SITES or PASS_CHECK. */
void sample_free(struct sample *sample);

/* Runs the worker `program_path` on `image`. Exits the program if `program_path` cannot be started
 * or is not a worker. */
struct sample take_sample(const struct description *description, const char *program_path,
                          const struct image *image, struct request request);

struct sample make_skipped_sample(const char *reason);

/* Without starting a worker, returns STATUS_SKIPPED if the engine lacks a capability that `image`
 * requires, STATUS_OUT_OF_MEMORY if `passes` cannot fit in memory, and otherwise STATUS_OK. */
[[nodiscard]] struct sample check_preconditions(const struct description *description,
                                                const struct image *image, unsigned passes);

/* The settings that all workers of one job share. */
struct sampling_config {
    struct request request; /* the caller fills in passes, repeat_count and batch_count */
    bool must_pin;          /* the user specified --cpu */
};

/* Records in `properties` whether the worker was pinned and had a warm heap. Exits the program if
 * `config->must_pin` is set and pinning failed. */
void record_sampling_conditions(const struct sampling_config *config, struct properties *properties,
                                const struct reply *reply);

/* The most recent shape on which an engine timed out, crashed or ran out of resources. Larger sizes
 * of that shape are skipped, because they would fail too. */
struct size_limit {
    const char *shape_name;
};

void update_size_limit(struct size_limit *limit, const struct image *image, enum status status);

/* Returns the reason to skip `image`, or null. */
const char *get_size_limit_reason(const struct size_limit *limit, const struct image *image);

#endif
