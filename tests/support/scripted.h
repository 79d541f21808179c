/* A simulated testbed for jobs: it runs no program, and only samples advance its clock. */
#ifndef SCRIPTED_H
#define SCRIPTED_H

#include "job/job.h"
#include "report/render/document.h"

constexpr size_t MAX_WORKLOAD_COUNT = 100;
constexpr size_t MAX_REVISION_COUNT = 20;

struct scripted_machine {
    struct job job;
    struct results results;

    struct image images[MAX_WORKLOAD_COUNT];
    struct revision revisions[MAX_REVISION_COUNT];

    /* The behavior of each revision, without measurement error. */
    double replay_ns[MAX_REVISION_COUNT][MAX_WORKLOAD_COUNT];
    enum status sample_status[MAX_REVISION_COUNT][MAX_WORKLOAD_COUNT];
    enum status check_status[MAX_REVISION_COUNT]; /* the result of the quick contract check */
    bool has_build_error[MAX_REVISION_COUNT];
    bool has_valgrind; /* if true, `replay_ns` is also the instruction count */

    /* The measurement errors, as fractions. */
    double max_noise;           /* bounds the random error of each sample */
    double max_layout_bias;     /* bounds a build's bias, which is constant until it is relinked */
    double drift_per_sample;    /* the slowdown of the machine after each sample */
    double outlier_probability; /* the probability that a sampled value is tripled */
    double second_sample_speedup; /* the time saved by the second sample of each pair */

    /* If not null, called on each sample before it is returned. */
    void (*modify_sample)(size_t revision_index, struct sample *sample);

    double layout_factors[MAX_REVISION_COUNT]; /* from -1 to 1; multiplies `max_layout_bias` */
    double clock_ns;
    struct request last_request;
    size_t last_workload_index;
    size_t sample_count, investigation_count;
    uint64_t random_state;
};

/* Resets `machine` so that every revision takes 1 ms on every workload, with 1% noise. */
void init_scripted_machine(struct scripted_machine *machine, size_t revision_count,
                           size_t workload_count, uint64_t seed);

/* Multiplies a workload's time by `factor` in revision `first_revision_index` and all later ones.
 */
void scale_replay_time(struct scripted_machine *machine, size_t first_revision_index,
                       size_t workload_index, double factor);

/* Compares revision 1 with revision 0. */
void run_scripted_comparison(struct scripted_machine *machine);

/* Returns the change of `phase` in the workload's first comparison. Aborts if there is none. */
const struct change *get_change(const struct scripted_machine *machine, size_t workload_index,
                                enum phase phase);

/* Returns the number of changes with `verdict`, over all comparisons and phases. */
size_t count_verdicts(const struct scripted_machine *machine, enum verdict verdict);

#endif
