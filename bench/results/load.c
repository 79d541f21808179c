/* Reads and validates the CSV files of a results directory. */
#include "results/directory.h"

#include "registry/release.h"
#include "results/migrate.h"
#include "support/key_table.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Appends each remaining row of `reader` to `list`. The last argument has the default values. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` cannot be parenthesized in a declaration
#define READ_ROWS(reader, type, list, ...)                                          \
    for (type row = (__VA_ARGS__); csv_read_row(reader, &row); row = (__VA_ARGS__)) \
    LIST_ADD(list, row)
// NOLINTEND(bugprone-macro-parentheses)

static struct result_key make_empty_key(void) {
    return (struct result_key){no_workload, PHASE_NONE, METRIC_TIME, "", ""};
}

static const struct result_kind *find_kind(const struct result_kind *const *kinds,
                                           const char *name) {
    while (*kinds && !strings_equal((*kinds)->name, name))
        kinds++;
    return *kinds;
}

static const char *format_kind_names(const struct result_kind *const *kinds) {
    struct strings names = {0};
    for (; *kinds; kinds++)
        strings_add(&names, "`%s`", (*kinds)->name);
    const char *text = join_words((const char *const *)names.items, names.count, " or ");
    strings_free(&names);
    return text;
}

/* Detects a truncated machine.csv by the absence of a row that is written near its end. */
static bool is_metadata_truncated(const struct results *results) {
    if (results->metadata.format_version < 3)
        return results->kind->layout == LAYOUT_RECORD &&
               !*get_property(&results->properties, "new_commit");
    return results->kind->layout != LAYOUT_NONE && !(results->metadata.row_count >= 0);
}

/* Sets the properties, the kind and the metadata of `results`. Returns null or an error message. */
[[nodiscard]] static const char *read_metadata(struct results *results,
                                               const struct result_kind *const *kinds) {
    struct csv_reader reader = csv_open(results->directory, METADATA_FILE, property_format);
    READ_ROWS(&reader, struct property, results->properties, (struct property){"", ""});
    if (csv_close(&reader))
        return reader.error;

    const char *version_text = get_property(&results->properties, "format_version");
    const char *kind_name = get_property(&results->properties, "kind");
    char *end;
    const double version = strtod(version_text, &end);
    if (version > (double)RESULTS_FORMAT_VERSION)
        exit_with_error(EXIT_ERROR, "%s: its format_version is %s, so it needs a later wgbench",
                        reader.path, version_text);
    if (*end || !(version >= 1) || !*kind_name)
        return arena_format("%s: expected a format_version and a kind, found '%s' and '%s'",
                            reader.path, version_text, kind_name);
    results->metadata.format_version = (int)version;
    results->kind = find_kind(kinds, kind_name);
    if (!results->kind)
        return arena_format("%s: expected results of the kind %s, found `%s`", results->directory,
                            format_kind_names(kinds), kind_name);

    FOR_EACH_IN_ARRAY (column, metadata_format.columns, metadata_format.column_count) {
        const char *value = get_property(&results->properties, column->name);
        const char *expected = *value ? parse_cell(column, value, &results->metadata) : nullptr;
        if (expected)
            return arena_format("%s: expected %s for %s, found '%s'", reader.path, expected,
                                column->name, value);
    }
    if (is_metadata_truncated(results))
        return arena_format("%s: expected more rows; the file is truncated", reader.path);
    return nullptr;
}

static uint64_t hash_text(uint64_t seed, const char *text) {
    return hash_bytes(seed, text, strlen(text));
}

/* Hashes the fields that all rows of one comparison share. */
static wg_key compute_comparison_key(const struct comparison *row, enum metric metric) {
    uint64_t revision_hash = hash_text(metric, row->engine);
    revision_hash = hash_text(revision_hash, row->commit);
    revision_hash = hash_text(revision_hash, row->base_commit);
    const double size = row->workload.size;
    const uint64_t seed = size > 0 ? (uint64_t)fmin(size, UINT32_MAX) : 0;
    return (wg_key){revision_hash, hash_text(seed, row->workload.name)};
}

/* Groups rows into comparisons by key instead of by position, so a sorted table loads correctly. A
 * row that repeats a phase of its key starts a new comparison. */
