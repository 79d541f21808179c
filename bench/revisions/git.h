/* Runs read-only git queries. An error exits the process with git's message. */
#ifndef GIT_H
#define GIT_H

#include "support/process.h"

/* The location of a project in its repository. The `paths` of the functions below are relative to
 * the project, and may contain wildcards. */
struct project {
    const char *root;      /* the top of the checkout, or a bare repository */
    const char *prefix;    /* the path from `root` to the project: empty, or ending in a slash */
    const char *directory; /* the project's working tree; null in a bare repository */
    bool has_git;
};

/* Returns the project at `path`, or at the current directory if `path` is null. If `paths` is not
 * null, searches upwards for the nearest directory that contains one of them. Accepts a directory
 * outside any repository unless `needs_git` is true. */
struct project find_project(const char *path, const struct strings *paths, bool needs_git);

/* Returns a git command that runs in `root` and never prompts for a password. The result points
 * into `argv`, which the caller frees. */
struct process_spec make_git_process_spec(const char *root, struct strings *argv,
                                          const char *const *arguments);

/* Exits with git's `errors`, and adds advice if a partial clone is missing objects. */
[[noreturn]] void die_of_git_error(const char *root, const char *command, const char *errors);

/* Both return the full commit hash. If `revision` is unknown, the first exits and the second
 * returns null. */
const char *git_resolve_commit(const struct project *project, const char *revision);
const char *git_find_commit(const struct project *project, const char *revision);

/* If `commit_a` and `commit_b` have no merge base, the first exits and the second returns null. */
const char *git_find_merge_base(const struct project *project, const char *commit_a,
                                const char *commit_b);
const char *git_try_find_merge_base(const struct project *project, const char *commit_a,
                                    const char *commit_b);

const char *git_get_subject(const struct project *project, const char *commit);

/* Whether HEAD has the directory `prefix`, which is relative to `project->root`. */
bool git_has_directory(const struct project *project, const char *prefix);

bool git_is_shallow(const struct project *project);

/* Advice to append to a message about missing commits; empty unless the clone is shallow. */
const char *git_get_shallow_hint(const struct project *project);

bool git_is_dirty(const struct project *project, const struct strings *paths);

/* Returns the files and directories under `paths` that git ignores. */
struct strings git_list_ignored(const struct project *project, const struct strings *paths);

/* Returns `commit` and its first-parent ancestors, newest first. */
struct strings git_list_first_parents(const struct project *project, const char *commit);

/* The parents of `commit`, in order. The caller frees them. */
struct strings git_list_parents(const struct project *project, const char *commit);

/* Whether `ancestor` is reachable from `commit`. Both are full hashes, and may be equal. */
bool git_is_ancestor(const struct project *project, const char *ancestor, const char *commit);

/* The nearest first-parent ancestor of `commit` that differs from it in `paths`, or null. */
const char *git_find_previous_version(const struct project *project, const char *commit,
                                      const struct strings *paths);

/* Returns the first-parent commits after `from_commit` and up to `to_commit` that changed `paths`,
 * oldest first. Each item is a hash, a space and the subject. */
struct strings git_list_commits(const struct project *project, const char *from_commit,
                                const char *to_commit, const struct strings *paths);

#endif
