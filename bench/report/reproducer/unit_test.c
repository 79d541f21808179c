/* Writes a small trace as a C program that tests an implementation of waitgraph.h. */
#include "report/reproducer/unit_test.h"

#include "workloads/formats/trace_listing.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The template must inject the same sequence of allocation failures as the worker does under
 * PASS_ALLOCATION_FAILURES, so that the test reproduces the same failures. */
static const char test_template[] = {
#embed "unit_test.c.in" suffix(, )
    '\0'};

/* Writes two arguments: an array of keys, and its length. */
static void write_key_array(FILE *file, const uint32_t *name_indexes, size_t name_count) {
    if (name_count == 0) {
        fputs("NULL, 0", file);
        return;
    }
    fputs("(wg_key[]){", file);
    for (size_t i = 0; i < name_count; i++)
        fprintf(file, "%s%s", i > 0 ? ", " : "", format_short_name(name_indexes[i]));
    fprintf(file, "}, %zu", name_count);
}

/* Writes two arguments: an array of groups, and its length. */
static void write_group_array(FILE *file, const struct expected_results *expected,
                              const struct group *groups, uint32_t group_count) {
    if (group_count == 0) {
        fputs("NULL, 0", file);
        return;
    }
    fputs("(wg_group[]){", file);
    for (uint32_t i = 0; i < group_count; i++) {
        const struct group *group = &groups[i];
        fprintf(file, "%s\n        {", i > 0 ? "," : "");
        write_key_array(file, expected->name_of_key + group->first_key, group->def_count);
        fputs(", ", file);
        write_key_array(file, expected->name_of_key + get_deps_begin(group), group->dep_count);
        fputs("}", file);
    }
    fprintf(file, "}, %" PRIu32, group_count);
}

static void write_call(FILE *file, const struct workload *workload,
                       const struct expected_results *expected, const struct operation *operation) {
    const struct group *groups = &workload->groups[operation->first_group];
    fprintf(file, "    CALL(wg_%s(graph, ", operation_names[operation->kind]);
    if (operation->kind == OPERATION_EMIT)
        write_group_array(file, expected, groups, operation->group_count);
    else
        write_key_array(file, expected->name_of_key + groups->first_key, groups->def_count);
    fprintf(file, "%s));\n    assert(status %s WG_OK);\n",
            operation->kind == OPERATION_FORGET ? "" : ", &changes",
            operation->expects_rejection ? "!=" : "==");
}

/* Asserts that `field_name` in wg_changes has the keys of `names`. Frees `names`. */
static void write_changes_assertion(FILE *file, const char *field_name, struct name_list names) {
    fprintf(file, "    assert(has_same_keys(changes.%s, changes.%s_count, ", field_name,
            field_name);
    write_key_array(file, names.items, names.count);
    fputs("));\n", file);
    free(names.items);
}

static void write_state_assertions(FILE *file, const struct workload *workload,
                                   const struct expected_results *expected) {
    static const char *const state_identifiers[] = {[WG_OPEN] = "WG_OPEN",
                                                    [WG_PENDING] = "WG_PENDING",
                                                    [WG_READY] = "WG_READY",
                                                    [WG_FAILED] = "WG_FAILED"};
    for (uint32_t i = 0; i < expected->names.count; i++) {
        const wg_state final_state =
            get_expected_state(workload, expected, expected->generation_of_name[i], NO_INDEX - 1);
        fprintf(file, "    assert(wg_state_of(graph, %s) == %s);\n", format_short_name(i),
                state_identifiers[final_state]);
    }
}

static void write_replay_body(FILE *file, const struct workload *workload,
                              const struct expected_results *expected) {
    for (uint32_t i = 0; i < expected->names.count; i++)
        fprintf(file, "    const wg_key %s = {%" PRIu64 "U, %" PRIu64 "U};\n", format_short_name(i),
                expected->names.keys[i].container, expected->names.keys[i].element);
    for (uint32_t i = 0; i < workload->operation_count; i++) {
        const struct operation *operation = &workload->operations[i];
        fputs("\n", file);
        write_call(file, workload, expected, operation);
        if (operation->kind == OPERATION_FORGET)
            continue;
        write_changes_assertion(file, "ready", collect_expected_changes(expected, i, false));
        write_changes_assertion(file, "failed", collect_expected_changes(expected, i, true));
    }
    fputs("\n", file);
    write_state_assertions(file, workload, expected);
}

void write_c_test(FILE *file, const struct workload *workload,
                  const struct expected_results *expected) {
    static const char placeholder[] = "@REPLAY_BODY@";
    const char *body_start = strstr(test_template, placeholder);
    assert(body_start);
    fwrite(test_template, 1, (size_t)(body_start - test_template), file);
    write_replay_body(file, workload, expected);
    fputs(body_start + strlen(placeholder), file);
}
