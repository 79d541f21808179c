// Tests the hooks before the program creates its first session. The compiler of libLLVM may have
// inlined a hooked function into its caller, or used a different layout for ORC's classes.
#ifndef SELF_TEST_H
#define SELF_TEST_H

#include "llvm/ExecutionEngine/Orc/Core.h"

using SessionPredicate = bool (*)(llvm::orc::ExecutionSession &);

// In a temporary session, makes a symbol depend on one that is emitted, failed or removed. Returns
// true if the symbol always reached the expected state, and `has_our_graph` returned
// `expects_our_graph` while the symbol was pending.
[[nodiscard]] bool run_self_test(SessionPredicate has_our_graph, bool expects_our_graph);

#endif
