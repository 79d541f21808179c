/* Tests how run_process handles signals, background processes and long error output. */
#include "support/process.h"
#include "../support/check.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct process_result run_shell(const char *command) {
    return run_process(&(struct process_spec){.argv = ARGUMENTS("sh", "-c", command)});
}

static void test_signal_before_process_start_kills_the_process(void) {
    catch_interruptions();
    raise(SIGINT);
    struct process_result result = run_shell("sleep 20");
    CHECK(result.signal_number == SIGKILL && clear_interruption());
    process_result_free(&result);
    result = run_shell("echo again");
    CHECK(strings_equal(result.output, "again\n") && !is_interrupted());
    process_result_free(&result);
}

/* The background process holds the pipe open until it exits, so end of file shows that it ended. */
static void test_orphaned_background_process_is_killed(void) {
    int pipe_fds[2];
    CHECK(pipe(pipe_fds) == 0);
    struct process_result result =
        run_shell(arena_format("(sleep 20; echo late >&%d) & echo early", pipe_fds[1]));
    close(pipe_fds[1]);
    CHECK(strings_equal(result.output, "early\n") && read(pipe_fds[0], &(char){0}, 1) == 0);
    close(pipe_fds[0]);
    process_result_free(&result);
}

static void test_long_error_output_is_truncated_to_its_tail(void) {
    struct process_result result = run_shell("yes | head -c 20000000 >&2; echo cause >&2");
    CHECK(has_suffix(result.error_output, "\ncause") && strlen(result.error_output) < 3000000);
    process_result_free(&result);
}

int main(void) {
    RUN(test_signal_before_process_start_kills_the_process);
    RUN(test_orphaned_background_process_is_killed);
    RUN(test_long_error_output_is_truncated_to_its_tail);
}
