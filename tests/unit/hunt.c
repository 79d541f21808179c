/* Tests `hunt` on a scripted machine whose costs depend on a workload's recipe and size. */
#include "hunt/hunt.h"
#include "../support/check.h"
#include "../support/scripted.h"
#include "support/files.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct scripted_machine machine;

/* The time per node, which is long enough to end each size sweep at a small size. */
constexpr double NODE_NS = 2e4;

/* Returns the cost per node as a multiple of NODE_NS, or NaN for a crash. `is_paired_sample` is
 * true in the paired comparison that confirms a candidate. */
typedef double cost_function(enum side side, const char *recipe, double size,
                             bool is_paired_sample);
static cost_function *compute_node_cost;

static struct sample take_modeled_sample(struct job *job, size_t revision_index,
                                         const struct image *image, struct request) {
    const bool is_paired_sample =
        job->image_count > 0 && image == &job->images[job->image_count - 1];
    const bool is_outlier = generate_random_below(&machine.random_state, 20) == 0;
    struct sample sample = {.reply = {.repeat_count = 1, .batch_count = 1}, .note = ""};
    sample.wall_ns = NODE_NS * image->id.size * (is_outlier ? 4 : 1) *
                     compute_node_cost((enum side)revision_index, image->id.name, image->id.size,
                                       is_paired_sample);
    sample.reply.values[PHASE_WARM] = sample.reply.values[PHASE_COLD] = sample.wall_ns;
    if (isnan(sample.wall_ns))
        sample = (struct sample){.reply.status = STATUS_CRASHED, .note = "", .wall_ns = 1e7};
    machine.clock_ns += sample.wall_ns;
    return sample;
}

/* Runs a hunt with the costs of `cost_model`, and returns its exit status. */
static int run_hunt(cost_function *cost_model, bool has_baseline) {
    static struct testbed testbed;
    init_scripted_machine(&machine, 2, 0, current_seed);
    testbed = *machine.job.testbed;
    testbed.take_sample = take_modeled_sample;
    compute_node_cost = cost_model;
    machine.job.testbed = &testbed;
    machine.job.has_baseline = has_baseline;
    machine.job.seed = current_seed;
    machine.results.directory = get_scratch_directory();
    search_superlinear_growth(&machine.job, 5);
    return evaluate_results(&machine.results);
}

/* Quadratic only if one component of the recipe has both `shuffled` and `reused`. */
static double compute_shuffled_reused_cost(enum side side, const char *recipe, double size, bool) {
    const char *shuffled_option = strstr(recipe, ":shuffled"),
               *reused_option = shuffled_option ? strstr(shuffled_option, ":reused") : nullptr;
    const bool has_both_options =
        reused_option && !memchr(shuffled_option, '+', (size_t)(reused_option - shuffled_option));
    return side == NEW && has_both_options ? size / 64 : 1;
}

static double compute_same_names_cost(enum side side, const char *recipe, double size, bool) {
    return side == NEW && strstr(recipe, "-libraries:same-names") ? size / 64 : 1;
}

/* Returns a hash of the operations and keys of the only workload in `selection`. */
static const char *compute_input_hash(struct selection *selection) {
    strings_add(&selection->key_styles, "heap");
    selection->suite_name = "small";
    selection->shard_number = selection->shard_count = 1;
    const struct suite suite = select_suite(selection);
    CHECK(suite.entries.count == 1);
    struct image image = {.entry = suite.entries.items};
    image_build(&image);
    image_remove(&image);
    free(suite.entries.items);
    strings_free(&selection->key_styles);
    strings_free(&selection->traces);
    return image.id.hash;
}

static void test_trace_of_a_finding_has_the_keys_of_its_recipe(void) {
    current_seed = 1;
    CHECK(run_hunt(compute_same_names_cost, true) == EXIT_FINDING);
    const struct finding *finding = machine.results.findings.items;
    CHECK(strstr(finding->source, "same-names"));
    struct selection selection = {};
    strings_add(&selection.traces, "%s/%s.trace", machine.results.directory, finding->name);
    const char *slash = strchr(finding->source, '/');
    const struct suite_entry entry = make_shape_entry(
        find_shape(arena_format("%.*s", (int)(slash - finding->source), finding->source)),
        (uint32_t)strtoul(slash + 1, nullptr, 10), current_seed);
    struct image expected = {.entry = &entry};
    image_build(&expected);
    image_remove(&expected);
    CHECK(strings_equal(compute_input_hash(&selection), expected.id.hash));
}

