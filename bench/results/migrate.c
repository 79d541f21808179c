/* Implements the conversion from each older format version of results. */
#include "results/migrate.h"

#include "results/kind.h"
#include "results/release_run.h"

#include <stdlib.h>
#include <string.h>

static enum role get_format_1_role(const char *engine_name) {
    if (strings_equal(engine_name, "waitgraph"))
        return ROLE_REFERENCE;
    return strings_equal(engine_name, "floor") ? ROLE_BASELINE : ROLE_PEER;
}

/* Format 1 had no role column and no list of engines. For a bisection it stored a summary sentence
 * in the property `finding` instead of the steps. */
static void migrate_format_1(struct results *results) {
    struct metadata *metadata = &results->metadata;
    struct strings engine_names = {0};
    FOR_EACH (row, results->measurements) {
        row->role = get_format_1_role(row->key.engine);
        strings_intern(&engine_names, row->key.engine);
    }
    for (size_t i = 0; i < engine_names.count; i++)
        metadata->engine = i > 0 ? arena_format("%s %s", metadata->engine, engine_names.items[i])
                                 : arena_format("%s", engine_names.items[i]);
    strings_free(&engine_names);
    metadata->timed_scope = "the operations alone";
    set_property(&results->properties, "engine", "%s", metadata->engine);
    set_property(&results->properties, "timed", "%s", metadata->timed_scope);
    add_warning(results, get_property(&results->properties, "finding"));
    add_warning(results, "These results are from release 0.1.0, whose times leave out creating and "
                         "destroying the graph.");
}

/* Format 2 stored the failing side and contract violations as text in notes. It had no row count,
 * so a record's table is validated against the property `workloads`. */
[[nodiscard]] static const char *migrate_format_2(struct results *results) {
    static const char new_side_prefix[] = "new: ";
    size_t workload_count = 0;
    bool has_commit_verdict = false;
    FOR_EACH (comparison, results->comparisons) {
        struct change *warm_change = &comparison->phases[PHASE_WARM];
        if (is_engine_failure(warm_change->verdict) &&
            has_prefix(warm_change->note, new_side_prefix))
            warm_change->note += strlen(new_side_prefix);
        if (has_prefix(warm_change->note, "it breaks the contract"))
            comparison->contract = CONTRACT_VIOLATED;
        if (warm_change->metric == results->metadata.metric)
            workload_count++;
        if (!*comparison->workload.name)
            has_commit_verdict = true;
    }
    add_warning(results, get_property(&results->properties, "contract"));
    if (results->kind->layout != LAYOUT_RECORD || has_commit_verdict)
        return nullptr;
    const char *expected_count = get_property(&results->properties, "workloads");
    if (*expected_count && workload_count >= strtoul(expected_count, nullptr, 10))
        return nullptr;
    return arena_format(
        "%s/%s: expected the workloads that machine.csv lists, found %zu; the file is truncated",
        results->directory, results->kind->table_file, workload_count);
}

/* Format 3 stored the cold times of a run of releases under PHASE_WARM. */
static bool has_mislabeled_cold_times(const struct results *results) {
    return results->metadata.format_version == 3 && results->kind->layout == LAYOUT_RUN &&
           results->metadata.metric == METRIC_TIME && compares_releases(results);
}

void migrate_sample_rows(struct results *results) {
    if (!has_mislabeled_cold_times(results))
        return;
    FOR_EACH (row, results->sample_rows)
        row->key.phase = PHASE_COLD;
    results->metadata.format_version =
        4; /* `wgbench join` saves the converted rows under this version */
}

const char *migrate_results(struct results *results) {
    if (results->metadata.format_version == 1)
        migrate_format_1(results);
    if (has_mislabeled_cold_times(results))
        FOR_EACH (row, results->measurements)
            row->key.phase = PHASE_COLD;
    return results->metadata.format_version <= 2 ? migrate_format_2(results) : nullptr;
}
