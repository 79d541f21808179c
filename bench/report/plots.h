/* Declares the plots of a run and of a comparison. */
#ifndef PLOTS_H
#define PLOTS_H

#include "report/render/gnuplot.h"

/* Each array ends with an entry whose name is null. */
extern const struct plot_spec run_plots[], comparison_plots[];

#endif
