/* Profiles both sides of a comparison to find where a workload's cost changed. */
#include "compare/attribution.h"

#include "job/job.h"
#include "support/process.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_EXPLAINED_WORKLOADS = 3; /* per direction */
constexpr size_t MAX_LISTED_CAUSES = 3;       /* per cause kind */
constexpr size_t SPAN_TIMING_ROUND_COUNT = 3;
constexpr size_t MAX_COUNTED_SPANS = 20000;

/* Limits the total native time of the profiled replays, which callgrind slows about 50 times. */
constexpr double PROFILE_BUDGET_NS = 2e9;

struct attribution_context {
    struct job *job;
    struct pairing pairing;
    struct result_key key;
    const struct change *change;
    const struct image *image;
    int direction; /* 1 for a regression, -1 for an improvement */
};

/* Accumulates the costs of causes, by a key that identifies the same cause on both sides. */
struct cause_table {
    struct strings keys;
    struct causes causes;
};

/* The spans of a replay are the graph's creation, each operation, and the graph's destruction. */
struct span_costs {
    size_t span_count;
    double *values[SIDE_COUNT]; /* each array is indexed by span */
    double phase_totals[SIDE_COUNT][PHASE_COUNT];
};

static struct cause *find_or_add_cause(struct cause_table *table, const char *key) {
    const size_t cause_index = strings_intern(&table->keys, key);
    if (cause_index == table->causes.count)
        LIST_ADD(table->causes, (struct cause){.location = key});
    return &table->causes.items[cause_index];
}

static double get_cost_delta(const struct cause *cause) {
    return cause->value[NEW] - cause->value[BASE];
}

static int compare_deltas_descending(const void *a, const void *b) {
    if (get_cost_delta(a) > get_cost_delta(b))
        return -1;
    return get_cost_delta(a) < get_cost_delta(b) ? 1 : 0;
}

/* Adds to `output` up to `max_count` causes of `table` that changed most in `direction`, with the
 * key and kind of `prototype`, and frees `table`. Except for CAUSE_REPLAY_STAGE, it omits causes
 * whose change is at most 1% of the largest. */
static void add_largest_causes(struct causes *output, struct cause_table *table,
                               struct cause prototype, int direction, size_t max_count) {
    struct cause *causes = table->causes.items;
    const size_t cause_count = table->causes.count;
    if (cause_count > 0)
        qsort(causes, cause_count, sizeof *causes, compare_deltas_descending);
    for (size_t i = 0; i < cause_count && i < max_count; i++) {
        const struct cause *largest_cause = &causes[direction > 0 ? 0 : cause_count - 1];
        const struct cause *cause = &causes[direction > 0 ? i : cause_count - 1 - i];
        if (prototype.kind != CAUSE_REPLAY_STAGE &&
            direction * round(get_cost_delta(cause)) <= fabs(get_cost_delta(largest_cause)) / 100)
            break;
        LIST_ADD(*output, (struct cause){prototype.key,
                                         prototype.kind,
                                         arena_sanitize(cause->location),
                                         {round(cause->value[BASE]), round(cause->value[NEW])}});
    }
    strings_free(&table->keys);
    free(causes);
}

static void record_causes(const struct attribution_context *context, struct cause_table *table,
                          enum cause_kind kind) {
    add_largest_causes(&context->job->results->causes, table,
                       (struct cause){.key = context->key, .kind = kind}, context->direction,
                       kind == CAUSE_REPLAY_STAGE ? SIZE_MAX : MAX_LISTED_CAUSES);
}

static void add_unavailable_cause(struct causes *causes, struct result_key key,
                                  const char *reason) {
    LIST_ADD(*causes, (struct cause){key, CAUSE_UNAVAILABLE, reason, {NAN, NAN}});
}

static void record_unavailable_cause(const struct attribution_context *context,
                                     const char *reason) {
    add_unavailable_cause(&context->job->results->causes, context->key, reason);
}

static struct sample sample_side(const struct attribution_context *context, enum side side,
                                 unsigned passes) {
    struct request request = context->job->sampling.request;
    request.passes = passes;
    return sample_revision(context->job, context->pairing.revision_indexes[side], context->image,
                           request);
}

