/* Maintains a link-cut tree (Sleator and Tarjan), without re-rooting, over the forest of groups. It
 * bounds root queries at amortized O(log n) when trees are deep and their roots are often removed.
 *
 * Each splay tree stores one path of the forest, with ancestors on the left. A group is inserted by
 * the first query that visits it, so most groups never are. The `parent` of a splay tree's root
 * holds PATH_PARENT_FLAG and the forest parent of its path. Failed groups are not removed: all
 * their descendants have failed too, so they are never between a queried group and its root. */
#include "graph.h"

#define PATH_PARENT_FLAG 0x80000000U

enum { LEFT_CHILD, RIGHT_CHILD };

static wg_splay_node *get_splay_node(wg_splay_node *nodes, uint32_t group) {
    return &nodes[group / WG_RECORD_WORDS];
}

static bool is_right_child(wg_splay_node *nodes, uint32_t group) {
    return get_splay_node(nodes, get_splay_node(nodes, group)->parent)->children[RIGHT_CHILD] ==
           group;
}

/* Rotates `group` above its parent in the splay tree. */
static void rotate_node(wg_splay_node *nodes, uint32_t group) {
    WG_ADD_ITERATION();
    wg_splay_node *const node = get_splay_node(nodes, group);
    wg_splay_node *const parent_node = get_splay_node(nodes, node->parent);
    const bool is_right = is_right_child(nodes, group);
    const uint32_t inner_child = node->children[!is_right], grandparent = parent_node->parent;
    if (!(grandparent & PATH_PARENT_FLAG))
        get_splay_node(nodes, grandparent)->children[is_right_child(nodes, node->parent)] = group;
    if (inner_child)
        get_splay_node(nodes, inner_child)->parent = node->parent;
    parent_node->children[is_right] = inner_child;
    parent_node->parent = group;
    node->children[!is_right] = node->parent;
    node->parent = grandparent;
}

/* Rotates `group` to the root of its splay tree. */
static void splay_node(wg_splay_node *nodes, uint32_t group) {
    while (!(get_splay_node(nodes, group)->parent & PATH_PARENT_FLAG)) {
        const uint32_t parent = get_splay_node(nodes, group)->parent;
        if (!(get_splay_node(nodes, parent)->parent & PATH_PARENT_FLAG))
            rotate_node(nodes, is_right_child(nodes, group) == is_right_child(nodes, parent)
                                   ? parent
                                   : group);
        rotate_node(nodes, group);
    }
}

/* Splays `group`, and replaces the part of its path below it with the splay tree `lower_path`. */
static void set_preferred_child(wg_splay_node *nodes, uint32_t group, uint32_t lower_path) {
    wg_splay_node *node = get_splay_node(nodes, group);
    splay_node(nodes, group);
    if (node->children[RIGHT_CHILD])
        get_splay_node(nodes, node->children[RIGHT_CHILD])->parent = PATH_PARENT_FLAG | group;
    if (lower_path)
        get_splay_node(nodes, lower_path)->parent = group;
    node->children[RIGHT_CHILD] = lower_path;
}

/* Adds a zeroed node for each new record. When out of memory, discards the tree and returns false;
 * find_root then follows parent links, which is slower but correct. */
static bool extend_tree(wg_graph *graph) {
    wg_linkcut_tree *tree = &graph->tree;
    const size_t required_count = graph->word_count / WG_RECORD_WORDS + 1;
    wg_splay_node *nodes = wg_grow_array(&graph->memory, tree->nodes, &tree->node_capacity,
                                         required_count, sizeof *nodes);
    if (!nodes) {
        tree->node_count = 0;
        return false;
    }
    tree->nodes = nodes;
    for (; tree->node_count < required_count; tree->node_count++)
        nodes[tree->node_count] = (wg_splay_node){0};
    return true;
}

uint32_t wg_linkcut_find_root(wg_graph *graph, uint32_t group) {
    if (!extend_tree(graph))
        return 0;
    wg_splay_node *const nodes = graph->tree.nodes;
    /* Join the path from `group` to its root into one splay tree, with the root leftmost. */
    for (uint32_t lower_path = 0, ancestor = group; wg_is_pending(graph->words, ancestor);) {
        WG_ADD_ITERATION();
        wg_splay_node *node = get_splay_node(nodes, ancestor);
        if (!node->parent)
            node->parent = PATH_PARENT_FLAG | wg_get_record(graph->words, ancestor)->parent;
        set_preferred_child(nodes, ancestor, lower_path);
        lower_path = ancestor;
        ancestor = node->parent & ~PATH_PARENT_FLAG;
    }
    splay_node(nodes, group);
    uint32_t root = group;
    while (get_splay_node(nodes, root)->children[LEFT_CHILD])
        root = get_splay_node(nodes, root)->children[LEFT_CHILD];
    splay_node(nodes, root);
    return root;
}

static bool is_in_linkcut_tree(const wg_graph *graph, uint32_t group) {
    return group / WG_RECORD_WORDS < graph->tree.node_count &&
           get_splay_node(graph->tree.nodes, group)->parent;
}

void wg_linkcut_link_root(wg_graph *graph, uint32_t root) {
    if (!is_in_linkcut_tree(graph, root))
        return;
    splay_node(graph->tree.nodes, root);
    get_splay_node(graph->tree.nodes, root)->parent =
        PATH_PARENT_FLAG | wg_get_record(graph->words, root)->parent;
}

void wg_linkcut_remove_root(wg_graph *graph, uint32_t root) {
    if (is_in_linkcut_tree(graph, root))
        set_preferred_child(graph->tree.nodes, root, 0);
}
