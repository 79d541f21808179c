/* `wgbench check`: searches for a contract violation in one engine, and shrinks the failing
 * workload. */
#include "check/search.h"
#include "cli/commands.h"
#include "cli/engine_selection.h"
#include "cli/presentation.h"
#include "support/process.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static constexpr size_t DEFAULT_ROUND_COUNT = 50;
static constexpr double DEFAULT_TIMEOUT_S = 5;

/* By default, the search and the shrinking of its failure take under 30 seconds in total. */
static constexpr double DEFAULT_SEARCH_BUDGET_S = 15;
static constexpr double MIN_SHRINK_BUDGET_S = 13;

/* The time limit for shrinking a trace that was passed as an argument. */
static constexpr double TRACE_SHRINK_BUDGET_S = 60;

static void record_search_counts(struct results *results, const struct description *description,
                                 const struct search_counts *counts) {
    const char *missing_capabilities[CAPABILITY_COUNT];
    size_t missing_count = 0;
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++)
        if (!description->capabilities[capability])
            missing_capabilities[missing_count++] = capability_descriptions[capability];
    results->metadata.check.checked_summary = arena_format(
        "%zu written case%s, %zu shape%s or trace%s, and %zu random program%s", counts->case_count,
        get_plural_suffix(counts->case_count), counts->workload_count,
        get_plural_suffix(counts->workload_count), get_plural_suffix(counts->workload_count),
        counts->random_test_count, get_plural_suffix(counts->random_test_count));
    set_property(&results->properties, "operations", "%zu", counts->operation_count);
    if (counts->too_slow_count > 0)
        results->metadata.check.too_slow_summary = arena_format(
            "%zu workload%s", counts->too_slow_count, get_plural_suffix(counts->too_slow_count));
    if (counts->scaled_down_count > 0)
        add_warning(results, describe_scaled_down_workloads(counts));
    if (missing_count > 0)
        results->metadata.check.unsupported_summary =
            arena_format("%s", join_words(missing_capabilities, missing_count, " and "));
}

/* Returns the command that reproduces `finding`: a check of its shrunk trace or, if that trace did
 * not fail again, the same search. The revision is a hash, since a branch can move. */
static const char *format_check_command(const struct options *options,
                                        const struct engine_under_test *tested_engine,
                                        const char *directory, const struct finding *finding) {
    const char *prefix =
        arena_format("check --engine=%s", quote_for_shell(options->engines.items[0]));
    if (options->repository)
        prefix = arena_format("%s --repo=%s", prefix, quote_for_shell(options->repository));
    if (options->revision)
        prefix = arena_format("%s --revision=%s", prefix, tested_engine->commit);
    if (!*finding->actual_changes)
        return format_repeat_command(options, prefix);
    if (finding->status == STATUS_TIMEOUT || has_option(options, "timeout"))
        prefix = arena_format("%s --timeout=%g", prefix, tested_engine->timeout_s);
    return arena_sanitize(
        arena_format("wgbench %s -- %s", prefix,
                     quote_for_shell(arena_format("%s/%s.trace", directory, finding->name))));
}

int run_check_command(struct options *options) {
    const bool has_traces = options->arguments.count > 0,
               has_budget = has_option(options, "budget");
    for (size_t i = 0; i < options->arguments.count; i++)
        strings_intern(&options->selection.traces, options->arguments.items[i]);
    if (has_traces) {
        reject_option(options, "budget", "with trace arguments");
        reject_option(options, "seed", "with trace arguments");
    }
    const struct suite suite = select_suite(&options->selection);
    catch_interruptions();
    struct engine_under_test tested_engine = select_engine_under_test(options, true);
    if (!has_traces && !has_option(options, "timeout"))
        tested_engine.timeout_s = DEFAULT_TIMEOUT_S;
    struct results results = create_results(&check_kind);
    results.metadata.engine = tested_engine.engine->name;
    results.metadata.source = tested_engine.source;
    record_engine_under_test(&results);
    results.metadata.check.build_summary = tested_engine.build_summary;
    set_property(&results.properties, "seed", "%" PRIu64, options->selection.seed);
    results_begin(&results, options->output_path);

    const struct search_plan plan = {&suite, has_traces, options->selection.seed,
                                     has_budget ? SIZE_MAX : DEFAULT_ROUND_COUNT,
                                     has_budget ? options->budget_s : DEFAULT_SEARCH_BUDGET_S};
    struct search_counts counts = {0};
    struct engine_failure failure = search_for_failure(&tested_engine, &plan, &counts);
    if (failure.status != STATUS_OK)
        add_finding(&results, &tested_engine, tested_engine.commit, &failure,
                    has_traces ? TRACE_SHRINK_BUDGET_S
                               : fmax(MIN_SHRINK_BUDGET_S, plan.budget_s / 2));
    else if (!is_interrupted() &&
             counts.case_count + counts.workload_count + counts.too_slow_count == 0)
        exit_with_error(EXIT_ERROR,
                        "nothing was checked: %s lacks a capability that these traces require",
                        tested_engine.engine->name);
    if (results.findings.count > 0)
        results.metadata.command = format_check_command(options, &tested_engine, results.directory,
                                                        results.findings.items);
    record_search_counts(&results, tested_engine.engine, &counts);
    engine_failure_free(&failure);
    free(suite.entries.items);
    show_status_line(nullptr);
    /* A trace argument that was skipped as too slow is unchecked, so the results are partial. */
    const bool has_unchecked_trace =
        has_traces && counts.too_slow_count > 0 && !results.findings.count;
    results.metadata.is_complete = !clear_interruption() && !has_unchecked_trace;
    return present_results(&results, true);
}
