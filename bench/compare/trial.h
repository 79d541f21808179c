/* A trial is the state of one workload in a comparison: the replies of a first pass, which verifies
 * results and measures memory, and a series of pairs for each evaluated phase. */
#ifndef TRIAL_H
#define TRIAL_H

#include "compare/pairs.h"
#include "compare/series.h"
#include "job/job.h"

struct trial {
    const struct image *image;
    bool is_active, is_finished;
    enum verdict verdict; /* overrides the verdicts of the series, unless it is VERDICT_NONE */

    /* NaN unless one side timed out: then that side's limit, and the other's replay time. */
    double timeout_bounds_ns[SIDE_COUNT];

    const char *note;
    struct request request;
    struct reply first_replies[SIDE_COUNT];
    double sample_cost_ns[SIDE_COUNT]; /* the wall time of each side's latest sample */
    enum side first_side;              /* the side that runs first in pairs with an even index */
    size_t pair_count;
    struct series series[PHASE_LONGEST_CALL + 1];
    size_t series_count;
};

static inline enum side get_other_side(enum side side) {
    return side == BASE ? NEW : BASE;
}

struct trial create_trial(const struct job *job, const struct image *image);

/* Returns the side that runs first in a pair. The order alternates, to cancel any order effect. */
enum side get_first_side(const struct trial *trial, size_t pair_index);

/* Ends `trial` with `verdict`. With VERDICT_NONE, each series keeps its own verdict. */
void finish_trial(struct trial *trial, enum verdict verdict, const char *note);

/* Returns the larger of the warm and cold replay times in `reply`. */
double get_max_replay_ns(const struct reply *reply);

/* Returns true if both samples succeeded. Otherwise ends `trial` with the failure's verdict. */
[[nodiscard]] bool accept_sample_pair(struct trial *trial, const struct sample samples[SIDE_COUNT]);

/* Returns the passes that the undecided series of `trial` need. */
unsigned get_required_passes(const struct trial *trial);

/* Adds `samples` to each undecided series, and ends `trial` if it needs no more pairs. */
void add_pair(struct trial *trial, const struct sample samples[SIDE_COUNT],
              const struct analysis_plan *plan);

/* Returns the result of `trial`, and adds its samples to job->results. */
struct comparison record_trial(const struct trial *trial, const struct job *job,
                               const struct pairing *pairing);

#endif
