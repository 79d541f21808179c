/* Finds and describes the regressions between the LLVM releases of a run. */
#include "report/releases.h"

#include "report/analysis.h"
#include "report/changes.h"
#include "report/release_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_NAMED_WORKLOADS = 4;
constexpr size_t MAX_NAMED_REMAINING_WORKLOADS = 12;

/* The thresholds of is_clearly_slower. */
constexpr double MIN_RATIO = 1.5;
constexpr double MIN_RATIO_WITH_FEW_SAMPLES = 4;
constexpr double MIN_SAMPLE_COUNT = 3;
constexpr double MIN_DIFFERENCE_NS = 1e6;

/* One workload on which one engine is clearly slower than another. */
struct slowdown {
    const struct measurement *slow_row, *fast_row;
    struct estimate ratio; /* `low` is always set; `median` is NaN after a timeout */
};

struct slowdowns {
    struct slowdown *items;
    size_t count, capacity;
};

/* The results of comparing each engine with its baseline engine. */
struct step_summary {
    struct slowdowns regressions;
    struct slowdowns worst_regressions; /* the largest regression of each engine that has one */
    bool has_comparable_step;
};

/* The state of a regression in the newest stock release. */
enum outcome_kind : unsigned { OUTCOME_NONE, OUTCOME_FIXED, OUTCOME_REMAINS, OUTCOME_UNCLEAR };

struct regression_outcome {
    enum outcome_kind kind;
    const char *release; /* the release that fixed the regression, or else the newest release */
};

/* After a timeout, `value.low` is the time limit and `value.high` is NaN, so such a row can be
 * slower than another row but never faster. */
bool is_clearly_slower(const struct measurement *row, const struct measurement *base_row) {
    if (!row || !base_row)
        return false;
    if (row->key.metric == METRIC_INSTRUCTIONS)
        return row->value.median >= MIN_RATIO * base_row->value.median;
    const bool has_few_samples = base_row->sample_count < MIN_SAMPLE_COUNT ||
                                 (row->status == STATUS_OK && row->sample_count < MIN_SAMPLE_COUNT);
    const double min_ratio = has_few_samples ? MIN_RATIO_WITH_FEW_SAMPLES : MIN_RATIO;
    return row->value.low >= min_ratio * base_row->value.high &&
           row->value.low >= base_row->value.high + MIN_DIFFERENCE_NS;
}

/* Returns "orc:22" for "orc:22+ours", or null if `results` has no such engine. */
static const char *find_stock_variant(const struct results *results, const char *engine_name) {
    const char *suffix = strrchr(engine_name, '+');
    if (!suffix)
        return nullptr;
    const char *stock_name = arena_format("%.*s", (int)(suffix - engine_name), engine_name);
    FOR_EACH (row, results->measurements)
        if (strings_equal(row->key.engine, stock_name))
            return stock_name;
    return nullptr;
}

/* Among releases, ROLE_REFERENCE marks those with waitgraph inside. */
const char *find_baseline_engine(const struct results *results, const char *engine_name) {
    struct strings earlier_engines = {};
    const char *baseline_name = nullptr;
    FOR_EACH (row, results->measurements) {
        if (strings_equal(row->key.engine, engine_name)) {
            if (row->role == ROLE_REFERENCE)
                baseline_name = find_stock_variant(results, engine_name);
            break;
        }
        if (row->role != ROLE_REFERENCE && !strings_contain(&earlier_engines, row->key.engine)) {
            strings_add(&earlier_engines, "%s", row->key.engine);
            baseline_name = row->key.engine;
        }
    }
    strings_free(&earlier_engines);
    return baseline_name;
}

static void add_slowdown_if_clear(struct slowdowns *slowdowns, const struct measurement *slow_row,
                                  const struct measurement *fast_row) {
    if (!slow_row || !fast_row || !is_clearly_slower(slow_row, fast_row))
        return;
    const double ratio = get_value_or_bound(slow_row->value) / fast_row->value.median;
    const double median = slow_row->status == STATUS_OK ? ratio : (double)NAN;
    LIST_ADD(*slowdowns, (struct slowdown){slow_row, fast_row, {median, ratio, NAN}});
}

static int compare_slowdowns_descending(const void *a, const void *b) {
    const double ratio_a = ((const struct slowdown *)a)->ratio.low;
    const double ratio_b = ((const struct slowdown *)b)->ratio.low;
    if (ratio_a > ratio_b)
        return -1;
    return ratio_a < ratio_b ? 1 : 0;
}