/* Returns a line of the file `path` without its indentation, or an empty string on failure. */
static const char *read_source_line(const char *path, size_t line_number) {
    FILE *file = fopen(path, "r");
    if (!file)
        return "";
    char *line = nullptr;
    size_t capacity = 0, line_count = 0;
    while (line_count < line_number && getline(&line, &capacity, file) > 0)
        line_count++;
    const char *start = line_count == line_number && line ? line + strspn(line, " \t") : "";
    const char *text = arena_format("%.*s", (int)strcspn(start, "\r\n"), start);
    fclose(file);
    free(line);
    return text;
}

/* Adds the instruction counts of `profile` to the two tables. Returns the fraction of instructions
 * that have a source line. */
static double accumulate_sites(struct cause_table *function_table, struct cause_table *line_table,
                               const struct profile *profile, enum side side) {
    double located_count = 0;
    FOR_EACH (site, profile->sites) {
        find_or_add_cause(function_table, site->function)->value[side] += site->instruction_count;
        if (site->line_number == 0)
            continue;
        const char *last_slash = strrchr(site->file, '/');
        const char *file_name = last_slash ? last_slash + 1 : site->file;
        /* Key a line by its text, since edits above it change its number between revisions. */
        const char *text = read_source_line(site->file, site->line_number);
        const char *key = *text ? arena_format("%s %s %s", file_name, site->function, text)
                                : arena_format("%s:%zu", file_name, site->line_number);
        struct cause *cause = find_or_add_cause(line_table, key);
        cause->value[side] += site->instruction_count;
        cause->location =
            arena_format("%s:%zu%s%s", file_name, site->line_number, *text ? ": " : "", text);
        located_count += site->instruction_count;
    }
    return profile->sites.count > 0 ? located_count / profile->phase_counts[PHASE_WARM] : 1;
}

void add_code_causes(struct causes *causes, struct result_key key,
                     const struct sample samples[SIDE_COUNT], int direction, size_t max_count) {
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        if (samples[side].reply.status != STATUS_OK) {
            add_unavailable_cause(causes, key,
                                  arena_format("No functions: %s", samples[side].note));
            return;
        }
    }
    struct cause_table function_table = {}, line_table = {};
    double located_fraction = 1;
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        located_fraction = fmin(located_fraction, accumulate_sites(&function_table, &line_table,
                                                                   &samples[side].profile, side));
    struct cause prototype = {.key = key, .kind = CAUSE_FUNCTION};
    prototype.key.metric = METRIC_INSTRUCTIONS;
    add_largest_causes(causes, &function_table, prototype, direction, max_count);
    prototype.kind = CAUSE_LINE;
    add_largest_causes(causes, &line_table, prototype, direction, max_count);
    if (located_fraction < 0.9)
        add_unavailable_cause(
            causes, key,
            arena_format("No lines for %.0f%% of the instructions: their code has no debug "
                         "information (-g), so inlined and hidden functions count as their callers",
                         100 * (1 - located_fraction)));
}

/* Records the functions and lines that changed. For METRIC_INSTRUCTIONS it also records the parts
 * of the replay: create, emit, resolve and destroy. */
static void explain_code(const struct attribution_context *context) {
    struct sample samples[SIDE_COUNT];
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        samples[side] = sample_side(context, side, PASS_INSTRUCTIONS | PASS_SITES);
    add_code_causes(&context->job->results->causes, context->key, samples, context->direction,
                    MAX_LISTED_CAUSES);
    if (context->key.metric == METRIC_INSTRUCTIONS && samples[BASE].reply.status == STATUS_OK &&
        samples[NEW].reply.status == STATUS_OK) {
        struct cause_table stage_table = {};
        for (enum side side = BASE; side < SIDE_COUNT; side++) {
            const struct profile *profile = &samples[side].profile;
            find_or_add_cause(&stage_table, "create")->value[side] = profile->create_count;
            for (enum phase phase = PHASE_EMIT; phase <= PHASE_RESOLVE; phase++)
                find_or_add_cause(&stage_table, phase_names[phase])->value[side] =
                    profile->phase_counts[phase];
            find_or_add_cause(&stage_table, "destroy")->value[side] = profile->destroy_count;
        }
        record_causes(context, &stage_table, CAUSE_REPLAY_STAGE);
    }
    sample_free(&samples[BASE]);
    sample_free(&samples[NEW]);
}

/* Returns the total time of one replay on each side, or 0 if `change` is not a time. */
static double get_replay_pair_ns(const struct change *change) {
    return change->metric == METRIC_TIME ? change->value[BASE] + change->value[NEW] : 0;
}

