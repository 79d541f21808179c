/* Sets up the environment that loads the JIT hook (libwgjit.so) into a user's program. */
#ifndef PRELOAD_H
#define PRELOAD_H

#include "protocol/jit_shared_state.h"

struct preload_config {
    struct jit_shared_state *shared_state;
    const char *environment[7]; /* alternating names and values, ending in nullptr */
};

/* With `is_recording` the hook records a trace; otherwise it replaces LLVM's graph with waitgraph.
 * Exits if libwgjit.so was not built. */
struct preload_config prepare_preload(bool is_recording);

/* Call this after each run of `command`. Exits with the cause and the alternatives if a process
 * used ORC without the hook, or if no process had a supported LLVM. */
void require_attached(const struct jit_shared_state *shared_state, const char *command);

#endif
