/* Compares the events that a worker recorded with the expected results, and formats the mismatches.
 */
#include "check/difference.h"

#include "workloads/formats/trace_listing.h"
#include "workloads/state_explanation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_LISTED_COUNT = 5;
constexpr int MAX_PATH_LENGTH = 8;
constexpr size_t MAX_CRASH_LINE_COUNT = 8;
constexpr int MAX_CRASH_LINE_LENGTH = 200;

const char *summarize_failure(const struct workload *workload, const struct sample *sample) {
    const enum status status = sample->reply.status;
    if (status != STATUS_WRONG && status != STATUS_REJECTED)
        return status == STATUS_CRASHED ? arena_format("crashed: %s", sample->note) : sample->note;
    const uint64_t line = workload->operations[sample->reply.operation_index].line_number;
    return arena_format("%s%s%s", sample->note,
                        line ? arena_format(" (line %" PRIu64 ")", line) : "",
                        sample->reply.had_allocation_failures
                            ? ", when some allocations fail and their calls are retried"
                            : "");
}

/* A node whose actual result is not the expected one. */
struct mismatch {
    uint32_t name_index; /* NO_INDEX if the workload has no such node */
    enum event_kind kind;
    int excess_count; /* the actual report count minus the expected one */
    bool is_duplicate;
};

struct mismatches {
    struct mismatch *items;
    size_t count, capacity;
};

struct report_counts {
    int expected_count[2], actual_count[2]; /* indexed by EVENT_READY and EVENT_FAILED */
};

static struct mismatches find_mismatches(const struct engine_under_test *target,
                                         const struct expected_results *expected,
                                         const struct sample *sample) {
    struct mismatches mismatches = {0};
    uint32_t *name_indexes = map_events_to_names(target, expected, sample);
    struct report_counts *report_counts =
        allocate_array(expected->names.count, sizeof *report_counts);
    FOR_EACH_IN_ARRAY (generation, expected->generations, expected->generation_count)
        if (generation->settling_operation == sample->reply.operation_index)
            report_counts[generation->name_index]
                .expected_count[generation->is_failed ? EVENT_FAILED : EVENT_READY]++;
    for (size_t i = 0; i < sample->event_count; i++) {
        const enum event_kind kind = (enum event_kind)sample->events[i].kind;
        if (name_indexes[i] == NO_INDEX || kind > EVENT_FAILED)
            LIST_ADD(mismatches, (struct mismatch){name_indexes[i], kind, 1, false});
        else
            report_counts[name_indexes[i]].actual_count[kind]++;
    }
    for (uint32_t name_index = 0; name_index < expected->names.count; name_index++) {
        for (enum event_kind kind = EVENT_READY; kind <= EVENT_FAILED; kind++) {
            const int expected_count = report_counts[name_index].expected_count[kind];
            const int excess_count = report_counts[name_index].actual_count[kind] - expected_count;
            if (excess_count != 0)
                LIST_ADD(mismatches,
                         (struct mismatch){name_index, kind, excess_count, expected_count > 0});
        }
    }
    free(report_counts);
    free(name_indexes);
    return mismatches;
}

uint32_t find_differing_name(const struct engine_under_test *target,
                             const struct expected_results *expected, const struct sample *sample) {
    if (sample->reply.status != STATUS_WRONG)
        return NO_INDEX;
    const struct mismatches mismatches = find_mismatches(target, expected, sample);
    const uint32_t name_index =
        mismatches.count ? mismatches.items[mismatches.count - 1].name_index : NO_INDEX;
    free(mismatches.items);
    return name_index;
}

static const char *describe_mismatch(const struct workload *workload,
                                     const struct expected_results *expected,
                                     uint32_t operation_index, const struct mismatch *mismatch) {
    const char *reported_state = state_names[mismatch->kind == EVENT_READY ? WG_READY : WG_FAILED];
    if (mismatch->kind == EVENT_ACCEPTED)
        return "The call violates the contract, so it should have been rejected.";
    if (mismatch->name_index == NO_INDEX)
        return arena_format("Extra: a node was reported %s that the workload never names.",
                            reported_state);
    const char *key = format_key(workload->symbols, expected->names.keys[mismatch->name_index]);
    const char *reason =
        explain_state(workload, expected,
                      find_generation(workload, expected, mismatch->name_index, operation_index),
                      operation_index, MAX_PATH_LENGTH);
    if (mismatch->kind > EVENT_FAILED)
        return arena_format("Wrong state: %s was reported %s, but it is %s.", key,
                            state_names[mismatch->kind - EVENT_IS_OPEN], reason);
    if (mismatch->excess_count < 0)
        return arena_format("Missing: %s was not reported, but it is %s.", key, reason);
    if (mismatch->is_duplicate)
        return arena_format("Extra: %s was reported %s more than once.", key, reported_state);
    return arena_format("Extra: %s was reported %s, but it is %s.", key, reported_state, reason);
}

