/* Defines the name, data function, title and caption of each plot. */
#include "report/plots.h"

#include "report/plot_data.h"

#define ONE_SIZE_NOTE " Each shape is shown at one size, which its name gives."

const struct plot_spec run_plots[] = {
    {"releases", build_releases_plot, "Workload by release",
     "Orange is slower than the fastest stock release on that workload, and blue is "
     "faster." ONE_SIZE_NOTE},
    {"ratios", build_ratios_plot, "Engines on each workload",
     "One engine's time divided by another's. An arrow means that one timed out, so the "
     "true ratio is further in that direction." ONE_SIZE_NOTE},
    {"throughput", build_throughput_plot, "Emits and resolves per second",
     "Medians; further right is faster." ONE_SIZE_NOTE},
    {"cold", build_cold_plot, "Warm and cold",
     "A repeated replay, and the first replay of a process. A JIT runs cold. An arrow is a "
     "timeout." ONE_SIZE_NOTE},
    {"instructions", build_instructions_plot, "Instructions",
     "The instructions of one replay, counted by valgrind." ONE_SIZE_NOTE},
    {"growth", build_growth_plot, "Time against size",
     "With the exponent of the fitted line; 1 is linear."},
    {"latency", build_latency_plot, "Latency",
     "How long single operations would hold a JIT's lock." ONE_SIZE_NOTE},
    {"memory", build_memory_plot, "Memory",
     "The most bytes that the graph holds at once. A shape's row covers all its sizes that "
     "finished."},
    {0},
};

const struct plot_spec comparison_plots[] = {
    {"growth", build_growth_plot, "Time against size", "With the exponent of each; 1 is linear."},
    {"memory_growth", build_memory_growth_plot, "Memory against size",
     "With the exponent of each; 1 is linear."},
    {"compare", build_comparison_plot, "Ratio of each workload",
     "Worst first. Medians with their intervals; right of the line is worse. Where there were too "
     "few pairs for an interval, the bar is their range."},
    {0},
};
