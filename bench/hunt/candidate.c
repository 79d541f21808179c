/* Tests whether a candidate's cost grows superlinearly, and describes the growth in a finding. */
#include "hunt/candidate.h"

#include "compare/attribution.h"
#include "compare/pairs.h"
#include "support/process.h"
#include "workloads/formats/trace_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Growth is evaluated on the last five sizes, which span a factor of 16. The excess growth of
 * n log n is at most 2 over those sizes, and at most 1.34 over the last three (the tail). */
constexpr size_t EVALUATED_POINT_COUNT = 5;
constexpr double MIN_EXCESS_GROWTH = 3;
constexpr double MIN_TAIL_EXCESS_GROWTH = 1.6;

/* Exceeding a cache raises the cost in a single step, by up to MAX_CACHE_STEP_RATIO. The excess
 * growth without the largest step must therefore reach MIN_RESIDUAL_EXCESS_GROWTH. */
constexpr double MAX_CACHE_STEP_RATIO = 4;
constexpr double MIN_RESIDUAL_EXCESS_GROWTH = 2;

/* Unless BASE is a baseline engine, NEW must cost at least this many times as much as BASE. */
constexpr double MIN_REGRESSION_RATIO = 3;

/* Above this size, cache misses alone can make a pointer-chasing graph 15 times slower per node.
 * The `floor` engine does not show that effect, because its cache misses overlap. */
constexpr uint32_t MAX_EVALUATED_SIZE = 32768;

/* The number of paired comparisons among which a search divides its false alarm rate. */
constexpr size_t MAX_PAIRED_COMPARISONS = 10 * (size_t)RESERVED_IMAGE_COUNT;

/* A finding lists a function or line only if its instruction count grows with this exponent. */
constexpr double MIN_LISTED_EXPONENT = 1.2;

/* The code whose instruction count grows superlinearly. */
struct growth_profile {
    const char *description;  /* lines for a finding, each preceded by FINDING_SEPARATOR */
    const char *top_function; /* the function with the largest increase, or null */
};

/* Returns the point `offset` positions before the last, or the first point if there are too few. */
static const struct size_point *get_point_from_end(const struct cost_curve *curve, size_t offset) {
    return &curve->points[curve->point_count > offset ? curve->point_count - 1 - offset : 0];
}

static bool is_superlinear(const struct job *job, const struct cost_curve *curve,
                           enum resource resource) {
    if (curve->status != STATUS_OK && curve->status != STATUS_TIMEOUT)
        return false;
    const struct size_point *first_point = get_point_from_end(curve, EVALUATED_POINT_COUNT - 1);
    const struct size_point *last_point = get_point_from_end(curve, 0);
    double max_step_ratio = 1;
    for (const struct size_point *point = first_point; point < last_point; point++)
        max_step_ratio = fmax(max_step_ratio, compute_excess_growth(point, point + 1, resource));
    const double cache_step_ratio = fmin(max_step_ratio, MAX_CACHE_STEP_RATIO);
    const double total_growth = compute_excess_growth(first_point, last_point, resource);
    const double tail_growth =
        compute_excess_growth(get_point_from_end(curve, 2), last_point, resource);
    return total_growth >= fmax(MIN_EXCESS_GROWTH, cache_step_ratio * MIN_RESIDUAL_EXCESS_GROWTH) &&
           tail_growth >= MIN_TAIL_EXCESS_GROWTH &&
           (job->has_baseline || last_point->cost[NEW][resource] >=
                                     MIN_REGRESSION_RATIO * last_point->cost[BASE][resource]);
}

/* Adds `shape` at `size` to the job's images, and compares the two sides on it. Returns true, and
 * keeps the comparison, only for a failure or a regression of at least MIN_REGRESSION_RATIO. */
static bool confirm_regression(struct job *job, const struct shape *shape, uint32_t size,
                               enum resource resource) {
    struct results *results = job->results;
    const size_t initial_row_count = results->sample_rows.count;
    const size_t image_index = job->image_count;
    const size_t reserved_index = image_index - job->suite.entries.count;
    if (reserved_index == RESERVED_IMAGE_COUNT)
        return false;
    job->images[image_index] =
        make_recipe_image(&job->reserved_entries[reserved_index], shape, size, job->seed);
    job->image_count++;
    bool *selected_images = allocate_array(job->image_count, sizeof *selected_images);
    selected_images[image_index] = true;
    compare_revisions(job, (struct pairing){{BASE, NEW}, selected_images, MAX_PAIRED_COMPARISONS},
                      &results->comparisons);
    free(selected_images);
    const struct comparison *comparison =
        &results->comparisons.items[results->comparisons.count - 1];
    const enum verdict verdict = get_representative_change(comparison)->verdict;
    const enum phase phase = resource == RESOURCE_TIME ? PHASE_WARM : PHASE_MEMORY;
    if (is_engine_failure(verdict) ||
        (is_regression(verdict) && comparison->phases[phase].ratio.median >= MIN_REGRESSION_RATIO))
        return true;
    results->comparisons.count--;
    results->sample_rows.count = initial_row_count;
    return false;
}

