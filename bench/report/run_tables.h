/* Builds the tables of a run's measurements. */
#ifndef RUN_TABLES_H
#define RUN_TABLES_H

#include "report/render/document.h"

/* Adds a table with one row for each shape and each trace. */
void add_run_digest_section(struct document *document, const struct results *results,
                            const struct strings *engines);

/* Adds a table of the growth exponents of each shape and engine. */
void add_growth_section(struct document *document, const struct results *results,
                        bool has_engine_column);

/* Adds a table with one row for each workload and engine. */
void add_throughput_section(struct document *document, const struct results *results,
                            bool has_engine_column);

#endif