static void sort_slowdowns(struct slowdowns *slowdowns) {
    if (slowdowns->count > 1)
        qsort(slowdowns->items, slowdowns->count, sizeof *slowdowns->items,
              compare_slowdowns_descending);
}

/* Names the first `max_named_count` workloads, and counts the others. */
static const char *format_slowdown_list(const struct slowdowns *slowdowns, size_t max_named_count) {
    struct strings entries = {};
    FOR_EACH (slowdown, *slowdowns)
        if (entries.count < max_named_count)
            strings_add(&entries, "%s (%s%.*f×)",
                        get_workload_label(&slowdown->slow_row->key.workload),
                        get_bound_sign(slowdown->ratio), slowdown->ratio.low < 10 ? 1 : 0,
                        slowdown->ratio.low);
    if (slowdowns->count > max_named_count)
        strings_add(&entries, "%zu more", slowdowns->count - max_named_count);
    const char *text = join_words((const char *const *)entries.items, entries.count, " and ");
    strings_free(&entries);
    return text;
}

/* Returns text such as "5 workloads: chain/2000 (40×), ... and 1 more". */
static const char *format_slowdowns(const struct slowdowns *slowdowns, size_t max_named_count) {
    return arena_format("%zu workload%s: %s", slowdowns->count, get_plural_suffix(slowdowns->count),
                        format_slowdown_list(slowdowns, max_named_count));
}

static struct table create_slowdown_table(void) {
    return table_create("release,against,workload,before,after,change,outcome,status");
}

static void add_slowdown_row(struct table *table, const struct slowdown *slowdown) {
    const struct measurement *slow_row = slowdown->slow_row;
    table_add_row(table);
    table_set(table, "release", "%s", slow_row->key.engine);
    table_set(table, "workload", "%s", get_workload_label(&slow_row->key.workload));
    table_set_link(table, get_workload_label(&slow_row->key.workload));
    table_set(table, "against", "%s", slowdown->fast_row->key.engine);
    table_set(table, "before", "%s", format_cost(slowdown->fast_row));
    table_set(table, "after", "%s", format_cost(slow_row));
    table_set(table, "change", "%s", format_change(slowdown->ratio, METRIC_TIME));
    if (slow_row->status != STATUS_OK)
        table_set(table, "status", "%s", status_names[slow_row->status]);
}

/* Whether both rows have a cost, and at most one of the costs is only a lower bound. */
static bool are_comparable(const struct measurement *a, const struct measurement *b) {
    return *format_cost(a) && *format_cost(b) && (a->status == STATUS_OK || b->status == STATUS_OK);
}

/* Describes how `engine_name` differs from `baseline_name`, and adds the result to `summary`. */
static void describe_step(struct document *document, const struct release_matrix *matrix,
                          const char *engine_name, const char *baseline_name,
                          struct step_summary *summary) {
    struct slowdowns regressions = {}, improvements = {};
    bool is_comparable = false;
    FOR_EACH (workload, matrix->workloads) {
        const struct measurement *row = release_matrix_find(matrix, workload, engine_name);
        const struct measurement *base_row = release_matrix_find(matrix, workload, baseline_name);
        add_slowdown_if_clear(&regressions, row, base_row);
        add_slowdown_if_clear(&improvements, base_row, row);
        if (are_comparable(row, base_row))
            is_comparable = true;
    }
    sort_slowdowns(&regressions);
    sort_slowdowns(&improvements);

    if (!is_comparable)
        append_format(&document->details, "\n%s could not be compared with %s on any workload.",
                      engine_name, baseline_name);
    else if (regressions.count > 0)
        append_format(&document->details, "\n%s is slower than %s on %s.", engine_name,
                      baseline_name, format_slowdowns(&regressions, MAX_NAMED_WORKLOADS));
    else
        append_format(&document->details, "\n%s is nowhere clearly slower than %s.", engine_name,
                      baseline_name);
    if (improvements.count > 0)
        append_format(&document->details, " It is faster on %s.",
                      format_slowdowns(&improvements, MAX_NAMED_WORKLOADS));

    if (is_comparable)
        summary->has_comparable_step = true;
    if (regressions.count > 0)
        LIST_ADD(summary->worst_regressions, regressions.items[0]);
    FOR_EACH (regression, regressions)
        LIST_ADD(summary->regressions, *regression);
    free(regressions.items);
    free(improvements.items);
}

