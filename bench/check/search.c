/* Runs contract cases, random tests and suite workloads in batches until an engine fails. */
#include "check/search.h"

#include "check/difference.h"
#include "check/timeout.h"
#include "support/clock.h"
#include "support/process.h"
#include "workloads/formats/trace_file.h"
#include "workloads/generate/contract_cases.h"
#include "workloads/generate/random_tests.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr uint64_t TINY_TESTS_PER_ROUND = 400;
constexpr uint64_t LARGE_TESTS_PER_ROUND = 30;
constexpr int SMALL_SHAPE_SIZE = 300;
constexpr uint32_t LONG_CHAIN_LENGTH = 1000;
constexpr uint32_t MASS_FORGET_NODE_COUNT = 100000;

/* A large workload that exceeds this timeout is scaled down or skipped. */
constexpr double LARGE_WORKLOAD_TIMEOUT_S = 1.5;

/* The label and generator of a workload in the batch. */
struct origin {
    char *label;
    struct scaled_generator generator;
};

struct run_settings {
    double timeout_s;
    unsigned passes;
    bool skips_on_timeout;          /* otherwise diagnose_timeout decides */
    double max_diagnosis_timeout_s; /* limits the timeout that diagnose_timeout scales; 0 for no
                                       limit */
};

struct search {
    const struct engine_under_test *target;
    const struct search_plan *plan;
    struct search_counts *counts;
    struct engine_failure failure;
    struct batch batch;
    LIST(struct origin) origins; /* by index in `batch` */
    double deadline_ns;
};

static bool should_continue_search(const struct search *search) {
    return search->failure.status == STATUS_OK && !is_interrupted();
}

/* Adds `workload` to the batch if the engine supports it. Takes ownership of `workload` and
 * `origin.label`. */
static void add_workload(struct search *search, struct workload workload, struct origin origin) {
    const enum capability missing_capability =
        find_unsupported_capability(search->target, &workload);
    if (missing_capability == CAPABILITY_COUNT) {
        LIST_ADD(search->batch, workload);
        LIST_ADD(search->origins, origin);
        return;
    }
    if (search->plan->is_suite_only)
        log_message("wgbench: %s is skipped: it needs %s", origin.label,
                    capability_descriptions[missing_capability]);
    workload_free(&workload);
    free(origin.label);
}

/* Records the result of the workload at `index`, where the worker stopped. Takes ownership of
 * `sample`. */
static void handle_stopped_run(struct search *search, size_t index, struct sample sample,
                               struct run_settings settings, size_t *passed_count) {
    struct workload *workload = &search->batch.items[index];
    const struct origin *origin = &search->origins.items[index];
    struct search_counts *counts = search->counts;
    const bool needs_diagnosis =
        sample.reply.status == STATUS_TIMEOUT && !settings.skips_on_timeout;
    struct engine_under_test target = *search->target;
    if (settings.max_diagnosis_timeout_s > 0)
        target.timeout_s = fmin(target.timeout_s, settings.max_diagnosis_timeout_s);
    const unsigned halving_count =
        needs_diagnosis ? diagnose_timeout(&target, &origin->generator, workload, &sample) : 0;
    const char *label =
        halving_count ? arena_format("%s at 1/%u of its size", origin->label, 1U << halving_count)
                      : arena_format("%s", origin->label);
    const enum status status = is_interrupted() ? STATUS_SKIPPED : sample.reply.status;
    if (is_system_failure(get_status_verdict(status)))
        exit_with_error(EXIT_ERROR, "cannot continue the check: %s: %s", status_names[status],
                        sample.note);
    if (is_contract_violation(status) || (status == STATUS_TIMEOUT && needs_diagnosis)) {
        search->failure = (struct engine_failure){
            status, label, summarize_failure(workload, &sample), *workload, sample};
        *workload = (struct workload){};
        return;
    }
    if (status == STATUS_OK) {
        ++*passed_count;
        counts->operation_count += workload->operation_count;
        if (halving_count > 0) {
            if (counts->scaled_down_count == 0)
                counts->first_scaled_down_label = label;
            counts->scaled_down_count++;
        }
    } else if (!is_interrupted()) {
        counts->too_slow_count++;
        if (search->plan->is_suite_only)
            log_message("wgbench: %s was not checked: a replay took over %g s; raise --timeout",
                        label, settings.timeout_s);
    }
    sample_free(&sample);
}

