/* A graph for temporary repositories that compiles quickly, since it only wraps the real library at
 * link time. A commit injects a change by defining some of these macros at the top of the file.
 *
 * It uses the clock of scripted_clock.h. An emit takes EMIT_NS + DELAY_NS nanoseconds and other
 * calls take no time, so a DELAY_NS of 30 makes every phase exactly 30% slower. A long wait_ns()
 * causes an immediate timeout. */
#include "scripted_clock.h"
#include "waitgraph.h"

#include <stdlib.h>
#include <string.h>

#ifndef EMIT_NS
#define EMIT_NS 100
#endif
#ifndef DELAY_NS
#define DELAY_NS 0
#endif
#ifndef OMITS_READY_NODES /* if true, an emit reports no ready nodes */
#define OMITS_READY_NODES 0
#endif
#ifndef ON_CREATE
#define ON_CREATE
#endif
#ifndef ON_EMIT
#define ON_EMIT
#endif
#ifndef AFTER_EMIT
#define AFTER_EMIT
#endif
#ifndef ON_FORGET
#define ON_FORGET
#endif
#ifndef ON_STATE
#define ON_STATE
#endif
#ifndef ON_DESTROY
#define ON_DESTROY
#endif

wg_graph *__real_wg_create(const wg_allocator *allocator);
wg_status __real_wg_emit(wg_graph *graph, const wg_group *groups, size_t count, wg_changes *out);
wg_status __real_wg_forget(wg_graph *graph, const wg_key *keys, size_t count);
wg_state __real_wg_state_of(const wg_graph *graph, wg_key key);
void __real_wg_destroy(wg_graph *graph);

extern _Bool engine_is_heard; /* true during a contract check, false during a sample */

static long emit_count, replay_count;
static double replay_start_ns, last_replay_ns;

wg_graph *__wrap_wg_create(const wg_allocator *allocator) {
    emit_count = 0;
    ON_CREATE;
    replay_start_ns = get_scripted_ns();
    return __real_wg_create(allocator);
}

wg_status __wrap_wg_emit(wg_graph *graph, const wg_group *groups, size_t count, wg_changes *out) {
    ON_EMIT;
    emit_count++;
    wait_ns(EMIT_NS);
    inject_work(DELAY_NS);
    const wg_status status = __real_wg_emit(graph, groups, count, out);
    if (OMITS_READY_NODES)
        out->ready_count = 0;
    AFTER_EMIT;
    return status;
}

wg_status __wrap_wg_forget(wg_graph *graph, const wg_key *keys, size_t count) {
    ON_FORGET;
    return __real_wg_forget(graph, keys, count);
}

wg_state __wrap_wg_state_of(const wg_graph *graph, wg_key key) {
    wg_state state = __real_wg_state_of(graph, key);
    ON_STATE;
    return state;
}

void __wrap_wg_destroy(wg_graph *graph) {
    last_replay_ns = get_scripted_ns() - replay_start_ns;
    replay_count++;
    ON_DESTROY;
    __real_wg_destroy(graph);
}
