/* `wgbench verify`: validates traces and XRay logs. */
#include "cli/commands.h"
#include "support/files.h"
#include "workloads/formats/trace_file.h"
#include "workloads/formats/xray_log.h"

#include <inttypes.h>

static int verify_xray_log(FILE *file, const char *path) {
    struct xray_log log;
    const bool is_valid = xray_log_read(&log, file, path);
    if (is_valid)
        printf("%s: ok: XRay log of version %u, %zu block%s, %zu thread%s, %zu function records\n",
               path, log.version, log.block_count, get_plural_suffix(log.block_count),
               log.thread_count, get_plural_suffix(log.thread_count), log.function_record_count);
    xray_log_close(&log);
    return is_valid ? EXIT_SUCCESS : EXIT_FINDING;
}

static void print_llvm_incompatibility(const char *path, const struct operation *operation,
                                       const char *feature) {
    printf("%s:%" PRIu64 ": note: LLVM's replayer cannot read this trace: it has %s\n", path,
           operation->line_number, feature);
}

/* Reports the first use of each trace feature that LLVM's replayer does not support. */
static void report_llvm_incompatibilities(const char *path, const struct workload *workload) {
    bool has_reported_forget = false, has_reported_empty_group = false;
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        const struct operation *operation = &workload->operations[group->operation_index];
        if (operation->kind == OPERATION_FORGET && !has_reported_forget) {
            print_llvm_incompatibility(path, operation, "a forget");
            has_reported_forget = true;
        } else if (operation->kind == OPERATION_EMIT && group->def_count == 0 &&
                   !has_reported_empty_group) {
            print_llvm_incompatibility(path, operation, "a group without defs");
            has_reported_empty_group = true;
        }
    }
}

static void print_notes(const char *path, const struct expected_results *expected) {
    size_t reuse_count = 0, pending_count = 0;
    FOR_EACH_IN_ARRAY (generation, expected->generations, expected->generation_count) {
        const bool is_emitted = generation->group_index != NO_INDEX;
        const bool is_settled = generation->settling_operation != NO_INDEX;
        if (generation->previous_generation != NO_INDEX && !generation->follows_forget &&
            (is_emitted || is_settled))
            reuse_count++;
        if (is_emitted && !is_settled)
            pending_count++;
    }
    if (reuse_count > 0)
        printf("%s: note: %zu reuse%s of a ready or failed name\n", path, reuse_count,
               get_plural_suffix(reuse_count));
    if (pending_count > 0)
        printf("%s: note: %zu node%s left pending; `wgbench inspect` says why\n", path,
               pending_count, get_plural_suffix(pending_count));
}

static int verify_trace(FILE *file, const char *path) {
    struct workload workload = {0};
    const enum load_status load_status = read_trace(file, path, true, &workload);
    struct expected_results expected = compute_expected_results(&workload);
    const bool is_valid =
        !report_invalid_operation(&workload, &expected, path) && load_status == LOAD_COMPLETE;
    if (is_valid) {
        printf("%s: ok: %zu operation%s\n", path, workload.operation_count,
               get_plural_suffix(workload.operation_count));
        print_notes(path, &expected);
        report_llvm_incompatibilities(path, &workload);
    }
    expected_results_free(&expected);
    workload_free(&workload);
    if (is_valid)
        return EXIT_SUCCESS;
    return load_status == LOAD_FAILED ? EXIT_ERROR : EXIT_FINDING;
}

int run_verify_command(struct options *options) {
    int worst_status = EXIT_SUCCESS;
    for (size_t i = 0; i < options->arguments.count; i++) {
        const char *path = options->arguments.items[i];
        FILE *file = open_input(path);
        int status = EXIT_ERROR;
        if (file) {
            status = has_xray_header(file) ? verify_xray_log(file, path) : verify_trace(file, path);
            close_input(file);
        }
        if (status > worst_status)
            worst_status = status;
    }
    return worst_status;
}
