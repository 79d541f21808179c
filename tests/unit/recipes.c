/* Tests the workloads that recipes generate, the recipe syntax, and the key layouts. */
#include "../support/check.h"
#include "suite/suite.h"
#include "workloads/generate/recipe.h"
#include "workloads/key_layout.h"

#include <stdlib.h>
#include <string.h>

static struct recipe generate_recipe_from_seed(void) {
    uint64_t random_state = current_seed;
    const struct recipe recipe = generate_random_recipe(&random_state);
    return current_seed % 2 ? mutate_recipe(recipe, &random_state) : recipe;
}

static void test_every_recipe_is_valid_at_any_size(void) {
    for (current_seed = 0; current_seed < get_seed_count(4000); current_seed++) {
        const struct recipe recipe = generate_recipe_from_seed();
        const uint32_t size = 1 + (uint32_t)(current_seed % (current_seed % 3 ? 30 : 500));
        struct workload workload = generate_from_recipe(&recipe, size, current_seed);
        struct expected_results expected = compute_expected_results(&workload);
        CHECK(workload.key_count > 0 && expected.invalid_key == NO_INDEX);
        expected_results_free(&expected);
        workload_free(&workload);
    }
}

/* With a superlinear key count, `wgbench hunt` would report a linear graph as superlinear. */
static void test_key_count_is_proportional_to_size(void) {
    for (current_seed = 0; current_seed < get_seed_count(100); current_seed++) {
        const struct recipe recipe = generate_recipe_from_seed();
        struct workload small_workload = generate_from_recipe(&recipe, 1000, 1);
        struct workload large_workload = generate_from_recipe(&recipe, 16000, 1);
        CHECK(large_workload.key_count > 8 * small_workload.key_count &&
              large_workload.key_count < 24 * small_workload.key_count);
        workload_free(&small_workload);
        workload_free(&large_workload);
    }
}

static void test_formatted_recipe_parses_to_same_recipe(void) {
    for (current_seed = 0; current_seed < get_seed_count(500); current_seed++) {
        const struct recipe recipe = generate_recipe_from_seed();
        char *text = format_recipe(&recipe, false);
        const struct recipe parsed_recipe = parse_recipe(text);
        CHECK(is_recipe(text) && parsed_recipe.strand_count == recipe.strand_count &&
              !memcmp(parsed_recipe.strands, recipe.strands,
                      recipe.strand_count * RECIPE_OPTION_COUNT));
        free(text);
    }
}

static void test_simplification_terminates_at_minimal_recipe(void) {
    for (current_seed = 0; current_seed < get_seed_count(100); current_seed++) {
        struct recipe recipe = generate_recipe_from_seed();
        while (simplify_recipe(&recipe, 0))
            continue;
        char *text = format_recipe(&recipe, false);
        CHECK(strings_equal(text, "loose:released"));
        free(text);
    }
}

/* Returns the number of distinct element ids in the keys that an engine receives. A null
 * `style_name` selects the default key style. */
static size_t count_distinct_elements(const char *shape_name, const char *style_name) {
    struct suite_entry entry = make_shape_entry(find_shape(shape_name), 320, 1);
    CHECK(!style_name || parse_key_style(style_name, &entry.key_style));
    struct expected_results expected;
    struct workload workload = load_entry_workload(&entry, &expected);
    wg_key *addresses = compute_addresses(&expected, entry.key_style);
    struct key_table elements = {}, keys = {};
    for (size_t i = 0; i < expected.names.count; i++) {
        key_table_intern(&elements, (wg_key){0, addresses[i].element});
        CHECK(key_table_intern(&keys, addresses[i]) == i);
    }
    const size_t element_count = elements.count;
    key_table_free(&elements);
    key_table_free(&keys);
    free(addresses);
    expected_results_free(&expected);
    workload_free(&workload);
    return element_count;
}

static void test_interned_names_repeat_across_containers(void) {
    CHECK(count_distinct_elements("chain", nullptr) == 320 &&
          count_distinct_elements("chain", "interned") == 16);
    CHECK(count_distinct_elements("chain:own-libraries", nullptr) == 321);
    CHECK(count_distinct_elements("chain:own-libraries:same-names", nullptr) == 1);
    CHECK(count_distinct_elements("chain:few-libraries:same-names", nullptr) == 81);
}

static void test_stride_style_sets_distance_between_elements(void) {
    struct workload workload = generate_shape(find_shape("chain"), 3, 1);
    struct expected_results expected = compute_expected_results(&workload);
    struct key_style style;
    CHECK(parse_key_style("stride=4096", &style));
    wg_key *keys = compute_addresses(&expected, style);
    CHECK(keys[1].element - keys[0].element == 4096 && keys[2].element - keys[1].element == 4096);
    free(keys);
    expected_results_free(&expected);
    workload_free(&workload);
}

int main(void) {
    RUN(test_every_recipe_is_valid_at_any_size);
    RUN(test_key_count_is_proportional_to_size);
    RUN(test_formatted_recipe_parses_to_same_recipe);
    RUN(test_simplification_terminates_at_minimal_recipe);
    RUN(test_interned_names_repeat_across_containers);
    RUN(test_stride_style_sets_distance_between_elements);
}
