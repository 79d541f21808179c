/* Controls and measures a process through Linux and glibc. The worker links this file, so it must
 * not call the rest of support/. */
#include "support/platform.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

bool pin_to_cpu(size_t cpu) {
    constexpr size_t max_linux_cpu_count = 8192;
    cpu_set_t cpu_set[max_linux_cpu_count / CPU_SETSIZE] = {};
    CPU_SET_S(cpu, sizeof cpu_set, cpu_set);
    return sched_setaffinity(0, sizeof cpu_set, cpu_set) == 0;
}

void exit_with_parent(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool disable_heap_trimming(void) {
#ifdef __GLIBC__
    return mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, -1);
#else
    return false;
#endif
}

/* Defined only under a sanitizer that replaces malloc, whose blocks mallinfo2 cannot observe. */
[[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes(void);

size_t get_heap_bytes_in_use(void) {
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
#ifdef __GLIBC__
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    return 0;
#endif
}

/* Reads the start of `path` into `buffer` as a string, which is empty if the read fails. */
static void read_file_prefix(const char *path, char *buffer, size_t buffer_size) {
    buffer[0] = '\0';
    const int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return;
    const ssize_t length = read(descriptor, buffer, buffer_size - 1);
    close(descriptor);
    if (length > 0)
        buffer[length] = '\0';
}

size_t get_peak_resident_bytes(void) {
    static constexpr char label[] = "VmHWM:";
    char text[4096];
    read_file_prefix("/proc/self/status", text, sizeof text);
    const char *line = strstr(text, label);
    return line ? 1024 * strtoul(line + strlen(label), nullptr, 10) : 0;
}

struct process_activity read_process_activity(pid_t pid) {
    char path[32], text[512], state = 0;
    double user_ticks = 0, system_ticks = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    read_file_prefix(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (name_end) {
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): trusted kernel output
        sscanf(name_end, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lf %lf", &state,
               &user_ticks, &system_ticks);
    }
    return (struct process_activity){
        .is_runnable = state == 'R',
        .cpu_time_s = (user_ticks + system_ticks) / (double)sysconf(_SC_CLK_TCK),
    };
}
