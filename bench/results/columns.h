/* Declares the names and the columns of the files in a results directory. Stored results must load
 * in every later release: add new columns at the end, as optional ones, and change none. */
#ifndef COLUMNS_H
#define COLUMNS_H

#include "results/csv.h"
#include "results/results.h"

/* The `format_version` that this release writes. */
constexpr int RESULTS_FORMAT_VERSION = 4;

constexpr char METADATA_FILE[] = "machine.csv";
constexpr char SAMPLES_FILE[] = "samples.csv";
constexpr char CAUSES_FILE[] = "causes.csv";
constexpr char FINDINGS_FILE[] = "findings.csv";
constexpr char GROWTH_FILE[] = "growth.csv";

/* Selects the columns of a result kind's main table. */
enum layout : unsigned {
    LAYOUT_NONE,
    LAYOUT_RUN,
    LAYOUT_PAIR,
    LAYOUT_BISECT,
    LAYOUT_HISTORY,
    LAYOUT_RECORD
};

/* A row of the main table is a `struct measurement` for LAYOUT_RUN. For the other layouts it is a
 * `struct comparison` with the row's change in `phases[0]`. */
struct csv_format get_table_format(enum layout layout);
struct csv_format get_sample_row_format(enum layout layout);

/* Returns `format` with the escaping rules of the format version in `metadata`. */
struct csv_format adapt_format_to_version(struct csv_format format,
                                          const struct metadata *metadata);

/* Each column of `metadata_format` is stored as a row of machine.csv. */
extern const struct csv_format metadata_format, property_format, finding_format, cause_format;

#endif