/* Runs the batch from `first_index` in one worker. Returns the index at which to resume. */
static size_t run_worker(struct search *search, size_t first_index, struct run_settings settings,
                         size_t *passed_count) {
    struct engine_under_test target = *search->target;
    target.timeout_s = settings.timeout_s;
    const struct workload *workloads = search->batch.items + first_index;
    const size_t workload_count = search->batch.count - first_index;
    const bool should_repeat = search->plan->is_suite_only; /* such batches hold one workload */
    struct sample sample =
        should_repeat ? run_workload_repeatedly(&target, workloads, PASS_ALLOCATION_FAILURES)
                      : run_batch(&target, workloads, workload_count,
                                  settings.passes | PASS_ALLOCATION_FAILURES);
    if (should_repeat)
        sample.finished_count = sample.reply.status == STATUS_OK ? 1 : 0;
    if (sample.timed_out_count == 0)
        for (size_t i = 0; i < sample.finished_count; i++)
            search->counts->operation_count += workloads[i].operation_count;
    *passed_count += sample.finished_count - sample.timed_out_count;
    search->counts->too_slow_count += sample.timed_out_count;
    if (sample.reply.status == STATUS_OK || is_interrupted()) {
        sample_free(&sample);
        return search->batch.count;
    }
    /* A crash at exit is attributed to the last workload. */
    const size_t index = sample.finished_count == workload_count
                             ? first_index + workload_count - 1
                             : first_index + sample.finished_count;
    handle_stopped_run(search, index, sample, settings, passed_count);
    return index + 1;
}

/* Runs and clears the batch, and adds the number of workloads that passed to `*passed_count`.
 * Returns false if any workload was skipped as too slow. */
static bool flush_batch(struct search *search, struct run_settings settings, size_t *passed_count) {
    const size_t previous_too_slow_count = search->counts->too_slow_count;
    for (size_t first_index = 0;
         first_index < search->batch.count && should_continue_search(search);)
        first_index = run_worker(search, first_index, settings, passed_count);
    batch_clear(&search->batch);
    FOR_EACH (origin, search->origins)
        free(origin->label);
    search->origins.count = 0;
    return search->counts->too_slow_count == previous_too_slow_count;
}

static double get_large_case_timeout(const struct search *search) {
    return fmin(LARGE_WORKLOAD_TIMEOUT_S, search->target->timeout_s / 2);
}

static uint32_t halve_size(uint32_t size, unsigned halving_count) {
    return size >> halving_count ? size >> halving_count : 1;
}

static struct workload generate_chain_case(const struct scaled_generator *,
                                           unsigned halving_count) {
    return generate_long_chain(halve_size(LONG_CHAIN_LENGTH, halving_count));
}

static struct workload generate_forget_case(const struct scaled_generator *,
                                            unsigned halving_count) {
    return generate_mass_forget(halve_size(MASS_FORGET_NODE_COUNT, halving_count));
}

static struct workload generate_scaled_shape(const struct scaled_generator *generator,
                                             unsigned halving_count) {
    return generate_shape(generator->shape, halve_size(SMALL_SHAPE_SIZE, halving_count),
                          generator->seed);
}

static struct workload generate_random_test(const struct scaled_generator *generator,
                                            unsigned halving_count) {
    return halving_count ? generate_scaled_test(generator->seed, halving_count)
                         : generate_large_test(generator->seed);
}

static void add_generated_workload(struct search *search, struct scaled_generator generator,
                                   char *label) {
    add_workload(search, generator.generate(&generator, 0), (struct origin){label, generator});
}

