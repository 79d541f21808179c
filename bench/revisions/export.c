/* Exports files by breadth-first traversal of a working tree or of git cat-file's tree objects. */
#include "revisions/export.h"

#include "registry/description.h"
#include "support/files.h"
#include "support/random.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int MAX_DEPTH = 32; /* bounds the traversal of a symbolic link cycle */

/* A file or directory that has not been copied yet. */
struct export_entry {
    const char *path;
    const char *pattern;  /* selects the entries below `path`; empty for all */
    size_t request_index; /* into `exporter.paths`, or their count for an included header */
    int depth;
    bool is_executable;
    const char *submodule_commit; /* null unless `path` is a submodule */
};

struct exporter {
    const char *directory, *header_directory;
    struct strings paths, ignored_paths, included_headers;
    LIST(struct export_entry) queue, submodules;
    bool *is_matched; /* indexed by `request_index` */
    struct export_summary summary;
};

static const char *join_path(const char *directory, const char *name) {
    return arena_format(*directory ? "%s/%s" : "%s%s", directory, name);
}

/* Returns the start of the file name if `line` is an include directive, and otherwise null. */
static const char *find_include_name(const char *line) {
    const char *cursor = line + strspn(line, " \t\r\n#");
    if (!has_prefix(cursor, "include"))
        return nullptr;
    cursor += strlen("include");
    cursor += strspn(cursor, " \t");
    return *cursor == '"' || *cursor == '<' ? cursor + 1 : nullptr;
}

static void enqueue_headers(struct exporter *exporter, const char *text) {
    for (const char *line = text; line; line = strchr(line + 1, '\n')) {
        const char *name = find_include_name(line);
        if (!name)
            continue;
        const char *path =
            arena_format("%s/%.*s", exporter->header_directory, (int)strcspn(name, "\">\n"), name);
        const size_t previous_count = exporter->included_headers.count;
        if (!strstr(path, "..") &&
            strings_intern(&exporter->included_headers, path) == previous_count)
            LIST_ADD(exporter->queue,
                     (struct export_entry){path, "", .request_index = exporter->paths.count});
    }
}

static void write_exported_file(struct exporter *exporter, const struct export_entry *entry,
                                const char *bytes, size_t size) {
    if (*entry->pattern) /* the rest of the pattern can match only inside a directory */
        return;
    const char *output_path = join_path(exporter->directory, entry->path);
    exporter->is_matched[entry->request_index] = true;
    if (is_regular_file(output_path)) /* two requested paths overlap */
        return;
    make_directories(
        arena_format("%.*s", (int)(strrchr(output_path, '/') - output_path), output_path));
    write_file(exporter->directory, entry->path, bytes, size);
    if (entry->is_executable && chmod(output_path, 0755) != 0)
        exit_with_errno("write", output_path);
    if (entry->request_index < exporter->paths.count)
        exporter->summary.file_count++;
    else
        exporter->summary.header_count++;
    exporter->summary.hash +=
        hash_bytes(hash_bytes(0, entry->path, strlen(entry->path)), bytes, size);
    if (*exporter->header_directory && *bytes)
        enqueue_headers(exporter, bytes);
}

/* A git tree can contain names such as "..", which would escape the output directory. */
static bool is_safe_name(const char *name) {
    return *name && !strpbrk(name, "/\n") && !strings_equal(name, ".") &&
           !strings_equal(name, "..") && !strings_equal(name, ".git");
}

