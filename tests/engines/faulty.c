/* An engine for the workload `independent` that injects the fault named by $FAULT. */
#include "engines/engine.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const struct engine_operation *prepared_operations;
static bool should_hang, should_reject, should_report_late, should_skip_digests;

/* Matches by prefix, so FAULT="infinite-loop: spin" also enables the fault "infinite-loop". */
static bool has_fault(const char *name) {
    const char *enabled_fault = getenv("FAULT");
    return enabled_fault && strncmp(enabled_fault, name, strlen(name)) == 0;
}

static void prepare_operations(const struct engine_operation *operations, size_t) {
    prepared_operations = operations;
    should_hang = has_fault("hang");
    should_reject = has_fault("reject");
    should_report_late = has_fault("late");
}

static bool is_pinned(void) {
    FILE *status_file = fopen("/proc/self/status", "r");
    char line[256] = "";
    while (status_file && fgets(line, sizeof line, status_file) &&
           !strstr(line, "Cpus_allowed_list"))
        continue;
    if (status_file)
        fclose(status_file);
    return !strpbrk(line, "-,");
}

/* Returns the number of page faults incurred by writing a block so large that malloc, by default,
 * maps new pages for it. */
static long count_large_block_page_faults(void) {
    constexpr size_t BLOCK_BYTES = 40 << 20;
    constexpr size_t PAGE_BYTES = 4096;
    struct rusage usage_before, usage_after;
    getrusage(RUSAGE_SELF, &usage_before);
    char *block = malloc(BLOCK_BYTES);
    for (size_t offset = 0; block && offset < BLOCK_BYTES; offset += PAGE_BYTES)
        ((volatile char *)block)[offset] = 1;
    free(block);
    getrusage(RUSAGE_SELF, &usage_after);
    return usage_after.ru_minflt - usage_before.ru_minflt;
}

/* Uses 60 ms of CPU time while child processes compete for the same CPU. The children then sleep,
 * and outlive the call. */
static void spin_with_cpu_contention(void) {
    constexpr int CHILD_COUNT = 6;
    constexpr clock_t SPIN_TICKS = CLOCKS_PER_SEC * 60 / 1000;
    bool is_child = false;
    for (int i = 0; i < CHILD_COUNT && !is_child; i++)
        is_child = fork() == 0;
    for (const clock_t start_ticks = clock(); clock() - start_ticks < SPIN_TICKS;)
        continue;
    if (is_child) {
        sleep(100);
        _exit(0);
    }
}

/* Forks a child that keeps creating files in the directory of the workload file. */
static void fork_file_writer(void) {
    char path[4096] = "";
    if (readlink("/proc/self/fd/0", path, sizeof path - 16) < 0 || fork() != 0)
        return;
    char *suffix = path + strlen(path);
    for (unsigned i = 0; i < 100000; i++) {
        snprintf(suffix, 16, ".%u", i);
        close(creat(path, 0600));
        poll(nullptr, 0, 1);
    }
    _exit(0);
}

static void loop_forever(void) {
    sigset_t all_signals;
    sigfillset(&all_signals);
    sigprocmask(SIG_BLOCK, &all_signals, nullptr);
    if (has_fault("infinite-loop: stop"))
        raise(SIGSTOP);
    for (int descriptor = 0; has_fault("infinite-loop: close") && descriptor < 16; descriptor++)
        close(descriptor);
    if (has_fault("infinite-loop: fork"))
        fork_file_writer();
    for (const int pause_ms = has_fault("infinite-loop: spin") ? 0 : 10;;)
        poll(nullptr, 0, pause_ms);
}

static bool is_under_valgrind(void) {
    const char *preload_list = getenv("LD_PRELOAD");
    return preload_list && strstr(preload_list, "vgpreload");
}

static void execute_unsupported_instruction(void) {
#ifdef __x86_64__
    __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* vpxord, of AVX-512 */
#else
    raise(SIGILL);
#endif
}

static void *create_graph(const struct engine_allocator *allocator) {
    static int replay_count, cold_heap_count;
    if (has_fault("crash") || (has_fault("unpinned") && !is_pinned()))
        abort();
    if (has_fault("cold heap") && !allocator && count_large_block_page_faults() > 10) {
        cold_heap_count++;
        if (cold_heap_count > 3)
            abort();
    }
    if (has_fault("memory"))
        engine_out_of_memory();
    if (has_fault("killed"))
        raise(SIGKILL);
    replay_count++;
    /* After the first replay, this fault leaves the digests of that replay unchanged. */
    should_skip_digests = has_fault("stale-digests") && replay_count > 1;
    if (has_fault("cpu-contention") && replay_count == 1)
        spin_with_cpu_contention();
    if (has_fault("unsupported-instruction") && is_under_valgrind())
        execute_unsupported_instruction();
    if (has_fault("infinite-loop"))
        loop_forever();
    return nullptr;
}

static void apply_operations(void *, size_t first_index, size_t end_index, uint64_t *digests) {
    while (should_hang)
        pause();
    if (should_reject)
        engine_refused(first_index, "injected rejection");
    for (size_t i = first_index; i < end_index && !should_skip_digests; i++)
        digests[i] = digest_ready(prepared_operations[i].groups->defs[0]);
    /* This fault reports the node of operation 7 in operation 8. */
    if (should_report_late && first_index <= 7 && end_index > 8) {
        digests[8] += digests[7];
        digests[7] = 0;
    }
}

static void destroy_graph(void *) {}

const struct engine engine = {.prepare = prepare_operations,
                              .create = create_graph,
                              .apply = apply_operations,
                              .destroy = destroy_graph};
