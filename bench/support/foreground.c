/* Runs a user's command in the foreground, and forwards signals to it. */
#include "support/process.h"

#include "support/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const int forwarded_signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                        SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

/* An idle process in the same process group, which detects signals sent to the entire group. The
 * command has already received such a signal, so it must not be forwarded. */
struct signal_probe {
    pid_t pid;
    int stdin_pipe; /* closing this makes the probe exit */
};

static void disable_core_dumps(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static pid_t fork_with_pipe(int pipe_descriptors[2], const char *process_name) {
    if (pipe2(pipe_descriptors, O_CLOEXEC) != 0)
        exit_with_errno("start", process_name);
    const pid_t pid = fork();
    if (pid < 0)
        exit_with_errno("start", process_name);
    return pid;
}

/* The probe executes cat, so that `pkill wgbench` does not match it. */
static struct signal_probe start_signal_probe(void) {
    int pipe_descriptors[2];
    const pid_t pid = fork_with_pipe(pipe_descriptors, "cat");
    if (pid == 0) {
        for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
            signal(forwarded_signals[i], SIG_DFL);
        disable_core_dumps();
        reset_inherited_state();
        dup2(pipe_descriptors[0], STDIN_FILENO);
        exec_process(&(struct process_spec){.argv = ARGUMENTS("/bin/cat")});
        _exit(EXIT_NOT_STARTED);
    }
    close(pipe_descriptors[0]);
    return (struct signal_probe){pid, pipe_descriptors[1]};
}

static void discard_pending_signal(int signal_number) {
    void (*const handler)(int) = signal(signal_number, SIG_IGN);
    signal(signal_number, handler);
}

/* Sends `signal_number` to `command_pid`, unless the signal also killed `*probe`. Replaces `*probe`
 * with a new one. */
static void forward_signal(int signal_number, pid_t command_pid, struct signal_probe *probe) {
    constexpr long delivery_delay_ns = 20'000'000;
    nanosleep(&(struct timespec){0, delivery_delay_ns}, nullptr);
    const struct signal_probe old_probe = *probe;
    *probe = start_signal_probe();
    close(old_probe.stdin_pipe);
    int wait_status;
    if (waitpid(old_probe.pid, &wait_status, 0) > 0 && WIFSIGNALED(wait_status) &&
        WTERMSIG(wait_status) == signal_number)
        discard_pending_signal(signal_number); /* timeout(1) signals its child and the group */
    else
        kill(command_pid, signal_number);
}

static bool is_signal_pending(void) {
    sigset_t pending_signals;
    sigpending(&pending_signals);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        if (sigismember(&pending_signals, forwarded_signals[i]))
            return true;
    return false;
}

static pid_t start_command(const struct process_spec *spec, const sigset_t *signal_mask) {
    int error_pipe[2];
    const pid_t pid = fork_with_pipe(error_pipe, spec->argv[0]);
    if (pid == 0) {
        signal(SIGXFSZ, SIG_DFL);
        sigprocmask(SIG_SETMASK, signal_mask, nullptr);
        exec_process(spec);
        _exit(write(error_pipe[1], "", 1) < 0 ? EXIT_ERROR : EXIT_NOT_STARTED);
    }
    close(error_pipe[1]);
    if (read(error_pipe[0], &(char){}, 1) > 0) /* exec failed, and the child printed the error */
        exit(EXIT_ERROR);
    close(error_pipe[0]);
    return pid;
}

struct process_result run_in_foreground(const struct process_spec *spec,
                                        void (*poll_callback)(void *), void *context) {
    sigset_t forwarded_set, original_mask;
    sigemptyset(&forwarded_set);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        sigaddset(&forwarded_set, forwarded_signals[i]);
    sigprocmask(SIG_BLOCK, &forwarded_set, &original_mask);
    struct signal_probe probe = start_signal_probe();
    const pid_t command_pid = start_command(spec, &original_mask);
    int wait_status = 0;
    while (waitpid(command_pid, &wait_status, WNOHANG) == 0) {
        int signal_number;
        if (!is_signal_pending())
            poll_callback(context);
        else if (sigwait(&forwarded_set, &signal_number) == 0)
            forward_signal(signal_number, command_pid, &probe);
    }
    close(probe.stdin_pipe);
    waitpid(probe.pid, nullptr, 0);
    return (struct process_result){
        .exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1,
        .signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0};
}

int propagate_exit_status(const struct process_result *result) {
    if (!result->signal_number)
        return result->exit_status;
    sigset_t signal_set;
    sigemptyset(&signal_set);
    sigaddset(&signal_set, result->signal_number);
    disable_core_dumps(); /* do not overwrite the core file of the command */
    signal(result->signal_number, SIG_DFL);
    raise(result->signal_number);
    sigprocmask(SIG_UNBLOCK, &signal_set, nullptr);
    return 128 + result->signal_number;
}
