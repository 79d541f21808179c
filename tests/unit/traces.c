/* Tests the trace reader, writer and recorder. */
#include "../support/graph_calls.h"
#include "../support/operation_generator.h"
#include "../support/tracking_allocator.h"
#include "waitgraph_trace.h"

#include <string.h>

constexpr size_t OPERATION_COUNT = 400;

static struct operation_generator generator;

struct text_buffer {
    char *bytes;
    size_t size;
};

struct read_result {
    wg_status status;
    size_t operation_count;
    wg_trace_error error;
    struct text_buffer rewritten_trace; /* the writer's output for the operations that were read */
};

struct change_counts {
    size_t ready_count, failed_count;
};

static wg_status write_operation(wg_writer *writer, const wg_operation *operation) {
    if (operation->kind == WG_EMIT)
        return wg_write_emit(writer, operation->groups, operation->group_count);
    return wg_write_fail(writer, operation->groups->defs, operation->groups->def_count);
}

static struct read_result read_and_rewrite_trace(char *bytes, size_t size, bool is_strict,
                                                 struct allocation_tracker *tracker) {
    struct read_result result = {};
    const wg_allocator allocator = make_tracking_allocator(tracker);
    FILE *input_file = size ? fmemopen(bytes, size, "r") : fopen("/dev/null", "r");
    FILE *output_file = open_memstream(&result.rewritten_trace.bytes, &result.rewritten_trace.size);
    CHECK(input_file && output_file);
    wg_reader *reader = wg_reader_create(input_file, is_strict, &allocator);
    wg_writer *writer = wg_writer_create(output_file, nullptr);
    result.status = reader ? WG_OK : WG_NOMEM;
    while (result.status == WG_OK) {
        wg_operation operation;
        result.status = wg_read(reader, &operation);
        if (result.status != WG_OK || operation.kind == WG_END)
            break;
        CHECK(write_operation(writer, &operation) == WG_OK);
        result.operation_count++;
    }
    wg_operation extra_operation;
    CHECK(!reader ||
          (wg_read(reader, &extra_operation) == result.status && extra_operation.kind == WG_END));
    if (reader)
        result.error = *wg_reader_error(reader);
    CHECK(wg_writer_close(writer) == WG_OK);
    wg_reader_destroy(reader);
    CHECK(tracker->live_bytes == 0);
    fclose(input_file);
    fclose(output_file);
    return result;
}

/* Returns the trace of `operation_count` random operations. Stores the result of each successful
 * emit or fail in `change_counts`, and their number in `*recorded_count`. */
static struct text_buffer record_random_trace(size_t operation_count,
                                              struct change_counts *change_counts,
                                              size_t *recorded_count) {
    struct text_buffer text;
    FILE *file = open_memstream(&text.bytes, &text.size);
    wg_graph *graph = wg_create(nullptr);
    emit_node(graph, 1, NO_DEP); /* recording requires an empty graph, not a new one */
    forget_node(graph, 1);
    CHECK(wg_record_start(graph, file) == WG_OK);
    init_generator(&generator, current_seed, WITH_ALL_FEATURES);
    *recorded_count = 0;
    for (size_t i = 0; i < operation_count; i++) {
        wg_changes changes;
        generate_operation(&generator);
        if (apply_current_operation(&generator, graph, &changes) != WG_OK ||
            generator.operation.kind == MODEL_FORGET)
            continue;
        change_counts[(*recorded_count)++] =
            (struct change_counts){changes.ready_count, changes.failed_count};
    }
    CHECK(wg_record_stop(graph) == WG_OK);
    wg_destroy(graph);
    fclose(file);
    return text;
}

static wg_status apply_operation(wg_graph *graph, const wg_operation *operation,
                                 wg_changes *changes) {
    return operation->kind == WG_EMIT
               ? wg_emit(graph, operation->groups, operation->group_count, changes)
               : wg_fail(graph, operation->groups->defs, operation->groups->def_count, changes);
}

