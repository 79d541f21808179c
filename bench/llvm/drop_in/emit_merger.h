// Converts one emit to flat arrays and merges its groups, which the drop-in WaitingOnGraph.h does
// without holding ORC's session lock.
#ifndef WAITGRAPH_EMIT_MERGER_H
#define WAITGRAPH_EMIT_MERGER_H

#include "waitgraph.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <utility>

namespace waitgraph {

// One emit as flat arrays. Each group has a range of `defs` and a range of `targets`. A target is
// a dependence: either a group index or, if OUTSIDE is set, an index in `outside`, which holds the
// keys that the emit does not define.
struct Emit {
    static constexpr uint32_t OUTSIDE = 1U << 31;

    // The exclusive ends of a group's ranges, which are also the starts of the next group's.
    struct EndIndexes {
        uint32_t def_index, target_index;
    };

    llvm::SmallVector<EndIndexes, 8> groups;
    llvm::SmallVector<wg_key, 16> defs, outside;
    llvm::SmallVector<uint32_t, 32> targets;
};

inline Emit::EndIndexes get_start_indexes(const Emit &emit, uint32_t group) {
    return group ? emit.groups[group - 1] : Emit::EndIndexes{0, 0};
}

// Calls `visitor` for each item of `set`. Most of ORC's sets have 64 buckets and one or two items,
// so this avoids scanning the empty buckets after the last item.
template <typename Set, typename Visitor> void for_each_item(const Set &set, Visitor visitor) {
    auto iterator = set.begin();
    for (size_t remaining_count = set.size(); remaining_count > 0; remaining_count--) {
        visitor(*iterator);
        if (remaining_count > 1)
            ++iterator;
    }
}

// DenseMap traits for wg_key. Ids are addresses with similar low bits, which one multiplication
// mixes well enough.
struct KeyInfo {
    static wg_key getEmptyKey() {
        return {~uint64_t(0), ~uint64_t(0)};
    }
    static wg_key getTombstoneKey() {
        return {~uint64_t(0), ~uint64_t(1)};
    }
    static unsigned getHashValue(wg_key key) {
        const uint64_t hash_product =
            (key.element + key.container * 0xff51afd7ed558ccdU) * 0x9e3779b97f4a7c15U;
        return static_cast<unsigned>(hash_product >> 32 ^ hash_product >> 47);
    }
    static bool isEqual(wg_key a, wg_key b) {
        return a.element == b.element && a.container == b.container;
    }
};

// Fills `emit` from `group_count` groups with about `def_count` defs in total.
// `enumerate_defs(group, add_key)` and `enumerate_deps(group, add_key)` must call add_key(key) for
// each key of the group with that index. A duplicate def belongs to the first group that has it.
template <typename DefEnumerator, typename DepEnumerator>
void flatten_groups(Emit &emit, size_t group_count, size_t def_count, DefEnumerator enumerate_defs,
                    DepEnumerator enumerate_deps) {
    llvm::SmallDenseMap<wg_key, uint32_t, 64, KeyInfo> target_by_key(
        static_cast<unsigned>(def_count));
    emit.groups.resize_for_overwrite(group_count);
    emit.defs.reserve(def_count);
    for (uint32_t group = 0; group < group_count; group++) {
        enumerate_defs(group, [&](wg_key key) {
            if (target_by_key.try_emplace(key, group).second)
                emit.defs.push_back(key);
        });
        emit.groups[group].def_index = static_cast<uint32_t>(emit.defs.size());
    }
    for (uint32_t group = 0; group < group_count; group++) {
        if (emit.groups[group].def_index > get_start_indexes(emit, group).def_index)
            enumerate_deps(group, [&](wg_key key) {
                const auto [entry, is_new] = target_by_key.try_emplace(
                    key, Emit::OUTSIDE | static_cast<uint32_t>(emit.outside.size()));
                if (is_new)
                    emit.outside.push_back(key);
                emit.targets.push_back(entry->second);
            });
        emit.groups[group].target_index = static_cast<uint32_t>(emit.targets.size());
    }
}

// Merges an emit's groups into classes that become ready or fail together. It merges the groups of
// a cycle, a group with the only class that it depends on, and groups with the same targets.
// Class 0 holds the groups that have no transitive dependence outside the emit.
class GroupMerger {
  public:
    explicit GroupMerger(const Emit &input)
        : input(input), class_by_group(input.groups.size(), NONE),
          lowlinks(input.groups.size(), NONE), outside_stamps(input.outside.size()) {
        classes.groups.push_back({0, 0});
        class_stamps.push_back(0);
    }

    // Returns an Emit with one group for each class. Its targets still index `input.outside`.
    Emit build_classes() && {
        for (uint32_t group = 0; group < input.groups.size(); group++)
            if (lowlinks[group] == NONE)
                find_components(group);
        sort_defs_by_class();
        return std::move(classes);
    }

  private:
    static constexpr uint32_t NONE = ~0U;

    struct SearchFrame {
        uint32_t group, next_target, preorder_index;
    };

    void push_group(uint32_t group) {
        lowlinks[group] = visit_count;
        search_stack.push_back(
            {group, get_start_indexes(input, group).target_index, visit_count++});
        component_stack.push_back(group);
    }

