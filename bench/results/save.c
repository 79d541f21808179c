/* Writes results to the CSV files of their directory. */
#include "results/directory.h"

#include <math.h>
#include <stdlib.h>

void results_begin(struct results *results, const char *directory) {
    results->directory = claim_directory(directory, results->kind->name, METADATA_FILE);
    results_save(results);
}

/* Writes a row for each phase that has a verdict. Returns the number of rows. */
static size_t save_comparisons(const struct results *results, struct csv_format format) {
    struct output_file output = output_open(results->directory, results->kind->table_file);
    size_t row_count = 0;
    csv_write_row(output.file, &format, nullptr);
    FOR_EACH (comparison, results->comparisons) {
        struct comparison row = *comparison;
        FOR_EACH_CHANGE (change, comparison) {
            row.phases[0] = *change;
            if (!*row.workload.name)
                row.phases[0].phase = PHASE_NONE;
            csv_write_row(output.file, &format, &row);
            row_count++;
            /* Only the first row of a comparison stores its memory counts. */
            for (enum side side = BASE; side < SIDE_COUNT; side++) {
                row.allocation_counts[side] = NAN;
                row.peak_bytes[side] = NAN;
            }
        }
    }
    output_close(&output);
    return row_count;
}

static bool contains_property(const struct property *properties, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strings_equal(properties[i].name, name))
            return true;
    return false;
}

static void remove_empty_properties(struct properties *properties) {
    size_t retained_count = 0;
    FOR_EACH (property, *properties)
        if (*property->value)
            properties->items[retained_count++] = *property;
    properties->count = retained_count;
}

/* Writes the metadata and then the other properties to machine.csv. Afterwards
 * `results->properties` has exactly the rows of that file. */
static void save_metadata(struct results *results) {
    struct properties rows = {0};
    set_property(&rows, "format_version", "%d", results->metadata.format_version);
    set_property(&rows, "kind", "%s", results->kind->name);
    FOR_EACH_IN_ARRAY (column, metadata_format.columns, metadata_format.column_count)
        set_property(&rows, column->name, "%s", format_cell(column, &results->metadata));
    const size_t metadata_row_count = rows.count;
    FOR_EACH (property, results->properties)
        if (!contains_property(rows.items, metadata_row_count, property->name))
            LIST_ADD(rows, *property);
    remove_empty_properties(&rows);
    free(results->properties.items);
    results->properties = rows;
    csv_write(results->directory, METADATA_FILE, property_format, rows.items, rows.count);
}

void results_save(struct results *results) {
    const struct result_kind *kind = results->kind;
    const char *directory = results->directory;
    const struct csv_format table_format =
        adapt_format_to_version(get_table_format(kind->layout), &results->metadata);
    if (kind->has_samples)
        csv_write(directory, SAMPLES_FILE,
                  adapt_format_to_version(get_sample_row_format(kind->layout), &results->metadata),
                  results->sample_rows.items, results->sample_rows.count);
    if (kind->layout == LAYOUT_RUN) {
        csv_write(directory, kind->table_file, table_format, results->measurements.items,
                  results->measurements.count);
        results->metadata.row_count = (double)results->measurements.count;
    } else if (kind->layout != LAYOUT_NONE) {
        results->metadata.row_count = (double)save_comparisons(results, table_format);
    }
    if (kind->layout != LAYOUT_RUN && results->measurements.count > 0)
        csv_write(directory, GROWTH_FILE, get_table_format(LAYOUT_RUN), results->measurements.items,
                  results->measurements.count);
    if (kind->save_derived)
        kind->save_derived(results);
    if (results->causes.count > 0)
        csv_write(directory, CAUSES_FILE, cause_format, results->causes.items,
                  results->causes.count);
    if (results->findings.count > 0)
        csv_write(directory, FINDINGS_FILE, finding_format, results->findings.items,
                  results->findings.count);
    save_metadata(results); /* last, because it records whether the other files are complete */
}
