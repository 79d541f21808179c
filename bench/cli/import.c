/* `wgbench import`: converts an XRay log to a trace. */
#include "cli/commands.h"
#include "support/files.h"
#include "workloads/formats/trace_file.h"
#include "workloads/formats/xray_log.h"

int run_import_command(struct options *options) {
    const char *path = options->arguments.items[0];
    FILE *file = open_input(path);
    if (!file)
        return EXIT_ERROR;
    struct xray_log log;
    const bool is_valid = xray_log_read(&log, file, path);
    close_input(file);
    if (is_valid) {
        struct workload workload = build_first_call_workload(&log);
        write_trace(stdout, &workload, false);
        workload_free(&workload);
    }
    xray_log_close(&log);
    return is_valid ? EXIT_SUCCESS : EXIT_FINDING;
}
