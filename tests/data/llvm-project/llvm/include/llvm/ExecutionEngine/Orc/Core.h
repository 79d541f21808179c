// A stub of ORC's session that can only remove a tracker. A query is represented by a symbol name.
#include "llvm/ExecutionEngine/Orc/SymbolStringPool.h"
#include "llvm/ExecutionEngine/Orc/WaitingOnGraph.h"

#include <set>
#include <string>

namespace llvm::orc {

struct JITDylib;
struct ResourceTracker {};
using Queries = std::set<std::string>;
using SymbolNameVector = std::vector<SymbolStringPtr>;
using FailedMap = DenseMap<JITDylib *, DenseSet<SymbolStringPtr>>;
using WaitingOnGraph = detail::WaitingOnGraph<JITDylib *, NonOwningSymbolStringPtr>;

struct ExecutionSession {
    WaitingOnGraph G;

    // Always returns a null map, as LLVM 23 does for an empty symbol list.
    std::pair<Queries, std::shared_ptr<FailedMap>> IL_failSymbols(JITDylib &,
                                                                  const SymbolNameVector &symbols) {
        Queries queries;
        for (const SymbolStringPtr &symbol : symbols)
            queries.insert((*symbol).str());
        return {queries, nullptr};
    }
};

struct JITDylib {
    struct RemoveTrackerResult {
        Queries queries;
        std::shared_ptr<FailedMap> failed;
        int unused;
    };
    RemoveTrackerResult IL_removeTracker(ResourceTracker &tracker);

    ExecutionSession &ES;
    DenseMap<ResourceTracker *, SymbolNameVector> TrackerSymbols;
};

} // namespace llvm::orc
