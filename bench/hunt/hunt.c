/* Searches for recipes whose cost grows superlinearly, as Singularity does (Wei et al., FSE 2018).
 * Each recipe is screened at a few sizes, and those with the highest scores are mutated. A
 * candidate is then minimized, and confirmed with new samples at larger sizes. */
#include "hunt/hunt.h"

#include "hunt/candidate.h"
#include "support/process.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

/* The number of recipes to screen before any is mutated or investigated. */
constexpr size_t MIN_RECIPE_COUNT = 8;

/* The number of random candidates among which the best is selected for mutation. */
constexpr size_t TOURNAMENT_SIZE = 24;

/* One recipe in each period is screened up to LARGE_SIZE, or with a memory pass, respectively. */
constexpr size_t LARGE_SIZE_PERIOD = 100;
constexpr size_t MEMORY_PASS_PERIOD = 3;

constexpr uint32_t INITIAL_SIZE = 256;
constexpr uint32_t SCREENING_SIZE = 16384;
constexpr uint32_t LARGE_SIZE = 131072;

/* A candidate is investigated only if its excess growth is at least this. */
constexpr double MIN_CANDIDATE_SCORE = 2.5;

constexpr double PROGRESS_INTERVAL_S = 2;

struct search_state {
    struct job *job;
    LIST(struct hunt_candidate) candidates, confirmed_candidates;
    size_t investigation_counts[CATEGORY_COUNT];
    size_t skipped_count; /* candidates that an engine cannot run */
    size_t slow_count;    /* candidates that stopped below SCREENING_SIZE */
    struct strings cause_keys;
    uint64_t random_state;
};

static enum category get_category(enum resource resource, enum phase slowest_phase) {
    if (resource == RESOURCE_MEMORY)
        return CATEGORY_MEMORY;
    if (slowest_phase == PHASE_SIMPLIFY)
        return CATEGORY_SIMPLIFY;
    return slowest_phase == PHASE_RESOLVE ? CATEGORY_RESOLVE : CATEGORY_EMIT;
}

static struct hunt_candidate score_recipe(const struct job *job, const struct recipe *recipe,
                                          const struct cost_curve *curve) {
    const struct size_point *last_point = &curve->points[curve->point_count - 1];
    struct hunt_candidate candidate = {
        .recipe = *recipe, .category = CATEGORY_FAILURE, .size = last_point->size};
    if (is_contract_violation(curve->status) || is_hang(curve)) {
        candidate.score = INFINITY;
        return candidate;
    }
    if (curve->status != STATUS_OK && curve->status != STATUS_TIMEOUT)
        return candidate;
    for (enum resource resource = RESOURCE_TIME; resource < RESOURCE_COUNT; resource++) {
        const double new_cost = last_point->cost[NEW][resource];
        if (!(new_cost > 0))
            continue;
        /* Cap the score by the ratio to the base, since growth that only approaches the cost of a
         * slower base is no regression. fmin ignores NaN. */
        const double cost_ratio =
            job->has_baseline ? (double)NAN : new_cost / last_point->cost[BASE][resource];
        for (const struct size_point *point = curve->points; point < last_point; point++) {
            const double growth =
                fmin(compute_excess_growth(point, last_point, resource), 1.5 * cost_ratio);
            /* Superlinear memory also costs time, so memory takes precedence as the cause. */
            if (growth > candidate.score ||
                (resource == RESOURCE_MEMORY && growth >= MIN_CANDIDATE_SCORE))
                candidate.category = get_category(resource, curve->slowest_phase);
            candidate.score = fmax(candidate.score, growth);
        }
    }
    return candidate;
}

/* Measures and scores `recipe`. `expected_size` selects the range of sizes, and an
 * `expected_category` of CATEGORY_MEMORY adds a memory pass. */
static struct hunt_candidate screen_recipe(struct job *job, const struct recipe *recipe,
                                           enum category expected_category,
                                           uint32_t expected_size) {
    const bool is_slow = expected_size < SCREENING_SIZE;
    struct size_sweep sweep = {.first_size = is_slow ? INITIAL_SIZE / 4 : INITIAL_SIZE,
                               .min_size = is_slow ? INITIAL_SIZE : 4 * INITIAL_SIZE,
                               .max_size = is_slow ? SCREENING_SIZE : expected_size,
                               .max_step_factor = 8,
                               .stop_duration_ns = expected_size > SCREENING_SIZE ? 2e7 : 4e6,
                               .passes = PASS_WARM | PASS_PHASES,
                               .sample_count = 1,
                               .measures_base = is_slow};
    if (expected_category == CATEGORY_MEMORY)
        sweep.passes |= PASS_MEMORY;
    struct cost_curve curve = measure_cost_curve(job, recipe, sweep);
    const struct hunt_candidate candidate = score_recipe(job, recipe, &curve);
    /* On a fast engine most recipes are linear in their key count, and need no sample of BASE. */
    if (sweep.measures_base || candidate.score < MIN_CANDIDATE_SCORE)
        return candidate;
    sweep.measures_base = true;
    curve = measure_cost_curve(job, recipe, sweep);
    return score_recipe(job, recipe, &curve);
}

