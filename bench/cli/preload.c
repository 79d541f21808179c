/* Creates the shared memory and the LD_PRELOAD setting for the JIT hook, and reports attach
 * errors. */
#include "cli/preload.h"

#include "support/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* LD_PRELOAD cannot contain a path with a space or a colon, so such an installation directory is
 * accessed through a symbolic link in the scratch directory. */
static const char *get_hook_library_path(void) {
    const char *installation_directory = get_installation_directory();
    const char *library_path = arena_format("%s/libwgjit.so", installation_directory);
    if (!is_regular_file(library_path))
        exit_with_error(
            EXIT_ERROR,
            "libwgjit is missing from %s; `make jit` builds it, on Linux for x86-64 with "
            "llvm-22-dev",
            installation_directory);
    if (!strpbrk(installation_directory, " :"))
        return library_path;
    const char *link_path = arena_format("%s/installation", get_scratch_directory());
    if (strpbrk(link_path, " :") || symlink(installation_directory, link_path) != 0)
        exit_with_error(
            EXIT_ERROR,
            "cannot preload from %s, because its path has a space or a colon; set TMPDIR to a "
            "directory without one",
            installation_directory);
    return arena_format("%s/libwgjit.so", link_path);
}

/* Returns the colon-separated list in the environment variable `name`, with `item` appended. */
static const char *extend_environment_list(const char *name, const char *item) {
    const char *current_value = getenv(name);
    return current_value && *current_value ? arena_format("%s:%s", current_value, item) : item;
}

struct preload_config prepare_preload(bool is_recording) {
    const char *library_path = get_hook_library_path();
    const char *shared_state_path = arena_format("%s/shared-state", get_scratch_directory());
    const size_t size_bytes = is_recording ? sizeof(struct jit_shared_state)
                                           : offsetof(struct jit_shared_state, recordings);
    /* Write real zeros: on a full disk, a store to a mapped sparse file raises SIGBUS. */
    char *zeros = allocate_array(1, size_bytes);
    write_file(get_scratch_directory(), "shared-state", zeros, size_bytes);
    free(zeros);
    const int descriptor = open(shared_state_path, O_RDWR);
    struct jit_shared_state *shared_state =
        descriptor < 0 ? MAP_FAILED
                       : mmap(nullptr, sizeof *shared_state, PROT_READ | PROT_WRITE, MAP_SHARED,
                              descriptor, 0);
    if (shared_state == MAP_FAILED)
        exit_with_errno("map", shared_state_path);
    close(descriptor);
    shared_state->parent_pid = getpid();
    shared_state->is_recording = is_recording;
    /* By default AddressSanitizer aborts unless its runtime is the first library loaded. Disabling
     * that check is safe, because the hook replaces none of the functions that it intercepts. */
    return (struct preload_config){
        shared_state,
        {"LD_PRELOAD", extend_environment_list("LD_PRELOAD", library_path), "ASAN_OPTIONS",
         extend_environment_list("ASAN_OPTIONS", "verify_asan_link_order=0"), SHARED_STATE_VARIABLE,
         shared_state_path, nullptr}};
}

void require_attached(const struct jit_shared_state *shared_state, const char *command) {
    static const char older_llvm_advice[] =
        "Running on waitgraph requires LLVM 22 or later. `jit record` also works on LLVM 19 to 21, "
        "after `make jit` with that release's headers (Debian: llvm-19-dev). Otherwise, for a "
        "trace, link the program's objects with wgrecord.";
    static const char default_advice[] =
        "The alternatives are to link the program's objects with wgrecord; with LLVM 22 or later, "
        "to build that LLVM with waitgraph's WaitingOnGraph.h; or with LLVM 23, to use "
        "llvm-jitlink -waiting-on-graph-capture.";
    const struct attach_error *attach_error = &shared_state->attach_error;
    const bool has_attach_error = LOAD(attach_error->is_written);
    if (!has_attach_error && shared_state->has_supported_llvm)
        return;
    const char *process_name = command;
    const char *cause =
        "no use of ORC was detected in it or its child processes. The hook cannot be loaded into a "
        "process that is statically linked, runs as another user or is started without LD_PRELOAD";
    if (has_attach_error) {
        process_name = arena_sanitize(attach_error->program_name);
        cause = arena_sanitize(attach_error->cause);
    }
    exit_with_error(
        EXIT_ERROR, "cannot hook ORC in process '%s': %s.\n%s See the manual's page on JITs.",
        process_name, cause, attach_error->is_llvm_older ? older_llvm_advice : default_advice);
}
