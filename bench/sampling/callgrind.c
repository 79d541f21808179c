/* Builds the callgrind command and parses its output. The wgbench_* names are functions in
 * worker/counted.c. */
#include "sampling/callgrind.h"

#include "protocol/worker_protocol.h"
#include "support/files.h"

#include <signal.h>
#include <string.h>

const char *get_callgrind_error(void) {
    if (strstr(get_build_property("flags"), "-fsanitize="))
        return "valgrind cannot run programs that were built with a sanitizer";
    struct process_result result =
        run_process(&(struct process_spec){.argv = ARGUMENTS("valgrind", "--version")});
    process_result_free(&result);
    return result.exit_status == 0 ? nullptr : "valgrind is not installed (Debian: valgrind)";
}

static const char *get_profile_path(void) {
    return arena_format("%s/callgrind.out", get_scratch_directory());
}

void add_callgrind_arguments(struct strings *argv, unsigned passes) {
    static const char *const span_names[] = {"create", "emit", "resolve", "destroy"};
    constexpr int max_caller_depth = 200;
    strings_split(argv,
                  "valgrind --command-line-only=yes -q --tool=callgrind --vgdb=no "
                  "--compress-strings=no --compress-pos=no --combine-dumps=yes",
                  " ");
    strings_add(argv, "--zero-before=%s", COUNTED_REPLAY_SYMBOL);
    strings_add(argv, "--dump-after=%s", COUNTED_REPLAY_SYMBOL);
    strings_add(argv, "--callgrind-out-file=%%q{WGBENCH_PROFILE}");
    strings_add(argv, "--separate-callers=%d", passes & PASS_SPANS ? 0 : max_caller_depth);
    strings_add(argv, "--dump-instr=%s", passes & PASS_SITES ? "yes" : "no");
    if (passes & PASS_SPANS)
        for (size_t i = 0; i < COUNT_OF(span_names); i++)
            strings_add(argv, "--dump-after=wgbench_counted_%s", span_names[i]);
    setenv("WGBENCH_PROFILE", get_profile_path(), 1);
}

const char *describe_callgrind_failure(const struct process_result *result) {
    if (result->signal_number == SIGILL)
        return "the program has an instruction that valgrind does not know, such as one of "
               "AVX-512; build it without -march=native or the like, or use --metric time";
    return arena_sanitize(arena_format("valgrind could not run it: %.200s", result->error_output));
}

/* The strings point into the text that is being parsed. A context is a function name followed by
 * the names of its callers. */
struct profile_parser {
    struct strings harness_files; /* suffixes of their paths */
    LIST(struct cost_record) costs;
    unsigned passes;
    struct profile profile;
    const char *object, *file, *context;
    const char *callee_context;     /* set if the next cost line is that of a call */
    bool is_call_from_earlier_dump; /* that call started before the current dump */
    double dump_instruction_count;
};

static void add_to_phases(struct profile *profile, const char *context, double instruction_count) {
    if (strstr(context, "wgbench_counted_create")) {
        profile->create_count += instruction_count;
    } else if (strstr(context, "wgbench_counted_destroy")) {
        profile->destroy_count += instruction_count;
    } else if (strstr(context, "wgbench_counted_")) {
        const bool is_emit = strstr(context, "wgbench_counted_emit") != nullptr;
        const bool is_simplify = strstr(context, "wgbench_simplify") != nullptr;
        profile->phase_counts[is_emit ? PHASE_EMIT : PHASE_RESOLVE] += instruction_count;
        profile->phase_counts[is_simplify ? PHASE_SIMPLIFY : PHASE_LOCKED] += instruction_count;
    }
}

/* Parses "LINE COUNT", or under PASS_SITES "ADDRESS LINE COUNT". */
static void parse_cost_line(struct profile_parser *parser, char *line) {
    const uint64_t address = parser->passes & PASS_SITES ? strtoull(line, &line, 16) : 0;
    const size_t line_number = strtoul(line, &line, 10);
    const double instruction_count = strtod(line, nullptr);
    const bool is_call = parser->callee_context != nullptr;
    const bool is_in_harness =
        is_harness_code(&parser->harness_files, parser->file, parser->context);
    const bool needs_attribution = is_call ? !parser->is_call_from_earlier_dump : !is_in_harness;
    if (parser->passes & PASS_SITES && instruction_count > 0 && needs_attribution)
        LIST_ADD(parser->costs,
                 (struct cost_record){parser->context, parser->callee_context, parser->object,
                                      parser->file, address, line_number, instruction_count});
    /* callgrind truncates deep contexts, so the count of a phase is computed as the inclusive cost
     * of its wgbench_* calls minus the self cost of the harness. */
    if (is_call) {
        if (has_prefix(parser->callee_context, "wgbench_")) {
            add_to_phases(&parser->profile, parser->callee_context, instruction_count);
            add_to_phases(&parser->profile, parser->context, -instruction_count);
        }
    } else if (is_in_harness) {
        add_to_phases(&parser->profile, parser->context, -instruction_count);
    } else {
        parser->dump_instruction_count += instruction_count;
    }
    parser->callee_context = nullptr;
}

