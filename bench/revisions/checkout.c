/* Finds the project of an engine, and exports the sources and description of its revisions. */
#include "revisions/checkout.h"

#include "revisions/toolchain.h"
#include "support/files.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A description file has the same path in every checkout of its project, so its location also gives
 * the project's directory within `repository`. */
static struct project find_engine_project(const struct description *description,
                                          const char *repository, const struct strings *paths,
                                          bool needs_git) {
    if (!*description->directory)
        return find_project(repository, paths, needs_git);
    const struct project local_project =
        find_project(description->directory, nullptr, needs_git && !repository);
    if (!repository)
        return local_project;
    const struct project requested_project = find_project(repository, paths, needs_git);
    if (strings_equal(requested_project.root, local_project.root))
        return local_project;
    if (*requested_project.prefix || !*local_project.prefix ||
        !git_has_directory(&requested_project, local_project.prefix))
        return requested_project;
    return find_project(arena_format("%s/%s", requested_project.root, local_project.prefix),
                        nullptr, needs_git);
}

/* A missing adapter is an error. A missing source path is only a warning, since it may exist in old
 * commits. */
static void validate_checkout_paths(const struct checkout *checkout) {
    const struct description *description = checkout->engine;
    struct strings adapters = split_paths(description->adapter);
    for (size_t i = 0; i < adapters.count; i++)
        if (!add_glob_matches(description->directory, adapters.items[i], nullptr))
            exit_with_error(EXIT_ERROR, "%s: the adapter %s does not exist in %s",
                            description->adapter_location, adapters.items[i],
                            description->directory);
    strings_free(&adapters);
    for (size_t i = 0; i < checkout->watched_paths.count && checkout->project.directory; i++)
        if (!add_glob_matches(checkout->project.directory, checkout->watched_paths.items[i],
                              nullptr))
            log_message("wgbench: %s: the working tree has no %s", description->paths_location,
                        checkout->watched_paths.items[i]);
}

static void watch_paths(struct checkout *checkout, const char *path_list) {
    struct strings paths = split_paths(path_list);
    for (size_t i = 0; i < paths.count; i++)
        strings_intern(&checkout->watched_paths, paths.items[i]);
    strings_free(&paths);
}

struct checkout open_checkout(const struct description *description, const char *repository,
                              bool needs_git) {
    if (!*description->paths)
        exit_with_error(
            EXIT_ERROR,
            "the program %s has no commits to compare. Describe how to build it in a file "
            "wgbench.engine, and name that file with --engine; or name a second program to compare "
            "it with",
            description->name);
    if (!*description->link)
        die_of_missing_engine(description);
    struct checkout checkout = {description, .watched_paths = split_paths(description->paths),
                                .shell_preamble = "",
                                .uses_revision_headers = *description->headers != '\0'};
    checkout.project =
        find_engine_project(description, repository, &checkout.watched_paths, needs_git);
    if (*description->directory)
        validate_checkout_paths(&checkout);
    if (*description->file)
        strings_add(&checkout.watched_paths, "%s", escape_wildcards(description->file));
    if (description->uses_makefile)
        watch_paths(&checkout, description->settings);
    return checkout;
}

struct checkout open_prebuilt_checkout(const struct description *description) {
    if (access(description->program, X_OK) != 0)
        die_of_missing_engine(description);
    return (struct checkout){.engine = description};
}

static void require_working_tree(const struct checkout *checkout) {
    if (!checkout->project.directory)
        exit_with_error(
            EXIT_ERROR,
            "%s is a bare repository, so it has no working tree; name a commit with --new, or for "
            "a single build with --revision",
            checkout->project.root);
}

static const char *format_build_commands(const struct description *config) {
    return arena_format("%s\n%s\n%s\n%s", config->build, config->objects, config->link,
                        config->libraries);
}

static const char *serialize_build_config(const struct description *config) {
    return arena_format("%s\n%s\n%s\n%s\n%s", format_build_commands(config), config->paths,
                        config->adapter, config->headers,
                        config->uses_makefile ? config->settings : "");
}

bool is_same_build_config(const struct description *a, const struct description *b) {
    return strings_equal(serialize_build_config(a), serialize_build_config(b));
}

