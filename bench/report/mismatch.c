/* Describes how an engine's actual result on a shrunk trace differs from the expected result. */
#include "report/mismatch.h"

#include "workloads/formats/trace_listing.h"
#include "workloads/state_explanation.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_CALL_LENGTH = 60;
constexpr size_t MAX_OTHER_NODES = 4;

/* How many times one operation reports a node. */
struct report_counts {
    size_t ready_count, failed_count;
};

struct node_result {
    struct report_counts expected, actual;
    const char *actual_state; /* the wrong result of a state query, or null */
};

struct result_difference {
    struct node_result *nodes; /* indexed by name */
    size_t name_count;
    size_t unknown_count; /* reported nodes that are not in the trace */
    size_t omitted_count; /* wrong states that the finding counts but does not list */
};

const char *get_expected_state_name(const struct workload *workload,
                                    const struct expected_results *expected, uint32_t name_index,
                                    uint32_t operation_index) {
    const uint32_t generation_index =
        find_generation(workload, expected, name_index, operation_index);
    return state_names[get_expected_state(workload, expected, generation_index, operation_index)];
}

static void count_report(struct report_counts *counts, bool is_failed) {
    if (is_failed)
        counts->failed_count++;
    else
        counts->ready_count++;
}

/* Parses one clause of `finding.actual_changes`: "ready a, b", "failed c", "says a is open" or
 * "and 3 more wrong states". */
static void parse_clause(struct result_difference *difference, const char *clause) {
    struct strings words = {};
    strings_split(&words, clause, " ,");
    const char *keyword = words.count ? words.items[0] : "";
    if (strings_equal(keyword, "says") && words.count == 4) {
        const uint32_t name_index = parse_short_name(words.items[1]);
        if (name_index < difference->name_count)
            difference->nodes[name_index].actual_state = arena_format("%s", words.items[3]);
    } else if (strings_equal(keyword, "and") && words.count > 1) {
        difference->omitted_count = strtoul(words.items[1], nullptr, 10);
    } else if (strings_equal(keyword, "ready") || strings_equal(keyword, "failed")) {
        for (size_t i = 1; i < words.count; i++) {
            const uint32_t name_index = parse_short_name(words.items[i]);
            if (name_index < difference->name_count)
                count_report(&difference->nodes[name_index].actual,
                             strings_equal(keyword, "failed"));
            else
                difference->unknown_count++;
        }
    }
    strings_free(&words);
}

/* The caller frees `nodes` in the returned struct. */
static struct result_difference compute_difference(const struct expected_results *expected,
                                                   uint32_t operation_index,
                                                   const char *actual_changes) {
    struct result_difference difference = {
        .nodes = allocate_array(expected->names.count, sizeof *difference.nodes),
        .name_count = expected->names.count};
    FOR_EACH_IN_ARRAY (generation, expected->generations, expected->generation_count)
        if (generation->settling_operation == operation_index)
            count_report(&difference.nodes[generation->name_index].expected, generation->is_failed);
    struct strings clauses = {};
    strings_split(&clauses, actual_changes, ";");
    FOR_EACH (clause, clauses)
        parse_clause(&difference, *clause);
    strings_free(&clauses);
    return difference;
}

static bool has_mismatch(const struct node_result *node) {
    return node->actual_state || node->expected.ready_count != node->actual.ready_count ||
           node->expected.failed_count != node->actual.failed_count;
}

static const char *format_report_count(wg_state state, size_t report_count) {
    if (report_count == 0)
        return "";
    if (report_count == 1)
        return state_names[state];
    return arena_format("%s %zu times", state_names[state], report_count);
}

/* Returns text such as "ready", "ready 2 times" or "ready and failed", or "" for no reports. */
static const char *format_reports(struct report_counts counts) {
    const char *ready_text = format_report_count(WG_READY, counts.ready_count);
    const char *failed_text = format_report_count(WG_FAILED, counts.failed_count);
    return arena_format("%s%s%s", ready_text, *ready_text && *failed_text ? " and " : "",
                        failed_text);
}

