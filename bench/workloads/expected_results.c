/* Computes expected results in three passes: it assigns generations to keys, finds the operation at
 * which each group becomes ready, and propagates failures. */
#include "workloads/expected_results.h"

#include <stdlib.h>
#include <string.h>

struct checker {
    const struct workload *workload;
    struct expected_results expected;
    size_t generation_capacity;
    uint32_t *ready_operations;  /* by group; NO_INDEX if it reaches a node that is never emitted */
    uint32_t *failed_operations; /* by group; NO_INDEX if it has not failed */

    /* For each generation, a linked list of the dep keys that have referred to it so far. */
    uint32_t *first_dep_keys; /* by generation */
    uint32_t *next_dep_keys;  /* by key */
    uint32_t *group_of_key;

    uint32_t *failure_stack; /* failed generations whose dependents have yet to be failed */
    size_t failure_stack_size;
};

/* Returns an array in which every element is NO_INDEX. */
static uint32_t *allocate_indexes(size_t index_count) {
    uint32_t *indexes = reallocate_array(nullptr, index_count, sizeof *indexes);
    return memset(indexes, 0xff, index_count * sizeof *indexes);
}

static uint32_t begin_generation(struct checker *checker, uint32_t name_index) {
    struct expected_results *expected = &checker->expected;
    const uint32_t generation_index = (uint32_t)expected->generation_count++;
    expected->generations = grow_array(expected->generations, &checker->generation_capacity,
                                       expected->generation_count, sizeof *expected->generations);
    expected->generations[generation_index] = (struct generation){
        name_index, NO_INDEX, expected->generation_of_name[name_index], NO_INDEX, false, false};
    expected->generation_of_name[name_index] = generation_index;
    return generation_index;
}

/* Returns the current generation of the key's name, starting the first one if there is none. */
static uint32_t resolve_generation(struct checker *checker, uint32_t key_index) {
    struct expected_results *expected = &checker->expected;
    const uint32_t name_index = expected->name_of_key[key_index];
    const uint32_t generation_index = expected->generation_of_name[name_index];
    if (generation_index == NO_INDEX)
        return begin_generation(checker, name_index);
    if (expected->generations[generation_index].follows_forget)
        expected->needs_forget = true;
    return generation_index;
}

/* An open name stays in its generation, since pending groups may depend on that generation. */
static void assign_forget_generations(struct checker *checker, const struct group *group) {
    struct expected_results *expected = &checker->expected;
    for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group); key_index++) {
        const uint32_t name_index = expected->name_of_key[key_index];
        if (expected->generation_of_name[name_index] == NO_INDEX)
            continue;
        const struct generation *current_generation =
            &expected->generations[expected->generation_of_name[name_index]];
        if (current_generation->group_index == NO_INDEX && !current_generation->is_failed)
            continue;
        const uint32_t generation_index = begin_generation(checker, name_index);
        expected->generation_of_key[key_index] = generation_index;
        expected->generations[generation_index].follows_forget = true;
    }
}

/* A def or a fail of an emitted name always starts a new generation here. A later pass determines
 * whether the previous generation was still pending. */
static void assign_def_generations(struct checker *checker, uint32_t group_index, bool is_emit) {
    struct expected_results *expected = &checker->expected;
    const struct group *group = &checker->workload->groups[group_index];
    for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group); key_index++) {
        uint32_t generation_index = resolve_generation(checker, key_index);
        const struct generation current_generation = expected->generations[generation_index];
        if (current_generation.is_failed && !is_emit)
            continue;
        if (current_generation.is_failed || current_generation.group_index != NO_INDEX)
            generation_index = begin_generation(checker, expected->name_of_key[key_index]);
        expected->generations[generation_index].group_index = is_emit ? group_index : NO_INDEX;
        expected->generations[generation_index].is_failed = !is_emit;
        expected->generation_of_key[key_index] = generation_index;
    }
}

/* Assigns all defs before any dep, so that a dep refers to a generation that the same operation
 * starts. The deps of a group without defs have no effect. */
