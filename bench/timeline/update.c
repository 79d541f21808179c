/* Finds the commits that need a record, selects an anchor for each, and stores their results. */
#include "timeline/update.h"

#include "timeline/reuse.h"

#include <math.h>
#include <stdlib.h>

/* callgrind slows a program about 50 times, so workloads slower than this are only timed. */
constexpr double MAX_COUNTED_REPLAY_NS = 2e8;

constexpr size_t MAX_ANCHOR_ATTEMPTS = 3;

/* The number of revisions before the first missing one whose records are loaded. They must reach
 * past any run of consecutive failing commits. */
constexpr size_t MAX_PRECEDING_RECORDS = 100;

struct trackers {
    struct step_tracker primary;      /* in the job's metric */
    struct step_tracker instructions; /* measures only if `counts_instructions` is true */
    struct job counting_job;          /* a copy of the job with METRIC_INSTRUCTIONS */
    bool counts_instructions;
};

static const char *get_commit(const struct timeline_update *update, size_t revision_index) {
    return update->job->revisions.items[revision_index].id;
}

static const struct results *read_revision_record(const struct timeline_update *update,
                                                  size_t revision_index) {
    return read_record(&update->store, get_commit(update, revision_index));
}

size_t find_revision(const struct job *job, const char *commit) {
    for (size_t i = 0; i < job->revisions.count; i++)
        if (strings_equal(job->revisions.items[i].id, commit))
            return i;
    return NO_REVISION;
}

static bool has_anchor(const struct results *record) {
    return record && *record->metadata.record.anchor_commit;
}

/* Returns the nearest earlier commit that has a valid record, or an empty string. */
static const char *find_previous_stored_commit(const struct timeline_update *update,
                                               size_t revision_index) {
    for (size_t i = revision_index; i-- > 0;)
        if (read_revision_record(update, i))
            return get_commit(update, i);
    return "";
}

/* Returns the nearest earlier commit whose record has an anchor, or an empty string. */
static const char *find_previous_anchored_commit(const struct timeline_update *update,
                                                 size_t revision_index) {
    for (size_t i = revision_index; i-- > 0;)
        if (has_anchor(read_revision_record(update, i)))
            return get_commit(update, i);
    return "";
}

static bool needs_record(const struct timeline_update *update, size_t revision_index,
                         const char *previous_commit) {
    const struct results *record = read_revision_record(update, revision_index);
    if (!record)
        return true;
    /* If `previous_commit` was stored after this record, the record's steps may belong to it. */
    if (revision_index > 0 &&
        !strings_equal(record->metadata.record.previous_commit, previous_commit))
        return true;
    const char *anchored_commit = find_previous_anchored_commit(update, revision_index);
    const bool has_new_origin =
        has_anchor(record) && *anchored_commit &&
        !strings_equal(get_origin_commit(&update->store, anchored_commit),
                       get_origin_commit(&update->store, get_commit(update, revision_index)));
    /* Merging two stores can change the origin without a recorded restart. */
    if (has_new_origin && !record->metadata.record.has_new_origin)
        return true;
    /* Retry a commit that failed or restarted the timeline if the build configuration changed. */
    return (has_new_origin || !has_ratios(&record->comparisons)) &&
           !strings_equal(record->metadata.record.build_config_hash,
                          update->job->results->metadata.record.build_config_hash);
}

struct missing_records find_missing_records(const struct timeline_update *update) {
    struct missing_records missing = {};
    for (size_t i = update->start_index; i < update->branch_length; i++) {
        const char *previous_commit = i > update->start_index
                                          ? get_commit(update, i - 1)
                                          : find_previous_stored_commit(update, i);
        if (!needs_record(update, i, previous_commit))
            continue;
        if (missing.count == 0)
            missing.first_index = i;
        missing.last_index = i;
        missing.count++;
    }
    return missing;
}

/* Uses the anchor of the nearest record. An earlier record is preferred, so that the timeline keeps
 * its origin. */
