/* Writes a timeline's charts as inline SVG. They do not use gnuplot, because a page has hundreds
 * of charts and each must scale to the width of its container. The paths are stretched, so the
 * labels are HTML outside the SVG. */
#include "report/change_table.h"
#include "report/changes.h"
#include "report/timeline.h"
#include "timeline/trend.h"

#include <math.h>
#include <stdlib.h>

/* In SVG units. Commit number n is at x = n. */
constexpr int CHART_HEIGHT = 200;

constexpr size_t MAX_BAND_RECTANGLES = 100;
constexpr size_t MAX_LISTED_STEPS = 10;

struct chart {
    FILE *file;
    const struct results *timeline;
    const struct trend_point *points;
    size_t point_count;
    double min_level, max_level; /* the range of the logarithmic y axis */
    bool has_mark_tooltips;
};

/* In drawing order, so later kinds are drawn on top. */
enum mark_kind : unsigned {
    MARK_NEW_CONDITIONS,
    MARK_BUILD_FAILURE,
    MARK_IMPROVEMENT,
    MARK_REGRESSION,
    MARK_ENGINE_FAILURE,
    MARK_NONE
};

static long compute_y_coordinate(const struct chart *chart, double level) {
    const double fraction =
        log(chart->max_level / level) / log(chart->max_level / chart->min_level);
    return lround(fmin(fmax(fraction, 0), 1) * (double)CHART_HEIGHT);
}

static bool has_level(const struct chart *chart, size_t commit_index) {
    return chart->points[commit_index].level.median > 0;
}

/* Each rectangle covers the confidence intervals of consecutive commits. */
static void write_interval_band(const struct chart *chart) {
    const size_t width = (chart->point_count + MAX_BAND_RECTANGLES - 1) / MAX_BAND_RECTANGLES;
    fputs("<path class=\"band\" d=\"", chart->file);
    for (size_t first_index = 0; first_index < chart->point_count; first_index += width) {
        double min_level = INFINITY, max_level = 0;
        for (size_t i = first_index; i < first_index + width && i < chart->point_count; i++) {
            min_level = fmin(min_level, chart->points[i].level.low);
            max_level = fmax(max_level, chart->points[i].level.high);
        }
        if (min_level < max_level)
            fprintf(chart->file, "M%zu.5 %ldh%zuV%ldh-%zu", first_index,
                    compute_y_coordinate(chart, max_level), width,
                    compute_y_coordinate(chart, min_level), width);
    }
    fputs("\"/>", chart->file);
}

/* Uses relative coordinates, which keep the page small. */
static void write_trend_line(const struct chart *chart) {
    bool is_in_segment = false;
    size_t previous_index = 0;
    long previous_y = 0;
    fputs("<path class=\"line\" d=\"", chart->file);
    for (size_t i = 0; i < chart->point_count; i++) {
        if (chart->points[i].starts_segment)
            is_in_segment = false;
        if (!has_level(chart, i))
            continue;
        const long y = compute_y_coordinate(chart, chart->points[i].level.median);
        if (is_in_segment)
            fprintf(chart->file, " %zu% ld", i - previous_index, y - previous_y);
        else
            fprintf(chart->file, "M%zu %ldl0 0", i + 1, y);
        is_in_segment = true;
        previous_index = i;
        previous_y = y;
    }
    fputs("\"/>", chart->file);
}

/* Returns the level at `commit_index` minus the previous measured level, or NaN. */
static double compute_level_delta(const struct chart *chart, size_t commit_index) {
    for (size_t i = commit_index; i-- > 0;)
        if (!isnan(chart->points[i].level.median))
            return chart->points[commit_index].level.median - chart->points[i].level.median;
    return NAN;
}

/* A point can aggregate several workloads and phases. A regression in one of them is not marked if
 * the line falls at that point, and an improvement is not marked if the line rises. */
static enum mark_kind get_mark_kind(const struct chart *chart, size_t commit_index) {
    const struct timeline_entry *entry = &chart->timeline->timeline_entries.items[commit_index];
    const struct trend_point *point = &chart->points[commit_index];
    const struct comparison *first_comparison = entry->comparisons.items;
    enum verdict commit_verdict = VERDICT_NONE;
    if (first_comparison && !*first_comparison->workload.name)
        commit_verdict = first_comparison->phases[PHASE_WARM].verdict;

