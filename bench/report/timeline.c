/* Builds the document for a timeline. */
#include "report/timeline.h"

#include "report/changes.h"
#include "timeline/recovery.h"
#include "timeline/trend.h"

#include <math.h>

constexpr size_t MAX_NAMED_COMMITS = 3;
constexpr size_t MAX_SUMMARY_ROWS = 10;

/* The steps of one commit, with its most significant regression and improvement. */
struct commit_steps {
    size_t verdict_counts[VERDICT_COUNT];
    struct change_row regression, improvement; /* `comparison` is null if there is none */
};

/* Ranks failures and leaks first, then changes in time or memory, then changes in instructions.
 * Within the last two classes, the ratio that is furthest from 1 ranks first. */
static bool is_more_significant(const struct change *a, const struct change *b) {
    if (a->verdict <= VERDICT_LEAKS || b->verdict <= VERDICT_LEAKS)
        return is_worse(a, b);
    const bool a_counts_instructions = a->metric == METRIC_INSTRUCTIONS;
    const bool b_counts_instructions = b->metric == METRIC_INSTRUCTIONS;
    if (a_counts_instructions != b_counts_instructions)
        return b_counts_instructions;
    return fabs(log(get_value_or_bound(a->ratio))) > fabs(log(get_value_or_bound(b->ratio)));
}

static struct commit_steps collect_commit_steps(const struct timeline_entry *entry) {
    struct commit_steps steps = {};
    FOR_EACH (comparison, entry->comparisons) {
        FOR_EACH_CHANGE (change, comparison) {
            if (change->step.verdict == VERDICT_NONE)
                continue;
            const struct change_row step_row = make_step_row(comparison, change);
            steps.verdict_counts[step_row.change.verdict]++;
            struct change_row *top_row =
                is_improvement(step_row.change.verdict) ? &steps.improvement : &steps.regression;
            if (!top_row->comparison || is_more_significant(&step_row.change, &top_row->change))
                *top_row = step_row;
        }
    }
    return steps;
}

static const char *format_verdict_counts(const struct commit_steps *steps) {
    const char *text = "";
    for (enum verdict verdict = VERDICT_WRONG; verdict < VERDICT_COUNT; verdict++)
        if (steps->verdict_counts[verdict] > 0)
            text = arena_format("%s%s%zu %s", text, *text ? ", " : "",
                                steps->verdict_counts[verdict], verdict_names[verdict]);
    return text;
}

static const struct change_row *get_main_step(const struct commit_steps *steps) {
    return steps->regression.comparison ? &steps->regression : &steps->improvement;
}

static const char *describe_commit_steps(const struct commit_steps *steps) {
    if (steps->regression.comparison && steps->improvement.comparison)
        return arena_format("%s, but %s", describe_change(&steps->regression),
                            describe_change(&steps->improvement));
    return describe_change(get_main_step(steps));
}

static void add_commit_row(struct table *table, const struct timeline_entry *entry) {
    table_add_row(table);
    table_set_number(table, "#", 0, entry->commit_number);
    table_set(table, "commit", "%.10s", entry->commit);
    table_set(table, "subject", "%s", entry->subject);
}

static void add_steps_section(struct document *document, const struct results *results) {
    struct table table = table_create("#,commit,subject,step,measures that changed,largest change");
    for (size_t i = results->timeline_entries.count; i-- > 0;) {
        const struct timeline_entry *entry = &results->timeline_entries.items[i];
        const struct commit_steps steps = collect_commit_steps(entry);
        const struct change_row *main_step = get_main_step(&steps);
        if (!main_step->comparison)
            continue;
        const char *caveat = main_step->change.step.caveat;
        add_commit_row(&table, entry);
        table_set(&table, "step", "%s", verdict_names[main_step->change.verdict]);
        table_set(&table, "measures that changed", "%s", format_verdict_counts(&steps));
        table_set(&table, "largest change", "%s%s%s", describe_commit_steps(&steps),
                  *caveat ? "; the cause is this commit " : "", caveat);
    }
    add_section(document, "Steps",
                "Newest first. A step is a commit's own change, measured against the last commit "
                "before it that could be measured. The largest change is in instructions only if "
                "time and memory show none.",
                table)
        ->max_summary_rows = MAX_SUMMARY_ROWS;
}

static const char *format_recovery(const struct recovery *recovery) {
    const struct timeline_entry *fixing_entry = recovery->improving_entry;
    if (!fixing_entry)
        return "";
    if (recovery->is_complete)
        return arena_format(" Fixed by %.10s (%s).", fixing_entry->commit, fixing_entry->subject);
    return arena_format(" Partly fixed by %.10s (%s); still, %s.", fixing_entry->commit,
                        fixing_entry->subject, describe_change(&recovery->worst_remaining));
}

