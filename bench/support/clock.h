/* Reads the monotonic clock and the CPU clock. */
#ifndef CLOCK_H
#define CLOCK_H

#include <time.h>

/* Returns the monotonic time in nanoseconds. The origin is near the first call, so that a double
 * represents the result exactly for 100 days. */
static inline double get_time_ns(void) {
    static time_t origin_s;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    if (!origin_s)
        origin_s = time.tv_sec;
    return (double)(time.tv_sec - origin_s) * 1e9 + (double)time.tv_nsec;
}

/* Returns the CPU time of all threads of this process. Unlike get_time_ns, it needs a system
 * call. */
static inline double get_cpu_time_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* If more than `interval_s` has elapsed since `*last_ns`, sets `*last_ns` to the current time and
 * returns true. */
static inline bool has_interval_elapsed(double *last_ns, double interval_s) {
    const bool has_elapsed = get_time_ns() - *last_ns > interval_s * 1e9;
    if (has_elapsed)
        *last_ns = get_time_ns();
    return has_elapsed;
}

/* Returns the cost of one call of get_time_ns, as the minimum of several short trials. */
static inline double measure_clock_overhead_ns(void) {
    constexpr int trial_count = 8;
    constexpr int calls_per_trial = 64;
    double min_overhead_ns = 0;
    for (int trial_index = 0; trial_index < trial_count; trial_index++) {
        const double start_ns = get_time_ns();
        for (int i = 1; i < calls_per_trial; i++)
            get_time_ns();
        const double overhead_ns = (get_time_ns() - start_ns) / calls_per_trial;
        if (trial_index == 0 || overhead_ns < min_overhead_ns)
            min_overhead_ns = overhead_ns;
    }
    return min_overhead_ns;
}

#endif
