/* Defines the table of options, parses a command's options, and prints its help. */
#include "cli/options.h"

#include "cli/help_text.h"
#include "registry/release.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum value_type : unsigned {
    VALUE_FLAG,
    VALUE_STRING,
    VALUE_STRING_LIST,
    VALUE_INTEGER,
    VALUE_DECIMAL,
    VALUE_SHARD,
    VALUE_ACCEPTED_REGRESSION
};

struct option_spec {
    const char *name;
    const char *value_name; /* the placeholder in the help; nullptr for a flag */
    enum value_type type;
    size_t field_offset; /* in struct options */
    const char *description;
};

#define FIELD_OFFSET(name) offsetof(struct options, name)

static const struct option_spec option_specs[] = {
    {"suite", "NAME", VALUE_STRING, FIELD_OFFSET(selection.suite_name),
     "The sizes of the synthetic workloads. `small` has 500 nodes. `quick` has 1,000 and 10,000 "
     "nodes, `medium` adds 100 and 100,000, and `full` adds a million. Every suite includes all "
     "recorded traces"},
    {"filter", "TEXT", VALUE_STRING_LIST, FIELD_OFFSET(selection.filters),
     "Select the workloads whose name contains TEXT, a family such as `orc`, or exactly "
     "`SHAPE/SIZE` at any size. SHAPE may be a recipe. A filter that matches no workload is an "
     "error. Repeatable"},
    {"engine", "NAME", VALUE_STRING_LIST, FIELD_OFFSET(engines),
     "The graph implementation: `waitgraph` (the default), `llvm`, `drop-in`, `floor`, an LLVM "
     "release such as `orc:22` for LLVM 22, or the path of a `wgbench.engine` or of a prebuilt "
     "program. `run` accepts several. `compare` and `hunt` accept two, of which the first is the "
     "base"},
    {"output", "DIR", VALUE_STRING, FIELD_OFFSET(output_path),
     "Also `-o`. The output directory, which must be empty or not exist (default: a new directory "
     "in `results/`). For `jit record`, where it is required, and for `shrink`, the path of a new "
     "trace file"},
    {"all", nullptr, VALUE_FLAG, FIELD_OFFSET(prints_all_rows),
     "Print every row instead of only the summary. With `report`, print the rows of saved results"},
    {"base", "REV", VALUE_STRING, FIELD_OFFSET(base_revision),
     "The base revision (default: `HEAD`). `REV...` is the merge base of REV and the new revision"},
    {"new", "REV", VALUE_STRING, FIELD_OFFSET(new_revision),
     "The new revision (default: the working tree, including uncommitted changes)"},
    {"revision", "REV", VALUE_STRING, FIELD_OFFSET(revision),
     "The commit to build the engine from (default: the working tree, including uncommitted "
     "changes). It is the new revision for `compare`, the end of the range for `history`, and BAD "
     "for `bisect`"},
    {"repo", "PATH", VALUE_STRING, FIELD_OFFSET(repository),
     "The engine's project: a directory in a git checkout, or a bare repository (default: the "
     "project that contains the `wgbench.engine`, or else the current directory)"},
    {"threshold", "PERCENT", VALUE_DECIMAL, FIELD_OFFSET(threshold_percent),
     "The minimum change that is a regression or an improvement (default: 2 for time, 0.2 for "
     "instructions). It is at least 10 for cold time, and at least 50 for the longest call"},
    {"memory-threshold", "PERCENT", VALUE_DECIMAL, FIELD_OFFSET(memory_threshold_percent),
     "The minimum change in peak memory that is a regression or an improvement (default: 10)"},
    {"accept", "NAME=PERCENT", VALUE_ACCEPTED_REGRESSION, FIELD_OFFSET(accepted_regressions),
     "Allow a regression of up to PERCENT on the workload, shape or family NAME. Repeatable"},
    {"metric", "NAME", VALUE_STRING, FIELD_OFFSET(metric),
     "The quantity to measure: `time` (the default), or `instructions`, which requires valgrind"},
    {"store", "DIR", VALUE_STRING, FIELD_OFFSET(store_directory),
     "Store a timeline in DIR, and measure only the commits that are missing from it. The range is "
     "then optional"},
    {"keep", nullptr, VALUE_FLAG, FIELD_OFFSET(saves_builds),
     "Save both programs, with their symbols, and the workload with the worst result in the output "
     "directory"},
    {"budget", "SECONDS", VALUE_DECIMAL, FIELD_OFFSET(budget_s),
     "The time limit for one comparison (default: 240). A workload whose time appears to double or "
     "halve is measured to completion regardless. For `check` and `hunt`, the time limit for the "
     "search (default: 15 and 30)"},
    {"hunt", "SECONDS", VALUE_DECIMAL, FIELD_OFFSET(hunt_budget_s),
     "The time limit for a search, after the comparison, for a workload with a much larger "
     "regression (default: 10, or 0 with a filter or trace arguments)"},
    {"force", nullptr, VALUE_FLAG, FIELD_OFFSET(measures_identical_builds),
     "Measure both revisions even if they compile to identical code"},
    {"shard", "I/N", VALUE_SHARD, FIELD_OFFSET(selection.shard_number),
     "Select shard I of N, counting from 1. `wgbench join` merges the shards' results"},
    {"samples", "N", VALUE_INTEGER, FIELD_OFFSET(sample_count),
     "Take exactly N samples of each workload, up to 1,000 (default: 9, or fewer for slow "
     "workloads)"},
    {"keys", "STYLE", VALUE_STRING_LIST, FIELD_OFFSET(selection.key_styles),
     "The key layout: `heap` (the default), `stride=BYTES`, `containers` for one container per "
     "node, or `interned` for names that repeat across containers. Repeatable"},
    {"timeout", "SECONDS", VALUE_DECIMAL, FIELD_OFFSET(timeout_s),
     "The CPU time limit for one replay (default: 10, or 5 for a `check` without traces)"},
    {"cpu", "N", VALUE_INTEGER, FIELD_OFFSET(cpu.cpu),
     "The CPU to measure on. An unavailable CPU is an error"},
    {"seed", "N", VALUE_INTEGER, FIELD_OFFSET(selection.seed),
     "The random seed for shapes and searches (default: 1)"},
    {"slower-than", "SECONDS", VALUE_DECIMAL, FIELD_OFFSET(slower_than_s),
     "Minimize the trace while its replay still takes longer than SECONDS"},
    {"as", "FORMAT", VALUE_STRING, FIELD_OFFSET(output_format),
     "The output format: `text` (the default), `svg`, `c` for a unit test of waitgraph, or `c++` "
     "for a unit test of LLVM's graph"},
    {"input", "FILE", VALUE_STRING, FIELD_OFFSET(input_path),
     "The program's standard input in every run (default: empty)"},
    {"name", "NAME", VALUE_STRING, FIELD_OFFSET(program_name),
     "The program's name in the results (default: the name of the input file, or else of the "
     "program)"},
    {"events", nullptr, VALUE_FLAG, FIELD_OFFSET(prints_events),
     "Print `OPERATION STATE CONTAINER ELEMENT` for each node that becomes `ready` or `failed`"},
    {"why", "NODE", VALUE_STRING, FIELD_OFFSET(queried_node),
     "Explain why NODE is pending, failed, or became ready when it did. NODE is an id such as "
     "`0:12`, or a symbol name"},
    {"top", "N", VALUE_INTEGER, FIELD_OFFSET(max_list_length),
     "The maximum length of each list (default: 10)"},
    {"each-sample", nullptr, VALUE_FLAG, FIELD_OFFSET(exports_each_sample),
     "Write one entry per sample, for `compare.py`, instead of one per workload"},
    {"root", "DIR", VALUE_STRING, FIELD_OFFSET(system_root),
     "Read a copy of `/sys` and `/proc` under DIR"},
    {"help", nullptr, VALUE_FLAG, FIELD_OFFSET(prints_help),
     "Print the command's usage and options"},
};

