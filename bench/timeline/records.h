/* A store is a directory that has, under commits/, a record of each measured commit.
 *
 * A record is renamed into commits/ once it is complete, and is immutable from then on. An update
 * can therefore stop at any time, and two copies of a store can be merged by copying files. All
 * other files in the directory are derived from the records. */
#ifndef RECORDS_H
#define RECORDS_H

#include "timeline/timeline.h"

constexpr char TIMELINE_FILE[] = "timeline.csv";

/* The record property that holds the hash of the anchor's program, which changes with the
 * toolchain. */
constexpr char ANCHOR_PROGRAM_KEY[] = "anchor_program_hash";

struct record {
    const char *commit, *directory;
    struct results results;    /* zero-initialized until read_record loads it */
    const char *read_error;    /* why its files could not be loaded, or null */
    const char *origin_commit; /* the commit whose level is 1; null until the levels are computed */
    bool is_resolving;         /* true while get_origin_commit computes the levels of its anchors */
};

struct store {
    const char *directory;
    LIST(struct record) records; /* the newest record of each commit, sorted by commit hash */
};

/* Opens a store for writing. Creates `directory` if it is missing, and waits for its lock. */
struct store open_store(const char *directory);

/* Opens a store for reading, without locking it. */
struct store open_store_read_only(const char *directory);

void close_store(struct store *store);

/* Returns the record of `commit` without validating it, or null if there is none. The pointer is
 * valid until the next add_record. */
struct record *find_record(const struct store *store, const char *commit);

/* These return null if there is no valid record. They report a corrupt one on standard error. */
struct results *read_record(const struct store *store, const char *commit);
const struct results *get_newest_record(const struct store *store);

/* Creates a temporary directory for `record`, outside commits/. */
void begin_record(const struct store *store, struct results *record);

/* Saves `record` as the record of `commit`, and frees it. */
void add_record(struct store *store, struct results *record, const char *commit);

/* Deletes the temporary directory of `record`, and frees it. */
void discard_record(struct results *record);

/* levels.c: computes the levels of `record`, which need not be in the store yet. Returns the commit
 * whose level is 1, or an empty string if `record` has no anchor. */
const char *compute_record_levels(const struct store *store, struct results *record);

/* levels.c: like compute_record_levels, for the stored record of `commit`, which must be valid. */
const char *get_origin_commit(const struct store *store, const char *commit);

/* entries.c: fills in results->timeline_entries from their records, and closes `store`. */
void load_timeline_entries(struct results *results, struct store *store);

/* entries.c: returns whether any of `comparisons` has a ratio in PHASE_WARM. */
bool has_ratios(const struct comparisons *comparisons);

#endif