/* Checks that container ids, and the element ids of each container, first occur in the order 0, 1,
 * 2 and so on. Updates the counts of the ids that have occurred. */
static void check_sequential_ids(const wg_key *keys, size_t key_count, uint64_t *container_count,
                                 uint64_t *element_counts) {
    for (size_t i = 0; i < key_count; i++) {
        CHECK(keys[i].container <= *container_count && *container_count < OPERATION_COUNT &&
              keys[i].element <= element_counts[keys[i].container]);
        if (keys[i].container == *container_count)
            (*container_count)++;
        if (keys[i].element == element_counts[keys[i].container])
            element_counts[keys[i].container]++;
    }
}

static void test_replay_reproduces_recorded_results(void) {
    for (current_seed = 0; current_seed < 200; current_seed++) {
        struct change_counts change_counts[OPERATION_COUNT];
        size_t recorded_count, replayed_count = 0;
        uint64_t container_count = 0;
        /* A container whose keys were all forgotten may get a new id, so there are many ids. */
        uint64_t element_counts[OPERATION_COUNT] = {};
        const struct text_buffer text =
            record_random_trace(OPERATION_COUNT, change_counts, &recorded_count);
        FILE *file = fmemopen(text.bytes, text.size, "r");
        wg_reader *reader = wg_reader_create(file, true, nullptr);
        wg_graph *graph = wg_create(nullptr);
        for (wg_operation operation;
             wg_read(reader, &operation) == WG_OK && operation.kind != WG_END; replayed_count++) {
            wg_changes changes;
            for (const wg_group *group = operation.groups;
                 group != operation.groups + operation.group_count; group++) {
                CHECK(operation.kind != WG_EMIT || group->def_count > 0);
                check_sequential_ids(group->defs, group->def_count, &container_count,
                                     element_counts);
                check_sequential_ids(group->deps, group->dep_count, &container_count,
                                     element_counts);
            }
            CHECK(apply_operation(graph, &operation, &changes) == WG_OK);
            CHECK(replayed_count < recorded_count &&
                  changes.ready_count == change_counts[replayed_count].ready_count &&
                  changes.failed_count == change_counts[replayed_count].failed_count);
        }
        CHECK(replayed_count == recorded_count);
        wg_destroy(graph);
        wg_reader_destroy(reader);
        fclose(file);
        free(text.bytes);
    }
}

static void test_read_and_write_round_trip_preserves_trace(void) {
    for (current_seed = 0; current_seed < 20; current_seed++) {
        /* A trace of this length makes the reader refill its buffer many times. */
        static struct change_counts change_counts[10 * OPERATION_COUNT];
        size_t recorded_count;
        const struct text_buffer text =
            record_random_trace(10 * OPERATION_COUNT, change_counts, &recorded_count);
        const struct read_result result =
            read_and_rewrite_trace(text.bytes, text.size, true, &(struct allocation_tracker){});
        CHECK(result.status == WG_OK && strcmp(result.rewritten_trace.bytes, text.bytes) == 0);
        free(result.rewritten_trace.bytes);
        free(text.bytes);
    }
}

static void test_truncated_trace_yields_prefix_of_complete_operations(void) {
    for (current_seed = 0; current_seed < 6; current_seed++) {
        struct change_counts change_counts[OPERATION_COUNT];
        size_t recorded_count, max_operation_count = 0;
        const struct text_buffer text = record_random_trace(20, change_counts, &recorded_count);
        for (size_t size = 1; size < text.size; size++) {
            const struct read_result result =
                read_and_rewrite_trace(text.bytes, size, true, &(struct allocation_tracker){});
            const size_t prefix_size = result.rewritten_trace.size - strlen("end\n");
            CHECK(result.status == (size == text.size - 1 ? WG_OK : WG_TRUNCATED));
            CHECK(prefix_size <= size &&
                  memcmp(result.rewritten_trace.bytes, text.bytes, prefix_size) == 0);
            CHECK(result.operation_count >= max_operation_count);
            max_operation_count = result.operation_count;
            free(result.rewritten_trace.bytes);
        }
        CHECK(max_operation_count == recorded_count);
        free(text.bytes);
    }
}

