/* Selects the source of an engine's code, builds it, and records it in the results. */
#include "cli/source.h"

#include "support/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char UNKNOWN_COMMIT[] = "unknown";

static struct project find_engine_project(const struct description *description,
                                          const char *repository) {
    struct strings paths = split_paths(description->paths);
    const struct project project = find_project(repository, &paths, false);
    strings_free(&paths);
    return project;
}

enum path_match : unsigned { MATCH_NONE, MATCH_SOME, MATCH_ALL };

/* Searches the working tree, or HEAD in a bare repository. */
static bool has_path(const struct project *project, const char *pattern) {
    if (project->directory)
        return add_glob_matches(project->directory, pattern, nullptr);
    return git_has_directory(project, arena_format("%s%s", project->prefix, pattern));
}

static enum path_match match_paths(const struct project *project, const char *path_list) {
    struct strings paths = split_paths(path_list);
    const size_t path_count = paths.count;
    size_t match_count = 0;
    for (size_t i = 0; i < path_count; i++)
        if (has_path(project, paths.items[i]))
            match_count++;
    strings_free(&paths);
    if (match_count == 0)
        return MATCH_NONE;
    return match_count < path_count ? MATCH_SOME : MATCH_ALL;
}

/* Prefers description->markers, because description->paths may be as generic as `src`. */
static bool is_engine_project(const struct description *description,
                              const struct project *project) {
    return match_paths(project, *description->markers ? description->markers
                                                      : description->paths) == MATCH_ALL;
}

/* How well a repository matches an engine, in increasing order. */
enum affinity : unsigned {
    AFFINITY_NO_SOURCES,
    AFFINITY_SOURCES,
    AFFINITY_DESCRIPTION,
    AFFINITY_PROJECT
};

static enum affinity get_affinity(const struct description *description, const char *repository) {
    if (!*description->paths)
        return AFFINITY_NO_SOURCES;
    if (*description->directory && !repository)
        return AFFINITY_PROJECT;
    const struct project project = find_engine_project(description, repository);
    if (!*description->directory)
        return is_engine_project(description, &project) ? AFFINITY_PROJECT : AFFINITY_SOURCES;
    const char *quoted_file = arena_format("\"%s\"", escape_wildcards(description->file));
    return match_paths(&project, quoted_file) == MATCH_ALL ? AFFINITY_PROJECT
                                                           : AFFINITY_DESCRIPTION;
}

bool uses_source_options(const struct description *engines, size_t engine_count,
                         size_t engine_index, const char *repository) {
    const enum affinity affinity = get_affinity(&engines[engine_index], repository);
    for (size_t other_index = 0; other_index < engine_count; other_index++)
        if (other_index != engine_index &&
            get_affinity(&engines[other_index], repository) > affinity)
            return false;
    return true;
}

struct checkout select_repository(const struct description *description, const char *repository) {
    const struct checkout checkout = open_checkout(description, repository, true);
    const struct project *project = &checkout.project;
    if (!repository && *description->markers &&
        match_paths(project, description->paths) == MATCH_ALL &&
        match_paths(project, description->markers) == MATCH_NONE)
        exit_with_error(
            EXIT_ERROR,
            "%s is not a checkout of %s (it has none of %s); name one with --repo, or this "
            "project's wgbench.engine with --engine",
            project->root, description->name, description->markers);
    return checkout;
}

/* A program that the user specified by path, for which description->file is empty, is never
 * replaced by a build from the current directory. */
static bool defaults_to_working_tree(const struct description *description) {
    if (!*description->paths || *description->directory)
        return *description->directory;
    if (!*description->file && access(description->program, X_OK) == 0)
        return false;
    const struct project project = find_engine_project(description, nullptr);
    return project.directory && is_engine_project(description, &project);
}

/* The build directory's `traces` is a symbolic link into the checkout that it was built from. */
static bool is_wgbench_checkout(const struct project *project) {
    struct stat linked_stat, local_stat;
    return stat(arena_format("%s/traces", get_installation_directory()), &linked_stat) == 0 &&
           stat(arena_format("%s/traces", project->directory), &local_stat) == 0 &&
           linked_stat.st_dev == local_stat.st_dev && linked_stat.st_ino == local_stat.st_ino;
}

static bool is_time_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Returns whether `target` is newer than every file of `input_list` in `directory`. Uses the
 * inputs' ctime, since `cp -p` and `mv` can give new content an old mtime. */