static struct sample profile_shape(struct job *job, const struct shape *shape, uint32_t size) {
    struct request request = job->sampling.request;
    request.passes = PASS_INSTRUCTIONS | PASS_SITES;
    struct suite_entry entry;
    struct image image = make_recipe_image(&entry, shape, size, job->seed);
    image_build(&image);
    const struct sample sample = sample_revision(job, NEW, &image, request);
    image_remove(&image);
    return sample;
}

/* Profiles revision NEW at two sizes of `curve`. It avoids the largest, since valgrind is slow. */
static struct growth_profile profile_growth(struct job *job, const struct shape *shape,
                                            const struct cost_curve *curve) {
    const char *counting_error = job->testbed->get_counting_error();
    if (counting_error)
        return (struct growth_profile){
            .description = arena_format("%sNo functions: %s.", FINDING_SEPARATOR, counting_error)};
    const struct size_point *small_point = get_point_from_end(curve, 3);
    const struct size_point *large_point = get_point_from_end(curve, 1);
    const double min_growth =
        pow(large_point->key_count / small_point->key_count, MIN_LISTED_EXPONENT);
    struct sample samples[SIDE_COUNT];
    samples[BASE] = profile_shape(job, shape, small_point->size);
    samples[NEW] = profile_shape(job, shape, large_point->size);
    struct causes causes = {};
    add_code_causes(&causes, (struct result_key){.workload = no_workload}, samples, 1, 2);
    struct growth_profile profile = {.description = ""};
    FOR_EACH (cause, causes) {
        if (cause->kind == CAUSE_UNAVAILABLE) {
            profile.description =
                arena_format("%s%s%s.", profile.description, FINDING_SEPARATOR, cause->location);
            continue;
        }
        if (cause->value[NEW] < min_growth * cause->value[BASE])
            continue;
        if (!profile.top_function && cause->kind == CAUSE_FUNCTION)
            profile.top_function = cause->location;
        profile.description = arena_format(
            "%s%sFrom %.0f instructions at size %" PRIu32 " to %.0f at %" PRIu32 ", in the %s %s",
            profile.description, FINDING_SEPARATOR, cause->value[BASE], small_point->size,
            cause->value[NEW], large_point->size, cause_names[cause->kind], cause->location);
    }
    sample_free(&samples[BASE]);
    sample_free(&samples[NEW]);
    free(causes.items);
    return profile;
}

/* Adds the evaluated points of `curve` to the job's measurements, for the growth plot. Returns the
 * fitted exponent of NEW's cost. */
static double record_curve(struct job *job, const struct shape *shape,
                           const struct cost_curve *curve, enum resource resource) {
    struct power_fit fit = {};
    for (const struct size_point *point = get_point_from_end(curve, EVALUATED_POINT_COUNT - 1);
         point < curve->points + curve->point_count; point++) {
        fit_add_point(&fit, point->size, point->cost[NEW][resource]);
        for (enum side side = BASE; side < SIDE_COUNT; side++) {
            const struct revision *revision = &job->revisions.items[side];
            struct measurement row = make_empty_measurement(
                (struct result_key){{shape->name, shape_family, "", point->size},
                                    PHASE_WARM,
                                    METRIC_TIME,
                                    revision->label,
                                    revision->id});
            if (resource == RESOURCE_TIME)
                row.value.median = point->cost[side][resource];
            else
                row.peak_bytes = point->cost[side][resource];
            LIST_ADD(job->results->measurements, row);
        }
    }
    return fit_get_exponent(&fit);
}

static const char *format_cost(double cost, enum resource resource) {
    if (resource == RESOURCE_TIME)
        return format_duration(cost);
    return arena_format("%.*f MB", cost < 1e6 ? 3 : 1, cost / 1e6);
}

static const char *describe_growth(const struct job *job, const struct cost_curve *curve,
                                   enum resource resource, double exponent) {
    const struct size_point *first_point = get_point_from_end(curve, EVALUATED_POINT_COUNT - 1);
    const struct size_point *last_point = get_point_from_end(curve, 0);
    const char *summary = arena_format(
        "its %s grows with exponent %.1f, from %s at size %" PRIu32 " to %s at size %" PRIu32,
        resource == RESOURCE_TIME ? "time" : "memory", exponent,
        format_cost(first_point->cost[NEW][resource], resource), first_point->size,
        format_cost(last_point->cost[NEW][resource], resource), last_point->size);
    if (isnan(last_point->cost[BASE][resource]))
        return summary;
    return arena_format("%s, where %s takes %s", summary, job->revisions.items[BASE].label,
                        format_cost(last_point->cost[BASE][resource], resource));
}

