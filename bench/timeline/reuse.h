/* Decides whether a stored record still describes the programs that this machine builds now. It
 * compares hashes of the programs, since a build can run any compiler through any wrapper. */
#ifndef REUSE_H
#define REUSE_H

#include "timeline/update.h"

/* Adds to `record` the program hashes of a revision and its anchor, which must both be built. */
void store_program_hashes(struct job *job, size_t revision_index, size_t anchor_index,
                          struct results *record);

/* Validates the record of the revision at tracker->latest_index, which may be from an earlier
 * update. If the record is current, caches its instruction counts so that they are not measured
 * again. Otherwise sets tracker->is_stale. */
void reuse_latest_record(const struct timeline_update *update, struct step_tracker *tracker);

#endif
