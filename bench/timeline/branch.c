/* Lists the commits of a branch that belong on its timeline, and starts their update. */
#include "job/worker_testbed.h"
#include "timeline/update.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void validate_store(const struct timeline_update *update) {
    const struct results *newest_record = get_newest_record(&update->store);
    if (!newest_record)
        return;
    const struct metadata *stored = &newest_record->metadata;
    const struct metadata *requested = &update->job->results->metadata;
    if (!strings_equal(stored->engine, requested->engine) || stored->metric != requested->metric)
        exit_with_error(
            EXIT_ERROR,
            "the store %s is for the engine %s with --metric %s, and not %s with %s; name another "
            "directory",
            update->store.directory, stored->engine, metric_names[stored->metric],
            requested->engine, metric_names[requested->metric]);
}

/* Returns the oldest of `ancestors` (newest first) that the store refers to, or null. A record also
 * refers to its previous commit and its anchor, whose records may have been deleted. */
static const char *find_oldest_stored_commit(const struct store *store,
                                             const struct strings *ancestors) {
    size_t end_index = ancestors->count;
    while (end_index > 0 && !find_record(store, ancestors->items[end_index - 1]))
        end_index--;
    if (end_index == 0)
        return nullptr;
    const struct results *record = read_record(store, ancestors->items[end_index - 1]);
    for (size_t i = end_index; record && i < ancestors->count; i++)
        if (strings_equal(ancestors->items[i], record->metadata.record.previous_commit) ||
            strings_equal(ancestors->items[i], record->metadata.record.anchor_commit))
            end_index = i + 1;
    return arena_format("%s", ancestors->items[end_index - 1]);
}

/* Returns the first commit of the stored timeline, or null. If the branch was rewritten and has no
 * stored commit, that is the merge base of the branch and the newest record. */
static const char *find_store_start(const struct timeline_update *update,
                                    const struct strings *ancestors) {
    const char *oldest_commit = find_oldest_stored_commit(&update->store, ancestors);
    if (oldest_commit)
        return oldest_commit;
    const struct results *newest_record = get_newest_record(&update->store);
    if (!newest_record)
        return nullptr;
    const char *merge_base =
        git_try_find_merge_base(&update->job->checkouts->project,
                                newest_record->metadata.sides[NEW].commit, ancestors->items[0]);
    if (!merge_base && update->is_shallow)
        exit_with_error(
            EXIT_ERROR,
            "this shallow clone has none of the commits in the store %s, so there is nothing to "
            "compare with; fetch more history (git fetch --unshallow)",
            update->store.directory);
    return merge_base;
}

/* Merges the stored `ancestors` into job->revisions, so that a stored commit stays on the timeline
 * even if it changed none of the engine's current paths. */
static void add_stored_commits(const struct timeline_update *update,
                               const struct strings *ancestors) {
    struct job *job = update->job;
    struct revision *old_revisions = job->revisions.items;
    const size_t old_count = job->revisions.count;
    job->revisions.items = nullptr;
    job->revisions.count = 0;
    LIST_ADD(job->revisions, old_revisions[0]);
    size_t next_index = 1;
    for (size_t i = ancestors->count; i-- > 0;) {
        const char *commit = ancestors->items[i];
        if (next_index < old_count && strings_equal(old_revisions[next_index].commit, commit)) {
            LIST_ADD(job->revisions, old_revisions[next_index]);
            next_index++;
        } else if (find_record(&update->store, commit) &&
                   !strings_equal(old_revisions[0].commit, commit)) {
            const struct results *record = read_record(&update->store, commit);
            add_revision(job, job->checkouts, commit,
                         record ? record->metadata.record.subject : nullptr);
        }
    }
    free(old_revisions);
}

/* Returns the older of `store_start` and `from_commit`, or `to_commit` if both are null. */
static const char *select_first_commit(const struct project *project, const char *store_start,
                                       const char *from_commit, const char *to_commit) {
    if (store_start && from_commit)
        return git_find_merge_base(project, store_start, from_commit);
    if (store_start)
        return store_start;
    if (from_commit)
        return from_commit;
    log_message("wgbench: the store starts at %.10s; to add older commits, give a range such as "
                "v1..HEAD",
                to_commit);
    return to_commit;
}

