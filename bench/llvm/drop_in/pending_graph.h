// Wraps libwaitgraph for the drop-in. The graph stores only pending nodes and their dependences,
// and any error is fatal, as it is in ORC.
#ifndef WAITGRAPH_PENDING_GRAPH_H
#define WAITGRAPH_PENDING_GRAPH_H

#include "waitgraph.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"

#include <memory>

namespace waitgraph {

class Graph {
  public:
    // No real key equals this: DenseMap reserves it as an integer, and it is an invalid pointer.
    static constexpr wg_key FAILED_KEY{~uint64_t(0), ~uint64_t(0)};

    // nullptr selects realloc, which can grow a large array without copying it.
    static inline const wg_allocator *allocator = nullptr;

    bool is_idle() const {
        return pending_count == 0;
    }

    bool is_pending_count_valid() const {
        return pending_count <= size_t(2) * WG_CAPACITY;
    }

    // Fails FAILED_KEY once. A dependence on any symbol that has failed in ORC is replaced by it.
    void ensure_failed_key() {
        if (has_failed_key)
            return;
        has_failed_key = true;
        wg_changes changes;
        check_status(wg_fail(get_or_create_graph(), &FAILED_KEY, 1, &changes));
    }

    wg_changes emit_groups(llvm::ArrayRef<wg_group> groups, size_t def_count) {
        wg_changes changes;
        check_status(wg_emit(get_or_create_graph(), groups.data(), groups.size(), &changes));
        pending_count += def_count - changes.ready_count - changes.failed_count;
        return changes;
    }

    // `keys` must not contain duplicates.
    wg_changes fail_keys(llvm::ArrayRef<wg_key> keys) {
        wg_changes changes;
        pending_count += llvm::count_if(keys, [&](wg_key key) {
            return wg_state_of(get_or_create_graph(), key) != WG_PENDING;
        });
        check_status(wg_fail(get_or_create_graph(), keys.data(), keys.size(), &changes));
        pending_count -= changes.failed_count;
        return changes;
    }

    // Forgets the ready and failed keys, and invalidates `changes`. If there are many and no node
    // is pending, destroying the graph is faster than forgetting each key.
    void forget_changes(const wg_changes &changes) {
        constexpr size_t MIN_RESET_CHANGE_COUNT = 256;
        if (is_idle() && changes.ready_count + changes.failed_count >= MIN_RESET_CHANGE_COUNT) {
            *this = Graph();
            return;
        }
        check_status(wg_forget(graph.get(), changes.ready, changes.ready_count));
        if (changes.failed_count > 0)
            check_status(wg_forget(graph.get(), changes.failed, changes.failed_count));
    }

  private:
    struct GraphDeleter {
        void operator()(wg_graph *graph) const {
            wg_destroy(graph);
        }
    };

    static void check_status(wg_status status) {
        if (status != WG_OK)
            llvm::report_fatal_error(wg_status_text(status));
    }

    wg_graph *get_or_create_graph() {
        if (!graph)
            graph.reset(wg_create(allocator));
        check_status(graph ? WG_OK : WG_NOMEM);
        return graph.get();
    }

    std::unique_ptr<wg_graph, GraphDeleter> graph;
    size_t pending_count = 0;
    bool has_failed_key = false;
};

} // namespace waitgraph

#endif
