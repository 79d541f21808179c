/* Describes findings and their shrunk traces in a document. */
#include "report/findings.h"

#include "report/mismatch.h"
#include "report/reproducer/diagram.h"
#include "support/files.h"
#include "workloads/formats/trace_file.h"
#include "workloads/formats/trace_listing.h"

#include <string.h>

static const char *format_expected_result(const struct workload *workload,
                                          const struct expected_results *expected,
                                          uint32_t operation_index) {
    if (workload->operations[operation_index].expects_rejection)
        return "rejected";
    return format_changes(collect_expected_changes(expected, operation_index, false),
                          collect_expected_changes(expected, operation_index, true));
}

/* Returns "; a is open" and so on, for each node whose state `actual_changes` reports. */
static const char *format_expected_states(const struct workload *workload,
                                          const struct expected_results *expected,
                                          uint32_t operation_index, const char *actual_changes) {
    const char *text = "";
    for (uint32_t name_index = 0; name_index < expected->names.count; name_index++) {
        const char *label = format_short_name(name_index);
        if (strstr(actual_changes, arena_format("says %s is", label)))
            text = arena_format(
                "%s; %s is %s", text, label,
                get_expected_state_name(workload, expected, name_index, operation_index));
    }
    return text;
}

struct table create_trace_table(const struct workload *workload,
                                const struct expected_results *expected,
                                double failed_operation_index, const char *actual_changes) {
    struct table table = table_create("operation,call,expected,actual");
    for (uint32_t i = 0; i < workload->operation_count; i++) {
        table_add_row(&table);
        table_set(&table, "operation", "%u", i);
        table_set(&table, "call", "%s", format_operation(workload, expected, i));
        const char *expected_states = "";
        if (i == failed_operation_index) {
            expected_states = format_expected_states(workload, expected, i, actual_changes);
            table_set(&table, "actual", "%s", actual_changes);
        }
        table_set(&table, "expected", "%s%s", format_expected_result(workload, expected, i),
                  expected_states);
    }
    table_drop_empty_columns(&table);
    return table;
}

struct workload load_finding_trace(const struct results *results, const struct finding *finding,
                                   struct expected_results *expected) {
    const char *path = arena_format("%s/%s.trace", results->directory, finding->name);
    *expected = (struct expected_results){};
    return is_regular_file(path) ? load_trace_with_rejections(path, expected) : (struct workload){};
}

static void add_trace_section(struct document *document, const struct finding *finding,
                              const struct workload *workload,
                              const struct expected_results *expected) {
    const char *caption = "`a -> b, c` means that a depends on b and c. A semicolon separates the "
                          "groups of one emit.";
    if (workload->symbols)
        for (uint32_t i = 0; i < expected->names.count; i++)
            caption = arena_format("%s %s is %s.", caption, format_short_name(i),
                                   format_key(workload->symbols, expected->names.keys[i]));
    struct section *section = add_section(
        document, arena_format("%s.trace", finding->name), caption,
        create_trace_table(workload, expected, finding->operation_index, finding->actual_changes));
    if (expected->generation_count > MAX_DRAWN_NODES)
        return;
    struct text_stream diagram;
    draw_trace(text_stream_open(&diagram), workload, expected, finding->differing_nodes);
    section->diagram_svg = text_stream_close(&diagram);
}

static void describe_shrunk_trace(struct document *document, const struct results *results,
                                  const struct finding *finding) {
    struct expected_results expected;
    struct workload workload = load_finding_trace(results, finding, &expected);
    if (workload.operation_count > 0) {
        const bool is_reproduced = *finding->actual_changes != '\0';
        const bool is_listed = workload.group_count <= MAX_LISTED_OPERATIONS &&
                               workload.key_count <= (size_t)4 * MAX_LISTED_OPERATIONS;
        append_format(&document->details, "\n%s: %s/%s.trace has %zu operation%s and %zu group%s.",
                      is_reproduced ? "Shrunk" : "The failure did not recur in isolation",
                      results->directory, finding->name, workload.operation_count,
                      get_plural_suffix(workload.operation_count), workload.group_count,
                      get_plural_suffix(workload.group_count));
        /* A timeline reserves `document->cause` for its list of commits. */
        if (is_reproduced && !*document->cause && !results->kind->is_timeline)
            append_format(&document->cause, "In the shrunk trace, %s.",
                          describe_mismatch(&workload, &expected, finding, is_listed));
        if (is_listed)
            add_trace_section(document, finding, &workload, &expected);
    }
    expected_results_free(&expected);
    workload_free(&workload);
}

static const char *format_finding(const struct finding *finding) {
    return arena_format("%s%s%.12s %s on %s: %s.", finding->engine, *finding->commit ? " at " : "",
                        finding->commit, finding->status == STATUS_OK ? "scales badly" : "failed",
                        finding->source, finding->summary);
}

static const struct finding *select_main_finding(const struct results *results) {
    FOR_EACH (finding, results->findings)
        if (finding->status != STATUS_OK)
            return finding;
    return results->findings.items;
}

void start_verdict_with_finding(struct document *document, const struct results *results) {
    constexpr int MAX_FUNCTION_NAME_WIDTH = 100;
    const struct finding *finding = select_main_finding(results);
    append_format(&document->verdict, "%s ", format_finding(finding));
    if (*finding->function)
        append_format(&document->cause, "Cause: the work grows most in %s.",
                      truncate_text(finding->function, MAX_FUNCTION_NAME_WIDTH));
    else if (finding->status == STATUS_OK)
        append_format(&document->cause, "No function was found in which the work grows.");
}

/* Appends each FINDING_SEPARATOR-delimited part of `reasons` as an indented line. */
static void append_reasons(struct document *document, const char *reasons) {
    while (*reasons) {
        const char *separator = strstr(reasons, FINDING_SEPARATOR);
        if (!separator) {
            append_format(&document->details, "\n  %s", reasons);
            return;
        }
        append_format(&document->details, "\n  %.*s", (int)(separator - reasons), reasons);
        reasons = separator + strlen(FINDING_SEPARATOR);
    }
}

void describe_findings(struct document *document, const struct results *results) {
    FOR_EACH (finding, results->findings) {
        const bool is_failure = finding->status != STATUS_OK;
        append_format(&document->details, "\n%s%s",
                      is_failure && *finding->actual_changes ? "Before shrinking, " : "",
                      format_finding(finding));
        append_reasons(document, finding->reasons);
        if (is_failure)
            describe_shrunk_trace(document, results, finding);
    }
}
