/* Declares the functions that read, write and list files and directories. Unless its comment says
 * otherwise, a function that fails exits the program with a message that names the path. */
#ifndef FILES_H
#define FILES_H

#include "support/base.h"

/* Exits the program with the message "cannot ACTION PATH" and the description of errno. */
[[noreturn]] void exit_with_errno(const char *action, const char *path);

/* Returns standard input if `path` is "-". On failure, logs an error and returns null. */
[[nodiscard]] FILE *open_input(const char *path);
void close_input(FILE *file);

/* Appends the rest of `file` and a null terminator to `text`, a heap block of `*size` bytes.
 * Returns the reallocated block, and updates `*size`, which excludes the terminator. */
char *read_remaining(FILE *file, const char *path, char *text, size_t *size);

/* Returns the null-terminated contents of `path`, which the caller frees. `size` may be null. */
char *read_file(const char *path, size_t *size);

/* A file that is written to `temp_path` and renamed to `path` when it is closed, so that a full
 * disk never leaves a truncated file at `path`. */
struct output_file {
    FILE *file;
    char *path, *temp_path;
};

struct output_file output_open(const char *directory, const char *name);
void output_close(struct output_file *output);
void write_file(const char *directory, const char *name, const char *bytes, size_t size);

/* Copies the contents and permissions of `source_path` to the file `name` in `directory`. */
void copy_file(const char *source_path, const char *directory, const char *name);

/* Exits the program if `path` exists or cannot be created. Leaves no file behind. */
void check_new_file(const char *path);

bool is_regular_file(const char *path);
bool is_directory(const char *path);
void make_directories(const char *path);

/* Appends the names in the directory `path`, except hidden ones, to `names`, and sorts `names`. */
void list_directory(const char *path, struct strings *names);

/* Appends all files at or below `path`, except hidden ones, to `paths`, and sorts `paths`. Both
 * `path` and the results are relative to `root`. */
void list_files(const char *root, const char *path, struct strings *paths);

/* Returns whether the glob `pattern` matches anything in `directory`. Unless `paths` is null,
 * appends each match to it as a relative path that starts with "./". */
bool add_glob_matches(const char *directory, const char *pattern, struct strings *paths);

/* Removes `path` recursively, and ignores errors. */
void remove_tree(const char *path);

/* scratch.c: returns a private directory under TMPDIR, which the first call creates. It is removed
 * when the program exits or is killed. After a system crash, the next wgbench process removes it.
 */
const char *get_scratch_directory(void);

/* installation.c: locates the directory that contains the executable, the engines, the traces, the
 * plot scripts and build-info. Its layout is the same before and after `make install`. */
void find_installation(const char *argv0);
const char *get_installation_directory(void);

/* Returns the value of the property `name`, such as "commit", in build-info, or null. */
const char *get_build_property(const char *name);

/* The format of the file name of the installed library that hooks ORC, given LLVM's major and minor
 * version. The library can replace the graph in the supported version, and only records in
 * others. */
#define HOOK_FILE_FORMAT "libwgjit-%u.%u.so"
constexpr int SUPPORTED_LLVM_MAJOR = 22;
constexpr int SUPPORTED_LLVM_MINOR = 1;

#endif
