/* Declares the Linux and glibc calls that control and measure a process. */
#ifndef PLATFORM_H
#define PLATFORM_H

#include <stddef.h>
#include <sys/types.h>

/* Restricts this process to `cpu`. Returns false on failure. */
[[nodiscard]] bool pin_to_cpu(size_t cpu);

/* Makes the kernel kill this process when its parent exits. */
void exit_with_parent(void);

/* Stops malloc from returning memory to the kernel, so that repeated replays cause no page faults.
 * Returns whether the setting took effect, which requires glibc. */
bool disable_heap_trimming(void);

/* These two functions do not allocate, and return 0 if the value is unavailable. The heap size is
 * exact only under EXACT_HEAP_ENVIRONMENT, because glibc counts cached blocks as in use. */
size_t get_heap_bytes_in_use(void);
size_t get_peak_resident_bytes(void);

#define EXACT_HEAP_ENVIRONMENT "GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"

struct process_activity {
    bool is_runnable;  /* running, or waiting for a CPU */
    double cpu_time_s; /* summed over all threads */
};

struct process_activity read_process_activity(pid_t pid);

#endif
