/* Declares the function that finds the memory limit of this process and its children. */
#ifndef MEMORY_LIMIT_H
#define MEMORY_LIMIT_H

struct memory_limit {
    double bytes;       /* INFINITY if no limit is known */
    const char *source; /* for messages, such as "the cgroup's memory limit" */
};

/* Returns the lowest of the address-space limit, the data limit, the limits of the enclosing
 * cgroups and the physical memory. /proc and /sys are read under `root`, which is "" for this
 * machine. */
struct memory_limit find_memory_limit(const char *root);

#endif
