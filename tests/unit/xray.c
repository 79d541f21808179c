/* Tests the XRay decoder on synthetic logs, in which every unused byte is a nonzero fill byte. */
#include "../support/check.h"
#include "workloads/formats/xray_log.h"

#include <string.h>

constexpr size_t BUFFER_BYTES = 256;
constexpr size_t HEADER_BYTES = 32;
constexpr size_t METADATA_BYTES = 16;
constexpr int FILL_BYTE = 0xaa;

static unsigned char log_bytes[4096];
static size_t log_size;

static void write_little_endian(size_t offset, uint64_t value, size_t byte_count) {
    for (size_t i = 0; i < byte_count; i++)
        log_bytes[offset + i] = (unsigned char)(value >> 8 * i);
}

/* Appends a record with `value` at `field_offset`. Returns the record's offset in the log. */
static size_t append_metadata(enum xray_record_kind kind, size_t field_offset, uint64_t value,
                              size_t byte_count) {
    const size_t record_offset = log_size;
    log_bytes[record_offset] = (unsigned char)(kind << 1 | 1);
    write_little_endian(record_offset + field_offset, value, byte_count);
    log_size += METADATA_BYTES;
    return record_offset;
}

static void append_record(char letter, uint64_t value) {
    static const char action_letters[] = "extarrrr"; /* indexed by function action */
    const char *action = strchr(action_letters, letter);
    if (action) {
        write_little_endian(log_size, value << 4 | (uint64_t)(action - action_letters) << 1, 4);
        write_little_endian(log_size + 4, 10, 4);
        log_size += 8;
    } else if (letter == 'W') {
        const size_t record_offset = append_metadata(XRAY_WALL_TIME, 1, value / 10, 8);
        write_little_endian(record_offset + 9, value % 10, 4);
    } else if (letter == 'U' || letter == 'T') {
        const size_t record_offset =
            append_metadata(letter == 'U' ? XRAY_CUSTOM_EVENT : XRAY_TYPED_EVENT, 1, value, 4);
        write_little_endian(record_offset + 5, 1000, 4);
        log_size += value;
    } else if (letter == 'j') {
        log_size += value;
    } else if (letter == 'f') {
        log_size = HEADER_BYTES + value * BUFFER_BYTES;
    } else {
        static const char kind_letters[] = "NOCR--AB-PK"; /* indexed by xray_record_kind */
        append_metadata((enum xray_record_kind)(strchr(kind_letters, letter) - kind_letters),
                        letter == 'C' ? 3 : 1, value, letter == 'N' || letter == 'P' ? 4 : 8);
    }
}

/* Builds `log_bytes` from `record_spec`, whose tokens are each a letter and an optional number.
 *   Metadata: B Extents, N NewBuffer, W Wall, P Pid, C CPU, R Wrap, U Custom, T Typed, A Arg,
 *             O EOB, K an unknown kind.
 *   Function: e entry, x exit, t tail exit, a entry with arguments, r an unknown action.
 *   Padding:  jN is N fill bytes, and fN pads to the end of buffer N.
 * A B without a number gets the size of the records up to the next B. */
static void build_log(unsigned version, const char *record_spec) {
    memset(log_bytes, FILL_BYTE, sizeof log_bytes);
    write_little_endian(0, version | 1 << 16, 4);
    write_little_endian(16, BUFFER_BYTES, 8);
    log_size = HEADER_BYTES;
    size_t extents_offset = 0; /* of the current B, if it has no number */
    for (const char *token = record_spec; *token;) {
        const bool has_number = token[1] >= '0' && token[1] <= '9';
        if (*token == 'B')
            extents_offset = has_number ? 0 : log_size;
        append_record(*token, has_number ? strtoull(token + 1, nullptr, 10) : 0);
        if (extents_offset && *token != 'j')
            write_little_endian(extents_offset + 1, log_size - extents_offset - METADATA_BYTES, 8);
        token += strcspn(token, " ");
        token += strspn(token, " ");
    }
}

static const char *get_key_separator(const struct group *group, uint32_t key_index) {
    if (key_index == 0)
        return "";
    if (key_index == group->first_key)
        return " ";
    return key_index == get_deps_begin(group) ? ">" : ",";
}

