/* `wgbench history` and `wgbench bisect`: the commands that measure a range of commits. */
#include "cli/commands.h"
#include "cli/job_setup.h"
#include "cli/presentation.h"
#include "compare/bisect.h"
#include "support/files.h"

#include <string.h>

/* The endpoints of a range, as commit hashes and as the user specified them. */
struct range {
    const char *from_commit, *to_commit, *from_name, *to_name;
};

/* Returns the ".." in `range`. Exits unless `range` is "FROM..TO" or "FROM..". */
static const char *find_range_separator(const char *range) {
    const char *separator = strstr(range, "..");
    if (!separator || separator == range || separator[2] == '.')
        exit_with_error(EXIT_ERROR, "expected a range such as v1..main, found '%s'", range);
    return separator;
}

static const char *get_default_range_end(const struct options *options) {
    return options->revision ? options->revision : "HEAD";
}

static struct range resolve_range(const struct project *project, const struct options *options) {
    const char *text = options->arguments.items[0], *separator = find_range_separator(text);
    if (separator[2])
        reject_option(options, "revision", "with a range that names its end");
    const char *from_name = arena_format("%.*s", (int)(separator - text), text),
               *to_name = separator[2] ? separator + 2 : get_default_range_end(options);
    const char *specified_commit = git_resolve_commit(project, from_name),
               *to_commit = git_resolve_commit(project, to_name);
    /* FROM may be a branch that has diverged from TO. */
    const char *from_commit = git_find_merge_base(project, specified_commit, to_commit);
    return (struct range){from_commit, to_commit,
                          strings_equal(from_commit, specified_commit) ? from_name : from_commit,
                          to_name};
}

static int update_store(struct options *options) {
    const char *first_argument = options->arguments.count > 0 ? options->arguments.items[0] : "";
    const bool has_range = *first_argument && !is_regular_file(first_argument) &&
                           !has_suffix(first_argument, ".trace");
    reject_option(options, "output", "with --store, which holds the results itself");
    struct job job = open_job(options, &store_kind, has_range ? 1 : 0);
    const struct project *project = &job.checkouts->project;
    const struct range range =
        has_range ? resolve_range(project, options)
                  : (struct range){.to_commit =
                                       git_resolve_commit(project, get_default_range_end(options))};
    size_t path_length = strlen(options->store_directory);
    if (has_suffix(options->store_directory, "/"))
        path_length--;
    job.results->directory = arena_format("%.*s", (int)path_length, options->store_directory);
    update_timeline(&job, range.from_commit, range.to_commit);
    return close_job(&job);
}

int run_history_command(struct options *options) {
    if (options->store_directory)
        return update_store(options);
    if (options->arguments.count == 0)
        exit_with_error(EXIT_ERROR,
                        "usage: wgbench history FROM..TO, or wgbench history --store DIR; for "
                        "make, give RANGE= or STORE=");
    find_range_separator(options->arguments.items[0]);
    struct job job = open_job(options, &history_kind, 1);
    const struct range range = resolve_range(&job.checkouts->project, options);
    add_commit_range(&job, range.from_commit, range.to_commit);
    if (job.revisions.count == 1)
        exit_with_error(EXIT_ERROR, "no commit in %s changed %s", options->arguments.items[0],
                        job.engines.items->paths);
    set_side_label(&job, BASE, range.from_name, range.from_commit);
    set_side_label(&job, NEW, range.to_name, range.to_commit);
    record_unapplied_settings(&job);
    results_begin(job.results, options->output_path);
    update_timeline(&job, range.from_commit, range.to_commit);
    return close_job(&job);
}