const char *select_anchor(const struct timeline_update *update, size_t revision_index) {
    const struct results *record =
        read_record(&update->store, find_previous_anchored_commit(update, revision_index));
    for (size_t i = revision_index; !has_anchor(record) && i < update->branch_length; i++)
        record = read_revision_record(update, i);
    if (!has_anchor(record))
        record = get_newest_record(&update->store);
    return record ? record->metadata.record.anchor_commit : "";
}

/* Returns whether a revision builds and passes the quick contract check. */
static bool is_valid_revision(struct job *job, size_t revision_index) {
    return can_build_revision(job, revision_index) &&
           job->testbed->check_revision(job, revision_index, false).reply.status == STATUS_OK;
}

/* Returns whether `comparison` failed on an instruction that valgrind does not support. Unlike
 * other system failures, that is deterministic, so measuring again would not help. */
static bool has_unsupported_instruction(const struct job *job,
                                        const struct comparison *comparison) {
    return comparison->phases[PHASE_WARM].verdict == VERDICT_KILLED &&
           (job->revisions.items[find_revision(job, comparison->commit)].is_uncountable ||
            job->revisions.items[find_revision(job, comparison->base_commit)].is_uncountable);
}

static bool supports_metric(const struct job *job, size_t revision_index) {
    return job->metric != METRIC_INSTRUCTIONS ||
           !job->revisions.items[revision_index].is_uncountable;
}

static bool can_be_anchor(struct job *job, size_t revision_index) {
    return is_valid_revision(job, revision_index) && supports_metric(job, revision_index);
}

/* An anchor without a description file is built with the working tree's. Returns whether that file
 * has changed since the previous record, which would change the anchor too and hide a step. */
static bool has_anchor_config_changed(const struct timeline_update *update, size_t anchor_index,
                                      size_t revision_index) {
    const struct checkout *checkout = update->job->checkouts;
    const char *previous_commit = find_previous_anchored_commit(update, revision_index);
    return *previous_commit && checkout &&
           !find_revision_description(checkout, get_commit(update, anchor_index)).exists &&
           find_revision_description(checkout, previous_commit).has_different_config;
}

/* Returns the first usable revision among the preferred anchor, the nearest measured predecessors
 * and `revision_index` itself, or NO_REVISION. The last choice sets `has_new_origin` in `record` if
 * the timeline has earlier levels. */
static size_t find_usable_anchor(const struct timeline_update *update, size_t revision_index,
                                 struct results *record) {
    struct job *job = update->job;
    const size_t preferred_index = find_revision(job, select_anchor(update, revision_index));
    if (can_be_anchor(job, preferred_index) &&
        !has_anchor_config_changed(update, preferred_index, revision_index))
        return preferred_index;
    size_t attempt_count = 0;
    for (size_t i = revision_index; i-- > 0 && attempt_count < MAX_ANCHOR_ATTEMPTS;) {
        const struct results *stored_record = read_revision_record(update, i);
        if (!stored_record || !has_ratios(&stored_record->comparisons))
            continue;
        attempt_count++;
        if (can_be_anchor(job, i))
            return i;
    }
    record->metadata.record.has_new_origin =
        *find_previous_anchored_commit(update, revision_index) != '\0';
    return is_valid_revision(job, revision_index) ? revision_index : NO_REVISION;
}

/* Adds to `record` the instruction counts of each workload that was timed against the anchor and
 * took at most MAX_COUNTED_REPLAY_NS. */
static void count_instructions(struct trackers *trackers, size_t revision_index,
                               struct results *record) {
    struct job *job = &trackers->counting_job;
    bool *selected_images = allocate_array(job->image_count, sizeof *selected_images);
    bool has_selection = false;
    FOR_EACH (comparison, record->comparisons) {
        const struct change *warm_change = &comparison->phases[PHASE_WARM];
        const double replay_ns = fmax(warm_change->value[BASE], warm_change->value[NEW]);
        const bool is_selected =
            was_measured(warm_change) &&
            strings_equal(comparison->base_commit, record->metadata.record.anchor_commit) &&
            !(replay_ns > MAX_COUNTED_REPLAY_NS);
        selected_images[find_image(job, &comparison->workload) - job->images] = is_selected;
        if (is_selected)
            has_selection = true;
    }
    struct results scratch_results = results_create(&record_kind);
    scratch_results.directory = record->directory;
    job->results = &scratch_results;
    struct comparisons comparisons = {};
    if (has_selection)
        comparisons = measure_revision(&trackers->instructions, revision_index, selected_images);
    FOR_EACH (comparison, comparisons)
        if (was_measured(&comparison->phases[PHASE_WARM]) ||
            has_unsupported_instruction(job, comparison))
            LIST_ADD(record->comparisons, *comparison);
    job->results = nullptr;
    results_free(&scratch_results);
    free(comparisons.items);
    free(selected_images);
}

