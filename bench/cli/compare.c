/* `wgbench compare` and `wgbench hunt`: set up a base side and a new side, and compare them. */
#include "cli/commands.h"
#include "cli/job_setup.h"
#include "cli/presentation.h"
#include "compare/attribution.h"
#include "compare/two_runs.h"
#include "hunt/hunt.h"
#include "support/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static constexpr double DEFAULT_HUNT_BUDGET_S = 30;
static constexpr double DEFAULT_FOLLOW_UP_HUNT_BUDGET_S = 10;

static void record_run_as_side(struct results *results, enum side side, const struct results *run) {
    const char *source =
        *run->metadata.source ? run->metadata.source : arena_format("%.10s", run->metadata.commit);
    results->metadata.sides[side].label = arena_sanitize(arena_format(
        "%s (%s%s)", run->directory, source, run->metadata.is_complete ? "" : ", partial"));
    results->metadata.sides[side].commit = run->metadata.commit;
    FOR_EACH (property, run->properties)
        set_property(&results->properties, arena_format("%s %s", side_names[side], property->name),
                     "%s", property->value);
}

static void warn_about_separate_runs(struct results *results, const struct metadata *base_metadata,
                                     const struct metadata *new_metadata) {
    if (!strings_equal(base_metadata->timed_scope, new_metadata->timed_scope))
        add_warning(
            results,
            arena_format(
                "The times do not cover the same work: the base's cover %s, and the new ones %s.",
                base_metadata->timed_scope, new_metadata->timed_scope));
    const char *differences = "";
    if (!strings_equal(base_metadata->processor, new_metadata->processor))
        differences = " and differ in processor";
    if (!strings_equal(base_metadata->compiler, new_metadata->compiler))
        differences = arena_format("%s and differ in compiler", differences);
    if (!strings_equal(base_metadata->flags, new_metadata->flags))
        differences = arena_format("%s and differ in flags", differences);
    add_warning(
        results,
        arena_format("Timing verdicts are withheld, because the runs were measured at different "
                     "times%s; `wgbench compare --base A --new B` times two commits together.",
                     differences));
}

static int compare_saved_runs(const struct options *options) {
    if (options->arguments.count != 2)
        exit_with_error(EXIT_ERROR, "usage: wgbench compare [-o DIR] DIR_A DIR_B");
    for (size_t i = 0; i < options->specified_names.count; i++)
        if (!strings_equal(options->specified_names.items[i], "output") &&
            !strings_equal(options->specified_names.items[i], "all"))
            reject_option(options, options->specified_names.items[i], "with two earlier runs");
    struct results results = create_results(&stored_runs_kind), runs[SIDE_COUNT];
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        runs[side] = results_load(options->arguments.items[side], KINDS(&run_kind));
        record_run_as_side(&results, side, &runs[side]);
    }
    results.metadata.metric = runs[NEW].metadata.metric;
    if (results.metadata.metric != runs[BASE].metadata.metric)
        exit_with_error(EXIT_ERROR, "one of %s and %s measured time, and the other instructions",
                        runs[BASE].directory, runs[NEW].directory);
    results.metadata.commit = runs[NEW].metadata.commit;
    results.metadata.is_dirty = runs[NEW].metadata.is_dirty;
    results.metadata.compiler = runs[NEW].metadata.compiler;
    results.metadata.flags = runs[NEW].metadata.flags;
    compare_runs(runs, &results.comparisons);
    warn_about_separate_runs(&results, &runs[BASE].metadata, &runs[NEW].metadata);
    results_free(&runs[BASE]);
    results_free(&runs[NEW]);
    results_begin(&results, options->output_path);
    results.metadata.is_complete = true;
    return present_results(&results, options->prints_all_rows);
}

/* Resolves `name` to a commit. "A..." is the merge base of A and `new_commit` (HEAD if nullptr),
 * and "A...B" is the merge base of A and B. */
static const char *resolve_base_commit(const struct project *project, const char *name,
                                       const char *new_commit) {
    const char *ellipsis = strstr(name, "...");
    if (!ellipsis)
        return git_resolve_commit(project, name);
    const char *left_commit =
        git_resolve_commit(project, arena_format("%.*s", (int)(ellipsis - name), name));
    const char *right_name = ellipsis + 3;
    if (!*right_name)
        right_name = new_commit ? new_commit : "HEAD";
    return git_find_merge_base(project, left_commit, git_resolve_commit(project, right_name));
}

