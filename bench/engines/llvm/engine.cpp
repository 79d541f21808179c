// The engine adapter for LLVM's WaitingOnGraph, which uses only its public members.
#include "engines/engine.h"

#include "llvm/ExecutionEngine/Orc/WaitingOnGraph.h"

#include <cstdlib>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <unordered_map>
#include <vector>

namespace {

// ORC's ids are pointers, and LLVM hashes those more cheaply than integers.
using Id = const void *;
using Graph = llvm::orc::detail::WaitingOnGraph<Id, Id>;
using NodeSet = Graph::ContainerElementsMap;
using SuperNodes = std::vector<std::unique_ptr<Graph::SuperNode>>;

Id make_id(uint64_t value) {
    return reinterpret_cast<Id>(value); // NOLINT(performance-no-int-to-ptr): never dereferenced
}

engine_key make_key(Id container, Id element) {
    return {reinterpret_cast<uintptr_t>(container), reinterpret_cast<uintptr_t>(element)};
}

// Reserves the exact size, since the graph iterates over its sets and a set that grows on demand
// has at least 64 buckets.
NodeSet make_node_set(const engine_key *keys, size_t key_count) {
    std::map<uint64_t, unsigned> element_counts;
    for (size_t i = 0; i < key_count; i++)
        element_counts[keys[i].container]++;
    NodeSet set(static_cast<unsigned>(element_counts.size()));
    for (const auto &[container, element_count] : element_counts)
        set.try_emplace(make_id(container), element_count);
    for (size_t i = 0; i < key_count; i++)
        set.find(make_id(keys[i].container))->second.insert(make_id(keys[i].element));
    return set;
}

bool contains_node(const NodeSet &set, Id container, Id element) {
    const auto entry = set.find(container);
    return entry != set.end() && entry->second.contains(element);
}

void erase_defs(NodeSet &set, const engine_group &group) {
    for (size_t i = 0; i < group.def_count && !set.empty(); i++)
        if (const auto entry = set.find(make_id(group.defs[i].container)); entry != set.end())
            entry->second.erase(make_id(group.defs[i].element));
}

// Adds `nodes` to `set`, and returns their digest. `skip_duplicates` omits from the digest the
// nodes already in `set`, since a fail operation may name a node that has already failed.
template <uint64_t (*compute_digest)(engine_key), bool skip_duplicates = false>
uint64_t add_settled_nodes(NodeSet &set, const NodeSet &nodes) {
    uint64_t digest = 0;
    for (const auto &[container, elements] : nodes) {
        auto &settled_elements = set[container];
        for (const Id element : elements)
            if (settled_elements.insert(element).second || !skip_duplicates)
                digest += compute_digest(make_key(container, element));
    }
    return digest;
}

const engine_operation *operations;
std::vector<SuperNodes> inputs; // by operation

void prepare_operations(const engine_operation *new_operations, size_t operation_count) {
    operations = new_operations;
    inputs = std::vector<SuperNodes>(operation_count);
    for (size_t i = 0; i < operation_count; i++) {
        for (size_t j = 0;
             new_operations[i].call != ENGINE_FORGET && j < new_operations[i].group_count; j++) {
            const engine_group &group = new_operations[i].groups[j];
            if (group.def_count > 0)
                inputs[i].push_back(
                    std::make_unique<Graph::SuperNode>(make_node_set(group.defs, group.def_count),
                                                       make_node_set(group.deps, group.dep_count)));
        }
    }
}

// The graph, and the settled states that ORC keeps in its symbol table.
class Replay {
  public:
    void simplify_operation(size_t operation_index) {
        if (operations[operation_index].call == ENGINE_EMIT)
            simplify_result.emplace(Graph::simplify(std::move(inputs[operation_index])));
    }

    uint64_t apply_operation(size_t operation_index) {
        if (operations[operation_index].call == ENGINE_EMIT)
            return apply_emit(operations[operation_index]);
        if (operations[operation_index].call == ENGINE_FORGET)
            return erase_settled_states(operations[operation_index]);
        return inputs[operation_index].empty()
                   ? 0
                   : apply_fail(operations[operation_index],
                                inputs[operation_index].front()->defs());
    }

  private:
    // Erases the operation's defs from `ready_nodes` and `failed_nodes`. This fully implements a
    // forget, since the graph stores only pending nodes.
    uint64_t erase_settled_states(const engine_operation &operation) {
        for (size_t i = 0; i < operation.group_count; i++) {
            erase_defs(ready_nodes, operation.groups[i]);
            erase_defs(failed_nodes, operation.groups[i]);
        }
        return 0;
    }

