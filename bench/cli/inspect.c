/* `wgbench inspect`: prints a trace's statistics, or explains the state of one node. */
#include "cli/commands.h"
#include "report/render/document.h"
#include "workloads/formats/trace_file.h"
#include "workloads/state_explanation.h"

#include <inttypes.h>
#include <stdlib.h>

struct inspection {
    struct workload workload;
    struct expected_results expected;
    size_t max_list_length;
};

struct indexed_value {
    uint64_t value;
    uint32_t index;
};

static int compare_values_descending(const void *left, const void *right) {
    const struct indexed_value *a = left, *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Returns the first maximum of `values`, or {0, 0} if none is positive. */
static struct indexed_value find_maximum(const uint64_t *values, size_t count) {
    struct indexed_value maximum = {0, 0};
    for (uint32_t i = 0; i < count; i++)
        if (values[i] > maximum.value)
            maximum = (struct indexed_value){values[i], i};
    return maximum;
}

/* Returns the positive `values` in descending order, and updates `count` to their number. The
 * caller frees the result. */
static struct indexed_value *rank_values(const uint64_t *values, size_t *count) {
    struct indexed_value *ranked_values = allocate_array(*count, sizeof *ranked_values);
    size_t positive_count = 0;
    for (uint32_t i = 0; i < *count; i++)
        if (values[i] > 0)
            ranked_values[positive_count++] = (struct indexed_value){values[i], i};
    qsort(ranked_values, positive_count, sizeof *ranked_values, compare_values_descending);
    *count = positive_count;
    return ranked_values;
}

static bool is_emit_group(const struct inspection *inspection, const struct group *group) {
    return inspection->workload.operations[group->operation_index].kind == OPERATION_EMIT;
}

static bool is_pending(const struct generation *generation) {
    return generation->group_index != NO_INDEX && generation->settling_operation == NO_INDEX;
}

static bool is_open(const struct generation *generation) {
    return generation->group_index == NO_INDEX && !generation->is_failed;
}

static void print_maximum(const struct inspection *inspection, const char *name,
                          struct indexed_value maximum) {
    printf("%-22s %" PRIu64, name, maximum.value);
    if (maximum.value > 0)
        printf(" (operation %" PRIu32 ", line %" PRIu64 ")", maximum.index,
               inspection->workload.operations[maximum.index].line_number);
    putchar('\n');
}

static void print_sizes(const struct inspection *inspection) {
    const struct workload *workload = &inspection->workload;
    const struct workload_totals totals = compute_totals(workload);
    const size_t *operation_counts = totals.operation_counts;
    printf("%-22s %zu (%zu emits, %zu fails%s)\n", "operations", workload->operation_count,
           operation_counts[OPERATION_EMIT], operation_counts[OPERATION_FAIL],
           operation_counts[OPERATION_FORGET]
               ? arena_format(", %zu forgets", operation_counts[OPERATION_FORGET])
               : "");
    printf("%-22s %zu (emitted; %zu names appear)\n", "nodes", totals.def_count,
           inspection->expected.names.count);
    printf("%-22s %zu\n%-22s %zu\n", "dependences", totals.dep_count, "groups", totals.group_count);
    size_t size_histogram[10] = {}; /* bucket i counts the groups of up to 10^i nodes */
    size_t max_group_size = 0;
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        if (!is_emit_group(inspection, group))
            continue;
        size_t bucket_index = 0;
        for (uint64_t max_bucket_size = 1; max_bucket_size < group->def_count;
             max_bucket_size *= 10)
            bucket_index++;
        size_histogram[bucket_index]++;
        if (group->def_count > max_group_size)
            max_group_size = group->def_count;
    }
    printf("%-22s %zu\n", "largest group", max_group_size);
    for (size_t bucket_index = 0, max_bucket_size = 1; max_bucket_size / 10 < max_group_size;
         bucket_index++, max_bucket_size *= 10)
        printf("  groups of up to %-4zu %zu\n", max_bucket_size, size_histogram[bucket_index]);
}