static void test_finding_is_minimized_and_reported_once(void) {
    for (current_seed = 1; current_seed < 5; current_seed++) {
        const bool has_baseline = current_seed % 2 == 1;
        CHECK(run_hunt(compute_shuffled_reused_cost, has_baseline) == EXIT_FINDING);
        const struct finding *finding = machine.results.findings.items;
        CHECK(machine.results.findings.count == 1);
        CHECK(has_prefix(finding->source, "loose:shuffled:released:reused/"));
        CHECK(strstr(finding->summary, "with exponent 2.0"));
        CHECK(machine.results.comparisons.count == (has_baseline ? 0 : 1));
    }
    CHECK(accept_regressions(&machine.results.comparisons, "loose:shuffled:released:reused", 1e4) ==
          1);
    CHECK(evaluate_results(&machine.results) == EXIT_SUCCESS);
}

static double compute_n_log_n_cost(enum side side, const char *, double size, bool) {
    return side == NEW ? log2(size) / 4 : 0.1;
}

static double compute_quadratic_cost_on_both_sides(enum side side, const char *, double size,
                                                   bool) {
    return (side == NEW ? 5 : 1) * size / 1000;
}

static double compute_early_cache_miss_cost(enum side side, const char *, double size, bool) {
    return side == NEW && size > 100 ? 1 : 0.2;
}

/* The step in cost occurs at the last size of the sweep. */
static double compute_late_cache_miss_cost(enum side side, const char *, double size, bool) {
    return side == NEW && size > 1000 ? 1.4 : 0.4;
}

static void test_cost_ratio_without_polynomial_growth_is_not_a_finding(void) {
    for (current_seed = 0; current_seed < 2; current_seed++) {
        const bool has_baseline = current_seed == 1;
        CHECK(run_hunt(compute_n_log_n_cost, has_baseline) == EXIT_SUCCESS);
        CHECK(run_hunt(compute_quadratic_cost_on_both_sides, has_baseline) == EXIT_SUCCESS);
        CHECK(run_hunt(compute_early_cache_miss_cost, has_baseline) == EXIT_SUCCESS);
        CHECK(run_hunt(compute_late_cache_miss_cost, has_baseline) == EXIT_SUCCESS);
    }
}

static double compute_small_quadratic_cost(enum side side, const char *, double size, bool) {
    return side == NEW ? size / 512 : 0.9;
}

static double compute_unreproducible_cost(enum side side, const char *, double size,
                                          bool is_paired_sample) {
    if (side == BASE)
        return 1;
    return is_paired_sample ? 2 : size / 64;
}

static void test_regression_must_be_threefold_in_paired_samples(void) {
    CHECK(run_hunt(compute_small_quadratic_cost, true) == EXIT_FINDING);
    CHECK(run_hunt(compute_small_quadratic_cost, false) == EXIT_SUCCESS);
    CHECK(run_hunt(compute_unreproducible_cost, false) == EXIT_SUCCESS &&
          machine.job.image_count > 0);
    CHECK(machine.results.comparisons.count + machine.results.sample_rows.count == 0);
}

static double compute_cost_with_base_crash(enum side side, const char *, double size, bool) {
    return side == BASE ? (double)NAN : size;
}

static void test_hunt_that_measures_no_recipe_is_an_error(void) {
    CHECK(run_hunt(compute_cost_with_base_crash, false) == EXIT_ERROR);
}

int main(void) {
    RUN(test_finding_is_minimized_and_reported_once);
    RUN(test_trace_of_a_finding_has_the_keys_of_its_recipe);
    RUN(test_cost_ratio_without_polynomial_growth_is_not_a_finding);
    RUN(test_regression_must_be_threefold_in_paired_samples);
    RUN(test_hunt_that_measures_no_recipe_is_an_error);
}
