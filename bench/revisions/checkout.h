/* Locates an engine's repository, and reads the sources and build config of each revision. */
#ifndef CHECKOUT_H
#define CHECKOUT_H

#include "registry/description.h"
#include "revisions/export.h"

struct checkout {
    const struct description *engine;
    struct project project;
    struct strings watched_paths; /* paths whose changes make a commit a new version */
    const char *shell_preamble;   /* shell commands that run before each build */
    bool uses_revision_headers;   /* instead of the installed headers */
    bool allows_missing_sources;  /* build without source files, since the graph may be installed */
};

/* `repository` may be null. Exits if `description` has no source paths, or if `needs_git` is true
 * and there is no repository. The caller frees the list of watched paths. */
struct checkout open_checkout(const struct description *description, const char *repository,
                              bool needs_git);

/* Returns a checkout without sources, which uses `description->program` unchanged. Exits if that
 * program is not executable. */
struct checkout open_prebuilt_checkout(const struct description *description);

static inline bool has_sources(const struct checkout *checkout) {
    return checkout->watched_paths.count > 0;
}

/* The result of parsing the description file that a revision contains. */
struct revision_description {
    bool exists;
    bool has_different_config; /* the file is valid, and its build config is not the engine's */
    const char *error;         /* the first parse error, or null */
    struct description config; /* the engine's description with that file's build config */
};

/* Here and below, a null `commit` means the working tree. */
struct revision_description find_revision_description(const struct checkout *checkout,
                                                      const char *commit);

/* Returns the first valid description that was committed between `commit` and HEAD, and sets
 * `*source_commit` to the commit that has it. */
struct revision_description find_next_description(const struct checkout *checkout,
                                                  const char *commit, const char **source_commit);

bool is_same_build_config(const struct description *a, const struct description *b);

/* Copies the files that `config` needs into the new `directory`. The returned hash also covers the
 * build commands. */
struct export_summary export_sources(const struct checkout *checkout,
                                     const struct description *config, const char *commit,
                                     const char *directory);

/* Adds the paths in the description of `commit`, and the headers that they include, to the watched
 * paths. */
void watch_commit_paths(struct checkout *checkout, const char *commit);

/* Like git_list_commits, for every path that belonged to the engine between `from_commit` and
 * `to_commit`. */
struct strings list_engine_commits(struct checkout *checkout, const char *from_commit,
                                   const char *to_commit);

/* Returns a label such as "the working tree (0123456789 with edits)". Sets `*commit` to the hash of
 * HEAD, followed by "-dirty" if there are edits. */
const char *describe_working_tree(const struct checkout *checkout, const char **commit);

/* Whether `commit_a` and `commit_b` differ in settings files that their builds ignore. */
bool has_ignored_settings_change(const struct checkout *checkout, const char *commit_a,
                                 const char *commit_b);

/* Hashes the inputs of a build that are not part of the commit, such as the compiler version. */
uint64_t hash_build_config(const struct checkout *checkout);

#endif