static const char *describe_node(const struct node_result *node, const char *label,
                                 const char *expected_state, const char *engine_name) {
    if (node->actual_state)
        return arena_format("node %s should be %s, but %s says %s is %s", label, expected_state,
                            engine_name, label, node->actual_state);
    const char *expected_reports = format_reports(node->expected);
    const char *actual_reports = format_reports(node->actual);
    const char *expected_text =
        *expected_reports ? arena_format("should be reported %s", expected_reports)
                          : arena_format("is %s and should not be reported", expected_state);
    const char *actual_text =
        *actual_reports ? arena_format("reports it %s", actual_reports) : "does not report it";
    return arena_format("node %s %s, but %s %s", label, expected_text, engine_name, actual_text);
}

/* Returns text such as "operation 2 (emit a -> b)". A call longer than MAX_CALL_LENGTH is replaced
 * by its number of groups or nodes. */
static const char *describe_operation(const struct workload *workload,
                                      const struct expected_results *expected,
                                      uint32_t operation_index, bool is_listed) {
    if (is_listed) {
        const char *call_text = format_operation(workload, expected, operation_index);
        if (strlen(call_text) <= MAX_CALL_LENGTH)
            return arena_format("operation %u (%s)", operation_index, call_text);
    }
    const struct operation *operation = &workload->operations[operation_index];
    const bool is_emit = operation->kind == OPERATION_EMIT;
    const size_t argument_count =
        is_emit ? operation->group_count : workload->groups[operation->first_group].def_count;
    return arena_format("operation %u (%s of %zu %s%s)", operation_index,
                        operation_names[operation->kind], argument_count,
                        is_emit ? "group" : "node", get_plural_suffix(argument_count));
}

/* Describes the first mismatched node, and names up to MAX_OTHER_NODES more. Returns null if there
 * is no mismatch. */
static const char *describe_nodes(const struct workload *workload,
                                  const struct expected_results *expected,
                                  const struct finding *finding, bool is_listed) {
    const uint32_t operation_index = (uint32_t)finding->operation_index;
    const struct result_difference difference =
        compute_difference(expected, operation_index, finding->actual_changes);
    const char *first_node_text = nullptr;
    const char *other_labels[MAX_OTHER_NODES + 1];
    size_t other_count = 0, unnamed_count = difference.unknown_count + difference.omitted_count;
    for (uint32_t i = 0; i < expected->names.count; i++) {
        if (!has_mismatch(&difference.nodes[i]))
            continue;
        if (other_count == MAX_OTHER_NODES) {
            unnamed_count++;
            continue;
        }
        const char *label = is_listed ? format_short_name(i)
                                      : format_key(workload->symbols, expected->names.keys[i]);
        if (first_node_text)
            other_labels[other_count++] = label;
        else
            first_node_text = describe_node(
                &difference.nodes[i], label,
                get_expected_state_name(workload, expected, i, operation_index), finding->engine);
    }
    free(difference.nodes);
    if (!first_node_text && difference.unknown_count > 0)
        return arena_format("%s reports %zu node%s that the trace does not have", finding->engine,
                            difference.unknown_count, get_plural_suffix(difference.unknown_count));
    if (unnamed_count > 0)
        other_labels[other_count++] =
            arena_format("%zu more node%s", unnamed_count, get_plural_suffix(unnamed_count));
    if (!first_node_text || other_count == 0)
        return first_node_text;
    return arena_format("%s. It is also wrong about %s", first_node_text,
                        join_words(other_labels, other_count, " and "));
}

const char *describe_mismatch(const struct workload *workload,
                              const struct expected_results *expected,
                              const struct finding *finding, bool is_listed) {
    const bool has_actual_result =
        finding->status == STATUS_WRONG || finding->status == STATUS_REJECTED;
    const bool has_operation = finding->operation_index >= 0 &&
                               finding->operation_index < (double)workload->operation_count;
    if (!has_actual_result || !has_operation)
        return arena_format("%s %s", finding->engine,
                            finding->status == STATUS_TIMEOUT ? "runs out of time" : "crashes");
    const char *operation_text =
        describe_operation(workload, expected, (uint32_t)finding->operation_index, is_listed);
    if (finding->status == STATUS_REJECTED)
        return arena_format("%s is valid, but %s rejects it", operation_text, finding->engine);
    if (strstr(finding->actual_changes, "accepted"))
        return arena_format("%s should be rejected, but %s accepts it", operation_text,
                            finding->engine);
    const char *nodes_text = describe_nodes(workload, expected, finding, is_listed);
    if (!nodes_text)
        return arena_format("%s gives a wrong answer to %s", finding->engine, operation_text);
    return arena_format("after %s, %s", operation_text, nodes_text);
}
