/* Minimizes a failing workload by delta debugging (Zeller and Hildebrandt). It removes chunks of
 * items, halves the chunk length down to one item, and repeats until no removal preserves the
 * failure. */
#include "check/finding.h"

#include "check/difference.h"
#include "support/clock.h"
#include "support/process.h"

#include <stdlib.h>

/* Limits on the reduced workloads that one worker process runs. */
constexpr size_t MAX_BATCH_KEY_COUNT = 4000;
constexpr size_t MAX_BATCH_WORKLOAD_COUNT = 200;

/* REDUCTION_BYPASS removes a group and redirects its dependents to its first dependence. That
 * shortens a chain, which REDUCTION_GROUPS would disconnect. */
enum reduction_kind : unsigned {
    REDUCTION_BYPASS,
    REDUCTION_OPERATIONS,
    REDUCTION_GROUPS,
    REDUCTION_KEYS,
    REDUCTION_NONE
};

struct shrinker {
    const struct engine_under_test *target;
    struct workload smallest;
    struct expected_results expected; /* for `smallest` */
    uint32_t differing_name_index; /* the name index of a node with a wrong result, or NO_INDEX */
    enum status status;
    unsigned passes;
    size_t max_rejection_count;
    size_t max_chunk_count; /* bounds how finely the items are divided */
    double deadline_ns, last_progress_ns;
};

/* Removes the items from `first_index` up to but excluding `end_index`. */
struct reduction {
    enum reduction_kind kind;
    size_t first_index, end_index;
};

static bool is_item_removed(struct reduction reduction, enum reduction_kind kind,
                            size_t item_index) {
    return reduction.kind == kind && item_index >= reduction.first_index &&
           item_index < reduction.end_index;
}

static size_t count_items(const struct workload *workload, enum reduction_kind kind) {
    if (kind == REDUCTION_OPERATIONS)
        return workload->operation_count;
    if (kind == REDUCTION_KEYS)
        return workload->key_count;
    return workload->group_count;
}

/* Returns, for each bypassed group, the index of the key that replaces it as a dependence, or
 * NO_INDEX. Path compression visits each group once. The caller frees the array. */
static uint32_t *find_replacement_keys(const struct shrinker *shrinker,
                                       struct reduction reduction) {
    const uint32_t unvisited = NO_INDEX - 1;
    const size_t bypassed_count =
        reduction.kind == REDUCTION_BYPASS ? reduction.end_index - reduction.first_index : 0;
    uint32_t *replacement_keys = allocate_array(bypassed_count, sizeof *replacement_keys);
    uint32_t *path = allocate_array(bypassed_count, sizeof *path);
    for (size_t i = 0; i < bypassed_count; i++)
        replacement_keys[i] = unvisited;
    for (size_t i = 0; i < bypassed_count; i++) {
        size_t path_length = 0, group_index = reduction.first_index + i;
        uint32_t key_index = NO_INDEX;
        while (is_item_removed(reduction, REDUCTION_BYPASS, group_index) &&
               replacement_keys[group_index - reduction.first_index] == unvisited) {
            const struct group *group = &shrinker->smallest.groups[group_index];
            path[path_length++] = (uint32_t)(group_index - reduction.first_index);
            /* NO_INDEX ends the traversal if the path is a cycle. */
            replacement_keys[group_index - reduction.first_index] = NO_INDEX;
            key_index = group->dep_count ? get_deps_begin(group) : NO_INDEX;
            group_index = key_index == NO_INDEX
                              ? NO_INDEX
                              : find_defining_group(&shrinker->expected, key_index);
        }
        if (is_item_removed(reduction, REDUCTION_BYPASS, group_index))
            key_index = replacement_keys[group_index - reduction.first_index];
        while (path_length > 0)
            replacement_keys[path[--path_length]] = key_index;
    }
    free(path);
    return replacement_keys;
}

static void copy_group(const struct shrinker *shrinker, struct reduction reduction,
                       const uint32_t *replacement_keys, const struct group *group,
                       struct workload *copy) {
    begin_group(copy);
    for (uint32_t key_index = group->first_key; key_index < get_deps_end(group); key_index++) {
        const bool is_def = key_index < get_deps_begin(group);
        const uint32_t dep_group_index =
            is_def ? NO_INDEX : find_defining_group(&shrinker->expected, key_index);
        const uint32_t source_key_index =
            replacement_keys && is_item_removed(reduction, REDUCTION_BYPASS, dep_group_index)
                ? replacement_keys[dep_group_index - reduction.first_index]
                : key_index;
        if (source_key_index == NO_INDEX || is_item_removed(reduction, REDUCTION_KEYS, key_index))
            continue;
        if (is_def)
            add_defs(copy, &shrinker->smallest.keys[source_key_index], 1);
        else
            add_deps(copy, &shrinker->smallest.keys[source_key_index], 1);
    }
}

