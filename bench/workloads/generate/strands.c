/* Generates the workload of a recipe. In each round a strand emits its nodes, which depend on each
 * other and on guards, applies its ending, and optionally forgets the nodes. Each operation gets a
 * timestamp, and the strands' operations are merged in timestamp order. */
#include "workloads/generate/recipe.h"

#include "support/random.h"

#include <math.h>
#include <stdlib.h>

/* A round is divided into this many time slots. */
static constexpr double ROUND_SLOT_COUNT = 8;

/* Each value is the first time slot of a stage. */
enum round_stage : unsigned {
    STAGE_SETUP = 0,
    STAGE_EMIT = 2,
    STAGE_NESTED = 4, /* reserved for a following strand with TIMING_NESTED */
    STAGE_ENDING = 5,
    STAGE_FORGET = 7
};

struct strand {
    const uint8_t *options; /* indexed by recipe_option */
    const struct strand *previous_strand;
    uint32_t strand_index, round_count, round_index;
    uint32_t node_count, name_count; /* per round; the names from `node_count` on are guards */
    uint32_t names_per_container;
    bool settles_all_nodes; /* no node is pending after its round, so node names can be reused */
    double start_time, duration;
    uint64_t random_state;
    size_t *last_group_of_name; /* the 1-based index of the last group that has each name */
    struct workload workload;
    LIST(double) timestamps; /* by operation */
};

static uint32_t clamp_to_positive(uint32_t value) {
    return value > 0 ? value : 1;
}

static uint32_t evaluate_quantity(enum quantity quantity, uint32_t total_count) {
    const uint32_t counts[] = {[QUANTITY_ONE] = 1,
                               [QUANTITY_FOUR] = 4,
                               [QUANTITY_SQUARE_ROOT] = (uint32_t)sqrt(total_count),
                               [QUANTITY_ALL] = total_count};
    return clamp_to_positive(counts[quantity]);
}

static wg_key make_key(const struct strand *strand, uint32_t round_index, uint32_t name_index) {
    const bool is_guard = name_index >= strand->node_count;
    const bool is_reused = strand->options[OPTION_REUSE] && (strand->settles_all_nodes || is_guard);
    const uint64_t id = (is_reused ? 0 : (uint64_t)round_index * strand->name_count) + name_index;
    const uint64_t element =
        strand->options[OPTION_SAME_NAMES] ? id % strand->names_per_container : id;
    return (wg_key){strand->options[OPTION_CONTAINERS] ? id / strand->names_per_container : 0,
                    element * MAX_STRANDS + strand->strand_index};
}

/* `stage_fraction`, from 0 to 1, is the position of the operation within `stage`. */
static void begin_timed_operation(struct strand *strand, enum operation_kind kind,
                                  enum round_stage stage, double stage_fraction) {
    struct workload *workload = &strand->workload;
    begin_operation(workload, kind, 0);
    workload->operations[workload->operation_count - 1].queries_states =
        strand->options[OPTION_QUERY];
    const double slot_position = (double)stage + stage_fraction * (stage == STAGE_FORGET ? 1 : 2);
    const double round_position = strand->round_index + slot_position / ROUND_SLOT_COUNT;
    LIST_ADD(strand->timestamps,
             strand->start_time + strand->duration * round_position / strand->round_count);
}

static void add_def(struct strand *strand, uint32_t name_index) {
    const wg_key key = make_key(strand, strand->round_index, name_index);
    strand->last_group_of_name[name_index] = strand->workload.group_count;
    add_defs(&strand->workload, &key, 1);
}

/* Adds a dependence on a node or a guard, unless the current group already has that name. */
static void add_dep(struct strand *strand, uint32_t name_index) {
    if (strand->last_group_of_name[name_index] == strand->workload.group_count)
        return;
    const wg_key key = make_key(strand, strand->round_index, name_index);
    strand->last_group_of_name[name_index] = strand->workload.group_count;
    add_deps(&strand->workload, &key, 1);
}

/* Does nothing if `node_index` is out of range. */
static void add_node_dep(struct strand *strand, uint32_t node_index) {
    if (node_index < strand->node_count)
        add_dep(strand, node_index);
}

/* Adds dependences on 3 random nodes among the `range_size` nodes from `first_node`. */
static void add_random_deps(struct strand *strand, uint32_t first_node, uint32_t range_size) {
    for (int i = 0; i < 3; i++)
        add_node_dep(strand, first_node + generate_random_below(&strand->random_state, range_size));
}

