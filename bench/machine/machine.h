/* Declares the function that describes the machine from /sys and /proc and selects a CPU. */
#ifndef MACHINE_H
#define MACHINE_H

#include "support/properties.h"

constexpr long NO_CPU = -1;

struct cpu_request {
    bool is_explicit; /* the user specified `cpu` */
    uint64_t cpu;

    /* Without `is_explicit`, the number of preferred CPUs to skip, so that concurrent shards use
     * different CPUs. */
    uint64_t skip_count;
};

/* Adds a description of the machine to `properties`, and returns the CPU to measure on or NO_CPU.
 * Reads /sys and /proc under `root`, which is "" for this machine. Exits the program if `request`
 * specifies an unusable CPU. */
long describe_machine(struct properties *properties, const char *root, struct cpu_request request);

#endif
