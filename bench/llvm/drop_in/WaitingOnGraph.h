// A replacement for llvm/ExecutionEngine/Orc/WaitingOnGraph.h, on top of libwaitgraph.
// It needs changes to ORC's sources too, which waitgraph's bench/scripts/drop_in.sh makes.
//
// ORC's symbol table stores the states of ready and failed symbols. So the graph stores only
// pending nodes and their dependences, and forgets a node as soon as it becomes ready or fails.
//
// `simplify` runs without ORC's session lock. It indexes the dependences outside the emit, and
// merges groups that must become ready or fail together. `emit` holds the lock, and queries ORC
// once for each outside dependence. Usually all are ready, and it returns a result that `simplify`
// has built.
#ifndef WAITGRAPH_WAITINGONGRAPH_H
#define WAITGRAPH_WAITINGONGRAPH_H

// Define WAITGRAPH_NAMESPACE to use this class alongside LLVM's. By default it replaces LLVM's.
#ifndef WAITGRAPH_NAMESPACE
#define WAITGRAPH_NAMESPACE llvm::orc::detail
#define LLVM_EXECUTIONENGINE_ORC_WAITINGONGRAPH_H
#endif

#include "emit_merger.h"
#include "pending_graph.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace WAITGRAPH_NAMESPACE {

