/* Parses, formats and mutates recipes. A recipe is one line, such as
 * "chain:one-emit:failed+loose:interleaved:released", that specifies a valid workload of any size.
 * It has one or more strands, separated by '+'; docs/workloads.md defines their words. */
#ifndef RECIPE_H
#define RECIPE_H

#include "workloads/workload.h"

/* The options of a strand. Value 0 of each option is its default, and higher values are more
 * complex. An option without an enum of the same name is a `quantity`, a `call_order` or a flag. */
enum recipe_option : unsigned {
    OPTION_PATTERN,
    OPTION_GUARDS,
    OPTION_CROSS_LINK,
    OPTION_TIMING,
    OPTION_ROUNDS,
    OPTION_ORDER,
    OPTION_DEFS,
    OPTION_BATCH,
    OPTION_CONTAINERS,
    OPTION_SAME_NAMES,
    OPTION_ENDING,
    OPTION_RELEASE_ORDER,
    OPTION_FORGET,
    OPTION_REUSE,
    OPTION_QUERY,
    RECIPE_OPTION_COUNT
};

/* The dependences among the nodes of a strand. */
enum strand_pattern : unsigned {
    PATTERN_INDEPENDENT,
    PATTERN_CHAIN,
    PATTERN_FAN_IN,
    PATTERN_FAN_OUT,
    PATTERN_TREE,
    PATTERN_RING,
    PATTERN_BIDIRECTIONAL,
    PATTERN_STAR,
    PATTERN_RANDOM_LAYERS,
    PATTERN_RANDOM_LOCAL,
    PATTERN_RANDOM_GLOBAL
};

/* A guard is an open node that keeps the nodes that depend on it pending. */
enum strand_guards : unsigned {
    GUARDS_LAST_NODE,
    GUARDS_SINGLE,
    GUARDS_PER_NODE,
    GUARDS_SHARED,
    GUARDS_MANY_SHARED
};

/* Which nodes depend on a node of the previous strand. */
enum strand_cross_link : unsigned {
    CROSS_LINK_NONE,
    CROSS_LINK_LAST_NODE,
    CROSS_LINK_ALL_NODES,
    CROSS_LINK_PAIRWISE
};

/* When a strand runs, relative to the previous strand. */
enum strand_timing : unsigned { TIMING_SEQUENTIAL, TIMING_NESTED, TIMING_INTERLEAVED };

enum strand_ending : unsigned {
    ENDING_EMIT_GUARDS,
    ENDING_STAY_PENDING,
    ENDING_FAIL_GUARDS,
    ENDING_FAIL_HALF_OF_GUARDS,
    ENDING_FAIL_NODES,
    ENDING_EMIT_GUARDS_FIRST,
    ENDING_FAIL_GUARDS_FIRST
};

enum strand_forget : unsigned { FORGET_NONE, FORGET_INDIVIDUALLY, FORGET_BATCHED };

enum quantity : unsigned { QUANTITY_ONE, QUANTITY_FOUR, QUANTITY_SQUARE_ROOT, QUANTITY_ALL };

enum call_order : unsigned {
    ORDER_FORWARD,
    ORDER_REVERSE,
    ORDER_SHUFFLED,
    ORDER_BATCHED /* one call for all nodes; not valid for OPTION_ORDER */
};

constexpr uint32_t MAX_STRANDS = 4;

struct recipe {
    uint8_t strands[MAX_STRANDS][RECIPE_OPTION_COUNT];
    size_t strand_count;
};

/* Returns whether `text` contains ':', which every recipe does and no shape name does. */
bool is_recipe(const char *text);

/* Exits if `text` is not a valid recipe. */
struct recipe parse_recipe(const char *text);

/* Returns the recipe's canonical text, or if `as_description` an English description that has no
 * initial capital or final period. The caller frees the string. */
char *format_recipe(const struct recipe *recipe, bool as_description);

struct recipe generate_random_recipe(uint64_t *random_state);

/* Returns `recipe` with one or more random options changed, and sometimes one more strand. */
struct recipe mutate_recipe(struct recipe recipe, uint64_t *random_state);

/* Applies simplification `simplification_index`, which removes one strand or lowers one option.
 * Returns false if there is no simplification with that index. */
[[nodiscard]] bool simplify_recipe(struct recipe *recipe, size_t simplification_index);

/* Returns whether the strands of `subrecipe` occur in `recipe` in order, each with the same pattern
 * and with all its non-default options. */
bool contains_subrecipe(const struct recipe *recipe, const struct recipe *subrecipe);

/* Generates a workload whose key and operation counts are proportional to `size`. Defined in
 * strands.c. */
struct workload generate_from_recipe(const struct recipe *recipe, uint32_t size, uint64_t seed);

#endif
