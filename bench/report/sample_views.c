/* Draws a strip plot of the samples of each workload, with one dot per sample. */
#include "report/sample_views.h"
#include "report/changes.h"
#include "report/render/html.h"

#include <math.h>
#include <stdlib.h>

constexpr int STRIP_WIDTH = 1000; /* in SVG user units */

/* With more samples than this, the page omits the lists of their values. */
constexpr size_t MAX_LISTED_SAMPLE_COUNT = 100000;

/* The samples of one engine in one phase, or the sample pairs of one comparison. */
struct strip {
    const struct sample_row *rows;
    size_t dot_count;
    bool is_paired; /* `rows` alternates base and new, and each dot is the ratio of a pair */
};

struct strips {
    struct strip *items;
    size_t count, capacity;
};

static struct strips find_strips(const struct results *results) {
    struct strips strips = {0};
    const bool is_paired = results->kind->layout != LAYOUT_RUN;
    const size_t rows_per_dot = is_paired ? 2 : 1;
    for (size_t i = 0; i + rows_per_dot <= results->sample_rows.count; i += rows_per_dot) {
        const struct sample_row *row = &results->sample_rows.items[i];
        /* A new strip starts where the sample number restarts or the workload changes. */
        if (i == 0 || !(row->sample_number > row[-1].sample_number) ||
            !is_same_workload(&row->key.workload, &row[-1].key.workload))
            LIST_ADD(strips, (struct strip){row, 0, is_paired});
        strips.items[strips.count - 1].dot_count++;
    }
    return strips;
}

/* A timeout or a failure leaves no samples, so the workload's view states it instead. */
static bool is_unfinished(const struct results *results, const struct measurement *row) {
    return results->kind->layout == LAYOUT_RUN && row->status != STATUS_OK &&
           row->status != STATUS_SKIPPED;
}

void list_sampled_workloads(const struct results *results, struct strings *labels) {
    const struct strips strips = find_strips(results);
    FOR_EACH (strip, strips)
        strings_intern(labels, get_workload_label(&strip->rows->key.workload));
    FOR_EACH (row, results->measurements)
        if (is_unfinished(results, row))
            strings_intern(labels, get_workload_label(&row->key.workload));
    free(strips.items);
}

static double get_dot_value(const struct strip *strip, size_t index) {
    if (strip->is_paired)
        return strip->rows[2 * index + NEW].value / strip->rows[2 * index + BASE].value;
    return strip->rows[index].value;
}

static const char *format_dot_value(const struct strip *strip, double value) {
    return strip->is_paired ? format_ratio(value, strip->rows->key.metric)
                            : format_value(value, strip->rows->key.metric, true);
}

/* A logarithmic axis that the strips of one phase share. */
struct axis {
    double min, max;
};

static void extend_axis(struct axis *axis, double value) {
    axis->min = fmin(axis->min, value);
    axis->max = fmax(axis->max, value);
}

/* Leaves a margin of 2% at each end of the strip. */
static double compute_x_coordinate(struct axis axis, double value) {
    const double log_range = log(axis.max / axis.min);
    const double fraction = log_range > 0 ? 0.02 + 0.96 * log(value / axis.min) / log_range : 0.5;
    return STRIP_WIDTH * fraction;
}

static const char *format_strip_name(const struct results *results, const struct strip *strip) {
    if (!strip->is_paired)
        return strip->rows->key.engine;
    const struct result_key *base_key = &strip->rows[BASE].key, *new_key = &strip->rows[NEW].key;
    if (results->kind->spans_commits)
        return arena_format("%.10s against %.10s", new_key->commit, base_key->commit);
    if (strings_equal(base_key->engine, new_key->engine))
        return "new against base";
    return arena_format("%s against %s", new_key->engine, base_key->engine);
}

static void write_sample_list(FILE *file, const struct strip *strip) {
    const enum metric metric = strip->rows->key.metric;
    fprintf(file, "<details><summary>%s, in the order taken</summary><p class=\"caption\">",
            strip->is_paired ? "Each pair as base → new" : "Each sample");
    for (size_t i = 0; i < strip->dot_count; i++) {
        if (i > 0)
            fputs(", ", file);
        if (strip->is_paired)
            fprintf(file, "%s→%s", format_value(strip->rows[2 * i + BASE].value, metric, false),
                    format_value(strip->rows[2 * i + NEW].value, metric, false));
        else
            fputs(format_value(strip->rows[i].value, metric, false), file);
    }
    fprintf(file, " %s</p></details>", metric == METRIC_TIME ? "µs" : "instructions");
}

