/* Writes a small trace as a test for the fixture in LLVM's WaitingOnGraphTest.cpp. */
#include "report/reproducer/unit_test.h"

#include "workloads/formats/trace_listing.h"

#include <inttypes.h>
#include <stdlib.h>

/* Writes a ContainerElementsMap expression, with the keys grouped by container. */
static void write_key_set(FILE *file, const struct expected_results *expected,
                          const uint32_t *name_indexes, size_t name_count) {
    const wg_key *keys = expected->names.keys;
    bool *is_written = allocate_array(name_count, sizeof *is_written);
    fputs("ContainerElementsMap(", file);
    for (size_t i = 0; i < name_count; i++) {
        if (is_written[i])
            continue;
        const uint64_t container = keys[name_indexes[i]].container;
        fprintf(file, "%s{%" PRIu64 ", {", i > 0 ? ", " : "{", container);
        for (size_t j = i; j < name_count; j++) {
            if (keys[name_indexes[j]].container != container)
                continue;
            fprintf(file, "%s%" PRIu64, j > i ? ", " : "", keys[name_indexes[j]].element);
            is_written[j] = true;
        }
        fputs("}}", file);
    }
    fputs(name_count > 0 ? "})" : ")", file);
    free(is_written);
}

/* Returns the fixture's set, "Ready" or "Failed", from which `operation` must erase the key at
 * `key_index`, or null if there is nothing to erase. */
static const char *find_stale_set(const struct expected_results *expected,
                                  const struct operation *operation, uint32_t key_index) {
    const uint32_t generation_index = expected->generation_of_key[key_index];
    if (generation_index == NO_INDEX)
        return nullptr;
    const struct generation *generation = &expected->generations[generation_index];
    if (generation->previous_generation == NO_INDEX ||
        (generation->follows_forget && operation->kind != OPERATION_FORGET))
        return nullptr;
    if (!expected->generations[generation->previous_generation].is_failed)
        return "Ready";
    return operation->kind == OPERATION_FAIL ? nullptr : "Failed";
}

/* The fixture's Ready and Failed sets model ORC's symbol table, which removes a symbol before it
 * is defined again. */
static void write_erasures(FILE *file, const struct workload *workload,
                           const struct expected_results *expected,
                           const struct operation *operation) {
    FOR_EACH_IN_ARRAY (group, &workload->groups[operation->first_group], operation->group_count) {
        for (uint32_t i = group->first_key; i < get_deps_begin(group); i++) {
            const char *set_name = find_stale_set(expected, operation, i);
            if (set_name)
                fprintf(file, "    %s[%" PRIu64 "].erase(%" PRIu64 ");\n", set_name,
                        workload->keys[i].container, workload->keys[i].element);
        }
    }
}

/* Asserts that `actual_expression` has the keys of `names`. Frees `names`. */
static void write_expectation(FILE *file, const struct expected_results *expected,
                              const char *actual_expression, struct name_list names) {
    fprintf(file, "    EXPECT_EQ(%s, ", actual_expression);
    write_key_set(file, expected, names.items, names.count);
    fputs(");\n", file);
    free(names.items);
}

/* Writes the call that emits the test's variable SNs, and the assertions on its result. */
static void write_emit_call(FILE *file, const struct expected_results *expected,
                            uint32_t operation_index) {
    fputs("    auto ER = emit(TestGraph::simplify(std::move(SNs)));\n", file);
    write_expectation(file, expected, "collapseDefs(ER.Ready, false)",
                      collect_expected_changes(expected, operation_index, false));
    write_expectation(file, expected, "collapseDefs(ER.Failed, false)",
                      collect_expected_changes(expected, operation_index, true));
}