#define FAIL_HEADER "fail\nfailed 1\n"

static void test_syntax_errors_report_line_and_cause(void) {
    static struct {
        char text[120];
        wg_status status;
        uint64_t line;
        const char *message;
    } cases[] = {
        {"", WG_MALFORMED, 1, "an empty file"},
        {"\x1f\x8b\x08", WG_MALFORMED, 1, "gzip"},
        {"\xff\xfe"
         "f",
         WG_MALFORMED, 1, "UTF-16"},
        {"fail\rfailed 0\rend\r", WG_MALFORMED, 1, "CR alone"},
        {"hello", WG_MALFORMED, 1,
         "expected 'simplify-and-emit', 'fail', 'forget' or 'end', found 'hello'"},
        {"fail\n\nfailed0\n", WG_MALFORMED, 3, "expected 'failed', found 'failed0'"},
        {"fail 1\n", WG_MALFORMED, 1, "expected the end of the line, found '1'"},
        {"end\nfail\n", WG_MALFORMED, 2, "nothing after 'end'"},
        {FAIL_HEADER "container 0 0\n", WG_MALFORMED, 3, "at least 1 element"},
        {FAIL_HEADER "container 0 2\nelements 1\nend\n", WG_MALFORMED, 4,
         "expected 2 elements, found 1"},
        {FAIL_HEADER "container 0 1\nelements 1 2\nend\n", WG_MALFORMED, 4,
         "expected 1 element, found more"},
        {FAIL_HEADER "container 0 1\nelements -1\nend\n", WG_MALFORMED, 4,
         "an element id, found '-1'"},
        {FAIL_HEADER "container 0 1\nelements 1x\nend\n", WG_MALFORMED, 4, "found '1x'"},
        {FAIL_HEADER "container 18446744073709551616 1\n", WG_MALFORMED, 3, "at most 64 bits"},
        {FAIL_HEADER "container 0 2\nelements 7 7\nend\n", WG_MALFORMED, 4, "element 7 repeated"},
        {"fail\nfailed 2\ncontainer 3 1\nelements 1\ncontainer 3 1\n", WG_MALFORMED, 5,
         "container 3 repeated"},
        {FAIL_HEADER "container 0 1\nelements 12", WG_TRUNCATED, 4, "may have been cut"},
        {FAIL_HEADER "container 0 99999999999\nelements 1 ", WG_TRUNCATED, 4,
         "the end of the file"},
        {"simplify-and-emit 99999999999\n", WG_TRUNCATED, 2, "expected 'sn', found the end"},
    };
    for (current_seed = 0; current_seed < sizeof cases / sizeof *cases; current_seed++) {
        struct allocation_tracker tracker = {};
        char *text = cases[current_seed].text;
        const struct read_result result =
            read_and_rewrite_trace(text, strlen(text), true, &tracker);
        CHECK(result.status == cases[current_seed].status && result.operation_count == 0);
        CHECK(result.error.line == cases[current_seed].line && tracker.peak_bytes < 100000);
        CHECK(strstr(result.error.text, cases[current_seed].message) != nullptr);
        free(result.rewritten_trace.bytes);
    }
}

static void test_writer_merges_containers_and_removes_duplicates(void) {
    char text[] =
        "fail\nfailed 3\ncontainer 18446744073709551615 2\nelements 9 2\n"
        "container 1 2\nelements 5 5\ncontainer 18446744073709551615 2\nelements 2 3\nend";
    const struct read_result result =
        read_and_rewrite_trace(text, strlen(text), false, &(struct allocation_tracker){});
    CHECK(strcmp(result.rewritten_trace.bytes,
                 "fail\n    failed 2\n      container 1 1\n        elements 5\n"
                 "      container 18446744073709551615 3\n        elements 9 2 3\nend\n") == 0);
    free(result.rewritten_trace.bytes);
}

