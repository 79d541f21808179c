// Runs random actions on one ExecutionSession from one thread, and compares it with the model after
// each. An action updates the model before ORC, so that query handlers see a current model.
#ifndef TESTS_ORC_SESSION_H
#define TESTS_ORC_SESSION_H

#include "harness.h"
#include "model.h"

#include <array>
#include <deque>
#include <map>

// LLVM's own graph mishandles some removals; see Session::isRemovalSafeInLlvm.
enum class RemovalPolicy { SafeInLlvm, All };

class Session {
  public:
    Session(std::string label, Random &random, RemovalPolicy removalPolicy,
            std::shared_ptr<orc::SymbolStringPool> pool);
    void runRandomAction();
    void endSession();
    size_t countPendingSymbols() const;

  private:
    struct Dylib {
        orc::JITDylibSP handle;
        bool isOpen = false;
        size_t defaultTrackerId = 0;
        std::map<std::string, size_t> symbols;
        std::set<std::string> usedNames;
    };
    struct Tracker {
        size_t dylibId;
        orc::ResourceTrackerSP handle; // Null once removed or transferred.
    };
    struct Unit {
        size_t dylibId;
        size_t trackerId;
        Ids symbols;
        Responsibility responsibility;
        bool isResolved;
        bool isRemoved;
    };
    struct Definition {
        std::string name;
        size_t unitId;
        bool isRemoved;
        bool wasFinalStateChecked;
    };
    struct QueryResult {
        Outcome outcome = Outcome::Waiting;
        std::string unloggedText;
    };

    // session.cpp
    void defineUnit();
    void lookUpRandomSymbols();
    void startQuery(const Ids &searchedDylibs, const Names &names, State requiredState,
                    bool handlerEmits);
    void handleQueryResult(size_t id, const Names &names, const Ids &requestedSymbols,
                           llvm::Expected<orc::SymbolMap> result);
    void emitFromHandler();
    void compareWithModel();
    void checkSymbolState(size_t symbolId);
    void checkResult(const std::string &action, llvm::Error error, const std::string &expected);
    void logAction(const std::string &text) const;
    std::string drawName();
    size_t findSymbol(size_t dylibId, const std::string &name) const;
    size_t getDylibId(size_t symbolId) const;
    std::string formatSymbols(const Ids &symbols) const;
    Ids listOpenDylibs() const;
    Ids listMaterializingUnits() const;
    Ids listDefinedSymbols() const;

    // emits.cpp
    Unit *drawMaterializingUnit(); // null if there is none
    void resolveRandomUnit();
    void emitRandomUnit();
    void failRandomUnit();
    void resolveUnit(Unit &unit);
    void emitUnit(Unit &unit);
    void failUnit(Unit &unit);
    std::string addDependence(const Unit &unit, const Ids &group,
                              orc::SymbolDependenceMap &dependences);
    void countEmitEvents(const Unit &unit, size_t groupCount, const Ids &waiters) const;

    // removals.cpp
    void openDylib(size_t dylibId);
    void removeSymbol();
    void removeTracker();
    void transferTracker();
    void replaceDylib();
    void clearPool();
    size_t addTracker(size_t dylibId, orc::ResourceTrackerSP handle);
    Ids listTrackers(const Ids &dylibIds) const;
    Ids listTrackedSymbols(size_t trackerId) const;
    bool isRemovalSafeInLlvm(size_t trackerId) const;
    bool canRemoveTrackers(const Ids &removedTrackers) const;
    void removeFromModel(const std::string &eventName, const Ids &removedTrackers);
    void unbindSymbol(size_t symbolId);

    std::string label;
    Random &random;
    RemovalPolicy removalPolicy;
    size_t nameCount;
    size_t failurePercent; // The probability that a dependence is an arbitrary name.
    size_t actionCount = 0;
    // ORC calls query handlers in address order. For a deterministic log, at most one pending
    // handler may emit.
    bool hasEmittingHandler = false;
    // ORC removes a JITDylib's trackers in address order, so the symbols in each error vary.
    bool isClosingDylibs = false;

    Model model;
    std::unique_ptr<orc::ExecutionSession> session;
    std::vector<orc::JITDylibSP> removedDylibs;
    std::array<Dylib, 3> dylibs;
    std::vector<Tracker> trackers;
    std::deque<Unit> units;
    std::vector<Definition> definitions{Definition{"", 0, true, true}}; // Indexed by symbol id.
    std::vector<QueryResult> queryResults;                              // Indexed by query id.
    std::map<const void *, std::string> nameByAddress;
};

#endif