static const char *format_verdict(const struct step_summary *summary) {
    if (!summary->has_comparable_step)
        return "No release could be compared with the one before it. ";
    if (summary->worst_regressions.count == 0)
        return "No release was found to be clearly slower than the one before it. ";
    struct strings engine_names = {};
    const struct slowdown *worst_regression = summary->worst_regressions.items;
    FOR_EACH (regression, summary->worst_regressions) {
        strings_add(&engine_names, "%s", regression->slow_row->key.engine);
        if (regression->ratio.low > worst_regression->ratio.low)
            worst_regression = regression;
    }
    const struct result_key *key = &worst_regression->slow_row->key;
    const char *text = arena_format(
        "%s made some workloads slower. At worst, from %s to %s, %s %s. ",
        join_words((const char *const *)engine_names.items, engine_names.count, " and "),
        worst_regression->fast_row->key.engine, key->engine, get_workload_label(&key->workload),
        describe_ratio(worst_regression->ratio, key->metric));
    strings_free(&engine_names);
    return text;
}

static const char *get_newest_stock_engine(const struct release_matrix *matrix) {
    return matrix->stock_engines.items[matrix->stock_engines.count - 1];
}

/* A regression is fixed only if the median returns to within MAX_FIXED_RATIO of its earlier value.
 * It is not sufficient that is_clearly_slower returns false, since noise alone can move a ratio
 * of 1.6 below its threshold of 1.5. */
static struct regression_outcome find_outcome(const struct release_matrix *matrix,
                                              const struct slowdown *regression) {
    constexpr double MAX_FIXED_RATIO = 1.25;
    const struct strings *stock_engines = &matrix->stock_engines;
    const struct result_key *key = &regression->slow_row->key;
    const char *newest_engine = get_newest_stock_engine(matrix);
    if (regression->slow_row->role == ROLE_REFERENCE || strings_equal(key->engine, newest_engine))
        return (struct regression_outcome){OUTCOME_NONE, ""};

    const double max_fixed_cost = MAX_FIXED_RATIO * regression->fast_row->value.median;
    const char *fixing_engine = nullptr;
    for (size_t i = stock_engines->count - 1; !strings_equal(stock_engines->items[i], key->engine);
         i--) {
        const struct measurement *row =
            release_matrix_find(matrix, &key->workload, stock_engines->items[i]);
        if (!row || !(row->value.median <= max_fixed_cost))
            break;
        fixing_engine = stock_engines->items[i];
    }
    if (fixing_engine)
        return (struct regression_outcome){OUTCOME_FIXED, fixing_engine};
    const bool is_still_slower = is_clearly_slower(
        release_matrix_find(matrix, &key->workload, newest_engine), regression->fast_row);
    return (struct regression_outcome){is_still_slower ? OUTCOME_REMAINS : OUTCOME_UNCLEAR,
                                       newest_engine};
}

/* Returns a table of `regressions`, with an outcome for each that precedes the newest stock
 * release, and appends the number of fixed regressions to `document->cause`. */
static struct table describe_regressions(struct document *document,
                                         const struct release_matrix *matrix,
                                         const struct slowdowns *regressions) {
    static const char *const outcome_names[] = {
        [OUTCOME_FIXED] = "fixed", [OUTCOME_REMAINS] = "remains", [OUTCOME_UNCLEAR] = "unclear"};
    struct table table = create_slowdown_table();
    struct slowdowns fixed_regressions = {};
    size_t outcome_count = 0;
    FOR_EACH (regression, *regressions) {
        const struct regression_outcome outcome = find_outcome(matrix, regression);
        add_slowdown_row(&table, regression);
        if (outcome.kind == OUTCOME_NONE)
            continue;
        outcome_count++;
        table_set(&table, "outcome", "%s in %s", outcome_names[outcome.kind], outcome.release);
        if (outcome.kind == OUTCOME_FIXED)
            LIST_ADD(fixed_regressions, *regression);
    }
    sort_slowdowns(&fixed_regressions);
    if (outcome_count > 0)
        append_format(&document->cause, "%s%s has fixed %zu of %zu earlier regression%s%s%s.",
                      *document->cause ? "\n" : "", get_newest_stock_engine(matrix),
                      fixed_regressions.count, outcome_count, get_plural_suffix(outcome_count),
                      fixed_regressions.count ? ": " : "",
                      format_slowdown_list(&fixed_regressions, MAX_NAMED_WORKLOADS));
    free(fixed_regressions.items);
    return table;
}

