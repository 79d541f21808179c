// The session actions that define and look up symbols, and the comparison with the model.
#include "session.h"

using std::to_string;

Session::Session(std::string label, Random &random, RemovalPolicy removalPolicy,
                 std::shared_ptr<orc::SymbolStringPool> pool)
    : label(std::move(label)), random(random), removalPolicy(removalPolicy),
      nameCount(12 + random.drawBelow(40)), failurePercent(random.drawBelow(8)),
      session(createSession(std::move(pool))) {
    for (size_t dylibId = 0; dylibId < dylibs.size(); dylibId++)
        openDylib(dylibId);
}

void Session::runRandomAction() {
    static const struct {
        size_t weightPercent;
        void (Session::*runAction)();
    } actions[] = {
        {23, &Session::defineUnit},       {29, &Session::lookUpRandomSymbols},
        {4, &Session::resolveRandomUnit}, {26, &Session::emitRandomUnit},
        {2, &Session::failRandomUnit},    {3, &Session::removeSymbol},
        {6, &Session::removeTracker},     {2, &Session::transferTracker},
        {1, &Session::replaceDylib},      {4, &Session::clearPool},
    };
    actionCount++;
    size_t randomPercent = random.drawBelow(100);
    for (const auto &action : actions) {
        if (randomPercent < action.weightPercent) {
            (this->*action.runAction)();
            break;
        }
        randomPercent -= action.weightPercent;
    }
    compareWithModel();
    countEvent("steps");
    countEvent("steps that leave symbols pending", countPendingSymbols() != 0);
}

void Session::defineUnit() {
    const size_t dylibId = random.drawItem(listOpenDylibs());
    Dylib &dylib = dylibs[dylibId];
    Names names;
    Ids symbols;
    for (size_t remainingAttempts = 1 + random.drawBelow(5); remainingAttempts > 0;
         remainingAttempts--) {
        const std::string name = drawName();
        if (dylib.symbols.count(name))
            continue;
        names.push_back(name);
        symbols.push_back(model.addSymbol());
        dylib.symbols[name] = symbols.back();
        definitions.push_back({name, units.size(), false, false});
        const bool isNewName = dylib.usedNames.insert(name).second;
        countEvent("define: a removed name", !isNewName);
    }
    if (names.empty())
        return;

    const size_t trackerId = random.drawWithProbability(50)
                                 ? addTracker(dylibId, dylib.handle->createResourceTracker())
                                 : random.drawItem(listTrackers({dylibId}));
    units.push_back({dylibId, trackerId, symbols, nullptr, false, false});
    auto unit = std::make_unique<DeferredUnit>(*session, names, units.back().responsibility);
    checkResult("define" + formatSymbols(symbols) + " in t" + to_string(trackerId),
                dylib.handle->define(std::move(unit), trackers[trackerId].handle), "ok");
    for (const std::string &name : names) {
        std::string &previousName = nameByAddress[(*session->intern(name)).data()];
        countEvent("define: at another name's address",
                   !previousName.empty() && previousName != name);
        previousName = name;
    }
}

void Session::lookUpRandomSymbols() {
    Ids candidates = listDefinedSymbols();
    if (random.drawWithProbability(85))
        llvm::erase_if(candidates, [&](size_t id) { return model.isSettled(id); });
    if (candidates.empty())
        return;
    Ids searchedDylibs;
    Names names;
    for (size_t remainingAttempts = 1 + random.drawBelow(3); remainingAttempts > 0;
         remainingAttempts--) {
        const size_t symbolId = random.drawItem(candidates);
        const std::string name =
            random.drawWithProbability(3) ? drawName() : definitions[symbolId].name;
        if (!llvm::is_contained(names, name))
            names.push_back(name);
        if (!llvm::is_contained(searchedDylibs, getDylibId(symbolId)))
            searchedDylibs.push_back(getDylibId(symbolId));
    }
    const State requiredState = random.drawWithProbability(15) ? State::Resolved : State::Ready;
    startQuery(searchedDylibs, names, requiredState,
               !hasEmittingHandler && random.drawWithProbability(50));
}

void Session::startQuery(const Ids &searchedDylibs, const Names &names, State requiredState,
                         bool handlerEmits) {
    Ids requestedSymbols(names.size(), Model::missingSymbol);
    std::vector<orc::JITDylib *> searchOrder;
    for (const size_t dylibId : searchedDylibs) {
        searchOrder.push_back(dylibs[dylibId].handle.get());
        for (size_t i = 0; i < names.size(); i++)
            if (requestedSymbols[i] == Model::missingSymbol)
                requestedSymbols[i] = findSymbol(dylibId, names[i]);
    }
    const size_t id = model.addQuery(requestedSymbols, requiredState);
    for (const size_t symbolId : model.queries[id].awaitedSymbols)
        if (model.symbols[symbolId].state == State::Lazy)
            model.setState(units[definitions[symbolId].unitId].symbols, State::Materializing);
    model.propagateStates();
    queryResults.emplace_back();
    if (handlerEmits)
        hasEmittingHandler = true;
    countEvent("query: a missing symbol",
               llvm::is_contained(requestedSymbols, Model::missingSymbol));

    logAction("q" + to_string(id) + " requests" + formatSymbols(requestedSymbols) + " " +
              getStateName(requiredState));
    lookUpNames(
        searchOrder, names,
        requiredState == State::Ready ? orc::SymbolState::Ready : orc::SymbolState::Resolved,
        [this, id, names, requestedSymbols, handlerEmits](llvm::Expected<orc::SymbolMap> result) {
            handleQueryResult(id, names, requestedSymbols, std::move(result));
            if (handlerEmits)
                emitFromHandler();
        });
}

