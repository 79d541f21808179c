/* `wgbench jit record` and `wgbench jit run`: run a user's program with the JIT hook, and pass
 * through its standard streams, signals and exit status. Recorded data arrives through shared
 * memory, and only this process writes the trace files. */
#include "cli/commands.h"
#include "cli/preload.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/process.h"
#include "workloads/formats/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static constexpr long BUSY_POLL_INTERVAL_NS = 100000;
static constexpr long IDLE_POLL_INTERVAL_NS = 4000000;
static constexpr uint64_t IDLE_POLLS_PER_SECOND = 1000000000 / IDLE_POLL_INTERVAL_NS;

struct recording_output {
    const char *path; /* nullptr until its process starts recording */
    int descriptor;
    int error_number;         /* errno of the first failure, or 0 */
    uint64_t committed_bytes; /* the file size up to the end of the last complete operation */
};

struct jit_monitor {
    const char *trace_path; /* nullptr if the program is not recorded */
    struct jit_shared_state *shared_state;
    struct recording_output files[MAX_TRACES][RECORDED_FILE_COUNT];
    uint64_t poll_count_since_attach_error;
};

static size_t get_trace_count(const struct jit_shared_state *shared_state) {
    const uint64_t trace_count = LOAD(shared_state->trace_count);
    return trace_count < MAX_TRACES ? (size_t)trace_count : MAX_TRACES;
}

/* Creates the trace file and the names file of recording `trace_index`. Recording 0 uses
 * `first_path`, which is STEM.trace, and the following ones STEM-2.trace and so on. */
static void create_recording_files(struct recording_output *files, const char *first_path,
                                   size_t trace_index) {
    const int open_flags = O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC;
    const int stem_length = (int)(strlen(get_names_path(first_path)) - strlen(".names"));
    const char *path = trace_index ? arena_format("%.*s-%zu%s", stem_length, first_path,
                                                  trace_index + 1, first_path + stem_length)
                                   : first_path;
    files[TRACE_FILE].path = path;
    files[NAMES_FILE].path = get_names_path(path);
    for (struct recording_output *file = files; file < files + RECORDED_FILE_COUNT; file++) {
        file->descriptor = files[TRACE_FILE].error_number ? -1 : open(file->path, open_flags, 0666);
        file->error_number = file->descriptor < 0 ? errno : 0;
    }
    /* The new trace must not be paired with an existing names file. */
    if (files[NAMES_FILE].error_number && !files[TRACE_FILE].error_number) {
        close(files[TRACE_FILE].descriptor);
        files[TRACE_FILE].descriptor = -1;
        unlink(path);
    }
}

/* Appends the unread bytes of `ring` to `file`, and returns whether there were any. After a write
 * error the bytes are discarded, so that the recorded program does not block. */
static bool drain_ring(struct recording_output *file, struct ring *ring) {
    const uint64_t commit_offset = LOAD(ring->commit_offset);
    const uint64_t end_offset = LOAD(ring->write_offset);
    const uint64_t start_offset = ring->read_offset;
    uint64_t offset = start_offset;
    while (offset < end_offset && file->descriptor >= 0 && !file->error_number) {
        const size_t buffer_index = offset % RING_BYTES;
        size_t chunk_bytes = RING_BYTES - buffer_index;
        if (end_offset - offset < chunk_bytes)
            chunk_bytes = (size_t)(end_offset - offset);
        const ssize_t written_bytes =
            write(file->descriptor, ring->bytes + buffer_index, chunk_bytes);
        if (written_bytes < 0)
            file->error_number = errno;
        else
            offset += (uint64_t)written_bytes;
    }
    if (!file->error_number)
        file->committed_bytes = commit_offset;
    STORE(ring->read_offset, end_offset);
    return end_offset > start_offset;
}

/* Returns whether any ring had unread bytes. */
static bool drain_rings(struct jit_monitor *monitor, size_t trace_count) {
    bool had_data = false;
    for (size_t i = 0; i < trace_count; i++) {
        if (!monitor->files[i][TRACE_FILE].path)
            create_recording_files(monitor->files[i], monitor->trace_path, i);
        for (size_t file_index = 0; file_index < RECORDED_FILE_COUNT; file_index++)
            if (drain_ring(&monitor->files[i][file_index],
                           &monitor->shared_state->recordings[i].rings[file_index]))
                had_data = true;
    }
    return had_data;
}

/* Called repeatedly while the program runs. Reports an attach error after about a second, because
 * the program may continue without the hook for hours. */
static void poll_shared_state(void *context) {
    struct jit_monitor *monitor = context;
    const struct attach_error *attach_error = &monitor->shared_state->attach_error;
    if (LOAD(attach_error->is_written)) {
        monitor->poll_count_since_attach_error++;
        if (monitor->poll_count_since_attach_error == IDLE_POLLS_PER_SECOND) {
            signal(SIGPIPE, SIG_IGN);
            log_message("wgbench: cannot hook ORC in process '%s'; the cause is reported when the "
                        "command exits",
                        arena_sanitize(attach_error->program_name));
        }
    }
    const bool had_data = drain_rings(monitor, get_trace_count(monitor->shared_state));
    nanosleep(&(struct timespec){0, had_data ? BUSY_POLL_INTERVAL_NS : IDLE_POLL_INTERVAL_NS},
              nullptr);
}

