/* Declares the function that attributes each instruction to the innermost line of the engine's
 * sources on its call stack. An inlined function counts as a stack frame. */
#ifndef SITES_H
#define SITES_H

#include "registry/description.h"

/* The instruction count that callgrind reports for one address in one calling context. */
struct cost_record {
    const char *context;        /* "FUNCTION'CALLER'CALLER_OF_CALLER" and so on */
    const char *callee_context; /* if not null, the record is the inclusive cost of a call */
    const char *object, *file;
    uint64_t address;
    size_t line_number;
    double instruction_count;
};

enum code_owner : unsigned { CODE_HARNESS, CODE_LIBRARY, CODE_ENGINE };

/* The instructions that ran under one call stack, and the source line they are attributed to. */
struct site {
    const char *stack; /* function names, outermost first, each preceded by ';' */
    const char *function, *object, *file;
    size_t line_number; /* 0 without debug information */
    enum code_owner owner;
    double instruction_count;
};

struct sites {
    struct site *items;
    size_t count, capacity;
};

/* Returns whether `function` in `file` belongs to the worker or the adapter. `harness_files` holds
 * path suffixes. */
bool is_harness_code(const struct strings *harness_files, const char *file, const char *function);

/* `program_path` is the canonical path of the profiled executable. Sorts `costs`. */
struct sites attribute_costs(struct cost_record *costs, size_t cost_count,
                             const struct description *description,
                             const struct strings *harness_files, const char *program_path);

#endif