static void assign_generations(struct checker *checker, const struct operation *operation) {
    const uint32_t end_group = operation->first_group + operation->group_count;
    for (uint32_t i = operation->first_group; i < end_group; i++)
        assign_def_generations(checker, i, operation->kind == OPERATION_EMIT);
    for (uint32_t i = operation->first_group; i < end_group; i++) {
        const struct group *group = &checker->workload->groups[i];
        if (group->def_count == 0)
            continue;
        for (uint32_t key_index = get_deps_begin(group); key_index < get_deps_end(group);
             key_index++)
            checker->expected.generation_of_key[key_index] = resolve_generation(checker, key_index);
    }
}

struct search_frame {
    uint32_t group_index, key_index, preorder_index;
};

/* The state of Tarjan's algorithm. Its call stack is explicit, since a long chain of groups would
 * overflow the thread's stack. */
struct component_search {
    struct search_frame *frames;
    uint32_t *low_links;         /* by group; NO_INDEX until the group is visited */
    uint32_t *unassigned_groups; /* a stack of the visited groups that have no component yet */
    uint32_t frame_count, unassigned_count, visited_count;
};

static void visit_group(struct checker *checker, struct component_search *search,
                        uint32_t group_index) {
    const struct group *group = &checker->workload->groups[group_index];
    const uint32_t preorder_index = search->visited_count++;
    search->low_links[group_index] = preorder_index;
    search->frames[search->frame_count++] =
        (struct search_frame){group_index, get_deps_begin(group), preorder_index};
    search->unassigned_groups[search->unassigned_count++] = group_index;
    checker->ready_operations[group_index] = group->operation_index;
}

/* Descends into the next unvisited dependence of the top frame, or pops the frame if none is
 * left. */
static void advance_search(struct checker *checker, struct component_search *search) {
    struct search_frame *frame = &search->frames[search->frame_count - 1];
    const uint32_t group_index = frame->group_index;
    const struct group *group = &checker->workload->groups[group_index];
    uint32_t *const components = checker->expected.component_of_group;
    uint32_t *const ready_operations = checker->ready_operations;
    uint32_t *const low_links = search->low_links;
    for (; group->def_count > 0 && frame->key_index < get_deps_end(group); frame->key_index++) {
        const uint32_t target_group = find_defining_group(&checker->expected, frame->key_index);
        if (target_group == NO_INDEX) {
            ready_operations[group_index] = NO_INDEX;
            continue;
        }
        if (low_links[target_group] == NO_INDEX) {
            visit_group(checker, search, target_group);
            return; /* the frame resumes at the same key, to merge the results of target_group */
        }
        if (ready_operations[target_group] > ready_operations[group_index])
            ready_operations[group_index] = ready_operations[target_group];
        if (components[target_group] == NO_INDEX &&
            low_links[target_group] < low_links[group_index])
            low_links[group_index] = low_links[target_group];
    }
    while (low_links[group_index] == frame->preorder_index && components[group_index] == NO_INDEX) {
        const uint32_t member_group = search->unassigned_groups[--search->unassigned_count];
        components[member_group] = group_index;
        ready_operations[member_group] = ready_operations[group_index];
    }
    search->frame_count--;
}

static void find_ready_operations(struct checker *checker) {
    const size_t group_count = checker->workload->group_count;
    struct component_search search = {.frames = allocate_array(group_count, sizeof *search.frames),
                                      .low_links = allocate_indexes(group_count),
                                      .unassigned_groups = allocate_indexes(group_count)};
    for (uint32_t i = 0; i < group_count; i++) {
        if (search.low_links[i] == NO_INDEX)
            visit_group(checker, &search, i);
        while (search.frame_count > 0)
            advance_search(checker, &search);
    }
    free(search.frames);
    free(search.low_links);
    free(search.unassigned_groups);
}

static bool is_pending(const struct checker *checker, uint32_t group_index,
                       uint32_t operation_index) {
    return group_index != NO_INDEX && checker->failed_operations[group_index] == NO_INDEX &&
           checker->ready_operations[group_index] >= operation_index;
}

static void fail_generation(struct checker *checker, uint32_t generation_index,
                            uint32_t operation_index) {
    checker->expected.generations[generation_index].is_failed = true;
    checker->expected.generations[generation_index].settling_operation = operation_index;
    checker->failure_stack[checker->failure_stack_size++] = generation_index;
}

