/* Decodes the records of an XRay log, verifies their order, and indexes the log's blocks. */
#include "workloads/formats/xray_log.h"

#include "support/files.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t HEADER_SIZE = 32;
static constexpr size_t FUNCTION_RECORD_SIZE = 8;
static constexpr size_t METADATA_RECORD_SIZE = 16;
static constexpr unsigned MAX_VERSION = 5;
static constexpr unsigned LOG_TYPE_FDR = 1;

enum function_action : unsigned {
    ACTION_ENTER,
    ACTION_EXIT,
    ACTION_TAIL_EXIT,
    ACTION_ENTER_WITH_ARGUMENTS
};

#define KIND_BIT(kind) (1U << (kind))
#define METADATA_TAG(kind) ((kind) << 1 | 1)

/* The record kinds that may follow a block's preamble. */
static constexpr unsigned BODY_KINDS = KIND_BIT(XRAY_CPU) | KIND_BIT(XRAY_TSC_WRAP) |
                                       KIND_BIT(XRAY_CUSTOM_EVENT) | KIND_BIT(XRAY_TYPED_EVENT) |
                                       KIND_BIT(XRAY_FUNCTION) | KIND_BIT(XRAY_END_OF_BUFFER);

/* In this version, LLVM's runtime adds a typed event's payload to the size in the Extents record,
 * but not the event's 16-byte record. It writes only that size, so the buffer is truncated. */
static constexpr unsigned TRUNCATING_VERSION = 5;
#define TRUNCATION_REASON \
    "LLVM's runtime drops 16 bytes from a buffer's end for each typed event in it"

static const char extents_overflow_error[] =
    "expected a record within the buffer's Extents, found one that exceeds them";

static const struct {
    const char *name;
    unsigned successor_mask;
} grammar[] = {
    [XRAY_START] = {"the start of a block", KIND_BIT(XRAY_EXTENTS) | KIND_BIT(XRAY_NEW_BUFFER)},
    [XRAY_EXTENTS] = {"Extents", KIND_BIT(XRAY_NEW_BUFFER)},
    [XRAY_NEW_BUFFER] = {"NewBuffer", KIND_BIT(XRAY_WALL_TIME)},
    [XRAY_WALL_TIME] = {"Wall", KIND_BIT(XRAY_PID) | KIND_BIT(XRAY_CPU)},
    [XRAY_PID] = {"Pid", KIND_BIT(XRAY_CPU)},
    [XRAY_CPU] = {"CPU", BODY_KINDS},
    [XRAY_TSC_WRAP] = {"Wrap", BODY_KINDS},
    [XRAY_CUSTOM_EVENT] = {"Custom", BODY_KINDS},
    [XRAY_TYPED_EVENT] = {"Typed", BODY_KINDS},
    [XRAY_FUNCTION] = {"Func", BODY_KINDS | KIND_BIT(XRAY_ARGUMENT)},
    [XRAY_ARGUMENT] = {"Arg", BODY_KINDS | KIND_BIT(XRAY_ARGUMENT)},
    [XRAY_END_OF_BUFFER] = {"EOB", ~KIND_BIT(XRAY_NEW_BUFFER)},
};

bool xray_accept_record(enum xray_record_kind *state, enum xray_record_kind next_kind) {
    if (!(grammar[*state].successor_mask & KIND_BIT(next_kind)))
        return false;
    if (*state != XRAY_END_OF_BUFFER) /* records after an EOB record are ignored */
        *state = next_kind;
    return true;
}

bool xray_can_end_block(enum xray_record_kind state) {
    return grammar[state].successor_mask &
           KIND_BIT(XRAY_FUNCTION); /* true after a complete preamble */
}

bool has_xray_header(FILE *file) {
    const int first_byte = ungetc(getc(file), file);
    return first_byte != EOF && first_byte < '\t';
}

