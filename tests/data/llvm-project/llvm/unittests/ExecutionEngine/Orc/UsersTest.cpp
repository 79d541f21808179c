// Tests the graph through the calls that other parts of LLVM make.
#include "llvm/ExecutionEngine/Orc/Core.h"

#include <cassert>

using namespace llvm::orc;

namespace {

using Graph = detail::WaitingOnGraph<uintptr_t, uintptr_t>;
using Nodes = Graph::ContainerElementsMap;
using Elements = std::set<uintptr_t>;
using Groups = std::multiset<std::pair<Elements, Elements>>; // defs and deps, in container 0

Graph::SimplifyResult simplify_groups(const Groups &groups) {
    Graph::SuperNodeBuilder builder;
    for (const auto &[defs, deps] : groups) {
        Nodes def_nodes, dep_nodes;
        def_nodes[0].insert(defs.begin(), defs.end());
        dep_nodes[0].insert(deps.begin(), deps.end());
        builder.add(def_nodes, dep_nodes);
    }
    return Graph::simplify(builder.takeSuperNodes());
}

Groups get_simplified_groups(const Groups &groups) {
    Groups simplified_groups;
    const Graph::SimplifyResult result = simplify_groups(groups);
    for (auto &node : result.superNodes()) {
        Graph::ElementSet &defs = node->defs()[0], &deps = node->deps()[0];
        simplified_groups.emplace(Elements(defs.begin(), defs.end()),
                                  Elements(deps.begin(), deps.end()));
    }
    return simplified_groups;
}

// LLVM's test LocalDependencyPropagation.s checks the supernodes in ORC's debug log. The first case
// is the input of that test.
void test_supernodes_list_transitive_external_deps() {
    assert(get_simplified_groups({{{1}, {9}}, {{2}, {1}}}) == Groups({{{1, 2}, {9}}}));
    assert(get_simplified_groups({{{1, 2}, {1, 9}}}) == Groups({{{1, 2}, {9}}}));
    assert(get_simplified_groups({{{1}, {2}}, {{2}, {1}}}) == Groups({{{1, 2}, {}}}));
    assert(get_simplified_groups({{{1}, {8}}, {{2}, {1, 9}}, {{3}, {8, 9}}, {{4}, {}}}) ==
           Groups({{{1}, {8}}, {{2, 3}, {8, 9}}, {{4}, {}}}));
    assert(get_simplified_groups({}).empty());
}

void test_ready_defs_can_be_merged_into_a_map() {
    Graph graph;
    Nodes ready{{0, {7}}, {5, {6}}};
    for (const Groups &groups : {Groups{{{1}, {2, 7}}}, Groups{{{2}, {1}}}}) {
        const Graph::EmitResult result =
            graph.emit(simplify_groups(groups), [&](uintptr_t container, uintptr_t element) {
                return ready.lookup(container).contains(element) ? Graph::ExternalState::Ready
                                                                 : Graph::ExternalState::None;
            });
        for (auto &node : result.Ready)
            ready.merge(node->defs());
    }
    assert(ready == Nodes({{0, {1, 2, 7}}, {5, {6}}}));
}

// "waiter" depends on "removed", which has no query and is either pending or not yet emitted.
void test_removed_symbol_fails_dependents_and_is_never_reported(bool is_pending) {
    SymbolStringPool pool;
    const SymbolStringPtr waiter = pool.intern("waiter"), removed = pool.intern("removed"),
                          last = pool.intern("last");
    ExecutionSession session;
    ResourceTracker tracker;
    JITDylib library{session, {{&tracker, {removed}}}};
    const auto emit_symbol = [&](const SymbolStringPtr &def, const SymbolStringPtr &dep) {
        WaitingOnGraph::SuperNodeBuilder builder;
        builder.add({{&library, {NonOwningSymbolStringPtr(def)}}},
                    {{&library, {NonOwningSymbolStringPtr(dep)}}});
        return session.G.emit(WaitingOnGraph::simplify(builder.takeSuperNodes()),
                              [](auto, auto) { return WaitingOnGraph::ExternalState::None; });
    };
    emit_symbol(waiter, removed);
    if (is_pending)
        emit_symbol(removed, last);

    const JITDylib::RemoveTrackerResult result = library.IL_removeTracker(tracker);
    assert(result.queries == Queries{"waiter"});
    assert(result.failed &&
           result.failed->lookup(&library) == llvm::DenseSet<SymbolStringPtr>{waiter});
    const WaitingOnGraph::EmitResult last_result = emit_symbol(last, last);
    assert(last_result.Failed.empty() && last_result.Ready.size() == 1);
    assert(last_result.Ready[0]->defs().lookup(&library) ==
           WaitingOnGraph::ElementSet{NonOwningSymbolStringPtr(last)});
}

} // namespace

int main() {
    test_supernodes_list_transitive_external_deps();
    test_ready_defs_can_be_merged_into_a_map();
    test_removed_symbol_fails_dependents_and_is_never_reported(true);
    test_removed_symbol_fails_dependents_and_is_never_reported(false);
}
