// The session actions that resolve, emit or fail a materializing unit.
#include "session.h"

Session::Unit *Session::drawMaterializingUnit() {
    const Ids unitIds = listMaterializingUnits();
    return unitIds.empty() ? nullptr : &units[random.drawItem(unitIds)];
}

void Session::resolveRandomUnit() {
    Unit *const unit = drawMaterializingUnit();
    if (unit && !unit->isResolved)
        resolveUnit(*unit);
}

void Session::emitRandomUnit() {
    Unit *const unit = drawMaterializingUnit();
    if (!unit)
        return;
    if (!unit->isResolved)
        resolveUnit(*unit);
    emitUnit(*unit);
}

void Session::failRandomUnit() {
    if (Unit *const unit = drawMaterializingUnit())
        failUnit(*unit);
}

void Session::failUnit(Unit &unit) {
    const Responsibility responsibility = std::move(unit.responsibility);
    countEvent("fail: propagates to pending symbols", !model.findWaiters(unit.symbols).empty());
    model.failUnsettled(unit.symbols);
    model.propagateStates();
    logAction("fail" + formatSymbols(unit.symbols));
    responsibility->failMaterialization();
}

void Session::resolveUnit(Unit &unit) {
    orc::SymbolMap addresses;
    for (const size_t symbolId : unit.symbols)
        addresses[session->intern(definitions[symbolId].name)] = makeDefinition(symbolId);
    unit.isResolved = true;
    if (!unit.isRemoved)
        model.setState(unit.symbols, State::Resolved);
    model.propagateStates();
    // Move it out of `unit`, or a query handler could destroy it during notifyResolved.
    Responsibility responsibility = std::move(unit.responsibility);
    checkResult("resolve" + formatSymbols(unit.symbols), responsibility->notifyResolved(addresses),
                unit.isRemoved ? "defunct" : "ok");
    unit.responsibility = std::move(responsibility);
}

void Session::emitUnit(Unit &unit) {
    const Responsibility responsibility = std::move(unit.responsibility);
    std::array<Ids, 3> symbolsByGroup;
    Ids ungroupedSymbols;
    for (const size_t symbolId : unit.symbols) {
        if (random.drawWithProbability(15))
            ungroupedSymbols.push_back(symbolId);
        else
            symbolsByGroup[random.drawBelow(symbolsByGroup.size())].push_back(symbolId);
    }
    countEvent("emit: symbols in no group", !ungroupedSymbols.empty());

    std::vector<orc::SymbolDependenceGroup> groups;
    std::string action = "emit" + formatSymbols(ungroupedSymbols);
    for (const Ids &symbols : symbolsByGroup) {
        if (symbols.empty())
            continue;
        orc::SymbolDependenceGroup &group = groups.emplace_back();
        for (const size_t symbolId : symbols)
            group.Symbols.insert(session->intern(definitions[symbolId].name));
        action += " {" + formatSymbols(symbols) + " <-";
        for (size_t remainingCount = random.drawBelow(4); remainingCount > 0; remainingCount--)
            action += addDependence(unit, symbols, group.Dependencies);
        action += " }";
    }

    if (unit.isRemoved) {
        countEvent("emit: after its tracker was removed");
        checkResult(action, responsibility->notifyEmitted(groups), "defunct");
        responsibility->failMaterialization();
        return;
    }
    const Ids waiters = model.findWaiters(unit.symbols);
    model.setState(unit.symbols, State::Pending);
    const size_t failedQueryCount = model.propagateStates();
    countEmitEvents(unit, groups.size(), waiters);
    countEvent("emit: fails a query", failedQueryCount != 0);
    checkResult(action, responsibility->notifyEmitted(groups),
                failedQueryCount ? "unsatisfied" : "ok");
}

std::string Session::addDependence(const Unit &unit, const Ids &group,
                                   orc::SymbolDependenceMap &dependences) {
    size_t dylibId = random.drawBelow(dylibs.size());
    std::string name = drawName();
    // A random name is usually undefined, which fails the group. Prefer defined symbols, so that
    // enough symbols stay pending.
    if (!random.drawWithProbability(failurePercent)) {
        Ids candidates = random.drawWithProbability(15) ? unit.symbols : listDefinedSymbols();
        if (random.drawWithProbability(75))
            llvm::erase_if(candidates, [&](size_t id) { return model.isSettled(id); });
        else if (!random.drawWithProbability(4 * failurePercent))
            llvm::erase_if(candidates,
                           [&](size_t id) { return model.symbols[id].state == State::Failed; });
        if (candidates.empty())
            return "";
        const size_t selectedId = random.drawItem(candidates);
        dylibId = getDylibId(selectedId);
        name = definitions[selectedId].name;
    }
    const size_t targetId = findSymbol(dylibId, name);
    dependences[dylibs[dylibId].handle.get()].insert(session->intern(name));
    for (const size_t symbolId : group)
        model.symbols[symbolId].dependences.push_back(targetId);

    const char *stateName =
        targetId == Model::missingSymbol ? "missing" : getStateName(model.symbols[targetId].state);
    countEvent(std::string("dependence: ") +
               (dylibs[dylibId].isOpen ? stateName : "in a closed JITDylib"));
    countEvent("dependence: in another JITDylib", dylibId != unit.dylibId);
    return formatSymbols({targetId});
}

void Session::countEmitEvents(const Unit &unit, size_t groupCount, const Ids &waiters) const {
    const auto containsState = [&](const Ids &ids, State state) {
        return llvm::any_of(ids, [&](size_t id) { return model.symbols[id].state == state; });
    };
    const auto isOnCycleWithWaiter = [&](size_t id) {
        const std::set<size_t> reachableIds = model.findReachable(id);
        return llvm::any_of(waiters, [&](size_t waiterId) {
            return reachableIds.count(waiterId) && model.findReachable(waiterId).count(id);
        });
    };
    countEvent("emits");
    countEvent("emit: several groups", groupCount > 1);
    countEvent("emit: leaves its symbols pending", containsState(unit.symbols, State::Pending));
    countEvent("emit: makes earlier symbols ready", containsState(waiters, State::Ready));
    countEvent("emit: fails earlier symbols", containsState(waiters, State::Failed));
    countEvent("emit: closes a cycle with earlier symbols",
               llvm::any_of(unit.symbols, isOnCycleWithWaiter));
}
