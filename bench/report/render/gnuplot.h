/* Writes each plot's points to a CSV file in plot-data/, and runs its script in plot/ to draw an
 * SVG file. Workload and engine names reach gnuplot only as data, never as script text. */
#ifndef GNUPLOT_H
#define GNUPLOT_H

#include "results/results.h"

struct plot_point {
    double panel_number, row_number, series_number; /* each starts at 1 */
    const char *label, *series_name;
    const char *panel_name; /* empty if the script names its panels */
    const char *note;       /* shown instead of the value, unless it is empty */
    struct estimate value;
    double bound_sign; /* 1 if the value is a lower bound, -1 if an upper bound, and otherwise 0 */
    double size, fitted_value, exponent; /* for growth.gp; releases.gp reuses the last two */
};

struct plot {
    LIST(struct plot_point) points;
    struct strings labels, series_names, panel_names;
    size_t confidence_interval_count, sample_range_count; /* error bars of each type */
};

/* Returns the position of `name` in `names`, starting at 1, and adds it if it is new. */
double intern_plot_name(struct strings *names, const char *name);

/* The returned pointer is valid until the next point is added. */
struct plot_point *plot_add_point(struct plot *plot, double panel_number, const char *label,
                                  const char *series_name, struct estimate value);

typedef void plot_data_function(struct plot *plot, const struct results *results);

struct plot_spec {
    const char *name; /* the base name of the script, the CSV file and the SVG file */
    plot_data_function *build;
    const char *title, *caption;
};

struct rendered_plots {
    struct plot_spec items[8];
    size_t count;
    bool has_error; /* gnuplot is installed, but failed on a plot */
};

/* Renders each plot that has points into `directory`. `specs` may be null, and ends with an entry
 * whose name is null. If gnuplot is missing, writes only the CSV files and logs how to install it.
 */
struct rendered_plots render_plots(const struct plot_spec *specs, const struct results *results,
                                   const char *directory);

#endif