static void fail_group(struct checker *checker, uint32_t group_index, uint32_t operation_index) {
    const struct group *group = &checker->workload->groups[group_index];
    if (checker->failed_operations[group_index] != NO_INDEX)
        return;
    checker->failed_operations[group_index] = operation_index;
    for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group); key_index++)
        fail_generation(checker, checker->expected.generation_of_key[key_index], operation_index);
}

/* If the previous generation of a name was emitted and has failed, the generation that this fail
 * started is a placeholder: it is failed, but no operation reports it. */
static void simulate_fail(struct checker *checker, const struct group *group,
                          uint32_t operation_index) {
    struct expected_results *expected = &checker->expected;
    for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group); key_index++) {
        const uint32_t generation_index = expected->generation_of_key[key_index];
        if (generation_index == NO_INDEX)
            continue;
        struct generation *generation = &expected->generations[generation_index];
        uint32_t previous_group = NO_INDEX;
        if (!generation->follows_forget && generation->previous_generation != NO_INDEX)
            previous_group = expected->generations[generation->previous_generation].group_index;
        if (is_pending(checker, previous_group, operation_index)) {
            expected->has_pending_fail = true;
            fail_group(checker, previous_group, operation_index);
        }
        generation->is_failed = true;
        if (previous_group == NO_INDEX || checker->failed_operations[previous_group] == NO_INDEX)
            fail_generation(checker, generation_index, operation_index);
    }
}

/* Records the workload's first emit or forget of a pending node in `invalid_key`. */
static void validate_defs(struct checker *checker, const struct group *group,
                          uint32_t operation_index) {
    struct expected_results *expected = &checker->expected;
    if (expected->invalid_key != NO_INDEX)
        return;
    for (uint32_t key_index = group->first_key; key_index < get_deps_begin(group); key_index++) {
        const uint32_t generation_index = expected->generation_of_key[key_index];
        if (generation_index == NO_INDEX)
            continue;
        const uint32_t previous_generation =
            expected->generations[generation_index].previous_generation;
        if (previous_generation == NO_INDEX)
            continue;
        const uint32_t previous_group = expected->generations[previous_generation].group_index;
        if (is_pending(checker, previous_group, operation_index)) {
            expected->invalid_key = key_index;
            expected->invalid_operation = operation_index;
            expected->is_defined_twice =
                checker->workload->groups[previous_group].operation_index == operation_index;
            return;
        }
    }
}

/* Links each dep of the group into its generation's list, and fails the group if a dep has
 * failed. */
static void link_deps(struct checker *checker, uint32_t group_index, uint32_t operation_index) {
    const struct group *group = &checker->workload->groups[group_index];
    if (group->def_count == 0)
        return;
    for (uint32_t key_index = get_deps_begin(group); key_index < get_deps_end(group); key_index++) {
        const uint32_t generation_index = checker->expected.generation_of_key[key_index];
        checker->group_of_key[key_index] = group_index;
        checker->next_dep_keys[key_index] = checker->first_dep_keys[generation_index];
        checker->first_dep_keys[generation_index] = key_index;
        if (checker->expected.generations[generation_index].is_failed)
            fail_group(checker, group_index, operation_index);
    }
}

/* Validates one operation, and propagates the failures that it causes. */
static void simulate_operation(struct checker *checker, uint32_t operation_index, bool has_fail) {
    const struct operation *operation = &checker->workload->operations[operation_index];
    const uint32_t end_group = operation->first_group + operation->group_count;
    if (operation->expects_rejection)
        return;
    for (uint32_t i = operation->first_group; i < end_group; i++) {
        if (operation->kind == OPERATION_FAIL)
            simulate_fail(checker, &checker->workload->groups[i], operation_index);
        else
            validate_defs(checker, &checker->workload->groups[i], operation_index);
    }
    if (!has_fail)
        return;
    for (uint32_t i = operation->first_group; i < end_group; i++)
        link_deps(checker, i, operation_index);
    while (checker->failure_stack_size > 0) {
        const uint32_t generation_index = checker->failure_stack[--checker->failure_stack_size];
        for (uint32_t key_index = checker->first_dep_keys[generation_index]; key_index != NO_INDEX;
             key_index = checker->next_dep_keys[key_index])
            fail_group(checker, checker->group_of_key[key_index], operation_index);
    }
}

