/* Fuzzes the trace reader. The graph's results for the parsed operations must equal the expected
 * results, and the recording of those operations must be valid in strict mode. */
#include "../support/check.h"
#include "support/random.h"
#include "waitgraph_trace.h"
#include "workloads/expected_results.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t hash_change(wg_key key, bool is_failed) {
    return mix_bits(mix_bits(is_failed ? key.container + 1 : key.container) ^ ~key.element);
}

static enum operation_kind get_operation_kind(const wg_operation *operation) {
    if (operation->kind == WG_EMIT)
        return OPERATION_EMIT;
    return operation->kind == WG_FAIL ? OPERATION_FAIL : OPERATION_FORGET;
}

static void append_operation(struct workload *workload, const wg_operation *operation) {
    begin_operation(workload, get_operation_kind(operation), operation->line);
    for (size_t i = 0; i < operation->group_count; i++) {
        begin_group(workload);
        add_defs(workload, operation->groups[i].defs, operation->groups[i].def_count);
        add_deps(workload, operation->groups[i].deps, operation->groups[i].dep_count);
    }
}

static wg_status apply_operation(wg_graph *graph, const wg_operation *operation,
                                 wg_changes *changes) {
    if (operation->kind == WG_EMIT)
        return wg_emit(graph, operation->groups, operation->group_count, changes);
    if (operation->kind == WG_FORGET)
        return wg_forget(graph, operation->groups->defs, operation->groups->def_count);
    return wg_fail(graph, operation->groups->defs, operation->groups->def_count, changes);
}

/* Returns a hash that is independent of the order of the keys in `changes`. */
static uint64_t hash_changes(const wg_changes *changes) {
    uint64_t hash = 0;
    for (size_t i = 0; i < changes->ready_count; i++)
        hash += hash_change(changes->ready[i], false);
    for (size_t i = 0; i < changes->failed_count; i++)
        hash += hash_change(changes->failed[i], true);
    return hash;
}

/* Replays `text`, and records it to `output_file` unless that is null. Returns the number of
 * accepted emits and fails. It omits forgets, which a recording replaces with new ids. */
static size_t replay_trace(char *text, size_t size, bool is_strict, FILE *output_file) {
    FILE *input_file = fmemopen(text, size, "r");
    wg_reader *reader = wg_reader_create(input_file, is_strict, nullptr);
    wg_graph *graph = wg_create(nullptr);
    struct workload workload = {};
    uint64_t digest = 0;
    size_t forget_count = 0;
    wg_status status = output_file ? wg_record_start(graph, output_file) : WG_OK;
    for (wg_operation operation;
         status == WG_OK && wg_read(reader, &operation) == WG_OK && operation.kind != WG_END;) {
        wg_changes changes = {};
        append_operation(&workload, &operation);
        status = apply_operation(graph, &operation, &changes);
        digest += hash_changes(&changes) * workload.operation_count;
        if (status == WG_OK && operation.kind == WG_FORGET)
            forget_count++;
    }

    struct expected_results expected = compute_expected_results(&workload);
    const bool is_rejected = status != WG_OK;
    const size_t accepted_count =
        is_rejected ? workload.operation_count - 1 : workload.operation_count;
    CHECK(is_rejected ? expected.invalid_operation == accepted_count
                      : expected.invalid_key == NO_INDEX);
    for (size_t i = 0; i < expected.generation_count; i++) {
        const struct generation *generation = &expected.generations[i];
        if (generation->settling_operation != NO_INDEX)
            digest -=
                hash_change(expected.names.keys[generation->name_index], generation->is_failed) *
                (generation->settling_operation + 1);
    }
    CHECK(is_rejected || digest == 0);
    expected_results_free(&expected);
    workload_free(&workload);
    wg_destroy(graph);
    wg_reader_destroy(reader);
    fclose(input_file);
    return accepted_count - forget_count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    char *text = memcpy(allocate_array(size, 1), data, size);
    char *recorded_text;
    size_t recorded_size;
    FILE *output_file = open_memstream(&recorded_text, &recorded_size);
    const size_t accepted_count = replay_trace(text, size, false, output_file);
    fclose(output_file);
    CHECK(replay_trace(recorded_text, recorded_size, true, nullptr) == accepted_count);
    CHECK(replay_trace(text, size, true, nullptr) <= accepted_count);
    free(recorded_text);
    free(text);
    return 0;
}
