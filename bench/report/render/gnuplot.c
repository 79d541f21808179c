/* Encodes plot points as CSV files and runs gnuplot on them. */
#include "report/render/gnuplot.h"

#include "report/render/text_width.h"
#include "results/csv.h"
#include "support/files.h"
#include "support/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RECORD struct plot_point
static const struct column point_columns[] = {
    {NUMBER("panel", panel_number, 0)},
    {NUMBER("row", row_number, 0)},
    {TEXT("label", label)},
    {TEXT("note", note)}, /* must not be the last column, where gnuplot misreads an empty cell */
    {NUMBER("series", series_number, 0)},
    {TEXT("series_name", series_name)},
    {NUMBER("value", value.median, GNUPLOT_PRECISION)},
    {NUMBER("low", value.low, GNUPLOT_PRECISION)},
    {NUMBER("high", value.high, GNUPLOT_PRECISION)},
    {NUMBER("bound", bound_sign, 0)},
    {NUMBER("size", size, 0)},
    {NUMBER("fit", fitted_value, GNUPLOT_PRECISION)},
    {NUMBER("slope", exponent, 2)},
    {TEXT("panel_name", panel_name)},
};

/* Percent-encodes the characters of `name` that are special to gnuplot or to a spreadsheet. A long
 * name has its middle elided and `number` appended, so that similar names stay distinct. */
static const char *encode_name(const char *name, double number) {
    constexpr size_t MAX_NAME_BYTES = 48;
    constexpr size_t RETAINED_END_BYTES = 22;
    const size_t length = strlen(name);
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    bool has_ellipsis = false;
    size_t character_start = 0;
    for (size_t i = 0; i < length; i++) {
        if (!is_continuation_byte(name[i]))
            character_start = i;
        if (length > MAX_NAME_BYTES && character_start >= RETAINED_END_BYTES &&
            character_start < length - RETAINED_END_BYTES) {
            if (!has_ellipsis)
                fputs("…", output);
            has_ellipsis = true;
        } else if (strchr("\",;\\#%", name[i]) || (i == 0 && strchr("=+-@' ", name[i]))) {
            fprintf(output, "%%%02X", (unsigned)name[i]);
        } else {
            putc(name[i], output);
        }
    }
    if (has_ellipsis)
        fprintf(output, " (%.0f)", number);
    return text_stream_close(&stream);
}

double intern_plot_name(struct strings *names, const char *name) {
    return (double)strings_intern(names, name) + 1;
}

struct plot_point *plot_add_point(struct plot *plot, double panel_number, const char *label,
                                  const char *series_name, struct estimate value) {
    const double row_number = intern_plot_name(&plot->labels, label);
    const double series_number = intern_plot_name(&plot->series_names, series_name);
    const double center = get_value_or_bound(value);
    const struct plot_point point = {
        .panel_number = panel_number,
        .row_number = row_number,
        .series_number = series_number,
        .label = encode_name(label, row_number),
        .series_name = encode_name(series_name, series_number),
        .panel_name = "",
        .note = "",
        .value = {center, value.low > 0 ? value.low : center, value.high > 0 ? value.high : center},
        .bound_sign = get_bound(value),
        .size = NAN,
        .fitted_value = NAN,
        .exponent = NAN,
    };
    LIST_ADD(plot->points, point);
    return &plot->points.items[plot->points.count - 1];
}

static void plot_free(struct plot *plot) {
    free(plot->points.items);
    strings_free(&plot->labels);
    strings_free(&plot->series_names);
    strings_free(&plot->panel_names);
}

static const char *describe_error_bars(const struct plot *plot) {
    if (plot->sample_range_count == 0)
        return plot->confidence_interval_count > 0 ? " The bars are 95% intervals." : "";
    if (plot->confidence_interval_count == 0)
        return " Each bar is the range of the samples, which were too few for an interval.";
    return " A bar is a 95% interval or, with fewer than 6 samples, their range.";
}

/* Adds `spec` to `rendered` on success. Returns false if gnuplot is not installed. */
static bool run_gnuplot(const struct plot_spec *spec, const char *directory,
                        struct rendered_plots *rendered) {
    const char *script_path =
        arena_format("%s/plot/%s.gp", get_installation_directory(), spec->name);
    const char *svg_name = arena_format("%s.svg", spec->name);
    /* The SVG is captured and written here, because gnuplot does not report a failed write. */
    struct process_result result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("gnuplot", "-d", "-e", "to_stdout = 1", script_path),
        .directory = directory});
    const bool is_installed = result.exit_status != EXIT_NOT_STARTED;
    if (result.exit_status == 0) {
        write_file(directory, svg_name, result.output, result.output_size);
        rendered->items[rendered->count++] = *spec;
    } else if (is_installed) {
        log_message("wgbench: gnuplot could not draw %s/%s: %s", directory, svg_name,
                    result.signal_number ? strsignal(result.signal_number) : result.error_output);
        rendered->has_error = true;
    } else {
        log_message(
            "No plots: install gnuplot (Debian: gnuplot-nox), then run `wgbench report` on %s",
            directory);
    }
    process_result_free(&result);
    return is_installed;
}

struct rendered_plots render_plots(const struct plot_spec *specs, const struct results *results,
                                   const char *directory) {
    const char *data_directory = arena_format("%s/plot-data", directory);
    struct rendered_plots rendered = {0};
    bool has_gnuplot = true;
    for (const struct plot_spec *spec = specs; spec && spec->name; spec++) {
        struct plot plot = {0};
        spec->build(&plot, results);
        if (plot.points.count > 0) {
            make_directories(data_directory);
            csv_write(data_directory, arena_format("%s.csv", spec->name), CSV_FORMAT(point_columns),
                      plot.points.items, plot.points.count);
            struct plot_spec captioned_spec = *spec;
            captioned_spec.caption =
                arena_format("%s%s", spec->caption, describe_error_bars(&plot));
            if (has_gnuplot)
                has_gnuplot = run_gnuplot(&captioned_spec, directory, &rendered);
        }
        plot_free(&plot);
    }
    return rendered;
}