static void enqueue_child(struct exporter *exporter, const struct export_entry *parent,
                          const char *name, bool is_executable, const char *submodule_commit) {
    const size_t length = strcspn(parent->pattern, "/");
    const char *name_pattern = arena_format("%.*s", (int)length, parent->pattern);
    const char *remaining_pattern = parent->pattern + length;
    if (*remaining_pattern == '/')
        remaining_pattern++;
    const bool is_exact_match = strings_equal(name, name_pattern);
    if (parent->depth == MAX_DEPTH || !is_safe_name(name) ||
        (*name_pattern && !is_exact_match && fnmatch(name_pattern, name, FNM_PERIOD) != 0))
        return;
    const struct export_entry child = {.path = join_path(parent->path, name),
                                       .pattern = remaining_pattern,
                                       .request_index = parent->request_index,
                                       .depth = parent->depth + 1,
                                       .is_executable = is_executable,
                                       .submodule_commit = submodule_commit};
    if (submodule_commit)
        LIST_ADD(exporter->submodules, child);
    else if (is_exact_match || !strings_contain(&exporter->ignored_paths, child.path))
        LIST_ADD(exporter->queue, child);
}

static void copy_from_disk(struct exporter *exporter, const struct export_entry *entry,
                           const char *path) {
    DIR *directory = opendir(path);
    if (directory) {
        for (const struct dirent *child_entry = readdir(directory); child_entry;
             child_entry = readdir(directory))
            enqueue_child(exporter, entry, child_entry->d_name,
                          access(join_path(path, child_entry->d_name), X_OK) == 0, nullptr);
        closedir(directory);
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        exit_with_errno("read", path);
    } else if (is_regular_file(path)) {
        size_t size;
        char *bytes = read_file(path, &size);
        write_exported_file(exporter, entry, bytes, size);
        free(bytes);
    }
}

/* Each entry of a git tree object is "MODE NAME", a zero byte and a binary hash. Mode 160000 is a
 * submodule, 100755 an executable and 120000 a symbolic link. */
static void enqueue_tree_entries(struct exporter *exporter, const struct export_entry *entry,
                                 const char *bytes, size_t size, size_t hash_size) {
    for (const char *tree_entry = bytes; tree_entry < bytes + size;
         tree_entry += strlen(tree_entry) + 1 + hash_size) {
        const char *submodule_commit = nullptr;
        for (size_t i = 0; i < hash_size && has_prefix(tree_entry, "160000"); i++)
            submodule_commit = arena_format("%s%02x", i ? submodule_commit : "",
                                            (unsigned char)tree_entry[strlen(tree_entry) + 1 + i]);
        enqueue_child(exporter, entry, strchr(tree_entry, ' ') + 1,
                      has_prefix(tree_entry, "100755") || has_prefix(tree_entry, "120000"),
                      submodule_commit);
    }
}

/* Reads one cat-file response: a header line that ends in a size, that many bytes, and a newline.
 * Returns false if the response is truncated. */
static bool copy_from_git(struct exporter *exporter, const struct export_entry *entry,
                          FILE *git_output, const char *repository_root) {
    char *header = nullptr;
    bool is_complete = getline(&header, &(size_t){0}, git_output) > 0 && has_suffix(header, "\n");
    if (is_complete && !has_suffix(header, " missing\n") && !has_suffix(header, " submodule\n")) {
        const size_t size = strtoul(strrchr(header, ' '), nullptr, 10);
        char *body = allocate_array(size + 1, 1);
        is_complete = fread(body, 1, size, git_output) == size && getc(git_output) == '\n';
        if (is_complete && strstr(header, " tree "))
            enqueue_tree_entries(exporter, entry, body, size, strcspn(header, " ") / 2);
        else if (is_complete && strstr(header, " blob "))
            write_exported_file(exporter, entry, body, size);
        else if (is_complete && has_prefix(header, "symlink ")) /* target outside the repository */
            copy_from_disk(exporter, entry, *body == '/' ? body : join_path(repository_root, body));
        free(body);
    }
    free(header);
    return is_complete;
}

/* Copies the queued paths from `commit`. `output_prefix` is the path of `project` within the output
 * directory. Truncated output after an interruption is not an error, since the interruption also
 * kills the build that follows. */
