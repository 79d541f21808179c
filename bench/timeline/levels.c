/* Computes the levels of a record: its ratios to the timeline's origin commit, which are the
 * products of the ratios along its chain of anchors. */
#include "timeline/records.h"

#include <math.h>
#include <stdlib.h>

/* Returns the record of `commit` if it has an anchor and its levels are computed, or else null. */
static const struct record *find_resolved_record(const struct store *store, const char *commit) {
    const struct record *record = find_record(store, commit);
    return record && record->origin_commit && *record->origin_commit ? record : nullptr;
}

/* Returns the comparison in `record` that has the input and metric of `reference`, or null. */
static const struct comparison *find_matching_comparison(const struct record *record,
                                                         const struct comparison *reference) {
    FOR_EACH (comparison, record->results.comparisons)
        if (comparison->phases[PHASE_WARM].metric == reference->phases[PHASE_WARM].metric &&
            is_same_input(&comparison->workload, &reference->workload))
            return comparison;
    return nullptr;
}

/* Sets each level of `comparison` to its ratio times the level in `anchor`, or times 1 if `anchor`
 * is null. The bounds are multiplied too, so the interval widens with each anchor in the chain. */
static void multiply_levels(struct comparison *comparison, const struct record *anchor) {
    const struct comparison *anchor_comparison =
        anchor ? find_matching_comparison(anchor, comparison) : nullptr;
    FOR_EACH_CHANGE (change, comparison) {
        const struct estimate ratio = change->ratio;
        struct estimate anchor_level = {1, 1, 1};
        if (anchor_comparison && anchor_comparison->phases[change->phase].level.median > 0)
            anchor_level = anchor_comparison->phases[change->phase].level;
        if (ratio.median > 0)
            change->level = (struct estimate){anchor_level.median * ratio.median,
                                              anchor_level.low * fmin(ratio.low, ratio.median),
                                              anchor_level.high * fmax(ratio.high, ratio.median)};
    }
}

/* Sets the levels of `record`, and returns its origin commit. The caller resolves the anchors
 * first. An anchor that is unresolved because it is missing or part of a cycle is treated as an
 * origin. */
static const char *compute_levels(const struct store *store, struct results *record) {
    const char *commit = record->metadata.sides[NEW].commit;
    FOR_EACH (comparison, record->comparisons) {
        const bool is_self_comparison = strings_equal(comparison->base_commit, commit);
        multiply_levels(comparison, is_self_comparison
                                        ? nullptr
                                        : find_resolved_record(store, comparison->base_commit));
    }
    const char *anchor_commit = record->metadata.record.anchor_commit;
    const struct record *anchor = find_resolved_record(store, anchor_commit);
    return anchor && !strings_equal(anchor_commit, commit) ? anchor->origin_commit : anchor_commit;
}

static struct record *find_unresolved_anchor(const struct store *store,
                                             const struct results *record) {
    FOR_EACH (comparison, record->comparisons) {
        struct record *anchor = find_record(store, comparison->base_commit);
        if (anchor && !anchor->origin_commit && !anchor->is_resolving &&
            read_record(store, anchor->commit))
            return anchor;
    }
    return nullptr;
}

/* Resolves the anchors of `commit` depth first. It ignores the levels stored in record files, since
 * a record may have been copied from a store with a different origin. */
const char *get_origin_commit(const struct store *store, const char *commit) {
    LIST(const char *) commit_stack = {};
    if (!find_record(store, commit)->origin_commit)
        LIST_ADD(commit_stack, commit);
    while (commit_stack.count > 0) {
        struct record *record = find_record(store, commit_stack.items[commit_stack.count - 1]);
        record->is_resolving = true;
        const struct record *anchor = find_unresolved_anchor(store, &record->results);
        if (anchor) {
            LIST_ADD(commit_stack, anchor->commit);
            continue;
        }
        record->origin_commit = compute_levels(store, &record->results);
        record->is_resolving = false;
        commit_stack.count--;
    }
    free(commit_stack.items);
    return find_record(store, commit)->origin_commit;
}

const char *compute_record_levels(const struct store *store, struct results *record) {
    for (;;) {
        const struct record *anchor = find_unresolved_anchor(store, record);
        if (!anchor)
            return compute_levels(store, record);
        get_origin_commit(store, anchor->commit);
    }
}
