/* Diagnoses a timeout by rerunning the workload at smaller sizes. No timeout proves a hang, so the
 * evidence is a discontinuity: a workload exceeds the long timeout although slightly smaller ones
 * finish within the short timeout. The timeouts differ by a factor of 64, which doubling the size
 * explains only if cost grows with an exponent above 6. */
#include "check/timeout.h"

#include "check/finding.h"
#include "support/clock.h"
#include "support/process.h"

/* Multiples of `target->timeout_s`. */
constexpr double SHORT_TIMEOUT_FACTOR = 1.0 / 16;
constexpr double LONG_TIMEOUT_FACTOR = 4;

/* A timeout on a workload of at most this many keys is a hang without further evidence. */
constexpr size_t MAX_SMALL_KEY_COUNT = 256;

static struct engine_under_test scale_timeout(const struct engine_under_test *target,
                                              double factor) {
    struct engine_under_test scaled_target = *target;
    scaled_target.timeout_s *= factor;
    return scaled_target;
}

static void rerun_workload(const struct engine_under_test *target, double timeout_factor,
                           const struct workload *workload, struct sample *sample) {
    const struct engine_under_test scaled_target = scale_timeout(target, timeout_factor);
    sample_free(sample);
    *sample = run_batch(&scaled_target, workload, 1, PASS_ALLOCATION_FAILURES);
}

static void mark_sample_skipped(struct sample *sample) {
    sample_free(sample);
    *sample = make_skipped_sample("");
}

/* Doubles the size until a run exceeds the short timeout, and repeats that run with the long
 * timeout. */
static unsigned rerun_at_growing_sizes(const struct engine_under_test *target,
                                       const struct scaled_generator *generator,
                                       struct workload *workload, struct sample *sample) {
    unsigned halving_count = 0;
    while (workload->key_count >> halving_count > MAX_SMALL_KEY_COUNT)
        halving_count++;
    for (;; halving_count--) {
        workload_free(workload);
        *workload = generator->generate(generator, halving_count);
        if (find_unsupported_capability(target, workload) != CAPABILITY_COUNT) {
            mark_sample_skipped(sample);
            return halving_count;
        }
        if (halving_count == 0)
            break;
        rerun_workload(target, SHORT_TIMEOUT_FACTOR, workload, sample);
        if (sample->reply.status == STATUS_TIMEOUT)
            break;
        if (sample->reply.status != STATUS_OK)
            return halving_count;
    }
    rerun_workload(target, LONG_TIMEOUT_FACTOR, workload, sample);
    return halving_count;
}

/* Shrinks until every reduction finishes within the short timeout, and runs the result with the
 * long one. A shrink that reaches its deadline on a large workload is inconclusive. */
static void rerun_after_shrinking(const struct engine_under_test *target, struct workload *workload,
                                  struct sample *sample) {
    constexpr double SHRINK_TIMEOUT_S = 30;
    constexpr size_t MAX_CHUNK_COUNT = 16;
    const struct engine_under_test scaled_target = scale_timeout(target, SHORT_TIMEOUT_FACTOR);
    const struct shrink_limits limits = {get_time_ns() + SHRINK_TIMEOUT_S * 1e9, MAX_CHUNK_COUNT};
    shrink_workload(&scaled_target, workload, STATUS_TIMEOUT, 0, limits);
    const bool is_conclusive = !is_interrupted() && (get_time_ns() < limits.deadline_ns ||
                                                     workload->key_count <= MAX_SMALL_KEY_COUNT);
    if (is_conclusive)
        rerun_workload(target, LONG_TIMEOUT_FACTOR, workload, sample);
    if (!is_conclusive || sample->reply.status == STATUS_OK)
        mark_sample_skipped(sample);
}

unsigned diagnose_timeout(const struct engine_under_test *target,
                          const struct scaled_generator *generator, struct workload *workload,
                          struct sample *sample) {
    if (workload->key_count <= MAX_SMALL_KEY_COUNT)
        return 0;
    if (generator->generate)
        return rerun_at_growing_sizes(target, generator, workload, sample);
    rerun_after_shrinking(target, workload, sample);
    return 0;
}