/* Returns the path of a temporary export directory, after deleting its previous contents. */
static const char *reset_temp_directory(void) {
    const char *directory = arena_format("%s/export", get_scratch_directory());
    remove_tree(directory);
    return directory;
}

/* Returns a hash of the copied files. */
static uint64_t copy_paths(const struct project *project, const char *commit, const char *paths,
                           const char *directory) {
    return export_revision(project, commit, paths, directory, "", nullptr).hash;
}

/* Up to release 0.3.0, the built-in engines' descriptions compiled with wgbench's flags instead of
 * the revision's. Replaces such a `config` with `current_config`, except for its `paths`. */
static void upgrade_description(struct description *config,
                                const struct description *current_config) {
    if (!current_config->uses_makefile || config->uses_makefile)
        return;
    const struct description old_config = *config;
    *config = *current_config;
    config->paths = old_config.paths;
    config->paths_location = old_config.paths_location;
}

struct revision_description find_revision_description(const struct checkout *checkout,
                                                      const char *commit) {
    struct revision_description description = {.config = *checkout->engine};
    if (!has_sources(checkout) || !*description.config.file)
        return description;
    if (!commit)
        require_working_tree(checkout);
    const char *file = description.config.file;
    const char *directory = reset_temp_directory();
    const char *path = arena_format("%s/%s", directory, file);
    const char *quoted_pattern =
        arena_format(strchr(file, '"') ? "'%s'" : "\"%s\"", escape_wildcards(file));
    copy_paths(&checkout->project, commit, quoted_pattern, directory);
    description.exists = is_regular_file(path);
    if (!description.exists)
        return description;
    size_t size;
    char *text = read_file(path, &size);
    description.error = parse_description(&description.config, file, text, size, true);
    upgrade_description(&description.config, checkout->engine);
    description.has_different_config =
        !description.error && !is_same_build_config(&description.config, checkout->engine);
    free(text);
    return description;
}

/* Returns the commits after `from_commit` and up to `to_commit` that changed the description file,
 * oldest first.
 */
static struct strings list_description_commits(const struct checkout *checkout,
                                               const char *from_commit, const char *to_commit) {
    struct strings pathspecs = {0};
    strings_add(&pathspecs, "%s", escape_wildcards(checkout->engine->file));
    const struct strings commits =
        git_list_commits(&checkout->project, from_commit, to_commit, &pathspecs);
    for (size_t i = 0; i < commits.count; i++)
        commits.items[i][strcspn(commits.items[i], " ")] = '\0';
    strings_free(&pathspecs);
    return commits;
}

struct revision_description find_next_description(const struct checkout *checkout,
                                                  const char *commit, const char **source_commit) {
    const struct project *project = &checkout->project;
    const char *file = checkout->engine->file;
    const bool may_have_description =
        has_sources(checkout) && *file &&
        (!project->directory || is_regular_file(arena_format("%s/%s", project->directory, file)));
    const char *head = may_have_description ? git_find_commit(project, "HEAD") : nullptr;
    const char *merge_base = head ? git_try_find_merge_base(project, commit, head) : nullptr;
    struct strings commits =
        merge_base ? list_description_commits(checkout, merge_base, head) : (struct strings){0};
    struct revision_description next_description = {0};
    for (size_t i = 0; i < commits.count && (!next_description.exists || next_description.error);
         i++) {
        *source_commit = arena_format("%s", commits.items[i]);
        next_description = find_revision_description(checkout, *source_commit);
    }
    strings_free(&commits);
    return next_description;
}

/* Copies the working tree's adapter, except for files that `directory` already has. Returns a hash
 * of the copied files and the build commands. */
static uint64_t copy_adapter(const struct description *config, const char *directory) {
    const struct project adapter_project = {config->directory, "", config->directory, false};
    const char *commands = format_build_commands(config);
    const char *paths = *config->directory ? config->adapter : "";
    return hash_bytes(copy_paths(&adapter_project, nullptr, paths, directory), commands,
                      strlen(commands));
}

/* A project that vendors waitgraph may have an unrelated Makefile, which cannot build the library.
 */
