/* Explains, shrinks and saves engine failures as findings. */
#include "check/finding.h"

#include "check/difference.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/process.h"
#include "workloads/formats/trace_file.h"

#include <math.h>
#include <string.h>

/* Further findings are likely to be duplicates of the same bug. */
constexpr size_t MAX_FINDING_COUNT = 3;

void engine_failure_free(struct engine_failure *failure) {
    workload_free(&failure->workload);
    sample_free(&failure->sample);
    *failure = (struct engine_failure){0};
}

/* Replaces `failure->workload`, so the line numbers in `failure->summary` no longer apply to it. */
static void shrink_finding(struct finding *finding, const struct engine_under_test *target,
                           struct engine_failure *failure, double shrink_timeout_s) {
    const unsigned passes = failure->status == STATUS_TIMEOUT ? 0 : PASS_ALLOCATION_FAILURES;
    shrink_workload(target, &failure->workload, failure->status, passes,
                    (struct shrink_limits){get_time_ns() + shrink_timeout_s * 1e9, SIZE_MAX});
    /* Use the key style with which the check and show commands replay a saved trace. */
    struct engine_under_test replay_target = *target;
    replay_target.key_style = (struct key_style){.kind = KEYS_SHARED};
    struct sample shrunk_sample =
        run_workload_repeatedly(&replay_target, &failure->workload, passes);
    if (shrunk_sample.reply.status == failure->status && shrunk_sample.finished_count > 0)
        finding->reasons = arena_format(
            "%s" FINDING_SEPARATOR
            "The shrunk trace fails only intermittently: first in replay %zu of one process.",
            finding->reasons, shrunk_sample.finished_count + 1);
    if (shrunk_sample.reply.status == failure->status) {
        finding->actual_changes = format_actual_changes(&replay_target, &failure->workload,
                                                        &shrunk_sample, &finding->differing_nodes);
        finding->operation_index =
            failure->status == STATUS_WRONG || failure->status == STATUS_REJECTED
                ? (double)shrunk_sample.reply.operation_index
                : (double)failure->workload.operation_count - 1;
    }
    sample_free(&shrunk_sample);
}

void add_finding(struct results *results, const struct engine_under_test *target,
                 const char *commit, struct engine_failure *failure, double shrink_timeout_s) {
    if (results->findings.count >= MAX_FINDING_COUNT)
        return;
    struct finding finding = {
        .engine = target->engine->name,
        .commit = commit,
        .status = failure->status,
        .source = failure->source,
        .summary = failure->summary,
        .reasons = explain_failure(target, &failure->workload, &failure->sample, FINDING_SEPARATOR),
        .operation_index = NAN,
        .actual_changes = "",
        .differing_nodes = "",
        .function = ""};
    shrink_finding(&finding, target, failure, shrink_timeout_s);
    if (*finding.reasons) /* drop the leading separator */
        finding.reasons += strlen(FINDING_SEPARATOR);
    finding.name = save_finding_trace(results->directory, &failure->workload);
    LIST_ADD(results->findings, finding);
}

void investigate_failure(struct results *results, const struct description *description,
                         const char *program, const char *commit, const struct suite_entry *entry) {
    constexpr double TIMEOUT_S = 60;
    constexpr double SHRINK_TIMEOUT_S = 10;
    if (results->findings.count >= MAX_FINDING_COUNT || is_interrupted() ||
        (entry->path && !is_regular_file(entry->path)))
        return;
    const struct engine_under_test target = {description, program, entry->key_style,
                                             .timeout_s = TIMEOUT_S};
    struct expected_results expected;
    const struct workload workload = load_entry_workload(entry, &expected);
    expected_results_free(&expected);
    const struct sample sample = run_batch(&target, &workload, 1, 0);
    struct engine_failure failure = {sample.reply.status, format_entry_label(entry),
                                     summarize_failure(&workload, &sample), workload, sample};
    if (is_contract_violation(failure.status) && !is_interrupted())
        add_finding(results, &target, commit, &failure, SHRINK_TIMEOUT_S);
    else if (!is_interrupted())
        log_message("wgbench: the failure of %s on %s did not reproduce, so it cannot be explained",
                    description->name, format_entry_label(entry));
    engine_failure_free(&failure);
}
