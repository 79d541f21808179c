/* Implements the worker's side of the protocol: parses the request, loads the image and sends the
 * reply. */
#include "worker/worker.h"

#include "protocol/engine_callbacks.h"
#include "support/clock.h"
#include "support/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct worker worker;

static int reply_descriptor;
static size_t image_size;

void send_bytes(const void *bytes, size_t size) {
    for (size_t offset = 0; offset < size;) {
        const ssize_t written_bytes =
            write(reply_descriptor, (const char *)bytes + offset, size - offset);
        if (written_bytes < 0)
            exit(EXIT_ERROR);
        offset += (size_t)written_bytes;
    }
}

void send_reply_and_exit(enum status status) {
    worker.reply.status = status;
    send_bytes(&worker.reply, sizeof worker.reply);
    if (status == STATUS_OK && worker.min_span_times)
        send_bytes(worker.min_span_times, get_span_count() * sizeof *worker.min_span_times);
    send_bytes(worker.events, worker.event_count * sizeof *worker.events);
    _exit(EXIT_SUCCESS); /* skips the leak check of a sanitizer, since the reply reports leaks */
}

static void report_out_of_memory(void) {
    send_reply_and_exit(STATUS_OUT_OF_MEMORY);
}

/* Reads each page of `bytes`. `writable_bytes` is null, or points to the same memory, which is then
 * also written without changing its contents. */
static void prefault_pages(const volatile char *bytes, volatile char *writable_bytes, size_t size) {
    constexpr size_t min_page_size = 4096;
    for (size_t offset = 0; offset < size; offset += min_page_size)
        if (bytes[offset] == 0 && writable_bytes)
            writable_bytes[offset] = 0;
}

void *worker_allocate(size_t item_count, size_t item_size) {
    size_t byte_count;
    /* The extra item avoids calloc with a size of 0, which may return null. */
    if (ckd_mul(&byte_count, item_count, item_size) || ckd_add(&byte_count, byte_count, item_size))
        engine_out_of_memory();
    char *block = calloc(byte_count, 1);
    if (!block)
        engine_out_of_memory();
    prefault_pages(block, block, byte_count);
    return block;
}

