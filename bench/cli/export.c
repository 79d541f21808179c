/* `wgbench export`: writes a run as Google Benchmark JSON, and other results as ratios in
 * github-action-benchmark's JSON format. */
#include "cli/commands.h"
#include "cli/presentation.h"
#include "report/analysis.h"
#include "results/release_run.h"

#include <math.h>
#include <stdlib.h>

/* `text` contains no control characters, so only quotes and backslashes need escaping. */
static void print_string_member(const char *name, const char *text) {
    printf("\"%s\": \"", name);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text);
    }
    printf("\", ");
}

/* Returns the engine whose entries omit the engine name: the run's only reference engine, or
 * waitgraph if there are several. The result does not depend on the order of --engine. */
static const char *find_unnamed_engine(const struct results *results) {
    struct strings reference_engines = {0};
    FOR_EACH (row, results->measurements)
        if (row->role == ROLE_REFERENCE)
            strings_intern(&reference_engines, row->key.engine);
    const char *name = "";
    if (reference_engines.count == 1)
        name = arena_format("%s", reference_engines.items[0]);
    else if (strings_contain(&reference_engines, "waitgraph"))
        name = "waitgraph";
    strings_free(&reference_engines);
    return name;
}

/* Cold times get the suffix "/cold", because consumers compare entries that have the same name. */
static const char *format_benchmark_name(const struct result_key *key, const char *unnamed_engine) {
    const char *name = arena_format("%s/%.0f", key->workload.name, key->workload.size);
    if (key->phase == PHASE_COLD)
        return arena_format("%s/%s/cold", name, key->engine);
    return strings_equal(key->engine, unnamed_engine) ? name
                                                      : arena_format("%s/%s", name, key->engine);
}

/* `sample_row` supplies the iteration count and, if `repetition_count` > 1, the repetition
 * index. */
static void print_entry(size_t *entry_count, const char *name, double repetition_count,
                        const struct sample_row *sample_row, double time_ns) {
    printf("%s\n  {", *entry_count > 0 ? "," : "");
    ++*entry_count;
    print_string_member("name", name);
    print_string_member("run_name", name);
    printf("\"run_type\": \"iteration\", \"repetitions\": %.0f, \"repetition_index\": %.0f, "
           "\"threads\": 1, "
           "\"iterations\": %.0f, \"real_time\": %.1f, \"cpu_time\": %.1f, \"time_unit\": \"ns\"}",
           repetition_count, repetition_count > 1 ? fmax(sample_row->sample_number - 1, 0) : 0,
           fmax(sample_row->repeat_count, 1), time_ns, time_ns);
}

static bool is_matching_sample(const struct sample_row *sample_row, const struct result_key *key) {
    return sample_row->key.phase == key->phase && sample_row->value > 0 &&
           is_same_workload(&key->workload, &sample_row->key.workload) &&
           strings_equal(sample_row->key.engine, key->engine);
}

static void print_measurement(size_t *entry_count, const struct results *results,
                              const struct measurement *row, const char *name,
                              bool exports_each_sample) {
    const size_t initial_entry_count = *entry_count;
    struct sample_row last_sample = {.repeat_count = 1};
    FOR_EACH (sample_row, results->sample_rows) {
        if (!is_matching_sample(sample_row, &row->key))
            continue;
        last_sample = *sample_row;
        if (exports_each_sample)
            print_entry(entry_count, name, fmax(row->sample_count, 1), sample_row,
                        sample_row->value);
    }
    if (!exports_each_sample && row->value.median > 0)
        print_entry(entry_count, name, 1, &last_sample, row->value.median);
    if (*entry_count == initial_entry_count)
        log_message("wgbench: %s has no time, so it is left out (%s%s%s)", name,
                    status_names[row->status], *row->note ? ": " : "", row->note);
}

static void print_number_member(const char *name, double value) {
    if (isfinite(value))
        printf("\"%s\": %g, ", name, value);
}

struct named_ratio {
    const char *name;
    struct change_row row;
};

struct named_ratios {
    struct named_ratio *items;
    size_t count, capacity;
};

