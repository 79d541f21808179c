/* Builds one revision of an engine, with the current harness, into a worker in the scratch
 * directory. A system failure, such as a full disk, exits the process. */
#ifndef BUILD_H
#define BUILD_H

#include "revisions/checkout.h"

struct build {
    const struct checkout *checkout;
    const char *commit;             /* null for the working tree */
    struct description config;      /* the build config that was used */
    const char *config_source_note; /* a sentence on where `config` came from, or null */
    bool uses_fallback_config;      /* `config` is not from the commit's description file */
    const char *directory, *program;
    const char *unstripped_program; /* null until get_unstripped_program is called */
    struct strings objects;         /* empty for a prebuilt program without an archive */
    struct export_summary sources;
    const char *compile_command; /* reported by revision.mk; null for other builds */
    uint64_t program_hash;
    const char *errors;          /* null if the build succeeded */
    const char *isolation_error; /* from isolation.h, or null */
    bool is_command_missing;
};

/* Builds `commit`, or the working tree if it is null, with exactly `config`. */
struct build build_with_config(const struct checkout *checkout, const struct description *config,
                               const char *commit);

/* build_fallback.c: builds `commit` with its own build config, or else with a fallback config.
 * Exits if `commit` builds only by reading tracked files from the checkout. */
struct build build_revision(const struct checkout *checkout, const char *commit);

/* Like build_revision, but if `commit` builds only with the installed headers, clears
 * `checkout->uses_revision_headers` and sets `*warning` to the reason. */
struct build build_with_header_fallback(struct checkout *checkout, const char *commit,
                                        const char **warning);

/* Also removes the build directory. Accepts a zero-initialized `build`. */
void build_free(struct build *build);

const char *get_unstripped_program(struct build *build);

/* Relinks the worker with a random object order and random padding. Does nothing if `build` has no
 * objects. */
void relink_worker(const struct build *build, uint64_t *random_state);

#endif