static void add_pattern_deps(struct strand *strand, uint32_t node_index) {
    const enum strand_pattern pattern = strand->options[OPTION_PATTERN];
    const uint32_t node_count = strand->node_count;
    switch (pattern) {
    case PATTERN_INDEPENDENT:
        break;
    case PATTERN_CHAIN:
        add_node_dep(strand, node_index + 1);
        break;
    case PATTERN_FAN_IN:
    case PATTERN_STAR:
        if (node_index == 0)
            for (uint32_t i = 1; i < node_count; i++)
                add_node_dep(strand, i);
        else if (pattern == PATTERN_STAR)
            add_node_dep(strand, 0);
        break;
    case PATTERN_FAN_OUT:
        add_node_dep(strand, node_count - 1);
        break;
    case PATTERN_TREE:
        add_node_dep(strand, 2 * node_index + 1);
        add_node_dep(strand, 2 * node_index + 2);
        break;
    case PATTERN_RING:
        add_node_dep(strand, (node_index + 1) % node_count);
        break;
    case PATTERN_BIDIRECTIONAL:
        add_node_dep(strand, node_index + 1);
        if (node_index > 0)
            add_node_dep(strand, node_index - 1);
        break;
    case PATTERN_RANDOM_LAYERS: {
        const uint32_t layer_width = evaluate_quantity(QUANTITY_SQUARE_ROOT, node_count);
        add_random_deps(strand, (node_index / layer_width + 1) * layer_width, layer_width);
        break;
    }
    case PATTERN_RANDOM_LOCAL:
        add_random_deps(strand, node_index + 1, 8);
        break;
    case PATTERN_RANDOM_GLOBAL:
        add_random_deps(strand, 0, node_count);
        break;
    }
}

/* A dependence that all nodes share is added once per group, when `is_first_def`. */
static void add_cross_link_dep(struct strand *strand, uint32_t node_index, bool is_first_def) {
    const enum strand_cross_link cross_link = strand->options[OPTION_CROSS_LINK];
    const struct strand *target_strand = strand->previous_strand;
    const bool is_linked =
        cross_link == CROSS_LINK_PAIRWISE || (cross_link == CROSS_LINK_ALL_NODES && is_first_def) ||
        (cross_link == CROSS_LINK_LAST_NODE && node_index + 1 == strand->node_count);
    if (!is_linked || target_strand == strand)
        return;
    uint32_t target_index = 0; /* among the nodes of all rounds of `target_strand` */
    if (cross_link == CROSS_LINK_PAIRWISE)
        target_index = strand->round_index * strand->node_count + node_index;
    const uint32_t target_round = target_index / target_strand->node_count;
    if (target_round < target_strand->round_count) {
        const wg_key key =
            make_key(target_strand, target_round, target_index % target_strand->node_count);
        add_deps(&strand->workload, &key, 1);
    }
}

static void add_guard_deps(struct strand *strand, uint32_t node_index, bool is_first_def) {
    const enum strand_guards guards = strand->options[OPTION_GUARDS];
    const bool is_last_node = node_index + 1 == strand->node_count;
    const bool needs_all_guards = guards == GUARDS_LAST_NODE ? is_last_node : is_first_def;
    if (guards == GUARDS_PER_NODE)
        add_dep(strand, strand->node_count + node_index);
    else if (needs_all_guards)
        for (uint32_t i = strand->node_count; i < strand->name_count; i++)
            add_dep(strand, i);
}

/* Returns the indexes below `index_count` in `order`. The caller frees the array. */
static uint32_t *generate_indexes(struct strand *strand, enum call_order order,
                                  uint32_t index_count) {
    if (order == ORDER_SHUFFLED)
        return generate_permutation(&strand->random_state, index_count);
    uint32_t *indexes = allocate_array(index_count, sizeof *indexes);
    for (uint32_t i = 0; i < index_count; i++)
        indexes[i] = order == ORDER_REVERSE ? index_count - 1 - i : i;
    return indexes;
}

static void emit_nodes(struct strand *strand) {
    const uint32_t node_count = strand->node_count;
    const uint32_t defs_per_group = evaluate_quantity(strand->options[OPTION_DEFS], node_count);
    const uint32_t group_count = (node_count + defs_per_group - 1) / defs_per_group;
    const uint32_t groups_per_emit = evaluate_quantity(strand->options[OPTION_BATCH], group_count);
    uint32_t *group_indexes = generate_indexes(strand, strand->options[OPTION_ORDER], group_count);
    for (uint32_t i = 0; i < group_count; i++) {
        const uint32_t first_node = group_indexes[i] * defs_per_group;
        uint32_t end_node = first_node + defs_per_group;
        if (end_node > node_count)
            end_node = node_count;
        if (i % groups_per_emit == 0)
            begin_timed_operation(strand, OPERATION_EMIT, STAGE_EMIT, (double)i / group_count);
        begin_group(&strand->workload);
        for (uint32_t node_index = first_node; node_index < end_node; node_index++)
            add_def(strand, node_index);
        for (uint32_t node_index = first_node; node_index < end_node; node_index++) {
            add_pattern_deps(strand, node_index);
            add_cross_link_dep(strand, node_index, node_index == first_node);
            add_guard_deps(strand, node_index, node_index == first_node);
        }
    }
    free(group_indexes);
}