void Session::handleQueryResult(size_t id, const Names &names, const Ids &requestedSymbols,
                                llvm::Expected<orc::SymbolMap> result) {
    const std::string queryLabel = label + " q" + to_string(id);
    QueryResult &queryResult = queryResults[id];
    if (queryResult.outcome != Outcome::Waiting)
        failTest(queryLabel + " completed twice");
    queryResult.outcome = result ? Outcome::Succeeded : Outcome::Failed;
    queryResult.unloggedText = formatError(result.takeError());
    if (queryResult.outcome != model.queries[id].outcome)
        failTest(queryLabel + " completed with an unexpected result: " + queryResult.unloggedText);
    if (!result && isClosingDylibs)
        queryResult.unloggedText = "failed";
    for (size_t i = 0; result && i < names.size(); i++)
        if (result->lookup(session->intern(names[i])).getAddress() !=
            makeDefinition(requestedSymbols[i]).getAddress())
            failTest(queryLabel + " got the wrong definition of " + names[i]);
}

void Session::emitFromHandler() {
    hasEmittingHandler = false;
    if (isClosingDylibs || listMaterializingUnits().empty())
        return;
    countEvent("emit: from a query's handler");
    logAction("a handler emits");
    emitRandomUnit();
}

void Session::compareWithModel() {
    for (size_t id = 0; id < queryResults.size(); id++) {
        if (queryResults[id].outcome != model.queries[id].outcome)
            failTest(label + " q" + to_string(id) + " should have " +
                     (model.queries[id].outcome == Outcome::Failed ? "failed" : "succeeded") +
                     " by action " + to_string(actionCount));
        if (!queryResults[id].unloggedText.empty())
            logAction("q" + to_string(id) + " -> " +
                      std::exchange(queryResults[id].unloggedText, ""));
    }
    for (const size_t symbolId : listDefinedSymbols())
        if (!model.isOpen(symbolId) && !definitions[symbolId].wasFinalStateChecked)
            checkSymbolState(symbolId);
}

// Must not leave a pending query, because a query changes how ORC removes the symbol.
void Session::checkSymbolState(size_t symbolId) {
    orc::JITDylib *dylib = dylibs[getDylibId(symbolId)].handle.get();
    const std::string &name = definitions[symbolId].name;
    State actualState = State::Pending;
    if (model.isPending(symbolId)) {
        // ORC rejects the removal of a symbol that has been looked up, unless it is ready.
        if (formatError(dylib->remove({session->intern(name)})) != "rejected")
            actualState = State::Ready;
    } else {
        definitions[symbolId].wasFinalStateChecked = true;
        lookUpNames({dylib}, {name}, orc::SymbolState::Ready,
                    [&](llvm::Expected<orc::SymbolMap> result) {
                        actualState = result ? State::Ready : State::Failed;
                        llvm::consumeError(result.takeError());
                    });
    }
    if (actualState != model.symbols[symbolId].state)
        failTest(label + formatSymbols({symbolId}) + " is " + getStateName(actualState) +
                 " after action " + to_string(actionCount) + ", expected " +
                 getStateName(model.symbols[symbolId].state));
}

void Session::checkResult(const std::string &action, llvm::Error error,
                          const std::string &expected) {
    const std::string result = formatError(std::move(error));
    logAction(action + " -> " + result);
    if (result != expected)
        failTest(label + " " + action + " returned \"" + result + "\", expected \"" + expected +
                 "\"");
}

void Session::logAction(const std::string &text) const {
    printLine(label + "." + to_string(actionCount) + " " + text);
}

std::string Session::drawName() {
    return "n" + to_string(random.drawBelow(nameCount));
}

size_t Session::findSymbol(size_t dylibId, const std::string &name) const {
    const auto entry = dylibs[dylibId].symbols.find(name);
    return entry == dylibs[dylibId].symbols.end() ? Model::missingSymbol : entry->second;
}

size_t Session::getDylibId(size_t symbolId) const {
    return units[definitions[symbolId].unitId].dylibId;
}

std::string Session::formatSymbols(const Ids &symbols) const {
    std::string text;
    for (const size_t id : symbols)
        text += id == Model::missingSymbol
                    ? " missing"
                    : " d" + to_string(getDylibId(id)) + ":" + definitions[id].name;
    return text;
}

Ids Session::listOpenDylibs() const {
    Ids ids;
    for (size_t id = 0; id < dylibs.size(); id++)
        if (dylibs[id].isOpen)
            ids.push_back(id);
    return ids;
}

Ids Session::listMaterializingUnits() const {
    Ids ids;
    for (size_t id = 0; id < units.size(); id++)
        if (units[id].responsibility)
            ids.push_back(id);
    return ids;
}

Ids Session::listDefinedSymbols() const {
    Ids ids;
    for (size_t id = 0; id < definitions.size(); id++)
        if (!definitions[id].isRemoved)
            ids.push_back(id);
    return ids;
}

size_t Session::countPendingSymbols() const {
    return llvm::count_if(model.symbols,
                          [](const Symbol &symbol) { return symbol.state == State::Pending; });
}
