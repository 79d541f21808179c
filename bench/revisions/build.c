/* Compiles and links one revision with one build config. */
#include "revisions/build.h"

#include "revisions/isolation.h"
#include "revisions/toolchain.h"
#include "support/files.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Padding objects have 16, 32, ... bytes, so a subset of them gives any aligned offset in a page.
 */
constexpr int PADDING_OBJECT_COUNT = 8;
constexpr int MIN_PADDING_BYTES = 16;

/* These names are unlikely to collide with a file in the project. */
static constexpr char WORKER_FILE[] = "wgbench-worker";
static constexpr char UNSTRIPPED_FILE[] = "wgbench-symbols";

/* The worker is stripped so that identical code gives identical executables. */
static const char *format_stripped_output_flags(void) {
    return arena_format("-s -o %s", WORKER_FILE);
}

/* Exits if `result` is a failure. Use it for commands that no revision can cause to fail. */
static void require_success(struct shell_result result, const char *action) {
    if (result.errors && !is_interrupted())
        exit_with_error(EXIT_ERROR, "this machine could not %s:\n%s", action, result.errors);
}

static void compile_padding_objects(void) {
    static bool is_compiled;
    for (int i = 0; i < PADDING_OBJECT_COUNT && !is_compiled; i++) {
        const char *source =
            arena_format("__asm__(\".text\\n.skip %d\");\n", MIN_PADDING_BYTES << i);
        write_file(get_scratch_directory(), "padding.c", source, strlen(source));
        const char *command =
            arena_format("%s -g0 -c -o padding%d.o padding.c", get_build_property("compile"), i);
        require_success(run_shell(command, get_scratch_directory()), "compile a one-line file");
    }
    is_compiled = true;
}

/* Shuffles and pads the objects unless `random_state` is null. */
static const char *format_link_command(const struct build *build, const char *output_flags,
                                       uint64_t *random_state) {
    const size_t object_count = build->objects.count;
    const char *worker_archive = arena_format("%s/libworker.a", get_installation_directory());
    uint32_t *permutation =
        random_state ? generate_permutation(random_state, (uint32_t)object_count + 1) : nullptr;
    struct text_stream command;
    FILE *stream = text_stream_open(&command);
    fprintf(stream, "%s %s", build->config.link, output_flags);
    for (size_t i = 0; i <= object_count; i++) {
        for (int j = 0; random_state && j < PADDING_OBJECT_COUNT; j++)
            if (generate_random_below(random_state, 2))
                fprintf(stream, " ../padding%d.o", j);
        const size_t object_index = permutation ? permutation[i] : i;
        const char *path =
            object_index < object_count ? build->objects.items[object_index] : worker_archive;
        fprintf(stream, " %s", quote_for_shell(path));
    }
    /* Repeat the archives, since the linker extracts only members that resolve earlier references.
     */
    for (size_t i = 0; i < object_count; i++)
        if (has_suffix(build->objects.items[i], ".a"))
            fprintf(stream, " %s", quote_for_shell(build->objects.items[i]));
    fprintf(stream, " %s %s %s", quote_for_shell(worker_archive), build->config.libraries,
            get_build_property("libraries"));
    free(permutation);
    return text_stream_close(&command);
}

/* Fills `build->objects`, and returns an error or null. Every explicit pattern must match, but only
 * one of the default patterns must. */
[[nodiscard]] static const char *collect_objects(struct build *build) {
    const struct description *config = &build->config;
    struct strings patterns = split_paths(config->objects);
    const char *error = nullptr;
    for (size_t i = 0; i < patterns.count; i++)
        if (!add_glob_matches(build->directory, patterns.items[i], &build->objects) &&
            *config->objects_location)
            error = arena_format("%s: error: the build produced no %s", config->objects_location,
                                 patterns.items[i]);
    strings_free(&patterns);
    if (error || build->objects.count > 0)
        return error;
    return arena_format("%s: error: the build produced no object or archive in its top directory; "
                        "if they are elsewhere, name them with `objects =`",
                        config->build_location);
}

/* Uses a prebuilt program. It can be relinked only if the archive PROGRAM.a holds its objects. */
static void use_prebuilt_program(struct build *build) {
    char *program = check_allocation(realpath(build->config.program, nullptr));
    const char *archive = arena_format("%s.a", program);
    make_directories(build->directory);
    if (is_regular_file(archive)) {
        require_success(
            run_shell(arena_format("ar x %s", quote_for_shell(archive)), build->directory),
            "unpack an archive");
        add_glob_matches(build->directory, "*.o", &build->objects);
    } else {
        build->unstripped_program = build->program;
        if (symlink(program, build->program) != 0)
            exit_with_errno("write", build->program);
    }
    free(program);
}

/* Reports a source file that is only a Git LFS pointer. The message precedes the compiler's errors
 * if those mention the file, and otherwise follows them. */