static bool is_target_up_to_date(const char *target, const char *directory,
                                 const char *input_list) {
    struct strings inputs = split_paths(input_list), files = {0};
    for (size_t i = 0; i < inputs.count; i++)
        list_files(directory, inputs.items[i], &files);
    struct stat target_stat, input_stat;
    bool is_newer = stat(target, &target_stat) == 0;
    for (size_t i = 0; i < files.count && is_newer; i++)
        is_newer = stat(arena_format("%s/%s", directory, files.items[i]), &input_stat) == 0 &&
                   is_time_before(input_stat.st_ctim, target_stat.st_mtim);
    strings_free(&inputs);
    strings_free(&files);
    return is_newer;
}

/* Returns whether make has built description->program from this working tree since the last edit.
 * Every run of make rewrites the file build-info, and rewrites the file `flags` if the compiler
 * flags changed. */
static bool is_program_current(const struct checkout *checkout) {
    const struct description *description = checkout->engine;
    const char *directory = checkout->project.directory,
               *build_directory = get_installation_directory();
    return *description->file && !*description->directory && !*description->headers &&
           is_wgbench_checkout(&checkout->project) &&
           is_target_up_to_date(description->program, directory, description->paths) &&
           is_target_up_to_date(description->program, build_directory, "flags") &&
           is_target_up_to_date(arena_format("%s/build-info", build_directory), directory,
                                "Makefile bench/llvm/llvm.mk");
}

static void use_wgbench_commit(struct engine_source *source, const char *location) {
    source->commit = get_build_property("commit");
    source->is_dirty = strings_equal(get_build_property("dirty"), "yes");
    source->label = strings_equal(source->commit, UNKNOWN_COMMIT)
                        ? location
                        : arena_format("%s (%.10s%s)", location, source->commit,
                                       source->is_dirty ? " with edits" : "");
}

static struct engine_source make_prebuilt_source(const struct description *description) {
    struct engine_source source = {.checkout.engine = description,
                                   .is_prebuilt = true,
                                   .label = "a ready-built program",
                                   .commit = UNKNOWN_COMMIT,
                                   .hash = "",
                                   .compilation = get_program_compilation(description)};
    /* In description->version, the version number is followed by a comma and the library's path for
     * a release, and otherwise by a space and the compiler flags. */
    const size_t version_length =
        strcspn(description->version, description->is_release ? "," : " ");
    const char *installed_version =
        arena_format("what is installed (%.*s)", (int)version_length, description->version);
    if (description->is_release) {
        source.label = installed_version;
        if (description->has_our_graph)
            use_wgbench_commit(&source, installed_version);
    } else if (*description->file && *description->headers) {
        source.label = installed_version;
    } else if (*description->file) {
        use_wgbench_commit(&source, "what is installed");
    }
    return source;
}

/* The hash does not depend on the location of the checkout, so shards on different machines get the
 * same value. */
static const char *hash_working_tree(const struct checkout *checkout) {
    const struct description *description = checkout->engine;
    const char *directory = arena_format("%s/hashed", get_scratch_directory()),
               *paths = arena_format("%s %s %s", description->paths,
                                     *description->directory ? description->adapter : "",
                                     description->uses_makefile ? description->settings : "");
    const struct export_summary export_summary = export_revision(
        &checkout->project, nullptr, paths, directory, description->headers, nullptr);
    remove_tree(directory);
    return arena_format("h%016" PRIx64, export_summary.hash);
}

/* `commit` is "HASH", "HASH-dirty" or "", as returned by describe_working_tree. */
static bool is_dirty_commit(const char *commit) {
    return has_suffix(commit, "-dirty");
}

static const char *get_commit_hash(const char *commit) {
    return *commit ? arena_format("%.*s", (int)strcspn(commit, "-"), commit) : UNKNOWN_COMMIT;
}

static void identify_working_tree(struct engine_source *source) {
    struct checkout *checkout = &source->checkout;
    /* An edit to an included header also makes the tree dirty. */
    if (checkout->uses_revision_headers)
        watch_commit_paths(checkout, nullptr);
    const char *commit;
    source->label = describe_working_tree(checkout, &commit);
    source->is_dirty = is_dirty_commit(commit);
    source->commit = get_commit_hash(commit);
    if (source->is_dirty || !*commit)
        source->hash = hash_working_tree(checkout);
    /* An unpacked source archive has no git repository, so use the commit that its build
     * recorded. */
    if (!*checkout->engine->directory && is_wgbench_checkout(&checkout->project) &&
        strings_equal(get_build_property("dirty"), "unknown"))
        use_wgbench_commit(source, "the working tree");
}

