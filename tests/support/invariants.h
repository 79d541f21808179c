/* Checks the invariants of a graph's internal representation. */
#ifndef INVARIANTS_H
#define INVARIANTS_H

#include "waitgraph.h"

/* Describes the first invariant of src/graph.h that `graph` violates, or returns nullptr. */
[[nodiscard]] const char *find_violated_invariant(const wg_graph *graph);

#endif
