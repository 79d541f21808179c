/* waitgraph: tracks which nodes of a dependence graph may be used.
 *
 * An emitted node is failed as soon as it can reach a failed node, and otherwise ready as soon as
 * it can reach no open node. Cycles are allowed. A dependence costs amortized O(log n).
 *
 * A call that returns an error leaves the graph unchanged, and `out` empty. One thread at a time
 * may use a graph. There is no global state and no recursion. */
#ifndef WAITGRAPH_H
#define WAITGRAPH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WG_VERSION "0.3.0"

/* A graph can always hold this many names; it may hold more, but fewer than twice as many. It also
 * limits the total size of the pending groups and a new emit, counting 1 for each def and
 * dependence and 9 for each group. An emit without dependences is exempt from that limit.
 * Define it, as a power of two, to build a smaller library. */
#ifndef WG_CAPACITY
#define WG_CAPACITY (1 << 28)
#endif

typedef enum {
    WG_OK,
    WG_NOMEM,         /* an allocation failed; the call may be retried */
    WG_TOO_LARGE,     /* the call could exceed WG_CAPACITY */
    WG_STILL_PENDING, /* a def of an emit, or a key of a forget, is pending */
    WG_DEFINED_TWICE, /* one emit defines a node twice */
    WG_IN_USE,        /* a recorder needs an empty graph that has no other recorder */
    WG_IO,            /* a trace could not be read or written */
    WG_MALFORMED,     /* a trace has a syntax error */
    WG_TRUNCATED      /* a trace is truncated before `end` */
} wg_status;

typedef enum { WG_OPEN, WG_PENDING, WG_READY, WG_FAILED } wg_state;

/* A node's name: any two 64-bit values. */
typedef struct {
    uint64_t container, element;
} wg_key;

/* The nodes `defs`, which become ready or fail together, and their dependences `deps`. A
 * dependence may be repeated. */
typedef struct {
    const wg_key *defs;
    size_t def_count;
    const wg_key *deps;
    size_t dep_count;
} wg_group;

/* The nodes that one call made ready or failed, once each, in no order. The graph owns the keys.
 * They stay valid until the next emit or fail returns, so they may be passed to any next call. */
typedef struct {
    const wg_key *ready;
    size_t ready_count;
    const wg_key *failed;
    size_t failed_count;
} wg_changes;

/* `resize` works as realloc does: a NULL `block` allocates, a `new_size` of 0 frees, and a failure
 * returns NULL and leaves `block` unchanged. It runs during a call, so it must not call any
 * function on the same graph, not even wg_forget to free memory. */
typedef struct {
    void *(*resize)(void *context, void *block, size_t old_size, size_t new_size);
    void *context;
} wg_allocator;

typedef struct wg_graph wg_graph;

/* Creates an empty graph, or returns NULL when out of memory. Copies `*allocator`; NULL selects
 * realloc and free. */
wg_graph *wg_create(const wg_allocator *allocator);

/* Frees `graph`. Does nothing if `graph` is NULL. */
void wg_destroy(wg_graph *graph);

/* Emits `count` groups, which may depend on each other. A ready or failed def starts a new
 * generation: this and later calls depend on the new generation, and earlier dependences stay
 * satisfied. A group without defs has no effect. The call never returns WG_NOMEM if it emits only
 * one open node, which has no dependences and which a pending node depends on. */
wg_status wg_emit(wg_graph *graph, const wg_group *groups, size_t count, wg_changes *out);

/* Fails `keys`, the other nodes of their groups, and all their transitive dependents. A ready key
 * starts a new generation, which fails. */
wg_status wg_fail(wg_graph *graph, const wg_key *keys, size_t count, wg_changes *out);

/* Makes the ready and failed `keys` open again and frees their memory; earlier dependences on them
 * stay satisfied. An open key uses memory only while a pending group depends on it. Returns
 * WG_STILL_PENDING if a key is pending, and never returns WG_NOMEM. */
wg_status wg_forget(wg_graph *graph, const wg_key *keys, size_t count);

wg_state wg_state_of(const wg_graph *graph, wg_key key);

/* Returns a static description of `status`, such as "out of memory". */
const char *wg_status_text(wg_status status);

#ifdef __cplusplus
}
#endif

#endif