/* Returns a table of the workloads on which the newest stock release is clearly slower than an
 * earlier release, and lists them in `document->cause`. With only two stock releases the table is
 * empty, because it would duplicate the table of regressions. */
static struct table describe_remaining_regressions(struct document *document,
                                                   const struct release_matrix *matrix) {
    const struct strings *stock_engines = &matrix->stock_engines;
    struct table table = create_slowdown_table();
    if (stock_engines->count <= 2)
        return table;
    const char *newest_engine = get_newest_stock_engine(matrix);
    struct slowdowns regressions = {};
    FOR_EACH (workload, matrix->workloads) {
        const struct measurement *newest_row = release_matrix_find(matrix, workload, newest_engine);
        const struct measurement *fastest_row = nullptr;
        for (size_t i = 0; i + 1 < stock_engines->count; i++) {
            const struct measurement *row =
                release_matrix_find(matrix, workload, stock_engines->items[i]);
            if (is_clearly_slower(newest_row, row) &&
                (!fastest_row || row->value.median < fastest_row->value.median))
                fastest_row = row;
        }
        add_slowdown_if_clear(&regressions, newest_row, fastest_row);
    }
    sort_slowdowns(&regressions);
    if (regressions.count > 0)
        append_format(&document->cause, "%sIn all, %s is slower than some earlier release on %s.",
                      *document->cause ? "\n" : "", newest_engine,
                      format_slowdowns(&regressions, MAX_NAMED_REMAINING_WORKLOADS));
    FOR_EACH (regression, regressions)
        add_slowdown_row(&table, regression);
    free(regressions.items);
    return table;
}

static void add_cost_sections(struct document *document, const struct release_matrix *matrix) {
    add_section(document, "Geometric means",
                arena_format("Each release's cost divided by that of %s, over the workloads that "
                             "all of them could run.",
                             get_reference_engine(matrix->results)),
                create_release_mean_table(matrix));
    const char *caption =
        matrix->results->metadata.metric == METRIC_TIME
            ? "Time inside ORC's calls that emit and fail, in the first replay of a process; each "
              "is a median. A > marks a replay that ran out of time."
            : "Instructions inside ORC's calls that emit and fail.";
    add_section(document, "Each workload", caption, create_release_cost_table(matrix))->level =
        LEVEL_DETAIL;
}

static void add_regression_sections(struct document *document, const struct release_matrix *matrix,
                                    const struct slowdowns *regressions) {
    add_section(document, "Slower in the newest release",
                "Each workload on which the newest release is clearly slower than an earlier "
                "one, against the fastest such release.",
                describe_remaining_regressions(document, matrix));
    const char *criterion =
        matrix->results->metadata.metric == METRIC_TIME
            ? "A workload counts as slower only if the whole interval of its time is at least 1.5 "
              "times the other's, and 1 ms more. For a smaller change, use `wgbench compare` on "
              "the two releases."
            : "A workload counts as slower from 1.5 times the instructions.";
    const char *caption =
        arena_format("%s A regression is fixed once the median is back within 1.25 times the one "
                     "before, and unclear if it is neither fixed nor still clearly slower.",
                     criterion);
    const struct table table = describe_regressions(document, matrix, regressions);
    add_section(document, "What became slower", caption, table)->max_summary_rows = 12;
}

const char *describe_releases(struct document *document, const struct results *results) {
    struct release_matrix matrix = release_matrix_create(results);
    struct step_summary summary = {};
    document->title = "ORC in each release of LLVM";
    FOR_EACH (engine_name, matrix.engines) {
        const char *baseline_name = find_baseline_engine(results, *engine_name);
        if (baseline_name)
            describe_step(document, &matrix, *engine_name, baseline_name, &summary);
    }
    add_cost_sections(document, &matrix);
    add_regression_sections(document, &matrix, &summary.regressions);
    add_section(document, "Growth",
                "How cost grows with size: an exponent of 1 is linear, and 2 is quadratic.",
                create_release_exponent_table(&matrix))
        ->level = LEVEL_DETAIL;
    add_section(document, "Not measured", "What a release did not finish, and why.",
                create_release_status_table(&matrix))
        ->level = LEVEL_DETAIL;
    document->shows_regression = summary.worst_regressions.count > 0;
    const char *verdict = format_verdict(&summary);
    free(summary.regressions.items);
    free(summary.worst_regressions.items);
    release_matrix_free(&matrix);
    return verdict;
}
