/* Runs the build tools, and distinguishes system failures from errors in the sources. */
#ifndef TOOLCHAIN_H
#define TOOLCHAIN_H

#include "support/base.h"

struct shell_result {
    const char *errors; /* null if the command succeeded */
    int status;         /* the exit status, or 128 plus the signal number */
};

[[nodiscard]] struct shell_result run_shell(const char *command, const char *directory);

/* Like run_shell, and logs the files that `command` opens to `log_path` unless that is null. */
[[nodiscard]] struct shell_result run_traced_shell(const char *command, const char *directory,
                                                   const char *log_path);

/* Compiles a one-line C program with `flags` and runs it. Returns the error output, or null. */
[[nodiscard]] const char *probe_compiler(const char *flags);

/* The first line that the shell command `compiler --version` prints now; empty if it fails. */
const char *get_compiler_version(const char *compiler);

/* Exits with the cause unless the C compiler can build a program that runs. */
void require_compiler(void);

/* Whether a tool was killed or exhausted a resource such as memory or disk space.
 * `source_directory` must contain only the command's input files. */
bool is_resource_failure(struct shell_result result, const char *source_directory);

/* Whether `result` shows that a command was not found or is not executable. */
bool is_command_missing(struct shell_result result);

/* Adds the output lines of `grep -rIF OPTIONS -e TEXT`, run in `directory`, to `lines`. */
void search_files(const char *directory, const char *options, const char *text,
                  struct strings *lines);

/* Hashes the names and sizes of the commands on PATH. */
uint64_t hash_installed_commands(void);

/* Hashes valgrind's version and the shared libraries that `program` loads, since both affect its
 * instruction count. */
uint64_t hash_runtime(const char *program);

/* Exits if the C compiler's version has changed since the first call. */
void require_unchanged_compiler(void);

#endif