static void copy_commit(struct exporter *exporter, const struct project *project,
                        const char *commit, const char *output_prefix) {
    const char *errors_path = join_path(get_scratch_directory(), "git-errors");
    struct strings argv = {0};
    const struct process_spec spec = make_git_process_spec(
        project->root, &argv, ARGUMENTS("cat-file", "--batch", "--follow-symlinks"));
    struct coprocess git = start_coprocess(&spec, errors_path);
    strings_free(&argv);
    bool is_complete = true;
    for (size_t i = 0; i < exporter->queue.count && is_complete; i++) {
        const struct export_entry entry = exporter->queue.items[i];
        const char *relative_path = entry.path + strlen(output_prefix);
        if (*relative_path == '/')
            relative_path++;
        write_request(&git, arena_format("%s:%s%s\n", commit, project->prefix, relative_path));
        is_complete = copy_from_git(exporter, &entry, git.output, project->root);
    }
    exporter->queue.count = 0;
    stop_coprocess(&git);
    if (!is_complete && !is_interrupted()) {
        char *errors = read_file(errors_path, nullptr);
        if (has_suffix(errors, "\n"))
            errors[strlen(errors) - 1] = '\0';
        die_of_git_error(project->root, "cat-file", errors);
    }
}

/* Skips a submodule that is not checked out under `directory`, since git lacks its objects. */
static void copy_submodules(struct exporter *exporter, const char *directory) {
    for (size_t i = 0; i < exporter->submodules.count && directory; i++) {
        const struct export_entry entry = exporter->submodules.items[i];
        const char *repository_root = join_path(directory, entry.path);
        const char *git_path = join_path(repository_root, ".git");
        if (!is_regular_file(git_path) && !is_directory(git_path))
            continue;
        const struct project submodule_project = {repository_root, "", repository_root, true};
        if (!git_find_commit(&submodule_project, entry.submodule_commit))
            exporter->summary.missing_paths =
                arena_format("%s commit %s of the submodule %s; fetch that commit in the submodule",
                             exporter->summary.missing_paths, entry.submodule_commit, entry.path);
        LIST_ADD(exporter->queue, entry);
        copy_commit(exporter, &submodule_project, entry.submodule_commit, entry.path);
    }
}

struct export_summary export_revision(const struct project *project, const char *commit,
                                      const char *paths, const char *directory,
                                      const char *header_directory,
                                      struct strings *included_headers) {
    struct exporter exporter = {directory, header_directory, split_paths(paths),
                                .summary.missing_paths = ""};
    exporter.is_matched = allocate_array(exporter.paths.count + 1, sizeof *exporter.is_matched);
    if (!commit && project->has_git)
        exporter.ignored_paths = git_list_ignored(project, &exporter.paths);
    make_directories(directory);
    for (size_t i = 0; i < exporter.paths.count; i++) {
        const char *pattern =
            strings_equal(exporter.paths.items[i], ".") ? "" : exporter.paths.items[i];
        LIST_ADD(exporter.queue, (struct export_entry){"", pattern, .request_index = i});
    }
    if (commit)
        copy_commit(&exporter, project, commit, "");
    for (size_t i = 0; i < exporter.queue.count; i++) { /* empty unless this is a working tree */
        const struct export_entry entry = exporter.queue.items[i];
        copy_from_disk(&exporter, &entry, join_path(project->directory, entry.path));
    }
    copy_submodules(&exporter, project->directory);
    for (size_t i = 0; i < exporter.paths.count; i++)
        if (!exporter.is_matched[i])
            exporter.summary.missing_paths =
                arena_format("%s %s", exporter.summary.missing_paths, exporter.paths.items[i]);
    for (size_t i = 0; i < exporter.included_headers.count && included_headers; i++)
        strings_intern(included_headers, exporter.included_headers.items[i]);
    strings_free(&exporter.paths);
    strings_free(&exporter.ignored_paths);
    strings_free(&exporter.included_headers);
    free(exporter.queue.items);
    free(exporter.submodules.items);
    free(exporter.is_matched);
    return exporter.summary;
}
