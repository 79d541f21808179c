// The session actions that remove a symbol, a resource tracker, a JITDylib or the session itself.
#include "session.h"

using std::to_string;

void Session::openDylib(size_t dylibId) {
    // Release the old JITDylib first, so that the new one can reuse its address.
    dylibs[dylibId].handle = nullptr;
    dylibs[dylibId].handle = &session->createBareJITDylib("d" + to_string(dylibId));
    dylibs[dylibId].isOpen = true;
    dylibs[dylibId].defaultTrackerId =
        addTracker(dylibId, dylibs[dylibId].handle->getDefaultResourceTracker());
}

void Session::removeSymbol() {
    const size_t dylibId = random.drawItem(listOpenDylibs());
    // A non-default tracker would keep the removed name, and crash ORC when the tracker is removed.
    const Ids candidates = listTrackedSymbols(dylibs[dylibId].defaultTrackerId);
    if (candidates.empty())
        return;
    const size_t symbolId = random.drawItem(candidates);
    const State state = model.symbols[symbolId].state;
    // JITDylib::remove does not notify the graph, so the symbol's waiters would stay pending.
    if (state == State::Lazy && !model.findWaiters({symbolId}).empty())
        return;
    const bool isAllowed = state == State::Lazy || state == State::Ready;
    if (isAllowed) {
        unbindSymbol(symbolId);
        llvm::erase(units[definitions[symbolId].unitId].symbols, symbolId);
    }
    countEvent(std::string("JITDylib::remove: ") + (isAllowed ? getStateName(state) : "rejected"));
    checkResult("remove" + formatSymbols({symbolId}),
                dylibs[dylibId].handle->remove({session->intern(definitions[symbolId].name)}),
                isAllowed ? "ok" : "rejected");
}

void Session::removeTracker() {
    const size_t trackerId = random.drawItem(listTrackers(listOpenDylibs()));
    if (!canRemoveTrackers({trackerId}))
        return;
    const orc::ResourceTrackerSP handle = trackers[trackerId].handle;
    const size_t dylibId = trackers[trackerId].dylibId;
    removeFromModel("remove a tracker", {trackerId});
    checkResult("remove t" + to_string(trackerId), handle->remove(), "ok");
    if (trackerId == dylibs[dylibId].defaultTrackerId)
        dylibs[dylibId].defaultTrackerId =
            addTracker(dylibId, dylibs[dylibId].handle->getDefaultResourceTracker());
}

void Session::transferTracker() {
    const size_t dylibId = random.drawItem(listOpenDylibs());
    const Ids candidates = listTrackers({dylibId});
    const size_t sourceId = random.drawItem(candidates);
    const size_t targetId = random.drawItem(candidates);
    // A transfer makes `source` defunct, but a JITDylib continues to use its default tracker.
    if (sourceId == targetId || sourceId == dylibs[dylibId].defaultTrackerId)
        return;
    countEvent("transfer a tracker");
    countEvent(
        "transfer a tracker: with pending symbols",
        llvm::any_of(listTrackedSymbols(sourceId), [&](size_t id) { return model.isPending(id); }));
    for (Unit &unit : units)
        if (unit.trackerId == sourceId)
            unit.trackerId = targetId;
    logAction("transfer t" + to_string(sourceId) + " to t" + to_string(targetId));
    trackers[sourceId].handle->transferTo(*trackers[targetId].handle);
    trackers[sourceId].handle = nullptr;
}

// One call closes a JITDylib and a later call reopens it, so that emits in between can depend on
// the closed JITDylib.
void Session::replaceDylib() {
    const size_t dylibId = random.drawBelow(dylibs.size());
    if (!dylibs[dylibId].isOpen) {
        logAction("open d" + to_string(dylibId));
        openDylib(dylibId);
        return;
    }
    const Ids removedTrackers = listTrackers({dylibId});
    if (listOpenDylibs().size() == 1 || !canRemoveTrackers(removedTrackers))
        return;
    const std::vector<Tracker> retainedTrackers = trackers;
    removeFromModel("remove a JITDylib", removedTrackers);
    dylibs[dylibId].isOpen = false;
    // A query keeps a raw pointer to each JITDylib that it searched, so keep this one allocated.
    removedDylibs.push_back(dylibs[dylibId].handle);
    isClosingDylibs = true;
    checkResult("remove d" + to_string(dylibId), session->removeJITDylib(*dylibs[dylibId].handle),
                "ok");
    isClosingDylibs = false;
}