/* Formats the groups that `log` imports as "def>dep,dep def". The caller frees the string. */
static char *format_imported_groups(const struct xray_log *log) {
    char *text = format_string("%s", "");
    struct workload workload = build_first_call_workload(log);
    for (size_t i = 0; i < workload.group_count; i++) {
        const struct group *group = &workload.groups[i];
        for (uint32_t key_index = group->first_key; key_index < get_deps_end(group); key_index++)
            append_format(&text, "%s%d", get_key_separator(group, key_index),
                          (int)workload.keys[key_index].element);
    }
    workload_free(&workload);
    return text;
}

/* Builds and imports a log. If `expected` starts with a lowercase letter, it must be a substring of
 * the error message. Otherwise it must equal the result of format_imported_groups. */
static bool has_import_result(unsigned version, const char *record_spec, const char *expected) {
    build_log(version, record_spec);
    struct xray_log log;
    const bool is_valid = xray_log_open(&log, log_bytes, log_size);
    char *actual = is_valid ? format_imported_groups(&log) : format_string("%s", log.error);
    const bool is_match =
        is_valid ? strings_equal(actual, expected) : *expected >= 'a' && strstr(actual, expected);
    if (!is_match)
        fprintf(stderr, "expected '%s', actual '%s'\n", expected, actual);
    free(actual);
    xray_log_close(&log);
    return is_match;
}

static void test_three_blocks_of_two_threads_are_valid(void) {
    struct xray_log log;
    build_log(3, "B80 N1 W1 P1 C1 e1 x1 B80 N1 W2 P1 C1 e1 x1 B80 N2 W1 P1 C1 e1 x1");
    CHECK(xray_log_open(&log, log_bytes, log_size) && log.block_count == 3 &&
          log.thread_count == 2 && log.function_record_count == 6);
    xray_log_close(&log);
}

static void test_pid_and_extents_depend_on_version(void) {
    CHECK(has_import_result(2, "B20 N1 W1 C1 e1 x1", "1") &&
          has_import_result(3, "B64 N1 W1 C1 e1 x1", "1"));
    CHECK(has_import_result(3, "B20 N1 W1 C1 e1 x1",
                            "block 0, byte offset 64: expected a record within"));
    CHECK(has_import_result(1, "N1 W1 C1 e1 x1", "1") &&
          has_import_result(2, "N1 W1 C1 e1 x1", "1"));
    CHECK(has_import_result(3, "N1 W1 C1 e1 x1", "expected Extents"));
}

static void test_records_after_end_of_buffer_are_ignored(void) {
    CHECK(has_import_result(1, "N1 W1 C1 O e1 x1", ""));
    CHECK(has_import_result(2, "N1 W1 C1 O e1 x1", "byte offset 80: expected no EOB"));
    CHECK(has_import_result(1, "N1 W1 C1 e1 O f1 N1 W2 C2 e2 O f2", "1>2 2"));
    CHECK(has_import_result(1, "N1 W1 C1 e1 O N1 W2 C2 e2 O", "1>2 2"));
    CHECK(has_import_result(1, "N1 W1 C1 O N1 P1 W1 C1 O",
                            "block 1, byte offset 112: expected Wall"));
}

static void test_state_machine_accepts_only_valid_record_order(void) {
    const enum xray_record_kind record_kinds[] = {XRAY_NEW_BUFFER, XRAY_WALL_TIME, XRAY_CPU,
                                                  XRAY_FUNCTION, XRAY_FUNCTION};
    enum xray_record_kind state = XRAY_START;
    for (size_t i = 0; i < COUNT_OF(record_kinds); i++)
        CHECK(xray_accept_record(&state, record_kinds[i]) && xray_can_end_block(state) == (i >= 2));
    CHECK(!xray_accept_record(&state, XRAY_NEW_BUFFER));
    CHECK(xray_accept_record(&state, XRAY_END_OF_BUFFER) &&
          xray_accept_record(&state, XRAY_WALL_TIME));
    CHECK(state == XRAY_END_OF_BUFFER && !xray_accept_record(&state, XRAY_NEW_BUFFER));
    CHECK(has_import_result(
        2, "N1 W1 C1 e1 x1 N2",
        "block 1, byte offset 112: expected Wall after NewBuffer, found the end of the file"));
}