static void parse_profile_line(struct profile_parser *parser, char *line) {
    const char *value = line + strcspn(line, "=") + 1;
    if (*line >= '0' && *line <= '9') {
        parse_cost_line(parser, line);
    } else if (has_prefix(line, "ob=")) {
        parser->object = value;
    } else if (has_prefix(line, "fl=") || has_prefix(line, "fi=") || has_prefix(line, "fe=")) {
        parser->file = value;
    } else if (has_prefix(line, "fn=")) {
        parser->context = value;
    } else if (has_prefix(line, "cfn=")) {
        parser->callee_context = value;
    } else if (has_prefix(line, "calls=")) {
        parser->is_call_from_earlier_dump = *value == '0';
    } else if (has_prefix(line, "totals:")) {
        LIST_ADD(parser->profile.span_counts, parser->dump_instruction_count);
        parser->profile.phase_counts[PHASE_WARM] += parser->dump_instruction_count;
        parser->dump_instruction_count = 0;
    }
}

/* Returns callgrind's output without the last dump, which covers the time after the replay. The
 * caller frees the result. */
static char *read_replay_dumps(void) {
    char *text = read_file(get_profile_path(), nullptr);
    char *last_dump = strstr(text, "\ndesc: Trigger: Program termination");
    if (!last_dump)
        exit_with_error(EXIT_ERROR,
                        "callgrind's output is truncated; is the temporary directory full?");
    while (last_dump > text && !has_prefix(last_dump, "\npart:"))
        last_dump--;
    *last_dump = '\0';
    return text;
}

struct profile read_profile(const struct description *description, const char *program_path,
                            unsigned passes) {
    char *text = read_replay_dumps();
    char *real_program_path = check_allocation(realpath(program_path, nullptr));
    struct profile_parser parser = {.passes = passes, .object = "", .file = "", .context = ""};
    struct strings adapter_paths = split_paths(description->adapter);
    for (size_t i = 0; i < adapter_paths.count; i++)
        strings_add(&parser.harness_files, "/%s", adapter_paths.items[i]);
    strings_split(&parser.harness_files, "engines/engine.h worker/worker.h", " ");
    strings_free(&adapter_paths);
    for (char *cursor, *line = strtok_r(text, "\n", &cursor); line;
         line = strtok_r(nullptr, "\n", &cursor))
        parse_profile_line(&parser, line);
    if (parser.profile.phase_counts[PHASE_WARM] == 0)
        exit_with_error(
            EXIT_ERROR,
            "callgrind found no instruction of the graph in %s; was it stripped of its symbols?",
            program_path);
    if (passes & PASS_SITES)
        parser.profile.sites = attribute_costs(parser.costs.items, parser.costs.count, description,
                                               &parser.harness_files, real_program_path);
    else
        remove(get_profile_path());
    free(parser.costs.items);
    strings_free(&parser.harness_files);
    free(real_program_path);
    free(text);
    return parser.profile;
}

/* Copies `source_path` to `destination_path`, unless a file exists there. */
static void save_source_file(const char *source_path, const char *destination_path) {
    const char *last_slash = strrchr(destination_path, '/');
    const char *directory =
        arena_format("%.*s", (int)(last_slash - destination_path), destination_path);
    make_directories(directory);
    if (!is_regular_file(destination_path))
        copy_file(source_path, directory, last_slash + 1);
}

void save_callgrind_file(const char *program_path, const char *directory, const char *name) {
    char *text = read_replay_dumps();
    char *build_directory = check_allocation(realpath(program_path, nullptr));
    strrchr(build_directory, '/')[1] = '\0';
    char *output_directory = check_allocation(realpath(directory, nullptr));
    struct output_file output = output_open(directory, name);
    for (char *cursor, *line = strtok_r(text, "\n", &cursor); line;
         line = strtok_r(nullptr, "\n", &cursor)) {
        /* A call that started before the replay has a count of 0, which viewers ignore. */
        if (has_prefix(line, "calls=0"))
            line[strlen("calls=")] = '1';
        const char *equals_sign = strchr(line, '=');
        const char *value = equals_sign ? equals_sign + 1 : "";
        const bool has_source_key = has_prefix(line, "f") || has_prefix(line, "cf");
        if (has_source_key && has_prefix(value, build_directory) && is_regular_file(value)) {
            const char *saved_path =
                arena_format("%s/sources/%s", output_directory, value + strlen(build_directory));
            save_source_file(value, saved_path);
            fprintf(output.file, "%.*s%s\n", (int)(value - line), line, saved_path);
        } else if (has_prefix(line, "fn=") || has_prefix(line, "cfn=")) {
            /* Remove the callers from the name, so that viewers list each function once. */
            fprintf(output.file, "%.*s\n", (int)strcspn(line, "'"), line);
        } else {
            fprintf(output.file, "%s\n", line);
        }
    }
    output_close(&output);
    free(output_directory);
    free(build_directory);
    free(text);
}

void profile_free(struct profile *profile) {
    free(profile->sites.items);
    free(profile->span_counts.items);
}