/* Returns the node count of the largest strongly connected component of two or more groups. */
static size_t compute_largest_cycle_size(const struct inspection *inspection) {
    const size_t group_count = inspection->workload.group_count;
    uint64_t *node_counts = allocate_array(group_count, sizeof *node_counts);
    for (uint32_t group_index = 0; group_index < group_count; group_index++) {
        const uint32_t root_index = inspection->expected.component_of_group[group_index];
        if (root_index == group_index)
            continue;
        if (node_counts[root_index] == 0)
            node_counts[root_index] = inspection->workload.groups[root_index].def_count;
        node_counts[root_index] += inspection->workload.groups[group_index].def_count;
    }
    const size_t max_node_count = find_maximum(node_counts, group_count).value;
    free(node_counts);
    return max_node_count;
}

static void print_costliest_operations(const struct inspection *inspection,
                                       const uint64_t *settled_counts) {
    const struct workload *workload = &inspection->workload;
    size_t entry_count = workload->operation_count;
    uint64_t *costs = allocate_array(entry_count, sizeof *costs);
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count)
        costs[group->operation_index] += (uint64_t)group->def_count + group->dep_count;
    for (size_t i = 0; i < entry_count; i++)
        costs[i] += settled_counts[i];
    struct indexed_value *ranked_values = rank_values(costs, &entry_count);
    struct table table = table_create("operation,line,kind,groups,keys,settled,first node");
    for (const struct indexed_value *entry = ranked_values;
         entry < ranked_values + entry_count && table.row_count < inspection->max_list_length;
         entry++) {
        const struct operation *operation = &workload->operations[entry->index];
        table_add_row(&table);
        table_set(&table, "operation", "%" PRIu32, entry->index);
        table_set(&table, "line", "%" PRIu64, operation->line_number);
        table_set(&table, "kind", "%s", operation_names[operation->kind]);
        table_set(&table, "groups", "%" PRIu32, operation->group_count);
        table_set(&table, "keys", "%" PRIu64, entry->value - settled_counts[entry->index]);
        table_set(&table, "settled", "%" PRIu64, settled_counts[entry->index]);
        const struct group *first_group = &workload->groups[operation->first_group];
        if (workload->symbols && first_group->def_count > 0)
            table_set(&table, "first node", "%s",
                      format_key(workload->symbols, workload->keys[first_group->first_key]));
    }
    if (table.row_count > 0) {
        puts("\nCostliest operations, by keys read plus nodes settled:");
        table_drop_empty_columns(&table);
        print_table(&table);
    }
    table_free(&table);
    free(ranked_values);
    free(costs);
}

static void print_replay_statistics(const struct inspection *inspection) {
    const size_t operation_count = inspection->workload.operation_count;
    uint64_t *settled_counts = allocate_array(operation_count, sizeof *settled_counts);
    uint64_t *ready_counts = allocate_array(operation_count, sizeof *ready_counts);
    /* Holds each operation's change in the pending count, until it is converted to prefix sums. */
    uint64_t *pending_counts = allocate_array(operation_count, sizeof *pending_counts);
    size_t ready_total = 0, failed_total = 0;
    FOR_EACH_IN_ARRAY (generation, inspection->expected.generations,
                       inspection->expected.generation_count) {
        if (generation->group_index != NO_INDEX)
            pending_counts[inspection->workload.groups[generation->group_index].operation_index]++;
        if (generation->settling_operation == NO_INDEX)
            continue;
        if (generation->group_index != NO_INDEX)
            pending_counts[generation->settling_operation]--;
        settled_counts[generation->settling_operation]++;
        if (generation->is_failed) {
            failed_total++;
        } else {
            ready_counts[generation->settling_operation]++;
            ready_total++;
        }
    }
    for (size_t i = 1; i < operation_count; i++)
        pending_counts[i] += pending_counts[i - 1];
    print_maximum(inspection, "most pending at once",
                  find_maximum(pending_counts, operation_count));
    printf("%-22s %zu\n", "largest cycle", compute_largest_cycle_size(inspection));
    print_maximum(inspection, "largest release", find_maximum(ready_counts, operation_count));
    printf("%-22s %zu\n%-22s %zu\n", "made ready", ready_total, "failed", failed_total);
    printf("%-22s %" PRIu64 "\n", "pending at the end",
           operation_count ? pending_counts[operation_count - 1] : 0);
    print_costliest_operations(inspection, settled_counts);
    free(settled_counts);
    free(ready_counts);
    free(pending_counts);
}

