/* Implements the rules that assign verdicts to ratios and failures. */
#include "results/verdict.h"

const char *const verdict_names[] = {
    [VERDICT_NONE] = "",
    [VERDICT_WRONG] = "wrong",
    [VERDICT_REJECTED] = "refused",
    [VERDICT_CRASHED] = "crashed",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_LEAKS] = "leaks",
    [VERDICT_SLOWER] = "slower",
    [VERDICT_LARGER] = "larger",
    [VERDICT_ACCEPTED] = "accepted",
    [VERDICT_OUT_OF_MEMORY] = "out of memory",
    [VERDICT_KILLED] = "killed",
    [VERDICT_UNCONFIRMED] = "not confirmed",
    [VERDICT_CHANGED] = "changed",
    [VERDICT_ADDED] = "added",
    [VERDICT_REMOVED] = "removed",
    [VERDICT_WITHHELD] = "withheld",
    [VERDICT_PROVISIONAL] = "provisional",
    [VERDICT_UNDECIDED] = "unclear",
    [VERDICT_SAME] = "same",
    [VERDICT_IDENTICAL] = "identical",
    [VERDICT_FASTER] = "faster",
    [VERDICT_SMALLER] = "smaller",
    [VERDICT_NOT_COMPARED] = "not compared",
    [VERDICT_DOES_NOT_BUILD] = "does not build",
};

const char *const status_names[] = {"ok",      "timeout", "crashed",       "wrong",
                                    "refused", "skipped", "out of memory", "killed"};

enum verdict get_status_verdict(enum status status) {
    static const enum verdict verdicts[STATUS_COUNT] = {[STATUS_TIMEOUT] = VERDICT_TIMEOUT,
                                                        [STATUS_CRASHED] = VERDICT_CRASHED,
                                                        [STATUS_WRONG] = VERDICT_WRONG,
                                                        [STATUS_REJECTED] = VERDICT_REJECTED,
                                                        [STATUS_OUT_OF_MEMORY] =
                                                            VERDICT_OUT_OF_MEMORY,
                                                        [STATUS_KILLED] = VERDICT_KILLED};
    return verdicts[status];
}

bool is_contract_violation(enum status status) {
    return status == STATUS_WRONG || status == STATUS_REJECTED || status == STATUS_CRASHED;
}

enum verdict classify_ratio(struct estimate ratio, double threshold) {
    const double upper_limit = 1 + threshold, lower_limit = 1 / upper_limit;
    if (ratio.low > 1 && ratio.median > upper_limit)
        return VERDICT_SLOWER;
    if (ratio.high < 1 && ratio.median < lower_limit)
        return VERDICT_FASTER;
    return ratio.low >= lower_limit && ratio.high <= upper_limit ? VERDICT_SAME : VERDICT_UNDECIDED;
}

/* A failure on only the new side is a regression, and a timeout on only the base side is an
 * improvement. A timeout counts only if the other side finished within half the time limit. */
enum verdict classify_failures(enum status base_status, enum status new_status, double finished_ns,
                               double timeout_ns) {
    if (base_status == STATUS_OK && new_status == STATUS_OK)
        return VERDICT_NONE;
    if (is_contract_violation(new_status) && !is_contract_violation(base_status))
        return get_status_verdict(new_status);
    if (is_system_failure(get_status_verdict(new_status)))
        return get_status_verdict(new_status);
    if (is_system_failure(get_status_verdict(base_status)))
        return get_status_verdict(base_status);
    if (new_status == STATUS_TIMEOUT && base_status == STATUS_OK && finished_ns <= timeout_ns / 2)
        return VERDICT_TIMEOUT;
    if (base_status == STATUS_TIMEOUT && new_status == STATUS_OK && finished_ns <= timeout_ns / 2)
        return VERDICT_FASTER;
    return VERDICT_NOT_COMPARED;
}