/* Starts from the merge base if `good_name` is on another branch, such as a release branch. */
static struct range resolve_bisect_range(struct job *job, const char *good_name,
                                         const char *bad_name) {
    const struct project *project = &job->checkouts->project;
    const char *good_commit = git_resolve_commit(project, good_name),
               *bad_commit = git_resolve_commit(project, bad_name);
    const char *merge_base = git_find_merge_base(project, good_commit, bad_commit);
    if (strings_equal(merge_base, good_commit))
        return (struct range){good_commit, bad_commit, good_name, bad_name};
    if (strings_equal(merge_base, bad_commit))
        exit_with_error(
            EXIT_ERROR,
            "%s is not an ancestor of %s, but a descendant; give the older commit first", good_name,
            bad_name);
    add_warning(job->results,
                arena_format(
                    "%s is not an ancestor of %s, so the search starts at their merge base, %.10s. "
                    "The commits that only %s has were not measured.",
                    good_name, bad_name, merge_base, good_name));
    return (struct range){merge_base, bad_commit, merge_base, bad_name};
}

/* Returns the command line of this bisection, with `good_commit` and `bad_commit` as its GOOD and
 * BAD. */
static const char *format_bisect_command(const struct options *options, const char *good_commit,
                                         const char *bad_commit) {
    struct options modified_options = *options;
    modified_options.arguments = (struct strings){0};
    strings_add(&modified_options.arguments, "%.12s", good_commit);
    strings_add(&modified_options.arguments, "%.12s", bad_commit);
    for (size_t i = SIDE_COUNT; i < options->arguments.count; i++)
        strings_add(&modified_options.arguments, "%s", options->arguments.items[i]);
    const char *command = format_repeat_command(&modified_options, "bisect");
    strings_free(&modified_options.arguments);
    return command;
}

/* If step->commit is a merge, adds to `advice` a bisect command for each merged branch. GOOD is the
 * parent that descends from the last good commit; that is not the first parent if a topic branch
 * merged the main branch. */
static void add_merge_advice(struct job *job, const struct options *options,
                             const struct comparison *step, struct strings *advice) {
    const struct project *project = &job->checkouts->project;
    struct strings parents = git_list_parents(project, step->commit);
    size_t good_index = 0;
    while (good_index + 1 < parents.count &&
           !git_is_ancestor(project, step->base_commit, parents.items[good_index]))
        good_index++;
    for (size_t i = 0; i < parents.count; i++) {
        const char *good_commit = parents.items[good_index], *bad_commit = parents.items[i];
        const char *merge_base = git_try_find_merge_base(project, good_commit, bad_commit);
        if (!merge_base || strings_equal(merge_base, bad_commit))
            continue; /* there is no range of commits to search */
        add_warning(job->results,
                    arena_format(
                        "%.10s is a merge; `bisect %.12s %.12s` with the same options searches the "
                        "commits that it merged.",
                        step->commit, good_commit, bad_commit));
        strings_add(advice, "To search inside the merge %.10s:\n  %s", step->commit,
                    format_bisect_command(options, good_commit, bad_commit));
    }
    strings_free(&parents);
}

int run_bisect_command(struct options *options) {
    struct job job = open_job(options, &bisect_kind, SIDE_COUNT);
    const struct range range =
        resolve_bisect_range(&job, options->arguments.items[BASE], options->arguments.items[NEW]);
    set_side_label(&job, BASE, range.from_name, range.from_commit);
    set_side_label(&job, NEW, range.to_name, range.to_commit);
    add_commit_range(&job, range.from_commit, range.to_commit);
    if (job.revisions.count == 1)
        add_revision(&job, job.checkouts, range.to_commit, nullptr);
    begin_job(&job, options->output_path);
    bisect_revisions(&job);
    struct strings advice = {0};
    FOR_EACH (comparison, job.results->comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (is_regression(change->step.verdict) && !is_interrupted())
                add_merge_advice(&job, options, comparison, &advice);
    const int status = close_job(&job);
    /* Printed separately, because the document wraps its lines, which would break a copied
     * command. */
    FOR_EACH (text, advice)
        puts(*text);
    strings_free(&advice);
    return status;
}
