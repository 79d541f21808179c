/* Converts results to the points that each script in plot/ draws. */
#ifndef PLOT_DATA_H
#define PLOT_DATA_H

#include "report/render/gnuplot.h"

/* Each adds no points if its plot does not apply to the results. */
plot_data_function build_releases_plot, build_ratios_plot, build_throughput_plot, build_cold_plot,
    build_instructions_plot, build_growth_plot, build_memory_growth_plot, build_latency_plot,
    build_memory_plot, build_comparison_plot;

#endif