static void run_contract_cases(struct search *search) {
    for (size_t i = 0; i < contract_case_count; i++)
        add_workload(
            search, parse_contract_case(contract_cases[i].text),
            (struct origin){.label = format_string("the case \"%s\"", contract_cases[i].name)});
    flush_batch(search, (struct run_settings){.timeout_s = search->target->timeout_s},
                &search->counts->case_count);
    add_generated_workload(search, (struct scaled_generator){.generate = generate_chain_case},
                           format_string("the case \"a long chain that ends on an open node\""));
    add_generated_workload(search, (struct scaled_generator){.generate = generate_forget_case},
                           format_string("the case \"many nodes fail and are forgotten\""));
    flush_batch(search, (struct run_settings){.timeout_s = get_large_case_timeout(search)},
                &search->counts->case_count);
}

/* Deep enough to overflow the stack of a recursive engine, whose frames take at least 16 bytes. */
constexpr int DEEP_CASE_DEPTH = CHECK_STACK_BYTES / 16 + 5000;

static struct workload generate_scaled_deep_case(const struct scaled_generator *generator,
                                                 unsigned halving_count) {
    return generate_deep_case(generator->deep_recipe_index,
                              halve_size(DEEP_CASE_DEPTH, halving_count));
}

/* After the first case that is too slow at full size, the others count as too slow without running.
 * The quick check has no suite, and skips that first case too, since a diagnosis takes seconds. */
static void run_deep_cases(struct search *search) {
    const struct run_settings settings = {get_large_case_timeout(search),
                                          .skips_on_timeout = !search->plan->workloads,
                                          .max_diagnosis_timeout_s = 5};
    struct search_counts *counts = search->counts;
    const size_t initial_scaled_down_count = counts->scaled_down_count;
    bool is_too_slow = false;
    for (size_t i = 0; i < deep_recipe_count && should_continue_search(search); i++) {
        if (is_too_slow) {
            counts->too_slow_count++;
            continue;
        }
        add_generated_workload(
            search, (struct scaled_generator){generate_scaled_deep_case, .deep_recipe_index = i},
            format_string("%s/%d", deep_recipes[i], DEEP_CASE_DEPTH));
        is_too_slow = !flush_batch(search, settings, &counts->workload_count) ||
                      counts->scaled_down_count > initial_scaled_down_count;
    }
}

static void run_small_shapes(struct search *search) {
    for (const struct shape *shape = shapes; shape < shapes + shape_count; shape++)
        add_generated_workload(
            search,
            (struct scaled_generator){generate_scaled_shape, shape, .seed = search->plan->seed},
            format_string("%s/%d", shape->name, SMALL_SHAPE_SIZE));
    flush_batch(search,
                (struct run_settings){search->target->timeout_s, .passes = PASS_SHORT_TIMEOUT},
                &search->counts->workload_count);
}

static void run_random_round(struct search *search, uint64_t round_index) {
    const bool *capabilities = search->target->engine->capabilities;
    const struct allowed_operations allowed_operations = {capabilities[CAPABILITY_FAIL_PENDING],
                                                          capabilities[CAPABILITY_FORGET],
                                                          capabilities[CAPABILITY_REJECT]};
    const uint64_t first_seed =
        (search->plan->seed << 32) + round_index * (TINY_TESTS_PER_ROUND + LARGE_TESTS_PER_ROUND);
    for (uint64_t i = 0; i < TINY_TESTS_PER_ROUND + LARGE_TESTS_PER_ROUND; i++) {
        char *label = format_string("random program %" PRIu32 " of seed %" PRIu64,
                                    (uint32_t)(first_seed + i), search->plan->seed);
        if (i < TINY_TESTS_PER_ROUND)
            add_workload(search, generate_tiny_test(first_seed + i, allowed_operations),
                         (struct origin){.label = label});
        else
            add_generated_workload(
                search, (struct scaled_generator){generate_random_test, .seed = first_seed + i},
                label);
    }
    flush_batch(search,
                (struct run_settings){search->target->timeout_s, .passes = PASS_SHORT_TIMEOUT},
                &search->counts->random_test_count);
}

