// Helpers for all modes of random_orc: random numbers, logging, and a stub materialization unit.
#ifndef TESTS_ORC_HARNESS_H
#define TESTS_ORC_HARNESS_H

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace orc = llvm::orc;

using Responsibility = std::unique_ptr<orc::MaterializationResponsibility>;
using Names = std::vector<std::string>;

// Avoids the standard distributions, whose output differs between implementations.
class Random {
  public:
    explicit Random(uint64_t seed) : engine(seed) {}
    size_t drawBelow(size_t limit) {
        return engine() % limit;
    }
    bool drawWithProbability(size_t percent) {
        return drawBelow(100) < percent;
    }
    template <typename Item> Item drawItem(const std::vector<Item> &items) {
        return items[drawBelow(items.size())];
    }

  private:
    std::mt19937_64 engine;
};

// Compiles nothing. Stores its responsibility in `destination`, for the test to emit or fail later.
class DeferredUnit : public orc::MaterializationUnit {
  public:
    DeferredUnit(orc::ExecutionSession &session, const Names &names, Responsibility &destination);
    llvm::StringRef getName() const override;
    void materialize(Responsibility responsibility) override;

  private:
    void discard(const orc::JITDylib &, const orc::SymbolStringPtr &) override {}

    Responsibility &destination;
};

// The session runs each task on the dispatching thread. If `pool` is null, it creates a new pool.
std::unique_ptr<orc::ExecutionSession> createSession(std::shared_ptr<orc::SymbolStringPool> pool);
void lookUpNames(const std::vector<orc::JITDylib *> &dylibs, const Names &names,
                 orc::SymbolState requiredState, orc::SymbolsResolvedCallback handler);
// The symbol's id is used as its address.
orc::ExecutorSymbolDef makeDefinition(size_t symbolId);
// Returns "ok", or the kind of `error` followed by its sorted symbol names.
std::string formatError(llvm::Error error);
std::string joinNames(const Names &names);

void beginSeed(uint64_t seed);
void printLine(const std::string &line);
[[noreturn]] void failTest(const std::string &message);
// Increments the coverage count of `eventName` if `hasOccurred`. Call only from the main thread.
void countEvent(const std::string &eventName, bool hasOccurred = true);
void printCoverageCounts();

#endif
