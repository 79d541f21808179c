// The function that drop_in.sh patches. It compiles with both the stub Core.h and LLVM's.
#include "llvm/ExecutionEngine/Orc/Core.h"

using namespace llvm::orc;

JITDylib::RemoveTrackerResult JITDylib::IL_removeTracker(ResourceTracker &tracker) {
    SymbolNameVector SymbolsToRemove;
    SymbolsToRemove.swap(TrackerSymbols[&tracker]);
    const SymbolNameVector SymbolsWithQueries;
    auto [QueriesToFail, FailedSymbols] =
        ES.IL_failSymbols(*this, SymbolsWithQueries);
    return {QueriesToFail, FailedSymbols, {}};
}