/* Removes the last operation of `copy` if the reduction removed all the groups of `original`. */
static void drop_emptied_operation(struct workload *copy, const struct operation *original) {
    if (original->group_count > 0 && copy->operations[copy->operation_count - 1].group_count == 0)
        copy->operation_count--;
}

static struct workload apply_reduction(const struct shrinker *shrinker,
                                       struct reduction reduction) {
    const struct workload *smallest = &shrinker->smallest;
    struct workload copy = {0};
    uint32_t *replacement_keys = find_replacement_keys(shrinker, reduction);
    for (size_t i = 0; i < smallest->operation_count; i++) {
        const struct operation *operation = &smallest->operations[i];
        if (is_item_removed(reduction, REDUCTION_OPERATIONS, i))
            continue;
        begin_operation(&copy, operation->kind, 0);
        for (size_t group_index = operation->first_group;
             group_index < operation->first_group + operation->group_count; group_index++)
            if (!is_item_removed(reduction, REDUCTION_GROUPS, group_index) &&
                !is_item_removed(reduction, REDUCTION_BYPASS, group_index))
                copy_group(shrinker, reduction, replacement_keys, &smallest->groups[group_index],
                           &copy);
        drop_emptied_operation(&copy, operation);
    }
    free(replacement_keys);
    return copy;
}

static bool can_run_workload(const struct shrinker *shrinker, struct workload *workload) {
    struct expected_results expected =
        mark_rejected_operations(workload, shrinker->max_rejection_count);
    const bool is_supported =
        expected.invalid_key == NO_INDEX &&
        find_missing_capability(shrinker->target->engine,
                                get_required_capabilities(workload, &expected)) == CAPABILITY_COUNT;
    expected_results_free(&expected);
    return is_supported;
}

static void accept_workload(struct shrinker *shrinker, struct workload workload,
                            const struct sample *sample) {
    const struct reply *reply = &sample->reply;
    workload_free(&shrinker->smallest);
    expected_results_free(&shrinker->expected);
    shrinker->smallest = workload;
    if ((reply->status == STATUS_WRONG || reply->status == STATUS_REJECTED) &&
        reply->operation_index + 1 < workload.operation_count)
        workload_truncate(&shrinker->smallest, reply->operation_index + 1);
    shrinker->expected = compute_expected_results(&shrinker->smallest);
    shrinker->differing_name_index =
        find_differing_name(shrinker->target, &shrinker->expected, sample);
    if (has_interval_elapsed(&shrinker->last_progress_ns, 1))
        show_progress(-1, "shrinking: %zu operations, %zu groups, %zu keys",
                      shrinker->smallest.operation_count, shrinker->smallest.group_count,
                      shrinker->smallest.key_count);
}

static bool has_time_remaining(const struct shrinker *shrinker) {
    return !is_interrupted() && get_time_ns() < shrinker->deadline_ns;
}

/* Tries a batch of chunks of `chunk_length` items that end at or before `*end_index`, and lowers
 * `*end_index`. Works backwards, so that a removal does not shift the untried chunks. Returns
 * whether a reduction was accepted. */
static bool try_reduction_batch(struct shrinker *shrinker, enum reduction_kind kind,
                                size_t chunk_length, size_t *end_index) {
    struct batch batch = {0};
    size_t chunk_start_indexes[MAX_BATCH_WORKLOAD_COUNT];
    for (size_t key_count = 0; *end_index > 0 && key_count < MAX_BATCH_KEY_COUNT &&
                               batch.count < MAX_BATCH_WORKLOAD_COUNT;) {
        const struct reduction reduction = {
            kind, *end_index > chunk_length ? *end_index - chunk_length : 0, *end_index};
        struct workload reduced_workload = apply_reduction(shrinker, reduction);
        chunk_start_indexes[batch.count] = reduction.first_index;
        *end_index = reduction.first_index;
        key_count += reduced_workload.key_count;
        if (can_run_workload(shrinker, &reduced_workload))
            LIST_ADD(batch, reduced_workload);
        else
            workload_free(&reduced_workload);
    }
    if (batch.count == 0)
        return false;
    struct sample sample = run_batch(shrinker->target, batch.items, batch.count, shrinker->passes);
    const size_t failing_index = sample.finished_count;
    const bool has_stopped = failing_index < batch.count && !is_interrupted();
    bool is_accepted = has_stopped && sample.reply.status == shrinker->status;
    if (is_accepted && failing_index > 0) { /* an earlier workload may have caused the failure */
        sample_free(&sample);
        sample = run_batch(shrinker->target, &batch.items[failing_index], 1, shrinker->passes);
        is_accepted = sample.reply.status == shrinker->status;
    }
    if (is_accepted) {
        accept_workload(shrinker, batch.items[failing_index], &sample);
        batch.items[failing_index] = (struct workload){0};
    }
    if (has_stopped)
        *end_index = chunk_start_indexes[failing_index];
    sample_free(&sample);
    batch_clear(&batch);
    return is_accepted;
}

