/* Compares each engine of a run with the reference engine, by geometric means. */
#ifndef ENGINE_MEANS_H
#define ENGINE_MEANS_H

#include "report/render/document.h"

/* Adds the table of geometric means. Returns a sentence, with a trailing space, that compares the
 * reference engine with the fastest peer, or "" if there is no ratio. Appends the sentences for the
 * other engines to `document->finding`. */
const char *describe_engine_means(struct document *document, const struct results *results,
                                  const struct strings *engines);

#endif