/* getopt_long returns this plus the index in option_specs. Lower codes are short options. */
static constexpr int FIRST_LONG_OPTION_CODE = 256;

static bool accepts_option(const struct command *command, const struct option_spec *spec) {
    return strstr(arena_format(" %s help ", command->option_names),
                  arena_format(" %s ", spec->name));
}

[[nodiscard]] static bool parse_shard(const char *text, struct selection *selection) {
    const char *slash = strchr(text, '/');
    char *index_text = check_allocation(strndup(text, strcspn(text, "/")));
    const bool is_valid = slash && parse_count(index_text, &selection->shard_number) &&
                          parse_count(slash + 1, &selection->shard_count) &&
                          selection->shard_number >= 1 &&
                          selection->shard_number <= selection->shard_count;
    free(index_text);
    return is_valid;
}

/* Accepts a number above 0 and up to a million. A percentage may also be 0, and may end in "%". */
[[nodiscard]] static bool parse_decimal(const char *text, bool is_percentage, double *value) {
    char *end;
    *value = strtod(text, &end);
    const bool is_number = end != text && (!*end || (is_percentage && strings_equal(end, "%")));
    const bool is_in_range = (*value > 0 || (is_percentage && *value == 0)) && *value <= 1e6;
    return is_number && is_in_range;
}

