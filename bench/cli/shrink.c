/* `wgbench shrink`: minimizes a trace on which an engine fails or is slow. */
#include "check/difference.h"
#include "check/finding.h"
#include "cli/commands.h"
#include "cli/engine_selection.h"
#include "support/process.h"
#include "workloads/formats/trace_file.h"
#include "workloads/formats/trace_listing.h"

#include <math.h>

/* Returns the status with which the engine fails on `workload`, and exits if it passes. Tries the
 * faster optimized build first; if that passes, replaces `*tested_engine` with an instrumented
 * build. */
static enum status reproduce_failure(struct engine_under_test *tested_engine,
                                     const struct workload *workload, const struct options *options,
                                     unsigned passes) {
    const char *path = options->arguments.items[0];
    struct sample sample = run_workload_repeatedly(tested_engine, workload, passes);
    if (sample.reply.status == STATUS_OK && options->slower_than_s == 0 &&
        *tested_engine->engine->paths && !is_interrupted()) {
        sample_free(&sample);
        *tested_engine = select_engine_under_test(options, true);
        sample = run_workload_repeatedly(tested_engine, workload, passes);
    }
    const enum status status = sample.reply.status;
    if (is_interrupted())
        exit_with_error(EXIT_ERROR, "interrupted");
    if (status == STATUS_OK)
        exit_with_error(
            EXIT_ERROR,
            "%s gives correct results on %s, and takes less than %g s, so there is nothing to "
            "shrink",
            tested_engine->engine->name, path, tested_engine->timeout_s);
    if (is_system_failure(get_status_verdict(status)))
        exit_with_error(EXIT_ERROR, "%s: %s", status_names[status],
                        summarize_failure(workload, &sample));
    log_message("%s: %s", path, summarize_failure(workload, &sample));
    sample_free(&sample);
    return status;
}

int run_shrink_command(struct options *options) {
    if (options->slower_than_s > 0) {
        reject_option(options, "timeout", "with --slower-than");
        options->timeout_s = options->slower_than_s;
    }
    const unsigned passes = options->slower_than_s > 0 ? 0 : PASS_ALLOCATION_FAILURES;
    /* Validate the output path before the slow steps. */
    if (options->output_path)
        check_new_trace(options->output_path);
    catch_interruptions();
    struct engine_under_test tested_engine = select_engine_under_test(options, false);
    struct expected_results expected;
    struct workload workload = load_trace_with_rejections(options->arguments.items[0], &expected);
    require_capabilities(&tested_engine, &workload, &expected, options->arguments.items[0]);
    expected_results_free(&expected);
    const enum status status = reproduce_failure(&tested_engine, &workload, options, passes);
    shrink_workload(&tested_engine, &workload, status, passes,
                    (struct shrink_limits){INFINITY, SIZE_MAX});
    if (options->output_path)
        save_trace(options->output_path, &workload);
    else
        write_trace(stdout, &workload, true);
    for (size_t i = 0; workload.symbols && i < workload.group_count && i < MAX_DRAWN_NODES; i++)
        if (workload.groups[i].def_count > 0)
            log_message("  it defines or names %s",
                        format_key(workload.symbols, workload.keys[workload.groups[i].first_key]));
    log_message(
        "%s %zu operation%s, %zu group%s and %zu key%s. `wgbench show` prints a small trace for "
        "reading.",
        is_interrupted() ? "Interrupted; the smallest failing trace so far has" : "Shrunk to",
        workload.operation_count, get_plural_suffix(workload.operation_count), workload.group_count,
        get_plural_suffix(workload.group_count), workload.key_count,
        get_plural_suffix(workload.key_count));
    workload_free(&workload);
    return is_interrupted() ? EXIT_ERROR : EXIT_SUCCESS;
}
