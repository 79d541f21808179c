/* A small dependence graph, as a placeholder for yours. It does not depend on wgbench. */
#ifndef GRAPH_H
#define GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct name {
    uint64_t library, symbol;
};

struct callbacks {
    /* Works as realloc does, frees `block` if `new_size` is 0, and never fails. */
    void *(*resize_block)(void *block, size_t old_size, size_t new_size);

    /* Called once for each name that becomes ready or fails. */
    void (*report_change)(struct name name, bool has_failed);
};

struct graph *graph_new(struct callbacks callbacks);
void graph_free(struct graph *graph);

/* To emit, add each group and define its names, add all dependences, and call graph_settle. */
uint32_t graph_add_group(struct graph *graph);
void graph_define(struct graph *graph, uint32_t group, struct name name);
void graph_depend(struct graph *graph, uint32_t group, struct name name);

/* To fail names, call this for each one, and then call graph_settle. */
void graph_fail(struct graph *graph, struct name name);

/* Propagates failure and readiness, and calls `report_change` for each name that changes. */
void graph_settle(struct graph *graph);

#endif
