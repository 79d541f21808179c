// Converts the dependence groups of an ORC emit to the drop-in's lists. Needs -fno-access-control.
//
// The conversion takes longer than the graph operation itself, since most sets have 64 buckets and
// one or two symbols. The buckets are therefore prefetched, and tested without a branch.
#ifndef READ_GROUPS_H
#define READ_GROUPS_H

#include "llvm/ExecutionEngine/Orc/Core.h"

#define WAITGRAPH_NAMESPACE waitgraph
#include "llvm/drop_in/WaitingOnGraph.h"

#include <emmintrin.h>

namespace waitgraph {

using llvm::ArrayRef;
using llvm::orc::JITDylib, llvm::orc::MaterializationResponsibility,
    llvm::orc::NonOwningSymbolStringPtr, llvm::orc::SymbolDependenceGroup,
    llvm::orc::SymbolDependenceMap, llvm::orc::SymbolNameSet, llvm::orc::SymbolStringPtr;
using OurGraph = WaitingOnGraph<JITDylib *, NonOwningSymbolStringPtr>;

constexpr size_t PREFETCH_DISTANCE = 4, BUCKETS_PER_BATCH = 64;

inline void prefetch_buckets(const SymbolNameSet &symbols) {
    const char *const bucket_bytes = reinterpret_cast<const char *>(symbols.TheMap.getBuckets());
    for (size_t offset = 0; offset < BUCKETS_PER_BATCH * sizeof(SymbolStringPtr); offset += 64)
        __builtin_prefetch(bucket_bytes + offset);
}

// A used bucket holds an address, whose top bit is clear. DenseMap's empty and tombstone keys have
// the top bit set.
template <typename KeyCallback>
void add_symbols(JITDylib *library, const SymbolNameSet &symbols, KeyCallback add_key) {
    const auto add_symbol = [&](const SymbolStringPtr &symbol) {
        add_key(OurGraph::make_key(library, NonOwningSymbolStringPtr(symbol)));
    };
    const auto *buckets = symbols.TheMap.getBuckets();
    const size_t bucket_count = symbols.TheMap.getNumBuckets();
    static_assert(sizeof *buckets == sizeof(double));
    if (bucket_count < BUCKETS_PER_BATCH)
        return for_each_item(symbols, add_symbol);
    for (const auto *end = buckets + bucket_count; buckets < end; buckets += BUCKETS_PER_BATCH) {
        uint64_t unused_mask = 0;
// NOLINTBEGIN(portability-simd-intrinsics): the hook is for x86-64 alone
#pragma GCC unroll 16
        for (size_t i = 0; i < BUCKETS_PER_BATCH; i += 4) {
            const float *bucket_halves = reinterpret_cast<const float *>(buckets + i);
            const __m128 high_halves =
                _mm_shuffle_ps(_mm_loadu_ps(bucket_halves), _mm_loadu_ps(bucket_halves + 4),
                               _MM_SHUFFLE(3, 1, 3, 1));
            unused_mask |= uint64_t(_mm_movemask_ps(high_halves)) << i;
        }
        // NOLINTEND(portability-simd-intrinsics)
        for (uint64_t used_mask = ~unused_mask; used_mask; used_mask &= used_mask - 1)
            add_symbol(buckets[llvm::countr_zero(used_mask)].getFirst());
    }
}

// Fills `emit` from `groups`, plus a final group for the ungrouped symbols of `unit`.
inline void read_groups(Emit &emit, const MaterializationResponsibility &unit,
                        ArrayRef<SymbolDependenceGroup> groups) {
    JITDylib *const target_library = &unit.getTargetJITDylib();
    const size_t def_count = unit.getSymbols().size();
    flatten_groups(
        emit, groups.size() + 1, def_count,
        [&](uint32_t group_index, auto add_key) {
            if (group_index + PREFETCH_DISTANCE < groups.size())
                prefetch_buckets(groups[group_index + PREFETCH_DISTANCE].Symbols);
            if (group_index < groups.size())
                add_symbols(target_library, groups[group_index].Symbols, add_key);
            else if (emit.defs.size() < def_count)
                for_each_item(unit.getSymbols(), [&](const auto &symbol) {
                    add_key(
                        OurGraph::make_key(target_library, NonOwningSymbolStringPtr(symbol.first)));
                });
        },
        [&](uint32_t group_index, auto add_key) {
            if (group_index + PREFETCH_DISTANCE < groups.size()) {
                const SymbolDependenceMap &prefetched_dependences =
                    groups[group_index + PREFETCH_DISTANCE].Dependencies;
                if (const auto map_entry = prefetched_dependences.find(target_library);
                    map_entry != prefetched_dependences.end())
                    prefetch_buckets(map_entry->second);
            }
            if (group_index == groups.size())
                return;
            const SymbolDependenceMap &dependences = groups[group_index].Dependencies;
            const auto only_entry =
                dependences.size() == 1 ? dependences.find(target_library) : dependences.end();
            if (only_entry != dependences.end()) // avoids scanning the map's 64 buckets
                add_symbols(target_library, only_entry->second, add_key);
            else
                for_each_item(dependences, [&](const auto &entry) {
                    add_symbols(entry.first, entry.second, add_key);
                });
        });
}

} // namespace waitgraph

#endif
