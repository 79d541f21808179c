/* Reads, writes, lists and removes files and directories. */
#include "support/files.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void exit_with_errno(const char *action, const char *path) {
    exit_with_error(EXIT_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

FILE *open_input(const char *path) {
    if (strings_equal(path, "-"))
        return stdin;
    FILE *file = nullptr;
    if (is_directory(path))
        errno = EISDIR;
    else
        file = fopen(path, "rb");
    if (!file)
        log_message("wgbench: cannot read %s: %s", path, strerror(errno));
    return file;
}

void close_input(FILE *file) {
    if (file != stdin)
        fclose(file);
}

char *read_remaining(FILE *file, const char *path, char *text, size_t *size) {
    size_t length = *size, capacity = length;
    do {
        text = grow_array(text, &capacity, length + BUFSIZ, 1);
        length += fread(text + length, 1, capacity - length - 1, file);
    } while (length == capacity - 1);
    if (ferror(file))
        exit_with_errno("read", path);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): fread leaves one byte of capacity
    text[length] = '\0';
    *size = length;
    return text;
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file)
        exit_with_errno("read", path);
    size_t length = 0;
    char *text = read_remaining(file, path, nullptr, &length);
    if (size)
        *size = length;
    fclose(file);
    return text;
}

struct output_file output_open(const char *directory, const char *name) {
    struct output_file output = {.path = format_string("%s/%s", directory, name)};
    output.temp_path = format_string("%s.part", output.path);
    output.file = fopen(output.temp_path, "wb");
    if (!output.file)
        exit_with_errno("write", output.path);
    return output;
}

void output_close(struct output_file *output) {
    const bool has_write_error = ferror(output->file);
    if (fclose(output->file) != 0 || has_write_error ||
        rename(output->temp_path, output->path) != 0) {
        const int saved_errno = errno;
        remove(output->temp_path);
        errno = saved_errno;
        exit_with_errno("write", output->path);
    }
    free(output->path);
    free(output->temp_path);
}

void write_file(const char *directory, const char *name, const char *bytes, size_t size) {
    struct output_file output = output_open(directory, name);
    fwrite(bytes, 1, size, output.file);
    output_close(&output);
}

void copy_file(const char *source_path, const char *directory, const char *name) {
    size_t size;
    struct stat status;
    char *bytes = read_file(source_path, &size);
    write_file(directory, name, bytes, size);
    if (stat(source_path, &status) != 0 ||
        chmod(arena_format("%s/%s", directory, name), status.st_mode) != 0)
        exit_with_errno("copy", source_path);
    free(bytes);
}

void check_new_file(const char *path) {
    FILE *file = fopen(path, "wbx");
    if (!file)
        exit_with_errno("create", path);
    fclose(file);
    remove(path);
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

void make_directories(const char *path) {
    char *prefix = format_string("%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!is_directory(prefix) && mkdir(prefix, 0777) != 0 &&
            (errno != EEXIST || !is_directory(prefix)))
            exit_with_errno("create the directory", prefix);
        *slash = '/';
    }
    free(prefix);
}

static int is_visible_entry(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

void list_directory(const char *path, struct strings *names) {
    struct dirent **entries;
    const int entry_count = scandir(path, &entries, is_visible_entry, nullptr);
    if (entry_count < 0)
        exit_with_errno("list", path);
    for (int i = 0; i < entry_count; i++) {
        strings_add(names, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    strings_sort(names);
}

/* nftw does not suit this traversal, because POSIX gives it no way to skip hidden directories. */
void list_files(const char *root, const char *path, struct strings *paths) {
    struct strings queue = {};
    strings_add(&queue, "%s", path);
    for (size_t queue_index = 0; queue_index < queue.count; queue_index++) {
        const char *relative_path = queue.items[queue_index];
        char *full_path = format_string("%s/%s", root, relative_path);
        struct strings names = {};
        if (is_directory(full_path))
            list_directory(full_path, &names);
        else if (access(full_path, F_OK) == 0)
            strings_add(paths, "%s", relative_path);
        else if (errno != ENOENT && errno != ENOTDIR)
            exit_with_errno("read", full_path);
        for (size_t i = 0; i < names.count; i++)
            strings_add(&queue, "%s/%s", relative_path, names.items[i]);
        strings_free(&names);
        free(full_path);
    }
    strings_free(&queue);
    strings_sort(paths);
}

bool add_glob_matches(const char *directory, const char *pattern, struct strings *paths) {
    const char *full_pattern = arena_format("%s/%s", escape_wildcards(directory), pattern);
    glob_t matches;
    const bool has_match = glob(full_pattern, 0, nullptr, &matches) == 0;
    if (has_match && paths)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            strings_add(paths, ".%s", matches.gl_pathv[i] + strlen(directory));
    globfree(&matches);
    return has_match;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    remove(path);
    return 0;
}

void remove_tree(const char *path) {
    constexpr int max_open_directories = 16;
    nftw(path, remove_entry, max_open_directories, FTW_DEPTH | FTW_PHYS);
}
