/* Defines the state that wgbench shares with the preloaded library. Every process of the command
 * maps it from a file, so that recordings survive a crash and need no inherited descriptor. */
#ifndef JIT_SHARED_STATE_H
#define JIT_SHARED_STATE_H

#include <stdint.h>

/* The environment variable that holds the path of the file. */
constexpr char SHARED_STATE_VARIABLE[] = "WGBENCH_JIT";

/* Atomic access to a field that another process changes. The fields have plain types, because both
 * C and C++ include this header. */
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

constexpr int MAX_TRACES = 64;
constexpr int RING_BYTES = 1 << 16;

enum recorded_file : unsigned { TRACE_FILE, NAMES_FILE, RECORDED_FILE_COUNT };

/* A ring buffer that transfers one file from a process to wgbench. The offsets are positions in
 * that file, and `commit_offset` is the end of the last complete operation. */
struct ring {
    uint64_t write_offset, commit_offset, read_offset;
    char bytes[RING_BYTES];
};

/* The recording of one process. The times are wall-clock times, so concurrent threads count once.
 */
struct recording {
    uint64_t emit_count, emit_ns, locked_ns, write_ns;
    bool is_truncated;
    struct ring rings[RECORDED_FILE_COUNT];
};

/* Describes the first process that used ORC but could not be hooked. */
struct attach_error {
    bool is_claimed, is_written, is_llvm_older;
    char program_name[64], cause[1024];
};

struct jit_shared_state {
    int64_t parent_pid;      /* the process ID of wgbench */
    bool is_recording;       /* true to record LLVM's graph; false to replace it with waitgraph */
    bool is_finished;        /* the command has exited, so its remaining processes stop recording */
    bool has_supported_llvm; /* a process loaded a version of LLVM that the library supports */
    bool has_emitted;
    uint64_t trace_count;
    uint64_t
        searched_file_hashes[1021]; /* the files already searched for a statically linked ORC */
    struct attach_error attach_error;
    struct recording recordings[MAX_TRACES]; /* present in the file only if `is_recording` is set */
};

#endif