/* Returns the entry whose main regression has the largest ratio, or null. */
static const struct timeline_entry *find_worst_entry(const struct results *results) {
    const struct timeline_entry *worst_entry = nullptr;
    double max_ratio = 1;
    FOR_EACH (entry, results->timeline_entries) {
        const struct change_row regression = collect_commit_steps(entry).regression;
        const double ratio = get_value_or_bound(regression.change.ratio);
        if (regression.comparison && is_regression(regression.change.verdict) &&
            ratio > max_ratio) {
            max_ratio = ratio;
            worst_entry = entry;
        }
    }
    return worst_entry;
}

struct commit_counts {
    size_t regression_count, fixed_count, improvement_count;
};

/* Lists in `document->cause` the newest MAX_NAMED_COMMITS commits with a regression, and the commit
 * with the largest regression. */
static struct commit_counts list_regressions(struct document *document,
                                             const struct results *results) {
    const struct timeline_entry *worst_entry = find_worst_entry(results);
    struct commit_counts counts = {};
    size_t named_count = 0;
    for (size_t i = results->timeline_entries.count; i-- > 0;) {
        const struct timeline_entry *entry = &results->timeline_entries.items[i];
        const struct commit_steps steps = collect_commit_steps(entry);
        if (steps.improvement.comparison && !steps.regression.comparison)
            counts.improvement_count++;
        if (!steps.regression.comparison || !is_regression(steps.regression.change.verdict))
            continue;
        const struct recovery recovery = find_recovery(results, i);
        counts.regression_count++;
        if (recovery.is_complete)
            counts.fixed_count++;
        if (counts.regression_count > MAX_NAMED_COMMITS && entry != worst_entry)
            continue;
        const char *caveat = steps.regression.change.step.caveat;
        append_format(&document->cause, "%s%.10s (%s)%s%s: %s.%s", named_count ? "\n" : "",
                      entry->commit, entry->subject, *caveat ? ", " : "", caveat,
                      describe_commit_steps(&steps), format_recovery(&recovery));
        named_count++;
    }
    if (counts.regression_count > named_count)
        append_format(&document->cause,
                      "\nThese are the latest and the largest; the table of steps has the rest.");
    return counts;
}

static void describe_steps(struct document *document, const struct results *results) {
    const struct commit_counts counts = list_regressions(document, results);
    if (counts.regression_count > 0) {
        append_format(&document->verdict, "%s%zu commit%s made it worse",
                      has_suffix(document->verdict, ".") ? " " : "", counts.regression_count,
                      get_plural_suffix(counts.regression_count));
        if (counts.fixed_count > 0)
            append_format(&document->verdict, "; %zu of them %s been fixed", counts.fixed_count,
                          counts.fixed_count > 1 ? "have" : "has");
        append_format(&document->verdict, ".");
    } else if (results->kind->evaluate(results) == EXIT_SUCCESS &&
               results->timeline_entries.count > 1) {
        append_format(&document->verdict, "No single commit was found to make it worse.");
    }
    if (counts.improvement_count > 0)
        append_format(&document->verdict, " %zu commit%s made it better.", counts.improvement_count,
                      get_plural_suffix(counts.improvement_count));
    document->shows_regression = counts.regression_count > counts.fixed_count;
}

/* Returns the changed conditions of `entry`, followed by its first failure if it has one. */
static const char *format_commit_note(const struct timeline_entry *entry) {
    FOR_EACH (comparison, entry->comparisons) {
        const struct change *change = &comparison->phases[PHASE_WARM];
        /* A timeline stores VERDICT_KILLED only for a failed instruction count. */
        const bool is_uncounted = change->verdict == VERDICT_KILLED;
        if (!is_engine_failure(change->verdict) && !is_uncounted && *comparison->workload.name)
            continue;
        const char *failure_name = is_uncounted ? "not counted" : verdict_names[change->verdict];
        return arena_format("%s%s%s", entry->changed_conditions,
                            *entry->changed_conditions ? "; " : "",
                            format_failure(failure_name, change->note));
    }
    return entry->changed_conditions;
}

static void add_commits_section(struct document *document, const struct results *results) {
    struct table table =
        table_create("#,commit,subject,time,interval,cold time,instructions,memory,note");
    for (size_t i = results->timeline_entries.count; i-- > 0;) {
        const struct timeline_entry *entry = &results->timeline_entries.items[i];
        add_commit_row(&table, entry);
        for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
            table_set(&table, measure_names[measure], "%s",
                      format_ratio(entry->means[measure].median, measure_metrics[measure]));
        table_set(&table, "interval", "%s",
                  format_interval(entry->means[MEASURE_TIME], METRIC_TIME));
        table_set(&table, "note", "%s", format_commit_note(entry));
    }
    add_section(document, "Commits",
                "Newest first. Each value is the suite's geometric mean against the start of the "
                "timeline.",
                table)
        ->max_summary_rows = MAX_SUMMARY_ROWS;
}