/* Maps standard input. Returns null if memory is insufficient, and exits on any other error. */
[[nodiscard]] static const struct image_header *map_image(void) {
    struct stat status;
    const void *image = MAP_FAILED;
    if (fstat(STDIN_FILENO, &status) == 0) {
        image_size = (size_t)status.st_size;
        image = mmap(nullptr, image_size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    }
    if (image == MAP_FAILED) {
        if (errno == ENOMEM)
            return nullptr;
        perror("cannot map the workload");
        exit(EXIT_ERROR);
    }
    prefault_pages(image, nullptr, image_size);
    return image;
}

static void load_groups(const struct image_group *image_groups, size_t group_count,
                        const struct engine_key *keys) {
    worker.groups = worker_allocate(group_count, sizeof *worker.groups);
    for (size_t i = 0; i < group_count; i++) {
        const struct image_group *group = &image_groups[i];
        worker.groups[i] = (struct engine_group){keys, keys + group->def_count, group->def_count,
                                                 group->dep_count};
        keys += (size_t)group->def_count + group->dep_count;
    }
}

static void load_operations(void) {
    const size_t operation_count = worker.operation_count;
    worker.operations = worker_allocate(operation_count, sizeof *worker.operations);
    worker.digests = worker_allocate(operation_count, sizeof *worker.digests);
    worker.phase_end_indexes = worker_allocate(operation_count, sizeof *worker.phase_end_indexes);
    const struct engine_group *groups = worker.groups;
    size_t phase_end_count = 0;
    for (size_t i = 0; i < operation_count; i++) {
        const struct image_operation *operation = &worker.image_operations[i];
        if (operation->call == ENGINE_FORGET && worker.request.passes & PASS_NO_FORGETS)
            worker.operations[i] = (struct engine_operation){groups, 0, ENGINE_EMIT};
        else
            worker.operations[i] = (struct engine_operation){groups, operation->group_count,
                                                             (enum engine_call)operation->call};
        if (i + 1 == operation_count || operation->phase != worker.image_operations[i + 1].phase)
            worker.phase_end_indexes[phase_end_count++] = (uint32_t)i + 1;
        groups += operation->group_count;
    }
}

static void compute_query_offsets(void) {
    size_t *offsets = worker_allocate(worker.operation_count + 1, sizeof *offsets);
    for (size_t i = 0; i < worker.operation_count; i++)
        offsets[i + 1] = offsets[i] + worker.image_operations[i].query_count;
    worker.query_offsets = offsets;
}

/* Replaces the current workload with the one at `header`. Returns the header of the next one. */
static const struct image_header *load_workload(const struct image_header *header) {
    free(worker.groups);
    free(worker.operations);
    free(worker.digests);
    free(worker.phase_end_indexes);
    worker.operation_count = header->operation_count;
    const struct engine_key *keys = (const struct engine_key *)(header + 1);
    worker.image_operations = (const struct image_operation *)(keys + header->key_count);
    const struct image_group *image_groups =
        (const struct image_group *)(worker.image_operations + header->operation_count);
    worker.queries = (const struct state_query *)(image_groups + header->group_count);
    load_groups(image_groups, header->group_count, keys);
    load_operations();
    if (header->query_count > 0 && engine.state_of && !(worker.request.passes & PASS_CHECK))
        compute_query_offsets();
    return (const struct image_header *)(worker.queries + header->query_count);
}

/* Runs unverified warm replays for `duration_s`, for use under a profiler or a debugger. Returns
 * the exit status. */
[[nodiscard]] static int run_profiling_loop(const char *image_path, double duration_s) {
    const struct image_header *image = freopen(image_path, "rb", stdin) ? map_image() : nullptr;
    if (!image) {
        perror(image_path);
        return EXIT_ERROR;
    }
    reply_descriptor = open("/dev/null", O_WRONLY);
    load_workload(image);
    disable_heap_trimming();
    size_t replay_count = 0;
    double elapsed_ns[PHASE_COUNT] = {};
    for (; elapsed_ns[PHASE_WARM] < duration_s * 1e9; replay_count++) {
        if (replay_count == 0 || engine.consumes_input)
            engine.prepare(worker.operations, worker.operation_count);
        time_replay(nullptr, elapsed_ns);
    }
    printf("%zu replays of %.0f ns\n", replay_count, elapsed_ns[PHASE_WARM] / (double)replay_count);
    return EXIT_SUCCESS;
}

/* Parses "PASSES,REPEAT_COUNT,BATCH_COUNT,CPU,TIMEOUT_S". Returns false if `text` is malformed. */
[[nodiscard]] static bool parse_request(const char *text, struct request *request) {
    long integers[4];
    char *end;
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        integers[i] = strtol(text, &end, 10);
        if (end == text || *end != ',')
            return false;
        text = end + 1;
    }
    *request = (struct request){.passes = (unsigned)integers[0],
                                .repeat_count = (unsigned)integers[1],
                                .batch_count = (unsigned)integers[2],
                                .cpu = integers[3],
                                .timeout_s = strtod(text, &end)};
    return end != text;
}

static void check_all_workloads(const struct image_header *header) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){CHECK_STACK_BYTES, CHECK_STACK_BYTES});
    const char *image_end = (const char *)header + image_size;
    while ((const char *)header < image_end) {
        header = load_workload(header);
        check_workload();
    }
}

int main(int argc, char **argv) {
    set_engine_callbacks((struct engine_callbacks){report_out_of_memory, report_rejection,
                                                   can_retry_call, record_change});
    if (argc >= 4 && strcmp(argv[1], "--loop") == 0) {
        if (argc > 4 && strcmp(argv[4], "--no-forgets") == 0)
            worker.request.passes = PASS_NO_FORGETS;
        return run_profiling_loop(argv[3], strtod(argv[2], nullptr));
    }
    if (argc != 2 || !parse_request(argv[1], &worker.request)) {
        fputs("This is an engine; use it through `wgbench run --engine`.\n", stderr);
        return EXIT_ERROR;
    }
    exit_with_parent();
    reply_descriptor = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* so that output of the engine cannot corrupt the reply */
    worker.reply.is_pinned = worker.request.cpu >= 0 && pin_to_cpu((size_t)worker.request.cpu);
    const struct image_header *image = map_image();
    send_bytes(WORKER_HANDSHAKE, strlen(WORKER_HANDSHAKE));
    if (!image)
        engine_out_of_memory();
    if (worker.request.passes & PASS_CHECK) {
        check_all_workloads(image);
    } else {
        load_workload(image);
        worker.clock_overhead_ns = measure_clock_overhead_ns();
        run_passes();
    }
    send_reply_and_exit(STATUS_OK);
}