static void apply_accepted_regressions(struct results *results, const struct options *options) {
    FOR_EACH (regression, options->accepted_regressions)
        if (!accept_regressions(&results->comparisons, regression->workload,
                                regression->percent / 100) &&
            !*results->metadata.shard)
            add_warning(
                results,
                arena_format("--accept names %s, which matches no workload of this comparison.",
                             regression->workload));
}

static void save_builds(struct job *job) {
    const char *directory = job->results->directory, *image_name = "workload.image";
    const struct change_rows sorted_changes =
        sort_changes_by_severity(&job->results->comparisons, false);
    struct image *image = find_image(job, &sorted_changes.items->comparison->workload);
    image_build(image);
    copy_file(image->path, directory, image_name);
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        save_build(job, side, arena_format("%s/%s", directory, side_names[side]));
    const char *new_directory = arena_format("%s/%s", directory, side_names[NEW]);
    job->results->metadata.saved_builds_message = arena_format(
        "Both programs are saved in base/ and new/. To loop %s for 5 seconds, after `perf "
        "record` or `gdb -d %s --args`: %s --loop 5 %s%s",
        get_workload_label(&image->id), quote_for_shell(new_directory),
        quote_for_shell(arena_format("%s/worker", new_directory)),
        quote_for_shell(arena_format("%s/%s", directory, image_name)),
        job->engines.items[job->engines.count - 1].capabilities[CAPABILITY_FORGET]
            ? ""
            : " --no-forgets");
    free(sorted_changes.items);
}

/* If only the base fails to build, replaces it with its nearest first-parent ancestor that builds.
 * Returns the commit of the base. wgbench-ci deepens a shallow clone if the error message contains
 * git_get_shallow_hint's text. */
static const char *select_buildable_base(struct job *job) {
    constexpr size_t MAX_ANCESTOR_BUILDS = 100;
    struct revision *base = &job->revisions.items[BASE];
    const struct project *project = &base->checkout->project;
    const char *merge_base = base->commit;
    select_headers(job, BASE, NEW);
    const char *base_errors = job->testbed->build_revision(job, BASE);
    if (!base_errors || is_interrupted())
        return merge_base;
    const char *new_errors = job->testbed->build_revision(job, NEW);
    if (new_errors && !is_interrupted())
        exit_with_error(EXIT_ERROR, "%s does not build:\n%s", job->revisions.items[NEW].label,
                        new_errors);
    for (size_t build_count = 0; job->testbed->build_revision(job, BASE); build_count++) {
        if (is_interrupted())
            exit_with_error(EXIT_ERROR, "interrupted before anything was measured");
        if (build_count == MAX_ANCESTOR_BUILDS)
            exit_with_error(
                EXIT_ERROR,
                "the merge base %.12s does not build, nor do the %zu versions before it; name a "
                "commit that builds with --base:\n%s",
                merge_base, MAX_ANCESTOR_BUILDS, base_errors);
        watch_commit_paths(base->checkout, base->commit);
        const char *ancestor =
            git_find_previous_version(project, base->commit, &base->checkout->watched_paths);
        if (!ancestor)
            exit_with_error(
                EXIT_ERROR,
                "the merge base %.12s does not build, nor does any of its ancestors%s:\n%s",
                merge_base, git_get_shallow_hint(project), base_errors);
        job->testbed->drop_build(job, BASE);
        base->commit = ancestor;
        base->id = ancestor;
        base->subject = git_get_subject(project, ancestor);
        if (job->engines.count == 1)
            base->label = arena_format("%.12s", ancestor);
    }
    set_side_label(job, BASE, base->commit, base->commit);
    add_warning(job->results,
                arena_format(
                    "The merge base %.10s does not build (%s), so the base is its nearest ancestor "
                    "that builds, %.10s (%s). The result includes the commits between the two.",
                    merge_base, find_first_error(base_errors), base->commit, base->subject));
    return base->commit;
}

