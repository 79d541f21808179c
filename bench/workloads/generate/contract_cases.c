/* Defines the contract's test cases, and converts them to workloads. */
#include "workloads/generate/contract_cases.h"

#include "workloads/generate/shapes.h"

#include <ctype.h>

const struct contract_case contract_cases[] = {
    {"a node without dependences", "a;"},
    {"a node that waits for a later one", "a>b; b;"},
    {"a dependence that is ready", "a; b>a;"},
    {"a dependence on a pending node", "a>b; c>a; b;"},
    {"the defs of a group share one state", "ab>cd; c; d; ef>g; !g;"},
    {"groups of one emit that depend on each other", "a>b, b>c, d; c;"},
    {"a cycle in one emit", "a>b, b>c, c>a;"},
    {"a cycle over several emits, with an outgoing dependence", "a>b; b>c; c>ad; d;"},
    {"a self-dependence", "a>a; bc>cd; d;"},
    {"the same element in two containers", "a>A; b>B; B; !A;"},
    {"a dependence on a failed node", "!a; b>a; c>b; d>e, e>a, f;"},
    {"a failure propagates to all dependents", "a>bc; d>a; e>b; !c; b;"},
    {"an emit propagates a failure to dependents", "a>b; !c; b>cd; d;"},
    {"an emit of a ready node", "a; b>ac; a>d; e>a; c; d;"},
    {"an emit of a failed node", "!a; a>b; c>a; b;"},
    {"an emit depends on the new generation that it starts", "a; !b; c>ab, a>d, b; d;"},
    {"an emit of a pending node", "a>b; d; c, d>b, a; e>cd; b; c;"},
    {"a forget of a pending node", "a>b; c; ~ca; d>c; b;"},
    {"a node defined twice in one emit", "a, b, a; cc; d>ac; a; c;"},
    {"a fail of a pending node", "ab>c; d>b; e>c; !a; c;"},
    {"a fail of a ready node", "a; b>ac; !a; d>a; c;"},
    {"a fail of a failed node", "a>b; !b; !b; !a;"},
    {"empty calls", "a>b; ; !; b;"},
    {"a group without defs", "!a; >a, b, >c; c;"},
    {"a key repeated among dependences, or in a fail", "a>bb; c>dd; b; !dd;"},
    {"a key repeated in a forget, and an empty one", "a; ~aa; ~; b>a; a;"},
    {"a forgotten node is open again", "a>b; b; !c; ~ac; d>a; e>c; a; c;"},
    {"a forget leaves earlier dependences satisfied", "a; b>ac; ~a; c;"},
    {"a forget of an open node", "a>b; ~bc; b;"},
    {"a fail of a forgotten node", "a>b; !b; ~ab; !a; !b;"},
};
const size_t contract_case_count = COUNT_OF(contract_cases);

static enum operation_kind parse_operation_prefix(char prefix) {
    if (prefix == '!')
        return OPERATION_FAIL;
    return prefix == '~' ? OPERATION_FORGET : OPERATION_EMIT;
}

struct workload parse_contract_case(const char *text) {
    struct workload workload = {0};
    bool is_in_operation = false, is_in_group = false, is_in_deps = false;
    for (; *text; text++) {
        if (*text == ' ')
            continue;
        if (!is_in_operation)
            begin_operation(&workload, parse_operation_prefix(*text), 0);
        if (!is_in_group && *text != ';')
            begin_group(&workload);
        if (isalpha((unsigned char)*text)) {
            const wg_key key = {isupper(*text) ? 1 : 0, (uint64_t)(tolower(*text) - 'a')};
            if (is_in_deps)
                add_deps(&workload, &key, 1);
            else
                add_defs(&workload, &key, 1);
        }
        is_in_operation = *text != ';';
        is_in_group = is_in_operation && *text != ',';
        is_in_deps = is_in_group && (is_in_deps || *text == '>');
    }
    return workload;
}

struct workload generate_long_chain(uint32_t chain_length) {
    struct workload workload = {0};
    for (uint32_t node = 0; node <= chain_length; node++) {
        if (node == 0 || node == chain_length)
            begin_operation(&workload, OPERATION_EMIT, 0);
        begin_group(&workload);
        add_defs(&workload, &(wg_key){0, node}, 1);
        if (node < chain_length)
            add_deps(&workload, &(wg_key){0, node + 1}, 1);
    }
    return workload;
}

static void add_operation(struct workload *workload, enum operation_kind kind, uint32_t first_def,
                          uint32_t def_count, const wg_key *dep_key) {
    begin_operation(workload, kind, 0);
    begin_group(workload);
    for (uint32_t i = 0; i < def_count; i++)
        add_defs(workload, &(wg_key){0, first_def + i}, 1);
    if (dep_key)
        add_deps(workload, dep_key, 1);
}

struct workload generate_mass_forget(uint32_t node_count) {
    struct workload workload = {0};
    for (int i = 0; i < 2; i++) {
        add_operation(&workload, OPERATION_EMIT, 0, node_count, &(wg_key){0, node_count});
        add_operation(&workload, OPERATION_FAIL, node_count, 1, nullptr);
        add_operation(&workload, OPERATION_FORGET, 0, node_count + 1, nullptr);
    }
    return workload;
}

const char *const deep_recipes[] = {
    "chain:released:forgotten-at-once",   "chain:backward:failed", "chain:backward:left",
    "chain:cancelled:last-first",         "ring:released",         "chain:one-emit:released",
    "ring:backward:one-emit:failed-first"};
const size_t deep_recipe_count = COUNT_OF(deep_recipes);

struct workload generate_deep_case(size_t recipe_index, uint32_t path_length) {
    return generate_shape(find_shape(deep_recipes[recipe_index]), path_length, 1);
}
