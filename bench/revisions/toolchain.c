/* Runs shell commands for builds, classifies their failures, and hashes the installed tools. */
#include "revisions/toolchain.h"

#include "support/files.h"
#include "support/process.h"
#include "support/random.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Exit statuses of the shell. */
constexpr int EXIT_NOT_EXECUTABLE = 126;
constexpr int EXIT_SIGNAL_BASE = 128;

/* Returns null if the process succeeded. */
static const char *describe_shell_error(const struct process_result *result) {
    if (!result->signal_number && result->exit_status == 0)
        return nullptr;
    if (*result->error_output)
        return arena_format("%s", result->error_output);
    if (result->signal_number)
        return arena_format("%s", strsignal(result->signal_number));
    return arena_format("the build exited with status %d", result->exit_status);
}

/* TMPDIR is the scratch directory, so that a killed command leaves no temporary files behind. */
struct shell_result run_traced_shell(const char *command, const char *directory,
                                     const char *log_path) {
    struct process_result result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("/bin/sh", "-c", arena_format("exec >&2; %s", command)),
        .directory = directory,
        .file_log_path = log_path,
        .environment = ARGUMENTS("TMPDIR", get_scratch_directory(), "LC_ALL", "C", "ASAN_OPTIONS",
                                 "detect_leaks=0"),
        .is_detached = true});
    const int status =
        result.signal_number ? EXIT_SIGNAL_BASE + result.signal_number : result.exit_status;
    const char *errors = describe_shell_error(&result);
    process_result_free(&result);
    return (struct shell_result){errors, status};
}

struct shell_result run_shell(const char *command, const char *directory) {
    return run_traced_shell(command, directory, nullptr);
}

const char *probe_compiler(const char *flags) {
    static const char source[] = "int main(void) { return 0; }\n";
    write_file(get_scratch_directory(), "probe.c", source, strlen(source));
    return run_shell(arena_format("rm -f probe && %s %s -o probe probe.c && ./probe",
                                  get_build_property("compile"), flags),
                     get_scratch_directory())
        .errors;
}

const char *get_compiler_version(const char *compiler) {
    struct process_result result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("/bin/sh", "-c", arena_format("%s --version", compiler)),
        .environment = ARGUMENTS("LC_ALL", "C"),
        .is_detached = true});
    const int length = result.exit_status == 0 ? (int)strcspn(result.output, "\n") : 0;
    const char *version = arena_sanitize(arena_format("%.*s", length, result.output));
    process_result_free(&result);
    return version;
}

void require_compiler(void) {
    const char *errors = probe_compiler("");
    const char *probe_path = arena_format("%s/probe", get_scratch_directory());
    if (!errors || is_interrupted())
        return;
    if (is_regular_file(probe_path) && access(probe_path, X_OK) != 0)
        exit_with_error(
            EXIT_ERROR,
            "cannot execute programs in %s, whose file system may be mounted noexec; set TMPDIR to "
            "a directory that allows execution",
            get_scratch_directory());
    exit_with_error(EXIT_ERROR, "this machine could not build a one-line program:\n%s", errors);
}

void search_files(const char *directory, const char *options, const char *text,
                  struct strings *lines) {
    struct process_result result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("grep", "-rIF", options, "-e", text, "."), .directory = directory});
    strings_split(lines, result.output, "\t\r\n"); /* compilers show a tab as spaces */
    process_result_free(&result);
}

/* Whether `errors` contains `phrase` as a tool's diagnostic. A match that only quotes a file in
 * `source_directory` does not count. */
static bool has_tool_diagnostic(const char *phrase, const char *errors,
                                const char *source_directory) {
    const char *error_line = strstr(errors, phrase);
    if (!error_line)
        return false;
    while (error_line > errors && error_line[-1] != '\n')
        error_line--;
    error_line = arena_format("%.*s", (int)strcspn(error_line, "\n"), error_line);
    struct strings lines = {0};
    search_files(source_directory, "-h", phrase, &lines);
    bool is_quoted = false;
    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.items[i], error_line) ||
            (strstr(lines.items[i], phrase) && strstr(errors, lines.items[i])))
            is_quoted = true;
    strings_free(&lines);
    return !is_quoted;
}

/* A probe program may build although a large one exhausts a resource. Compilers and linkers have no
 * exit status for that, so this matches their messages. */
bool is_resource_failure(struct shell_result result, const char *source_directory) {
    static const int error_numbers[] = {ENOSPC, EDQUOT, EFBIG, ENOMEM, EMFILE,
                                        ENFILE, EAGAIN, EROFS, EIO};
    static const int signals[] = {SIGKILL, SIGTERM, SIGXFSZ, SIGXCPU};
    struct strings phrases = {0};
    strings_split(&phrases, "out of memory allocating|memory exhausted|ERROR: out of memory", "|");
    for (size_t i = 0; i < COUNT_OF(error_numbers); i++)
        strings_add(&phrases, "%s", strerror(error_numbers[i]));
    bool is_exhausted = false;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        const char *signal_name = strsignal(signals[i]);
        strings_split(&phrases,
                      arena_format("%s signal terminated|[%s]|command: %s", signal_name,
                                   signal_name, signal_name),
                      "|");
        if (result.status == EXIT_SIGNAL_BASE + signals[i])
            is_exhausted = true;
    }
    for (size_t i = 0; i < phrases.count && !is_exhausted; i++)
        is_exhausted = has_tool_diagnostic(phrases.items[i], result.errors, source_directory);
    strings_free(&phrases);
    return is_exhausted;
}

bool is_command_missing(struct shell_result result) {
    return result.status == EXIT_NOT_STARTED || result.status == EXIT_NOT_EXECUTABLE ||
           (result.errors && strstr(result.errors, "] Error 127")); /* from make */
}

/* Modification times are omitted, since they differ on each CI runner. */
uint64_t hash_installed_commands(void) {
    struct strings directories = {};
    strings_split(&directories, getenv("PATH") ? getenv("PATH") : "", ":");
    uint64_t hash = 0;
    for (size_t i = 0; i < directories.count; i++) {
        struct strings names = {};
        add_glob_matches(directories.items[i], "*", &names);
        for (size_t j = 0; j < names.count; j++) {
            char *path = format_string("%s/%s", directories.items[i], names.items[j]);
            struct stat status;
            const uint64_t size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
            hash += hash_bytes(size, names.items[j], strlen(names.items[j]));
            free(path);
        }
        strings_free(&names);
    }
    strings_free(&directories);
    return hash;
}

uint64_t hash_runtime(const char *program) {
    static const char script[] =
        "valgrind --version; ldd \"$1\" | sed -n 's|^[^/]*\\(/.*\\) (0x.*|\\1|p' | "
        "while IFS= read -r library; do cksum <\"$library\"; done";
    struct process_result result = run_process(
        &(struct process_spec){.argv = ARGUMENTS("/bin/sh", "-c", script, "sh", program)});
    const uint64_t hash = hash_bytes(0, result.output, result.output_size);
    process_result_free(&result);
    return hash;
}

void require_unchanged_compiler(void) {
    static const char *first_version;
    const char *version = get_compiler_version(get_build_property("compile"));
    if (!*version) /* the build itself will report why the compiler fails */
        return;
    if (first_version && !strings_equal(version, first_version))
        exit_with_error(
            EXIT_ERROR,
            "the compiler changed from '%s' to '%s' between two builds, so they cannot be "
            "compared; run the command again",
            first_version, version);
    first_version = version;
}
