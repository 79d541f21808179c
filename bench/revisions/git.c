/* Runs git commands and parses their output. */
#include "revisions/git.h"

#include "support/files.h"

#include <stdlib.h>
#include <string.h>

struct process_spec make_git_process_spec(const char *root, struct strings *argv,
                                          const char *const *arguments) {
    static const char *const environment[] = {"GIT_TERMINAL_PROMPT", "0", "LC_ALL", "C", nullptr};
    strings_split(argv, "git --no-optional-locks --glob-pathspecs -C", " ");
    strings_add(argv, "%s", root);
    for (; *arguments; arguments++)
        strings_add(argv, "%s", *arguments);
    return (struct process_spec){
        .argv = (const char *const *)argv->items, .environment = environment, .is_detached = true};
}

static struct process_result run_git(const struct project *project, const char *const *arguments,
                                     const struct strings *paths) {
    struct strings argv = {0};
    struct process_spec spec = make_git_process_spec(project->root, &argv, arguments);
    for (size_t i = 0; paths && i < paths->count; i++) {
        strings_add(&argv, "%s%s", escape_wildcards(project->prefix), paths->items[i]);
        /* A wildcard may match a directory, whose contents git matches only with a recursive
         * pattern. */
        if (strpbrk(paths->items[i], "*?["))
            strings_add(&argv, "%s/**", argv.items[argv.count - 1]);
    }
    spec.argv = (const char *const *)argv.items;
    const struct process_result result = run_process(&spec);
    strings_free(&argv);
    if (result.exit_status == EXIT_NOT_STARTED && project->has_git)
        exit_with_error(EXIT_ERROR, "comparing commits needs git: %s", result.error_output);
    if (result.signal_number)
        die_of_git_error(project->root, *arguments, strsignal(result.signal_number));
    return result;
}

void die_of_git_error(const char *root, const char *command, const char *errors) {
    if (is_interrupted())
        exit_with_error(EXIT_ERROR, "interrupted");
    exit_with_error(
        EXIT_ERROR, "git %s failed in %s: %s%s", command, root, errors,
        strstr(errors, "promisor")
            ? "\nThis is a partial clone, so git must fetch old files, and wgbench cannot let it "
              "ask for a password. Use a credential helper or an SSH agent, or fetch everything "
              "first (git fetch --refetch --no-filter)."
            : "");
}

/* Frees `result`. Returns its output without the final newline, or null if git failed. */
static const char *consume_output(struct process_result result) {
    const char *text = nullptr;
    if (result.exit_status == 0) {
        const size_t length =
            has_suffix(result.output, "\n") ? result.output_size - 1 : result.output_size;
        text = arena_format("%.*s", (int)length, result.output);
    }
    process_result_free(&result);
    return text;
}

static struct process_result run_git_or_die(const struct project *project,
                                            const char *const *arguments,
                                            const struct strings *paths) {
    const struct process_result result = run_git(project, arguments, paths);
    if (result.exit_status != 0)
        die_of_git_error(project->root, *arguments, result.error_output);
    return result;
}

static const char *query_git(const struct project *project, const char *const *arguments,
                             const struct strings *paths) {
    return consume_output(run_git_or_die(project, arguments, paths));
}

/* Git sets these variables when it runs a hook. They are unset if the user named a repository, and
 * otherwise made absolute so that they are valid in any directory. */
