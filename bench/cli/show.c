/* `wgbench show`: prints a small trace as a table, an SVG diagram or a unit test. */
#include "check/difference.h"
#include "cli/commands.h"
#include "cli/engine_selection.h"
#include "report/findings.h"
#include "report/render/document.h"
#include "report/reproducer/diagram.h"
#include "report/reproducer/unit_test.h"
#include "workloads/formats/trace_file.h"
#include "workloads/formats/trace_listing.h"

#include <math.h>

enum output_format : unsigned { FORMAT_TEXT, FORMAT_SVG, FORMAT_C, FORMAT_CPP, FORMAT_COUNT };

/* The result of checking an engine on the trace. */
struct check_result {
    /* The index of the failing operation; -1 if unknown; NaN if the engine passed or was not
     * run. */
    double operation_index;
    const char *actual_changes, *differing_nodes, *summary;
};

static void check_engine_on_trace(struct check_result *result,
                                  const struct engine_under_test *tested_engine,
                                  const struct workload *workload) {
    struct sample sample =
        run_workload_repeatedly(tested_engine, workload, PASS_ALLOCATION_FAILURES);
    const enum status status = sample.reply.status;
    result->summary = arena_format("%s: %s.", tested_engine->engine->name,
                                   status == STATUS_OK ? "every result is correct"
                                                       : summarize_failure(workload, &sample));
    if (is_system_failure(get_status_verdict(status)))
        exit_with_error(EXIT_ERROR, "%s", result->summary);
    if (status != STATUS_OK) {
        result->operation_index = status == STATUS_WRONG || status == STATUS_REJECTED
                                      ? (double)sample.reply.operation_index
                                      : -1;
        result->actual_changes =
            format_actual_changes(tested_engine, workload, &sample, &result->differing_nodes);
        result->summary = arena_format("%s%s", result->summary,
                                       explain_failure(tested_engine, workload, &sample, "\n  "));
    }
    sample_free(&sample);
}

static void print_trace_table(const struct workload *workload,
                              const struct expected_results *expected,
                              const struct check_result *result) {
    struct table table =
        create_trace_table(workload, expected, result->operation_index, result->actual_changes);
    print_table(&table);
    table_free(&table);
    for (uint32_t name_index = 0; name_index < expected->names.count; name_index++)
        printf("%s%s is %s%s", name_index ? ", " : "\n", format_short_name(name_index),
               format_key(workload->symbols, expected->names.keys[name_index]),
               name_index + 1 == expected->names.count ? ".\n" : "");
    if (result->summary)
        printf("%s\n", result->summary);
}

int run_show_command(struct options *options) {
    static const char *const format_names[FORMAT_COUNT] = {"text", "svg", "c", "c++"};
    const char *path = options->arguments.items[0];
    const enum output_format output_format = (enum output_format)find_word(
        format_names, FORMAT_COUNT,
        options->output_format ? options->output_format : format_names[0]);
    const bool runs_engine = has_engine_option(options);
    if (output_format == FORMAT_COUNT)
        exit_with_error(EXIT_ERROR, "--as: expected %s, found '%s'",
                        join_words(format_names, FORMAT_COUNT, " or "), options->output_format);
    if (output_format >= FORMAT_C && runs_engine)
        exit_with_error(EXIT_ERROR,
                        "a unit test contains only the expected results, so --as c and --as c++ "
                        "take no --engine, --repo or --revision");
    struct expected_results expected;
    struct workload workload = load_trace_with_rejections(path, &expected);
    if (workload.group_count > MAX_TEST_GROUPS || workload.operation_count > MAX_TEST_GROUPS ||
        workload.key_count > (size_t)10 * MAX_TEST_GROUPS)
        exit_with_error(
            EXIT_ERROR,
            "%s is too large to show: the limit is %d groups and %d keys; `wgbench shrink` makes a "
            "trace smaller",
            path, MAX_TEST_GROUPS, 10 * MAX_TEST_GROUPS);

    struct check_result result = {
        .operation_index = NAN, .actual_changes = "", .differing_nodes = ""};
    if (runs_engine) {
        const struct engine_under_test tested_engine = select_engine_under_test(options, false);
        require_capabilities(&tested_engine, &workload, &expected, path);
        check_engine_on_trace(&result, &tested_engine, &workload);
    }
    if (output_format == FORMAT_CPP && !is_supported_by_llvm(&workload, &expected))
        exit_with_error(
            EXIT_ERROR,
            "%s fails a pending node or has an invalid operation, and LLVM's graph supports "
            "neither",
            path);
    if (output_format == FORMAT_TEXT)
        print_trace_table(&workload, &expected, &result);
    else if (output_format == FORMAT_SVG)
        draw_trace(stdout, &workload, &expected, result.differing_nodes);
    else if (output_format == FORMAT_C)
        write_c_test(stdout, &workload, &expected);
    else
        write_llvm_test(stdout, &workload, &expected);
    expected_results_free(&expected);
    workload_free(&workload);
    return isnan(result.operation_index) ? EXIT_SUCCESS : EXIT_FINDING;
}