struct engine_source select_source(const struct description *description, const char *repository,
                                   const char *revision) {
    if (!repository && !revision && !defaults_to_working_tree(description))
        return make_prebuilt_source(description);
    if (!*description->paths)
        exit_with_error(
            EXIT_ERROR,
            "--%s has no use with %s, which is not built from sources; remove the option, or name "
            "a "
            "wgbench.engine with --engine",
            repository ? "repo" : "revision", description->name);
    struct engine_source source = {.checkout = revision
                                                   ? select_repository(description, repository)
                                                   : open_checkout(description, repository, false),
                                   .hash = ""};
    if (revision) {
        source.revision = git_resolve_commit(&source.checkout.project, revision);
        source.commit = source.revision;
        source.label = has_prefix(source.commit, revision)
                           ? arena_format("%.10s", source.commit)
                           : arena_sanitize(arena_format("%s (%.10s)", revision, source.commit));
    } else {
        identify_working_tree(&source);
        source.is_prebuilt = is_program_current(&source.checkout);
    }
    source.compilation = source.is_prebuilt ? get_program_compilation(description)
                                            : predict_compilation(description);
    return source;
}

void use_installed_headers(struct engine_source *source) {
    const struct description *description = source->checkout.engine;
    if (!*description->link)
        die_of_missing_engine(description);
    const char *empty_directory = arena_format("%s/empty", get_scratch_directory());
    make_directories(empty_directory);
    source->checkout = (struct checkout){.engine = description,
                                         .project = {empty_directory, "", empty_directory, false},
                                         .watched_paths = split_paths(description->paths),
                                         .shell_preamble = "",
                                         .allows_missing_sources = true};
}

void require_program(const struct description *description) {
    if (access(description->program, X_OK) != 0)
        die_of_missing_engine(description);
}

struct build build_source(struct engine_source *source) {
    struct checkout *checkout = &source->checkout;
    const struct description *description = checkout->engine;
    const char *header_warning = "";
    show_progress(-1, "building %s", description->name);
    struct build build = build_with_header_fallback(checkout, source->revision, &header_warning);
    /* Retry without the preamble: its exported flags can override required ones, such as those of
     * `CFLAGS ?= -Iinclude`. */
    if (build.errors && *checkout->shell_preamble && !is_interrupted()) {
        checkout->shell_preamble = "";
        build = build_with_header_fallback(checkout, source->revision, &header_warning);
    }
    if (is_interrupted())
        exit_with_error(EXIT_ERROR, "interrupted");
    if (build.errors)
        exit_with_error(EXIT_ERROR, "%s, from %s, does not build:\n%s", description->name,
                        source->label, build.errors);
    if (*description->headers && build.sources.file_count > 0)
        source->label = arena_format("%s with the %s", source->label,
                                     build.sources.header_count ? "headers that it includes"
                                                                : "installed headers");
    if (*header_warning)
        log_message("wgbench: the headers that %s includes are the installed ones. %s",
                    description->name, header_warning);
    if (build.config_source_note)
        log_message("wgbench: %s.", build.config_source_note);
    source->compilation = get_build_compilation(&build);
    return build;
}

void record_commit(struct metadata *metadata, const char *commit) {
    metadata->commit = get_commit_hash(commit);
    metadata->is_dirty = is_dirty_commit(commit);
}

void record_compilation(struct metadata *metadata, struct compilation compilation) {
    metadata->compiler = compilation.compiler;
    metadata->flags = compilation.flags;
}

void record_source(struct results *results, const struct engine_source *source) {
    results->metadata.commit = source->commit;
    results->metadata.is_dirty = source->is_dirty;
    record_compilation(&results->metadata, source->compilation);
}

void record_engine_properties(struct properties *properties, const struct engine_source *source) {
    const char *name = source->checkout.engine->name;
    set_property(properties, arena_format("%s source", name), "%s", source->label);
    set_property(properties, arena_format("%s commit", name), "%s", source->commit);
    set_property(properties, arena_format("%s hash", name), "%s", source->hash);
    set_property(properties, arena_format("%s compiler", name), "%s", source->compilation.compiler);
    set_property(properties, arena_format("%s flags", name), "%s", source->compilation.flags);
}
