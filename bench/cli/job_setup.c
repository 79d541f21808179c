/* Creates a job from the options, and finishes it after the measurements. */
#include "cli/job_setup.h"

#include "cli/engine_setup.h"
#include "cli/presentation.h"
#include "cli/source.h"
#include "support/clock.h"
#include "support/random.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static void select_workloads(struct job *job, struct options *options, size_t first_trace_index) {
    struct selection *selection = &options->selection;
    struct properties *properties = &job->results->properties;
    for (size_t i = first_trace_index; i < options->arguments.count; i++) {
        reject_option(options, "suite", "with trace arguments");
        reject_option(options, "seed", "with trace arguments");
        strings_intern(&selection->traces, options->arguments.items[i]);
    }
    job->suite = select_suite(selection);
    set_property(properties, "suite", "%s",
                 selection->traces.count ? "given traces" : selection->suite_name);
    for (size_t i = 0; i < selection->filters.count; i++)
        set_property(properties, "filter", "%s%s%s", get_property(properties, "filter"),
                     i ? " " : "", selection->filters.items[i]);
    set_property(properties, "workloads", "%zu", job->suite.total_entry_count);
    set_property(properties, "workload_list", "h%016" PRIx64, job->suite.hash_of_all_shards);
    if (selection->shard_count > 1)
        job->results->metadata.shard = arena_format(
            "%" PRIu64 " of %" PRIu64, selection->shard_number, selection->shard_count);
}

static void select_metric(struct job *job, const struct options *options) {
    job->metric = (enum metric)find_word(metric_names, METRIC_BYTES, options->metric);
    if (job->metric == METRIC_BYTES)
        exit_with_error(EXIT_ERROR, "--metric: expected time or instructions, found '%s'",
                        options->metric);
    job->results->metadata.metric = job->metric;
    if (job->metric == METRIC_TIME)
        return;
    reject_option(options, "samples", "with --metric instructions");
    reject_option(options, "budget", "with --metric instructions");
    const char *callgrind_error = get_callgrind_error();
    if (callgrind_error)
        exit_with_error(EXIT_ERROR, "--metric instructions: %s", callgrind_error);
}

static void set_thresholds(struct job *job, const struct options *options) {
    const double threshold_percent = job->metric == METRIC_TIME || has_option(options, "threshold")
                                         ? options->threshold_percent
                                         : DEFAULT_COUNT_THRESHOLD_PERCENT;
    job->threshold = threshold_percent / 100;
    job->memory_threshold = options->memory_threshold_percent / 100;
    set_property(&job->results->properties, "threshold_percent", "%g", threshold_percent);
    set_property(&job->results->properties, "memory_threshold_percent", "%g",
                 options->memory_threshold_percent);
}

struct job create_job(const struct options *options, const struct result_kind *kind) {
    struct job job = {&worker_testbed,
                      .budget_s = options->budget_s,
                      .forces_measurement = options->measures_identical_builds,
                      .prints_all_rows = options->prints_all_rows,
                      .random_state = mix_bits((uint64_t)get_time_ns()) ^ (uint64_t)getpid(),
                      .results = allocate_array(1, sizeof *job.results),
                      .save_results = results_save};
    struct results *results = job.results;
    *results = create_results(kind);
    select_metric(&job, options);
    if (!kind->measures_engines)
        set_thresholds(&job, options);
    const long cpu = describe_machine(&results->properties, "", options->cpu);
    results->metadata.processor = get_property(&results->properties, "processor");
    results->metadata.system = get_property(&results->properties, "system");
    job.sampling = (struct sampling_config){{.cpu = cpu, .timeout_s = options->timeout_s},
                                            options->cpu.is_explicit};
    return job;
}

struct job open_job(struct options *options, const struct result_kind *kind,
                    size_t first_trace_index) {
    struct job job = create_job(options, kind);
    load_engines(&job, options);
    assert(job.engines.items); /* parse_options adds the default engine */
    job.has_baseline = kind->generates_workloads && job.engines.items->role == ROLE_BASELINE;
    if (!kind->measures_engines)
        open_checkouts(&job, options);
    job.seed = options->selection.seed;
    set_property(&job.results->properties, "seed", "%" PRIu64, job.seed);
    if (!kind->generates_workloads)
        select_workloads(&job, options, first_trace_index);
    set_property(&job.results->properties, "timeout_s", "%g", options->timeout_s);
    job.images = create_images(&job.suite);
    job.image_count = job.suite.entries.count;
    catch_interruptions();
    if (kind->measures_engines)
        prepare_programs(&job, options);
    return job;
}