static void simulate_operations(struct checker *checker, bool has_fail) {
    const size_t key_count = has_fail ? checker->workload->key_count : 0;
    const size_t generation_count = has_fail ? checker->expected.generation_count : 0;
    /* The simulation sets `is_failed` again when it reaches the operation that causes the failure.
     */
    for (size_t i = 0; i < generation_count; i++)
        checker->expected.generations[i].is_failed = false;
    checker->first_dep_keys = allocate_indexes(generation_count);
    checker->failure_stack = allocate_indexes(generation_count);
    checker->next_dep_keys = allocate_indexes(key_count);
    checker->group_of_key = allocate_indexes(key_count);
    for (uint32_t i = 0; i < checker->workload->operation_count; i++)
        simulate_operation(checker, i, has_fail);
    free(checker->first_dep_keys);
    free(checker->failure_stack);
    free(checker->next_dep_keys);
    free(checker->group_of_key);
}

struct expected_results compute_expected_results(const struct workload *workload) {
    struct checker checker = {
        .workload = workload,
        .expected = {.name_of_key = allocate_indexes(workload->key_count),
                     .generation_of_key = allocate_indexes(workload->key_count),
                     .component_of_group = allocate_indexes(workload->group_count),
                     .invalid_key = NO_INDEX},
        .ready_operations = allocate_indexes(workload->group_count),
        .failed_operations = allocate_indexes(workload->group_count)};
    struct expected_results *expected = &checker.expected;
    for (size_t i = 0; i < workload->key_count; i++)
        expected->name_of_key[i] = key_table_intern(&expected->names, workload->keys[i]);
    expected->generation_of_name = allocate_indexes(expected->names.count);
    bool has_fail = false;
    for (size_t i = 0; i < workload->operation_count; i++) {
        const struct operation *operation = &workload->operations[i];
        if (operation->kind == OPERATION_FAIL)
            has_fail = true;
        if (operation->kind == OPERATION_FORGET) {
            expected->has_forget = true;
            if (operation->expects_rejection)
                expected->needs_forget = true;
            else
                assign_forget_generations(&checker, &workload->groups[operation->first_group]);
        } else if (!operation->expects_rejection) {
            assign_generations(&checker, operation);
        }
    }
    find_ready_operations(&checker);
    simulate_operations(&checker, has_fail);
    FOR_EACH_IN_ARRAY (generation, expected->generations, expected->generation_count)
        if (generation->group_index != NO_INDEX && !generation->is_failed)
            generation->settling_operation = checker.ready_operations[generation->group_index];
    free(checker.ready_operations);
    free(checker.failed_operations);
    return checker.expected;
}

struct expected_results mark_rejected_operations(struct workload *workload,
                                                 size_t max_rejection_count) {
    for (size_t rejection_count = count_rejections(workload);; rejection_count++) {
        struct expected_results expected = compute_expected_results(workload);
        if (expected.invalid_key == NO_INDEX || rejection_count >= max_rejection_count)
            return expected;
        workload->operations[expected.invalid_operation].expects_rejection = true;
        expected_results_free(&expected);
    }
}

wg_state get_expected_state(const struct workload *workload,
                            const struct expected_results *expected, uint32_t generation_index,
                            uint32_t operation_index) {
    if (generation_index == NO_INDEX)
        return WG_OPEN;
    const struct generation *generation = &expected->generations[generation_index];
    /* A placeholder, as simulate_fail describes. */
    if (generation->is_failed && generation->settling_operation == NO_INDEX)
        return WG_FAILED;
    if (generation->settling_operation <= operation_index)
        return generation->is_failed ? WG_FAILED : WG_READY;
    const bool is_emitted =
        generation->group_index != NO_INDEX &&
        workload->groups[generation->group_index].operation_index <= operation_index;
    return is_emitted ? WG_PENDING : WG_OPEN;
}

void expected_results_free(struct expected_results *expected) {
    key_table_free(&expected->names);
    free(expected->name_of_key);
    free(expected->generation_of_key);
    free(expected->generation_of_name);
    free(expected->generations);
    free(expected->component_of_group);
}
