/* Decodes and verifies the logs of XRay's flight data recorder, versions 1 to 5. */
#ifndef XRAY_LOG_H
#define XRAY_LOG_H

#include "workloads/workload.h"

/* The values up to XRAY_PID are the metadata record kinds of the file format. */
enum xray_record_kind : unsigned {
    XRAY_NEW_BUFFER,
    XRAY_END_OF_BUFFER,
    XRAY_CPU,
    XRAY_TSC_WRAP,
    XRAY_WALL_TIME,
    XRAY_CUSTOM_EVENT,
    XRAY_ARGUMENT,
    XRAY_EXTENTS,
    XRAY_TYPED_EVENT,
    XRAY_PID,
    XRAY_FUNCTION,
    XRAY_START /* the state of a block before its first record */
};

/* The consecutive records from one buffer of one thread. */
struct xray_block {
    uint32_t pid, tid;
    uint64_t seconds;
    uint32_t microseconds;
    size_t begin_offset, end_offset; /* byte offsets in the log */
    uint64_t remaining_bytes;        /* at `begin_offset`, as in xray_reader */
    size_t typed_event_count;
};

struct xray_log {
    const unsigned char *bytes;
    char *owned_bytes; /* the buffer to free, if the log was read from a file */
    size_t size;
    unsigned version;
    struct xray_block *blocks; /* sorted by process, thread and time */
    size_t block_count, thread_count, function_record_count;
    uint64_t missing_bytes; /* bytes missing from the last buffer; not an error */
    bool may_be_truncated;  /* typed events may have caused records to be dropped */
    char error[320];        /* the message, with the block index and byte offset */
};

/* Peeks at the first byte of `file`. In a log it is a version number, which is below any text
 * character. */
bool has_xray_header(FILE *file);

/* Indexes and verifies `bytes`, which must outlive the log. On failure fills in `error`. */
[[nodiscard]] bool xray_log_open(struct xray_log *log, const void *bytes, size_t size);

/* Reads all of `file`, then indexes and verifies it. On failure logs the error. */
[[nodiscard]] bool xray_log_read(struct xray_log *log, FILE *file, const char *path);

/* Frees the log. Call it even if opening or reading the log failed. */
void xray_log_close(struct xray_log *log);

/* Returns whether block `block_index` is the earliest of its thread. */
bool xray_is_first_block_of_thread(const struct xray_log *log, size_t block_index);

/* The state machine of a block. `*state` is the kind of the last accepted record. If `next_kind`
 * may follow it, updates `*state` and returns true. */
bool xray_accept_record(enum xray_record_kind *state, enum xray_record_kind next_kind);
bool xray_can_end_block(enum xray_record_kind state);

/* Reads the records of a verified block. */
struct xray_reader {
    const struct xray_log *log;
    size_t offset;
    uint64_t remaining_bytes; /* unread bytes of the size in the last Extents record */
    uint64_t ticks;           /* the thread's timestamp counter */
};

struct xray_call {
    uint32_t function_id;
    bool is_entry;
};

/* Advances to the next function entry or exit before `end_offset`, updating `reader->ticks`.
 * Returns false if there is none. */
bool xray_read_call(struct xray_reader *reader, size_t end_offset, struct xray_call *call);

/* Builds the workload of a JIT that compiles each function on its first call: one emit per
 * function, in order of first call, that depends on all its callees. Defined in xray_calls.c. */
struct workload build_first_call_workload(const struct xray_log *log);

#endif
