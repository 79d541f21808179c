/* Samples the CPU time and state of a child process to detect a timeout. */
#include "support/timeout_monitor.h"

#include "support/clock.h"
#include "support/platform.h"

#include <unistd.h>

/* Restarts the monitor with the last timeout that the child has sent, if there is a new one. */
static void read_timeout_updates(struct timeout_monitor *monitor) {
    for (;;) {
        double timeouts_s[1024];
        const ssize_t byte_count = read(monitor->update_descriptor, timeouts_s, sizeof timeouts_s);
        if (byte_count < (ssize_t)sizeof *timeouts_s)
            return;
        monitor->timeout_s = timeouts_s[(size_t)byte_count / sizeof *timeouts_s - 1];
        monitor->sleep_time_s = 0;
        monitor->start_cpu_time_s = read_process_activity(monitor->pid).cpu_time_s;
    }
}

enum timeout_kind poll_timeout(struct timeout_monitor *monitor) {
    constexpr double poll_interval_s = TIMEOUT_POLL_INTERVAL_MS / 1e3;
    /* Both times are sampled, so the comparisons allow for sampling error. */
    constexpr double cpu_tolerance_s = 0.05;
    constexpr double sleep_tolerance_s = 1;
    if (monitor->timeout_s == 0 || !has_interval_elapsed(&monitor->last_poll_ns, poll_interval_s))
        return TIMEOUT_NONE;
    const struct process_activity activity = read_process_activity(monitor->pid);
    if (!activity.is_runnable && activity.cpu_time_s == monitor->last_cpu_time_s)
        monitor->sleep_time_s += poll_interval_s;
    monitor->last_cpu_time_s = activity.cpu_time_s;
    read_timeout_updates(monitor);
    if (activity.cpu_time_s - monitor->start_cpu_time_s > monitor->timeout_s + cpu_tolerance_s)
        return TIMEOUT_CPU;
    if (monitor->sleep_time_s > monitor->timeout_s + sleep_tolerance_s)
        return TIMEOUT_SLEEP;
    return TIMEOUT_NONE;
}
