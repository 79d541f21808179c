/* Starts child processes, captures their output, and kills them on interruption or exit. */
#include "support/process.h"

#include "support/clock.h"
#include "support/file_trace.h"
#include "support/files.h"
#include "support/timeout_monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int interrupt_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
static volatile sig_atomic_t received_signal, running_group_id;
static pid_t cleanup_pid;

/* Sends the running process group to the cleanup process, which reads end of file when this process
 * terminates. */
static int cleanup_socket = -1;

static void handle_sigchld(int) {}

void reset_inherited_state(void) {
    /* Open /dev/null in the opposite direction, so that using a closed stream still fails. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    sigset_t empty_set;
    sigemptyset(&empty_set);
    sigprocmask(SIG_SETMASK, &empty_set, nullptr);
    /* With a handler installed, the exit of a child interrupts poll. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handle_sigchld, .sa_flags = SA_RESTART},
              nullptr);
    signal(SIGXFSZ, SIG_IGN); /* a write past the file size limit then fails with EFBIG */
}

/* Also signals `leader_pid` directly, because it may not have created its process group yet. */
static void kill_process_group(pid_t leader_pid) {
    kill(leader_pid, SIGKILL);
    kill(-leader_pid, SIGKILL);
}

static void handle_interrupt_signal(int signal_number) {
    const int saved_errno = errno;
    received_signal = signal_number;
    if (running_group_id)
        kill_process_group(running_group_id);
    errno = saved_errno;
}

void catch_interruptions(void) {
    const struct sigaction action = {.sa_handler = handle_interrupt_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(interrupt_signals); i++) {
        struct sigaction previous_action;
        sigaction(interrupt_signals[i], &action, &previous_action);
        /* Under nohup, SIGHUP must stay ignored. */
        if (interrupt_signals[i] == SIGHUP && previous_action.sa_handler == SIG_IGN)
            sigaction(SIGHUP, &previous_action, nullptr);
    }
}

bool is_interrupted(void) {
    return received_signal != 0;
}

bool clear_interruption(void) {
    const bool was_interrupted = is_interrupted();
    received_signal = 0;
    return was_interrupted;
}

/* Applies the working directory and environment of `spec`. On failure, sets errno. */
[[nodiscard]] static bool apply_process_settings(const struct process_spec *spec) {
    if (spec->directory && chdir(spec->directory) != 0)
        return false;
    for (const char *const *variable = spec->environment; variable && *variable; variable += 2)
        if (setenv(variable[0], variable[1], 1) != 0)
            return false;
    return true;
}

void exec_process(const struct process_spec *spec) {
    /* execvp does not modify the strings, so copy the pointer to drop const without a warning. */
    char *const *argv;
    memcpy(&argv, &spec->argv, sizeof argv);
    if (apply_process_settings(spec))
        execvp(spec->argv[0], argv);
    fprintf(stderr, "%s%s: %s\n", EXEC_ERROR_PREFIX, spec->argv[0], strerror(errno));
}

static void create_socket_pair(int sockets[2], const char *process_name) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        exit_with_errno("start", process_name);
}

static void wait_for_cleanup_process(void) {
    close(cleanup_socket);
    waitpid(cleanup_pid, nullptr, 0);
}

void start_cleanup_process(void (*cleanup_callback)(void)) {
    static constexpr char process_name[] = "the cleanup process";
    int sockets[2];
    create_socket_pair(sockets, process_name);
    cleanup_pid = fork();
    if (cleanup_pid < 0)
        exit_with_errno("start", process_name);
    if (cleanup_pid == 0) {
        sigset_t all_signals;
        sigfillset(&all_signals);
        sigprocmask(SIG_BLOCK, &all_signals, nullptr);
        setsid();
        close(sockets[1]);
        pid_t group_id = 0;
        while (read(sockets[0], &group_id, sizeof group_id) > 0)
            continue;
        if (group_id)
            kill_process_group(group_id);
        cleanup_callback();
        _exit(EXIT_SUCCESS);
    }
    close(sockets[0]);
    cleanup_socket = sockets[1];
    atexit(wait_for_cleanup_process);
}

/* Sets the process group that the cleanup process will kill; 0 means none. */
static void set_cleanup_group(pid_t group_id) {
    send(cleanup_socket, &group_id, sizeof group_id, MSG_NOSIGNAL);
}