void set_side_label(struct job *job, enum side side, const char *name, const char *commit) {
    const bool has_two_engines = job->engines.count > 1;
    const struct checkout *checkout = &job->checkouts[has_two_engines ? side : 0];
    const char *label;
    if (!has_sources(checkout))
        label = "";
    else if (!commit)
        label = describe_working_tree(checkout, &commit);
    else if (has_prefix(commit, name))
        label = arena_format("%.10s", commit);
    else
        label = arena_format("%s (%.10s)", name, commit);
    job->results->metadata.sides[side].label =
        arena_sanitize(arena_format("%s%s%s", has_two_engines ? checkout->engine->name : "",
                                    has_two_engines && *label ? " from " : "", label));
    job->results->metadata.sides[side].commit = commit ? commit : "";
    if (side == NEW && commit)
        record_commit(&job->results->metadata, commit);
}

static void require_revision_build(struct job *job, size_t revision_index) {
    const char *errors = job->testbed->build_revision(job, revision_index);
    if (is_interrupted())
        exit_with_error(EXIT_ERROR, "interrupted before anything was measured");
    if (errors)
        exit_with_error(EXIT_ERROR, "%s does not build:\n%s",
                        job->revisions.items[revision_index].label, errors);
}

void record_unapplied_settings(struct job *job) {
    const struct revision *first_revision = job->revisions.items;
    const struct revision *last_revision = first_revision + job->revisions.count - 1;
    if (first_revision->checkout == last_revision->checkout &&
        has_ignored_settings_change(first_revision->checkout, first_revision->commit,
                                    last_revision->commit))
        job->results->metadata.unapplied_settings = job->engines.items->settings;
}

static struct compilation get_revision_compilation(struct job *job, size_t revision_index) {
    const struct checkout *checkout = job->revisions.items[revision_index].checkout;
    return has_sources(checkout) ? get_build_compilation(get_build(job, revision_index))
                                 : get_program_compilation(checkout->engine);
}

/* Records the compiler and flags of the last revision, and those of the first if they differ. */
static void record_compilations(struct job *job) {
    struct results *results = job->results;
    const struct compilation first_compilation = get_revision_compilation(job, 0),
                             last_compilation =
                                 get_revision_compilation(job, job->revisions.count - 1);
    record_compilation(&results->metadata, last_compilation);
    if (!strings_equal(first_compilation.compiler, last_compilation.compiler))
        set_property(&results->properties, "base_compiler", "%s", first_compilation.compiler);
    if (!strings_equal(first_compilation.flags, last_compilation.flags))
        set_property(&results->properties, "base_flags", "%s", first_compilation.flags);
}

void begin_job(struct job *job, const char *output_directory) {
    record_unapplied_settings(job);
    select_headers(job, 0, job->revisions.count - 1);
    require_revision_build(job, 0);
    require_revision_build(job, job->revisions.count - 1);
    record_compilations(job);
    results_begin(job->results, output_directory);
}

int close_job(struct job *job) {
    show_status_line(nullptr);
    const size_t entry_count = job->results->timeline_entries.count;
    if (job->results->kind->is_incremental && entry_count > 0)
        record_commit(&job->results->metadata,
                      job->results->timeline_entries.items[entry_count - 1].commit);
    free_revisions(job);
    for (size_t i = 0; job->checkouts && i < job->engines.count; i++)
        strings_free(&job->checkouts[i].watched_paths);
    free(job->checkouts);
    free(job->images);
    free(job->suite.entries.items);
    free(job->engines.items);
    job->results->metadata.is_complete = !clear_interruption() && !job->has_unmeasured_commits;
    const int status = present_results(job->results, job->prints_all_rows);
    free(job->results);
    return status;
}