    // Tarjan's strongly connected components algorithm. It uses an explicit stack, because long
    // dependence chains would overflow the call stack.
    void find_components(uint32_t start_group) {
        for (push_group(start_group); !search_stack.empty();) {
            SearchFrame &frame = search_stack.back();
            if (frame.next_target == input.groups[frame.group].target_index) {
                if (lowlinks[frame.group] == frame.preorder_index)
                    assign_class(frame.group);
                search_stack.pop_back();
            } else if (const uint32_t target = input.targets[frame.next_target];
                       !(target & Emit::OUTSIDE) && lowlinks[target] == NONE) {
                push_group(target); // this edge is examined again after `target` is popped
            } else {
                if (!(target & Emit::OUTSIDE) && class_by_group[target] == NONE)
                    lowlinks[frame.group] = std::min(lowlinks[frame.group], lowlinks[target]);
                frame.next_target++;
            }
        }
    }

    uint32_t &get_stamp(uint32_t target) {
        return target & Emit::OUTSIDE ? outside_stamps[target & ~Emit::OUTSIDE]
                                      : class_stamps[target];
    }

    // Appends the distinct targets of `members` to `classes.targets`, and marks each with a new
    // stamp. Returns an order-independent hash of those targets.
    uint64_t add_targets(llvm::ArrayRef<uint32_t> members) {
        uint64_t hash = 0;
        current_stamp++;
        for (const uint32_t member : members) {
            for (uint32_t target_index = get_start_indexes(input, member).target_index;
                 target_index < input.groups[member].target_index; target_index++) {
                const uint32_t target = input.targets[target_index] & Emit::OUTSIDE
                                            ? input.targets[target_index]
                                            : class_by_group[input.targets[target_index]];
                if (target == NONE || target == 0 || get_stamp(target) == current_stamp)
                    continue;
                get_stamp(target) = current_stamp;
                classes.targets.push_back(target);
                const uint64_t hash_product = (target + uint64_t(1)) * 0x9e3779b97f4a7c15U;
                hash += hash_product ^ hash_product >> 29;
            }
        }
        return hash >> 1; // avoids DenseMap's empty and tombstone keys
    }

    bool has_stamped_targets(uint32_t class_index, size_t target_count) {
        const uint32_t first_target = get_start_indexes(classes, class_index).target_index,
                       end_target = classes.groups[class_index].target_index;
        return end_target - first_target == target_count &&
               std::all_of(classes.targets.begin() + first_target,
                           classes.targets.begin() + end_target,
                           [&](uint32_t target) { return get_stamp(target) == current_stamp; });
    }

    // Pops the strongly connected component of `root` from `component_stack`, and assigns it to an
    // existing class or a new one.
    void assign_class(uint32_t root) {
        const size_t member_count =
            1 + (std::find(component_stack.rbegin(), component_stack.rend(), root) -
                 component_stack.rbegin());
        const llvm::ArrayRef<uint32_t> members =
            llvm::ArrayRef<uint32_t>(component_stack).take_back(member_count);
        const size_t first_target = classes.targets.size();
        const uint64_t hash = add_targets(members);
        const size_t target_count = classes.targets.size() - first_target;
        const auto new_class = static_cast<uint32_t>(classes.groups.size());
        uint32_t class_index = target_count == 0 ? 0 : classes.targets.back();
        if (target_count > 1 || class_index & Emit::OUTSIDE) {
            class_index = class_by_target_hash.try_emplace(hash, new_class).first->second;
            if (class_index != new_class && !has_stamped_targets(class_index, target_count))
                class_index = new_class; // a hash collision
        }
        if (class_index == new_class) {
            classes.groups.push_back({0, static_cast<uint32_t>(classes.targets.size())});
            class_stamps.push_back(0);
        } else {
            classes.targets.truncate(first_target);
        }
        for (const uint32_t member : members)
            class_by_group[member] = class_index;
        component_stack.pop_back_n(member_count);
    }

    // A counting sort. Each class's `def_index` holds first its def count, then its start index,
    // and finally its end index.
    void sort_defs_by_class() {
        for (uint32_t group = 0; group < input.groups.size(); group++)
            classes.groups[class_by_group[group]].def_index +=
                input.groups[group].def_index - get_start_indexes(input, group).def_index;
        uint32_t def_count = 0;
        for (Emit::EndIndexes &end_indexes : classes.groups)
            def_count += std::exchange(end_indexes.def_index, def_count);
        classes.defs.resize_for_overwrite(def_count);
        for (uint32_t group = 0; group < input.groups.size(); group++)
            for (uint32_t def_index = get_start_indexes(input, group).def_index;
                 def_index < input.groups[group].def_index; def_index++)
                classes.defs[classes.groups[class_by_group[group]].def_index++] =
                    input.defs[def_index];
    }

    const Emit &input;
    Emit classes;
    llvm::SmallVector<uint32_t, 16> class_by_group, lowlinks, component_stack, outside_stamps,
        class_stamps;
    llvm::SmallVector<SearchFrame, 16> search_stack;
    llvm::SmallDenseMap<uint64_t, uint32_t, 16> class_by_target_hash;
    uint32_t visit_count = 0, current_stamp = 0;
};

// Replaces the groups of `emit` by their classes, to reduce the work under ORC's session lock.
inline void merge_groups(Emit &emit) {
    if (emit.outside.empty()) {
        emit.groups.assign({{static_cast<uint32_t>(emit.defs.size()), 0}});
        emit.targets.clear();
        return;
    }
    Emit merged_emit = GroupMerger(emit).build_classes();
    merged_emit.outside = std::move(emit.outside);
    emit = std::move(merged_emit);
}

} // namespace waitgraph

#endif
