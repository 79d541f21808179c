// A naive model of ORC's symbols and queries under the graph's contract. It shares no code with
// ORC or the library. Each definition of a name is a separate symbol, so generations are distinct.
#ifndef TESTS_ORC_MODEL_H
#define TESTS_ORC_MODEL_H

#include <cstddef>
#include <set>
#include <vector>

using Ids = std::vector<size_t>;

// In lifecycle order. The first three correspond to the graph contract's state "open".
enum class State { Lazy, Materializing, Resolved, Pending, Ready, Failed };
enum class Outcome { Waiting, Succeeded, Failed };

struct Symbol {
    State state = State::Lazy;
    bool wasQueried = false;
    Ids dependences;
};

struct Query {
    State requiredState = State::Ready;
    Outcome outcome = Outcome::Waiting;
    Ids awaitedSymbols;
};

struct Model {
    // The id of a failed sentinel symbol, used for undefined names and for closed JITDylibs.
    static constexpr size_t missingSymbol = 0;

    std::vector<Symbol> symbols{Symbol{State::Failed, false, {}}};
    std::vector<Query> queries;

    size_t addSymbol();
    size_t addQuery(const Ids &requestedSymbols, State requiredState);
    void setState(const Ids &ids, State state);
    void failUnsettled(const Ids &ids);
    // Propagates state changes to pending symbols and queries. Returns the count of failed queries.
    size_t propagateStates();

    bool isOpen(size_t id) const;
    bool isPending(size_t id) const;
    bool isSettled(size_t id) const;
    std::set<size_t> findReachable(size_t id) const;
    // Returns the pending symbols that are in `ids`, or transitively depend on an unsettled one.
    Ids findWaiters(const Ids &ids) const;
};

const char *getStateName(State state);

#endif