[[nodiscard]] static bool parse_accepted_regression(const char *text, struct options *options) {
    const char *equals_sign = strrchr(text, '=');
    struct accepted_regression regression = {};
    if (!equals_sign || equals_sign == text ||
        !parse_decimal(equals_sign + 1, true, &regression.percent))
        return false;
    regression.workload = arena_format("%.*s", (int)(equals_sign - text), text);
    LIST_ADD(options->accepted_regressions, regression);
    return true;
}

static void set_option(struct options *options, const struct option_spec *spec, const char *text) {
    void *field = (char *)options + spec->field_offset;
    const char *expected_format = nullptr;
    if (spec->type == VALUE_FLAG)
        *(bool *)field = true;
    else if (!*text)
        expected_format = "a value";
    else if (spec->type == VALUE_STRING)
        *(const char **)field = text;
    else if (spec->type == VALUE_STRING_LIST)
        strings_intern(field, text);
    else if (spec->type == VALUE_INTEGER && !parse_count(text, field))
        expected_format = "a non-negative integer";
    else if (spec->type == VALUE_DECIMAL &&
             !parse_decimal(text, strings_equal(spec->value_name, "PERCENT"), field) &&
             !(field == &options->hunt_budget_s && strings_equal(text, "0")))
        expected_format = "a number above 0 and up to a million, with a decimal point";
    else if (spec->type == VALUE_SHARD && !parse_shard(text, &options->selection))
        expected_format = "I/N, with I from 1 to N";
    else if (spec->type == VALUE_ACCEPTED_REGRESSION && !parse_accepted_regression(text, options))
        expected_format = "WORKLOAD=PERCENT, such as ring/1000=15";
    if (expected_format)
        exit_with_error(EXIT_ERROR, "--%s: expected %s, found '%s'", spec->name, expected_format,
                        text);
    strings_intern(&options->specified_names, spec->name);
    strings_add(&options->shell_words, "--%s%s%s", spec->name, spec->value_name ? "=" : "",
                spec->value_name ? quote_for_shell(text) : "");
}

/* `code` is getopt_long's result for `argument`. Exits if the option is invalid for `command`. */
static const struct option_spec *find_option_spec(const struct command *command, int code,
                                                  const char *argument) {
    const char *long_name = "";
    if (code == 'o')
        long_name = "output";
    else if (code == 'h')
        long_name = "help";
    FOR_EACH_IN_ARRAY (spec, option_specs, COUNT_OF(option_specs))
        if ((code == FIRST_LONG_OPTION_CODE + (spec - option_specs) ||
             strings_equal(spec->name, long_name)) &&
            accepts_option(command, spec))
            return spec;
    exit_with_error(EXIT_ERROR, "%s: %s; see `wgbench %s --help`", argument,
                    code == ':' ? "this option needs a value" : "no such option", command->name);
}