struct child_descriptors {
    int standard_input; /* -1 to open the input file of the process_spec */
    int standard_output, standard_error;
    int timeout_updates; /* becomes TIMEOUT_DESCRIPTOR; -1 for none */
};

/* Runs in the forked child. */
[[noreturn]] static void exec_child(const struct process_spec *spec,
                                    struct child_descriptors descriptors) {
    if (spec->is_detached)
        setsid();
    else
        setpgid(0, 0);
    set_cleanup_group(getpid());
    dup2(descriptors.standard_output, STDOUT_FILENO);
    dup2(descriptors.standard_error, STDERR_FILENO);
    if (spec->timeout_s > 0 && descriptors.timeout_updates >= 0)
        dup2(descriptors.timeout_updates, TIMEOUT_DESCRIPTOR);
    if (spec->file_log_path) {
        close(cleanup_socket); /* the tracer calls no exec, so FD_CLOEXEC would not close it */
        start_file_trace(spec->file_log_path);
    }
    int input_descriptor = descriptors.standard_input;
    if (input_descriptor < 0)
        input_descriptor =
            open(spec->input_path ? spec->input_path : "/dev/null", O_RDONLY | O_CLOEXEC);
    if (input_descriptor >= 0 && dup2(input_descriptor, STDIN_FILENO) == STDIN_FILENO)
        exec_process(spec);
    else
        fprintf(stderr, "%s%s: cannot open its standard input: %s\n", EXEC_ERROR_PREFIX,
                spec->argv[0], strerror(errno));
    _exit(EXIT_NOT_STARTED);
}

/* Starts `spec` in a new process group, so that its descendants can be killed with it. Closes the
 * parent's copies of the descriptors for standard output and standard error. */
static pid_t start_child(const struct process_spec *spec, struct child_descriptors descriptors) {
    const pid_t pid = fork();
    if (pid < 0)
        exit_with_errno("start", spec->argv[0]);
    if (pid == 0)
        exec_child(spec, descriptors);
    running_group_id = pid;
    if (is_interrupted()) /* the signal arrived before running_group_id was set */
        kill_process_group(pid);
    close(descriptors.standard_output);
    close(descriptors.standard_error);
    return pid;
}

/* Returns whether `pid` has exited, and if so kills its process group. Does not reap the child, so
 * that the kernel cannot reuse the group ID. */
static bool wait_for_exit(pid_t pid, int wait_options) {
    siginfo_t exit_info = {};
    if (waitid(P_PID, (id_t)pid, &exit_info, WEXITED | WNOWAIT | wait_options) != 0)
        exit_with_errno("wait for", "a child process");
    const bool has_exited = exit_info.si_pid != 0;
    if (has_exited)
        kill_process_group(pid);
    return has_exited;
}

/* Returns the wait status of `pid`. */
static int reap_child(pid_t pid) {
    int wait_status = 0;
    running_group_id = 0;
    set_cleanup_group(0);
    waitpid(pid, &wait_status, 0);
    return wait_status;
}