static void record_contract_violation(struct job *job, size_t revision_index) {
    const struct sample sample = job->testbed->check_revision(job, revision_index, true);
    struct comparison *comparison = add_revision_verdict(
        job, revision_index, get_status_verdict(sample.reply.status), sample.note);
    comparison->contract = CONTRACT_VIOLATED;
}

/* Measures a revision into job->results, which must point to its new record. */
static void measure_commit(const struct timeline_update *update, struct trackers *trackers,
                           size_t revision_index) {
    struct job *job = update->job;
    struct results *record = job->results;
    if (!try_build_revision(job, revision_index))
        return;
    if (job->testbed->get_compilation) {
        const struct compilation compilation = job->testbed->get_compilation(job, revision_index);
        record->metadata.compiler = compilation.compiler;
        record->metadata.flags = compilation.flags;
    }
    /* Only a measurement shows that valgrind cannot run an anchor. Then retry with another. */
    size_t anchor_index;
    do {
        free(record->comparisons.items);
        record->comparisons = (struct comparisons){};
        anchor_index = find_usable_anchor(update, revision_index, record);
        if (anchor_index == NO_REVISION) {
            record_contract_violation(job, revision_index);
            return;
        }
        trackers->primary.anchor_index = anchor_index;
        trackers->instructions.anchor_index = anchor_index;
        record->metadata.record.anchor_commit = get_commit(update, anchor_index);
        record->comparisons = measure_revision(&trackers->primary, revision_index, nullptr);
    } while (!has_ratios(&record->comparisons) && !supports_metric(job, anchor_index) &&
             supports_metric(job, revision_index));
    if (trackers->counts_instructions && !is_interrupted())
        count_instructions(trackers, revision_index, record);
    store_program_hashes(job, revision_index, anchor_index, record);
    for (size_t i = 0; i < revision_index; i++)
        if (i != anchor_index)
            job->testbed->drop_build(job, i);
}

static bool is_empty_row(const struct change *change) {
    if (change->phase == PHASE_LEAK)
        return !(change->value[NEW] > 0) && change->step.verdict == VERDICT_NONE;
    return change->phase != PHASE_WARM && !was_measured(change);
}

/* Omits rows without data from `record`, to limit the size of a store with many commits. */
static void drop_empty_rows(struct results *record) {
    FOR_EACH (comparison, record->comparisons)
        FOR_EACH_CHANGE (change, comparison)
            if (is_empty_row(change))
                change->verdict = VERDICT_NONE;
}

/* Creates an empty record for a revision, with the timeline's metadata and properties. */
static struct results create_record(const struct timeline_update *update, size_t revision_index) {
    const struct results *timeline = update->job->results;
    const struct revision *revision = &update->job->revisions.items[revision_index];
    struct results record = results_create(&record_kind);
    const char *date = record.metadata.date;
    record.metadata = timeline->metadata;
    record.metadata.date = date;
    record.metadata.commit = revision->id;
    record.metadata.sides[NEW].commit = revision->id;
    record.metadata.is_dirty = false;
    record.metadata.record.subject = revision->subject;
    record.metadata.record.previous_commit = find_previous_stored_commit(update, revision_index);
    FOR_EACH (property, timeline->properties)
        set_property(&record.properties, property->name, "%s", property->value);
    return record;
}

/* Returns the first comparison in `record` with a system failure that may not recur, or null. */
static const struct comparison *find_transient_failure(const struct job *job,
                                                       const struct results *record) {
    FOR_EACH (comparison, record->comparisons)
        if (is_system_failure(comparison->phases[PHASE_WARM].verdict) &&
            !has_unsupported_instruction(job, comparison))
            return comparison;
    return nullptr;
}