/* Emits, fails or forgets the names in [first_name, end_name). Under ENDING_FAIL_HALF_OF_GUARDS
 * every second call of the ending is a fail, and ORDER_BATCHED makes two calls instead of one. */
static void add_range_operations(struct strand *strand, enum operation_kind kind,
                                 enum round_stage stage, enum call_order order, uint32_t first_name,
                                 uint32_t end_name) {
    const uint32_t name_count = end_name - first_name;
    const bool fails_half =
        stage == STAGE_ENDING && strand->options[OPTION_ENDING] == ENDING_FAIL_HALF_OF_GUARDS;
    uint32_t *name_offsets = generate_indexes(strand, order, name_count);
    for (uint32_t i = 0; i < name_count; i++) {
        uint32_t call_index = i;
        if (order == ORDER_BATCHED)
            call_index = fails_half && i >= name_count / 2 ? 1 : 0;
        const bool is_failed = fails_half && (call_index + strand->round_index) % 2 == 1;
        const enum operation_kind call_kind = is_failed ? OPERATION_FAIL : kind;
        const bool starts_call =
            order != ORDER_BATCHED || i == 0 || (fails_half && i == name_count / 2);
        if (starts_call)
            begin_timed_operation(strand, call_kind, stage, (double)i / name_count);
        if (starts_call || call_kind == OPERATION_EMIT)
            begin_group(&strand->workload);
        add_def(strand, first_name + name_offsets[i]);
    }
    free(name_offsets);
}

static void generate_round(struct strand *strand) {
    const enum strand_ending ending = strand->options[OPTION_ENDING];
    const enum call_order release_order = strand->options[OPTION_RELEASE_ORDER];
    const enum strand_forget forget_mode = strand->options[OPTION_FORGET];
    const uint32_t node_count = strand->node_count, name_count = strand->name_count;
    const bool fails_guards = ending == ENDING_FAIL_GUARDS || ending == ENDING_FAIL_GUARDS_FIRST;
    const bool settles_guards_first =
        ending == ENDING_EMIT_GUARDS_FIRST || ending == ENDING_FAIL_GUARDS_FIRST;
    const enum operation_kind guard_kind = fails_guards ? OPERATION_FAIL : OPERATION_EMIT;

    if (settles_guards_first)
        add_range_operations(strand, guard_kind, STAGE_SETUP, release_order, node_count,
                             name_count);
    emit_nodes(strand);
    if (ending == ENDING_FAIL_NODES)
        add_range_operations(strand, OPERATION_FAIL, STAGE_ENDING, release_order, 0, node_count);
    else if (ending != ENDING_STAY_PENDING && !settles_guards_first)
        add_range_operations(strand, guard_kind, STAGE_ENDING, release_order, node_count,
                             name_count);
    if (forget_mode != FORGET_NONE)
        add_range_operations(strand, OPERATION_FORGET, STAGE_FORGET,
                             forget_mode == FORGET_BATCHED ? ORDER_BATCHED : ORDER_FORWARD,
                             strand->settles_all_nodes ? 0 : node_count, name_count);
}

static uint32_t compute_round_count(const struct strand *strand, uint32_t strand_size) {
    const enum quantity round_quantity = strand->options[OPTION_ROUNDS];
    const uint32_t min_round_size = strand->options[OPTION_GUARDS] == GUARDS_SHARED ? 32 : 6;
    if (round_quantity == QUANTITY_ONE)
        return strand->options[OPTION_REUSE] ? 2 : 1;
    if (round_quantity == QUANTITY_ALL)
        return clamp_to_positive(strand_size / min_round_size);
    return evaluate_quantity(round_quantity, strand_size);
}

/* Shared guards lengthen every dependence list, so a strand that has them gets fewer nodes. */
static void set_name_counts(struct strand *strand, uint32_t round_size) {
    const enum strand_guards guards = strand->options[OPTION_GUARDS];
    uint32_t node_count = round_size, guard_count = 1;
    if (guards == GUARDS_PER_NODE) {
        node_count = round_size / 2;
        guard_count = clamp_to_positive(node_count);
    } else if (guards == GUARDS_SHARED) {
        node_count = round_size / 4;
        guard_count = 16;
    } else if (guards == GUARDS_MANY_SHARED) {
        node_count = 2 * evaluate_quantity(QUANTITY_SQUARE_ROOT, round_size);
        guard_count = node_count;
    }
    strand->node_count = clamp_to_positive(node_count);
    strand->name_count = strand->node_count + guard_count;
}

