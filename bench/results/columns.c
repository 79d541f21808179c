/* Defines the columns of each file in a results directory. */
#include "results/columns.h"

static_assert(sizeof(enum verdict) == sizeof(unsigned), "a CELL_ENUM field is read as unsigned");

#define ENUM(title, field, names) \
    CELL(title, field, CELL_ENUM), .words = (names), .word_count = COUNT_OF(names)
#define FLAG(title, field, false_text, true_text)                                         \
    CELL(title, field, CELL_BOOL), .words = (const char *const[]){false_text, true_text}, \
        .word_count = 2
#define OPTIONAL .is_optional = true
#define ONLY_IN(mask) .is_optional = true, .file_mask = (mask)

#define IF_TIMED .has_value = has_time_metric
#define IF_COUNTED .is_optional = true, .has_value = has_instruction_metric

/* `record` is a measurement or a sample row. Both start with a `struct result_key`. */
static bool has_time_metric(const void *record) {
    return ((const struct result_key *)record)->metric == METRIC_TIME;
}

static bool has_instruction_metric(const void *record) {
    return ((const struct result_key *)record)->metric == METRIC_INSTRUCTIONS;
}

static bool is_untimed_comparison(const void *record) {
    return ((const struct comparison *)record)->phases->metric != METRIC_TIME;
}

constexpr unsigned HISTORY_MASK = 1U << LAYOUT_HISTORY;
constexpr unsigned BISECT_MASK = 1U << LAYOUT_BISECT;
constexpr unsigned STEP_MASK = HISTORY_MASK | BISECT_MASK;
constexpr unsigned PAIRED_MASK = 1U << LAYOUT_PAIR | STEP_MASK;

static const char *const contract_names[CONTRACT_STATE_COUNT] = {"", "broken", "broken by both"};

#define RECORD struct property
static const struct column property_columns[] = {{TEXT("name", name)}, {TEXT("value", value)}};
const struct csv_format property_format = {property_columns, COUNT_OF(property_columns),
                                           sizeof(RECORD), 0, false};
#undef RECORD

#define RECORD struct metadata
static const struct column metadata_columns[] = {
    {FLAG("state", is_complete, "partial", "complete")},
    {TEXT("date", date)},
    {TEXT("timed", timed_scope)},
    {TEXT("commit", commit)},
    {FLAG("dirty", is_dirty, "no", "yes")},
    {TEXT("compiler", compiler)},
    {TEXT("flags", flags)},
    {TEXT("engine", engine)},
    {TEXT("source", source)},
    {ENUM("metric", metric, metric_names)},
    {TEXT("shard", shard)},
    {TEXT("command", command)},
    {TEXT("remark", warnings)},
    {TEXT("unapplied_settings", unapplied_settings)},
    {TEXT("kept", saved_builds_message)},
    {TEXT("base", sides[BASE].label)},
    {TEXT("base_commit", sides[BASE].commit)},
    {TEXT("new", sides[NEW].label)},
    {TEXT("new_commit", sides[NEW].commit)},
    {TEXT("built", check.build_summary)},
    {TEXT("checked", check.checked_summary)},
    {TEXT("too_slow", check.too_slow_summary)},
    {TEXT("left_out", check.unsupported_summary)},
    {TEXT("subject", record.subject)},
    {TEXT("previous", record.previous_commit)},
    {TEXT("anchor", record.anchor_commit)},
    {TEXT("recipe", record.build_config_hash)},
    {FLAG("restarts", record.has_new_origin, "", "yes")},
    {NUMBER("added", added_commit_count, 0)},
    {NUMBER("hunted", hunted_recipe_count, 0)},
    {TEXT("processor", processor)},
    {TEXT("system", system)},
    {NUMBER("rows", row_count, 0)}, /* last, so that a truncated file lacks it */
};
const struct csv_format metadata_format = {metadata_columns, COUNT_OF(metadata_columns),
                                           sizeof(RECORD), 0, false};
#undef RECORD

