/* Lists, locks, reads and writes the records of a store. */
#include "timeline/records.h"

#include "support/files.h"
#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr long LOCK_POLL_INTERVAL_NS = 100'000'000;

static const char *get_commits_directory(const char *store_directory) {
    return arena_format("%s/commits", store_directory);
}

/* A record's directory is named COMMIT-SECONDS-NANOSECONDS, so a commit's newest sorts last. */
struct store open_store_read_only(const char *directory) {
    struct store store = {.directory = directory};
    const char *commits_directory = get_commits_directory(directory);
    struct strings names = {};
    if (is_directory(commits_directory))
        list_directory(commits_directory, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        const struct record record = {.commit = arena_format("%.*s", (int)strcspn(name, "-"), name),
                                      .directory = arena_format("%s/%s", commits_directory, name)};
        if (!strchr(name, '-') || !is_directory(record.directory))
            continue;
        if (store.records.count > 0 &&
            strings_equal(store.records.items[store.records.count - 1].commit, record.commit))
            store.records.items[store.records.count - 1] = record;
        else
            LIST_ADD(store.records, record);
    }
    strings_free(&names);
    return store;
}

/* The descriptor stays open, so the lock is held until the process exits or is killed. */
static void lock_store(const char *directory) {
    const char *lock_path = arena_format("%s/.lock", directory);
    const int descriptor = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        exit_with_errno("lock", lock_path);
    bool is_first_attempt = true;
    while (fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if (errno != EACCES && errno != EAGAIN)
            exit_with_errno("lock", lock_path);
        if (is_interrupted())
            exit_with_error(EXIT_ERROR, "interrupted");
        if (is_first_attempt)
            log_message("wgbench: waiting for another update of %s to finish", directory);
        is_first_attempt = false;
        nanosleep(&(struct timespec){.tv_nsec = LOCK_POLL_INTERVAL_NS}, nullptr);
    }
}

struct store open_store(const char *directory) {
    struct strings names = {};
    make_directories(directory);
    list_directory(directory, &names);
    if (names.count > 0 && !strings_contain(&names, "commits") &&
        !strings_contain(&names, TIMELINE_FILE))
        exit_with_error(EXIT_ERROR,
                        "--store %s: expected a store or an empty directory, found %s in it",
                        directory, arena_sanitize(names.items[0]));
    strings_free(&names);
    make_directories(get_commits_directory(directory));
    lock_store(directory);
    return open_store_read_only(directory);
}

void close_store(struct store *store) {
    FOR_EACH (record, store->records)
        results_free(&record->results);
    free(store->records.items);
}

static int compare_record_commits(const void *a, const void *b) {
    return strcmp(((const struct record *)a)->commit, ((const struct record *)b)->commit);
}

struct record *find_record(const struct store *store, const char *commit) {
    if (store->records.count == 0)
        return nullptr;
    return bsearch(&(struct record){.commit = commit}, store->records.items, store->records.count,
                   sizeof(struct record), compare_record_commits);
}

struct results *read_record(const struct store *store, const char *commit) {
    struct record *record = find_record(store, commit);
    if (!record)
        return nullptr;
    if (!record->results.directory) {
        record->read_error =
            read_main_table(&record->results, record->directory, KINDS(&record_kind));
        if (record->read_error)
            log_message("wgbench: the record of %.10s is corrupt: %s", commit, record->read_error);
    }
    return record->read_error ? nullptr : &record->results;
}

/* Returns the suffix "-SECONDS-NANOSECONDS" of the record's directory. */
static const char *get_timestamp(const struct record *record) {
    return strchr(strrchr(record->directory, '/'), '-');
}

const struct results *get_newest_record(const struct store *store) {
    for (;;) {
        const struct record *newest_record = nullptr;
        FOR_EACH (record, store->records)
            if (!record->read_error &&
                (!newest_record || strcmp(get_timestamp(record), get_timestamp(newest_record)) > 0))
                newest_record = record;
        if (!newest_record)
            return nullptr;
        /* A failed read sets read_error, so the next iteration skips this record. */
        if (read_record(store, newest_record->commit))
            return &newest_record->results;
    }
}

void begin_record(const struct store *store, struct results *record) {
    record->directory = arena_format("%s/.draft", store->directory);
    remove_tree(record->directory);
    make_directories(record->directory);
}

void discard_record(struct results *record) {
    remove_tree(record->directory);
    results_free(record);
}

void add_record(struct store *store, struct results *record, const char *commit) {
    struct timespec timestamp;
    clock_gettime(CLOCK_REALTIME, &timestamp);
    const struct record new_record = {
        .commit = commit,
        .directory = arena_format("%s/commits/%s-%011lld-%09ld", store->directory, commit,
                                  (long long)timestamp.tv_sec, timestamp.tv_nsec)};
    record->metadata.is_complete = true;
    results_save(record);
    if (rename(record->directory, new_record.directory) != 0)
        exit_with_errno("write", new_record.directory);
    results_free(record);
    /* Invalidate all cached levels, since `commit` may be the anchor of any record. */
    FOR_EACH (stored_record, store->records)
        stored_record->origin_commit = nullptr;
    struct record *old_record = find_record(store, commit);
    if (old_record) {
        results_free(&old_record->results);
        *old_record = new_record;
        return;
    }
    LIST_ADD(store->records, new_record);
    qsort(store->records.items, store->records.count, sizeof new_record, compare_record_commits);
}
