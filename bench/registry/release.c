/* Finds installed copies of libLLVM, and creates an engine program for each requested one. */
#include "registry/release.h"
#include "protocol/orc_config.h"

#include "support/files.h"
#include "support/process.h"

#include <stdlib.h>
#include <string.h>

constexpr int MIN_LLVM_MAJOR = 15;
constexpr int MIN_PARTIAL_FAILURE_MAJOR = 22;
constexpr int MAX_LLVM_MAJOR = 60;

static constexpr char RELEASE_PREFIX[] = "orc:";
static constexpr char WAITGRAPH_SUFFIX[] = "+ours";
static constexpr char INSTALL_HINT[] =
    "Debian and conda-forge have packages such as libllvm22, and orc:PATH names any libLLVM";

/* Prints the paths in order of preference. conda lists its environments in environments.txt. */
static constexpr char LIST_LIBRARIES_SCRIPT[] =
    "{ [ -z \"$CONDA_PREFIX\" ] || printf '%s\\n' \"$CONDA_PREFIX/lib\";"
    "  \"${LLVM_CONFIG:-llvm-config}\" --libdir;"
    "  printf '%s\\n' /usr/lib/\"$(uname -m)\"-linux-gnu /usr/lib*/llvm*/lib* /usr/lib64 /usr/lib;"
    "  tr -d '\\r' <~/.conda/environments.txt | sed 's|$|/lib|';"
    "} | while IFS= read -r directory; do"
    "  for file in \"$directory\"/libLLVM.so.[1-9][0-9]* \"$directory\"/libLLVM-[1-9][0-9]*.so*; do"
    "    [ ! -f \"$file\" ] || printf '%s\\n' \"$file\";"
    "  done;"
    "done";

bool is_release_name(const char *engine_name) {
    return has_prefix(engine_name, RELEASE_PREFIX) || strings_equal(engine_name, "orc");
}

bool has_ours_suffix(const char *release_name) {
    return has_suffix(release_name, WAITGRAPH_SUFFIX);
}

/* Returns the path of the preferred libLLVM of `major_version`, or null. */
static const char *find_library(uint64_t major_version) {
    static struct strings library_paths;
    if (!library_paths.items) {
        struct process_result result = run_process(
            &(struct process_spec){.argv = ARGUMENTS("/bin/sh", "-c", LIST_LIBRARIES_SCRIPT)});
        strings_split(&library_paths, result.output, "\n");
        process_result_free(&result);
    }
    for (size_t i = 0; i < library_paths.count; i++)
        if (strtoull(strpbrk(strrchr(library_paths.items[i], '/'), "123456789"), nullptr, 10) ==
            major_version)
            return library_paths.items[i];
    return nullptr;
}

static struct orc_config resolve_orc_config(const char *name) {
    struct orc_config config = {"", ""};
    const bool uses_waitgraph = has_ours_suffix(name);
    const char *specifier = has_prefix(name, RELEASE_PREFIX) ? name + strlen(RELEASE_PREFIX) : "";
    const size_t suffix_length = uses_waitgraph ? strlen(WAITGRAPH_SUFFIX) : 0;
    const char *path = arena_format("%.*s", (int)(strlen(specifier) - suffix_length), specifier);
    uint64_t major_version;
    if (parse_count(path, &major_version)) {
        if (major_version < MIN_LLVM_MAJOR)
            exit_with_error(EXIT_ERROR, "%s: ORC's C API can replay a trace only from LLVM %d on",
                            name, MIN_LLVM_MAJOR);
        path = find_library(major_version);
        if (!path)
            exit_with_error(EXIT_ERROR, "%s: found no libLLVM of that release. %s", name,
                            INSTALL_HINT);
    }
    char *absolute_path = is_regular_file(path) ? realpath(path, nullptr) : nullptr;
    if (!absolute_path)
        exit_with_error(
            EXIT_ERROR,
            "%s: expected a release such as orc:22, or a library such as orc:build/lib/libLLVM.so, "
            "but '%s' is neither a whole number nor a file",
            name, path);
    snprintf(config.library_path, sizeof config.library_path, "%s", absolute_path);
    snprintf(config.hook_directory, sizeof config.hook_directory, "%s",
             uses_waitgraph ? get_installation_directory() : "");
    free(absolute_path);
    return config;
}

