/* Wrappers that are linked with wgbench's objects to make wgbench-light, which omits slow steps
 * that few tests need and can block until a test sends a signal. */
#include "check/search.h"
#include "revisions/isolation.h"
#include "support/file_trace.h"
#include "support/process.h"
#include "workloads/generate/contract_cases.h"
#include "workloads/generate/random_tests.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

// NOLINTBEGIN(readability-redundant-parentheses): typeof requires them
typeof(run_quick_check) __wrap_run_quick_check, __real_run_quick_check;
typeof(generate_mass_forget) __wrap_generate_mass_forget, __real_generate_mass_forget;
typeof(generate_deep_case) __wrap_generate_deep_case, __real_generate_deep_case;
typeof(generate_large_test) __wrap_generate_large_test, __real_generate_large_test;
typeof(start_file_trace) __wrap_start_file_trace, __real_start_file_trace;
typeof(find_isolation_error) __wrap_find_isolation_error, __real_find_isolation_error;
typeof(take_sample) __wrap_take_sample, __real_take_sample;
typeof(log_message) __wrap_log_message, __real_log_message;
typeof(show_progress) __wrap_show_progress;
typeof(clock_gettime) __wrap_clock_gettime, __real_clock_gettime;
// NOLINTEND(readability-redundant-parentheses)
void __wrap_relink_worker(void);

/* True during the quick check of a commit, whose large workloads are replaced by small ones. */
static bool is_in_quick_check;

struct engine_failure __wrap_run_quick_check(const struct engine_under_test *target) {
    is_in_quick_check = true;
    const struct engine_failure failure = __real_run_quick_check(target);
    is_in_quick_check = false;
    return failure;
}

struct workload __wrap_generate_mass_forget(uint32_t node_count) {
    return __real_generate_mass_forget(is_in_quick_check ? 100 : node_count);
}

struct workload __wrap_generate_deep_case(size_t recipe_index, uint32_t path_length) {
    return __real_generate_deep_case(recipe_index, 10 + path_length / 10000);
}

struct workload __wrap_generate_large_test(uint64_t seed) {
    return is_in_quick_check ? generate_tiny_test(seed, (struct allowed_operations){0})
                             : __real_generate_large_test(seed);
}

/* A scripted clock has no noise, so two replays are enough for a sample. */
struct sample __wrap_take_sample(const struct description *description, const char *program_path,
                                 const struct image *image, struct request request) {
    if (request.repeat_count == 0) {
        request.repeat_count = 2;
        request.batch_count = 2;
    }
    return __real_take_sample(description, program_path, image, request);
}

/* Code layout does not affect a scripted clock, so relinking is omitted. */
void __wrap_relink_worker(void) {}

/* Tracing doubles the time of a toy build, so a test requests it by setting $TRACE_BUILDS. */
void __wrap_start_file_trace(const char *log_path) {
    if (getenv("TRACE_BUILDS"))
        __real_start_file_trace(log_path);
}

const char *__wrap_find_isolation_error(const struct build *build, const char *log_path) {
    return getenv("TRACE_BUILDS") ? __real_find_isolation_error(build, log_path) : nullptr;
}

/* Blocks after a message that contains $BLOCK_AFTER_MESSAGE until a signal arrives, so that a test
 * can interrupt wgbench at a deterministic point. */
void __wrap_log_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = format_string_va(format, arguments);
    va_end(arguments);
    __real_log_message("%s", message);
    const char *blocking_text = getenv("BLOCK_AFTER_MESSAGE");
    while (blocking_text && strstr(message, blocking_text) && !is_interrupted())
        poll(nullptr, 0, 10);
    free(message);
}

/* Logs every progress message. The real function limits their rate by the clock. */
void __wrap_show_progress(double, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = format_string_va(format, arguments);
    va_end(arguments);
    __wrap_log_message("%s", message);
    free(message);
}

/* If the file $CLOCK_FILE exists, its size in bytes is the current time in milliseconds. */
int __wrap_clock_gettime(clockid_t clock_id, struct timespec *time) {
    const char *path = getenv("CLOCK_FILE");
    struct stat file_status;
    if (!path || stat(path, &file_status) != 0)
        return __real_clock_gettime(clock_id, time);
    *time = (struct timespec){file_status.st_size / 1000, file_status.st_size % 1000 * 1000000L};
    return 0;
}