static unsigned get_span_passes(const struct result_key *key) {
    if (key->metric != METRIC_TIME)
        return PASS_INSTRUCTIONS | PASS_SPANS;
    return key->phase == PHASE_COLD ? PASS_COLD | PASS_SPANS : PASS_PHASES | PASS_SPANS;
}

/* Samples `side` once, and keeps in `costs` the minimum of each value over the rounds so far.
 * Returns false if the sample failed or has no spans. */
[[nodiscard]] static bool sample_spans(const struct attribution_context *context, enum side side,
                                       bool is_first_round, struct span_costs *costs) {
    const bool is_timed = context->key.metric == METRIC_TIME;
    struct sample sample = sample_side(context, side, get_span_passes(&context->key));
    const bool has_spans = is_timed ? sample.span_times != nullptr
                                    : sample.profile.span_counts.count >= costs->span_count;
    if (sample.reply.status != STATUS_OK || !has_spans) {
        sample_free(&sample);
        return false;
    }
    double *values = costs->values[side], *phase_totals = costs->phase_totals[side];
    for (size_t i = 0; i < costs->span_count; i++) {
        const double cost =
            is_timed ? fmax(sample.span_times[i].total_ns, 0) : sample.profile.span_counts.items[i];
        if (is_first_round || cost < values[i])
            values[i] = cost;
    }
    for (enum phase phase = PHASE_EMIT; phase <= PHASE_RESOLVE; phase++)
        if (is_first_round || sample.reply.values[phase] < phase_totals[phase])
            phase_totals[phase] = sample.reply.values[phase];
    sample_free(&sample);
    return true;
}

/* Fills `costs`, and returns false on failure. Times take several rounds to reduce noise, except
 * for replays that last seconds, where noise is negligible. */
[[nodiscard]] static bool measure_spans(const struct attribution_context *context,
                                        struct span_costs *costs) {
    const bool is_noisy = context->key.metric == METRIC_TIME &&
                          get_replay_pair_ns(context->change) <= PROFILE_BUDGET_NS;
    const size_t round_count = is_noisy ? SPAN_TIMING_ROUND_COUNT : 1;
    for (size_t round_index = 0; round_index < round_count; round_index++)
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            if (!sample_spans(context, side, round_index == 0, costs))
                return false;
    return true;
}

static void record_replay_stage_causes(const struct attribution_context *context,
                                       const struct span_costs *costs,
                                       const struct image_operation *operations) {
    struct cause_table stage_table = {};
    for (size_t i = 0; i < costs->span_count; i++) {
        const bool is_operation = i > 0 && i + 1 < costs->span_count;
        const char *stage_name = "destroy";
        if (is_operation)
            stage_name = phase_names[operations[i - 1].phase];
        else if (i == 0)
            stage_name = "create";
        struct cause *stage = find_or_add_cause(&stage_table, stage_name);
        for (enum side side = BASE; side < SIDE_COUNT; side++) {
            /* Prefer the phase's total to the sum of its spans, since the overhead of reading the
             * clock for each span hides small changes. */
            if (is_operation && costs->phase_totals[side][operations[i - 1].phase] > 0)
                stage->value[side] = costs->phase_totals[side][operations[i - 1].phase];
            else
                stage->value[side] += costs->values[side][i];
        }
    }
    record_causes(context, &stage_table, CAUSE_REPLAY_STAGE);
}

static const char *format_operation_location(const struct image_operation *operation,
                                             size_t operation_index) {
    const char *phase_name = phase_names[operation->phase];
    if (operation->line_number == 0)
        return arena_format("%zu (%s)", operation_index, phase_name);
    return arena_format("%zu (%s), at line %" PRIu64 " of the trace", operation_index, phase_name,
                        operation->line_number);
}

/* Records the operations that changed most, among those with at least 0.5% of the total change. */
static void record_operation_causes(const struct attribution_context *context,
                                    const struct span_costs *costs,
                                    const struct image_operation *operations) {
    const double min_delta = fabs(context->change->value[NEW] - context->change->value[BASE]) / 200;
    struct cause_table operation_table = {};
    for (size_t i = 1; i + 1 < costs->span_count; i++) {
        struct cause cause = {.value = {costs->values[BASE][i], costs->values[NEW][i]}};
        if (context->direction * get_cost_delta(&cause) < min_delta)
            continue;
        cause.location = format_operation_location(&operations[i - 1], i - 1);
        LIST_ADD(operation_table.causes, cause);
    }
    if (operation_table.causes.count == 0)
        record_unavailable_cause(context,
                                 "No operation stands out: the change is spread over them");
    record_causes(context, &operation_table, CAUSE_OPERATION);
}