static void add_lfs_pointer_error(struct build *build) {
    struct strings pointer_paths = {0};
    search_files(build->directory, "-lx", "version https://git-lfs.github.com/spec/v1",
                 &pointer_paths);
    const char *mentioned_path = nullptr;
    FOR_EACH (path, pointer_paths)
        if (strstr(build->errors, strrchr(*path, '/') + 1))
            mentioned_path = *path;
    if (pointer_paths.count > 0) {
        const char *path = mentioned_path ? mentioned_path : pointer_paths.items[0];
        const char *lfs_error = arena_format(
            "error: %s is only a Git LFS pointer. For a working tree, run `git lfs pull`. "
            "To build commits, keep that file out of LFS, or take it out of `paths` and let "
            "`build` read a copy outside the checkout",
            path + strlen("./"));
        if (mentioned_path)
            build->errors = arena_format("%s\n%s", lfs_error, build->errors);
        else
            build->errors = arena_format("%s\n%s", build->errors, lfs_error);
    }
    strings_free(&pointer_paths);
}

/* Records the errors of a failed step in `build`. Exits if the cause is a system failure. */
static void record_step_failure(struct build *build, struct shell_result result,
                                const char *location, const char *step_name) {
    build->errors = result.errors;
    if (*location)
        build->errors = arena_format("%s\n%s: %s failed", result.errors, location, step_name);
    build->is_command_missing = is_command_missing(result);
    if (is_interrupted())
        return;
    require_compiler();
    remove_tree(
        build->directory); /* a build log would make the errors look like quoted source text */
    if (has_sources(build->checkout))
        export_sources(build->checkout, &build->config, build->commit, build->directory);
    if (is_resource_failure(result, build->directory) && !is_interrupted())
        exit_with_error(EXIT_ERROR, "this machine could not run a build:\n%s", build->errors);
    add_lfs_pointer_error(build);
}

/* Returns whether `command` succeeded. Only a commit's build is traced, since the checkout holds
 * the right files for the working tree. */
static bool run_build_step(struct build *build, const char *command, const char *location,
                           const char *step_name) {
    const char *log_path = arena_format("%s/opened-files", get_scratch_directory());
    remove(log_path);
    const struct shell_result result =
        run_traced_shell(command, build->directory, build->commit ? log_path : nullptr);
    if (build->commit && !is_interrupted()) {
        build->isolation_error = find_isolation_error(build, log_path);
        build->errors = build->isolation_error;
    }
    if (build->isolation_error)
        return false;
    if (result.errors)
        record_step_failure(build, result, location, step_name);
    return !result.errors;
}

static const char *read_compile_command(const char *directory) {
    const char *path = arena_format("%s/_compile-command", directory);
    if (!is_regular_file(path))
        return nullptr;
    char *text = read_file(path, nullptr);
    const char *command = arena_sanitize(text);
    free(text);
    return command;
}

static void compile_sources(struct build *build) {
    const struct checkout *checkout = build->checkout;
    const struct description *config = &build->config;
    const struct project *project = &checkout->project;
    build->sources = export_sources(checkout, config, build->commit, build->directory);
    const char *command = arena_format("%s%s", checkout->shell_preamble, config->build);
    const char *missing_sources_error = arena_format(
        "%s: the revision has no%s (in %s%s%s)", config->paths_location,
        build->sources.missing_paths, project->root, *project->prefix ? "/" : "", project->prefix);
    if (build->sources.file_count == 0 && !checkout->allows_missing_sources)
        build->errors = missing_sources_error;
    else if (run_build_step(build, command, config->build_location, "this command"))
        build->errors = collect_objects(build);
    else if (*build->sources.missing_paths)
        build->errors = arena_format("%s\n%s", build->errors, missing_sources_error);
    if (!build->errors && config->uses_makefile)
        build->compile_command = read_compile_command(build->directory);
}

struct build build_with_config(const struct checkout *checkout, const struct description *config,
                               const char *commit) {
    static size_t build_count;
    /* All build paths have the same length, since the length affects the worker's stack alignment.
     */
    struct build build = {checkout, commit, *config,
                          .directory =
                              arena_format("%s/%06zu", get_scratch_directory(), build_count++)};
    build.program = arena_format("%s/%s", build.directory, WORKER_FILE);
    if (has_sources(checkout))
        compile_sources(&build);
    else
        use_prebuilt_program(&build);
    if (!build.errors && build.objects.count > 0)
        run_build_step(&build, format_link_command(&build, format_stripped_output_flags(), nullptr),
                       config->link_location, "the link");
    if (build.errors) {
        remove_tree(build.directory); /* a failed build owns no resources */
        strings_free(&build.objects);
        return build;
    }
    if (access(build.program, X_OK) != 0)
        require_compiler();
    size_t size;
    char *bytes = read_file(build.program, &size);
    build.program_hash = hash_bytes(0, bytes, size);
    free(bytes);
    return build;
}

void build_free(struct build *build) {
    if (build->directory)
        remove_tree(build->directory);
    strings_free(&build->objects);
    *build = (struct build){.config_source_note = build->config_source_note};
}

static void run_linker(const struct build *build, const char *output_flags,
                       uint64_t *random_state) {
    require_success(
        run_shell(format_link_command(build, output_flags, random_state), build->directory),
        "relink a worker that linked earlier");
}

const char *get_unstripped_program(struct build *build) {
    if (!build->unstripped_program) {
        run_linker(build, arena_format("-o %s", UNSTRIPPED_FILE), nullptr);
        build->unstripped_program = arena_format("%s/%s", build->directory, UNSTRIPPED_FILE);
    }
    return build->unstripped_program;
}

void relink_worker(const struct build *build, uint64_t *random_state) {
    if (build->objects.count == 0)
        return;
    compile_padding_objects();
    run_linker(build, format_stripped_output_flags(), random_state);
}
