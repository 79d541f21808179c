// Computes the expected state of each symbol and query by graph traversal.
#include "model.h"

#include <algorithm>

size_t Model::addSymbol() {
    symbols.emplace_back();
    return symbols.size() - 1;
}

size_t Model::addQuery(const Ids &requestedSymbols, State requiredState) {
    Query query{requiredState, Outcome::Waiting, {}};
    for (const size_t id : requestedSymbols) {
        if (symbols[id].state == State::Failed)
            query.outcome = Outcome::Failed;
        else if (symbols[id].state < requiredState)
            query.awaitedSymbols.push_back(id);
    }
    if (query.outcome == Outcome::Failed)
        query.awaitedSymbols.clear();
    for (const size_t id : query.awaitedSymbols)
        symbols[id].wasQueried = true;
    queries.push_back(query);
    return queries.size() - 1;
}

void Model::setState(const Ids &ids, State state) {
    for (const size_t id : ids)
        symbols[id].state = state;
}

void Model::failUnsettled(const Ids &ids) {
    for (const size_t id : ids)
        if (!isSettled(id))
            symbols[id].state = State::Failed;
}

size_t Model::propagateStates() {
    const auto hasFailed = [this](size_t id) { return symbols[id].state == State::Failed; };
    for (size_t id = 0; id < symbols.size(); id++) {
        if (!isPending(id))
            continue;
        const std::set<size_t> reachableIds = findReachable(id);
        if (std::any_of(reachableIds.begin(), reachableIds.end(), hasFailed))
            symbols[id].state = State::Failed;
        else if (std::none_of(reachableIds.begin(), reachableIds.end(),
                              [&](size_t reachedId) { return isOpen(reachedId); }))
            symbols[id].state = State::Ready;
    }

    size_t failedQueryCount = 0;
    for (Query &query : queries) {
        if (query.outcome != Outcome::Waiting)
            continue;
        Ids &awaitedSymbols = query.awaitedSymbols;
        if (std::any_of(awaitedSymbols.begin(), awaitedSymbols.end(), hasFailed)) {
            query.outcome = Outcome::Failed;
            failedQueryCount++;
            continue;
        }
        // Drop satisfied symbols: a later failure of a resolved symbol does not fail this query.
        const auto isSatisfied = [&](size_t id) {
            return symbols[id].state >= query.requiredState;
        };
        std::erase_if(awaitedSymbols, isSatisfied);
        if (awaitedSymbols.empty())
            query.outcome = Outcome::Succeeded;
    }
    return failedQueryCount;
}

bool Model::isOpen(size_t id) const {
    return symbols[id].state < State::Pending;
}

bool Model::isPending(size_t id) const {
    return symbols[id].state == State::Pending;
}

bool Model::isSettled(size_t id) const {
    return symbols[id].state > State::Pending;
}

std::set<size_t> Model::findReachable(size_t id) const {
    std::set<size_t> reachableIds;
    Ids worklist = symbols[id].dependences;
    while (!worklist.empty()) {
        const size_t currentId = worklist.back();
        worklist.pop_back();
        const Ids &dependences = symbols[currentId].dependences;
        if (reachableIds.insert(currentId).second && isPending(currentId))
            worklist.insert(worklist.end(), dependences.begin(), dependences.end());
    }
    return reachableIds;
}

Ids Model::findWaiters(const Ids &ids) const {
    Ids waiters;
    for (size_t id = 0; id < symbols.size(); id++) {
        if (!isPending(id))
            continue;
        std::set<size_t> reachableIds = findReachable(id);
        reachableIds.insert(id);
        const auto isReached = [&](size_t reachedId) {
            return !isSettled(reachedId) && reachableIds.count(reachedId) != 0;
        };
        if (std::any_of(ids.begin(), ids.end(), isReached))
            waiters.push_back(id);
    }
    return waiters;
}

const char *getStateName(State state) {
    static const char *const stateNames[] = {"lazy",    "materializing", "resolved",
                                             "pending", "ready",         "failed"};
    return stateNames[static_cast<size_t>(state)];
}
