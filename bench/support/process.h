/* Declares the functions that run child processes, and ensure that neither they nor their
 * descendants outlive this process. */
#ifndef PROCESS_H
#define PROCESS_H

#include "support/base.h"

#include <sys/types.h>

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, nullptr})

constexpr int EXIT_NOT_STARTED = 127;
constexpr int TIMEOUT_DESCRIPTOR = 3;

struct process_spec {
    const char *const *argv;
    const char *directory;          /* the working directory; null to inherit it */
    const char *input_path;         /* the path of standard input; null for /dev/null */
    const char *const *environment; /* alternating names and values of variables to set, or null */
    bool is_detached;          /* has no controlling terminal, so a prompt fails and cannot block */
    const char *file_log_path; /* passed to start_file_trace; null disables tracing */

    /* The child is killed soon after its CPU time or its sleep time exceeds this; 0 disables the
     * timeout. The child resets both times by writing a new timeout, as a double, to
     * TIMEOUT_DESCRIPTOR. */
    double timeout_s;
};

enum timeout_kind : unsigned { TIMEOUT_NONE, TIMEOUT_CPU, TIMEOUT_SLEEP };

struct process_result {
    int exit_status; /* -1 if a signal terminated the process */
    int signal_number;
    char *output;
    size_t output_size;
    char *error_output; /* the last 1 to 2 MiB of standard error, without trailing newlines */
    enum timeout_kind timeout;
};

[[nodiscard]] struct process_result run_process(const struct process_spec *spec);
void process_result_free(struct process_result *result);

/* A child process that responds to a sequence of requests. No other child may run concurrently. */
struct coprocess {
    FILE *output; /* the responses; reaches end of file if the child exits */
    pid_t pid;
};

struct coprocess start_coprocess(const struct process_spec *spec, const char *stderr_path);
void write_request(const struct coprocess *coprocess, const char *request);
void stop_coprocess(struct coprocess *coprocess);

/* foreground.c: runs a user's command with the standard streams and terminal of this process. Each
 * signal sent to this process reaches the command once. Calls `poll_callback(context)`, which
 * should sleep briefly, until the command exits. Sets only `exit_status` and `signal_number` in the
 * result. Leaves signals blocked, so that the caller's brief remaining work is not interrupted.
 * Exits the program if the command cannot be started. */
struct process_result run_in_foreground(const struct process_spec *spec,
                                        void (*poll_callback)(void *), void *context);

/* Returns the exit status in `result`. If a signal terminated the child, raises that signal. */
int propagate_exit_status(const struct process_result *result);

constexpr char EXEC_ERROR_PREFIX[] = "cannot run ";

/* Replaces this process with `spec`. Returns only on failure, after writing a message that starts
 * with EXEC_ERROR_PREFIX. */
void exec_process(const struct process_spec *spec);

/* Starts a process that waits for this one to terminate, even by SIGKILL, then kills the running
 * child and calls `cleanup_callback`. A normal exit waits for the cleanup. Call at most once. */
void start_cleanup_process(void (*cleanup_callback)(void));

/* Resets inherited state that would break this process or its children: closed standard streams,
 * and blocked or ignored signals. */
void reset_inherited_state(void);

/* Installs handlers for SIGINT and similar signals that make is_interrupted return true, so that
 * the caller can save partial results. While it is true, every child is killed as it starts. */
void catch_interruptions(void);
bool is_interrupted(void);

/* Resets is_interrupted to false, and returns its previous value. */
bool clear_interruption(void);

#endif
