/* Converts results that were read in an older format version to the current one. */
#ifndef MIGRATE_H
#define MIGRATE_H

#include "results/results.h"

/* Converts the metadata and the main table. Returns null, or an error message if rows are missing.
 */
[[nodiscard]] const char *migrate_results(struct results *results);

/* Converts the sample rows, which are read after the main table. */
void migrate_sample_rows(struct results *results);

#endif