#define RECORD struct measurement
static const struct column measurement_columns[] = {
    {NAME("workload", key.workload.name)},
    {NUMBER("size", key.workload.size, 0)},
    {ENUM("phase", key.phase, phase_names)},
    {NAME("engine", key.engine)},
    {ENUM("status", status, status_names)},
    {NUMBER("operations", operation_count, 0)},
    {NUMBER("nodes", node_count, 0)},
    {NUMBER("dependences", dependence_count, 0)},
    {NUMBER("samples", sample_count, 0)},
    {NUMBER("median_ns", value.median, 1), IF_TIMED},
    {NUMBER("low_ns", value.low, 1), IF_TIMED},
    {NUMBER("high_ns", value.high, 1), IF_TIMED},
    {NUMBER("emits_per_s", emits_per_s, 1)},
    {NUMBER("resolves_per_s", resolves_per_s, 1)},
    {NUMBER("op_p50_ns", op_p50_ns, 0)},
    {NUMBER("op_p99_ns", op_p99_ns, 0)},
    {NUMBER("op_max_ns", op_max_ns, 0)},
    {NUMBER("peak_bytes", peak_bytes, 0)},
    {NUMBER("allocations", allocation_count, 0)},
    {TEXT("input_hash", key.workload.hash)},
    {NAME("commit", key.commit)},
    {NUMBER("steps", loop_iterations, 0), OPTIONAL},
    {NAME("family", key.workload.family), OPTIONAL},
    {TEXT("note", note), OPTIONAL},
    {ENUM("role", role, role_names), OPTIONAL},
    {ENUM("metric", key.metric, metric_names), OPTIONAL},
    {NUMBER("instructions", value.median, 0), IF_COUNTED},
    {NUMBER("leaked_bytes", leaked_bytes, 0), OPTIONAL},
};
#undef RECORD

#define RECORD struct comparison
static const struct column comparison_columns[] = {
    {NAME("workload", workload.name)},
    {NUMBER("size", workload.size, 0)},
    {ENUM("phase", phases[0].phase, phase_names)},
    {NAME("engine", engine)},
    {NUMBER("ratio", phases[0].ratio.median, 5)},
    {NUMBER("low", phases[0].ratio.low, 5)},
    {NUMBER("high", phases[0].ratio.high, 5)},
    {ENUM("verdict", phases[0].verdict, verdict_names), .legacy_word = "no change found",
     .current_word = "unclear"},
    {NUMBER("base_ns", phases[0].value[BASE], 1), OPTIONAL, .is_obsolete = true},
    {NUMBER("new_ns", phases[0].value[NEW], 1), OPTIONAL, .is_obsolete = true},
    {NUMBER("base_value", phases[0].value[BASE], 1), OPTIONAL},
    {NUMBER("new_value", phases[0].value[NEW], 1), OPTIONAL},
    {NUMBER("pairs", phases[0].pair_count, 0)},
    {NUMBER("base_allocations", allocation_counts[BASE], 0)},
    {NUMBER("new_allocations", allocation_counts[NEW], 0)},
    {NUMBER("base_peak_bytes", peak_bytes[BASE], 0)},
    {NUMBER("new_peak_bytes", peak_bytes[NEW], 0)},
    {TEXT("input_hash", workload.hash)},
    {NAME("commit", commit)},
    {NAME("subject", subject), ONLY_IN(STEP_MASK)},
    {ENUM("step", phases[0].step.verdict, verdict_names), ONLY_IN(STEP_MASK)},
    {NUMBER("step_ratio", phases[0].step.ratio.median, 5), ONLY_IN(STEP_MASK)},
    {TEXT("step_doubt", phases[0].step.caveat), ONLY_IN(STEP_MASK)},
    {NAME("against", phases[0].step.base_commit), ONLY_IN(HISTORY_MASK)},
    {NAME("against", base_commit), ONLY_IN(BISECT_MASK)},
    {NAME("family", workload.family), OPTIONAL},
    {TEXT("note", phases[0].note), OPTIONAL},
    {ENUM("metric", phases[0].metric, metric_names), OPTIONAL},
    {NUMBER("step_low", phases[0].step.ratio.low, 5), ONLY_IN(STEP_MASK)},
    {NUMBER("step_high", phases[0].step.ratio.high, 5), ONLY_IN(STEP_MASK)},
    {NUMBER("step_base_value", phases[0].step.value[BASE], 1), ONLY_IN(STEP_MASK)},
    {NUMBER("step_new_value", phases[0].step.value[NEW], 1), ONLY_IN(STEP_MASK)},
    {ENUM("contract", contract, contract_names), OPTIONAL},
    {NAME("anchor", base_commit), ONLY_IN(HISTORY_MASK)},
    {NUMBER("level", phases[0].level.median, 5), ONLY_IN(HISTORY_MASK)},
    {NUMBER("level_low", phases[0].level.low, 5), ONLY_IN(HISTORY_MASK)},
    {NUMBER("level_high", phases[0].level.high, 5), ONLY_IN(HISTORY_MASK)},
};

