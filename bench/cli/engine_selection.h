/* Selects and builds the single engine that check, profile, shrink, show and replay use. */
#ifndef ENGINE_SELECTION_H
#define ENGINE_SELECTION_H

#include "check/batch.h"
#include "cli/options.h"
#include "results/results.h"

bool has_engine_option(const struct options *options);

/* Selects the source as described in source.h, and logs it. With `is_instrumented`, builds the
 * engine with assertions and sanitizers if its sources are available. The result is valid until the
 * next call. */
struct engine_under_test select_engine_under_test(const struct options *options,
                                                  bool is_instrumented);

/* Stores the source, commit, compiler and flags of the most recently selected engine. */
void record_engine_under_test(struct results *results);

/* Exits if `workload`, which was read from `path`, requires a capability that the engine lacks. */
void require_capabilities(const struct engine_under_test *tested_engine,
                          const struct workload *workload, const struct expected_results *expected,
                          const char *path);

#endif