static void test_reader_and_recorder_handle_each_allocation_failure(void) {
    for (current_seed = 1; current_seed < 12; current_seed++) {
        struct allocation_tracker tracker = {.first_failing_request = current_seed + 1,
                                             .extra_failure_count = SIZE_MAX};
        struct allocation_tracker reader_tracker = {.first_failing_request = current_seed};
        const wg_allocator allocator = make_tracking_allocator(&tracker);
        struct text_buffer text;
        FILE *file = open_memstream(&text.bytes, &text.size);
        wg_graph *graph = wg_create(&allocator);
        const wg_status start_status = wg_record_start(graph, file);
        wg_changes changes;
        const wg_status emit_status =
            wg_emit(graph, &(wg_group){&KEY(1), 1, nullptr, 0}, 1, &changes);
        const wg_status stop_status = wg_record_stop(graph);
        CHECK((start_status == WG_NOMEM || emit_status == WG_NOMEM || stop_status == WG_NOMEM) ==
              (tracker.failure_count > 0));
        wg_destroy(graph);
        fclose(file);
        CHECK(tracker.live_bytes == 0 && (strstr(text.bytes, "end") != nullptr) ==
                                             (start_status == WG_OK && stop_status == WG_OK));
        free(text.bytes);

        char trace[] = FAIL_HEADER "container 0 1\nelements 1\nend";
        const struct read_result result =
            read_and_rewrite_trace(trace, strlen(trace), true, &reader_tracker);
        CHECK(result.status == (reader_tracker.failure_count ? WG_NOMEM : WG_OK));
        free(result.rewritten_trace.bytes);
    }
}

static void test_write_error_is_reported_and_emit_succeeds(void) {
    FILE *full_device = fopen("/dev/full", "w");
    wg_graph *graph = wg_create(nullptr);
    CHECK(full_device && wg_record_start(graph, full_device) == WG_OK &&
          wg_record_start(graph, full_device) == WG_IN_USE);
    CHECK(emit_node(graph, 1, NO_DEP).ready_count == 1);
    CHECK(wg_record_status(graph) == WG_IO && wg_record_stop(graph) == WG_IO);
    CHECK(wg_record_start(graph, full_device) == WG_IN_USE);
    wg_destroy(graph);
    fclose(full_device);
}

/* An in-memory stream whose writes fail while `is_full` is set. */
struct failing_stream {
    char bytes[1024];
    size_t size;
    bool is_full;
};

static ssize_t write_failing_stream(void *cookie, const char *bytes, size_t size) {
    struct failing_stream *stream = cookie;
    if (stream->is_full)
        return 0;
    CHECK(stream->size + size < sizeof stream->bytes);
    for (size_t i = 0; i < size; i++)
        stream->bytes[stream->size++] = bytes[i];
    return (ssize_t)size;
}

static FILE *open_failing_stream(struct failing_stream *stream, int buffer_mode) {
    FILE *file = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_failing_stream});
    CHECK(file && setvbuf(file, nullptr, buffer_mode, BUFSIZ) == 0);
    return file;
}

static void test_recorder_omits_end_after_write_error(void) {
    static const int buffer_modes[] = {_IOFBF, _IOLBF};
    for (size_t i = 0; i < sizeof buffer_modes / sizeof *buffer_modes; i++) {
        struct failing_stream stream = {};
        FILE *file = open_failing_stream(&stream, buffer_modes[i]);
        wg_graph *graph = wg_create(nullptr);
        CHECK(wg_record_start(graph, file) == WG_OK);
        for (uint64_t element = 1; element <= 3; element++) {
            stream.is_full = element == 2;
            emit_node(graph, element, NO_DEP);
        }
        CHECK(wg_record_status(graph) == WG_IO && wg_record_stop(graph) == WG_IO);
        wg_destroy(graph);
        fclose(file);
        CHECK(stream.size > 0 && !strstr(stream.bytes, "end"));
    }
}