static void normalize_git_environment(bool has_explicit_path) {
    static const char *const variable_names[] = {
        "GIT_DIR",        "GIT_WORK_TREE",        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH"};
    for (size_t i = 0; i < COUNT_OF(variable_names); i++) {
        const char *value = getenv(variable_names[i]);
        char *absolute_path = value ? realpath(value, nullptr) : nullptr;
        if (has_explicit_path)
            unsetenv(variable_names[i]);
        else if (absolute_path)
            setenv(variable_names[i], absolute_path, 1);
        free(absolute_path);
    }
}

static bool has_matching_path(const char *directory, const struct strings *patterns) {
    FOR_EACH (pattern, *patterns)
        if (add_glob_matches(directory, *pattern, nullptr))
            return true;
    return false;
}

/* Returns the parent of `path` with a trailing slash, or an empty string if there is none. */
static const char *get_parent_path(const char *path) {
    size_t length = *path ? strlen(path) - 1 : 0;
    while (length > 0 && path[length - 1] != '/')
        length--;
    return arena_format("%.*s", (int)length, path);
}

/* A bare repository has no working tree, so `path` names a project in one as REPOSITORY/DIRECTORY.
 */
struct project find_project(const char *path, const struct strings *paths, bool needs_git) {
    normalize_git_environment(path != nullptr);
    path = path ? path : ".";
    struct project project = {path, "", path, needs_git};
    while (!is_directory(project.root) && *get_parent_path(project.root))
        project.root = get_parent_path(project.root);
    const char *nonexistent_suffix = path + strlen(project.root);
    const struct process_result result =
        run_git(&project, ARGUMENTS("rev-parse", "--is-inside-work-tree"), nullptr);
    const char *errors = arena_format("%s", result.error_output);
    const char *work_tree_output = consume_output(result);
    if (work_tree_output && strings_equal(work_tree_output, "false") && !getenv("GIT_WORK_TREE"))
        return (struct project){
            query_git(&project, ARGUMENTS("rev-parse", "--absolute-git-dir"), nullptr),
            arena_format(!*nonexistent_suffix || has_suffix(nonexistent_suffix, "/") ? "%s" : "%s/",
                         nonexistent_suffix),
            nullptr, true};
    if (!is_directory(path))
        exit_with_error(EXIT_ERROR, "cannot search '%s' for a repository: no such directory", path);
    if (!work_tree_output && needs_git)
        exit_with_error(EXIT_ERROR,
                        "comparing commits needs a git checkout, and '%s' is not in one (%s); "
                        "name one with --repo",
                        path, errors);
    if (!work_tree_output)
        return project;
    project = (struct project){
        query_git(&project, ARGUMENTS("rev-parse", "--show-toplevel"), nullptr),
        query_git(&project, ARGUMENTS("rev-parse", "--show-prefix"), nullptr), nullptr, true};
    while (paths && *project.prefix &&
           !has_matching_path(arena_format("%s/%s", project.root, project.prefix), paths))
        project.prefix = get_parent_path(project.prefix);
    project.directory =
        *project.prefix
            ? arena_format("%s/%.*s", project.root, (int)strlen(project.prefix) - 1, project.prefix)
            : project.root;
    return project;
}

bool git_is_shallow(const struct project *project) {
    return strings_equal(
        query_git(project, ARGUMENTS("rev-parse", "--is-shallow-repository"), nullptr), "true");
}

const char *git_get_shallow_hint(const struct project *project) {
    return git_is_shallow(project)
               ? "; this is a shallow clone, so fetch more history (git fetch --unshallow)"
               : "";
}

static const char *resolve_object(const struct project *project, const char *name) {
    const char *hash = consume_output(run_git(
        project, ARGUMENTS("rev-parse", "--verify", "--quiet", "--end-of-options", name), nullptr));
    return hash && *hash != '^' ? hash : nullptr;
}

bool git_has_directory(const struct project *project, const char *prefix) {
    return project->has_git && resolve_object(project, arena_format("HEAD:%s", prefix));
}

/* Uses two calls, since a revision such as ":/fix" would absorb the ^{commit} suffix. */
const char *git_find_commit(const struct project *project, const char *revision) {
    const char *object = resolve_object(project, revision);
    return object ? resolve_object(project, arena_format("%s^{commit}", object)) : nullptr;
}

const char *git_resolve_commit(const struct project *project, const char *revision) {
    const char *commit = git_find_commit(project, revision);
    if (!commit)
        exit_with_error(EXIT_ERROR, "unknown revision '%s' in %s%s", revision, project->root,
                        git_get_shallow_hint(project));
    return commit;
}

const char *git_try_find_merge_base(const struct project *project, const char *commit_a,
                                    const char *commit_b) {
    return consume_output(
        run_git(project, ARGUMENTS("merge-base", "--end-of-options", commit_a, commit_b), nullptr));
}

const char *git_find_merge_base(const struct project *project, const char *commit_a,
                                const char *commit_b) {
    const char *merge_base = git_try_find_merge_base(project, commit_a, commit_b);
    if (!merge_base)
        exit_with_error(EXIT_ERROR, "%.12s and %.12s have no merge base%s", commit_a, commit_b,
                        git_get_shallow_hint(project));
    return merge_base;
}

#define REV_LIST_ARGUMENTS "rev-list", "--first-parent", "--pretty=oneline", "--encoding=UTF-8"

const char *git_get_subject(const struct project *project, const char *commit) {
    const char *line =
        query_git(project, ARGUMENTS(REV_LIST_ARGUMENTS, "-1", commit, "--"), nullptr);
    return arena_sanitize(strchr(line, ' ') ? strchr(line, ' ') + 1 : "");
}

bool git_is_dirty(const struct project *project, const struct strings *paths) {
    return *query_git(project, ARGUMENTS("status", "--porcelain", "--untracked-files=all", "--"),
                      paths);
}

struct strings git_list_ignored(const struct project *project, const struct strings *paths) {
    struct process_result result =
        run_git_or_die(project,
                       ARGUMENTS("ls-files", "-z", "--others", "--ignored", "--exclude-standard",
                                 "--directory", "--"),
                       paths);
    struct strings ignored_paths = {0};
    const size_t prefix_length = strlen(project->prefix);
    for (const char *path = result.output; *path; path += strlen(path) + 1)
        if (strlen(path) > prefix_length) {
            const char *relative_path = path + prefix_length;
            size_t length = strlen(relative_path);
            if (has_suffix(relative_path, "/"))
                length--;
            strings_add(&ignored_paths, "%.*s", (int)length, relative_path);
        }
    process_result_free(&result);
    return ignored_paths;
}

struct strings git_list_first_parents(const struct project *project, const char *commit) {
    struct strings commits = {0};
    strings_split(
        &commits,
        query_git(project, ARGUMENTS("rev-list", "--first-parent", commit, "--"), nullptr), "\n");
    return commits;
}

struct strings git_list_parents(const struct project *project, const char *commit) {
    struct strings parents = {0};
    strings_split(&parents,
                  query_git(project, ARGUMENTS("rev-parse", arena_format("%s^@", commit)), nullptr),
                  "\n");
    return parents;
}

bool git_is_ancestor(const struct project *project, const char *ancestor, const char *commit) {
    const char *merge_base = git_try_find_merge_base(project, ancestor, commit);
    return merge_base && strings_equal(merge_base, ancestor);
}

const char *git_find_previous_version(const struct project *project, const char *commit,
                                      const struct strings *paths) {
    const char *last_change =
        query_git(project, ARGUMENTS("rev-list", "--first-parent", "-1", commit, "--"), paths);
    return *last_change ? git_find_commit(project, arena_format("%s^", last_change)) : nullptr;
}

/* Returns the oldest first-parent ancestor of `to_commit` that descends from `from_commit`. On a
 * branch that merged `from_commit`, that is the merge commit, since the branch's earlier commits do
 * not descend from `from_commit`. */
static const char *find_first_descendant(const struct project *project, const char *from_commit,
                                         const char *to_commit) {
    const char *range = arena_format("%s..%s", from_commit, to_commit);
    const char *first_descendant = to_commit;
    const char *descendants =
        query_git(project, ARGUMENTS("rev-list", "--ancestry-path", range, "--"), nullptr);
    struct strings first_parents = git_list_first_parents(project, range);
    for (size_t i = 0; i < first_parents.count && strstr(descendants, first_parents.items[i]); i++)
        first_descendant = arena_format("%s", first_parents.items[i]);
    strings_free(&first_parents);
    return first_descendant;
}

struct strings git_list_commits(const struct project *project, const char *from_commit,
                                const char *to_commit, const struct strings *paths) {
    if (!strings_equal(git_find_merge_base(project, from_commit, to_commit), from_commit))
        exit_with_error(EXIT_ERROR,
                        "%.12s is not an ancestor of %.12s; give the older commit first%s",
                        from_commit, to_commit, git_get_shallow_hint(project));
    const char *first_descendant = find_first_descendant(project, from_commit, to_commit);
    const char *range = arena_format("%s..%s", first_descendant, to_commit);
    struct strings commits = {0};
    if (*query_git(project,
                   ARGUMENTS("diff-tree", "-r", "--name-only", from_commit, first_descendant, "--"),
                   paths))
        strings_add(&commits, "%s %s", first_descendant,
                    git_get_subject(project, first_descendant));
    strings_split(
        &commits,
        query_git(project, ARGUMENTS(REV_LIST_ARGUMENTS, "--reverse", range, "--"), paths), "\n");
    return commits;
}
