/* The interface between the harness and a graph under test. An engine is one file that defines
 * `engine`; linked with the worker, it is a program that takes one sample. These types are
 * independent of the graph's, so the graph may change its types freely. */
#ifndef ENGINE_H
#define ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ENGINE_NORETURN [[noreturn]]
extern "C" {
#else
#define ENGINE_NORETURN _Noreturn
#endif

struct engine_key {
    uint64_t container, element;
};

struct engine_group {
    const struct engine_key *defs, *deps;
    uint32_t def_count, dep_count;
};

enum engine_call { ENGINE_EMIT, ENGINE_FAIL, ENGINE_FORGET };

/* A fail or a forget has one group, whose defs are its keys. */
struct engine_operation {
    const struct engine_group *groups;
    uint32_t group_count;
    enum engine_call call;
};

enum engine_state { ENGINE_OPEN, ENGINE_PENDING, ENGINE_READY, ENGINE_FAILED };

/* `resize` works as realloc does, and frees the block if the new size is 0. */
struct engine_allocator {
    void *(*resize)(void *context, void *block, size_t old_size, size_t new_size);
    void *context;
};

/* A replay calls `create`, applies each operation in order, and calls `destroy`. At most one graph
 * exists at a time. */
struct engine {
    /* Sets the operations for subsequent replays, replacing any earlier ones, and converts them to
     * the graph's input types. It is never timed. */
    void (*prepare)(const struct engine_operation *operations, size_t count);

    /* Creates an empty graph. `allocator` is NULL unless the worker counts memory or injects
     * allocation failures. */
    void *(*create)(const struct engine_allocator *allocator);

    /* Optional: work on one operation that a JIT does outside its lock, just before `apply`. */
    void (*simplify)(void *graph, size_t operation);

    /* Applies the operations from `first` to before `end`, and stores the digest of the changes
     * of operation i in `digests[i]`. */
    void (*apply)(void *graph, size_t first, size_t end, uint64_t *digests);

    void (*destroy)(void *graph);

    bool consumes_input; /* if true, `prepare` is called before every replay */

    /* Optional: returns the state of `key`. Required for the capability `states`. */
    enum engine_state (*state_of)(void *graph, struct engine_key key);
};

extern const struct engine engine;

/* An engine calls this when an allocation fails. It is not reported as a wrong result. */
ENGINE_NORETURN void engine_out_of_memory(void);

/* An engine calls this when the graph rejects `operation` with an error. */
void engine_refused(size_t operation, const char *reason);

/* For the capability `retry`: returns true if a check injected the last allocation failure, in
 * which case the engine should repeat the call. */
bool engine_may_retry(void);

/* `engine_is_heard` is true only during a check, when engine_hear records each reported key. */
extern bool engine_is_heard;
void engine_hear(struct engine_key key, bool failed);

static inline uint64_t digest_of(struct engine_key key, bool failed) {
    const uint64_t mixed = (key.element ^ key.container << 17) * 0x9e3779b97f4a7c15U;
    return failed ? 3 * (mixed ^ mixed >> 29) + 1 : mixed ^ mixed >> 29;
}

/* Call digest_ready or digest_failed exactly once for each node that an operation reports. The
 * operation's digest is the sum of the results, so the order does not matter. */
static inline uint64_t digest_ready(struct engine_key key) {
    if (engine_is_heard)
        engine_hear(key, false);
    return digest_of(key, false);
}

static inline uint64_t digest_failed(struct engine_key key) {
    if (engine_is_heard)
        engine_hear(key, true);
    return digest_of(key, true);
}

#ifdef __cplusplus
}
#endif

#endif
