/* Creates, saves, loads and merges results directories. A directory has its metadata in
 * machine.csv, a main table, and the samples from which that table was computed. */
#ifndef DIRECTORY_H
#define DIRECTORY_H

#include "results/kind.h"

/* Reserves `directory`, which must be empty or missing, by creating `first_file` in it. If
 * `directory` is null, reserves results/TIMESTAMP-`name_suffix`, which git ignores. Returns the
 * directory's path. */
const char *claim_directory(const char *directory, const char *name_suffix, const char *first_file);

/* Claims `directory` and saves `results` there, so that an unusable path fails before any
 * measurement. */
void results_begin(struct results *results, const char *directory);

void results_save(struct results *results);

/* Reads the metadata and the main table, in the current or any earlier format version. Returns
 * null or an error message, also if the results' kind is not in the null-terminated `kinds`. Exits
 * if the format version is newer than RESULTS_FORMAT_VERSION. */
[[nodiscard]] const char *read_main_table(struct results *results, const char *directory,
                                          const struct result_kind *const *kinds);

/* Reads every file of the results in `directory`. Exits if one is invalid. */
struct results results_load(const char *directory, const struct result_kind *const *kinds);

/* Appends the rows of `source` to `destination`, and copies the trace files of its findings. */
void merge_results(struct results *destination, const struct results *source);

#endif
