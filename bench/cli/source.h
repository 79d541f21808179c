/* Selects the source of an engine's code, and builds it. Every command uses the same precedence:
 * --repo and --revision; then the working tree of the engine's project, if it contains the current
 * directory; then the installed program. */
#ifndef SOURCE_H
#define SOURCE_H

#include "cli/options.h"
#include "results/results.h"
#include "revisions/compilation.h"

struct engine_source {
    struct checkout checkout; /* has_sources is false if there is only description->program */
    const char *revision;     /* the resolved hash; nullptr for the working tree */
    bool is_prebuilt; /* description->program was built from this source; no build is needed */

    const char *label;  /* such as "the working tree (0123456789 with edits)" */
    const char *commit; /* the hash that results record, or "unknown" */
    bool is_dirty;      /* there are uncommitted edits to `commit` */
    const char *hash;   /* of the files, if `commit` does not identify them; else empty */
    struct compilation compilation;
};

/* Returns whether --repo and --revision apply to engines[engine_index]. With several engines, they
 * apply to those that best match `repository`. */
bool uses_source_options(const struct description *engines, size_t engine_count,
                         size_t engine_index, const char *repository);

/* `repository` and `revision` may be nullptr. Exits if either is given and the engine cannot be
 * built from sources. The caller frees checkout.watched. */
struct engine_source select_source(const struct description *description, const char *repository,
                                   const char *revision);

/* Opens the checkout for a command that compares commits. Exits if there is no repository. */
struct checkout select_repository(const struct description *description, const char *repository);

/* Gives `source` an empty checkout, so that it is built from the engine's installed headers. */
void use_installed_headers(struct engine_source *source);

/* Exits if the engine's program is missing. Call it before using a source that is_prebuilt. */
void require_program(const struct description *description);

/* Builds the source, and updates its label and compilation. Exits if the build fails. */
struct build build_source(struct engine_source *source);

/* Stores the measured commit in `metadata`. `commit` is "HASH", "HASH-dirty", or empty if
 * unknown. */
void record_commit(struct metadata *metadata, const char *commit);

void record_compilation(struct metadata *metadata, struct compilation compilation);

/* Stores the commit, compiler and flags of `source` in the metadata of `results`. */
void record_source(struct results *results, const struct engine_source *source);

/* Stores `source` as the properties "ENGINE source", "ENGINE commit" and so on. */
void record_engine_properties(struct properties *properties, const struct engine_source *source);

#endif