/* Tries to remove each chunk of `chunk_length` items. Returns whether the workload shrank. */
static bool try_all_chunks(struct shrinker *shrinker, enum reduction_kind kind,
                           size_t chunk_length) {
    bool has_shrunk = false;
    size_t end_index = count_items(&shrinker->smallest, kind);
    while (end_index > 0 && has_time_remaining(shrinker)) {
        if (try_reduction_batch(shrinker, kind, chunk_length, &end_index))
            has_shrunk = true;
        const size_t remaining_count = count_items(&shrinker->smallest, kind);
        if (end_index > remaining_count)
            end_index = remaining_count;
    }
    return has_shrunk;
}

struct ranked_group {
    uint32_t rank, group_index;
};

static int compare_groups_by_rank(const void *left, const void *right) {
    const struct ranked_group *a = left, *b = right;
    if (a->rank == b->rank)
        return 0;
    return a->rank < b->rank ? -1 : 1;
}

/* Ranks each group by its breadth-first order from `start_group_index`, counting from 1.
 * Unreachable groups have rank 0. The caller frees the array. */
static struct ranked_group *rank_groups(const struct shrinker *shrinker,
                                        uint32_t start_group_index) {
    const struct workload *smallest = &shrinker->smallest;
    struct ranked_group *groups = allocate_array(smallest->group_count, sizeof *groups);
    uint32_t *queue = allocate_array(smallest->group_count, sizeof *queue);
    uint32_t tail_index = 0;
    queue[tail_index++] = start_group_index;
    groups[start_group_index] = (struct ranked_group){1, start_group_index};
    for (uint32_t head_index = 0; head_index < tail_index; head_index++) {
        const struct group *group = &smallest->groups[queue[head_index]];
        for (uint32_t key_index = get_deps_begin(group); key_index < get_deps_end(group);
             key_index++) {
            const uint32_t dep_group_index = find_defining_group(&shrinker->expected, key_index);
            if (dep_group_index != NO_INDEX && !groups[dep_group_index].rank) {
                queue[tail_index++] = dep_group_index;
                groups[dep_group_index] = (struct ranked_group){tail_index, dep_group_index};
            }
        }
    }
    free(queue);
    return groups;
}

/* Returns a copy whose emits keep only the groups that are reachable from `start_group_index` and
 * have at least `min_rank`, in order of rank. */
static struct workload compute_slice(const struct shrinker *shrinker, uint32_t start_group_index,
                                     uint32_t min_rank) {
    struct ranked_group *groups = rank_groups(shrinker, start_group_index);
    struct workload slice = {0};
    for (size_t i = 0; i < shrinker->smallest.operation_count; i++) {
        const struct operation *operation = &shrinker->smallest.operations[i];
        struct ranked_group *operation_groups = groups + operation->first_group;
        if (operation->kind != OPERATION_EMIT)
            *operation_groups = (struct ranked_group){min_rank, operation->first_group};
        qsort(operation_groups, operation->group_count, sizeof *operation_groups,
              compare_groups_by_rank);
        begin_operation(&slice, operation->kind, 0);
        for (size_t j = 0; j < operation->group_count; j++)
            if (operation_groups[j].rank >= min_rank)
                copy_group(shrinker, (struct reduction){.kind = REDUCTION_NONE}, nullptr,
                           &shrinker->smallest.groups[operation_groups[j].group_index], &slice);
        drop_emptied_operation(&slice, operation);
    }
    free(groups);
    return slice;
}

/* Takes ownership of `workload`, and accepts it if it reproduces the failure. Returns whether it
 * did. */
static bool try_workload(struct shrinker *shrinker, struct workload workload) {
    struct sample sample =
        can_run_workload(shrinker, &workload)
            ? run_workload_repeatedly(shrinker->target, &workload, shrinker->passes)
            : make_skipped_sample("");
    const bool is_accepted = sample.reply.status == shrinker->status;
    if (is_accepted)
        accept_workload(shrinker, workload, &sample);
    else
        workload_free(&workload);
    sample_free(&sample);
    return is_accepted;
}

