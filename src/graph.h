/* Defines the graph's internal representation, which follows Stanford and Veanes, "Incremental Dead
 * State Detection in Logarithmic Time" (CAV 2023).
 *
 * A pending group watches one unsatisfied dependence at a time, and is processed again only when
 * that dependence becomes ready. These invariants hold between calls:
 *  1. A pending group is in exactly one watcher list: that of the open node that it watches, or
 *     that of its parent, the group that defines the pending node that it watches. Parent links
 *     form a forest.
 *  2. The groups of a detected cycle form a component. A component is connected in the forest, and
 *     its leader is its group nearest to the root.
 *  3. A dependence before a group's cursor is satisfied, inside the group's component, or watched
 *     by the component's leader. So no dependence is examined twice.
 *  4. No pending group depends on a failed node.
 *  5. Nodes and records are only appended, so node indexes and group offsets are stable until a
 *     sweep. Each generation of a key is a separate node.
 *  6. A hub is a group without defs that stores a long dependence list shared by other groups, the
 *     hub members. They have higher offsets than the hub, store no dependences, and watch the hub.
 *     A pending hub has at least one pending member.
 *  7. The change buffer has capacity for every pending node, plus one key.
 */
#ifndef WG_GRAPH_H
#define WG_GRAPH_H

#include "names.h"
#include "waitgraph_trace.h"

/* The record of a group that was not ready when it was emitted. Records are stored in the graph's
 * `words`, each followed by the node indexes of its defs and then of its dependences, so that one
 * cache miss loads all three. A group is identified by the offset of its record; 0 is null. */
typedef struct {
    uint32_t leader;          /* union-find link; itself in a leader; 0 once ready or failed */
    uint32_t cached_ancestor; /* an ancestor in the forest; valid only while that one is pending */
    uint32_t parent;          /* a group, WG_NO_PARENT or WG_UNPROCESSED */
    uint32_t first_watcher;   /* head of the list of groups that watch this group */
    uint32_t next_in_list;    /* link in a watcher list or in the stack of released groups */
    uint32_t next_in_ring;    /* circular list of the component's groups with unexamined deps */
    uint32_t cursor;          /* offset of the next dependence to examine */
    uint32_t deps_offset;     /* offset of the first dependence */
    uint32_t end_offset;      /* offset of the next record */
} wg_record;

enum { WG_RECORD_WORDS = sizeof(wg_record) / sizeof(uint32_t) };
_Static_assert(WG_RECORD_WORDS == 9, "waitgraph.h documents 9 words for each group in WG_CAPACITY");

/* WG_UNPROCESSED is the parent of a group that was just emitted and watches nothing yet. The words
 * before WG_FIRST_GROUP are 0, so wg_is_pending is false for both special parents. */
enum { WG_NO_PARENT, WG_UNPROCESSED, WG_FIRST_GROUP };

/* An entry in the linked list of groups that depend on a node. */
typedef struct {
    uint32_t group, next_use;
} wg_use;

/* Maps each node to the groups that depend on it. Covers only the nodes and records that existed at
 * the last failure that required the index. */
typedef struct {
    uint32_t *first_use; /* indexed by node */
    wg_use *uses;        /* indexed from 1; 0 ends a list */
    size_t node_count, node_capacity, use_count, use_capacity;
    size_t indexed_words;  /* the records before this offset are in the index */
    size_t reserved_words; /* likewise for reserved_use_count; 0 until a failure after a sweep */
    size_t reserved_use_count; /* upper bound on the uses of the records before `reserved_words` */
} wg_reverse_index;

/* A group's node in the link-cut tree, which is built only when `walk_credit` is exhausted. */
typedef struct {
    uint32_t parent; /* 0 until a root query visits the group */
    uint32_t children[2];
} wg_splay_node;

typedef struct {
    wg_splay_node *nodes; /* indexed by group offset / WG_RECORD_WORDS */
    size_t node_count, node_capacity;
} wg_linkcut_tree;

/* Callbacks through which a recorder receives each successful call. Function pointers let the
 * linker omit the recorder from programs that never record. */
typedef struct wg_observer {
    void (*record_operation)(struct wg_observer *observer, const wg_operation *operation);
    void (*forget_key)(struct wg_observer *observer, wg_key key);
    wg_status (*close_recorder)(struct wg_observer *observer);
} wg_observer;

struct wg_graph {
    wg_names names;
    uint32_t *words; /* the records, starting at WG_FIRST_GROUP */
    wg_key *changes; /* ready keys start at index 0; failed keys grow down from `change_end` */
    size_t word_count, word_capacity;
    size_t word_limit; /* `word_capacity`, capped at the maximum group offset */
    size_t ready_count, failed_count, change_end, change_capacity;
    /* `change_capacity`, or 0 to force wg_commit_call_slow_path. One comparison thus detects that
     * `changes` must grow, that `retired_changes` must be freed, or that a recorder is attached. */
    size_t fast_path_limit;
    size_t pending_node_count;
    size_t pending_words;    /* words of pending groups; the other records are garbage */
    size_t stale_node_count; /* upper bound on the nodes that a sweep would remove */
    uint64_t walk_credit;    /* steps that root queries may take before using the link-cut tree */
    uint64_t sweep_count;
    size_t peak_name_count;  /* maximum count of live names since the last trim */
    wg_key *retired_changes; /* a replaced change buffer that still holds a call's input keys */
    size_t retired_capacity;
    wg_observer *observer;
    wg_linkcut_tree tree;
    wg_reverse_index reverse_index;
    wg_memory memory;
};