static inline uint32_t load_u32(const unsigned char *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint64_t load_u64(const unsigned char *bytes) {
    return load_u32(bytes) | (uint64_t)load_u32(bytes + 4) << 32;
}

struct record {
    enum xray_record_kind kind;
    const unsigned char *bytes;
};

/* Stores the size of a metadata record, including its payload, in `record_size`. Returns an error
 * message, or null. */
[[nodiscard]]
static const char *compute_metadata_size(const struct xray_reader *reader,
                                         const struct record *record, size_t *record_size) {
    *record_size = METADATA_RECORD_SIZE;
    if (record->kind > XRAY_PID)
        return "expected a metadata kind from 0 to 9, found a higher one";
    if (record->kind == XRAY_END_OF_BUFFER && reader->log->version > 1)
        return "expected no EOB record after version 1, found one";
    if ((record->kind != XRAY_CUSTOM_EVENT && record->kind != XRAY_TYPED_EVENT) ||
        reader->log->size - reader->offset < METADATA_RECORD_SIZE ||
        (reader->log->version >= 3 && reader->remaining_bytes < METADATA_RECORD_SIZE))
        return nullptr;
    const uint32_t payload_size = load_u32(record->bytes + 1);
    *record_size += payload_size;
    return payload_size == 0 || payload_size > INT32_MAX
               ? "expected an event size above 0, found none"
               : nullptr;
}

/* Decodes the record at `reader->offset`, which must be within the log, and advances the reader.
 * Returns an error message, or null. */
[[nodiscard]]
static inline const char *decode_record(struct xray_reader *reader, struct record *record) {
    const struct xray_log *log = reader->log;
    const bool has_extents = log->version >= 3;
    if (has_extents && reader->remaining_bytes == 0) {
        const unsigned char *extents = memchr(
            log->bytes + reader->offset, METADATA_TAG(XRAY_EXTENTS), log->size - reader->offset);
        if (!extents)
            return "expected Extents, found other bytes up to the end of the file";
        reader->offset = (size_t)(extents - log->bytes);
    }
    const unsigned char *const bytes = log->bytes + reader->offset;
    size_t record_size = FUNCTION_RECORD_SIZE;
    *record =
        (struct record){*bytes & 1 ? (enum xray_record_kind)(*bytes >> 1) : XRAY_FUNCTION, bytes};
    if (*bytes & 1) {
        const char *error_message = compute_metadata_size(reader, record, &record_size);
        if (error_message)
            return error_message;
    } else if ((*bytes >> 1 & 7) > ACTION_ENTER_WITH_ARGUMENTS) {
        return "expected a function action from 0 to 3, found a higher one";
    }
    if (has_extents && record_size > reader->remaining_bytes && record->kind != XRAY_EXTENTS)
        return extents_overflow_error;
    if (record_size > log->size - reader->offset)
        return "expected a complete record, found the end of the file";
    if (record->kind == XRAY_EXTENTS)
        reader->remaining_bytes = load_u64(bytes + 1);
    else
        reader->remaining_bytes -= record_size;
    reader->offset += record_size;
    return nullptr;
}

/* Returns whether the next record is a valid function record. This is the fast path: nearly all
 * records are, and they bypass decode_record. */
static inline bool is_function_record_next(const struct xray_reader *reader) {
    const struct xray_log *log = reader->log;
    return log->size - reader->offset >= FUNCTION_RECORD_SIZE &&
           (log->version < 3 || reader->remaining_bytes >= FUNCTION_RECORD_SIZE) &&
           !(log->bytes[reader->offset] & (1 | 4 << 1));
}

static inline void skip_function_record(struct xray_reader *reader) {
    reader->offset += FUNCTION_RECORD_SIZE;
    reader->remaining_bytes -= FUNCTION_RECORD_SIZE;
}

bool xray_read_call(struct xray_reader *reader, size_t end_offset, struct xray_call *call) {
    for (struct record record; reader->offset < end_offset;) {
        if (is_function_record_next(reader)) {
            const unsigned char *bytes = reader->log->bytes + reader->offset;
            const uint32_t first_word = load_u32(bytes), action = first_word >> 1 & 7;
            *call = (struct xray_call){first_word >> 4,
                                       action != ACTION_EXIT && action != ACTION_TAIL_EXIT};
            reader->ticks += load_u32(bytes + 4);
            skip_function_record(reader);
            return true;
        }
        if (decode_record(reader, &record))
            break;
        if (record.kind == XRAY_CPU || record.kind == XRAY_TSC_WRAP)
            reader->ticks = load_u64(record.bytes + (record.kind == XRAY_CPU ? 3 : 1));
        if (record.kind == XRAY_TYPED_EVENT ||
            (record.kind == XRAY_CUSTOM_EVENT && reader->log->version >= 5))
            reader->ticks += (uint64_t)(int32_t)load_u32(record.bytes + 5);
    }
    return false;
}

/* Stores the message in `log->error`. Like the other reject_ functions, returns false. */
static bool reject_log(struct xray_log *log, size_t block_index, size_t offset,
                       const char *error_message) {
    snprintf(log->error, sizeof log->error, "block %zu, byte offset %zu: %s", block_index, offset,
             error_message);
    return false;
}

static bool reject_record_order(struct xray_log *log, size_t offset, enum xray_record_kind state,
                                const char *actual_text) {
    char *error_message = nullptr;
    for (unsigned kind = 0; kind <= XRAY_FUNCTION; kind++)
        if (grammar[state].successor_mask & KIND_BIT(kind) && kind != XRAY_EXTENTS)
            append_format(&error_message, "%s %s", error_message ? " or" : "expected",
                          grammar[kind].name);
    append_format(&error_message, " after %s, found %s", grammar[state].name, actual_text);
    reject_log(log, log->block_count > 0 ? log->block_count - 1 : 0, offset, error_message);
    free(error_message);
    return false;
}

static bool reject_truncated_block(struct xray_log *log, size_t block_index, size_t offset) {
    return reject_log(
        log, block_index, offset,
        "expected a complete buffer, found one that lacks its last records: " TRUNCATION_REASON
        "; record again without __xray_typedevent, or with __xray_customevent");
}

static bool reject_record(struct xray_log *log, size_t offset, const char *error_message) {
    const unsigned char first_byte = log->bytes[offset];
    if (first_byte == METADATA_TAG(XRAY_NEW_BUFFER) || first_byte == METADATA_TAG(XRAY_EXTENTS) ||
        log->block_count == 0)
        return reject_log(log, log->block_count, offset, error_message);
    const size_t block_index = log->block_count - 1;
    const bool has_typed_events = log->blocks[block_index].typed_event_count > 0 ||
                                  first_byte == METADATA_TAG(XRAY_TYPED_EVENT);
    return has_typed_events && error_message == extents_overflow_error &&
                   log->version == TRUNCATING_VERSION
               ? reject_truncated_block(log, block_index, offset)
               : reject_log(log, block_index, offset, error_message);
}

[[nodiscard]] static bool read_header(struct xray_log *log) {
    const uint32_t first_word = log->size >= 4 ? load_u32(log->bytes) : 0;
    log->version = first_word & 0xffff;
    if (log->size == 0)
        snprintf(log->error, sizeof log->error, "expected an XRay log, found an empty file");
    else if (log->version > UINT8_MAX)
        snprintf(log->error, sizeof log->error, "byte offset 0: expected an XRay log, found %s",
                 isprint(log->bytes[0]) && isprint(log->bytes[1]) && isprint(log->bytes[2]) &&
                         isprint(log->bytes[3])
                     ? "text"
                     : "other data; if it is compressed, decompress it first");
    else if (log->size >= 4 &&
             (log->version < 1 || log->version > MAX_VERSION || first_word >> 16 != LOG_TYPE_FDR))
        snprintf(log->error, sizeof log->error,
                 "byte offset 0: expected an XRay header of version 1 to %u and type %u (flight "
                 "data recorder), found version %u and type %u",
                 MAX_VERSION, LOG_TYPE_FDR, log->version, (unsigned)(first_word >> 16));
    else if (log->size < HEADER_SIZE)
        snprintf(log->error, sizeof log->error,
                 "byte offset %zu: expected an XRay header of %zu bytes, found the end of the file",
                 log->size, HEADER_SIZE);
    return !log->error[0];
}

/* Skips the padding after the EOB record of a version 1 buffer. There is none if the next buffer
 * starts immediately. */
static void skip_padding(struct xray_reader *reader, const struct xray_block *block) {
    const struct xray_log *log = reader->log;
    const uint64_t buffer_capacity = load_u64(log->bytes + 16);
    const unsigned char *next_bytes = log->bytes + reader->offset;
    if (log->size - reader->offset > METADATA_RECORD_SIZE &&
        next_bytes[0] == METADATA_TAG(XRAY_NEW_BUFFER) &&
        next_bytes[METADATA_RECORD_SIZE] == METADATA_TAG(XRAY_WALL_TIME))
        return;
    if (buffer_capacity > reader->offset - block->begin_offset &&
        buffer_capacity <= log->size - block->begin_offset)
        reader->offset = block->begin_offset + buffer_capacity;
}

static void apply_metadata(struct xray_reader *reader, const struct record *record,
                           struct xray_block *block) {
    if (record->kind == XRAY_WALL_TIME) {
        block->seconds = load_u64(record->bytes + 1);
        block->microseconds = load_u32(record->bytes + 9);
    }
    if (record->kind == XRAY_PID)
        block->pid = load_u32(record->bytes + 1);
    if (record->kind == XRAY_TYPED_EVENT)
        block->typed_event_count++;
    if (record->kind == XRAY_END_OF_BUFFER)
        skip_padding(reader, block);
}

[[nodiscard]] static bool index_blocks(struct xray_log *log) {
    struct xray_reader reader = {.log = log, .offset = HEADER_SIZE};
    enum xray_record_kind state = XRAY_START;
    size_t block_capacity = 0;
    while (reader.offset < log->size) {
        struct record record;
        const char *error_message = decode_record(&reader, &record);
        if (error_message)
            return reject_record(log, reader.offset, error_message);
        if (record.kind == XRAY_EXTENTS)
            continue;
        const size_t offset = (size_t)(record.bytes - log->bytes);
        if (record.kind == XRAY_NEW_BUFFER) {
            if (log->block_count > 0 && !xray_can_end_block(state))
                return reject_record_order(log, offset, state, "the end of the block");
            log->blocks =
                grow_array(log->blocks, &block_capacity, log->block_count + 1, sizeof *log->blocks);
            log->blocks[log->block_count++] = (struct xray_block){
                .tid = load_u32(record.bytes + 1),
                .begin_offset = offset,
                .remaining_bytes = reader.remaining_bytes + METADATA_RECORD_SIZE};
            state = XRAY_START;
        }
        if (state == XRAY_END_OF_BUFFER)
            continue;
        if (!xray_accept_record(&state, record.kind))
            return reject_record_order(log, offset, state, grammar[record.kind].name);
        while (record.kind == XRAY_FUNCTION && is_function_record_next(&reader))
            skip_function_record(&reader);
        if (record.kind == XRAY_FUNCTION)
            log->function_record_count += (reader.offset - offset) / FUNCTION_RECORD_SIZE;
        log->blocks[log->block_count - 1].end_offset = reader.offset;
        apply_metadata(&reader, &record, &log->blocks[log->block_count - 1]);
    }
    log->missing_bytes = log->version >= 3 ? reader.remaining_bytes : 0;
    if (log->block_count == 0)
        return reject_log(log, 0, log->size, "expected a block, found no records");
    return xray_can_end_block(state) ||
           reject_record_order(log, log->size, state, "the end of the file");
}

static bool ends_with_outermost_return(const struct xray_log *log, const struct xray_block *block) {
    struct xray_reader reader = {log, block->begin_offset, block->remaining_bytes, 0};
    long call_depth = 0;
    for (struct xray_call call; xray_read_call(&reader, block->end_offset, &call);) {
        call_depth += call.is_entry ? 1 : -1;
        if (call_depth <= 0)
            return call_depth == 0 && reader.offset == block->end_offset;
    }
    return false;
}

/* Truncation at a record boundary is undetectable, so a block with typed events is accepted only if
 * it ends with the return of its first call. Exception: if any such block plus its dropped bytes
 * would exceed the buffer capacity, the writer does not drop bytes, and all blocks are complete. */
[[nodiscard]] static bool check_typed_events(struct xray_log *log) {
    const struct xray_block *truncated_block = nullptr;
    for (size_t i = 0; log->version == TRUNCATING_VERSION && i < log->block_count; i++) {
        const struct xray_block *block = &log->blocks[i];
        if (block->typed_event_count == 0)
            continue;
        if (block->end_offset - block->begin_offset +
                METADATA_RECORD_SIZE * block->typed_event_count >
            load_u64(log->bytes + 16)) {
            log->may_be_truncated = false;
            return true;
        }
        log->may_be_truncated = true;
        if (!truncated_block && !ends_with_outermost_return(log, block))
            truncated_block = block;
    }
    return !truncated_block || reject_truncated_block(log, (size_t)(truncated_block - log->blocks),
                                                      truncated_block->end_offset);
}

/* File order is not time order: the ring of buffers wraps around, and threads release buffers
 * late. */
static int compare_blocks(const void *left, const void *right) {
    const struct xray_block *a = left, *b = right;
    const uint64_t sort_keys[][2] = {{a->pid, b->pid},
                                     {a->tid, b->tid},
                                     {a->seconds, b->seconds},
                                     {a->microseconds, b->microseconds},
                                     {a->begin_offset, b->begin_offset}};
    for (size_t i = 0; i < COUNT_OF(sort_keys); i++)
        if (sort_keys[i][0] != sort_keys[i][1])
            return sort_keys[i][0] < sort_keys[i][1] ? -1 : 1;
    return 0;
}

bool xray_log_open(struct xray_log *log, const void *bytes, size_t size) {
    *log = (struct xray_log){.bytes = bytes, .size = size};
    if (!read_header(log) || !index_blocks(log) || !check_typed_events(log))
        return false;
    qsort(log->blocks, log->block_count, sizeof *log->blocks, compare_blocks);
    for (size_t i = 0; i < log->block_count; i++)
        if (xray_is_first_block_of_thread(log, i))
            log->thread_count++;
    return true;
}

/* Validates the header first, so that a large file of another format is rejected without being
 * read. */
bool xray_log_read(struct xray_log *log, FILE *file, const char *path) {
    char *bytes = allocate_array(HEADER_SIZE, 1);
    size_t size = fread(bytes, 1, HEADER_SIZE, file);
    *log = (struct xray_log){.bytes = (unsigned char *)bytes, .size = size};
    bool is_valid = read_header(log);
    if (is_valid) {
        bytes = read_remaining(file, path, bytes, &size);
        is_valid = xray_log_open(log, bytes, size);
    }
    log->owned_bytes = bytes;
    if (!is_valid)
        log_message("%s: %s", path, log->error);
    else if (log->missing_bytes > 0)
        log_message("%s: note: the log stops %" PRIu64 " bytes before the end of its last buffer",
                    path, log->missing_bytes);
    if (is_valid && log->may_be_truncated)
        log_message("%s: note: calls after the last return may be missing: " TRUNCATION_REASON,
                    path);
    return is_valid;
}

bool xray_is_first_block_of_thread(const struct xray_log *log, size_t block_index) {
    return block_index == 0 || log->blocks[block_index].pid != log->blocks[block_index - 1].pid ||
           log->blocks[block_index].tid != log->blocks[block_index - 1].tid;
}

void xray_log_close(struct xray_log *log) {
    free(log->blocks);
    free(log->owned_bytes);
}