/* Consumers divide each entry by the previous one of the same name, which is valid only if both
 * have the same base. So the name includes `base`. */
static const char *format_ratio_name(const struct change_row *row, const char *base,
                                     bool includes_commit) {
    return arena_format("%s %s%s%s against %.12s", get_workload_label(&row->comparison->workload),
                        phase_names[row->change.phase],
                        row->change.metric == METRIC_INSTRUCTIONS ? " instructions" : "",
                        includes_commit ? arena_format(" at %.10s", row->comparison->commit) : "",
                        base);
}

/* Keeps only the last ratio of each name. Bisection measures a pair of commits again to confirm a
 * step. */
static void remove_superseded_ratios(struct named_ratios *ratios) {
    size_t retained_count = 0;
    for (size_t i = 0; i < ratios->count; i++) {
        bool is_superseded = false;
        for (size_t j = i + 1; j < ratios->count; j++)
            if (strings_equal(ratios->items[i].name, ratios->items[j].name))
                is_superseded = true;
        if (!is_superseded)
            ratios->items[retained_count++] = ratios->items[i];
    }
    ratios->count = retained_count;
}

static void print_ratio(const struct change_row *row, const char *name, bool is_first) {
    const struct change *change = &row->change;
    const struct estimate ratio = change->level.median > 0 ? change->level : change->ratio;
    const char *label = get_workload_label(&row->comparison->workload);
    printf("%s\n  {", is_first ? "" : ",");
    print_string_member("name", name);
    print_number_member("value", ratio.median);
    print_number_member("low", ratio.low);
    print_number_member("high", ratio.high);
    if (ratio.low < ratio.high)
        print_string_member("range", arena_format("%g to %g", ratio.low, ratio.high));
    print_string_member("workload", label);
    print_string_member("phase", phase_names[change->phase]);
    print_string_member("metric", metric_names[change->metric]);
    print_string_member("commit", row->comparison->commit);
    print_string_member("extra", verdict_names[change->verdict]);
    if (change->step.verdict != VERDICT_NONE)
        print_string_member("step", verdict_names[change->step.verdict]);
    print_number_member("step_ratio", change->step.ratio.median);
    printf("\"unit\": \"ratio\"}");
}

/* `newest_entry` is the last entry of the timeline, or nullptr if the results have no timeline. */
static const char *get_base_name(const struct results *results,
                                 const struct timeline_entry *newest_entry,
                                 const struct comparison *comparison) {
    if (newest_entry)
        return newest_entry->origin_commit;
    if (*comparison->base_commit)
        return comparison->base_commit;
    if (*results->metadata.sides[BASE].commit)
        return results->metadata.sides[BASE].commit;
    return results->metadata.sides[BASE].label;
}

/* For a store, collects only the ratios of the newest commit to the timeline's origin commit. */
static struct named_ratios collect_ratios(const struct results *results) {
    const size_t entry_count = results->timeline_entries.count;
    const struct timeline_entry *newest_entry =
        entry_count ? &results->timeline_entries.items[entry_count - 1] : nullptr;
    const bool uses_only_newest = newest_entry && results->kind->is_incremental;
    const bool includes_commit = results->kind->spans_commits && !uses_only_newest;
    struct named_ratios ratios = {0};
    size_t omitted_count = 0;
    FOR_EACH (comparison,
              *(uses_only_newest ? &newest_entry->comparisons : &results->comparisons)) {
        const char *base = get_base_name(results, newest_entry, comparison);
        FOR_EACH_CHANGE (change, comparison) {
            const struct change_row row = {comparison, *change};
            const struct estimate ratio = newest_entry ? change->level : change->ratio;
            if (ratio.median > 0 && change->phase != PHASE_LEAK) {
                LIST_ADD(ratios,
                         (struct named_ratio){format_ratio_name(&row, base, includes_commit), row});
            } else if (change->phase == PHASE_WARM) {
                if (omitted_count == 0)
                    log_message("wgbench: %s%s%.12s has no ratio (%s), so it is left out",
                                get_workload_label(&comparison->workload),
                                *comparison->workload.name ? " at " : "", comparison->commit,
                                verdict_names[change->verdict]);
                omitted_count++;
            }
        }
    }
    if (omitted_count > 1)
        log_message("wgbench: omitted %zu more comparison%s without a ratio", omitted_count - 1,
                    get_plural_suffix(omitted_count - 1));
    return ratios;
}