/* Returns the regression of `entry` with the highest level, with that level as its ratio. The
 * row's `comparison` is null if there is none. */
static struct change_row find_worst_level(const struct timeline_entry *entry,
                                          bool includes_instructions) {
    struct change_row worst_row = {.change.ratio.median = 1};
    FOR_EACH (comparison, entry->comparisons) {
        FOR_EACH_CHANGE (change, comparison) {
            if (is_regression(change->verdict) && change->level.low > 1 &&
                change->level.median > worst_row.change.ratio.median &&
                (change->metric != METRIC_INSTRUCTIONS || includes_instructions)) {
                worst_row = (struct change_row){comparison, *change};
                worst_row.change.ratio = change->level;
            }
        }
    }
    return worst_row;
}

/* Compares the latest measured commit with the origin commit. This shows the sum of regressions
 * that were each too small to be a step. */
static void describe_cumulative_change(struct document *document, const struct results *results) {
    const enum measure measure =
        results->metadata.metric == METRIC_TIME ? MEASURE_TIME : MEASURE_INSTRUCTIONS;
    const struct timeline_entry *latest_entry =
        &results->timeline_entries.items[results->timeline_entries.count - 1];
    while (latest_entry > results->timeline_entries.items &&
           isnan(latest_entry->means[measure].median))
        latest_entry--;
    FOR_EACH (entry, results->timeline_entries)
        if (entry->has_new_origin &&
            strings_equal(entry->origin_commit, latest_entry->origin_commit))
            append_format(&document->details,
                          "\nThe line starts again at %.10s, because no commit before it could be "
                          "measured now. How that commit compares with them is not known.",
                          entry->commit);

    const struct estimate mean = latest_entry->means[measure];
    if (isnan(mean.median) || strings_equal(latest_entry->commit, latest_entry->origin_commit))
        return;
    const char *interval = format_interval(mean, measure_metrics[measure]);
    append_format(&document->details, "\nAgainst %.10s, the suite at %.10s %s in geometric mean%s.",
                  latest_entry->origin_commit, latest_entry->commit,
                  describe_ratio(mean, measure_metrics[measure]),
                  *interval ? arena_format(" (%s)", interval) : "");
    const struct change_row worst_row =
        find_worst_level(latest_entry, measure == MEASURE_INSTRUCTIONS);
    if (worst_row.comparison)
        append_format(&document->details, " At worst, %s.", describe_change(&worst_row));
}

struct build_failures {
    size_t commit_count;
    const char *commit_list; /* the newest MAX_NAMED_COMMITS, each with a leading space */
};

static struct build_failures find_build_failures(const struct results *results) {
    struct build_failures failures = {.commit_list = ""};
    for (size_t i = results->timeline_entries.count; i-- > 0;) {
        const struct timeline_entry *entry = &results->timeline_entries.items[i];
        FOR_EACH (comparison, entry->comparisons) {
            if (comparison->phases[PHASE_WARM].verdict != VERDICT_DOES_NOT_BUILD)
                continue;
            if (failures.commit_count < MAX_NAMED_COMMITS)
                failures.commit_list =
                    arena_format("%s%s %.10s (%s)", failures.commit_list,
                                 failures.commit_count ? "," : "", entry->commit, entry->subject);
            failures.commit_count++;
        }
    }
    return failures;
}

void describe_timeline(struct document *document, const struct results *results) {
    const size_t commit_count = results->timeline_entries.count;
    const struct build_failures build_failures = find_build_failures(results);
    document->title = arena_format("Timeline of %s", results->metadata.engine);
    append_format(&document->details, "\nThe timeline has %zu commit%s", commit_count,
                  get_plural_suffix(commit_count));
    if (build_failures.commit_count > 0)
        append_format(&document->details, ", of which %zu did not build",
                      build_failures.commit_count);
    if (!isnan(results->metadata.added_commit_count))
        append_format(&document->details, "; the last update added %.0f",
                      results->metadata.added_commit_count);
    append_format(&document->details, ".");

    if (results->kind->evaluate(results) != EXIT_SUCCESS)
        append_format(&document->verdict, "Nothing could be compared.");
    else if (commit_count < 2)
        append_format(&document->verdict, "There is no earlier commit to compare with yet.");
    if (commit_count == 0)
        return;

    describe_cumulative_change(document, results);
    describe_steps(document, results);
    if (build_failures.commit_count > 0)
        append_format(&document->cause, "%sDid not build:%s%s.", *document->cause ? "\n" : "",
                      build_failures.commit_list,
                      build_failures.commit_count > MAX_NAMED_COMMITS ? ", and earlier ones" : "");
    add_steps_section(document, results);
    add_commits_section(document, results);
}