    uint64_t apply_emit(const engine_operation &operation) {
        erase_settled_states(operation);
        const auto result =
            // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the worker calls simplify first
            graph.emit(std::move(*simplify_result), [this](Id container, Id element) {
                if (contains_node(ready_nodes, container, element))
                    return Graph::ExternalState::Ready;
                return contains_node(failed_nodes, container, element)
                           ? Graph::ExternalState::Failed
                           : Graph::ExternalState::None;
            });
        uint64_t digest = 0;
        for (const auto &node : result.Ready)
            digest += add_settled_nodes<digest_ready>(ready_nodes, node->defs());
        for (const auto &node : result.Failed)
            digest += add_settled_nodes<digest_failed>(failed_nodes, node->defs());
        return digest;
    }

    uint64_t apply_fail(const engine_operation &operation, const NodeSet &named_nodes) {
        erase_defs(ready_nodes, *operation.groups);
        uint64_t digest = add_settled_nodes<digest_failed, true>(failed_nodes, named_nodes);
        for (const auto &node : graph.fail(named_nodes))
            digest += add_settled_nodes<digest_failed>(failed_nodes, node->defs());
        return digest;
    }

    std::optional<Graph::SimplifyResult> simplify_result;
    Graph graph;
    NodeSet ready_nodes, failed_nodes;
};

// Set only in the untimed pass, in which operator new uses the counting allocator.
const engine_allocator *counting_allocator;
std::unordered_map<void *, size_t> *counted_sizes;

// NOLINTBEGIN(misc-no-recursion): `counting_allocator` is null during a nested call
void *allocate_block(size_t size) {
    const engine_allocator *const allocator = counting_allocator;
    void *block = allocator ? allocator->resize(allocator->context, nullptr, 0, size ? size : 1)
                            : std::malloc(size ? size : 1);
    if (!block)
        engine_out_of_memory();
    if (allocator) {
        counting_allocator = nullptr; // excludes the allocations of counted_sizes
        counted_sizes->emplace(block, size ? size : 1);
        counting_allocator = allocator;
    }
    return block;
}

void free_block(void *block) {
    const engine_allocator *const allocator = counting_allocator;
    if (!allocator) {
        std::free(block);
        return;
    }
    counting_allocator = nullptr;
    if (const auto entry = counted_sizes->extract(block))
        allocator->resize(allocator->context, block, entry.mapped(), 0);
    else
        std::free(block);
    counting_allocator = allocator;
}

#ifdef WAITGRAPH_PENDING_GRAPH_H
// The drop-in bypasses operator new, so this function passes its arrays to the counting allocator.
void *resize_block(void *, void *block, size_t old_size, size_t new_size) {
    if (!counting_allocator && new_size == 0) {
        std::free(block);
        return nullptr;
    }
    void *new_block = counting_allocator ? counting_allocator->resize(counting_allocator->context,
                                                                      block, old_size, new_size)
                                         : std::realloc(block, new_size);
    if (!new_block && new_size > 0)
        engine_out_of_memory();
    return new_block;
}
#endif

void *create_graph(const engine_allocator *allocator) {
#ifdef WAITGRAPH_PENDING_GRAPH_H
    static const wg_allocator array_allocator{resize_block, nullptr};
    waitgraph::Graph::allocator = &array_allocator;
#endif
    auto *replay = new Replay;
    if (allocator)
        counted_sizes = new std::unordered_map<void *, size_t>;
    counting_allocator = allocator;
    return replay;
}

void simplify_operation(void *replay, size_t operation_index) {
    static_cast<Replay *>(replay)->simplify_operation(operation_index);
}

void apply_operations(void *replay, size_t first_index, size_t end_index, uint64_t *digests) {
    for (size_t operation_index = first_index; operation_index < end_index; operation_index++)
        digests[operation_index] = static_cast<Replay *>(replay)->apply_operation(operation_index);
}

void destroy_graph(void *replay) {
    delete static_cast<Replay *>(replay);
    counting_allocator = nullptr;
    delete std::exchange(counted_sizes, nullptr);
}

} // namespace

// Nothing in the graph is aligned more strictly than malloc's blocks.
void *operator new(size_t size) {
    return allocate_block(size);
}
void *operator new(size_t size, std::align_val_t) {
    return allocate_block(size);
}
void *operator new(size_t size, std::align_val_t, const std::nothrow_t &) noexcept {
    return allocate_block(size);
}
void operator delete(void *block) noexcept {
    free_block(block);
}
void operator delete(void *block, size_t) noexcept {
    free_block(block);
}
void operator delete(void *block, std::align_val_t) noexcept {
    free_block(block);
}
void operator delete(void *block, size_t, std::align_val_t) noexcept {
    free_block(block);
}
// NOLINTEND(misc-no-recursion)

const struct engine engine = {prepare_operations,  create_graph,  simplify_operation,
                              apply_operations,    destroy_graph, /*consumes_input=*/true,
                              /*state_of=*/nullptr};
