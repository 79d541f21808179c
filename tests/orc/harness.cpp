// Implements the ORC helpers, the log and the coverage counts of harness.h.
#include "harness.h"

#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace {

uint64_t currentSeed;
std::map<std::string, size_t> coverageCounts;

orc::MaterializationUnit::Interface makeInterface(orc::ExecutionSession &session,
                                                  const Names &names) {
    orc::SymbolFlagsMap flags;
    for (const std::string &name : names)
        flags[session.intern(name)] = llvm::JITSymbolFlags::Exported;
    return {std::move(flags), nullptr};
}

} // namespace

DeferredUnit::DeferredUnit(orc::ExecutionSession &session, const Names &names,
                           Responsibility &destination)
    : MaterializationUnit(makeInterface(session, names)), destination(destination) {}

llvm::StringRef DeferredUnit::getName() const {
    return "deferred unit";
}

void DeferredUnit::materialize(Responsibility responsibility) {
    destination = std::move(responsibility);
}

std::unique_ptr<orc::ExecutionSession> createSession(std::shared_ptr<orc::SymbolStringPool> pool) {
    auto control = orc::SelfExecutorProcessControl::Create(
        std::move(pool), std::make_unique<orc::InPlaceTaskDispatcher>());
    if (!control)
        failTest(formatError(control.takeError()));
    return std::make_unique<orc::ExecutionSession>(std::move(*control));
}

void lookUpNames(const std::vector<orc::JITDylib *> &dylibs, const Names &names,
                 orc::SymbolState requiredState, orc::SymbolsResolvedCallback handler) {
    orc::ExecutionSession &session = dylibs.front()->getExecutionSession();
    orc::SymbolLookupSet lookupSet;
    for (const std::string &name : names)
        lookupSet.add(session.intern(name));
    // A symbol that fails in an emit loses its flags, so MatchExportedSymbolsOnly would miss it.
    session.lookup(orc::LookupKind::Static,
                   orc::makeJITDylibSearchOrder(dylibs, orc::JITDylibLookupFlags::MatchAllSymbols),
                   std::move(lookupSet), requiredState, std::move(handler),
                   orc::NoDependenciesToRegister);
}

orc::ExecutorSymbolDef makeDefinition(size_t symbolId) {
    return {orc::ExecutorAddr(symbolId), llvm::JITSymbolFlags::Exported};
}

std::string formatError(llvm::Error error) {
    std::string errorKind = "ok";
    Names names;
    llvm::handleAllErrors(
        std::move(error),
        [&](const orc::FailedToMaterialize &failure) {
            errorKind = "failed";
            for (const auto &[dylib, symbols] : failure.getSymbols())
                for (const orc::SymbolStringPtr &symbol : symbols)
                    names.push_back(dylib->getName() + ":" + (*symbol).str());
        },
        [&](const orc::SymbolsNotFound &failure) {
            errorKind = "not found";
            for (const orc::SymbolStringPtr &symbol : failure.getSymbols())
                names.push_back((*symbol).str());
        },
        [&](const orc::UnsatisfiedSymbolDependencies &) { errorKind = "unsatisfied"; },
        [&](const orc::ResourceTrackerDefunct &) { errorKind = "defunct"; },
        [&](const orc::SymbolsCouldNotBeRemoved &) { errorKind = "rejected"; },
        [&](const llvm::ErrorInfoBase &otherError) {
            errorKind = "error: " + otherError.message();
        });
    std::sort(names.begin(), names.end());
    return errorKind + joinNames(names);
}

std::string joinNames(const Names &names) {
    std::string text;
    for (const std::string &name : names)
        text += " " + name;
    return text;
}

void beginSeed(uint64_t seed) {
    currentSeed = seed;
    printLine("seed " + std::to_string(seed));
}

void printLine(const std::string &line) {
    std::puts(line.c_str());
}

void failTest(const std::string &message) {
    std::fflush(stdout);
    std::fprintf(stderr, "random_orc: seed %" PRIu64 ": %s\n", currentSeed, message.c_str());
    std::_Exit(1);
}

void countEvent(const std::string &eventName, bool hasOccurred) {
    size_t &eventCount = coverageCounts[eventName]; // Lists the event even if it never occurs.
    if (hasOccurred)
        eventCount++;
}

void printCoverageCounts() {
    for (const auto &[eventName, eventCount] : coverageCounts)
        std::fprintf(stderr, "%9zu  %s\n", eventCount, eventName.c_str());
}