static void read_comparisons(struct results *results, struct csv_reader *reader) {
    const struct metadata *metadata = &results->metadata;
    /* LAYOUT_RECORD has no columns for the engine, commit and subject, which are in the metadata.
     */
    struct comparison defaults =
        make_empty_comparison(no_workload, metadata->engine, metadata->sides[NEW].commit);
    defaults.subject = metadata->record.subject;
    struct key_table keys = {0};
    LIST(size_t) latest_indexes = {0}; /* by key: the index of its latest comparison */
    for (struct comparison row = defaults; csv_read_row(reader, &row); row = defaults) {
        struct change change = row.phases[0];
        if (change.phase == PHASE_NONE)
            change.phase = PHASE_WARM;
        const enum metric metric = change.metric == METRIC_BYTES ? metadata->metric : change.metric;
        const uint32_t key_index = key_table_intern(&keys, compute_comparison_key(&row, metric));
        while (key_index >= latest_indexes.count)
            LIST_ADD(latest_indexes, SIZE_MAX);
        size_t *index = &latest_indexes.items[key_index];
        if (*index == SIZE_MAX ||
            results->comparisons.items[*index].phases[change.phase].verdict != VERDICT_NONE) {
            *index = results->comparisons.count;
            LIST_ADD(results->comparisons, row);
            results->comparisons.items[*index].phases[PHASE_WARM] = defaults.phases[PHASE_WARM];
        }
        struct comparison *comparison = &results->comparisons.items[*index];
        comparison->phases[change.phase] = change;
        if (change.phase == PHASE_WARM) {
            memcpy(comparison->allocation_counts, row.allocation_counts,
                   sizeof row.allocation_counts);
            memcpy(comparison->peak_bytes, row.peak_bytes, sizeof row.peak_bytes);
        }
    }
    key_table_free(&keys);
    free(latest_indexes.items);
}

/* No column stores `is_release`, so it is derived from the engine's name. */
static void read_measurements(struct results *results, struct csv_reader *reader) {
    READ_ROWS(reader, struct measurement, results->measurements,
              make_empty_measurement(make_empty_key()));
    FOR_EACH (row, results->measurements)
        row->is_release = is_release_name(row->key.engine);
}

const char *read_main_table(struct results *results, const char *directory,
                            const struct result_kind *const *kinds) {
    *results = (struct results){.directory = arena_format("%s", directory),
                                .metadata = make_empty_metadata()};
    const char *error = read_metadata(results, kinds);
    if (error || !results->kind || results->kind->layout == LAYOUT_NONE)
        return error;
    const struct result_kind *kind = results->kind;
    struct csv_reader reader =
        csv_open(directory, kind->table_file,
                 adapt_format_to_version(get_table_format(kind->layout), &results->metadata));
    if (kind->layout == LAYOUT_RUN)
        read_measurements(results, &reader);
    else
        read_comparisons(results, &reader);
    if (csv_close(&reader))
        return reader.error;
    if ((double)reader.row_count < results->metadata.row_count)
        return arena_format(
            "%s: expected the %.0f rows that %s lists, found %zu; the file is truncated",
            reader.path, results->metadata.row_count, METADATA_FILE, reader.row_count);
    return migrate_results(results);
}

/* Exits if the file exists and is invalid. A missing file is not an error. */
static void close_optional_file(struct csv_reader *reader) {
    if (csv_close(reader) && is_regular_file(reader->path))
        exit_with_error(EXIT_ERROR, "%s", reader->error);
}

struct results results_load(const char *directory, const struct result_kind *const *kinds) {
    struct results results;
    const char *error = read_main_table(&results, directory, kinds);
    if (error || !results.kind)
        exit_with_error(EXIT_ERROR, "%s", error);
    const struct result_key empty_key = make_empty_key();
    struct csv_reader reader;
    if (results.kind->has_samples) {
        const struct csv_format format = get_sample_row_format(results.kind->layout);
        reader =
            csv_open(directory, SAMPLES_FILE, adapt_format_to_version(format, &results.metadata));
        READ_ROWS(&reader, struct sample_row, results.sample_rows,
                  (struct sample_row){empty_key, NAN, NAN, NAN, BASE, NAN, ""});
        close_optional_file(&reader);
        migrate_sample_rows(&results);
    }

    reader = csv_open(directory, CAUSES_FILE, cause_format);
    READ_ROWS(&reader, struct cause, results.causes,
              (struct cause){empty_key, CAUSE_UNAVAILABLE, "", {NAN, NAN}});
    close_optional_file(&reader);

    reader = csv_open(directory, GROWTH_FILE, get_table_format(LAYOUT_RUN));
    read_measurements(&results, &reader);
    close_optional_file(&reader);

    reader = csv_open(directory, FINDINGS_FILE, finding_format);
    READ_ROWS(&reader, struct finding, results.findings,
              (struct finding){.operation_index = NAN, .function = ""});
    close_optional_file(&reader);

    if (results.kind->load_derived)
        results.kind->load_derived(&results);
    return results;
}