/* Tries only the groups that the differing node reaches. If it reaches every group, tries all but
 * its own group, in case another node then differs. */
static bool try_slice(struct shrinker *shrinker) {
    const uint32_t generation_index =
        shrinker->differing_name_index == NO_INDEX
            ? NO_INDEX
            : shrinker->expected.generation_of_name[shrinker->differing_name_index];
    if (generation_index == NO_INDEX ||
        shrinker->expected.generations[generation_index].group_index == NO_INDEX)
        return false;
    struct workload slice =
        compute_slice(shrinker, shrinker->expected.generations[generation_index].group_index, 1);
    if (slice.group_count == shrinker->smallest.group_count) {
        workload_free(&slice);
        slice = compute_slice(shrinker,
                              shrinker->expected.generations[generation_index].group_index, 2);
    }
    return try_workload(shrinker, slice);
}

/* Returns whether the workload shrank. Tries every kind of reduction on large chunks before any on
 * small chunks, since those need more runs. */
static bool run_shrink_pass(struct shrinker *shrinker) {
    bool has_shrunk = false, is_finest = false;
    while (has_time_remaining(shrinker) && try_slice(shrinker))
        continue;
    for (size_t chunk_count = 2;
         !is_finest && chunk_count <= shrinker->max_chunk_count && has_time_remaining(shrinker);
         chunk_count *= 2) {
        const size_t previous_key_count = shrinker->smallest.key_count;
        is_finest = true;
        for (enum reduction_kind kind = REDUCTION_BYPASS; kind <= REDUCTION_KEYS; kind++) {
            const size_t item_count = count_items(&shrinker->smallest, kind);
            const bool is_new_chunk_length = chunk_count < 2 * item_count || chunk_count == 2;
            if (is_new_chunk_length &&
                try_all_chunks(shrinker, kind, (item_count + chunk_count - 1) / chunk_count))
                has_shrunk = true;
            if (chunk_count < item_count)
                is_finest = false;
        }
        if (shrinker->smallest.key_count < previous_key_count / 2)
            return true; /* restart with large chunks */
    }
    return has_shrunk;
}

static bool can_reproduce_with_keys(const struct shrinker *shrinker,
                                    const struct workload *workload, struct key_style style) {
    struct engine_under_test target = *shrinker->target;
    target.key_style = style;
    struct sample sample = run_workload_repeatedly(&target, workload, shrinker->passes);
    const bool is_reproduced = sample.reply.status == shrinker->status;
    sample_free(&sample);
    return is_reproduced;
}

/* Dense key numbers are easier to read, but a replay assigns them new addresses: by KEYS_HEAP when
 * timing, and by KEYS_SHARED when checking. The failure must reproduce with both. */
static bool can_reproduce_when_renumbered(const struct shrinker *shrinker) {
    const struct key_style current_style = shrinker->target->key_style;
    const bool is_shared = current_style.kind == KEYS_SHARED && !current_style.symbols &&
                           !has_addresses(&shrinker->smallest);
    struct workload copy = shrinker->smallest;
    copy.keys = compute_dense_keys(copy.keys, copy.key_count);
    const bool is_reproduced =
        can_reproduce_with_keys(shrinker, &copy, (struct key_style){.kind = KEYS_HEAP}) &&
        (is_shared ||
         can_reproduce_with_keys(shrinker, &copy, (struct key_style){.kind = KEYS_SHARED}));
    free(copy.keys);
    return is_reproduced;
}

void shrink_workload(const struct engine_under_test *target, struct workload *workload,
                     enum status status, unsigned passes, struct shrink_limits limits) {
    struct shrinker shrinker = {target,
                                *workload,
                                compute_expected_results(workload),
                                .differing_name_index = NO_INDEX,
                                .status = status,
                                .passes = passes,
                                .max_rejection_count = count_rejections(workload),
                                .max_chunk_count = limits.max_chunk_count,
                                .deadline_ns = limits.deadline_ns};
    struct symbols *symbols = workload->symbols;
    /* Run an unreduced copy first, to find a differing node. */
    try_workload(&shrinker, apply_reduction(&shrinker, (struct reduction){.kind = REDUCTION_NONE}));
    while (run_shrink_pass(&shrinker) && has_time_remaining(&shrinker))
        continue;
    expected_results_free(&shrinker.expected);
    shrinker.smallest.symbols = symbols;
    if (can_reproduce_when_renumbered(&shrinker))
        renumber_keys(&shrinker.smallest);
    else
        assign_addresses(&shrinker.smallest, target->key_style);
    *workload = shrinker.smallest;
}
