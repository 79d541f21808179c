/* The state of one measuring command: its engines or revisions, workloads, settings and testbed. */
#ifndef JOB_H
#define JOB_H

#include "revisions/checkout.h"
#include "revisions/compilation.h"
#include "sampling/sample.h"

struct job;

/* The interface through which a job reaches builds, samples and the clock. worker_testbed.c builds
 * and runs workers, cli/jit_compare.c runs JIT programs, and the unit tests simulate both. A single
 * comparison needs only `take_sample` and `get_time_ns`; the other operations may then be null. */
struct testbed {
    struct sample (*take_sample)(struct job *job, size_t revision_index, const struct image *image,
                                 struct request request);
    double (*get_time_ns)(void);

    /* Builds a revision, or reuses its build. Returns the compiler's errors, or null on success. */
    const char *(*build_revision)(struct job *job, size_t revision_index);

    /* Deletes a build to free disk space. The next `build_revision` recreates it. */
    void (*drop_build)(struct job *job, size_t revision_index);

    /* Runs the quick contract check on a revision, and caches the result. If `records_finding` is
     * true, a failure is also added to the job's findings. */
    struct sample (*check_revision)(struct job *job, size_t revision_index, bool records_finding);

    /* Adds a finding for `image`, a workload on which the revision failed. */
    void (*investigate_failure)(struct job *job, size_t revision_index, const struct image *image);

    bool (*are_builds_identical)(struct job *job, size_t first_index, size_t second_index);

    /* Relinks a build with a random code layout, so that layout bias averages out over rounds. */
    void (*relink_build)(struct job *job, size_t revision_index);

    /* Returns the reason why instructions cannot be counted, or null if they can. */
    const char *(*get_counting_error)(void);

    /* Samples the program of job->engines.items[engine_index]. Only run_benchmark calls it. */
    struct sample (*sample_engine)(const struct job *job, size_t engine_index,
                                   const struct image *image, struct request request);

    /* Returns a sample whose status tells whether an engine has the capabilities and the memory to
     * run `passes` on `image`. Only run_benchmark calls it. */
    struct sample (*check_preconditions)(const struct description *description,
                                         const struct image *image, unsigned passes);

    /* The next three describe a built revision. A testbed without programs leaves them null. */
    const struct build *(*get_build)(struct job *job, size_t revision_index);
    struct compilation (*get_compilation)(struct job *job, size_t revision_index);
    uint64_t (*hash_runtime)(struct job *job, size_t revision_index);
};

/* The instruction counts of one workload. They are deterministic, so they are measured once. */
struct cached_count {
    const struct image *image;
    struct reply reply;
};

/* One version of an engine: a checkout and a commit. */
struct revision {
    struct checkout *checkout;
    const char *commit; /* the full hash; null for the working tree or a prebuilt program */
    const char *subject;
    const char *engine, *id;      /* the values of the CSV columns `engine` and `commit` */
    const char *label;            /* the name in progress and error messages */
    struct revision_state *state; /* private to the testbed */
    LIST(struct cached_count) cached_counts;
    bool is_uncountable; /* true once valgrind has met an unsupported instruction in its program */
};

struct job {
    const struct testbed *testbed;
    LIST(struct description) engines;
    struct checkout *checkouts; /* indexed by engine */
    LIST(struct revision) revisions;
    struct suite suite;
    struct image *images;
    size_t image_count;
    struct suite_entry reserved_entries[RESERVED_IMAGE_COUNT]; /* for images that `hunt` adds */
    uint64_t seed; /* seeds the workload generators and the search of `hunt` */
    struct sampling_config sampling;
    enum metric metric;                 /* METRIC_TIME or METRIC_INSTRUCTIONS */
    bool enabled_phases[PHASE_COUNT];   /* true for each phase that a comparison evaluates */
    double threshold, memory_threshold; /* fractions, such as 0.02 for 2% */
    double budget_s;
    bool forces_measurement;     /* --force: measure the two sides even if they are identical */
    bool prints_all_rows;        /* --all: print every row instead of the summary */
    bool has_baseline;           /* the base side is a baseline engine, such as `floor` */
    bool has_unmeasured_commits; /* the results omit a commit because of a system failure */
    uint64_t random_state;
    struct results *results;

    /* Called periodically, so that partial results survive if the process is killed. */
    void (*save_results)(struct results *results);
};

constexpr double DEFAULT_COUNT_THRESHOLD_PERCENT = 0.2;

/* Takes a sample through the testbed, unless `request` is for cached instruction counts. */
struct sample sample_revision(struct job *job, size_t revision_index, const struct image *image,
                              struct request request);

/* Returns the image of `workload`, which must be one of the job's workloads. */
struct image *find_image(const struct job *job, const struct workload_id *workload);

/* Adds a comparison that has no workload, for a verdict on an entire revision. The returned pointer
 * is valid until the next comparison is added to the results. */
struct comparison *add_revision_verdict(struct job *job, size_t revision_index,
                                        enum verdict verdict, const char *note);

/* Builds a revision. Returns false after an interruption, or after a build error, for which it adds
 * VERDICT_DOES_NOT_BUILD to the results. */
[[nodiscard]] bool try_build_revision(struct job *job, size_t revision_index);

/* Returns the smallest relative change in `phase` that is a regression or an improvement. */
double get_threshold(const struct job *job, enum phase phase);

/* Among the phases of `comparison` that have the verdict of `change`, returns the one that exceeds
 * its threshold by most, since noise is least likely to hide the change in that phase. */
const struct change *find_most_significant_change(const struct job *job,
                                                  const struct comparison *comparison,
                                                  const struct change *change);

/* Converts `phase` of `comparison` to a step. `skipped_count` is the number of revisions between
 * the two sides that could not be measured. */
struct step make_step(const struct comparison *comparison, enum phase phase, size_t skipped_count);

#endif