    if (is_engine_failure(commit_verdict) || point->has_failure)
        return MARK_ENGINE_FAILURE;
    if (point->has_regression && !(compute_level_delta(chart, commit_index) < 0))
        return MARK_REGRESSION;
    if (point->has_improvement && !(compute_level_delta(chart, commit_index) > 0))
        return MARK_IMPROVEMENT;
    if (commit_verdict == VERDICT_DOES_NOT_BUILD)
        return MARK_BUILD_FAILURE;
    if (*entry->changed_conditions || point->starts_segment)
        return MARK_NEW_CONDITIONS;
    return MARK_NONE;
}

/* Most marks are short vertical lines at the top edge, so that they do not hide the trend line.
 * Without tooltips, all marks of `kind` share one path element. */
static void write_marks(const struct chart *chart, enum mark_kind kind) {
    static const char *const class_names[MARK_NONE] = {[MARK_NEW_CONDITIONS] = "other",
                                                       [MARK_BUILD_FAILURE] = "broken",
                                                       [MARK_IMPROVEMENT] = "better",
                                                       [MARK_REGRESSION] = "worse",
                                                       [MARK_ENGINE_FAILURE] = "fault"};
    const int mark_height = CHART_HEIGHT / (kind == MARK_NEW_CONDITIONS ? 1 : 6);
    bool is_path_open = false;
    for (size_t i = 0; i < chart->point_count; i++) {
        if (get_mark_kind(chart, i) != kind)
            continue;
        if (!is_path_open)
            fprintf(chart->file, "<path class=\"mark %s\" d=\"", class_names[kind]);
        fprintf(chart->file, "M%zu 0v%d", i + 1, mark_height);
        if (chart->has_mark_tooltips) {
            const struct timeline_entry *entry = &chart->timeline->timeline_entries.items[i];
            fputs("\">", chart->file);
            write_html_element(chart->file, "title", nullptr,
                               arena_format("%.10s %s", entry->commit, entry->subject));
            fputs("</path>", chart->file);
        } else {
            is_path_open = true;
        }
    }
    if (is_path_open)
        fputs("\"/>", chart->file);
}

/* The range includes 1 and all levels. Noisier measures get a larger minimum margin. */
static void set_axis_range(struct chart *chart, enum measure measure) {
    static const double min_margins[MEASURE_COUNT] = {[MEASURE_TIME] = 1.04,
                                                      [MEASURE_COLD] = 1.1,
                                                      [MEASURE_INSTRUCTIONS] = 1.003,
                                                      [MEASURE_MEMORY] = 1.003};
    double min_level = 1, max_level = 1;
    for (size_t i = 0; i < chart->point_count; i++) {
        if (!has_level(chart, i))
            continue;
        min_level = fmin(min_level, chart->points[i].level.median);
        max_level = fmax(max_level, chart->points[i].level.median);
    }
    const double margin = pow(max_level / min_level, 0.25) * min_margins[measure];
    chart->min_level = min_level / margin;
    chart->max_level = max_level * margin;
}

/* Writes nothing if no point has a level. */
static void write_chart(struct chart chart, enum measure measure) {
    const enum metric metric = measure_metrics[measure];
    size_t latest_commit_number = chart.point_count;
    while (latest_commit_number > 0 && !has_level(&chart, latest_commit_number - 1))
        latest_commit_number--;
    if (latest_commit_number == 0)
        return;
    const double latest_level = chart.points[latest_commit_number - 1].level.median;
    const char *latest_label = latest_commit_number == chart.point_count
                                   ? "now"
                                   : arena_format("last measured at #%zu:", latest_commit_number);
    set_axis_range(&chart, measure);

    /* page.js shows the entry of data-levels for the selected commit. */
    fputs("<figure data-levels=\"", chart.file);
    for (size_t i = 0; i < chart.point_count; i++)
        fprintf(chart.file, "%s ", format_ratio(chart.points[i].level.median, metric));
    fprintf(chart.file,
            "\"><figcaption><strong>%s</strong> %s %s</figcaption>"
            "<div class=\"scale\"><span>%s</span><span>%s</span></div>"
            "<svg viewBox=\"0.5 0 %zu %d\" preserveAspectRatio=\"none\" role=\"img\" "
            "aria-label=\"%s by commit\">",
            measure_names[measure], latest_label, format_ratio(latest_level, metric),
            format_ratio(chart.max_level, METRIC_TIME), format_ratio(chart.min_level, METRIC_TIME),
            chart.point_count, CHART_HEIGHT, measure_names[measure]);
    if (metric == METRIC_TIME)
        write_interval_band(&chart);
    fprintf(chart.file, "<path class=\"one\" d=\"M0 %ldh%zu\"/>", compute_y_coordinate(&chart, 1),
            chart.point_count + 1);
    for (enum mark_kind kind = MARK_NEW_CONDITIONS; kind < MARK_NONE; kind++)
        write_marks(&chart, kind);
    write_trend_line(&chart);
    fprintf(chart.file,
            "</svg><div class=\"ends\"><span>#1</span><span>#%zu</span></div></figure>\n",
            chart.point_count);
}

