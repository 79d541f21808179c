/* Loads and saves the entries of a timeline, for each kind of results that holds one. */
#include "timeline/records.h"
#include "timeline/trend.h"

#include <math.h>
#include <stdlib.h>

#define RECORD struct timeline_entry
static const struct column columns[] = {
    {NUMBER("number", commit_number, 0)},
    {NAME("commit", commit)},
    {NUMBER("time", means[MEASURE_TIME].median, 5)},
    {NUMBER("time_low", means[MEASURE_TIME].low, 5)},
    {NUMBER("time_high", means[MEASURE_TIME].high, 5)},
    {NUMBER("cold", means[MEASURE_COLD].median, 5)},
    {NUMBER("cold_low", means[MEASURE_COLD].low, 5)},
    {NUMBER("cold_high", means[MEASURE_COLD].high, 5)},
    {NUMBER("instructions", means[MEASURE_INSTRUCTIONS].median, 5)},
    {NUMBER("memory", means[MEASURE_MEMORY].median, 5)},
    {TEXT("measured", date)},
    {NAME("subject", subject)},
    {TEXT("conditions", changed_conditions)},
};

bool has_ratios(const struct comparisons *comparisons) {
    FOR_EACH (comparison, *comparisons)
        if (comparison->phases[PHASE_WARM].ratio.median > 0)
            return true;
    return false;
}

static const char *append_clause(const char *note, const char *clause) {
    return *note ? arena_format("%s; %s", note, clause) : clause;
}

static const char *append_difference(const char *note, const char *property_name,
                                     const char *old_value, const char *new_value) {
    if (strings_equal(old_value, new_value))
        return note;
    return append_clause(note, arena_format("new %s: %s", property_name, new_value));
}

/* Describes how the processor, toolchain or anchor differs between two consecutive records, so that
 * a reader does not attribute the effect to the commit. */
static const char *describe_conditions(const struct results *previous_record,
                                       const struct results *current_record, bool has_new_origin) {
    const struct metadata *previous = &previous_record->metadata;
    const struct metadata *current = &current_record->metadata;
    const char *previous_hash = get_property(&previous_record->properties, ANCHOR_PROGRAM_KEY);
    const char *current_hash = get_property(&current_record->properties, ANCHOR_PROGRAM_KEY);
    const bool has_same_anchor =
        strings_equal(previous->record.anchor_commit, current->record.anchor_commit);
    const bool can_compare_hashes = *previous_hash && *current_hash && has_same_anchor;
    const bool is_same_program = can_compare_hashes && strings_equal(previous_hash, current_hash);
    const char *note = append_difference("", "processor", previous->processor, current->processor);
    note = append_difference(note, "compiler", previous->compiler, current->compiler);
    /* If the anchor's program is unchanged, any new flags come from the commit itself. */
    if (!is_same_program)
        note = append_difference(note, "flags", previous->flags, current->flags);
    if (can_compare_hashes && !is_same_program && !*note)
        note = "new toolchain: the anchor compiles to a different program";
    if (has_same_anchor)
        return note;
    if (has_new_origin)
        return append_clause(
            note, "the timeline restarts here, since no earlier commit could be measured");
    return append_clause(note, arena_format("from here on, commits are compared with %.10s",
                                            current->record.anchor_commit));
}

/* Identical builds get a memory ratio of 1 without a measurement. Clears those levels if memory was
 * never counted, and warns if any measured comparison has no memory count. */
static void clear_uncounted_memory(struct results *results) {
    bool has_counted_memory = false, has_uncounted_memory = false;
    FOR_EACH (entry, results->timeline_entries) {
        FOR_EACH (comparison, entry->comparisons) {
            const struct change *warm_change = &comparison->phases[PHASE_WARM];
            if (warm_change->verdict == VERDICT_IDENTICAL ||
                warm_change->metric != results->metadata.metric || !was_measured(warm_change))
                continue;
            if (was_measured(&comparison->phases[PHASE_MEMORY]))
                has_counted_memory = true;
            else
                has_uncounted_memory = true;
        }
    }
    if (!has_counted_memory)
        FOR_EACH (entry, results->timeline_entries)
            FOR_EACH (comparison, entry->comparisons)
                comparison->phases[PHASE_MEMORY].level = (struct estimate){NAN, NAN, NAN};
    if (has_uncounted_memory)
        add_warning(results, "Memory is blank where it was not measured: the engine does not use "
                             "the allocator that it is given, so its bytes cannot be counted.");
}

/* Numbers the entries, and computes the suite's mean levels at each. */
static void finalize_entries(struct results *results) {
    clear_uncounted_memory(results);
    struct trends trends = build_trends(results);
    for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++) {
        struct trend_point *means = compute_mean_trend(&trends, nullptr, measure);
        for (size_t i = 0; i < trends.commit_count; i++) {
            results->timeline_entries.items[i].commit_number = (double)i + 1;
            results->timeline_entries.items[i].means[measure] = means[i].level;
        }
        free(means);
    }
    trends_free(&trends);
}