static void test_invalid_record_orders_and_end_states_are_rejected(void) {
    CHECK(has_import_result(
        5, "B N1 W1 P1 B N1 W1 P1 C1",
        "block 0, byte offset 112: expected CPU after Pid, found the end of the block"));
    CHECK(has_import_result(5, "B N1 W1 P1 C1 A1", "byte offset 112") &&
          has_import_result(5, "B N1 C1", "expected Wall after NewBuffer, found CPU"));
    CHECK(has_import_result(2, "e1 N1 W1 C1",
                            "expected NewBuffer after the start of a block, found Func"));
    CHECK(has_import_result(5, "", "expected a block") &&
          has_import_result(5, "B0", "expected a block"));
    CHECK(has_import_result(5, "B N1 W1 P1 C1", ""));
}

static void test_invalid_headers_and_records_are_rejected(void) {
    CHECK(has_import_result(0, "N1 W1 C1", "byte offset 0") &&
          has_import_result(6, "B N1 W1 C1", "byte offset 0"));
    CHECK(has_import_result(5, "B N1 W1 C1 K", "expected a metadata kind") &&
          has_import_result(5, "B N1 W1 C1 r1", "expected a function action"));
    CHECK(has_import_result(5, "B N1 W1 C1 U0", "expected an event size") &&
          has_import_result(5, "B N1 W1 C1 T0", "expected an event size"));
    CHECK(has_import_result(5, "j5 B N1 W1 C1 e1 j7 B0 B N1 W2 C2 e2", "1>2 2") &&
          has_import_result(5, "B N1 W1 C1 j5", "expected Extents"));
    CHECK(has_import_result(5, "B999 N1 W1 C1 e1 B999 N1 W2 C2 e2", "1>2 2"));
    struct xray_log log;
    log_bytes[2] = 0;
    CHECK(!xray_log_open(&log, log_bytes, log_size) && strstr(log.error, "type 0"));
}

static void test_log_may_end_only_at_record_boundary(void) {
    build_log(5, "B N1 W1 P1 C1 a1 A7 U5 x1");
    for (size_t truncated_size = 0; truncated_size <= log_size; truncated_size++) {
        struct xray_log log;
        /* Allocate the exact size, so that AddressSanitizer detects a read past the end. */
        void *truncated_log = memcpy(allocate_array(truncated_size, 1), log_bytes, truncated_size);
        CHECK(xray_log_open(&log, truncated_log, truncated_size) ==
              (truncated_size == 112 || truncated_size == 120 || truncated_size == 136 ||
               truncated_size == 157 || truncated_size == 165));
        xray_log_close(&log);
        free(truncated_log);
    }
}

static void test_dependences_are_derived_from_call_stack(void) {
    for (unsigned version = 2; version <= 5; version++)
        CHECK(has_import_result(version,
                                "B N1 W1 C1 a1 A7 A8 U3 e2 T5 R9000 t2 e3 e3 C9900 x3 x3 e2 x2 x1",
                                "1>2,3 2 3>3"));
    CHECK(has_import_result(5, "B N1 W1 C1 x9 e1 e2 e3 x8 x2 e4", "1>2,4 2>3 3 4"));
}

static void test_blocks_are_joined_by_thread_in_time_order(void) {
    CHECK(has_import_result(5, "B N1 W21 P1 C300 e3 B N1 W19 P1 C100 e1 B N1 W21 P1 C400 e4",
                            "1>3 3>4 4"));
    CHECK(
        has_import_result(5, "B N1 W1 P1 C500 e1 B N1 W2 P2 C100 e2 B N2 W3 P1 C300 e3", "2 3 1"));
}

static void test_event_and_wrap_records_advance_timestamp(void) {
    CHECK(has_import_result(5, "B N1 W1 C1000 e1 C500 e2", "1>2 2"));
    CHECK(has_import_result(5, "B N1 W1 C1 U1 e1 B N2 W1 C500 e2", "2 1") &&
          has_import_result(4, "B N1 W1 C1 U1 e1 B N2 W1 C500 e2", "1 2"));
    CHECK(has_import_result(4, "B N1 W1 C1 T1 e1 B N2 W1 C500 e2", "2 1") &&
          has_import_result(5, "B N1 W1 C1 R900 e1 B N2 W1 C500 e2", "2 1"));
}

/* Builds a log of one buffer and truncates it by 16 bytes per typed event, as LLVM's runtime does.
 * If `has_next_buffer`, appends a complete buffer. Returns whether the decoder rejects the log and
 * reports typed events as the cause. */
