/* Creates, saves and prints the results of a command. */
#ifndef PRESENTATION_H
#define PRESENTATION_H

#include "report/render/document.h"
#include "report/report.h"
#include "timeline/timeline.h"

#define ALL_RESULT_KINDS                                                                      \
    KINDS(&run_kind, &compare_kind, &hunt_kind, &stored_runs_kind, &bisect_kind, &check_kind, \
          &history_kind, &store_kind, &record_kind)

/* Returns empty results with the commit, compiler and flags of wgbench itself. record_source
 * replaces those with an engine's. */
struct results create_results(const struct result_kind *kind);

/* Saves and prints `results`, writes their HTML page, and frees them. Returns the exit status. */
[[nodiscard]] int present_results(struct results *results, bool prints_all_rows);

#endif