static inline wg_record *wg_get_record(uint32_t *words, uint32_t group) {
    return (wg_record *)(words + group);
}

static inline bool wg_is_pending(uint32_t *words, uint32_t group) {
    return wg_get_record(words, group)->leader;
}

static inline bool wg_is_hub(uint32_t *words, uint32_t group) {
    return group >= WG_FIRST_GROUP &&
           wg_get_record(words, group)->deps_offset == group + WG_RECORD_WORDS;
}

/* True if `node_state` is a group offset, which means that the node is pending. */
static inline bool wg_is_group(uint32_t node_state) {
    return node_state < WG_SATISFIED_BIT;
}

/* Initializes `group` as an unprocessed component of one group, with no dependence examined. */
static inline void wg_init_record(uint32_t *words, uint32_t group, uint32_t deps_offset,
                                  uint32_t end_offset) {
    *wg_get_record(words, group) = (wg_record){.leader = group,
                                               .parent = WG_UNPROCESSED,
                                               .next_in_ring = group,
                                               .cursor = deps_offset,
                                               .deps_offset = deps_offset,
                                               .end_offset = end_offset};
}

/* Adds `group` to the watcher list of the pending group `parent`. */
static inline void wg_watch_group(uint32_t *words, uint32_t group, uint32_t parent) {
    wg_get_record(words, group)->next_in_list = wg_get_record(words, parent)->first_watcher;
    wg_get_record(words, group)->parent = parent;
    wg_get_record(words, parent)->first_watcher = group;
}

/* Makes `group` watch `node`, which must be open or pending. Returns the new parent of `group`. */
static inline uint32_t wg_watch_node(uint32_t *words, uint32_t group, wg_node *node) {
    const uint32_t state = node->state;
    if (state < WG_NODE_OPEN) {
        wg_watch_group(words, group, state);
        return state;
    }
    wg_get_record(words, group)->next_in_list = state - WG_NODE_OPEN;
    node->state = WG_NODE_OPEN + group;
    wg_get_record(words, group)->parent = WG_NO_PARENT;
    return WG_NO_PARENT;
}

/* Marks the nodes at `node_indexes` ready, and appends their keys to the change buffer. */
static inline void wg_release_nodes(wg_graph *graph, const uint32_t *node_indexes,
                                    size_t node_count) {
    wg_node *const nodes = graph->names.nodes;
    wg_key *const ready_keys = graph->changes + graph->ready_count;
    graph->ready_count += node_count;
    for (size_t i = 0; i < node_count; i++) {
        WG_ADD_ITERATION();
        ready_keys[i] = wg_get_key(&nodes[node_indexes[i]]);
        nodes[node_indexes[i]].state = WG_NODE_READY;
    }
}

/* The `walk_credit` added for new records of `word_count` words. It is proportional to their size,
 * so all root queries together take linear time outside the link-cut tree. */
#ifndef WG_WALK_CREDIT
#define WG_WALK_CREDIT(word_count) (word_count)
#endif

/* search.c: finds a new dependence to watch for each group, or releases the group if it has none.
 * Processes the watcher list `worklist`, the unprocessed groups at offsets [scan_offset,
 * end_offset), and the watchers of every group that is released. */
void wg_process_groups(wg_graph *graph, uint32_t worklist, uint32_t scan_offset,
                       uint32_t end_offset);

/* search.c: moves the list that starts at `watcher` from a formerly open node to `group`, which now
 * defines that node. */
void wg_transfer_watchers(wg_graph *graph, uint32_t watcher, uint32_t group);

/* linkcut.c: returns the root of the tree that contains `group`, or 0 when out of memory. */
uint32_t wg_linkcut_find_root(wg_graph *graph, uint32_t group);

/* linkcut.c: update the link-cut tree after `root` gets a parent or becomes ready, respectively. */
void wg_linkcut_link_root(wg_graph *graph, uint32_t root);
void wg_linkcut_remove_root(wg_graph *graph, uint32_t root);

/* failure.c: reserves reverse index capacity for the records before `end_offset`. */
wg_status wg_reserve_reverse_index(wg_graph *graph, size_t end_offset);

/* failure.c: fails the groups listed from `first_group` through `next_in_ring`, the nodes at
 * `node_indexes` (none may be ready), and all their transitive dependents. If `may_have_dependents`
 * is true, the caller must have called wg_reserve_reverse_index. */
void wg_propagate_failure(wg_graph *graph, uint32_t first_group, const uint32_t *node_indexes,
                          size_t node_count, bool may_have_dependents);

/* sweep.c: sweeps if appending `extra_words` words and `extra_node_count` nodes would exceed a
 * limit, or would grow an array while much of the graph is garbage. A sweep invalidates all node
 * indexes and group offsets. */
void wg_collect_garbage_before_append(wg_graph *graph, size_t extra_words, size_t extra_node_count);

/* sweep.c: sweeps the graph, or only its records, if more than 1 / `garbage_divisor` is garbage. */
void wg_collect_excess_garbage(wg_graph *graph, unsigned garbage_divisor);

/* sweep.c: resize `graph->words`. */
wg_status wg_grow_words(wg_graph *graph, size_t required_words);
void wg_shrink_words(wg_graph *graph);

#endif
