/* Test cases for each sentence and each table row of the contract in docs/library.md. */
#ifndef CONTRACT_CASES_H
#define CONTRACT_CASES_H

#include "workloads/workload.h"

struct contract_case {
    const char *name;

    /* Operations end in ';' and groups in ','. Each letter is a node, and an uppercase letter is
     * the same element in another container. "ab>c" defines a and b, which depend on c. An
     * operation that starts with '!' is a fail, and one that starts with '~' a forget. */
    const char *text;
};

extern const struct contract_case contract_cases[];
extern const size_t contract_case_count;

struct workload parse_contract_case(const char *text);

/* Generates one emit of a chain, head first, that ends on an open node, and then emits that node.
 */
struct workload generate_long_chain(uint32_t chain_length);

/* Generates two rounds in which `node_count` nodes fail and are forgotten, which allows a graph to
 * release its memory. */
struct workload generate_mass_forget(uint32_t node_count);

/* Recipes that apply each kind of operation, and the destruction of the graph, to one long path. */
extern const char *const deep_recipes[];
extern const size_t deep_recipe_count;
struct workload generate_deep_case(size_t recipe_index, uint32_t path_length);

#endif