static void export_ratios(const struct results *results) {
    if (results->kind->has_no_paired_samples)
        exit_with_error(
            EXIT_ERROR,
            "%s has neither times nor ratios from one run, so there is nothing to export",
            results->directory);
    struct named_ratios ratios = collect_ratios(results);
    if (results->kind->repeats_comparisons)
        remove_superseded_ratios(&ratios);
    if (ratios.count == 0)
        exit_with_error(EXIT_ERROR, "%s%s has no ratio, so there is nothing to export",
                        results->kind->is_incremental ? "the newest commit of " : "",
                        results->directory);
    putchar('[');
    FOR_EACH (ratio, ratios)
        print_ratio(&ratio->row, ratio->name, ratio == ratios.items);
    puts("\n]");
    free(ratios.items);
}

/* Exits unless print_measurement would write at least one entry for `phase`. */
static void require_times(const struct results *results, enum phase phase,
                          bool exports_each_sample) {
    bool has_time = false;
    if (exports_each_sample) {
        FOR_EACH (sample_row, results->sample_rows)
            if (sample_row->key.phase == phase && sample_row->value > 0)
                has_time = true;
    } else {
        FOR_EACH (row, results->measurements)
            if (row->key.phase == phase && row->value.median > 0)
                has_time = true;
    }
    if (!has_time)
        exit_with_error(EXIT_ERROR, "%s has no %s, so there is nothing to export",
                        results->directory, exports_each_sample ? "samples" : "measured time");
}

static void print_context(const struct results *results) {
    static const char *const run_property_names[] = {"date",   "commit", "compiler", "processor",
                                                     "state",  "timed",  "dirty",    "flags",
                                                     "engine", "source"};
    static const char *const engine_property_names[] = {"source", "commit", "compiler", "flags"};
    struct strings engines = list_engines(results);
    for (size_t i = 0; i < COUNT_OF(run_property_names); i++)
        print_string_member(run_property_names[i],
                            get_property(&results->properties, run_property_names[i]));
    for (size_t engine_index = 0; engine_index < engines.count; engine_index++) {
        for (size_t i = 0; i < COUNT_OF(engine_property_names); i++) {
            const char *name =
                arena_format("%s %s", engines.items[engine_index], engine_property_names[i]);
            if (*get_property(&results->properties, name))
                print_string_member(name, get_property(&results->properties, name));
        }
    }
    strings_free(&engines);
}

static void export_run(struct results results, const struct options *options) {
    size_t entry_count = 0;
    if (results.metadata.metric == METRIC_INSTRUCTIONS)
        exit_with_error(EXIT_ERROR,
                        "%s counts instructions, and this format holds times; read its summary.csv",
                        results.directory);
    const enum phase phase = get_primary_phase(&results);
    const char *unnamed_engine = find_unnamed_engine(&results);
    require_times(&results, phase, options->exports_each_sample);
    if (results.metadata.format_version == 1)
        log_message(
            "wgbench: %s is from release 0.1.0, whose times leave out creating and destroying "
            "the graph",
            results.directory);
    printf("{\"context\": {");
    print_context(&results);
    printf("\"json_schema_version\": 1, \"caches\": []},\n \"benchmarks\": [");
    FOR_EACH (row, results.measurements)
        if (row->key.phase == phase)
            print_measurement(&entry_count, &results, row,
                              format_benchmark_name(&row->key, unnamed_engine),
                              options->exports_each_sample);
    puts("\n ]}");
}

int run_export_command(struct options *options) {
    struct results results = results_load(options->arguments.items[0], ALL_RESULT_KINDS);
    if (results.kind->measures_engines) {
        export_run(results, options);
    } else {
        reject_option(options, "each-sample", "with ratios");
        export_ratios(&results);
    }
    results_free(&results);
    return EXIT_SUCCESS;
}
