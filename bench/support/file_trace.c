/* Traces the open and exec calls of a process tree with ptrace. */
#include "support/file_trace.h"

#include "support/base.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr int SYSCALL_STOP_SIGNAL = SIGTRAP | 0x80;
constexpr int PTRACE_EVENT_SHIFT = 16;
constexpr size_t PROC_PATH_SIZE = 64;

struct tracer {
    int log_descriptor;
    LIST(pid_t) opening_threads; /* between the entry and the exit of an open call */
};

static bool is_open_call(uint64_t syscall_number) {
#ifdef SYS_open
    if (syscall_number == SYS_open)
        return true;
#endif
    return syscall_number == SYS_openat || syscall_number == SYS_openat2;
}

static bool get_syscall_info(pid_t thread_id, struct __ptrace_syscall_info *info) {
    return ptrace(PTRACE_GET_SYSCALL_INFO, thread_id, sizeof *info, info) > 0;
}

static void log_link_target(const struct tracer *tracer, const char *link_path) {
    char target[PATH_MAX];
    const ssize_t length = readlink(link_path, target, sizeof target);
    if (length > 0 && dprintf(tracer->log_descriptor, "%.*s\n", (int)length, target) < 0) {
        perror("cannot write the log of opened files");
        _exit(EXIT_ERROR);
    }
}

/* A traced process gains no privileges from exec, which would break sudo and snap packages. */
static bool is_privileged_program(pid_t thread_id, uint64_t path_address) {
    char memory_path[PROC_PATH_SIZE], path[PATH_MAX] = "";
    snprintf(memory_path, sizeof memory_path, "/proc/%d/mem", thread_id);
    const int memory_descriptor = open(memory_path, O_RDONLY);
    const bool has_path = pread(memory_descriptor, path, sizeof path - 1, (off_t)path_address) > 0;
    close(memory_descriptor);
    struct stat status;
    return has_path && stat(path, &status) == 0 &&
           (status.st_mode & (S_ISUID | S_ISGID) ||
            getxattr(path, "security.capability", nullptr, 0) > 0);
}

/* Returns whether `thread_id` was in `tracer->opening_threads`. */
static bool remove_opening_thread(struct tracer *tracer, pid_t thread_id) {
    FOR_EACH (entry, tracer->opening_threads) {
        if (*entry == thread_id) {
            *entry = tracer->opening_threads.items[--tracer->opening_threads.count];
            return true;
        }
    }
    return false;
}

static void handle_syscall_stop(struct tracer *tracer, pid_t thread_id) {
    struct __ptrace_syscall_info info = {};
    const bool was_opening = remove_opening_thread(tracer, thread_id);
    if (!get_syscall_info(thread_id, &info))
        return;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
        if (is_open_call(info.entry.nr))
            LIST_ADD(tracer->opening_threads, thread_id);
        else if (info.entry.nr == SYS_execve &&
                 is_privileged_program(thread_id, info.entry.args[0]))
            ptrace(PTRACE_DETACH, thread_id, 0L, 0L);
    } else if (was_opening && !info.exit.is_error) {
        char link_path[PROC_PATH_SIZE];
        snprintf(link_path, sizeof link_path, "/proc/%d/fd/%d", thread_id, (int)info.exit.rval);
        log_link_target(tracer, link_path);
    }
}

/* Returns the signal to deliver to `thread_id`, or 0. Each new tracee starts with a SIGSTOP. */
static int handle_stop(struct tracer *tracer, pid_t thread_id, int wait_status) {
    const int signal_number = WSTOPSIG(wait_status), event = wait_status >> PTRACE_EVENT_SHIFT;
    if (signal_number == SYSCALL_STOP_SIGNAL) {
        handle_syscall_stop(tracer, thread_id);
        return 0;
    }
    if (event == PTRACE_EVENT_EXEC) {
        char link_path[PROC_PATH_SIZE];
        snprintf(link_path, sizeof link_path, "/proc/%d/exe", thread_id);
        log_link_target(tracer, link_path);
    }
    return event || signal_number == SIGSTOP ? 0 : signal_number;
}

/* Returns false if the kernel is older than 5.3, which added PTRACE_GET_SYSCALL_INFO. */
static bool configure_tracee(pid_t child_pid) {
    constexpr long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                             PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    return get_syscall_info(child_pid, &(struct __ptrace_syscall_info){}) &&
           ptrace(PTRACE_SETOPTIONS, child_pid, 0L, options) == 0;
}

/* Returns the wait status of `child_pid`. Descendants that outlive it are detached when the tracer
 * exits. */
static int trace_until_exit(pid_t child_pid, const char *log_path) {
    struct tracer tracer = {.log_descriptor = -1};
    for (;;) {
        int wait_status;
        const pid_t thread_id = waitpid(-1, &wait_status, __WALL);
        if (thread_id < 0) {
            perror("cannot wait for a traced process");
            _exit(EXIT_ERROR);
        }
        if (!WIFSTOPPED(wait_status)) {
            if (thread_id == child_pid)
                return wait_status;
            continue;
        }
        if (tracer.log_descriptor < 0 && configure_tracee(child_pid))
            tracer.log_descriptor = open(log_path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        if (tracer.log_descriptor < 0)
            ptrace(PTRACE_DETACH, thread_id, 0L, 0L);
        else
            ptrace(PTRACE_SYSCALL, thread_id, 0L,
                   (long)handle_stop(&tracer, thread_id, wait_status));
    }
}

void start_file_trace(const char *log_path) {
    const pid_t child_pid = fork();
    if (child_pid < 0) {
        perror("cannot start a traced process");
        _exit(EXIT_ERROR);
    }
    if (child_pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0)
            raise(SIGSTOP);
        return;
    }
    const int wait_status = trace_until_exit(child_pid, log_path);
    if (WIFSIGNALED(wait_status)) {
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
    }
    _exit(WEXITSTATUS(wait_status));
}