/* Returns whether `candidate` contains a confirmed recipe of the same category. */
static bool is_duplicate(const struct search_state *search,
                         const struct hunt_candidate *candidate) {
    FOR_EACH (confirmed, search->confirmed_candidates)
        if (confirmed->category == candidate->category &&
            contains_subrecipe(&candidate->recipe, &confirmed->recipe))
            return true;
    return false;
}

/* Of two candidates with equal scores, the one that is slow at a smaller size is more severe. */
static double compute_severity(const struct hunt_candidate *candidate) {
    return candidate->score / fmin(candidate->size, SCREENING_SIZE);
}

/* Returns the most severe uninvestigated candidate of a random tournament, or null. */
static const struct hunt_candidate *select_parent(struct search_state *search) {
    const struct hunt_candidate *parent = nullptr;
    for (size_t i = 0; i < TOURNAMENT_SIZE; i++) {
        const uint32_t candidate_index =
            generate_random_below(&search->random_state, (uint32_t)search->candidates.count);
        const struct hunt_candidate *candidate = &search->candidates.items[candidate_index];
        if (!candidate->is_investigated &&
            (!parent || compute_severity(candidate) > compute_severity(parent)))
            parent = candidate;
    }
    return parent;
}

/* Alternates between a random recipe and a mutation of an earlier one. */
static struct recipe generate_next_recipe(struct search_state *search) {
    if (search->candidates.count >= MIN_RECIPE_COUNT && search->candidates.count % 2 == 1) {
        const struct hunt_candidate *parent = select_parent(search);
        if (parent)
            return mutate_recipe(parent->recipe, &search->random_state);
    }
    return generate_random_recipe(&search->random_state);
}

static size_t count_measured_recipes(const struct search_state *search) {
    return search->candidates.count - search->skipped_count;
}

static uint32_t select_expected_size(const struct search_state *search) {
    if (8 * search->slow_count > count_measured_recipes(search))
        return INITIAL_SIZE;
    /* Some failures, such as a stack overflow from recursion, occur only at a large size. */
    if ((search->candidates.count + 1) % LARGE_SIZE_PERIOD == 0)
        return LARGE_SIZE;
    return SCREENING_SIZE;
}

static void screen_next_recipe(struct search_state *search) {
    const struct recipe recipe = generate_next_recipe(search);
    const enum category expected_category =
        search->candidates.count % MEMORY_PASS_PERIOD == 0 ? CATEGORY_MEMORY : CATEGORY_EMIT;
    struct hunt_candidate candidate =
        screen_recipe(search->job, &recipe, expected_category, select_expected_size(search));
    /* Above SCREENING_SIZE cache misses dominate growth, so cap the score at 1. */
    if (candidate.size > SCREENING_SIZE && candidate.category != CATEGORY_FAILURE) {
        candidate.score = fmin(candidate.score, 1);
        candidate.size = SCREENING_SIZE;
    }
    if (candidate.score == 0)
        search->skipped_count++;
    if (candidate.score > 0 && candidate.size < SCREENING_SIZE)
        search->slow_count++;
    candidate.is_investigated = candidate.score == 0 || is_duplicate(search, &candidate);
    LIST_ADD(search->candidates, candidate);
}

/* The least investigated category has priority, so that one cause which many recipes trigger does
 * not hide the others. Severity breaks ties. */
static bool has_higher_priority(const struct search_state *search, const struct hunt_candidate *a,
                                const struct hunt_candidate *b) {
    const size_t *investigation_counts = search->investigation_counts;
    if (investigation_counts[a->category] != investigation_counts[b->category])
        return investigation_counts[a->category] < investigation_counts[b->category];
    return compute_severity(a) > compute_severity(b);
}

