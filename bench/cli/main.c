/* The entry point of wgbench: defines the table of commands, and dispatches to one. */
#include "cli/commands.h"
#include "cli/help_text.h"
#include "support/files.h"
#include "support/process.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#define ENGINE_OPTIONS "engine repo revision timeout"
#define MEASUREMENT_OPTIONS ENGINE_OPTIONS " suite filter output keys cpu seed metric all"
#define COMPARISON_OPTIONS MEASUREMENT_OPTIONS " threshold memory-threshold budget force"

static const struct command commands[] = {
    {"run", run_benchmark_command, "[TRACE...]", 0, SIZE_MAX, MEASUREMENT_OPTIONS " shard samples",
     "full", "Benchmark the suite, or only the specified traces"},
    {"compare", run_compare_command, "[TRACE... | DIR_A DIR_B]", 0, SIZE_MAX,
     COMPARISON_OPTIONS " base new shard keep accept hunt", "medium",
     "Compare two commits, or the saved results of two runs"},
    {"hunt", run_hunt_command, "", 0, 0,
     "engine repo revision base new output budget seed cpu force all", nullptr,
     "Search for a workload whose cost scales badly, in one engine or relative to another"},
    {"history", run_history_command, "FROM..TO [TRACE...]", 0, SIZE_MAX,
     COMPARISON_OPTIONS " store", "quick",
     "Measure each commit that changed the graph against the start of the range"},
    {"bisect", run_bisect_command, "GOOD BAD [TRACE...]", 2, SIZE_MAX, COMPARISON_OPTIONS, "quick",
     "Find the first commit with a regression"},
    {"profile", run_profile_command, "[TRACE...]", 0, SIZE_MAX,
     ENGINE_OPTIONS " suite filter keys seed output top", "quick",
     "Count an engine's instructions by function and source line"},
    {"check", run_check_command, "[TRACE...]", 0, SIZE_MAX, ENGINE_OPTIONS " output budget seed",
     "medium", "Check an engine against the full contract, or on the specified traces"},
    {"shrink", run_shrink_command, "TRACE", 1, 1, ENGINE_OPTIONS " output slower-than", nullptr,
     "Minimize a trace on which an engine gives wrong results, crashes or is slow"},
    {"show", run_show_command, "TRACE", 1, 1, ENGINE_OPTIONS " as", nullptr,
     "Print a small trace as a table, a diagram or a unit test"},
    {"jit record", run_jit_record_command, "-- COMMAND...", 1, SIZE_MAX, "output", nullptr,
     "Run a JIT program on LLVM's graph, and write its trace"},
    {"jit run", run_jit_run_command, "-- COMMAND...", 1, SIZE_MAX, "", nullptr,
     "Run a JIT program with waitgraph in place of LLVM's graph"},
    {"jit compare", run_jit_compare_command, "-- COMMAND...", 1, SIZE_MAX,
     "input name output threshold budget all", nullptr,
     "Compare a JIT program's total run time on LLVM's graph and on waitgraph"},
    {"list", run_list_command, "", 0, 0, "suite filter shard", "full", "List the workloads"},
    {"gen", run_gen_command, "SHAPE SIZE", 2, 2, "seed", nullptr,
     "Generate a synthetic workload as a trace"},
    {"replay", run_replay_command, "TRACE", 1, 1, ENGINE_OPTIONS " events", nullptr,
     "Replay a trace, and print its totals or its state changes"},
    {"verify", run_verify_command, "FILE...", 1, SIZE_MAX, "", nullptr,
     "Validate traces and XRay logs"},
    {"inspect", run_inspect_command, "TRACE", 1, 1, "why top", nullptr,
     "Print a trace's statistics, and the nodes that block its pending nodes"},
    {"import", run_import_command, "LOG", 1, 1, "", nullptr, "Convert an XRay log to a trace"},
    {"report", run_report_command, "DIR...", 1, SIZE_MAX, "output all", nullptr,
     "Draw the plots and write report.html"},
    {"export", run_export_command, "DIR", 1, 1, "each-sample", nullptr,
     "Export results as JSON: times for a run, and ratios for other results"},
    {"join", run_join_command, "DIR...", 1, SIZE_MAX, "output all", nullptr,
     "Merge the result directories of all shards into one"},
    {"machine", run_machine_command, "", 0, 0, "cpu root", nullptr,
     "Describe the processor and the sources of timing noise"},
};

static void print_help(FILE *file) {
    constexpr int NAME_COLUMN_WIDTH = 11;
    print_help_paragraph(file, "usage: wgbench COMMAND [OPTION...] [ARGUMENT...]");
    print_help_paragraph(file, "Benchmarks dependence graphs, and compares their commits.");
    fputc('\n', file);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        print_help_entry(file, commands[i].name, NAME_COLUMN_WIDTH, commands[i].summary);
    fputc('\n', file);
    print_help_paragraph(file, "`wgbench COMMAND --help` lists a command's options; `wgbench "
                               "--version` prints the version.");
    print_help_paragraph(file, "A file named - is standard input. Exit status: 0 success, 1 a "
                               "finding such as a regression, 2 an error.");
}

static bool is_help_option(const char *argument) {
    return strings_equal(argument, "--help") || strings_equal(argument, "-h");
}

/* `argv` starts at the command's name, which has one or two words. Returns the exit status. */
static int dispatch_command(int argc, char **argv) {
    FOR_EACH_IN_ARRAY (command, commands, COUNT_OF(commands)) {
        const int word_count = strchr(command->name, ' ') ? 2 : 1;
        if (argc < word_count)
            continue;
        const char *name = word_count == 1 ? argv[0] : arena_format("%s %s", argv[0], argv[1]);
        if (!strings_equal(command->name, name))
            continue;
        struct options options =
            parse_options(command, argc - word_count + 1, argv + word_count - 1);
        int status = EXIT_SUCCESS;
        if (options.prints_help)
            print_command_help(command);
        else
            status = command->handler(&options);
        options_free(&options);
        return status;
    }
    if (!strings_equal(argv[0], "jit"))
        exit_with_error(EXIT_ERROR, "no command '%s'; `wgbench --help` lists the commands",
                        argv[0]);
    static const char jit_usage[] =
        "usage: wgbench jit record|run|compare [OPTION...] -- COMMAND...";
    if (argc < 2 || !is_help_option(argv[1]))
        exit_with_error(EXIT_ERROR, "%s", jit_usage);
    print_help_paragraph(stdout, jit_usage);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* names are UTF-8; numbers stay in the C locale */
    reset_inherited_state();
    int status = EXIT_SUCCESS;
    if (argc < 2) {
        print_help(stderr);
        status = EXIT_ERROR;
    } else if (is_help_option(argv[1]) || strings_equal(argv[1], "help")) {
        print_help(stdout);
    } else if (strings_equal(argv[1], "--version")) {
        puts("wgbench " WG_VERSION);
    } else {
        find_installation(argv[0]);
        status = dispatch_command(argc - 1, argv + 1);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        exit_with_error(EXIT_ERROR, "cannot write to standard output: %s", strerror(errno));
    return status;
}
