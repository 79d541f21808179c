/* Selects the build config, adapter and headers of a revision, with fallbacks if its build fails.
 */
#include "revisions/build.h"

#include "revisions/toolchain.h"

/* Tries the working tree's adapter first and then the commit's, which is the only one that compiles
 * if the graph's interface has changed since `commit`. */
static struct build build_with_adapter_fallback(const struct checkout *checkout,
                                                struct description config, const char *commit) {
    const struct build first_build = build_with_config(checkout, &config, commit);
    if (!first_build.errors || !commit || !*config.directory || !*config.adapter ||
        is_interrupted())
        return first_build;
    config.paths = arena_format("%s %s", config.paths, config.adapter);
    const struct build second_build = build_with_config(checkout, &config, commit);
    return second_build.errors ? first_build : second_build;
}

/* Tries the next committed description before the working tree's. Otherwise the commit that added
 * the description would appear to revert every later change of flags. Sets `*config_source` only if
 * the committed description is used. */
static struct build build_with_fallback_config(const struct checkout *checkout, const char *commit,
                                               const char **config_source) {
    const char *source_commit;
    const struct revision_description next_description =
        find_next_description(checkout, commit, &source_commit);
    if (next_description.has_different_config) {
        const struct build build =
            build_with_adapter_fallback(checkout, next_description.config, commit);
        if (!build.errors) {
            *config_source = arena_format("%.10s's", source_commit);
            return build;
        }
    }
    return build_with_adapter_fallback(checkout, *checkout->engine, commit);
}

/* Uses the description file of `commit`, or a fallback config if that file is missing or fails. */
static struct build select_config_and_build(const struct checkout *checkout, const char *commit) {
    const struct description *default_config = checkout->engine;
    const struct revision_description description = find_revision_description(checkout, commit);
    const char *config_errors = description.error;
    const char *isolation_error = nullptr;
    struct build build;
    if (description.has_different_config) {
        build = build_with_adapter_fallback(checkout, description.config, commit);
        build.config_source_note =
            arena_format("Built by its own %s, which differs from %s", default_config->file,
                         commit ? "the working tree's" : "the one that was given");
        if (!build.errors || !commit || is_interrupted())
            return build;
        config_errors = build.errors;
        isolation_error = build.isolation_error;
    }
    const char *config_source = "the working tree's";
    const bool needs_fallback = commit && (config_errors || !description.exists);
    if (needs_fallback)
        build = build_with_fallback_config(checkout, commit, &config_source);
    else
        build = build_with_adapter_fallback(checkout, *default_config, commit);
    build.uses_fallback_config = needs_fallback;
    if (build.errors && isolation_error)
        build.isolation_error = isolation_error;
    if (config_errors && build.errors)
        build.errors =
            arena_format("%s\nBy the working tree's description:\n%s", config_errors, build.errors);
    else if (config_errors)
        build.config_source_note =
            arena_format("Built by %s %s, since its own does not work (%s)", config_source,
                         default_config->file, find_first_error(config_errors));
    else if (!build.errors && !description.exists && commit && *default_config->directory)
        build.config_source_note =
            arena_format("Built by %s %s, since it has none", config_source, default_config->file);
    return build;
}

/* A missing command counts as an error in `commit` only if another revision builds without that
 * command. Otherwise it is a system failure. */
struct build build_revision(const struct checkout *checkout, const char *commit) {
    static bool has_successful_build;
    if (has_sources(checkout))
        require_unchanged_compiler();
    const struct build build = select_config_and_build(checkout, commit);
    if (has_sources(checkout))
        require_unchanged_compiler();
    if (build.isolation_error && !is_interrupted())
        exit_with_error(EXIT_ERROR, "%s", build.isolation_error);
    if (!build.errors)
        has_successful_build = true;
    if (!build.is_command_missing || has_successful_build || is_interrupted())
        return build;
    struct build newest_build = build;
    if (commit) {
        const bool is_bare = !checkout->project.directory;
        const char *newest_commit =
            is_bare ? git_resolve_commit(&checkout->project, "HEAD") : nullptr;
        newest_build = build_with_config(checkout, checkout->engine, newest_commit);
    }
    if (newest_build.is_command_missing || newest_build.sources.file_count == 0)
        exit_with_error(
            EXIT_ERROR,
            "this machine could not run a build, since a command was not found; install the "
            "command or correct its name:\n%s",
            build.errors);
    build_free(&newest_build);
    return build;
}

struct build build_with_header_fallback(struct checkout *checkout, const char *commit,
                                        const char **warning) {
    const struct build first_build = build_revision(checkout, commit);
    if (!first_build.errors || first_build.sources.header_count == 0 || is_interrupted())
        return first_build;
    checkout->uses_revision_headers = false;
    const struct build fallback_build = build_revision(checkout, commit);
    checkout->uses_revision_headers = fallback_build.errors != nullptr;
    if (!fallback_build.errors)
        *warning = arena_format("Those of %.16s do not build here: %s",
                                commit ? arena_format("%.10s", commit) : "the working tree",
                                find_first_error(first_build.errors));
    return fallback_build;
}
