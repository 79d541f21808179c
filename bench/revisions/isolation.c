/* Checks the files that a build opened against the checkout's tracked files. */
#include "revisions/isolation.h"

#include "support/files.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* `patterns` has the syntax of split_paths, and `path` is relative to the project. */
static bool matches_any_pattern(const char *patterns, const char *path) {
    struct strings pattern_list = split_paths(patterns);
    bool is_match = false;
    for (size_t i = 0; i < pattern_list.count && !is_match; i++)
        is_match = strings_equal(pattern_list.items[i], ".") ||
                   fnmatch(pattern_list.items[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    strings_free(&pattern_list);
    return is_match;
}

/* Whether the build may read `repository_path` from the checkout. A user's adapter always comes
 * from the working tree. For a built-in engine, the installed LLVM may be a build tree of the
 * checkout, which supplies the headers that were not copied. */
static bool is_exempt(const struct build *build, const char *repository_path) {
    const struct description *config = &build->config;
    const char *prefix = build->checkout->project.prefix;
    if (!has_prefix(repository_path, prefix))
        return false;
    const char *path = repository_path + strlen(prefix);
    if (*config->directory)
        return matches_any_pattern(config->adapter, path);
    return matches_any_pattern(config->headers, path) &&
           !is_regular_file(arena_format("%s/%s", build->directory, path));
}

/* Adds a pathspec for each of `opened_files` below `root`, the top of a checkout. */
static void add_pathspecs(const struct build *build, const struct strings *opened_files,
                          const char *root, struct strings *pathspecs) {
    const char *root_prefix = arena_format("%s/", root),
               *scratch_prefix = arena_format("%s/", get_scratch_directory());
    for (size_t i = 0; i < opened_files->count; i++) {
        const char *path = opened_files->items[i];
        if (has_prefix(path, root_prefix) && !has_prefix(path, scratch_prefix) &&
            is_regular_file(path) && !is_exempt(build, path + strlen(root_prefix)))
            strings_intern(pathspecs, arena_format(":(literal)%s", path + strlen(root_prefix)));
    }
}

/* Returns the root of the checkout that contains the description file, or null for a built-in
 * engine. With --repo, absolute paths in the description still point into that checkout. */
static const char *get_description_root(const struct build *build) {
    const char *directory = arena_format("%s/", build->config.directory);
    const char *suffix = arena_format("/%s", build->checkout->project.prefix);
    return *build->config.directory && has_suffix(directory, suffix)
               ? arena_format("%.*s", (int)(strlen(directory) - strlen(suffix)), directory)
               : nullptr;
}

/* A bare repository has no index, so there the files of `commit` count as tracked. */
static struct strings list_tracked_files(const struct project *project, const char *commit,
                                         const struct strings *pathspecs) {
    struct strings argv = {}, files = {};
    const char *const *arguments = project->directory
                                       ? ARGUMENTS("ls-files", "-z", "--recurse-submodules", "--")
                                       : ARGUMENTS("ls-tree", "-z", "--name-only", commit, "--");
    struct process_spec spec = make_git_process_spec(project->root, &argv, arguments);
    for (size_t i = 0; i < pathspecs->count; i++)
        strings_add(&argv, "%s", pathspecs->items[i]);
    spec.argv = (const char *const *)argv.items;
    struct process_result result = run_process(&spec);
    if (result.exit_status != 0 && !is_interrupted())
        die_of_git_error(project->root, *arguments, result.error_output);
    for (const char *path = result.output; *path && !is_interrupted(); path += strlen(path) + 1)
        strings_intern(&files, arena_sanitize(path));
    process_result_free(&result);
    strings_free(&argv);
    return files;
}

static const char *format_isolation_error(const struct build *build, const struct strings *files) {
    constexpr size_t max_listed_count = 10;
    const size_t listed_count = files->count < max_listed_count ? files->count : max_listed_count;
    const size_t omitted_count = files->count - listed_count;
    return arena_format(
        "%s: error: the build of %.10s read the tracked file%s %s%s from the checkout, not "
        "from that commit. List each such file in `paths`, and make the build read its "
        "copy by a relative path, not through an absolute path or a variable such as CPATH",
        build->config.paths_location, build->commit, get_plural_suffix(files->count),
        join_words((const char *const *)files->items, listed_count, ", "),
        omitted_count ? arena_format(" and %zu more", omitted_count) : "");
}

const char *find_isolation_error(const struct build *build, const char *log_path) {
    static bool has_warned;
    if (!is_regular_file(log_path)) {
        if (!has_warned)
            log_message(
                "wgbench: ptrace is not available, so a build that reads tracked files outside "
                "`paths` cannot be detected");
        has_warned = true;
        return nullptr;
    }
    const struct project *project = &build->checkout->project;
    const char *description_root = get_description_root(build);
    struct strings opened_files = {}, pathspecs = {}, tracked_files = {};
    char *log_text = read_file(log_path, nullptr);
    strings_split(&opened_files, log_text, "\n");
    add_pathspecs(build, &opened_files, project->root, &pathspecs);
    if (description_root)
        add_pathspecs(build, &opened_files, description_root, &pathspecs);
    if (pathspecs.count > 0)
        tracked_files = list_tracked_files(project, build->commit, &pathspecs);
    const char *error =
        tracked_files.count ? format_isolation_error(build, &tracked_files) : nullptr;
    free(log_text);
    strings_free(&opened_files);
    strings_free(&pathspecs);
    strings_free(&tracked_files);
    return error;
}
