/* Creates the temporary directory of this process, and removes those of dead processes. */
#include "support/files.h"

#include "support/process.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static char *scratch_directory;

[[nodiscard]] static bool try_lock_file(int descriptor) {
    return fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

/* A process locks wgbench.lock in its scratch directory until it exits, so a directory whose lock
 * is free is stale. */
static void remove_stale_directories(const char *parent_directory) {
    glob_t matches;
    if (glob(arena_format("%s/wgbench-??????", escape_wildcards(parent_directory)), 0, nullptr,
             &matches) != 0)
        return;
    for (char **directory = matches.gl_pathv; *directory; directory++) {
        struct stat status;
        if (lstat(*directory, &status) != 0 || !S_ISDIR(status.st_mode) ||
            status.st_uid != geteuid())
            continue;
        const int lock_descriptor = open(arena_format("%s/wgbench.lock", *directory), O_RDWR);
        if (lock_descriptor < 0)
            continue;
        if (try_lock_file(lock_descriptor))
            remove_tree(*directory);
        close(lock_descriptor);
    }
    globfree(&matches);
}

/* Locks the file before renaming it to wgbench.lock, so that other processes never find the new
 * directory with a free lock. */
static void lock_scratch_directory(void) {
    const char *temp_path = arena_format("%s/temp.lock", scratch_directory);
    const char *lock_path = arena_format("%s/wgbench.lock", scratch_directory);
    const int lock_descriptor = open(temp_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock_descriptor < 0 ||
        (try_lock_file(lock_descriptor) && rename(temp_path, lock_path) != 0))
        exit_with_errno("write", temp_path);
}

/* Retries, because a child process that has just been killed may still finish creating a file. */
static void remove_scratch_directory(void) {
    constexpr int max_retry_count = 50;
    constexpr int retry_interval_ms = 20;
    remove_tree(scratch_directory);
    for (int i = 0; i < max_retry_count && access(scratch_directory, F_OK) == 0; i++) {
        poll(nullptr, 0, retry_interval_ms);
        remove_tree(scratch_directory);
    }
}

const char *get_scratch_directory(void) {
    if (scratch_directory)
        return scratch_directory;
    const char *parent_directory = getenv("TMPDIR");
    if (!parent_directory || !*parent_directory)
        parent_directory = "/tmp";
    remove_stale_directories(parent_directory);
    char *path = format_string("%s/wgbench-XXXXXX", parent_directory);
    if (mkdtemp(path))
        scratch_directory = realpath(path, nullptr);
    if (!scratch_directory)
        exit_with_errno("create a temporary directory in", parent_directory);
    free(path);
    start_cleanup_process(remove_scratch_directory);
    lock_scratch_directory();
    return scratch_directory;
}