static bool has_library_makefile(const char *directory) {
    const char *path = arena_format("%s/Makefile", directory);
    char *text = is_regular_file(path) ? read_file(path, nullptr) : nullptr;
    const bool has_target = text && strstr(text, "$(BUILD)/libwaitgraph.a");
    free(text);
    return has_target;
}

/* Returns a hash of the copied files. Removes an unrelated Makefile, so that revision.mk compiles
 * with wgbench's flags. */
static uint64_t copy_makefiles(const struct project *project, const char *commit, const char *paths,
                               const char *directory) {
    const uint64_t hash = copy_paths(project, commit, paths, directory);
    if (!has_library_makefile(directory))
        remove(arena_format("%s/Makefile", directory));
    return hash;
}

struct export_summary export_sources(const struct checkout *checkout,
                                     const struct description *config, const char *commit,
                                     const char *directory) {
    if (!commit)
        require_working_tree(checkout);
    struct export_summary summary =
        export_revision(&checkout->project, commit, config->paths, directory,
                        checkout->uses_revision_headers ? config->headers : "", nullptr);
    summary.hash += copy_adapter(config, directory);
    if (config->uses_makefile)
        summary.hash += copy_makefiles(&checkout->project, commit, config->settings, directory);
    return summary;
}

void watch_commit_paths(struct checkout *checkout, const char *commit) {
    const struct revision_description description = find_revision_description(checkout, commit);
    const struct description *config =
        description.has_different_config ? &description.config : checkout->engine;
    if (checkout->uses_revision_headers)
        export_revision(&checkout->project, commit, config->paths, reset_temp_directory(),
                        config->headers, &checkout->watched_paths);
    watch_paths(checkout, config->paths);
    if (config->uses_makefile)
        watch_paths(checkout, config->settings);
}

struct strings list_engine_commits(struct checkout *checkout, const char *from_commit,
                                   const char *to_commit) {
    watch_commit_paths(checkout, from_commit);
    watch_commit_paths(checkout, to_commit);
    if (*checkout->engine->file) {
        struct strings commits = list_description_commits(checkout, from_commit, to_commit);
        for (size_t i = 0; i < commits.count; i++)
            watch_commit_paths(checkout, commits.items[i]);
        strings_free(&commits);
    }
    return git_list_commits(&checkout->project, from_commit, to_commit, &checkout->watched_paths);
}

const char *describe_working_tree(const struct checkout *checkout, const char **commit) {
    require_working_tree(checkout);
    const char *head =
        checkout->project.has_git ? git_find_commit(&checkout->project, "HEAD") : nullptr;
    const bool is_dirty = head && git_is_dirty(&checkout->project, &checkout->watched_paths);
    *commit = arena_format("%s%s", head ? head : "", is_dirty ? "-dirty" : "");
    if (!head)
        return "the working tree";
    return arena_format("the working tree (%.10s%s)", head, is_dirty ? " with edits" : "");
}

bool has_ignored_settings_change(const struct checkout *checkout, const char *commit_a,
                                 const char *commit_b) {
    const char *paths = checkout->engine->settings;
    if (!*paths)
        return false;
    const char *const commits[] = {commit_a, commit_b};
    uint64_t hashes[COUNT_OF(commits)];
    for (size_t i = 0; i < COUNT_OF(commits); i++) {
        const char *directory = reset_temp_directory();
        hashes[i] = copy_paths(&checkout->project, commits[i], paths, directory);
        if (checkout->engine->uses_makefile && has_library_makefile(directory))
            return false;
    }
    return hashes[0] != hashes[1];
}

uint64_t hash_build_config(const struct checkout *checkout) {
    const struct description *engine = checkout->engine;
    const char *text = arena_format("%s\n%s\n%s\n%s\n%s", engine->paths, engine->version,
                                    get_build_property("commit"),
                                    get_compiler_version(get_build_property("compile")),
                                    get_compiler_version(get_build_property("cxx")));
    for (int i = 0; i < OPTIONAL_CAPABILITY_COUNT; i++)
        text = arena_format("%s %d", text, engine->capabilities[i]);
    return hash_bytes(copy_adapter(engine, reset_temp_directory()) + hash_installed_commands(),
                      text, strlen(text));
}
