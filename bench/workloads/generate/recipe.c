/* Defines the words of a recipe, and parses, formats, mutates and simplifies recipes. */
#include "workloads/generate/recipe.h"

#include "support/random.h"

#include <string.h>

static constexpr size_t MAX_OPTION_VALUE_COUNT = PATTERN_RANDOM_GLOBAL + 1;

/* Indexed by option and value. A null name ends each row, and a default that has no word is "". */
static const struct recipe_word {
    const char *name, *description;
} recipe_words[RECIPE_OPTION_COUNT][MAX_OPTION_VALUE_COUNT + 1] = {
    [OPTION_PATTERN] = {{"loose", "nodes that do not wait on each other"},
                        {"chain", "a chain"},
                        {"fan-in", "one node that waits on all the others"},
                        {"fan-out", "nodes that all wait on the last"},
                        {"tree", "a binary tree"},
                        {"ring", "one long cycle"},
                        {"two-way", "a chain whose neighbours wait on each other"},
                        {"star", "one node that waits on all the others, and they on it"},
                        {"layers", "wide layers that each wait on the next"},
                        {"nearby", "nodes that wait on a few of the next"},
                        {"tangle", "nodes that wait on each other at random"}},
    [OPTION_GUARDS] = {{"", ""},
                       {"one-guard", "all waiting on one open node"},
                       {"own-guards", "each waiting on an open node of its own"},
                       {"shared-guards", "all waiting on the same 16 open nodes"},
                       {"many-shared-guards", "all waiting on the same long list of open nodes"}},
    [OPTION_CROSS_LINK] = {{"", ""},
                           {"hanging", "with the last waiting on the strand before"},
                           {"all-hanging", "all waiting on the first node of the strand before"},
                           {"paired", "each waiting on its counterpart in the strand before"}},
    [OPTION_TIMING] = {{"", ""},
                       {"meanwhile", "coming before the strand before has ended"},
                       {"interleaved", "taking turns with the strand before"}},
    [OPTION_ROUNDS] = {{"", ""},
                       {"few-rounds", "in 4 rounds"},
                       {"many-rounds", "in many rounds"},
                       {"tiny-rounds", "in rounds of a few nodes"}},
    [OPTION_ORDER] = {{"", ""},
                      {"backward", "emitted last to first"},
                      {"shuffled", "emitted in random order"}},
    [OPTION_DEFS] = {{"", ""},
                     {"small-groups", "4 to a group"},
                     {"large-groups", "in large groups"},
                     {"one-group", "all in one group"}},
    [OPTION_BATCH] = {{"", ""},
                      {"small-emits", "4 groups to an emit"},
                      {"large-emits", "many groups to an emit"},
                      {"one-emit", "all in one emit"}},
    [OPTION_CONTAINERS] = {{"", ""},
                           {"few-libraries", "in 4 libraries"},
                           {"many-libraries", "in many libraries"},
                           {"own-libraries", "each in a library of its own"}},
    [OPTION_SAME_NAMES] = {{"", ""}, {"same-names", "with the same names in every library"}},
    [OPTION_ENDING] = {{"released", "then released"},
                       {"left", "then left waiting"},
                       {"failed", "then failed by what it waits on"},
                       {"half-failed", "then partly failed and partly released"},
                       {"cancelled", "then failed by name"},
                       {"released-first", "released beforehand"},
                       {"failed-first", "failed beforehand"}},
    [OPTION_RELEASE_ORDER] = {{"", ""},
                              {"last-first", "starting from the last"},
                              {"any-order", "in random order"},
                              {"at-once", "in one call"}},
    [OPTION_FORGET] = {{"", ""},
                       {"forgotten", "forgotten singly"},
                       {"forgotten-at-once", "forgotten in one call"}},
    [OPTION_REUSE] = {{"", ""}, {"reused", "and again under the same names"}},
    [OPTION_QUERY] = {{"", ""}, {"asked", "with states asked for after each call"}},
};

bool is_recipe(const char *text) {
    return strchr(text, ':') != nullptr;
}

/* Returns all valid words, each preceded by a space. */
static const char *format_valid_words(void) {
    const char *word_list = "";
    for (enum recipe_option option = 0; option < RECIPE_OPTION_COUNT; option++)
        for (const struct recipe_word *word = recipe_words[option]; word->name; word++)
            if (*word->name)
                word_list = arena_format("%s %s", word_list, word->name);
    return word_list;
}

/* Sets the option of `strand` that `word` selects, and marks that option in `is_specified`. */
static void parse_word(uint8_t *strand, bool *is_specified, const char *word,
                       const char *recipe_text) {
    for (enum recipe_option option = 0; option < RECIPE_OPTION_COUNT; option++) {
        for (uint8_t value = 0; recipe_words[option][value].name; value++) {
            if (!strings_equal(recipe_words[option][value].name, word))
                continue;
            if (is_specified[option])
                exit_with_error(EXIT_ERROR, "%s: a strand cannot be both '%s' and '%s'",
                                recipe_text, recipe_words[option][strand[option]].name, word);
            is_specified[option] = true;
            strand[option] = value;
            return;
        }
    }
    exit_with_error(EXIT_ERROR, "%s: a recipe has no word '%s'; the valid words are%s", recipe_text,
                    word, format_valid_words());
}

