/* Defines the protocol between wgbench and a worker. The worker reads a workload image from
 * standard input and a request from its argument, and writes a handshake and a reply to standard
 * output. */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include "engines/engine.h"
#include "protocol/phase.h"
#include "support/base.h"

/* A worker writes this before it first calls its engine, so an earlier failure is not attributed to
 * the graph. Increment the version whenever a layout or value in this file changes. */
constexpr char WORKER_HANDSHAKE[] = "wgbench worker 3";

/* The symbol of the function that encloses a replay under PASS_INSTRUCTIONS. */
#define COUNTED_REPLAY_SYMBOL "wgbench_life"

enum status : unsigned {
    STATUS_OK,
    STATUS_TIMEOUT,
    STATUS_CRASHED,
    STATUS_WRONG,    /* a result differs from the expected result */
    STATUS_REJECTED, /* the graph returned an error for a valid call */
    STATUS_SKIPPED,
    STATUS_OUT_OF_MEMORY,
    STATUS_KILLED, /* by a signal from another process or the kernel */
    STATUS_COUNT
};

/* An image contains one or more workloads. Each consists of this header followed by four arrays:
 * engine_key, image_operation, image_group and state_query. */
struct image_header {
    uint64_t key_count, operation_count, group_count, query_count;
};

struct image_operation {
    uint64_t digest;      /* the digest of the expected state changes */
    uint64_t line_number; /* the line number in the trace file, or 0 */
    uint32_t group_count, query_count;
    uint16_t call, phase;   /* an enum engine_call and an enum phase */
    bool expects_rejection; /* the operation violates the contract */
};

/* The expected state of the node `key` after an operation. */
struct state_query {
    struct engine_key key;
    uint64_t state;
};

struct image_group {
    uint32_t def_count, dep_count;
};

/* Flags that select the measurements of a worker. Each measurement runs separate replays. */
enum pass : unsigned {
    PASS_COLD = 1,
    PASS_WARM = 2,
    PASS_PHASES = 4,
    PASS_SPANS =
        8, /* measure create, each operation and destroy; with PASS_COLD, without warm-up */
    PASS_MEMORY = 16,
    PASS_CALIBRATE = 32,       /* only choose repeat_count and batch_count */
    PASS_LONGEST_CALL = 16384, /* time the slowest call of a warm replay */

    /* Runs one replay under callgrind. Of the measurements, only PASS_SPANS combines with it. */
    PASS_INSTRUCTIONS = 64,
    PASS_SITES = 128, /* with PASS_INSTRUCTIONS: attribute the instructions to source lines */

    /* Verifies every workload of the image without timing it. No measurement combines with it. */
    PASS_CHECK = 256,
    PASS_SHORT_TIMEOUT =
        512, /* with PASS_CHECK: skip the rest of a workload after timeout_s / 10 */
    PASS_ALLOCATION_FAILURES = 1024, /* with PASS_CHECK: repeat with injected allocation failures */

    /* These modify any pass. */
    PASS_UNCHECKED = 2048,   /* accept every result; PASS_CHECK then sends all events */
    PASS_NO_FORGETS = 4096,  /* replace each forget with an empty emit */
    PASS_IGNORE_SLEEP = 8192 /* subtract preemption time even if the process also slept */
};

/* The only argument of a worker is these fields, separated by commas. */
struct request {
    unsigned passes;                    /* a bit mask of enum pass */
    unsigned repeat_count, batch_count; /* both 0 to let the worker choose */
    long cpu;                           /* the CPU to pin the worker to; negative for none */
    double timeout_s;                   /* the limit on the CPU time of one replay */
};

/* The stack limit under PASS_CHECK. It is small, so that a moderate workload exposes recursion. */
constexpr int CHECK_STACK_BYTES = 1 << 20;

/* Under PASS_CHECK, the worker writes one of these bytes after each workload, before the reply. */
constexpr char WORKLOAD_PASSED_MARKER = '.';
constexpr char WORKLOAD_TIMED_OUT_MARKER = '~';

enum event_kind : unsigned {
    /* A state change that an operation reported. */
    EVENT_READY,
    EVENT_FAILED,

    /* The actual state, where a state query did not return the expected one. */
    EVENT_IS_OPEN,
    EVENT_IS_PENDING,
    EVENT_IS_READY,
    EVENT_IS_FAILED,

    EVENT_ACCEPTED /* the graph accepted an invalid operation */
};

struct event {
    struct engine_key key;
    uint32_t operation_index, kind;
};

/* Under PASS_SPANS the reply is followed by a span_time for each span, and under PASS_CHECK by the
 * events of the operation that failed. */
struct reply {
    enum status status;
    uint64_t
        operation_index; /* the index of the operation that had a wrong result or was rejected */
    char rejection_reason[96];
    unsigned repeat_count, batch_count;
    bool is_pinned, has_warm_heap;
    bool was_preempted;           /* the time lost to preemption exceeds 1% of the CPU time */
    bool had_allocation_failures; /* the failing replay ran with injected allocation failures */
    bool is_heap_unavailable;     /* get_heap_bytes_in_use does not observe this worker's malloc */
    double values[PHASE_COUNT];   /* per replay; 0 for a phase that was not measured */
    uint64_t peak_bytes, allocation_count, leaked_bytes, loop_iteration_count;
    uint64_t footprint_bytes; /* the growth of the process's memory during the first replay */
};

struct span_time {
    float total_ns, locked_ns;
};

#endif