void load_timeline_entries(struct results *results, struct store *store) {
    const struct results *previous_record = nullptr;
    const char *previous_origin = "";
    FOR_EACH (entry, results->timeline_entries) {
        const struct results *record = read_record(store, entry->commit);
        if (!record)
            exit_with_error(EXIT_ERROR,
                            "%s/%s lists the commit %s, but %s/commits has no valid record of it; "
                            "`wgbench history --store` measures it again",
                            results->directory, TIMELINE_FILE, entry->commit, results->directory);
        entry->subject = record->metadata.record.subject;
        entry->date = record->metadata.date;
        entry->origin_commit = get_origin_commit(store, entry->commit);
        entry->changed_conditions = "";
        if (!*entry->origin_commit)
            continue;
        entry->has_new_origin =
            previous_record && !strings_equal(previous_origin, entry->origin_commit);
        if (previous_record)
            entry->changed_conditions =
                describe_conditions(previous_record, record, entry->has_new_origin);
        previous_record = record;
        previous_origin = entry->origin_commit;
    }
    /* Move the comparisons in a second loop, since get_origin_commit reads those of the anchors. */
    FOR_EACH (entry, results->timeline_entries) {
        struct results *record = read_record(store, entry->commit);
        entry->comparisons = record->comparisons;
        record->comparisons = (struct comparisons){};
    }
    close_store(store);
    finalize_entries(results);
}

static void save_entries(const struct results *results) {
    csv_write(results->directory, TIMELINE_FILE, CSV_FORMAT(columns),
              results->timeline_entries.items, results->timeline_entries.count);
}

static void load_store(struct results *results) {
    struct csv_reader reader = csv_open(results->directory, TIMELINE_FILE, CSV_FORMAT(columns));
    for (struct timeline_entry entry = {}; csv_read_row(&reader, &entry);)
        LIST_ADD(results->timeline_entries, entry);
    if (csv_close(&reader))
        exit_with_error(EXIT_ERROR, "%s", reader.error);
    struct store store = open_store_read_only(results->directory);
    load_timeline_entries(results, &store);
}

static struct timeline_entry *find_or_add_entry(struct results *results, const char *commit,
                                                const char *subject) {
    for (size_t i = results->timeline_entries.count; i-- > 0;)
        if (strings_equal(results->timeline_entries.items[i].commit, commit))
            return &results->timeline_entries.items[i];
    LIST_ADD(results->timeline_entries, (struct timeline_entry){.commit = commit,
                                                                .subject = subject,
                                                                .date = results->metadata.date,
                                                                .changed_conditions = "",
                                                                .origin_commit = ""});
    return &results->timeline_entries.items[results->timeline_entries.count - 1];
}

/* A history before format 3 has no rows for its first commit, and has ratios but no levels. */
static bool has_legacy_format(const struct results *results) {
    return results->metadata.format_version < 3;
}

/* Creates one timeline entry for each commit in results->comparisons. */
static void group_rows_by_commit(struct results *results, bool is_legacy_history) {
    const char *origin_commit = "";
    if (is_legacy_history) {
        origin_commit = results->metadata.sides[BASE].commit;
        find_or_add_entry(results, origin_commit, "");
    }
    FOR_EACH (comparison, results->comparisons) {
        struct timeline_entry *entry =
            find_or_add_entry(results, comparison->commit, comparison->subject);
        if (!*origin_commit)
            origin_commit = comparison->base_commit;
        entry->origin_commit = origin_commit;
        if (is_legacy_history) {
            FOR_EACH_CHANGE (change, comparison)
                change->level = change->ratio;
        }
        LIST_ADD(entry->comparisons, *comparison);
    }
    finalize_entries(results);
}

static void load_history(struct results *results) {
    group_rows_by_commit(results, has_legacy_format(results));
}

static void load_record(struct results *results) {
    group_rows_by_commit(results, false);
}

static size_t count_compared_commits(const struct results *results) {
    size_t commit_count = has_legacy_format(results) ? 1 : 0;
    FOR_EACH (entry, results->timeline_entries)
        if (has_ratios(&entry->comparisons))
            commit_count++;
    return commit_count;
}

/* A regression on a timeline does not change the exit status. */
static int evaluate_records(const struct results *results) {
    return count_compared_commits(results) > 0 ? EXIT_SUCCESS : EXIT_ERROR;
}

/* A history needs at least one measured commit besides its first. */
static int evaluate_history(const struct results *results) {
    return count_compared_commits(results) > 1 ? EXIT_SUCCESS : EXIT_ERROR;
}

const struct result_kind store_kind = {
    .name = "store",
    .markdown_file = "timeline.md",
    .spans_commits = true,
    .is_timeline = true,
    .is_incremental = true,
    .evaluate = evaluate_records,
    .save_derived = save_entries,
    .load_derived = load_store,
};

const struct result_kind history_kind = {
    .name = "history",
    .table_file = "history.csv",
    .markdown_file = "timeline.md",
    .layout = LAYOUT_HISTORY,
    .has_samples = true,
    .spans_commits = true,
    .is_timeline = true,
    .evaluate = evaluate_history,
    .save_derived = save_entries,
    .load_derived = load_history,
};

const struct result_kind record_kind = {
    .name = "record",
    .table_file = "ratios.csv",
    .layout = LAYOUT_RECORD,
    .spans_commits = true,
    .is_timeline = true,
    .evaluate = evaluate_records,
    .load_derived = load_record,
};