/* Copies the orc engine, appends `config` to the copy, and returns its path. */
static const char *write_engine_program(const struct orc_config *config) {
    static size_t program_count;
    const char *file_name = arena_format("orc-%03zu", program_count++);
    const char *path = arena_format("%s/%s", get_scratch_directory(), file_name);
    copy_file(arena_format("%s/engines/orc", get_installation_directory()), get_scratch_directory(),
              file_name);
    FILE *stream = fopen(path, "ab");
    if (!stream || fwrite(config, sizeof *config, 1, stream) != 1 || fclose(stream) != 0)
        exit_with_errno("write", path);
    return path;
}

static const char *query_llvm_version(const char *name, const char *program, const char *library) {
    struct process_result result =
        run_process(&(struct process_spec){.argv = ARGUMENTS(program),
                                           .environment = ARGUMENTS(VERSION_QUERY_VARIABLE, "1"),
                                           .timeout_s = 60});
    const char *errors = result.error_output;
    if (has_prefix(errors, "wgbench: "))
        errors += strlen("wgbench: ");
    if (result.exit_status != 0)
        exit_with_error(EXIT_ERROR, "%s: cannot use %s: %s", name, library,
                        arena_sanitize(*errors || !result.signal_number
                                           ? errors
                                           : strsignal(result.signal_number)));
    const char *version = arena_sanitize(result.output);
    process_result_free(&result);
    return version;
}

void describe_release(struct description *engine, const char *name) {
    static struct strings names, programs, versions; /* a cache, indexed like `names` */
    const size_t index = strings_intern(&names, name);
    if (index == programs.count) {
        const struct orc_config config = resolve_orc_config(name);
        strings_add(&programs, "%s", write_engine_program(&config));
        strings_add(&versions, "LLVM %s%s, %s",
                    query_llvm_version(name, programs.items[index], config.library_path),
                    *config.hook_directory ? " with our graph" : "",
                    arena_sanitize(config.library_path));
    }
    engine->name = arena_sanitize(name);
    engine->file = "";
    engine->program = programs.items[index];
    engine->version = versions.items[index];
    engine->is_release = true;
    engine->has_our_graph = has_ours_suffix(name);
    engine->role = engine->has_our_graph ? ROLE_REFERENCE : ROLE_PEER;
    engine->capabilities[CAPABILITY_PARTIAL_FAILURE] =
        strtol(engine->version + strlen("LLVM"), nullptr, 10) >= MIN_PARTIAL_FAILURE_MAJOR;
    engine->capabilities[CAPABILITY_SPAN_CONTAINERS] = false;
}

void expand_releases(struct strings *names) {
    struct strings expanded_names = {0};
    for (size_t i = 0; i < names->count; i++) {
        if (!strings_equal(names->items[i], "orc:all")) {
            strings_add(&expanded_names, "%s", names->items[i]);
            continue;
        }
        const size_t previous_count = expanded_names.count;
        for (unsigned major_version = MIN_LLVM_MAJOR; major_version <= MAX_LLVM_MAJOR;
             major_version++)
            if (find_library(major_version))
                strings_add(&expanded_names, "%s%u", RELEASE_PREFIX, major_version);
        if (expanded_names.count == previous_count)
            exit_with_error(EXIT_ERROR, "orc:all: found no libLLVM of release %d or later. %s",
                            MIN_LLVM_MAJOR, INSTALL_HINT);
        if (find_library(SUPPORTED_LLVM_MAJOR) &&
            add_glob_matches(
                get_installation_directory(),
                arena_format(HOOK_FILE_FORMAT, SUPPORTED_LLVM_MAJOR, SUPPORTED_LLVM_MINOR),
                nullptr))
            strings_add(&expanded_names, "%s%d%s", RELEASE_PREFIX, SUPPORTED_LLVM_MAJOR,
                        WAITGRAPH_SUFFIX);
    }
    strings_free(names);
    *names = expanded_names;
}