/* A trace's size is unknown until it is loaded, so traces sort as medium-sized workloads. */
static uint32_t estimate_entry_size(const struct suite_entry *entry) {
    constexpr uint32_t ASSUMED_TRACE_SIZE = 2000;
    return entry->shape ? entry->size : ASSUMED_TRACE_SIZE;
}

static int compare_entries_by_size(const void *left, const void *right) {
    const struct suite_entry *a = left, *b = right;
    const uint32_t a_size = estimate_entry_size(a), b_size = estimate_entry_size(b);
    if (a_size != b_size)
        return a_size < b_size ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void run_workloads(struct search *search) {
    const struct search_plan *plan = search->plan;
    const double deadline_ns = get_time_ns() + plan->budget_s * 1e9 / 2;
    const struct run_settings settings = {plan->is_suite_only ? search->target->timeout_s
                                                              : LARGE_WORKLOAD_TIMEOUT_S,
                                          .skips_on_timeout = !plan->is_suite_only};
    LIST(struct suite_entry) entries = {0};
    struct strings slow_names = {0};
    double last_progress_ns = get_time_ns();
    FOR_EACH (entry, plan->workloads->entries)
        LIST_ADD(entries, *entry);
    if (entries.count > 0)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries_by_size);
    FOR_EACH (entry, entries) {
        if (!should_continue_search(search))
            break;
        if (!plan->is_suite_only &&
            (get_time_ns() > deadline_ns || strings_contain(&slow_names, entry->name))) {
            search->counts->too_slow_count++;
            continue;
        }
        if (has_interval_elapsed(&last_progress_ns, 1))
            show_progress(-1, "checking %s", format_entry_label(entry));
        struct expected_results expected = {0};
        add_workload(search,
                     entry->shape ? generate_shape(entry->shape, entry->size, entry->seed)
                                  : load_trace_with_rejections(entry->path, &expected),
                     (struct origin){.label = format_string("%s", format_entry_label(entry))});
        expected_results_free(&expected);
        if (!flush_batch(search, settings, &search->counts->workload_count))
            strings_intern(&slow_names, entry->name);
    }
    strings_free(&slow_names);
    free(entries.items);
}

struct engine_failure search_for_failure(const struct engine_under_test *target,
                                         const struct search_plan *plan,
                                         struct search_counts *counts) {
    struct search search = {target, plan, counts,
                            .deadline_ns = get_time_ns() + plan->budget_s * 1e9};
    if (!plan->is_suite_only) {
        run_contract_cases(&search);
        if (should_continue_search(&search))
            run_random_round(&search, 0);
        if (should_continue_search(&search))
            run_small_shapes(&search);
        run_deep_cases(&search);
    }
    if (plan->workloads)
        run_workloads(&search);
    double last_progress_ns = 0;
    for (size_t round_index = 1;
         !plan->is_suite_only && round_index < plan->round_count &&
         should_continue_search(&search) && get_time_ns() < search.deadline_ns;
         round_index++) {
        if (has_interval_elapsed(&last_progress_ns, 2))
            show_progress((search.deadline_ns - last_progress_ns) / 1e9,
                          "checking random programs: %zu so far", counts->random_test_count);
        run_random_round(&search, round_index);
    }
    free(search.origins.items);
    return search.failure;
}

const char *describe_scaled_down_workloads(const struct search_counts *counts) {
    const size_t remaining_count = counts->scaled_down_count - 1;
    return arena_format("Too slow at full size, and checked scaled down: %s%s.",
                        counts->first_scaled_down_label,
                        remaining_count ? arena_format(", and %zu more workload%s", remaining_count,
                                                       get_plural_suffix(remaining_count))
                                        : "");
}

struct engine_failure run_quick_check(const struct engine_under_test *target) {
    struct search_counts counts = {};
    const struct engine_failure failure =
        search_for_failure(target, &(struct search_plan){.seed = 1, .round_count = 1}, &counts);
    if (counts.scaled_down_count > 0)
        log_message("wgbench: checking %s. %s", target->engine->name,
                    describe_scaled_down_workloads(&counts));
    return failure;
}
