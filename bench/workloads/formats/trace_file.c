/* Converts between workloads and trace files, using the library's reader and writer. */
#include "workloads/formats/trace_file.h"

#include "support/files.h"
#include "waitgraph_trace.h"
#include "workloads/formats/xray_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static enum operation_kind get_operation_kind(const wg_operation *operation) {
    if (operation->kind == WG_EMIT)
        return OPERATION_EMIT;
    return operation->kind == WG_FAIL ? OPERATION_FAIL : OPERATION_FORGET;
}

static void add_operation(struct workload *workload, const wg_operation *operation) {
    begin_operation(workload, get_operation_kind(operation), operation->line);
    for (size_t i = 0; i < operation->group_count; i++) {
        const wg_group *group = &operation->groups[i];
        begin_group(workload);
        add_defs(workload, group->defs, group->def_count);
        add_deps(workload, group->deps, group->dep_count);
    }
}

enum load_status read_trace(FILE *file, const char *path, bool is_strict,
                            struct workload *workload) {
    wg_reader *reader = check_allocation(wg_reader_create(file, is_strict, nullptr));
    wg_operation operation;
    wg_status status = wg_read(reader, &operation);
    while (status == WG_OK && operation.kind != WG_END) {
        add_operation(workload, &operation);
        status = wg_read(reader, &operation);
    }

    const wg_trace_error error = *wg_reader_error(reader);
    const size_t operation_count = workload->operation_count;
    wg_reader_destroy(reader);
    if (status == WG_OK)
        return LOAD_COMPLETE;
    if (status == WG_TRUNCATED) {
        log_message("%s:%" PRIu64 ": the trace is truncated, in operation %zu: %s", path,
                    error.line, operation_count, error.text);
        return LOAD_TRUNCATED;
    }
    log_message("%s:%" PRIu64 ": %s (operation %zu)", path, error.line, error.text,
                operation_count);
    return status == WG_MALFORMED ? LOAD_MALFORMED : LOAD_FAILED;
}

struct workload load_trace(const char *path) {
    FILE *file = open_input(path);
    if (!file)
        exit(EXIT_ERROR);
    if (has_xray_header(file))
        exit_with_error(
            EXIT_FINDING,
            "%s:1: expected a trace, found binary or compressed data; if it is an XRay log, "
            "`wgbench import` makes a trace of it",
            path);
    struct workload workload = {0};
    const enum load_status status = read_trace(file, path, false, &workload);
    close_input(file);
    if (status > LOAD_TRUNCATED) {
        workload_free(&workload);
        exit(status == LOAD_MALFORMED ? EXIT_FINDING : EXIT_ERROR);
    }
    if (status == LOAD_TRUNCATED)
        log_message("%s: using its %zu complete operation%s; dropped the incomplete remainder",
                    path, workload.operation_count, get_plural_suffix(workload.operation_count));
    workload.symbols = load_symbols(path);
    return workload;
}

bool report_invalid_operation(const struct workload *workload,
                              const struct expected_results *expected, const char *path) {
    if (expected->invalid_key == NO_INDEX)
        return false;
    const wg_key key = workload->keys[expected->invalid_key];
    const struct operation *operation = &workload->operations[expected->invalid_operation];
    const char *requirement = "an emit of an open, ready or failed node";
    if (expected->is_defined_twice)
        requirement = "one def of a node in an emit";
    else if (operation->kind == OPERATION_FORGET)
        requirement = "a forget of an open, ready or failed node";
    log_message("%s:%" PRIu64 ": expected %s, found %" PRIu64 ":%" PRIu64 " %s (operation %" PRIu32
                ")",
                path, operation->line_number, requirement, key.container, key.element,
                expected->is_defined_twice ? "defined twice" : "still pending",
                expected->invalid_operation);
    return true;
}

struct expected_results drop_invalid_operations(struct workload *workload, const char *path) {
    struct expected_results expected = compute_expected_results(workload);
    if (!report_invalid_operation(workload, &expected, path))
        return expected;
    const size_t valid_count = expected.invalid_operation;
    log_message("%s: using the %zu operation%s before that one; dropped %zu", path, valid_count,
                get_plural_suffix(valid_count), workload->operation_count - valid_count);
    workload_truncate(workload, valid_count);
    expected_results_free(&expected);
    return compute_expected_results(workload);
}

struct workload load_trace_with_rejections(const char *path, struct expected_results *expected) {
    constexpr size_t MAX_REJECTION_COUNT = 100;
    struct workload workload = load_trace(path);
    *expected = mark_rejected_operations(&workload, MAX_REJECTION_COUNT);
    if (report_invalid_operation(&workload, expected, path))
        exit_with_error(EXIT_ERROR, "%s: more than %zu of its operations violate the contract",
                        path, MAX_REJECTION_COUNT);
    return workload;
}

static bool requires_forgets(const struct workload *workload) {
    if (compute_totals(workload).operation_counts[OPERATION_FORGET] == 0)
        return false;
    struct expected_results expected = compute_expected_results(workload);
    const bool is_required = expected.needs_forget;
    expected_results_free(&expected);
    return is_required;
}

void write_trace(FILE *file, const struct workload *workload, bool keep_forgets) {
    const bool writes_forgets = keep_forgets || requires_forgets(workload);
    wg_group *groups = make_library_groups(workload);
    wg_writer *writer = check_allocation(wg_writer_create(file, nullptr));
    wg_status status = WG_OK;
    for (size_t i = 0; i < workload->operation_count && !status; i++) {
        const struct operation *operation = &workload->operations[i];
        const wg_group *first_group = groups + operation->first_group;
        if (operation->kind == OPERATION_EMIT)
            status = wg_write_emit(writer, first_group, operation->group_count);
        else if (operation->kind == OPERATION_FAIL)
            status = wg_write_fail(writer, first_group->defs, first_group->def_count);
        else if (writes_forgets)
            status = wg_write_forget(writer, first_group->defs, first_group->def_count);
    }
    const wg_status close_status = wg_writer_close(writer);
    free(groups);
    if (status || close_status)
        exit_with_error(EXIT_ERROR, "cannot write the trace: %s",
                        strerror(close_status == WG_IO ? errno : ENOMEM));
}

void check_new_trace(const char *path) {
    check_new_file(path);
    check_new_file(get_names_path(path));
}

void save_trace(const char *path, const struct workload *workload) {
    check_new_trace(path);
    write_symbols(workload->symbols, path);
    FILE *file = fopen(path, "wbx");
    if (!file)
        exit_with_errno("create", path);
    write_trace(file, workload, true);
    if (fclose(file) != 0)
        exit_with_errno("write", path);
}

const char *save_finding_trace(const char *directory, const struct workload *workload) {
    for (size_t finding_number = 1;; finding_number++) {
        const char *name = arena_format("finding-%zu", finding_number);
        const char *path = arena_format("%s/%s.trace", directory, name);
        if (!is_regular_file(path) && !is_regular_file(get_names_path(path))) {
            save_trace(path, workload);
            return name;
        }
    }
}