/* A null `family` selects all workloads. */
static void write_mean_charts(const struct page *page, const struct results *timeline,
                              const struct trends *trends, const char *family) {
    fprintf(page->body, "<div class=\"charts%s\">\n", family ? "" : " large");
    for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++) {
        struct trend_point *means = compute_mean_trend(trends, family, measure);
        write_chart((struct chart){page->body, timeline, means, trends->commit_count,
                                   .has_mark_tooltips = !family},
                    measure);
        free(means);
    }
    fputs("</div>\n", page->body);
}

void write_overall_charts(struct page *page, const struct results *timeline) {
    struct trends trends = build_trends(timeline);
    if (trends.workloads.count > 0) {
        write_html_heading(
            page, "The whole suite",
            "The geometric mean against the start, oldest commit first. Higher is worse, and the "
            "band is the interval. Point at a chart, or use Tab and the arrow keys, to see each "
            "commit.");
        fputs("<p class=\"legend\"><span class=\"worse\">regression</span> "
              "<span class=\"better\">improvement</span> "
              "<span class=\"fault\">wrong, crashed or timed out</span> "
              "<span class=\"broken\">does not build</span> "
              "<span class=\"other\">new machine, compiler or input</span></p>\n",
              page->body);
        write_mean_charts(page, timeline, &trends, nullptr);
    }
    FOR_EACH (trend, trends.workloads)
        strings_intern(&page->view_labels, get_workload_label(&trend->workload));
    trends_free(&trends);
}

static void write_step_table(const struct page *page, const struct workload_trend *trend) {
    struct table table = create_change_table();
    for (size_t i = trend->steps.count; i-- > 0 && table.row_count < MAX_LISTED_STEPS;) {
        const struct change_row *step = &trend->steps.items[i];
        add_change_row(&table, step);
        table_set(&table, "commit", "%.10s", step->comparison->commit);
        table_set(&table, "subject", "%s", step->comparison->subject);
        table_set(&table, "workload", "%s", "");
    }
    table_drop_empty_columns(&table);
    if (table.row_count > 0) {
        write_html_element(page->body, "h3", nullptr,
                           trend->steps.count > MAX_LISTED_STEPS ? "Its latest changes"
                                                                 : "Its changes");
        write_html_table(page, &table);
    }
    table_free(&table);
}

/* Relies on the steps of one commit being consecutive in `steps`. */
static size_t count_distinct_commits(const struct change_rows *steps) {
    size_t commit_count = 0;
    for (size_t i = 0; i < steps->count; i++)
        if (i == 0 || !strings_equal(steps->items[i].comparison->commit,
                                     steps->items[i - 1].comparison->commit))
            commit_count++;
    return commit_count;
}

static void write_workload_view(struct page *page, const struct results *timeline,
                                const struct workload_trend *trend, size_t point_count) {
    const size_t commit_count = count_distinct_commits(&trend->steps);
    begin_view(page, get_workload_label(&trend->workload),
               arena_format("%s, changed by %zu commit%s", trend->workload.family, commit_count,
                            get_plural_suffix(commit_count)));
    fputs("<div class=\"charts\">\n", page->body);
    for (enum measure measure = MEASURE_TIME; measure < MEASURE_COUNT; measure++)
        write_chart((struct chart){page->body, timeline, trend->points[measure], point_count,
                                   .has_mark_tooltips = false},
                    measure);
    fputs("</div>\n", page->body);
    write_step_table(page, trend);
    end_view(page);
}

void write_workload_charts(struct page *page, const struct results *timeline) {
    struct trends trends = build_trends(timeline);
    if (trends.families.count > 1) {
        write_html_heading(page, "Each family",
                           "The geometric mean of the shapes, and of each directory of traces.");
        FOR_EACH (family, trends.families) {
            write_html_element(page->body, "h3", nullptr, *family);
            write_mean_charts(page, timeline, &trends, *family);
        }
    }
    if (trends.workloads.count > 0)
        write_html_heading(page, "Each workload",
                           "Open one to see its charts and what changed it.");
    fputs("<div class=\"views\">\n", page->body);
    FOR_EACH (trend, trends.workloads)
        write_workload_view(page, timeline, trend, trends.commit_count);
    fputs("</div>\n", page->body);
    trends_free(&trends);
}
