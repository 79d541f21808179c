/* Reads, writes and records traces in the format of LLVM's WaitingOnGraph captures.
 * The caller must close each `file`. A NULL `allocator` selects realloc and free. */
#ifndef WAITGRAPH_TRACE_H
#define WAITGRAPH_TRACE_H

#include "waitgraph.h"

#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { WG_EMIT, WG_FAIL, WG_END, WG_FORGET } wg_operation_kind;

/* A fail or a forget has one group, whose defs are the keys to fail or forget. */
typedef struct {
    wg_operation_kind kind;
    const wg_group *groups;
    size_t group_count;
    uint64_t line; /* the operation's first line, counted from 1 */
} wg_operation;

typedef struct {
    uint64_t line;
    char text[200]; /* describes the expected and the actual input */
} wg_trace_error;

typedef struct wg_reader wg_reader;

/* A `strict` reader also rejects a container or an element repeated in one set, as LLVM does.
 * Memory use is proportional to the largest operation read. Returns NULL when out of memory. */
wg_reader *wg_reader_create(FILE *file, bool strict, const wg_allocator *allocator);
void wg_reader_destroy(wg_reader *reader);

/* Reads one operation into `out`, valid until the next call. Its kind is WG_END only if nothing
 * follows `end`. After WG_TRUNCATED the operations read so far are valid. After any error, later
 * calls return the same error. */
wg_status wg_read(wg_reader *reader, wg_operation *out);

/* Returns the line number and the message of wg_read's error. */
const wg_trace_error *wg_reader_error(const wg_reader *reader);

typedef struct wg_writer wg_writer;

/* Returns NULL when out of memory. */
wg_writer *wg_writer_create(FILE *file, const wg_allocator *allocator);

/* These write keys unchanged, omitting duplicates within a set. After any error, later calls
 * return the same error. */
wg_status wg_write_emit(wg_writer *writer, const wg_group *groups, size_t count);
wg_status wg_write_fail(wg_writer *writer, const wg_key *keys, size_t count);

/* LLVM's format has no forget, so LLVM cannot read a trace that has one. */
wg_status wg_write_forget(wg_writer *writer, const wg_key *keys, size_t count);

/* Writes `end` unless an error came first, flushes, frees the writer and returns its first
 * error. */
wg_status wg_writer_close(wg_writer *writer);

/* Writes and flushes each later successful emit and fail to `file`, omitting groups without defs.
 * Containers, and each container's elements, are numbered from 0 in order of appearance; a
 * forgotten name gets a new number. `graph` must be empty, so that a replay gives the same
 * results. `file` must stay open until the recording stops. */
wg_status wg_record_start(wg_graph *graph, FILE *file);

/* Returns the recording's first error. An error ends the trace and never affects the graph. */
wg_status wg_record_status(const wg_graph *graph);

/* Writes `end` unless an error came first, flushes and returns the recording's first error.
 * wg_destroy does the same, but has no way to return the error. */
wg_status wg_record_stop(wg_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
