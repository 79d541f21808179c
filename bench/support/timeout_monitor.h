/* Declares the monitor that detects when a child process exceeds its timeout. */
#ifndef TIMEOUT_MONITOR_H
#define TIMEOUT_MONITOR_H

#include "support/process.h"

constexpr int TIMEOUT_POLL_INTERVAL_MS = 50;

/* Tracks the CPU time and sleep time of a child. Time spent waiting for a CPU counts as neither. */
struct timeout_monitor {
    pid_t pid;

    /* The non-blocking pipe on which the child sends new timeouts. It is never passed to poll, so
     * that a write does not wake this process, which could preempt the child. */
    int update_descriptor;

    double timeout_s; /* 0 disables the monitor */
    double start_cpu_time_s, last_cpu_time_s, sleep_time_s;
    double last_poll_ns;
};

/* Call this at least every TIMEOUT_POLL_INTERVAL_MS. Returns TIMEOUT_NONE until a time exceeds the
 * timeout. */
enum timeout_kind poll_timeout(struct timeout_monitor *monitor);

#endif
