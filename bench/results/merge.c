/* Merges one set of results into another. */
#include "results/directory.h"

#include "workloads/symbols.h"

/* Renumbers `finding`, and copies its trace and names files under the new name. */
static void copy_finding(struct results *destination, const char *source_directory,
                         struct finding finding) {
    const char *trace_path = arena_format("%s/%s.trace", source_directory, finding.name);
    const char *names_path = get_names_path(trace_path);
    finding.name = arena_format("finding-%zu", destination->findings.count + 1);
    if (is_regular_file(trace_path))
        copy_file(trace_path, destination->directory, arena_format("%s.trace", finding.name));
    if (is_regular_file(names_path))
        copy_file(names_path, destination->directory, arena_format("%s.names", finding.name));
    LIST_ADD(destination->findings, finding);
}

void merge_results(struct results *destination, const struct results *source) {
    add_warning(destination, source->metadata.warnings);
    FOR_EACH (row, source->measurements)
        LIST_ADD(destination->measurements, *row);
    FOR_EACH (row, source->comparisons)
        LIST_ADD(destination->comparisons, *row);
    FOR_EACH (row, source->sample_rows)
        LIST_ADD(destination->sample_rows, *row);
    FOR_EACH (row, source->causes)
        LIST_ADD(destination->causes, *row);
    FOR_EACH (finding, source->findings)
        copy_finding(destination, source->directory, *finding);
}
