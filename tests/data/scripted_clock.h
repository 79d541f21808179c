/* Replaces every clock of a worker with one that only the graph advances, so that measured times
 * are exact under any system load. Include this header in one source file of the graph. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static long long scripted_ns;
static int is_under_valgrind;

/* Assembler names avoid conflicts with libc's declarations, which vary with the feature macros. */
int get_scripted_time(int clock_id, struct timespec *time) __asm__("clock_gettime");
int get_scripted_usage(int target, struct rusage *usage) __asm__("getrusage");

int get_scripted_time(int clock_id, struct timespec *time) {
    (void)clock_id;
    *time = (struct timespec){1 + scripted_ns / 1000000000, scripted_ns % 1000000000};
    return 0;
}

/* Reports CPU time equal to the elapsed time, as if the worker were never preempted. */
int get_scripted_usage(int target, struct rusage *usage) {
    (void)target;
    *usage = (struct rusage){.ru_utime = {scripted_ns / 1000000000, scripted_ns / 1000 % 1000000}};
    return 0;
}

static inline double get_scripted_ns(void) {
    return (double)scripted_ns;
}

static inline void wait_ns(double duration_ns) {
    scripted_ns += (long long)duration_ns;
}

__attribute__((constructor)) static void detect_valgrind(void) {
    const char *preload_list = getenv("LD_PRELOAD");
    is_under_valgrind = preload_list && strstr(preload_list, "vgpreload");
}

/* Adds cost in both metrics. Each iteration advances the clock by 1 ns; the loop itself runs only
 * under valgrind, which counts its instructions. */
static inline void inject_work(long iteration_count) {
    scripted_ns += iteration_count;
    if (!is_under_valgrind)
        return;
    for (volatile long i = 0; i < iteration_count; i++)
        continue;
}