struct recipe parse_recipe(const char *text) {
    struct strings strand_texts = {0};
    strings_split(&strand_texts, text, "+");
    struct recipe recipe = {.strand_count = strand_texts.count};
    if (strand_texts.count > MAX_STRANDS)
        exit_with_error(EXIT_ERROR, "%s: a recipe has at most %u strands", text, MAX_STRANDS);
    for (size_t i = 0; i < strand_texts.count; i++) {
        struct strings words = {0};
        bool is_specified[RECIPE_OPTION_COUNT] = {false};
        strings_split(&words, strand_texts.items[i], ": ");
        for (size_t j = 0; j < words.count; j++)
            parse_word(recipe.strands[i], is_specified, words.items[j], text);
        if (!is_specified[OPTION_PATTERN])
            exit_with_error(EXIT_ERROR, "%s: strand %zu needs a pattern, such as 'chain'", text,
                            i + 1);
        strings_free(&words);
    }
    strings_free(&strand_texts);
    return recipe;
}

char *format_recipe(const struct recipe *recipe, bool as_description) {
    const char *strand_separator = as_description ? "; and " : "+";
    const char *word_separator = as_description ? ", " : ":";
    char *text = nullptr;
    for (size_t i = 0; i < recipe->strand_count; i++) {
        const char *separator = i == 0 ? "" : strand_separator;
        for (enum recipe_option option = 0; option < RECIPE_OPTION_COUNT; option++) {
            const struct recipe_word *word = &recipe_words[option][recipe->strands[i][option]];
            if (*word->name)
                append_format(&text, "%s%s", separator,
                              as_description ? word->description : word->name);
            separator = word_separator;
        }
    }
    return text;
}

/* Returns any pattern, or a non-default value of another option. QUANTITY_ALL gets extra weight,
 * since the extreme quantity is the most likely to expose a problem. */
static uint8_t pick_random_value(enum recipe_option option, uint64_t *random_state) {
    if (option >= OPTION_DEFS && option <= OPTION_CONTAINERS &&
        generate_random_below(random_state, 3) == 0)
        return QUANTITY_ALL;
    const uint32_t min_value = option == OPTION_PATTERN ? 0 : 1;
    uint32_t value_count = 0;
    while (recipe_words[option][value_count].name)
        value_count++;
    return (uint8_t)(min_value + generate_random_below(random_state, value_count - min_value));
}

/* The share of non-default options varies between strands, since one option can mask a problem
 * that another exposes. */
static void add_random_strand(struct recipe *recipe, uint64_t *random_state) {
    const uint32_t base_percent = 20 + generate_random_below(random_state, 50);
    uint8_t *strand = recipe->strands[recipe->strand_count++];
    for (enum recipe_option option = 0; option < RECIPE_OPTION_COUNT; option++) {
        const bool has_priority =
            option == OPTION_GUARDS || option == OPTION_ENDING || option == OPTION_SAME_NAMES;
        const uint32_t selection_percent = has_priority ? base_percent + 25 : base_percent;
        const bool is_selected = generate_random_below(random_state, 100) < selection_percent;
        if (is_selected || option == OPTION_PATTERN)
            strand[option] = pick_random_value(option, random_state);
        else
            strand[option] = 0;
    }
}

struct recipe generate_random_recipe(uint64_t *random_state) {
    struct recipe recipe = {0};
    const uint32_t strand_count = 1 + generate_random_below(random_state, 3);
    for (uint32_t i = 0; i < strand_count; i++)
        add_random_strand(&recipe, random_state);
    return recipe;
}

struct recipe mutate_recipe(struct recipe recipe, uint64_t *random_state) {
    if (recipe.strand_count < MAX_STRANDS - 1 && generate_random_below(random_state, 5) == 0)
        add_random_strand(&recipe, random_state);
    do {
        const enum recipe_option option = generate_random_below(random_state, RECIPE_OPTION_COUNT);
        uint8_t *strand =
            recipe.strands[generate_random_below(random_state, (uint32_t)recipe.strand_count)];
        if (strand[option] != 0 && generate_random_below(random_state, 2) != 0)
            strand[option] = 0;
        else
            strand[option] = pick_random_value(option, random_state);
    } while (generate_random_below(random_state, 3) > 0);
    return recipe;
}

bool simplify_recipe(struct recipe *recipe, size_t simplification_index) {
    if (recipe->strand_count > 1) {
        if (simplification_index < recipe->strand_count) {
            recipe->strand_count--;
            for (size_t i = simplification_index; i < recipe->strand_count; i++)
                memcpy(recipe->strands[i], recipe->strands[i + 1], RECIPE_OPTION_COUNT);
            return true;
        }
        simplification_index -= recipe->strand_count;
    }
    for (size_t i = 0; i < recipe->strand_count * RECIPE_OPTION_COUNT; i++) {
        /* Options are visited in reverse, so the pattern, which has the most values, is last. */
        uint8_t *value = &recipe->strands[i % recipe->strand_count]
                                         [RECIPE_OPTION_COUNT - 1 - i / recipe->strand_count];
        if (simplification_index < *value) {
            *value = (uint8_t)simplification_index;
            return true;
        }
        simplification_index -= *value;
    }
    return false;
}

static bool has_required_options(const uint8_t *strand, const uint8_t *required_options) {
    for (enum recipe_option option = 0; option < RECIPE_OPTION_COUNT; option++) {
        const bool is_required = option == OPTION_PATTERN || required_options[option] != 0;
        if (is_required && strand[option] != required_options[option])
            return false;
    }
    return true;
}

bool contains_subrecipe(const struct recipe *recipe, const struct recipe *subrecipe) {
    size_t matched_count = 0;
    for (size_t i = 0; i < recipe->strand_count && matched_count < subrecipe->strand_count; i++)
        if (has_required_options(recipe->strands[i], subrecipe->strands[matched_count]))
            matched_count++;
    return matched_count == subrecipe->strand_count;
}