/* Truncates `file` to its last complete operation, since the recorded process may have died during
 * one. Then appends `trailer` and closes the file. */
static void close_recording_output(struct recording_output *file, const char *trailer) {
    if (file->descriptor < 0)
        return;
    const bool has_failed = ftruncate(file->descriptor, (off_t)file->committed_bytes) != 0 ||
                            dprintf(file->descriptor, "%s", trailer) < 0 ||
                            close(file->descriptor) != 0;
    if (has_failed && !file->error_number)
        file->error_number = errno;
}

/* The line "end" marks a complete recording, so it is omitted if either file lost data. */
static void close_recording(struct recording_output *files, const struct recording *recording) {
    close_recording_output(&files[NAMES_FILE], "");
    const bool has_lost_data = files[TRACE_FILE].error_number || files[NAMES_FILE].error_number ||
                               LOAD(recording->is_truncated);
    close_recording_output(&files[TRACE_FILE], has_lost_data ? "" : "end\n");
}

/* Logs a summary of `recording`, or its error. Returns false if any of its data was lost. */
[[nodiscard]] static bool report_recording(const struct recording_output *files,
                                           const struct recording *recording, double wall_ns) {
    const double run_ns = wall_ns - (double)recording->write_ns;
    for (const struct recording_output *file = files; file < files + RECORDED_FILE_COUNT; file++) {
        if (file->error_number) {
            log_message("cannot write %s: %s", file->path, strerror(file->error_number));
            return false;
        }
    }
    if (recording->is_truncated) {
        log_message(
            "%s is truncated: the program ran out of memory, or timed out waiting for wgbench",
            files->path);
        return false;
    }
    log_message("wgbench: wrote %s\n"
                "wgbench: %" PRIu64 " emit%s took %s, which is %.1f%% of the run's %s; %s "
                "of that was under ORC's lock",
                files->path, recording->emit_count, get_plural_suffix(recording->emit_count),
                format_duration((double)recording->emit_ns),
                100 * (double)recording->emit_ns / run_ns, format_duration(run_ns),
                format_duration((double)recording->locked_ns));
    return true;
}

/* Writes the remaining data and closes all files. Returns whether every recording is complete. */
[[nodiscard]] static bool finish_recordings(struct jit_monitor *monitor, double start_ns) {
    STORE(monitor->shared_state->is_finished, true);
    const size_t trace_count = get_trace_count(monitor->shared_state);
    bool is_complete = true;
    drain_rings(monitor, trace_count);
    const double wall_ns = get_time_ns() - start_ns;
    /* Close every file before logging, which can raise SIGPIPE. */
    for (size_t i = 0; i < trace_count; i++)
        close_recording(monitor->files[i], &monitor->shared_state->recordings[i]);
    for (size_t i = 0; i < trace_count; i++)
        if (!report_recording(monitor->files[i], &monitor->shared_state->recordings[i], wall_ns))
            is_complete = false;
    if (monitor->shared_state->trace_count > MAX_TRACES)
        log_message("wgbench: only the first %d of %" PRIu64
                    " processes that emitted were recorded",
                    MAX_TRACES, monitor->shared_state->trace_count);
    return is_complete;
}

/* Records the program to `trace_path` or, if that is nullptr, runs it on waitgraph. */
static int run_hooked_program(const struct options *options, const char *trace_path) {
    const struct preload_config preload = prepare_preload(trace_path != nullptr);
    const struct process_spec program = {.argv = (const char *const *)options->arguments.items,
                                         .environment = preload.environment};
    struct jit_shared_state *shared_state = preload.shared_state;
    struct jit_monitor monitor = {.trace_path = trace_path, .shared_state = shared_state};
    const double start_ns = get_time_ns();
    const struct process_result result = run_in_foreground(&program, poll_shared_state, &monitor);
    const bool is_complete = finish_recordings(&monitor, start_ns);
    if (!result.signal_number || shared_state->attach_error.is_written)
        require_attached(shared_state, program.argv[0]);
    if (!shared_state->has_emitted && shared_state->trace_count == 0)
        log_message(
            "wgbench: the program emitted nothing through the ORC of a shared libLLVM, so %s",
            trace_path ? "there is no trace" : "our graph was not used");
    return is_complete ? propagate_exit_status(&result) : EXIT_ERROR;
}

int run_jit_record_command(struct options *options) {
    if (!options->output_path)
        exit_with_error(EXIT_ERROR, "usage: wgbench jit record -o FILE -- COMMAND...");
    check_new_trace(options->output_path);
    return run_hooked_program(options, options->output_path);
}

int run_jit_run_command(struct options *options) {
    return run_hooked_program(options, nullptr);
}