static void print_blockers(const struct inspection *inspection) {
    const struct expected_results *expected = &inspection->expected;
    size_t blocker_count = expected->generation_count;
    uint64_t *dependent_counts = allocate_array(blocker_count, sizeof *dependent_counts);
    /* Per generation: 1 + the index of the last group that depends on it, or 0 if none does. */
    uint32_t *last_dependent_group = allocate_array(blocker_count, sizeof *last_dependent_group);
    for (uint32_t group_index = 0; group_index < inspection->workload.group_count; group_index++) {
        const struct group *group = &inspection->workload.groups[group_index];
        if (!is_emit_group(inspection, group) || !group->def_count ||
            !is_pending(&expected->generations[expected->generation_of_key[group->first_key]]))
            continue;
        for (uint32_t key_index = get_deps_begin(group); key_index < get_deps_end(group);
             key_index++) {
            const uint32_t generation_index = expected->generation_of_key[key_index];
            if (is_open(&expected->generations[generation_index]) &&
                last_dependent_group[generation_index] != group_index + 1)
                dependent_counts[generation_index] += group->def_count;
            last_dependent_group[generation_index] = group_index + 1;
        }
    }
    struct indexed_value *ranked_values = rank_values(dependent_counts, &blocker_count);
    if (blocker_count > 0)
        printf("\nOpen nodes that block the pending ones (%zu):\n", blocker_count);
    for (size_t i = 0; i < blocker_count && i < inspection->max_list_length; i++) {
        printf("  %s",
               format_key(
                   inspection->workload.symbols,
                   expected->names.keys[expected->generations[ranked_values[i].index].name_index]));
        printf("  needed directly by %" PRIu64 " node%s\n", ranked_values[i].value,
               get_plural_suffix(ranked_values[i].value));
    }
    if (blocker_count > inspection->max_list_length)
        printf("  and %zu more; --top %zu lists all\n", blocker_count - inspection->max_list_length,
               blocker_count);
    free(ranked_values);
    free(last_dependent_group);
    free(dependent_counts);
}

/* Explains each node that matches `query`, which is an id or a symbol name. A symbol name can match
 * several nodes: in different libraries, or after a redefinition. Returns the exit status. */
static int explain_matching_nodes(const struct inspection *inspection, const char *query,
                                  const char *path) {
    struct symbols *symbols = inspection->workload.symbols;
    wg_key id;
    const uint32_t id_index =
        parse_key(query, &id) ? key_table_find(&inspection->expected.names, id) : NO_INDEX;
    size_t match_count = 0;
    for (size_t name_index = 0; name_index < inspection->expected.names.count; name_index++) {
        const wg_key key = inspection->expected.names.keys[name_index];
        if (name_index != id_index && !has_symbol_name(symbols, key, query))
            continue;
        match_count++;
        if (match_count > inspection->max_list_length)
            continue;
        const char *reason = explain_state(&inspection->workload, &inspection->expected,
                                           inspection->expected.generation_of_name[name_index],
                                           NO_INDEX - 1, SIZE_MAX);
        printf("%s is %s\n", format_key(symbols, key), reason);
        if (has_suffix(reason, DIRECT_FAILURE_SUFFIX))
            puts("The JIT failed it before it was emitted, as it does when a symbol is missing. "
                 "The JIT's own message has the cause; a trace does not.");
    }
    if (match_count > inspection->max_list_length)
        printf("and %zu more of that name; --top %zu lists all\n",
               match_count - inspection->max_list_length, match_count);
    if (match_count == 0)
        log_message("wgbench: %s never names %s; give an id such as 0:12%s", path, query,
                    symbols
                        ? ", or a complete symbol name"
                        : arena_format(", since there is no %s with names", get_names_path(path)));
    return match_count ? EXIT_SUCCESS : EXIT_ERROR;
}

int run_inspect_command(struct options *options) {
    const char *path = options->arguments.items[0];
    struct inspection inspection = {.workload = load_trace(path),
                                    .max_list_length = options->max_list_length};
    inspection.expected = drop_invalid_operations(&inspection.workload, path);
    int status = EXIT_SUCCESS;
    if (options->queried_node) {
        status = explain_matching_nodes(&inspection, options->queried_node, path);
    } else {
        print_sizes(&inspection);
        print_replay_statistics(&inspection);
        print_blockers(&inspection);
    }
    expected_results_free(&inspection.expected);
    workload_free(&inspection.workload);
    return status;
}
