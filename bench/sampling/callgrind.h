/* Declares the functions that count the instructions of a replay with valgrind's callgrind. A count
 * is independent of machine load. It excludes the worker and the engine's adapter, and includes
 * library code that the graph calls, such as malloc, and threads that the graph starts. */
#ifndef CALLGRIND_H
#define CALLGRIND_H

#include "sampling/sites.h"
#include "support/process.h"

/* Instruction counts of one replay. */
struct profile {
    double phase_counts[PHASE_COUNT]; /* only PHASE_WARM includes other threads */
    double create_count, destroy_count;
    struct sites sites;       /* set under PASS_SITES */
    LIST(double) span_counts; /* set under PASS_SPANS: create, each operation, and destroy */
};

/* Returns the reason why instructions cannot be counted, or null. */
[[nodiscard]] const char *get_callgrind_error(void);

/* Appends the valgrind command and its options for `passes`; the worker's command must follow. */
void add_callgrind_arguments(struct strings *argv, unsigned passes);

/* Returns the reason why a worker that runs natively failed under callgrind. */
const char *describe_callgrind_failure(const struct process_result *result);

/* Parses the output of the most recent callgrind run, which profiled `program_path`. */
struct profile read_profile(const struct description *description, const char *program_path,
                            unsigned passes);

/* Saves the output of the most recent run with PASS_SITES as `name` in `directory`, for profile
 * viewers. Copies the sources in the directory of `program_path`, which may be temporary, to
 * `directory`/sources. */
void save_callgrind_file(const char *program_path, const char *directory, const char *name);

void profile_free(struct profile *profile);

#endif
