/* Creates, queries and frees the data structures of results. */
#include "results/results.h"

#include "results/columns.h"
#include "suite/suite.h"
#include "waitgraph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const struct workload_id no_workload = {"", "", "", NAN};
const char *const metric_names[] = {"time", "instructions", "bytes"};
const char *const cause_names[] = {"function", "line", "part", "operation", "note"};
const char *const side_names[] = {"base", "new"};

struct metadata make_empty_metadata(void) {
    struct metadata metadata = {RESULTS_FORMAT_VERSION, .row_count = NAN,
                                .hunted_recipe_count = NAN, .added_commit_count = NAN};
    /* Sets every text field to "". The other fields keep their values, so errors are ignored. */
    FOR_EACH_IN_ARRAY (column, metadata_format.columns, metadata_format.column_count)
        (void)parse_cell(column, "", &metadata);
    return metadata;
}

struct results results_create(const struct result_kind *kind) {
    struct results results = {kind, .metadata = make_empty_metadata()};
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){time(nullptr)}));
    results.metadata.date = arena_format("%s", date);
    results.metadata.timed_scope = "create, the operations and destroy";
    set_property(&results.properties, "version", WG_VERSION);
    return results;
}

void add_warning(struct results *results, const char *sentence) {
    const char *warnings = results->metadata.warnings;
    if (!strstr(warnings, sentence))
        results->metadata.warnings =
            arena_sanitize(arena_format("%s%s%s", warnings, *warnings ? " " : "", sentence));
}

struct measurement make_empty_measurement(struct result_key key) {
    return (struct measurement){
        .key = key,
        .role = ROLE_PEER,
        .status = STATUS_OK,
        .note = "",
        .operation_count = NAN,
        .node_count = NAN,
        .dependence_count = NAN,
        .sample_count = NAN,
        .value = {NAN, NAN, NAN},
        .emits_per_s = NAN,
        .resolves_per_s = NAN,
        .op_p50_ns = NAN,
        .op_p99_ns = NAN,
        .op_max_ns = NAN,
        .peak_bytes = NAN,
        .allocation_count = NAN,
        .loop_iterations = NAN,
        .leaked_bytes = NAN,
    };
}

struct change make_empty_change(enum phase phase, enum metric metric) {
    static const struct estimate no_estimate = {NAN, NAN, NAN};
    const struct step step = {VERDICT_NONE, no_estimate, {NAN, NAN}, "", ""};
    return (struct change){phase,       metric,     VERDICT_NONE, "",  no_estimate,
                           no_estimate, {NAN, NAN}, NAN,          step};
}

struct comparison make_empty_comparison(struct workload_id workload, const char *engine_name,
                                        const char *commit) {
    struct comparison comparison = {workload,
                                    engine_name,
                                    commit,
                                    "",
                                    "",
                                    .allocation_counts = {NAN, NAN},
                                    .peak_bytes = {NAN, NAN}};
    for (enum phase phase = PHASE_WARM; phase < PHASE_COUNT; phase++)
        comparison.phases[phase] =
            make_empty_change(phase, phase < PHASE_MEMORY ? METRIC_TIME : METRIC_BYTES);
    return comparison;
}

const char *get_workload_label(const struct workload_id *workload) {
    return format_workload_label(workload->name, workload->family, workload->size);
}

bool is_shape(const struct workload_id *workload) {
    return strings_equal(workload->family, shape_family);
}

bool is_same_workload(const struct workload_id *a, const struct workload_id *b) {
    return strings_equal(a->name, b->name) && (!is_shape(a) || a->size == b->size);
}

bool is_same_input(const struct workload_id *a, const struct workload_id *b) {
    return is_same_workload(a, b) && strings_equal(a->hash, b->hash);
}

const struct measurement *find_measurement(const struct results *results,
                                           const struct workload_id *workload, enum phase phase,
                                           const char *engine_name) {
    FOR_EACH (row, results->measurements)
        if (row->key.phase == phase && is_same_workload(workload, &row->key.workload) &&
            strings_equal(row->key.engine, engine_name))
            return row;
    return nullptr;
}

bool was_measured(const struct change *change) {
    return !isnan(change->ratio.median) ||
           (change->phase == PHASE_LEAK && change->verdict != VERDICT_NONE &&
            change->verdict < VERDICT_NOT_COMPARED);
}

struct change_row make_step_row(const struct comparison *comparison, const struct change *change) {
    struct change step_change = *change;
    step_change.verdict = change->step.verdict;
    step_change.ratio = change->step.ratio;
    step_change.value[BASE] = change->step.value[BASE];
    if (change->phase != PHASE_LEAK)
        step_change.value[NEW] = change->step.value[NEW];
    if (*change->step.caveat || was_measured(change))
        step_change.note = change->step.caveat;
    return (struct change_row){comparison, step_change};
}

void results_free(struct results *results) {
    free(results->properties.items);
    free(results->measurements.items);
    free(results->comparisons.items);
    free(results->sample_rows.items);
    free(results->causes.items);
    free(results->findings.items);
    FOR_EACH (entry, results->timeline_entries)
        free(entry->comparisons.items);
    free(results->timeline_entries.items);
    *results = (struct results){0};
}
