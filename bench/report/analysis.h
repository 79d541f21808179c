/* Computes ratios and growth exponents from a run's measurements, for tables and plots. */
#ifndef ANALYSIS_H
#define ANALYSIS_H

#include "results/results.h"

/* The cost ratio between one engine and the reference engine, on one workload. */
struct engine_ratio {
    const char *pair_label; /* such as "llvm / waitgraph"; empty if there is no ratio */
    struct estimate ratio;
};

/* Returns the engine names in order of first measurement. The caller frees the list. */
struct strings list_engines(const struct results *results);

/* Returns the name of the first engine with ROLE_REFERENCE, or else of the first engine. */
const char *get_reference_engine(const struct results *results);

/* Returns peer / reference, or reference / baseline, in `phase`, for the engine and workload of
 * `primary_row`, which is a row of the run's primary phase. A timeout gives a bound for every
 * phase. All fields of the ratio are NaN if it cannot be computed. */
struct engine_ratio compute_reference_ratio(const struct results *results,
                                            const struct measurement *primary_row,
                                            enum phase phase);

/* Whether `measurement`, which may be null, is a PHASE_RESOLVE row of an engine that resolves
 * nodes. A baseline engine resolves none, so its rate is meaningless. */
bool has_resolve_rate(const struct measurement *measurement);

/* Power-law fits of cost against workload size. */
struct growth_fits {
    struct power_fit value, loop_iterations, bytes;
};

/* Fits all sizes that were measured for the workload name, phase and engine of `key`. */
struct growth_fits fit_growth(const struct results *results, const struct result_key *key);

#endif