template <typename ContainerIdT, typename ElementIdT> class WaitingOnGraph {
  public:
    using ContainerId = ContainerIdT;
    using ElementId = ElementIdT;
    using ElementSet = llvm::DenseSet<ElementId>;

    struct ContainerElementsMap : llvm::DenseMap<ContainerId, ElementSet> {
        using llvm::DenseMap<ContainerId, ElementSet>::DenseMap;

        // LLVM 23's trace replayer uses this to accumulate ready and failed nodes.
        void merge(const ContainerElementsMap &other_map) {
            for (const auto &[container, elements] : other_map)
                (*this)[container].insert(elements.begin(), elements.end());
        }
    };

    enum class ExternalState { None, Ready, Failed };

    class SuperNode {
      public:
        SuperNode(ContainerElementsMap defs, ContainerElementsMap deps)
            : def_map(std::move(defs)), dep_map(std::move(deps)) {}
        ContainerElementsMap &defs() {
            return def_map;
        }
        const ContainerElementsMap &defs() const {
            return def_map;
        }
        ContainerElementsMap &deps() {
            return dep_map;
        }
        const ContainerElementsMap &deps() const {
            return dep_map;
        }

      private:
        ContainerElementsMap def_map, dep_map;
    };

    using SuperNodes = std::vector<std::unique_ptr<SuperNode>>;

    class SuperNodeBuilder {
      public:
        void add(ContainerElementsMap defs, ContainerElementsMap deps) {
            if (!defs.empty())
                nodes.push_back(std::make_unique<SuperNode>(std::move(defs), std::move(deps)));
        }
        SuperNodes takeSuperNodes() {
            return std::exchange(nodes, {});
        }

      private:
        SuperNodes nodes;
    };

    // The interface through which LLVM 23 records traces.
    class OpRecorder {
      public:
        virtual ~OpRecorder() = default;
        virtual void recordSimplify(const SuperNodes &nodes) = 0;
        virtual void recordFail(const ContainerElementsMap &failed) = 0;
        virtual void recordEnd() = 0;
    };

    class SimplifyResult {
      public:
        // Returns one supernode for each distinct set of outside nodes that a def can reach, as
        // LLVM does. Only ORC's debug log calls this, so `simplify` does not precompute the result.
        SuperNodes superNodes() const {
            std::vector<std::set<uint32_t>> reachable_indexes(emit.groups.size());
            std::map<std::set<uint32_t>, std::vector<wg_key>> defs_by_reachable_set;
            for (uint32_t group = 0; group < emit.groups.size(); group++) {
                const waitgraph::Emit::EndIndexes start = get_start_indexes(emit, group),
                                                  end = emit.groups[group];
                for (uint32_t target_index = start.target_index; target_index < end.target_index;
                     target_index++) {
                    const uint32_t target = emit.targets[target_index];
                    if (target & waitgraph::Emit::OUTSIDE)
                        reachable_indexes[group].insert(target & ~waitgraph::Emit::OUTSIDE);
                    else // a class depends only on classes with lower indexes
                        reachable_indexes[group].insert(reachable_indexes[target].begin(),
                                                        reachable_indexes[target].end());
                }
                if (start.def_index < end.def_index)
                    llvm::append_range(defs_by_reachable_set[reachable_indexes[group]],
                                       llvm::ArrayRef(emit.defs).slice(
                                           start.def_index, end.def_index - start.def_index));
            }
            SuperNodes nodes;
            for (const auto &[outside_indexes, defs] : defs_by_reachable_set) {
                nodes.push_back(std::move(make_supernodes(defs).front()));
                for (const uint32_t outside_index : outside_indexes)
                    nodes.back()->deps()[get_container(emit.outside[outside_index])].insert(
                        get_element(emit.outside[outside_index]));
            }
            return nodes;
        }

      private:
        friend class WaitingOnGraph;
        waitgraph::Emit emit;
        SuperNodes all_ready_result; // the result if every def is ready immediately
    };

    struct EmitResult {
        SuperNodes Ready, Failed;
    };

    static SimplifyResult simplify(SuperNodes nodes, OpRecorder *recorder = nullptr) {
        if (recorder)
            recorder->recordSimplify(nodes);
        if (nodes.size() == 1 && !nodes.front()->defs().empty())
            return simplify_single_group(std::move(nodes));
        SimplifyResult result;
        const auto add_keys = [](const ContainerElementsMap &set, auto add_key) {
            for_each_element(set, [&](ContainerId container, ElementId element) {
                add_key(make_key(container, element));
            });
        };
        waitgraph::flatten_groups(
            result.emit, nodes.size(), nodes.size(),
            [&](uint32_t group, auto add_key) { add_keys(nodes[group]->defs(), add_key); },
            [&](uint32_t group, auto add_key) { add_keys(nodes[group]->deps(), add_key); });
        result.all_ready_result = make_supernodes(result.emit.defs);
        waitgraph::merge_groups(result.emit);
        return result;
    }

    template <typename GetExternalStateFn>
    EmitResult emit(SimplifyResult simplified, GetExternalStateFn &&get_external_state) {
        EmitResult result;
        apply_emit(simplified.emit, get_external_state,
                   [&](llvm::ArrayRef<wg_key> ready, llvm::ArrayRef<wg_key> failed) {
                       result.Ready = ready.data() == simplified.emit.defs.data()
                                          ? std::move(simplified.all_ready_result)
                                          : make_supernodes(ready);
                       result.Failed = make_supernodes(failed);
                   });
        return result;
    }

    // Emits `input`, and calls `report_result(ready, failed)` once. If all outside dependences are
    // ready and no earlier node becomes ready, `ready` is the array `input.defs` itself.
    template <typename GetExternalStateFn, typename ResultCallback>
    void apply_emit(const waitgraph::Emit &input, GetExternalStateFn &&get_external_state,
                    ResultCallback report_result) {
        bool are_all_deps_ready = true;
        outside_states.clear();
        for (const wg_key key : input.outside) {
            outside_states.push_back(get_external_state(get_container(key), get_element(key)));
            are_all_deps_ready &= outside_states.back() == ExternalState::Ready;
        }
        if (are_all_deps_ready && graph.is_idle())
            return report_result(input.defs, {});

        build_groups(input, are_all_deps_ready);
        const wg_changes changes = graph.emit_groups(groups, input.defs.size());
        const bool are_only_defs_ready =
            are_all_deps_ready && changes.ready_count == input.defs.size();
        report_result(are_only_defs_ready
                          ? llvm::ArrayRef<wg_key>(input.defs)
                          : llvm::ArrayRef<wg_key>(changes.ready, changes.ready_count),
                      {changes.failed, changes.failed_count});
        graph.forget_changes(changes);
    }

    // Fails `failed_elements`, and returns the other pending nodes that fail as a result. If an
    // element is pending, as when its tracker is removed, other nodes of its emit may fail too.
    SuperNodes fail(const ContainerElementsMap &failed_elements, OpRecorder *recorder = nullptr) {
        if (recorder)
            recorder->recordFail(failed_elements);
        if (graph.is_idle())
            return {};
        keys.clear();
        for_each_element(failed_elements, [&](ContainerId container, ElementId element) {
            keys.push_back(make_key(container, element));
        });
        const wg_changes changes = graph.fail_keys(keys);
        keys.clear();
        for (const wg_key key : llvm::ArrayRef<wg_key>(changes.failed, changes.failed_count))
            if (!contains_element(failed_elements, get_container(key), get_element(key)))
                keys.push_back(key);
        graph.forget_changes(changes);
        return make_supernodes(keys);
    }

    // Fails `symbols` in the graph, and fails their dependents in ORC through `fail_in_orc`, which
    // must call IL_failSymbols. Adds the results to `queries` and `failed`.
    //
    // ORC must call this for the symbols of a removed tracker, since ORC itself fails only those
    // that have had a query. Querying ORC later would be wrong: by then the name may belong to a
    // new symbol, and `library` may have been freed.
    template <typename Symbols, typename Queries, typename FailedSymbols, typename FailInOrc>
    void failWaiters(ContainerId library, const Symbols &symbols, Queries &queries,
                     std::shared_ptr<FailedSymbols> &failed, FailInOrc fail_in_orc) {
        if (graph.is_idle())
            return;
        ContainerElementsMap failed_elements;
        for (const auto &symbol : symbols)
            failed_elements[library].insert(ElementId(symbol));
        for (const auto &node : fail(failed_elements)) {
            if (!failed) // LLVM 23 returns nullptr if it failed no symbol
                failed = std::make_shared<FailedSymbols>();
            for (const auto &[waiter_library, elements] : node->defs()) {
                const Symbols waiters(elements.begin(), elements.end());
                queries.merge(fail_in_orc(*waiter_library, waiters).first);
                (*failed)[waiter_library].insert(waiters.begin(), waiters.end());
            }
        }
    }

    // LLVM calls this under EXPENSIVE_CHECKS. It checks that the pending node count, which the
    // is_idle fast paths rely on, has not underflowed.
    bool validate(llvm::raw_ostream &log) {
        if (!graph.is_pending_count_valid())
            log << "waitgraph: more nodes became ready or failed than were emitted\n";
        return graph.is_pending_count_valid();
    }

  private:
    // NOLINTBEGIN(bugprone-sizeof-expression): an id may be a pointer
    template <typename Id> static uint64_t encode_id(Id id) {
        static_assert(sizeof(Id) <= sizeof(uint64_t) && std::is_trivially_copyable_v<Id>,
                      "an id must fit in a key");
        uint64_t bits = 0;
        std::memcpy(&bits, &id, sizeof(Id));
        return bits;
    }

    template <typename Id> static Id decode_id(uint64_t bits) {
        Id id;
        std::memcpy(static_cast<void *>(&id), &bits, sizeof(Id));
        return id;
    }
    // NOLINTEND(bugprone-sizeof-expression)

    static wg_key make_key(ContainerId container, ElementId element) {
        return {encode_id(container), encode_id(element)};
    }
    static ContainerId get_container(wg_key key) {
        return decode_id<ContainerId>(key.container);
    }
    static ElementId get_element(wg_key key) {
        return decode_id<ElementId>(key.element);
    }

    template <typename Visitor>
    static void for_each_element(const ContainerElementsMap &set, Visitor visitor) {
        waitgraph::for_each_item(set, [&](const auto &entry) {
            waitgraph::for_each_item(entry.second,
                                     [&](ElementId element) { visitor(entry.first, element); });
        });
    }

    static bool contains_element(const ContainerElementsMap &set, ContainerId container,
                                 ElementId element) {
        const auto entry = set.find(container);
        return entry != set.end() && entry->second.contains(element);
    }

    // Presizes each element set, since a DenseSet that grows on insertion starts with 64 buckets.
    static ContainerElementsMap make_map(llvm::ArrayRef<wg_key> keys) {
        llvm::SmallDenseMap<ContainerId, unsigned, 8> element_counts;
        for_each_run(keys, [&](llvm::ArrayRef<wg_key> run) {
            element_counts[get_container(run.front())] += static_cast<unsigned>(run.size());
        });
        ContainerElementsMap set(element_counts.size());
        for_each_run(keys, [&](llvm::ArrayRef<wg_key> run) {
            const ContainerId container = get_container(run.front());
            ElementSet &elements =
                set.try_emplace(container, element_counts.lookup(container)).first->second;
            for (const wg_key key : run)
                elements.insert(get_element(key));
        });
        return set;
    }

    // Returns one supernode that defines `keys`, or no supernode if `keys` is empty.
    static SuperNodes make_supernodes(llvm::ArrayRef<wg_key> keys) {
        SuperNodes nodes;
        if (!keys.empty())
            nodes.push_back(std::make_unique<SuperNode>(make_map(keys), ContainerElementsMap()));
        return nodes;
    }

    // Calls `visitor` for each maximal run of adjacent `keys` with the same container.
    template <typename Visitor>
    static void for_each_run(llvm::ArrayRef<wg_key> keys, Visitor visitor) {
        while (!keys.empty()) {
            const auto run = keys.take_while(
                [&](wg_key key) { return key.container == keys.front().container; });
            visitor(run);
            keys = keys.drop_front(run.size());
        }
    }

    // The fast path for one group, which needs no merging. `nodes` becomes `all_ready_result`.
    static SimplifyResult simplify_single_group(SuperNodes nodes) {
        SimplifyResult result;
        waitgraph::Emit &flat_emit = result.emit;
        SuperNode &node = *nodes.front();
        for_each_element(node.defs(), [&](ContainerId container, ElementId element) {
            flat_emit.defs.push_back(make_key(container, element));
        });
        for_each_element(std::exchange(node.deps(), ContainerElementsMap()),
                         [&](ContainerId container, ElementId element) {
                             if (contains_element(node.defs(), container, element))
                                 return;
                             flat_emit.targets.push_back(
                                 waitgraph::Emit::OUTSIDE |
                                 static_cast<uint32_t>(flat_emit.outside.size()));
                             flat_emit.outside.push_back(make_key(container, element));
                         });
        flat_emit.groups.push_back({static_cast<uint32_t>(flat_emit.defs.size()),
                                    static_cast<uint32_t>(flat_emit.targets.size())});
        result.all_ready_result = std::move(nodes);
        return result;
    }

    // Fills `groups` for wg_emit, omitting ready dependences. A dependence on another class of
    // `input` becomes a dependence on the first def of that class.
    void build_groups(const waitgraph::Emit &input, bool are_all_deps_ready) {
        groups.clear();
        keys.clear();
        if (are_all_deps_ready) {
            groups.push_back({input.defs.data(), input.defs.size(), nullptr, 0});
            return;
        }
        keys.reserve(input.targets.size()); // `groups` points into `keys`, so it must not move
        for (uint32_t group = 0; group < input.groups.size(); group++) {
            const waitgraph::Emit::EndIndexes start = get_start_indexes(input, group),
                                              end = input.groups[group];
            const size_t first_key = keys.size();
            for (uint32_t target_index = start.target_index; target_index < end.target_index;
                 target_index++)
                add_dependence(input, input.targets[target_index]);
            groups.push_back({input.defs.data() + start.def_index, end.def_index - start.def_index,
                              keys.data() + first_key, keys.size() - first_key});
        }
    }

    void add_dependence(const waitgraph::Emit &input, uint32_t target) {
        const uint32_t outside_index = target & ~waitgraph::Emit::OUTSIDE;
        if (!(target & waitgraph::Emit::OUTSIDE)) {
            keys.push_back(input.defs[get_start_indexes(input, target).def_index]);
        } else if (outside_states[outside_index] == ExternalState::None) {
            keys.push_back(input.outside[outside_index]);
        } else if (outside_states[outside_index] == ExternalState::Failed) {
            graph.ensure_failed_key();
            keys.push_back(waitgraph::Graph::FAILED_KEY);
        }
    }

    waitgraph::Graph graph;

    // Reused between calls, to avoid allocating while the session lock is held.
    std::vector<ExternalState> outside_states;
    std::vector<wg_group> groups;
    std::vector<wg_key> keys;
};

} // namespace WAITGRAPH_NAMESPACE

#endif