/* Returns the first lines of `errors`, without blank lines and rules of equals signs. */
static const char *quote_errors(const char *errors, const char *line_prefix) {
    const char *text = "";
    struct strings lines = {0};
    strings_split(&lines, errors, "\n");
    size_t quoted_count = 0;
    for (size_t i = 0; i < lines.count && quoted_count < MAX_CRASH_LINE_COUNT; i++) {
        const char *line = lines.items[i];
        if (line[strspn(line, "= ")] == '\0')
            continue;
        const char *ellipsis = strlen(line) > MAX_CRASH_LINE_LENGTH ? "..." : "";
        const char *excerpt = arena_format("%.*s%s", MAX_CRASH_LINE_LENGTH, line, ellipsis);
        text = arena_format("%s%s%s", text, line_prefix, arena_sanitize(excerpt));
        quoted_count++;
    }
    strings_free(&lines);
    return text;
}

const char *explain_failure(const struct engine_under_test *target, const struct workload *workload,
                            const struct sample *sample, const char *line_prefix) {
    const char *text = sample->error_output ? quote_errors(sample->error_output, line_prefix) : "";
    if (sample->reply.status != STATUS_WRONG)
        return text;
    const uint32_t operation_index = (uint32_t)sample->reply.operation_index;
    struct expected_results expected = compute_expected_results(workload);
    const struct mismatches mismatches = find_mismatches(target, &expected, sample);
    static const bool is_missing_by_section[] = {true, false};
    for (size_t i = 0; i < COUNT_OF(is_missing_by_section); i++) {
        const bool is_missing = is_missing_by_section[i];
        size_t section_count = 0;
        FOR_EACH (mismatch, mismatches) {
            if ((mismatch->excess_count < 0) != is_missing)
                continue;
            if (section_count < MAX_LISTED_COUNT)
                text =
                    arena_format("%s%s%s", text, line_prefix,
                                 describe_mismatch(workload, &expected, operation_index, mismatch));
            section_count++;
        }
        if (section_count > MAX_LISTED_COUNT)
            text = arena_format("%s%sAnd %zu more that are %s.", text, line_prefix,
                                section_count - MAX_LISTED_COUNT,
                                is_missing ? "missing" : "extra or wrong");
    }
    if (mismatches.count == 0)
        text = arena_format("%s%sThe expected nodes were reported, but the digest that the engine "
                            "stored is not their sum.",
                            text, line_prefix);
    free(mismatches.items);
    expected_results_free(&expected);
    return text;
}

const char *format_actual_changes(const struct engine_under_test *target,
                                  const struct workload *workload, const struct sample *sample,
                                  const char **differing_nodes) {
    *differing_nodes = "";
    if (sample->reply.status != STATUS_WRONG)
        return status_names[sample->reply.status];
    struct expected_results expected = compute_expected_results(workload);
    uint32_t *name_indexes = map_events_to_names(target, &expected, sample);
    const struct mismatches mismatches = find_mismatches(target, &expected, sample);
    struct name_list actual_nodes[2] = {0}; /* indexed by EVENT_READY and EVENT_FAILED */
    char *extra_clauses = nullptr;
    size_t wrong_state_count = 0;
    for (size_t i = 0; i < sample->event_count; i++) {
        const uint32_t kind = sample->events[i].kind;
        if (kind == EVENT_ACCEPTED)
            append_format(&extra_clauses, "; accepted");
        else if (kind <= EVENT_FAILED)
            LIST_ADD(actual_nodes[kind], name_indexes[i]);
        else if (wrong_state_count++ < MAX_DRAWN_NODES)
            append_format(&extra_clauses, "; says %s is %s", format_short_name(name_indexes[i]),
                          state_names[kind - EVENT_IS_OPEN]);
    }
    if (wrong_state_count > MAX_DRAWN_NODES)
        append_format(&extra_clauses, "; and %zu more wrong states",
                      wrong_state_count - MAX_DRAWN_NODES);
    for (size_t i = 0; i < mismatches.count && i < MAX_DRAWN_NODES; i++)
        *differing_nodes = arena_format("%s %s ", *differing_nodes,
                                        format_short_name(mismatches.items[i].name_index));
    const char *text =
        arena_format("%s%s", format_changes(actual_nodes[EVENT_READY], actual_nodes[EVENT_FAILED]),
                     extra_clauses ? extra_clauses : "");
    free(extra_clauses);
    free(mismatches.items);
    free(name_indexes);
    expected_results_free(&expected);
    return text;
}