static void add_growth_finding(struct job *job, const struct shape *shape,
                               const struct cost_curve *curve, enum resource resource,
                               struct growth_profile profile) {
    struct results *results = job->results;
    const struct size_point *last_point = get_point_from_end(curve, 0);
    const char *label = format_workload_label(shape->name, shape_family, last_point->size);
    struct workload workload = generate_shape(shape, last_point->size, job->seed);
    assign_addresses(&workload, make_shape_entry(shape, last_point->size, job->seed).key_style);
    const char *trace_name = save_finding_trace(results->directory, &workload);
    const char *reasons = arena_format(
        "The workload is %s.%s%s`--filter %s%s` gives it to `run`, `compare` or `bisect`. Its "
        "trace is %s.trace%s.",
        shape->summary, profile.description, FINDING_SEPARATOR, label,
        job->seed == 1 ? "" : arena_format(" --seed %" PRIu64, job->seed), trace_name,
        has_state_queries(&workload) ? ", which omits the state queries" : "");
    workload_free(&workload);
    const char *summary;
    if (curve->status == STATUS_TIMEOUT)
        summary = arena_format("it does not finish in %s",
                               format_duration(last_point->cost[NEW][RESOURCE_TIME]));
    else
        summary = describe_growth(job, curve, resource, record_curve(job, shape, curve, resource));
    const struct finding finding = {.name = trace_name,
                                    .engine = job->revisions.items[NEW].label,
                                    .commit = "",
                                    .status = STATUS_OK,
                                    .source = label,
                                    .summary = summary,
                                    .reasons = reasons,
                                    .operation_index = NAN,
                                    .actual_changes = "",
                                    .differing_nodes = "",
                                    .function = profile.top_function ? profile.top_function : ""};
    LIST_ADD(results->findings, finding);
}

/* Returns whether a contract violation of NEW on `shape` reproduces, and records it if so. */
static bool confirm_failure(struct job *job, const struct shape *shape, uint32_t size) {
    if (!job->has_baseline)
        return confirm_regression(job, shape, size, RESOURCE_TIME);
    const size_t initial_finding_count = job->results->findings.count;
    struct suite_entry entry;
    const struct image image = make_recipe_image(&entry, shape, size, job->seed);
    job->testbed->investigate_failure(job, NEW, &image);
    return job->results->findings.count > initial_finding_count;
}

/* Findings with equal keys are duplicates. The key is the top function if that is known, and
 * otherwise the category. All contract violations share one key. */
static const char *get_cause_key(const struct hunt_candidate *candidate, bool violates_contract,
                                 const char *top_function) {
    if (violates_contract)
        return "contract violation";
    return top_function ? top_function : arena_format("category %u", candidate->category);
}

bool confirm_candidate(struct job *job, const struct hunt_candidate *candidate,
                       struct strings *cause_keys) {
    const enum resource resource =
        candidate->category == CATEGORY_MEMORY ? RESOURCE_MEMORY : RESOURCE_TIME;
    const struct size_sweep sweep = {
        .first_size = 16,
        .min_size = candidate->category == CATEGORY_FAILURE ? candidate->size : 256,
        .max_size = candidate->size > MAX_EVALUATED_SIZE ? candidate->size : MAX_EVALUATED_SIZE,
        .max_step_factor = 2,
        .stop_duration_ns = 2e7,
        .passes = resource == RESOURCE_TIME ? PASS_WARM : PASS_MEMORY,
        .sample_count = 3,
        .measures_base = true};
    const struct cost_curve curve = measure_cost_curve(job, &candidate->recipe, sweep);
    const bool violates_contract = is_contract_violation(curve.status);
    const bool is_failure = violates_contract || is_hang(&curve);
    if (!is_failure && !is_superlinear(job, &curve, resource))
        return false;
    char *recipe_text = format_recipe(&candidate->recipe, false);
    const struct shape *shape = find_shape(recipe_text);
    free(recipe_text);
    struct growth_profile profile = {.description = ""};
    if (!is_failure)
        profile = profile_growth(job, shape, &curve);
    const char *cause_key = get_cause_key(candidate, violates_contract, profile.top_function);
    if (strings_contain(cause_keys, cause_key))
        return true;
    if (is_interrupted())
        return false;
    const uint32_t size = get_point_from_end(&curve, 0)->size;
    if (violates_contract) {
        if (!confirm_failure(job, shape, size))
            return false;
    } else {
        if (!job->has_baseline && !confirm_regression(job, shape, size, resource))
            return false;
        add_growth_finding(job, shape, &curve, resource, profile);
    }
    strings_add(cause_keys, "%s", cause_key);
    job->save_results(job->results);
    return true;
}