static bool is_rejected_as_truncated(const char *record_spec, size_t typed_event_count,
                                     bool has_next_buffer) {
    constexpr size_t NEXT_BUFFER_BYTES = 72;
    unsigned char next_buffer[NEXT_BUFFER_BYTES];
    build_log(5, "B N1 W2 C2 e9");
    memcpy(next_buffer, log_bytes + HEADER_BYTES, NEXT_BUFFER_BYTES);
    build_log(5, record_spec);
    log_size -= METADATA_BYTES * typed_event_count;
    write_little_endian(HEADER_BYTES + 1, log_size - HEADER_BYTES - METADATA_BYTES, 8);
    memcpy(log_bytes + log_size, next_buffer, NEXT_BUFFER_BYTES);
    struct xray_log log;
    const bool is_valid =
        xray_log_open(&log, log_bytes, log_size + (has_next_buffer ? NEXT_BUFFER_BYTES : 0));
    xray_log_close(&log);
    return !is_valid && strstr(log.error, "block 0, ") && strstr(log.error, "each typed event");
}

static void test_buffer_truncated_by_typed_events_is_rejected_at_any_offset(void) {
    static const char *const suffixes[] = {"",         "x1",    "e2 x2 x1", "x1 e2 x2 e3 x3 e4 x4",
                                           "a2 A7 x2", "C9 x1", "U3 x1",    "U40"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        for (int payload_bytes = 1; payload_bytes <= 33; payload_bytes++)
            for (size_t event_count = 1; event_count <= 2; event_count++) {
                char *record_spec = format_string("B N1 W1 C1 e1 T%d %s%s", payload_bytes,
                                                  event_count > 1 ? "T1 " : "", suffixes[i]);
                CHECK(is_rejected_as_truncated(record_spec, event_count, false));
                CHECK(is_rejected_as_truncated(record_spec, event_count, true));
                free(record_spec);
            }
    CHECK(has_import_result(5, "B N1 W2 C1 e1 x1 B N1 W1 C1 x3 T8 e2",
                            "block 1, byte offset 216: expected a"));
}

static void test_complete_logs_with_typed_events_are_accepted(void) {
    CHECK(has_import_result(5, "B N1 W1 C1 e1 T8 e2 x2 x1 B N2 W1 C9000 e3", "1>2 2 3"));
    CHECK(has_import_result(4, "B N1 W1 C1 e1 T8 e2", "1>2 2"));
    /* The second buffer has 15 unused bytes in the first log, and 16 in the second. */
    CHECK(has_import_result(5, "B N1 W1 C1 e1 T8 B N1 W2 C2 e2 T169", "1>2 2"));
    CHECK(has_import_result(5, "B N1 W1 C1 e1 T8 B N1 W2 C2 e2 T168", "each typed event"));
}

static void test_other_errors_are_not_attributed_to_typed_events(void) {
    CHECK(has_import_result(5, "B N1 W1 C1 T8 r1", "expected a function action"));
    CHECK(has_import_result(5, "B N1 W1 C1 e1 T8 x1 B52 N2 W1 C1 e1", "one that exceeds"));
    CHECK(has_import_result(5, "B60 N1 W1 C1 U8", "one that exceeds") &&
          has_import_result(4, "B60 N1 W1 C1 T8", "one that exceeds"));
}

int main(void) {
    RUN(test_three_blocks_of_two_threads_are_valid);
    RUN(test_pid_and_extents_depend_on_version);
    RUN(test_records_after_end_of_buffer_are_ignored);
    RUN(test_state_machine_accepts_only_valid_record_order);
    RUN(test_invalid_record_orders_and_end_states_are_rejected);
    RUN(test_invalid_headers_and_records_are_rejected);
    RUN(test_log_may_end_only_at_record_boundary);
    RUN(test_dependences_are_derived_from_call_stack);
    RUN(test_blocks_are_joined_by_thread_in_time_order);
    RUN(test_event_and_wrap_records_advance_timestamp);
    RUN(test_buffer_truncated_by_typed_events_is_rejected_at_any_offset);
    RUN(test_complete_logs_with_typed_events_are_accepted);
    RUN(test_other_errors_are_not_attributed_to_typed_events);
}