/* Returns the index of the revision that holds the engine's sources as of `from_commit`. */
static size_t find_range_start(const struct job *job, const char *from_commit,
                               const char *to_commit) {
    const struct checkout *checkout = job->checkouts;
    struct strings log_lines =
        git_list_commits(&checkout->project, from_commit, to_commit, &checkout->watched_paths);
    size_t next_index = job->revisions.count;
    if (log_lines.count > 0) {
        const char *line = log_lines.items[0];
        next_index = find_revision(job, arena_format("%.*s", (int)strcspn(line, " "), line));
    }
    strings_free(&log_lines);
    return next_index == NO_REVISION ? 0 : next_index - 1;
}

/* Fills job->revisions with the commits of the store and of the requested range. */
static void list_branch_revisions(struct timeline_update *update, const char *from_commit,
                                  const char *to_commit) {
    struct job *job = update->job;
    const struct project *project = &job->checkouts->project;
    struct strings ancestors = {};
    if (update->store.records.count > 0)
        ancestors = git_list_first_parents(project, to_commit);
    const char *store_start = ancestors.count > 0 ? find_store_start(update, &ancestors) : nullptr;
    add_commit_range(job, select_first_commit(project, store_start, from_commit, to_commit),
                     to_commit);
    if (ancestors.count > 0)
        add_stored_commits(update, &ancestors);
    strings_free(&ancestors);
    if (from_commit)
        update->start_index = find_range_start(job, from_commit, to_commit);
}

/* Adds entries for the stored commits that precede the history of a shallow clone, by following the
 * `previous_commit` link of each record. */
static void list_entries_before_clone(const struct timeline_update *update) {
    const struct job *job = update->job;
    LIST(const char *) commits = {};
    const struct results *record = read_record(&update->store, job->revisions.items[0].id);
    while (record && commits.count < update->store.records.count) {
        record = read_record(&update->store, record->metadata.record.previous_commit);
        if (record)
            LIST_ADD(commits, record->metadata.sides[NEW].commit);
    }
    for (size_t i = commits.count; i-- > 0;)
        LIST_ADD(job->results->timeline_entries,
                 (struct timeline_entry){.commit = commits.items[i]});
    free(commits.items);
}

static void list_timeline_entries(const struct timeline_update *update) {
    const struct job *job = update->job;
    if (update->is_shallow)
        list_entries_before_clone(update);
    for (size_t i = 0; i < update->branch_length; i++)
        if (read_record(&update->store, job->revisions.items[i].id))
            LIST_ADD(job->results->timeline_entries,
                     (struct timeline_entry){.commit = job->revisions.items[i].id});
}

/* Adds the anchor to job->revisions if the repository still has it, and selects the headers. */
static void prepare_builds(const struct timeline_update *update, struct missing_records missing) {
    struct job *job = update->job;
    const char *anchor_commit = select_anchor(update, missing.first_index);
    if (find_revision(job, anchor_commit) == NO_REVISION && *anchor_commit &&
        git_find_commit(&job->checkouts->project, anchor_commit))
        add_revision(job, job->checkouts, anchor_commit, nullptr);
    const size_t anchor_index = find_revision(job, anchor_commit);
    select_headers(job, anchor_index == NO_REVISION ? missing.first_index : anchor_index,
                   missing.last_index);
}

void update_timeline(struct job *job, const char *from_commit, const char *to_commit) {
    struct timeline_update update = {.job = job,
                                     .store = open_store(job->results->directory),
                                     .is_shallow = git_is_shallow(&job->checkouts->project)};
    job->results->metadata.record.build_config_hash =
        arena_format("h%016" PRIx64, hash_build_config(job->checkouts));
    validate_store(&update);
    if (job->revisions.count == 0)
        list_branch_revisions(&update, from_commit, to_commit);
    update.branch_length = job->revisions.count;
    const struct missing_records missing = find_missing_records(&update);
    size_t added_count = 0;
    if (missing.count > 0) {
        prepare_builds(&update, missing);
        added_count = add_commits(&update, missing);
    }
    if (job->results->kind->is_incremental)
        job->results->metadata.added_commit_count = (double)added_count;
    list_timeline_entries(&update);
    load_timeline_entries(job->results, &update.store);
}