struct options parse_options(const struct command *command, int argc, char **argv) {
    struct options options = {.selection = {.suite_name = command->default_suite,
                                            .seed = 1,
                                            .shard_number = 1,
                                            .shard_count = 1},
                              .system_root = "",
                              .timeout_s = 10,
                              .metric = "time",
                              .threshold_percent = 2,
                              .memory_threshold_percent = 10,
                              .budget_s = 240,
                              .max_list_length = 10};
    struct option long_options[COUNT_OF(option_specs) + 1] = {};
    size_t option_count = 0;
    for (int i = 0; i < (int)COUNT_OF(option_specs); i++) {
        const struct option_spec *spec = &option_specs[i];
        if (accepts_option(command, spec))
            long_options[option_count++] =
                (struct option){spec->name, spec->value_name ? required_argument : no_argument,
                                nullptr, FIRST_LONG_OPTION_CODE + i};
    }
    /* For `-- COMMAND...`, "+" stops parsing at COMMAND, so that its options are passed to it. */
    const char *short_options = has_prefix(command->usage, "--") ? "+:o:h" : ":o:h";
    while (true) {
        const int code = getopt_long(argc, argv, short_options, long_options, nullptr);
        if (code == -1)
            break;
        const char *argument = code == 'o' ? "-o" : argv[optind - 1];
        set_option(&options, find_option_spec(command, code, argument), optarg);
    }
    for (int i = optind; i < argc; i++) {
        strings_add(&options.arguments, "%s", argv[i]);
        if (i == optind && options.revision && strings_equal(command->name, "bisect"))
            strings_add(&options.arguments, "%s", options.revision); /* --revision supplies BAD */
    }
    if (!options.prints_help && (options.arguments.count < command->min_argument_count ||
                                 options.arguments.count > command->max_argument_count))
        exit_with_error(EXIT_ERROR, "usage: wgbench %s [OPTION...] %s", command->name,
                        command->usage);
    if (options.engines.count == 0)
        strings_add(&options.engines, "%s", default_engine);
    expand_releases(&options.engines);
    if (options.selection.key_styles.count == 0)
        strings_add(&options.selection.key_styles, "heap");
    options.cpu.is_explicit = has_option(&options, "cpu");
    options.cpu.skip_count = options.selection.shard_number - 1;
    return options;
}

void options_free(struct options *options) {
    strings_free(&options->arguments);
    strings_free(&options->specified_names);
    strings_free(&options->shell_words);
    strings_free(&options->engines);
    free(options->accepted_regressions.items);
    strings_free(&options->selection.filters);
    strings_free(&options->selection.key_styles);
    strings_free(&options->selection.traces);
}

bool has_option(const struct options *options, const char *name) {
    return strings_contain(&options->specified_names, name);
}

void reject_option(const struct options *options, const char *name, const char *condition) {
    if (has_option(options, name))
        exit_with_error(EXIT_ERROR, "--%s has no use %s; remove the option", name, condition);
}

const char *format_repeat_command(const struct options *options, const char *prefix) {
    const bool prefix_sets_revision = strstr(prefix, " --new=") || has_prefix(prefix, "bisect");
    const char *command = arena_format("wgbench %s", prefix);
    const char *omitted_options =
        arena_format("%s --output= --shard=%s", prefix, prefix_sets_revision ? " --revision=" : "");
    for (size_t i = 0; i < options->shell_words.count; i++) {
        const char *shell_word = options->shell_words.items[i];
        if (!strstr(omitted_options,
                    arena_format("%.*s=", (int)strcspn(shell_word, "="), shell_word)))
            command = arena_format("%s %s", command, shell_word);
    }
    for (size_t i = 0; i < options->arguments.count; i++)
        command = arena_format("%s%s %s", command, i ? "" : " --",
                               quote_for_shell(options->arguments.items[i]));
    return arena_sanitize(command);
}

void print_command_help(const struct command *command) {
    constexpr int OPTION_COLUMN_WIDTH = 26;
    print_help_paragraph(
        stdout, arena_format("usage: wgbench %s [OPTION...] %s", command->name, command->usage));
    print_help_paragraph(stdout, arena_format("%s.", command->summary));
    putchar('\n');
    FOR_EACH_IN_ARRAY (spec, option_specs, COUNT_OF(option_specs)) {
        if (!accepts_option(command, spec))
            continue;
        const char *term =
            arena_format("--%s %s", spec->name, spec->value_name ? spec->value_name : "");
        print_help_entry(stdout, term, OPTION_COLUMN_WIDTH, spec->description);
    }
    if (command->default_suite) {
        putchar('\n');
        print_help_paragraph(stdout,
                             arena_format("The default suite is %s.", command->default_suite));
    }
}