/* Measures a revision and stores its record. Returns false if the record was discarded. */
[[nodiscard]] static bool add_commit(struct timeline_update *update, struct trackers *trackers,
                                     size_t revision_index) {
    struct job *job = update->job;
    struct results *const timeline = job->results;
    const char *commit = get_commit(update, revision_index);
    struct results record = create_record(update, revision_index);
    begin_record(&update->store, &record);
    job->results = &record;
    measure_commit(update, trackers, revision_index);
    job->results = timeline;
    const struct comparison *failure = find_transient_failure(job, &record);
    if (failure) {
        log_message(
            "wgbench: the machine could not run %s on %.10s (%s), so that commit is not stored",
            get_workload_label(&failure->workload), commit, failure->phases[PHASE_WARM].note);
        job->has_unmeasured_commits = true;
    }
    if (failure || is_interrupted()) {
        discard_record(&record);
        return false;
    }
    set_property(&record.properties, "start", "%s", compute_record_levels(&update->store, &record));
    add_warning(timeline, record.metadata.warnings);
    if (timeline->kind->has_samples) {
        merge_results(timeline, &record);
        job->save_results(timeline);
    }
    drop_empty_rows(&record);
    add_record(&update->store, &record, commit);
    return true;
}

/* A store whose metric is time also counts instructions, if the testbed supports that. */
static void initialize_trackers(struct trackers *trackers, struct job *job) {
    const bool requests_counts = job->metric == METRIC_TIME && job->results->kind->is_incremental;
    const char *counting_error = requests_counts ? job->testbed->get_counting_error() : nullptr;
    if (counting_error)
        add_warning(job->results,
                    arena_format("Instructions are blank for the commits of the last update: %s.",
                                 counting_error));
    trackers->counts_instructions = requests_counts && !counting_error;
    trackers->counting_job = *job;
    trackers->counting_job.metric = METRIC_INSTRUCTIONS;
    trackers->counting_job.threshold = DEFAULT_COUNT_THRESHOLD_PERCENT / 100;
    trackers->counting_job.enabled_phases[PHASE_MEMORY] = false;
    trackers->counting_job.enabled_phases[PHASE_LEAK] = false;
    trackers->primary = create_step_tracker(job);
    trackers->instructions = create_step_tracker(&trackers->counting_job);
}

size_t add_commits(struct timeline_update *update, struct missing_records missing) {
    struct trackers trackers;
    initialize_trackers(&trackers, update->job);
    const size_t start_index = missing.first_index > MAX_PRECEDING_RECORDS
                                   ? missing.first_index - MAX_PRECEDING_RECORDS
                                   : 0;
    size_t attempt_count = 0, added_count = 0;
    bool follows_stored_record = false;
    for (size_t i = start_index; i < update->branch_length && !is_interrupted(); i++) {
        if (i < missing.first_index ||
            !needs_record(update, i, find_previous_stored_commit(update, i))) {
            const struct results *record = read_revision_record(update, i);
            if (record) {
                add_stored_revision(&trackers.primary, i, &record->comparisons);
                add_stored_revision(&trackers.instructions, i, &record->comparisons);
                follows_stored_record = true;
            }
            continue;
        }
        attempt_count++;
        if (attempt_count > missing.count) /* a new record can invalidate its successor's */
            missing.count++;
        trackers.primary.comparison_count = missing.count;
        trackers.instructions.comparison_count = missing.count;
        log_message("Commit %zu of %zu: %.10s %s", attempt_count, missing.count,
                    get_commit(update, i), update->job->revisions.items[i].subject);
        if (follows_stored_record) {
            reuse_latest_record(update, &trackers.primary);
            if (trackers.counts_instructions)
                reuse_latest_record(update, &trackers.instructions);
        }
        follows_stored_record = false;
        if (add_commit(update, &trackers, i))
            added_count++;
    }
    free(trackers.primary.histories);
    free(trackers.instructions.histories);
    return added_count;
}