static void test_writer_omits_end_after_caller_flush_error(void) {
    struct failing_stream stream = {};
    FILE *file = open_failing_stream(&stream, _IOFBF);
    wg_writer *writer = wg_writer_create(file, nullptr);
    CHECK(wg_write_fail(writer, &KEY(1), 1) == WG_OK && fflush(file) == 0);
    stream.is_full = true;
    CHECK(wg_write_fail(writer, &KEY(2), 1) == WG_OK && fflush(file) != 0);
    stream.is_full = false;
    CHECK(wg_writer_close(writer) == WG_IO);
    fclose(file);
    CHECK(stream.size > 0 && !strstr(stream.bytes, "end"));
}

static void test_recorder_memory_is_bounded_without_forgets(void) {
    struct allocation_tracker tracker = {};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    FILE *file = tmpfile();
    wg_graph *graph = wg_create(&allocator);
    CHECK(wg_record_start(graph, file) == WG_OK);
    for (uint64_t new_node = 1; new_node <= 100000; new_node++)
        CHECK(emit_node(graph, 0, new_node).failed_count == 0 &&
              fail_node(graph, 0).failed_count == 1);
    CHECK(wg_record_stop(graph) == WG_OK && tracker.peak_bytes < 300000);
    wg_destroy(graph);
    fclose(file);
}

/* After each iteration, the recorder must free that container's id and the id of `dep`, an open key
 * on which only a failed group depended. */
static void test_long_recording_uses_bounded_memory_and_replays_correctly(void) {
    constexpr size_t ITERATION_COUNT = 100000;
    struct allocation_tracker tracker = {};
    const wg_allocator allocator = make_tracking_allocator(&tracker);
    FILE *file = tmpfile();
    wg_graph *graph = wg_create(&allocator);
    wg_changes changes;
    CHECK(wg_record_start(graph, file) == WG_OK);
    emit_node(graph, 1, 2);
    for (uint64_t iteration = 1; iteration <= ITERATION_COUNT; iteration++) {
        const wg_key def = {iteration, 1}, dep = {iteration, 2};
        CHECK(wg_emit(graph, &(wg_group){&def, 1, &dep, 1}, 1, &changes) == WG_OK);
        CHECK(wg_fail(graph, &def, 1, &changes) == WG_OK && wg_forget(graph, &def, 1) == WG_OK);
    }
    emit_node(graph, 2, 3);
    emit_node(graph, 3, NO_DEP);
    CHECK(wg_record_stop(graph) == WG_OK && tracker.peak_bytes < 2000000);
    wg_destroy(graph);
    CHECK(tracker.live_bytes == 0);

    CHECK(fseek(file, 0, SEEK_SET) == 0);
    wg_reader *reader = wg_reader_create(file, true, nullptr);
    graph = wg_create(nullptr);
    size_t failed_count = 0;
    for (wg_operation operation; wg_read(reader, &operation) == WG_OK && operation.kind != WG_END;
         failed_count += changes.failed_count)
        CHECK(apply_operation(graph, &operation, &changes) == WG_OK);
    CHECK(changes.ready_count == 3 && failed_count == ITERATION_COUNT);
    wg_destroy(graph);
    wg_reader_destroy(reader);
    fclose(file);
}

int main(void) {
    RUN(test_replay_reproduces_recorded_results);
    RUN(test_read_and_write_round_trip_preserves_trace);
    RUN(test_truncated_trace_yields_prefix_of_complete_operations);
    RUN(test_syntax_errors_report_line_and_cause);
    RUN(test_writer_merges_containers_and_removes_duplicates);
    RUN(test_reader_and_recorder_handle_each_allocation_failure);
    RUN(test_write_error_is_reported_and_emit_succeeds);
    RUN(test_recorder_omits_end_after_write_error);
    RUN(test_writer_omits_end_after_caller_flush_error);
    RUN(test_recorder_memory_is_bounded_without_forgets);
    RUN(test_long_recording_uses_bounded_memory_and_replays_correctly);
}