/* Uses a socket, because MSG_NOSIGNAL prevents SIGPIPE if the child has exited. */
struct coprocess start_coprocess(const struct process_spec *spec, const char *stderr_path) {
    const int stderr_descriptor = open(stderr_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (stderr_descriptor < 0)
        exit_with_errno("start", spec->argv[0]);
    int sockets[2];
    create_socket_pair(sockets, spec->argv[0]);
    const struct child_descriptors descriptors = {.standard_input = sockets[1],
                                                  .standard_output = sockets[1],
                                                  .standard_error = stderr_descriptor,
                                                  .timeout_updates = -1};
    FILE *output = check_allocation(fdopen(sockets[0], "r"));
    return (struct coprocess){output, start_child(spec, descriptors)};
}

void write_request(const struct coprocess *coprocess, const char *request) {
    send(fileno(coprocess->output), request, strlen(request), MSG_NOSIGNAL);
}

void stop_coprocess(struct coprocess *coprocess) {
    fclose(coprocess->output);
    wait_for_exit(coprocess->pid, 0);
    reap_child(coprocess->pid);
}

/* One output stream of a child, which is captured in memory so that a full disk loses no data. */
struct captured_stream {
    int pipe_descriptors[2];
    LIST(char) bytes;
};

/* At end of file, sets `poll_entry->fd` to -1, which poll ignores. */
static void read_chunk(struct pollfd *poll_entry, struct captured_stream *stream) {
    constexpr size_t chunk_bytes = 1 << 16;
    auto buffer = &stream->bytes;
    buffer->items = grow_array(buffer->items, &buffer->capacity, buffer->count + chunk_bytes, 1);
    const ssize_t byte_count = read(poll_entry->fd, buffer->items + buffer->count, chunk_bytes);
    if (byte_count > 0)
        buffer->count += (size_t)byte_count;
    else
        poll_entry->fd = -1;
}

static void discard_oldest_bytes(struct captured_stream *stream) {
    constexpr size_t retained_bytes = 1 << 20;
    auto buffer = &stream->bytes;
    if (buffer->count / 2 > retained_bytes) {
        memmove(buffer->items, buffer->items + buffer->count - retained_bytes, retained_bytes);
        buffer->count = retained_bytes;
    }
}

/* Reads both streams until the child exits, even if the pipes close earlier or a daemon keeps them
 * open. Kills the child if it times out. */
static enum timeout_kind capture_output(struct timeout_monitor *monitor,
                                        struct captured_stream *stdout_stream,
                                        struct captured_stream *stderr_stream) {
    struct pollfd poll_entries[] = {{.fd = stdout_stream->pipe_descriptors[0], .events = POLLIN},
                                    {.fd = stderr_stream->pipe_descriptors[0], .events = POLLIN}};
    enum timeout_kind timeout = TIMEOUT_NONE;
    for (;;) {
        const bool has_exited = wait_for_exit(monitor->pid, WNOHANG);
        if (!has_exited && timeout == TIMEOUT_NONE) {
            timeout = poll_timeout(monitor);
            if (timeout != TIMEOUT_NONE)
                kill_process_group(monitor->pid);
        }
        int poll_timeout_ms = TIMEOUT_POLL_INTERVAL_MS;
        if (has_exited)
            poll_timeout_ms = 0;
        else if (poll_entries[0].fd < 0 && poll_entries[1].fd < 0) /* the child is likely exiting */
            poll_timeout_ms = 1;
        if (poll(poll_entries, COUNT_OF(poll_entries), poll_timeout_ms) <= 0) {
            if (has_exited)
                return timeout;
            continue;
        }
        if (poll_entries[0].revents)
            read_chunk(&poll_entries[0], stdout_stream);
        if (poll_entries[1].revents) {
            read_chunk(&poll_entries[1], stderr_stream);
            discard_oldest_bytes(stderr_stream);
        }
    }
}

struct process_result run_process(const struct process_spec *spec) {
    struct captured_stream stdout_stream = {}, stderr_stream = {};
    int timeout_pipe[2];
    if (pipe2(stdout_stream.pipe_descriptors, O_CLOEXEC) != 0 ||
        pipe2(stderr_stream.pipe_descriptors, O_CLOEXEC) != 0 ||
        pipe2(timeout_pipe, O_CLOEXEC) != 0)
        exit_with_errno("start", spec->argv[0]);
    fcntl(timeout_pipe[0], F_SETFL, O_NONBLOCK);
    const struct child_descriptors descriptors = {
        .standard_input = -1,
        .standard_output = stdout_stream.pipe_descriptors[1],
        .standard_error = stderr_stream.pipe_descriptors[1],
        .timeout_updates = timeout_pipe[1]};
    const pid_t pid = start_child(spec, descriptors);
    close(timeout_pipe[1]);
    struct timeout_monitor monitor = {.pid = pid,
                                      .update_descriptor = timeout_pipe[0],
                                      .timeout_s = spec->timeout_s,
                                      .last_poll_ns = get_time_ns()};
    const enum timeout_kind timeout = capture_output(&monitor, &stdout_stream, &stderr_stream);
    const int wait_status = reap_child(pid);
    close(stdout_stream.pipe_descriptors[0]);
    close(stderr_stream.pipe_descriptors[0]);
    close(timeout_pipe[0]);

    auto error_output = &stderr_stream.bytes;
    while (error_output->count > 0 && error_output->items[error_output->count - 1] == '\n')
        error_output->count--;
    LIST_ADD(stdout_stream.bytes, '\0');
    LIST_ADD(stderr_stream.bytes, '\0');
    return (struct process_result){
        .exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1,
        .signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
        .output = stdout_stream.bytes.items,
        .output_size = stdout_stream.bytes.count - 1,
        .error_output = stderr_stream.bytes.items,
        .timeout = timeout};
}

void process_result_free(struct process_result *result) {
    free(result->output);
    free(result->error_output);
}
