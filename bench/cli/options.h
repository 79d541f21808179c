/* Parses the command line. One table of options drives parsing and --help, from which `make manual`
 * generates the lists in the manual and the man page. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "machine/machine.h"
#include "suite/suite.h"

/* The value of one --accept: a regression of up to `percent` is allowed on `workload`. */
struct accepted_regression {
    const char *workload;
    double percent;
};

struct options {
    struct strings arguments;
    struct strings shell_words;     /* each option, shell-quoted, for format_repeat_command */
    struct strings specified_names; /* the names of the options on the command line */
    struct selection selection;     /* each command fills selection.traces from `arguments` */
    struct strings engines;
    LIST(struct accepted_regression) accepted_regressions;
    struct cpu_request cpu;
    const char *output_path, *input_path, *store_directory, *system_root;
    const char *repository, *revision, *base_revision, *new_revision;
    const char *metric, *output_format, *program_name, *queried_node;
    double timeout_s, slower_than_s, budget_s, hunt_budget_s;
    double threshold_percent, memory_threshold_percent;
    uint64_t sample_count, max_list_length;
    bool prints_all_rows, prints_events, prints_help;
    bool measures_identical_builds, saves_builds, exports_each_sample;
};

struct command {
    const char *name;
    int (*handler)(struct options *options);
    const char *usage;
    size_t min_argument_count, max_argument_count;
    const char *option_names; /* separated by spaces */
    const char *default_suite;
    const char *summary;
};

/* `argv` starts at the command's name. Exits on a usage error. */
struct options parse_options(const struct command *command, int argc, char **argv);
void options_free(struct options *options);

bool has_option(const struct options *options, const char *name);

/* Exits with a usage error if option `name` was specified. `condition` says when the option is
 * invalid, such as "with --store". */
void reject_option(const struct options *options, const char *name, const char *condition);

/* Returns a command line that repeats this one: "wgbench", `prefix`, the options and the arguments.
 * Omits --output, --shard and the options that `prefix` already sets. */
const char *format_repeat_command(const struct options *options, const char *prefix);

void print_command_help(const struct command *command);

#endif