static bool can_settle_all_nodes(const struct strand *strand) {
    const struct strand *previous_strand = strand->previous_strand;
    const enum strand_ending ending = strand->options[OPTION_ENDING];
    if (ending == ENDING_FAIL_NODES)
        return true;
    if (ending == ENDING_STAY_PENDING)
        return false;
    if (strand->options[OPTION_CROSS_LINK] == CROSS_LINK_NONE || previous_strand == strand)
        return true;
    /* The targets of the cross links must have settled earlier, and must not have been forgotten.
     */
    return strand->strand_index > 0 && strand->options[OPTION_TIMING] == TIMING_SEQUENTIAL &&
           previous_strand->settles_all_nodes &&
           previous_strand->options[OPTION_FORGET] == FORGET_NONE;
}

static void schedule_strand(struct strand *strand) {
    const struct strand *previous_strand = strand->previous_strand;
    const enum strand_timing timing = strand->options[OPTION_TIMING];
    if (strand->strand_index == 0 || timing == TIMING_SEQUENTIAL) {
        strand->start_time = strand->strand_index;
        strand->duration = 1;
    } else if (timing == TIMING_NESTED) {
        /* The strand runs within STAGE_NESTED of the previous strand's last round. */
        const double slot_duration =
            previous_strand->duration / previous_strand->round_count / ROUND_SLOT_COUNT;
        const double start_slot =
            (previous_strand->round_count - 1.0) * ROUND_SLOT_COUNT + (double)STAGE_NESTED;
        strand->start_time = previous_strand->start_time + slot_duration * start_slot;
        strand->duration = slot_duration;
    } else {
        strand->start_time = previous_strand->start_time;
        strand->duration = previous_strand->duration;
    }
}

static void configure_strand(struct strand *strand, uint32_t strand_size) {
    strand->round_count = compute_round_count(strand, strand_size);
    set_name_counts(strand, strand_size / strand->round_count);
    strand->settles_all_nodes = can_settle_all_nodes(strand);
    const bool reuses_all_names = strand->options[OPTION_REUSE] && strand->settles_all_nodes;
    const uint32_t total_name_count =
        strand->name_count * (reuses_all_names ? 1 : strand->round_count);
    const uint32_t container_count =
        evaluate_quantity(strand->options[OPTION_CONTAINERS], total_name_count);
    strand->names_per_container = (total_name_count + container_count - 1) / container_count;
    schedule_strand(strand);
}

static void copy_operation(struct workload *destination, const struct workload *source,
                           size_t operation_index) {
    const struct operation *operation = &source->operations[operation_index];
    begin_operation(destination, operation->kind, 0);
    destination->operations[destination->operation_count - 1].queries_states =
        operation->queries_states;
    for (uint32_t i = 0; i < operation->group_count; i++) {
        const struct group *group = &source->groups[operation->first_group + i];
        begin_group(destination);
        add_defs(destination, source->keys + group->first_key, group->def_count);
        add_deps(destination, source->keys + get_deps_begin(group), group->dep_count);
    }
}

/* Each strand's timestamps must end with INFINITY. Ties go to the strand with the lower index. */
static struct workload merge_strands(const struct strand *strands, size_t strand_count) {
    struct workload merged_workload = {0};
    size_t next_operations[MAX_STRANDS] = {0};
    while (strand_count > 0) {
        size_t earliest_index = 0;
        for (size_t i = 1; i < strand_count; i++)
            if (strands[i].timestamps.items[next_operations[i]] <
                strands[earliest_index].timestamps.items[next_operations[earliest_index]])
                earliest_index = i;
        const struct workload *source = &strands[earliest_index].workload;
        if (next_operations[earliest_index] == source->operation_count)
            break;
        copy_operation(&merged_workload, source, next_operations[earliest_index]++);
    }
    return merged_workload;
}

struct workload generate_from_recipe(const struct recipe *recipe, uint32_t size, uint64_t seed) {
    const uint32_t strand_count = (uint32_t)recipe->strand_count;
    struct strand strands[MAX_STRANDS] = {};
    for (uint32_t i = 0; i < strand_count; i++) {
        strands[i] =
            (struct strand){.options = recipe->strands[i],
                            .previous_strand = &strands[(i + strand_count - 1) % strand_count],
                            .strand_index = i,
                            .random_state = seed};
        configure_strand(&strands[i], size / strand_count);
    }
    for (struct strand *strand = strands; strand < strands + strand_count; strand++) {
        strand->last_group_of_name =
            allocate_array(strand->name_count, sizeof *strand->last_group_of_name);
        for (; strand->round_index < strand->round_count; strand->round_index++)
            generate_round(strand);
        LIST_ADD(strand->timestamps, INFINITY);
        free(strand->last_group_of_name);
    }
    const struct workload workload = merge_strands(strands, strand_count);
    for (struct strand *strand = strands; strand < strands + strand_count; strand++) {
        workload_free(&strand->workload);
        free(strand->timestamps.items);
    }
    return workload;
}