/* Opens a job with a base side and a new side, builds both, and claims the output directory. */
static struct job open_comparison_job(struct options *options, const struct result_kind *kind) {
    struct job job = open_job(options, kind, 0);
    const bool has_two_engines = job.engines.count > 1;
    struct checkout *base_checkout = &job.checkouts[0];
    struct checkout *new_checkout = &job.checkouts[has_two_engines ? 1 : 0];
    const char *base_name = options->base_revision;
    if (!base_name && !has_two_engines)
        base_name = "HEAD";
    const char *new_commit = options->new_revision
                                 ? git_resolve_commit(&new_checkout->project, options->new_revision)
                                 : nullptr;
    const char *base_commit =
        base_name ? resolve_base_commit(&base_checkout->project, base_name, new_commit) : nullptr;
    if (base_commit && !new_commit)
        watch_commit_paths(base_checkout, base_commit);
    set_side_label(&job, BASE, base_name, base_commit);
    set_side_label(&job, NEW, options->new_revision, new_commit);
    add_revision(&job, base_checkout, base_commit, nullptr);
    add_revision(&job, new_checkout, new_commit, nullptr);
    if (base_name && strstr(base_name, "..."))
        base_commit = select_buildable_base(&job);
    begin_job(&job, options->output_path);
    set_property(&job.results->properties, "new_sources", "h%016" PRIx64,
                 !has_sources(new_checkout) ? get_build(&job, NEW)->program_hash
                                            : get_build(&job, NEW)->sources.hash);
    if (get_build(&job, BASE)->objects.count == 0 || get_build(&job, NEW)->objects.count == 0)
        add_warning(job.results,
                    "These programs are prebuilt, so each was timed with only one code layout. "
                    "Code layout alone can change the time by several percent.");
    /* The repeat command uses commit hashes, since a branch can move. */
    const char *prefix = kind->name;
    if (base_commit)
        prefix = arena_format("%s --base=%s", prefix, base_commit);
    if (new_commit) {
        const char *option = job.has_baseline && options->revision ? "--revision" : "--new";
        prefix = arena_format("%s %s=%s", prefix, option, new_commit);
    }
    job.results->metadata.command = format_repeat_command(options, prefix);
    return job;
}

static bool should_measure_sides(struct job *job) {
    return job->forces_measurement || !job->testbed->are_builds_identical(job, BASE, NEW);
}

int run_hunt_command(struct options *options) {
    struct strings *engines = &options->engines;
    if (engines->count > 1 || options->base_revision || options->new_revision) {
        reject_option(options, "revision", "with two sides, which --base and --new name");
    } else {
        strings_add(engines, "%s", engines->items[0]);
        free(engines->items[0]);
        engines->items[0] = format_string("floor");
        options->new_revision = options->revision;
    }
    struct job job = open_comparison_job(options, &hunt_kind);
    if (should_measure_sides(&job))
        search_superlinear_growth(&job, has_option(options, "budget") ? options->budget_s
                                                                      : DEFAULT_HUNT_BUDGET_S);
    else
        add_warning(job.results,
                    "Both sides compile to identical objects (use --force to search anyway).");
    return close_job(&job);
}

/* Runs the hunt that follows a comparison. Only shard 1 runs it, since every shard would try the
 * same recipes. */
static void run_follow_up_hunt(struct job *job, const struct options *options) {
    const struct selection *selection = &options->selection;
    const bool is_full_suite = selection->filters.count + selection->traces.count == 0;
    double budget_s = is_full_suite ? DEFAULT_FOLLOW_UP_HUNT_BUDGET_S : 0;
    if (has_option(options, "hunt"))
        budget_s = options->hunt_budget_s;
    if (budget_s > 0 && selection->shard_number == 1 && !is_interrupted() &&
        should_measure_sides(job) &&
        job->testbed->check_revision(job, NEW, false).reply.status == STATUS_OK)
        search_superlinear_growth(job, budget_s);
}

int run_compare_command(struct options *options) {
    if (options->arguments.count > 0 && is_directory(options->arguments.items[0]))
        return compare_saved_runs(options);
    if (options->revision) {
        reject_option(options, "new", "with --revision, which also names the new side");
        options->new_revision = options->revision;
    }
    struct job job = open_comparison_job(options, &compare_kind);
    const struct pairing pairing = {{BASE, NEW}, nullptr, 1};
    compare_revisions(&job, pairing, &job.results->comparisons);
    results_save(job.results);
    run_follow_up_hunt(&job, options);
    apply_accepted_regressions(job.results, options);
    results_save(job.results);
    explain_changes(&job, pairing, &job.results->comparisons);
    if (options->saves_builds && job.results->comparisons.count > 0 && !is_interrupted())
        save_builds(&job);
    return close_job(&job);
}
