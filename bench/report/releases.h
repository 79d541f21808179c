/* Builds the document for a run whose engines are all LLVM releases. */
#ifndef RELEASES_H
#define RELEASES_H

#include "report/render/document.h"
#include "results/release_run.h"

/* `row` and `base_row` measure one workload in the primary phase; either may be null. The required
 * margin is wide, because a run evaluates hundreds of pairs with few samples each, and because two
 * builds of the same release also differ. */
bool is_clearly_slower(const struct measurement *row, const struct measurement *base_row);

/* Returns the engine that `engine_name` is compared with, or null if the run has none. For a
 * release with waitgraph inside, that is the same release unmodified. For an unmodified release, it
 * is the previous unmodified release. */
const char *find_baseline_engine(const struct results *results, const char *engine_name);

/* Adds the title and the sections. Returns the first sentences of the verdict, with a trailing
 * space. */
const char *describe_releases(struct document *document, const struct results *results);

#endif