static void write_strip(FILE *file, const struct results *results, const struct strip *strip,
                        struct axis axis) {
    double *values = allocate_array(strip->dot_count, sizeof *values);
    for (size_t i = 0; i < strip->dot_count; i++)
        values[i] = get_dot_value(strip, i);
    const struct estimate range = estimate_by_rank(values, strip->dot_count, 1);
    fputs("<div class=\"strip\"><div>", file);
    write_html_element(file, "strong", nullptr, format_strip_name(results, strip));
    fprintf(file, " %s <span class=\"caption\">median of %zu",
            format_dot_value(strip, range.median), strip->dot_count);
    if (range.low < range.high)
        fprintf(file, ", from %s to %s", format_dot_value(strip, range.low),
                format_dot_value(strip, range.high));
    fputs("</span></div>", file);
    fprintf(file, "<svg viewBox=\"0 0 %d 8\" preserveAspectRatio=\"none\" aria-hidden=\"true\">",
            STRIP_WIDTH);
    if (strip->is_paired)
        fprintf(file, "<path class=\"one\" d=\"M%.0f 0v8\"/>", compute_x_coordinate(axis, 1));
    fputs("<path class=\"dots\" d=\"", file);
    for (size_t i = 0; i < strip->dot_count; i++) {
        const size_t jittered_y = 2 + i * 2 % 5; /* so that close dots do not overlap */
        if (values[i] > 0)
            fprintf(file, "M%.0f %zuh0", compute_x_coordinate(axis, values[i]), jittered_y);
    }
    fputs("\"/></svg>", file);
    if (results->sample_rows.count <= MAX_LISTED_SAMPLE_COUNT)
        write_sample_list(file, strip);
    fputs("</div>\n", file);
    free(values);
}

/* The axis of paired strips includes the ratio 1. `max` is 0 if `phase` has no positive value. */
static struct axis compute_axis(const struct strips *strips, enum phase phase) {
    struct axis axis = {INFINITY, 0};
    FOR_EACH (strip, *strips) {
        if (strip->rows->key.phase != phase)
            continue;
        for (size_t i = 0; i < strip->dot_count; i++) {
            const double value = get_dot_value(strip, i);
            if (!(value > 0) || !isfinite(value))
                continue;
            extend_axis(&axis, value);
            if (strip->is_paired)
                extend_axis(&axis, 1);
        }
    }
    return axis;
}

static void write_phase_strips(FILE *file, const struct results *results,
                               const struct strips *strips, enum phase phase) {
    static const char *const titles[PHASE_COUNT] = {
        "From start to end", "Emits", "Resolves", "Simplify", "Under the lock", "A cold replay"};
    const struct axis axis = compute_axis(strips, phase);
    if (axis.max == 0)
        return;
    write_html_element(file, "h3", nullptr, titles[phase]);
    FOR_EACH (strip, *strips)
        if (strip->rows->key.phase == phase)
            write_strip(file, results, strip, axis);
}

/* Writes nothing if the workload `label` has neither samples nor unfinished rows. */
static void write_workload_view(struct page *page, const struct results *results, const char *label,
                                const struct strips *strips) {
    const struct workload_id *workload =
        strips->count > 0 ? &strips->items->rows->key.workload : nullptr;
    LIST(struct measurement) unfinished_rows = {0};
    const char *statuses = ""; /* in the summary, which the page's filter searches */
    FOR_EACH (row, results->measurements) {
        if (!is_unfinished(results, row) ||
            !strings_equal(get_workload_label(&row->key.workload), label))
            continue;
        LIST_ADD(unfinished_rows, *row);
        workload = &row->key.workload;
        statuses = arena_format("%s; %s: %s", statuses, row->key.engine, status_names[row->status]);
    }
    if (!workload)
        return;
    begin_view(page, label,
               workload->size > 1 || *statuses
                   ? arena_format("%s, %.0f nodes%s", workload->family, workload->size, statuses)
                   : "");
    FOR_EACH (row, unfinished_rows) {
        fputs("<p class=\"strip\">", page->body);
        write_html_element(page->body, "strong", nullptr, row->key.engine);
        write_html_text(page->body,
                        arena_format(" has no samples (%s).",
                                     format_failure(status_names[row->status], row->note)));
        fputs("</p>\n", page->body);
    }
    for (enum phase phase = PHASE_WARM; phase <= PHASE_COLD; phase++)
        write_phase_strips(page->body, results, strips, phase);
    end_view(page);
    free(unfinished_rows.items);
}

void write_sample_views(struct page *page, const struct results *results) {
    const struct strips strips = find_strips(results);
    bool has_views = strips.count > 0;
    FOR_EACH (row, results->measurements)
        if (is_unfinished(results, row))
            has_views = true;
    if (!has_views)
        return;
    struct strips *strips_by_view = allocate_array(page->view_labels.count, sizeof *strips_by_view);
    FOR_EACH (strip, strips) {
        const size_t view_index =
            strings_intern(&page->view_labels, get_workload_label(&strip->rows->key.workload));
        LIST_ADD(strips_by_view[view_index], *strip);
    }
    write_html_heading(
        page, "Samples of each workload",
        results->kind->layout == LAYOUT_RUN
            ? "A dot is one sample, on a logarithmic axis. Further left is faster."
            : "A dot is the ratio of one pair, on a logarithmic axis. The line is no "
              "change, and right of it is worse.");
    fputs("<div class=\"views\">\n", page->body);
    for (size_t view_index = 0; view_index < page->view_labels.count; view_index++) {
        write_workload_view(page, results, page->view_labels.items[view_index],
                            &strips_by_view[view_index]);
        free(strips_by_view[view_index].items);
    }
    fputs("</div>\n", page->body);
    free(strips_by_view);
    free(strips.items);
}