static void explain_spans(const struct attribution_context *context) {
    const bool is_timed = context->key.metric == METRIC_TIME;
    struct span_costs costs = {.span_count = context->image->work[PHASE_WARM].operation_count + 2};
    if (!is_timed && costs.span_count > MAX_COUNTED_SPANS) {
        record_unavailable_cause(
            context,
            arena_format("No operations: instructions are counted singly for up to %zu of them",
                         MAX_COUNTED_SPANS));
        return;
    }
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        costs.values[side] = allocate_array(costs.span_count, sizeof(double));
    if (measure_spans(context, &costs)) {
        struct image_operation *operations = read_operations(context->image);
        /* explain_code records the parts for instruction counts. A change in the longest call is
         * smaller than the noise in its part's total time. */
        if (is_timed && context->key.phase != PHASE_LONGEST_CALL)
            record_replay_stage_causes(context, &costs, operations);
        record_operation_causes(context, &costs, operations);
        free(operations);
    } else {
        record_unavailable_cause(context, "No operations: they could not be measured singly");
    }
    free(costs.values[BASE]);
    free(costs.values[NEW]);
}

/* Records the causes of one change. `*profiled_ns` is the used part of PROFILE_BUDGET_NS. */
static void explain_change(const struct attribution_context *context, double *profiled_ns) {
    const double replay_pair_ns = get_replay_pair_ns(context->change);
    const char *profile_error = *profiled_ns + replay_pair_ns > PROFILE_BUDGET_NS
                                    ? "valgrind would need minutes to name them. To wait for that, "
                                      "compare this workload with --metric instructions"
                                    : context->job->testbed->get_counting_error();
    show_progress(-1, "explaining %s", get_workload_label(&context->key.workload));
    /* The profile of an entire replay would not show a change in a single call. */
    const bool needs_profile = context->key.phase != PHASE_LONGEST_CALL;
    if (needs_profile && !profile_error) {
        *profiled_ns += replay_pair_ns;
        explain_code(context);
    }
    explain_spans(context);
    if (needs_profile && profile_error)
        record_unavailable_cause(context, arena_format("No functions: %s", profile_error));
}

/* Returns whether `row` is a regression if `direction` > 0, and otherwise whether it is a measured
 * improvement whose workload has no failed or slower phase. */
static bool needs_explanation(const struct change_row *row, int direction) {
    if (direction > 0)
        return row->change.verdict == VERDICT_SLOWER;
    return row->change.verdict == VERDICT_FASTER && was_measured(&row->change) &&
           get_representative_change(row->comparison)->verdict > VERDICT_SLOWER;
}

/* Explains the largest changes in `direction`, one per shape. `rows` is sorted worst first. */
static void attribute_largest_changes(struct job *job, struct pairing pairing,
                                      struct change_rows rows, int direction) {
    struct strings explained_names = {};
    double profiled_ns = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (explained_names.count == MAX_EXPLAINED_WORKLOADS || is_interrupted())
            break;
        const struct change_row *row = &rows.items[direction > 0 ? i : rows.count - 1 - i];
        const struct comparison *comparison = row->comparison;
        if (!needs_explanation(row, direction) ||
            strings_contain(&explained_names, comparison->workload.name))
            continue;
        strings_add(&explained_names, "%s", comparison->workload.name);
        const struct change *change = find_most_significant_change(job, comparison, &row->change);
        const struct attribution_context context = {.job = job,
                                                    .pairing = pairing,
                                                    .key = {comparison->workload, change->phase,
                                                            change->metric, comparison->engine,
                                                            comparison->commit},
                                                    .change = change,
                                                    .image = find_image(job, &comparison->workload),
                                                    .direction = direction};
        explain_change(&context, &profiled_ns);
    }
    strings_free(&explained_names);
}

void explain_changes(struct job *job, struct pairing pairing,
                     const struct comparisons *comparisons) {
    const struct change_rows rows = sort_changes_by_severity(comparisons, true);
    attribute_largest_changes(job, pairing, rows, 1);
    attribute_largest_changes(job, pairing, rows, -1);
    free(rows.items);
}