static void write_emit_operation(FILE *file, const struct workload *workload,
                                 const struct expected_results *expected,
                                 uint32_t operation_index) {
    const struct operation *operation = &workload->operations[operation_index];
    fputs("    std::vector<std::unique_ptr<SuperNode>> SNs;\n", file);
    FOR_EACH_IN_ARRAY (group, &workload->groups[operation->first_group], operation->group_count) {
        if (group->def_count == 0)
            continue;
        fputs("    SNs.push_back(std::make_unique<SuperNode>(", file);
        write_key_set(file, expected, expected->name_of_key + group->first_key, group->def_count);
        fputs(", ", file);
        write_key_set(file, expected, expected->name_of_key + get_deps_begin(group),
                      group->dep_count);
        fputs("));\n", file);
    }
    write_emit_call(file, expected, operation_index);
}

/* Does not preserve the order of `names`. */
static void remove_name(struct name_list *names, uint32_t name_index) {
    for (size_t i = names->count; i-- > 0;) {
        if (names->items[i] == name_index) {
            names->count--;
            names->items[i] = names->items[names->count];
        }
    }
}

/* The result of LLVM's fail() has only the dependents, without the nodes that were passed in. */
static void write_fail_operation(FILE *file, const struct workload *workload,
                                 const struct expected_results *expected,
                                 uint32_t operation_index) {
    const struct group *group =
        &workload->groups[workload->operations[operation_index].first_group];
    struct name_list dependents = collect_expected_changes(expected, operation_index, true);
    for (uint32_t i = group->first_key; i < get_deps_begin(group); i++)
        remove_name(&dependents, expected->name_of_key[i]);
    fputs("    auto Named = ", file);
    write_key_set(file, expected, expected->name_of_key + group->first_key, group->def_count);
    fputs(";\n    auto SNs = G.fail(Named);\n    auto Others = collapseDefs(SNs, false);\n", file);
    write_expectation(file, expected, "Others", dependents);
    fputs("    Failed = merge(merge(std::move(Failed), Named), Others);\n", file);
}

/* Tests that the nodes of the trace's final forget are open. LLVM's graph has no state query, so
 * the test emits a new dependent of each node, and asserts that it is neither ready nor failed. */
static void write_open_state_probes(FILE *file, const struct workload *workload,
                                    const struct expected_results *expected) {
    const struct group *group = &workload->groups[workload->group_count - 1];
    uint64_t unused_container = 0;
    FOR_EACH_IN_ARRAY (key, expected->names.keys, expected->names.count)
        if (key->container >= unused_container)
            unused_container = key->container + 1;
    fputs("    // What was forgotten is open again, so new nodes wait for it.\n"
          "    std::vector<std::unique_ptr<SuperNode>> SNs;\n",
          file);
    for (uint32_t i = group->first_key; i < get_deps_begin(group); i++) {
        fprintf(file,
                "    SNs.push_back(std::make_unique<SuperNode>(ContainerElementsMap({{%" PRIu64
                ", {%" PRIu32 "}}}), ",
                unused_container, i);
        write_key_set(file, expected, expected->name_of_key + i, 1);
        fputs("));\n", file);
    }
    write_emit_call(file, expected, (uint32_t)workload->operation_count - 1);
}

bool is_supported_by_llvm(const struct workload *workload,
                          const struct expected_results *expected) {
    return !expected->has_pending_fail && count_rejections(workload) == 0;
}

void write_llvm_test(FILE *file, const struct workload *workload,
                     const struct expected_results *expected) {
    fputs("TEST_F(WaitingOnGraphTest, FromTrace) {\n", file);
    for (uint32_t i = 0; i < workload->operation_count; i++) {
        const struct operation *operation = &workload->operations[i];
        fprintf(file, "  { // %.70s\n", format_operation(workload, expected, i));
        write_erasures(file, workload, expected, operation);
        if (operation->kind == OPERATION_EMIT)
            write_emit_operation(file, workload, expected, i);
        else if (operation->kind == OPERATION_FAIL)
            write_fail_operation(file, workload, expected, i);
        else if (i + 1 == workload->operation_count) /* later operations test any other forget */
            write_open_state_probes(file, workload, expected);
        fputs("  }\n", file);
    }
    fputs("}\n", file);
}