/* Returns the next candidate to investigate, or null if none qualifies. */
static struct hunt_candidate *select_candidate(const struct search_state *search) {
    struct hunt_candidate *best_candidate = nullptr;
    FOR_EACH (candidate, search->candidates) {
        if (candidate->is_investigated || candidate->score < MIN_CANDIDATE_SCORE)
            continue;
        if (!best_candidate || has_higher_priority(search, candidate, best_candidate))
            best_candidate = candidate;
    }
    return best_candidate;
}

/* Simplifies the recipe of `candidate` as far as possible. Each simplification must keep the
 * category and a similar score and size, or the result could have a different, milder cause. */
static struct hunt_candidate minimize_candidate(const struct search_state *search,
                                                struct hunt_candidate candidate) {
    const double min_score =
        fmax(MIN_CANDIDATE_SCORE, fmin(candidate.score / 2, 2 * MIN_CANDIDATE_SCORE));
    const uint32_t max_size = 2 * candidate.size;
    bool has_changed;
    do {
        has_changed = false;
        for (size_t step_index = 0;;) {
            struct recipe recipe = candidate.recipe;
            if (!simplify_recipe(&recipe, step_index))
                break;
            if (is_interrupted() || is_duplicate(search, &candidate))
                return candidate;
            const struct hunt_candidate simplified =
                screen_recipe(search->job, &recipe, candidate.category, candidate.size);
            if (simplified.score >= min_score && simplified.size <= max_size &&
                simplified.category == candidate.category) {
                candidate = simplified;
                has_changed = true;
            } else {
                step_index++;
            }
        }
    } while (has_changed);
    return candidate;
}

/* Minimizes `candidate`, and returns whether new samples confirmed it. */
static bool investigate_candidate(struct search_state *search, struct hunt_candidate *candidate) {
    candidate->is_investigated = true;
    search->investigation_counts[candidate->category]++;
    /* Screen the recipe again, to skip the minimization if its first score was noise. */
    const struct hunt_candidate rescreened =
        screen_recipe(search->job, &candidate->recipe, candidate->category, candidate->size);
    if (rescreened.score < MIN_CANDIDATE_SCORE)
        return false;
    const struct hunt_candidate minimized = minimize_candidate(search, rescreened);
    if (is_duplicate(search, &minimized) ||
        !confirm_candidate(search->job, &minimized, &search->cause_keys))
        return false;
    LIST_ADD(search->confirmed_candidates, minimized);
    FOR_EACH (other_candidate, search->candidates)
        if (is_duplicate(search, other_candidate))
            other_candidate->is_investigated = true;
    return true;
}

void search_superlinear_growth(struct job *job, double budget_s) {
    struct search_state search = {.job = job, .random_state = mix_bits(job->seed)};
    const double start_ns = job->testbed->get_time_ns();
    double last_progress_s = -INFINITY;
    double unconfirmed_s = 0; /* the total time of the investigations that confirmed nothing */
    bool has_exceeded_budget = false;
    while (!is_interrupted() && search.cause_keys.count < RESERVED_IMAGE_COUNT) {
        const double elapsed_s = (job->testbed->get_time_ns() - start_ns) / 1e9;
        const bool has_enough_recipes = search.candidates.count >= MIN_RECIPE_COUNT;
        /* Limit the share of `unconfirmed_s`. Otherwise candidates that only exceed the cache would
         * leave a long search no time for new recipes. */
        const bool may_investigate =
            elapsed_s > budget_s || elapsed_s > fmax(budget_s / 3, 2.5 * unconfirmed_s);
        struct hunt_candidate *candidate =
            has_enough_recipes && may_investigate ? select_candidate(&search) : nullptr;
        /* After `budget_s`, allow one more investigation if there is no finding yet. */
        if (has_enough_recipes && elapsed_s > budget_s) {
            if (!candidate || search.cause_keys.count > 0 || has_exceeded_budget)
                break;
            has_exceeded_budget = true;
        }
        if (elapsed_s > last_progress_s + PROGRESS_INTERVAL_S) {
            last_progress_s = elapsed_s;
            show_progress(fmax(budget_s - elapsed_s, 0), "hunting: %zu recipes, %zu found",
                          count_measured_recipes(&search), search.cause_keys.count);
        }
        if (!candidate)
            screen_next_recipe(&search);
        else if (!investigate_candidate(&search, candidate))
            unconfirmed_s += (job->testbed->get_time_ns() - start_ns) / 1e9 - elapsed_s;
    }
    job->results->metadata.hunted_recipe_count = (double)count_measured_recipes(&search);
    free(search.candidates.items);
    free(search.confirmed_candidates.items);
    strings_free(&search.cause_keys);
}
