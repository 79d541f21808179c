// A preloadable library that contains the hook and simulates an unusual build of libLLVM. It wraps
// the original ORC functions that the hook calls; the environment variable LLVM_VARIANT selects
// how.
#include "llvm/hook/hook.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <cstdlib>
#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;

namespace {

using FailResult =
    std::pair<JITDylib::AsynchronousSymbolQuerySet, std::shared_ptr<SymbolDependenceMap>>;
using EmitQueries = Expected<ExecutionSession::EmitQueries>;

FailResult (*original_fail_symbols)(ExecutionSession *, JITDylib &, const SymbolNameVector &);
EmitQueries (*original_locked_emit)(ExecutionSession *, MaterializationResponsibility &,
                                    WaitingOnGraph::SimplifyResult);

FailResult fail_without_empty_map(ExecutionSession *session, JITDylib &library,
                                  const SymbolNameVector &symbols) {
    return symbols.empty() ? FailResult() : original_fail_symbols(session, library, symbols);
}

EmitQueries emit_without_null_symbol(ExecutionSession *session, MaterializationResponsibility &unit,
                                     WaitingOnGraph::SimplifyResult simplify_result) {
    for (const auto &node : simplify_result.superNodes())
        node->deps().clear();
    return original_locked_emit(session, unit, std::move(simplify_result));
}

// Makes the hook call `wrapper` instead of `*original`, which is saved in `wrapped`.
template <typename Function>
void insert_wrapper(void **original, Function *wrapper, Function *&wrapped) {
    wrapped =
        reinterpret_cast<Function *>(std::exchange(*original, reinterpret_cast<void *>(wrapper)));
}

} // namespace

extern "C" {
decltype(install_hook) __real_install_hook, __wrap_install_hook;
}

const char *__wrap_install_hook(void *function, void *replacement, void **original) {
    const char *error = __real_install_hook(function, replacement, original);
    const StringRef variant = std::getenv("LLVM_VARIANT");
    Dl_info symbol_info;
    dladdr(function, &symbol_info);
    if (variant == "no-empty-map" && StringRef(symbol_info.dli_sname).contains("IL_failSymbols"))
        insert_wrapper(original, fail_without_empty_map, original_fail_symbols);
    if (variant == "no-null-symbol" && StringRef(symbol_info.dli_sname).contains("IL_emit"))
        insert_wrapper(original, emit_without_null_symbol, original_locked_emit);
    return error;
}

namespace {

[[gnu::constructor]] void attach_hooks() {
    static jit_shared_state shared_state;
    if (const char *error = wgbench_attach(&shared_state, RTLD_DEFAULT)) {
        errs() << error << "\n";
        std::_Exit(2);
    }
}

} // namespace
