/* The functions that the C and C++ parts of the preloaded library call in each other. */
#ifndef HOOK_H
#define HOOK_H

#include "protocol/jit_shared_state.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* hook.cpp: hooks ORC's functions in `llvm_handle`, a handle from dlopen. ORC must have no session
 * yet. Returns null, or an error message. */
const char *wgbench_attach(struct jit_shared_state *state, void *llvm_handle);

#pragma GCC visibility push(hidden)

/* ring.c: opens a stream that writes to `ring`. A write blocks while the ring is full, and fails if
 * wgbench has exited. */
FILE *open_ring(struct ring *ring);

/* function_hook.c: redirects calls of `function` to `replacement`, and stores in `*original` a
 * trampoline that behaves as `function` did. No other thread may be executing `function`.
 * Returns null, or an error message. */
const char *install_hook(void *function, void *replacement, void **original);

/* Restores every function that install_hook modified. */
void remove_hooks(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
