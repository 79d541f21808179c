/* `wgbench replay`: replays a trace on the built-in library or on an engine, and prints its totals
 * or its state changes. */
#include "check/difference.h"
#include "cli/commands.h"
#include "cli/engine_selection.h"
#include "workloads/formats/trace_file.h"

#include <inttypes.h>
#include <stdlib.h>

struct replay {
    struct workload workload;
    bool prints_events;
    size_t ready_count, failed_count;
};

static void record_events(struct replay *replay, size_t operation_index, bool is_failure,
                          const wg_key *keys, size_t key_count) {
    if (is_failure)
        replay->failed_count += key_count;
    else
        replay->ready_count += key_count;
    for (size_t i = 0; i < key_count && replay->prints_events; i++)
        printf("%zu %s %" PRIu64 " %" PRIu64 "\n", operation_index, is_failure ? "failed" : "ready",
               keys[i].container, keys[i].element);
}

static void replay_on_library(struct replay *replay, const char *path) {
    const struct workload *workload = &replay->workload;
    wg_group *groups = make_library_groups(workload);
    wg_graph *graph = check_allocation(wg_create(nullptr));
    wg_status status = WG_OK;
    for (size_t i = 0; i < workload->operation_count && !status; i++) {
        const struct operation *operation = &workload->operations[i];
        const wg_group *first_group = groups + operation->first_group;
        wg_changes changes = {0};
        if (operation->kind == OPERATION_EMIT)
            status = wg_emit(graph, first_group, operation->group_count, &changes);
        else if (operation->kind == OPERATION_FAIL)
            status = wg_fail(graph, first_group->defs, first_group->def_count, &changes);
        else
            status = wg_forget(graph, first_group->defs, first_group->def_count);
        record_events(replay, i, false, changes.ready, changes.ready_count);
        record_events(replay, i, true, changes.failed, changes.failed_count);
    }
    wg_destroy(graph);
    free(groups);
    if (status == WG_STILL_PENDING || status == WG_DEFINED_TWICE) {
        struct expected_results expected = drop_invalid_operations(&replay->workload, path);
        expected_results_free(&expected);
    } else if (status) {
        exit_with_error(EXIT_ERROR, "%s: %s", path, wg_status_text(status));
    }
}

/* Replays the image with checking enabled, and logs any failure. Returns the exit status. */
static int check_replay(const struct engine_under_test *tested_engine,
                        const struct workload *workload, const char *path) {
    struct sample sample = run_written_image(tested_engine, 0);
    const enum status status = sample.reply.status;
    if (status != STATUS_OK)
        log_message("%s: %s: %s%s", path, tested_engine->engine->name,
                    summarize_failure(workload, &sample),
                    explain_failure(tested_engine, workload, &sample, "\n  "));
    sample_free(&sample);
    if (status == STATUS_OK)
        return EXIT_SUCCESS;
    return is_contract_violation(status) ? EXIT_FINDING : EXIT_ERROR;
}

static int replay_on_engine(struct replay *replay, const struct options *options,
                            const char *path) {
    const struct engine_under_test tested_engine = select_engine_under_test(options, false);
    struct expected_results expected = drop_invalid_operations(&replay->workload, path);
    require_capabilities(&tested_engine, &replay->workload, &expected, path);
    write_single_image(&tested_engine, &replay->workload, &expected);
    struct sample sample = run_written_image(&tested_engine, PASS_UNCHECKED);
    uint32_t *name_indexes = map_events_to_names(&tested_engine, &expected, &sample);
    for (size_t i = 0; i < sample.event_count; i++) {
        const struct event *event = &sample.events[i];
        const wg_key key = name_indexes[i] == NO_INDEX
                               ? (wg_key){event->key.container, event->key.element}
                               : expected.names.keys[name_indexes[i]];
        record_events(replay, event->operation_index, event->kind == EVENT_FAILED, &key, 1);
    }
    const int status = check_replay(&tested_engine, &replay->workload, path);
    free(name_indexes);
    sample_free(&sample);
    expected_results_free(&expected);
    return status;
}

int run_replay_command(struct options *options) {
    const char *path = options->arguments.items[0];
    /* Load the entire trace first, so that a malformed trace produces no output. */
    struct replay replay = {.workload = load_trace(path), .prints_events = options->prints_events};
    int status = EXIT_SUCCESS;
    if (has_engine_option(options)) {
        status = replay_on_engine(&replay, options, path);
    } else {
        reject_option(options, "timeout", "without --engine");
        replay_on_library(&replay, path);
    }
    const struct workload_totals totals = compute_totals(&replay.workload);
    if (!options->prints_events)
        printf("operations %zu\ngroups %zu\ndefs %zu\ndeps %zu\nready %zu\nfailed %zu\n",
               replay.workload.operation_count, totals.group_count, totals.def_count,
               totals.dep_count, replay.ready_count, replay.failed_count);
    workload_free(&replay.workload);
    return status;
}