void Session::clearPool() {
    logAction("clear the pool");
    session->getSymbolStringPool()->clearDeadEntries();
}

void Session::endSession() {
    const bool completesAllUnits = random.drawWithProbability(40);
    while (completesAllUnits ? countPendingSymbols() != 0 || !listMaterializingUnits().empty()
                             : !canRemoveTrackers(listTrackers(listOpenDylibs()))) {
        actionCount++;
        if (listMaterializingUnits().empty())
            lookUpRandomSymbols();
        else
            emitRandomUnit();
        compareWithModel();
    }

    actionCount++;
    for (const size_t symbolId : listDefinedSymbols())
        logAction("final state" + formatSymbols({symbolId}) + " " +
                  getStateName(model.symbols[symbolId].state));
    const std::vector<Tracker> retainedTrackers = trackers;
    removeFromModel("end a session", listTrackers(listOpenDylibs()));
    isClosingDylibs = true;
    for (Dylib &dylib : dylibs)
        dylib.isOpen = false;
    checkResult("end", session->endSession(), "ok");
    while (!listMaterializingUnits().empty())
        emitRandomUnit();
    compareWithModel();
}

size_t Session::addTracker(size_t dylibId, orc::ResourceTrackerSP handle) {
    trackers.push_back({dylibId, std::move(handle)});
    return trackers.size() - 1;
}

Ids Session::listTrackers(const Ids &dylibIds) const {
    Ids trackerIds;
    for (size_t id = 0; id < trackers.size(); id++)
        if (trackers[id].handle && llvm::is_contained(dylibIds, trackers[id].dylibId))
            trackerIds.push_back(id);
    return trackerIds;
}

Ids Session::listTrackedSymbols(size_t trackerId) const {
    Ids symbolIds = listDefinedSymbols();
    llvm::erase_if(symbolIds,
                   [&](size_t id) { return units[definitions[id].unitId].trackerId != trackerId; });
    return symbolIds;
}

// ORC notifies its graph only of removed symbols that were queried, and LLVM's graph handles only
// the open ones. Returns whether failing that subset fails the same waiters as failing all.
bool Session::isRemovalSafeInLlvm(size_t trackerId) const {
    const Ids removedSymbols = listTrackedSymbols(trackerId);
    Ids notifiedSymbols = removedSymbols;
    llvm::erase_if(notifiedSymbols,
                   [&](size_t id) { return !model.isOpen(id) || !model.symbols[id].wasQueried; });
    return model.findWaiters(notifiedSymbols) == model.findWaiters(removedSymbols);
}

// ORC removes trackers one at a time in unspecified order, so each removal must be safe alone.
bool Session::canRemoveTrackers(const Ids &removedTrackers) const {
    return removalPolicy == RemovalPolicy::All ||
           llvm::all_of(removedTrackers, [&](size_t id) { return isRemovalSafeInLlvm(id); });
}

// The caller must keep the trackers alive until ORC has removed them: one that is destroyed
// earlier transfers its symbols to the default tracker.
void Session::removeFromModel(const std::string &eventName, const Ids &removedTrackers) {
    Ids symbols;
    for (const size_t trackerId : removedTrackers)
        llvm::append_range(symbols, listTrackedSymbols(trackerId));
    const auto isUnitRemoved = [&](size_t unitId) {
        return llvm::is_contained(removedTrackers, units[unitId].trackerId);
    };
    countEvent(eventName);
    countEvent(eventName + ": with materializing units",
               llvm::any_of(listMaterializingUnits(), isUnitRemoved));
    countEvent(eventName + ": with pending symbols",
               llvm::any_of(symbols, [&](size_t id) { return model.isPending(id); }));
    countEvent(eventName + ": fails pending symbols", !model.findWaiters(symbols).empty());
    if (!llvm::all_of(removedTrackers, [&](size_t id) { return isRemovalSafeInLlvm(id); }))
        countEvent(eventName + ": unsafe in LLVM");

    for (const size_t symbolId : symbols)
        unbindSymbol(symbolId);
    for (size_t unitId = 0; unitId < units.size(); unitId++)
        if (isUnitRemoved(unitId))
            units[unitId].isRemoved = true;
    for (const size_t trackerId : removedTrackers)
        trackers[trackerId].handle = nullptr;
    model.propagateStates();
}

void Session::unbindSymbol(size_t symbolId) {
    model.failUnsettled({symbolId});
    definitions[symbolId].isRemoved = true;
    dylibs[getDylibId(symbolId)].symbols.erase(definitions[symbolId].name);
}