/* A store has one table with these columns for each commit, so the set is minimal. */
static const struct column record_columns[] = {
    {NAME("workload", workload.name)},
    {NUMBER("size", workload.size, 0)},
    {NAME("family", workload.family)},
    {TEXT("input_hash", workload.hash)},
    {ENUM("phase", phases[0].phase, phase_names)},
    {ENUM("metric", phases[0].metric, metric_names)},
    {NAME("anchor", base_commit)},
    {ENUM("verdict", phases[0].verdict, verdict_names)},
    {NUMBER("ratio", phases[0].ratio.median, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("low", phases[0].ratio.low, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("high", phases[0].ratio.high, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("level", phases[0].level.median, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("level_low", phases[0].level.low, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("level_high", phases[0].level.high, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("base_value", phases[0].value[BASE], 0), .has_value = is_untimed_comparison},
    {NUMBER("new_value", phases[0].value[NEW], 0), .has_value = is_untimed_comparison},
    {ENUM("step", phases[0].step.verdict, verdict_names)},
    {NUMBER("step_ratio", phases[0].step.ratio.median, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("step_low", phases[0].step.ratio.low, SIX_SIGNIFICANT_DIGITS)},
    {NUMBER("step_high", phases[0].step.ratio.high, SIX_SIGNIFICANT_DIGITS)},
    {TEXT("step_doubt", phases[0].step.caveat)},
    {TEXT("note", phases[0].note)},
    {ENUM("contract", contract, contract_names), OPTIONAL},
};

struct csv_format get_table_format(enum layout layout) {
    if (layout == LAYOUT_RUN)
        return (struct csv_format){measurement_columns, COUNT_OF(measurement_columns),
                                   sizeof(struct measurement), 0, false};
    struct csv_format format =
        layout == LAYOUT_RECORD ? CSV_FORMAT(record_columns) : CSV_FORMAT(comparison_columns);
    format.file_bit = 1U << layout;
    return format;
}
#undef RECORD

#define RECORD struct sample_row
static const struct column sample_columns[] = {
    {NAME("workload", key.workload.name)},
    {NUMBER("size", key.workload.size, 0)},
    {ENUM("phase", key.phase, phase_names)},
    {NAME("engine", key.engine)},
    {NUMBER("sample", sample_number, 0)},
    {NUMBER("repeats", repeat_count, 0)},
    {NUMBER("ns", value, 1), IF_TIMED},
    {NAME("commit", key.commit)},
    {ENUM("side", side, side_names), ONLY_IN(PAIRED_MASK)},
    {NUMBER("position", position, 0), ONLY_IN(PAIRED_MASK)},
    {NAME("against", base_commit), ONLY_IN(PAIRED_MASK)},
    {NAME("family", key.workload.family), OPTIONAL},
    {TEXT("input_hash", key.workload.hash), OPTIONAL},
    {ENUM("metric", key.metric, metric_names), OPTIONAL},
    {NUMBER("instructions", value, 0), IF_COUNTED},
};

struct csv_format get_sample_row_format(enum layout layout) {
    return (struct csv_format){sample_columns, COUNT_OF(sample_columns), sizeof(RECORD),
                               1U << layout, false};
}
#undef RECORD

#define RECORD struct cause
static const struct column cause_columns[] = {
    {NAME("workload", key.workload.name)},
    {NUMBER("size", key.workload.size, 0)},
    {ENUM("phase", key.phase, phase_names)},
    {NAME("engine", key.engine)},
    {ENUM("kind", kind, cause_names)},
    {NAME("place", location)},
    {ENUM("metric", key.metric, metric_names)},
    {NUMBER("base_value", value[BASE], 1)},
    {NUMBER("new_value", value[NEW], 1)},
    {NAME("family", key.workload.family)},
    {NAME("commit", key.commit)},
};
const struct csv_format cause_format = {cause_columns, COUNT_OF(cause_columns), sizeof(RECORD), 0,
                                        false};
#undef RECORD

#define RECORD struct finding
static const struct column finding_columns[] = {
    {TEXT("name", name)},
    {NAME("engine", engine)},
    {NAME("commit", commit)},
    {ENUM("status", status, status_names)},
    {NAME("source", source)},
    {TEXT("summary", summary)},
    {TEXT("reasons", reasons)},
    {NUMBER("operation", operation_index, 0)},
    {TEXT("found", actual_changes)},
    {TEXT("marked", differing_nodes)},
    {NAME("function", function), OPTIONAL},
};
const struct csv_format finding_format = {finding_columns, COUNT_OF(finding_columns),
                                          sizeof(RECORD), 0, false};
#undef RECORD

struct csv_format adapt_format_to_version(struct csv_format format,
                                          const struct metadata *metadata) {
    format.escapes_only_formulas = metadata->format_version == 1;
    return format;
}
