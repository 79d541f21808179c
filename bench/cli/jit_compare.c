/* `wgbench jit compare`: a testbed in which each sample is a complete run of a user's program, on
 * LLVM's graph or on waitgraph. The base side runs without the JIT hook. */
#include "cli/commands.h"
#include "cli/job_setup.h"
#include "cli/preload.h"
#include "cli/presentation.h"
#include "compare/pairs.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/process.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const graph_names[SIDE_COUNT] = {"LLVM's graph", "waitgraph"};

/* If both graphs behave identically, the probability that this many mismatches all occur on
 * waitgraph is 1/1,024. */
static constexpr size_t REQUIRED_MISMATCH_COUNT = 10;
static constexpr size_t MAX_RERUN_COUNT = 40;

struct program_job {
    struct job job; /* must be the first member: sample_program casts from it */
    const struct options *options;
    struct preload_config preload;
    struct process_result expected;  /* of the first run on LLVM's graph */
    const char *inconclusive_reason; /* why the outputs allow no verdict, or nullptr */
};

static struct process_result run_side(const struct program_job *program_job, enum side side) {
    const struct strings *arguments = &program_job->options->arguments;
    const struct process_result result = run_process(&(struct process_spec){
        .argv = (const char *const *)arguments->items,
        .input_path = program_job->options->input_path,
        .environment = side == NEW ? program_job->preload.environment : nullptr});
    if (side == NEW && !is_interrupted() && result.exit_status == EXIT_NOT_STARTED &&
        has_prefix(result.error_output, EXEC_ERROR_PREFIX))
        exit_with_error(EXIT_ERROR, "%s", result.error_output);
    if (side == NEW && !is_interrupted())
        require_attached(program_job->preload.shared_state, arguments->items[0]);
    return result;
}

static const char *describe_termination(const struct process_result *result) {
    return result->signal_number
               ? arena_format("the signal \"%s\"", strsignal(result->signal_number))
               : arena_format("status %d", result->exit_status);
}

/* Returns nullptr if both results have the same exit status, signal and output. */
static const char *describe_mismatch(const struct process_result *expected,
                                     const struct process_result *actual) {
    if (actual->exit_status != expected->exit_status ||
        actual->signal_number != expected->signal_number)
        return arena_format("it ended with %s, and not %s", describe_termination(actual),
                            describe_termination(expected));
    size_t offset = 0, line_number = 1;
    while (offset < expected->output_size && offset < actual->output_size &&
           expected->output[offset] == actual->output[offset]) {
        if (actual->output[offset] == '\n')
            line_number++;
        offset++;
    }
    if (offset == expected->output_size && offset == actual->output_size)
        return nullptr;
    return arena_format("its output differs at line %zu", line_number);
}

static struct sample time_program_run(struct program_job *program_job, enum side side) {
    struct sample sample = {.reply = {.repeat_count = 1, .batch_count = 1}, .note = ""};
    const double start_ns = get_time_ns();
    struct process_result result = run_side(program_job, side);
    sample.wall_ns = get_time_ns() - start_ns;
    sample.reply.values[PHASE_WARM] = sample.wall_ns;
    const char *mismatch =
        is_interrupted() ? nullptr : describe_mismatch(&program_job->expected, &result);
    if (mismatch) {
        sample.reply.status = result.signal_number ? STATUS_CRASHED : STATUS_WRONG;
        sample.note = arena_format("on our graph %s", mismatch);
    }
    if (mismatch && side == BASE)
        program_job->inconclusive_reason =
            arena_format("two runs on LLVM's graph disagree: %s", mismatch);
    process_result_free(&result);
    return sample;
}

/* A program can be nondeterministic. So a mismatch is attributed to waitgraph only if, in
 * alternating runs, it recurs REQUIRED_MISMATCH_COUNT times on waitgraph and never on LLVM's
 * graph. */
static struct sample sample_program(struct job *job, size_t side,
                                    [[maybe_unused]] const struct image *image,
                                    [[maybe_unused]] struct request request) {
    struct program_job *program_job = (struct program_job *)job;
    const enum side sampled_side = side == BASE ? BASE : NEW;
    struct sample sample = program_job->inconclusive_reason
                               ? make_skipped_sample("")
                               : time_program_run(program_job, sampled_side);
    size_t mismatch_count = is_contract_violation(sample.reply.status) ? 1 : 0;
    for (size_t run_count = 1; mismatch_count > 0 && mismatch_count < REQUIRED_MISMATCH_COUNT &&
                               !program_job->inconclusive_reason && !is_interrupted();
         run_count++) {
        show_progress(-1, "the output differs; trying again");
        time_program_run(program_job, BASE);
        if (time_program_run(program_job, NEW).reply.status != STATUS_OK)
            mismatch_count++;
        if (run_count == MAX_RERUN_COUNT && mismatch_count < REQUIRED_MISMATCH_COUNT &&
            !program_job->inconclusive_reason)
            program_job->inconclusive_reason =
                arena_format("%s, but in only %zu of %zu runs, which is too few to rule out that "
                             "the program itself varies",
                             sample.note, mismatch_count, run_count + 1);
    }
    if (program_job->inconclusive_reason)
        sample.reply.status = STATUS_SKIPPED;
    return sample;
}

/* Runs each side once, and stores the result of the base as the expected one. The waitgraph side
 * runs first, so that an attach error is reported early. */
static void record_expected_result(struct program_job *program_job) {
    show_progress(-1, "a first run of each side");
    struct process_result waitgraph_result = run_side(program_job, NEW);
    if (!is_interrupted() && !program_job->preload.shared_state->has_emitted)
        exit_with_error(EXIT_ERROR, "%s emitted nothing through ORC, and ended with %s%s%s",
                        program_job->options->arguments.items[0],
                        describe_termination(&waitgraph_result),
                        *waitgraph_result.error_output ? ":\n" : "", waitgraph_result.error_output);
    process_result_free(&waitgraph_result);
    program_job->expected = run_side(program_job, BASE);
    if (is_interrupted())
        exit_with_error(EXIT_ERROR, "interrupted before anything was measured");
}

static void record_side_metadata(struct job *job, const struct options *options) {
    struct results *results = job->results;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        LIST_ADD(job->revisions,
                 (struct revision){.subject = "", graph_names[side], "", graph_names[side]});
        results->metadata.sides[side].label = graph_names[side];
    }
    results->metadata.command = format_repeat_command(options, "jit compare");
    results->metadata.timed_scope = "a whole run of the program";
    set_property(&results->properties, "llvm", "%s", get_build_property("llvm"));
    set_property(&results->properties, "cpu", "any"); /* not pinned: a JIT may be multithreaded */
}

static bool has_unread_stdin(void) {
    return !isatty(STDIN_FILENO) && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0 &&
           getchar() != EOF;
}

static const char *get_program_name(const struct options *options) {
    if (options->program_name)
        return arena_sanitize(options->program_name);
    const char *path = options->input_path ? options->input_path : options->arguments.items[0];
    const char *last_slash = strrchr(path, '/');
    return arena_sanitize(last_slash ? last_slash + 1 : path);
}

int run_jit_compare_command(struct options *options) {
    const char *name = get_program_name(options);
    if (options->input_path && !is_regular_file(options->input_path))
        exit_with_error(EXIT_ERROR, "--input %s: expected a file, since every run reads it again",
                        options->input_path);
    if (!options->input_path && has_unread_stdin())
        exit_with_error(EXIT_ERROR,
                        "standard input can be read only once, and the program runs many times; "
                        "give its input with --input FILE, or none with </dev/null");
    struct program_job program_job = {create_job(options, &compare_kind), options,
                                      .preload = prepare_preload(false)};
    struct job *job = &program_job.job;
    job->testbed = &(struct testbed){.take_sample = sample_program, .get_time_ns = get_time_ns};
    job->image_count = 1;
    job->suite.total_entry_count = 1;
    job->images = allocate_array(job->image_count, sizeof *job->images);
    *job->images = (struct image){.id = {name, "program", "", 1}, .path = ""};
    job->enabled_phases[PHASE_WARM] = true;
    record_side_metadata(job, options);
    catch_interruptions();
    record_expected_result(&program_job);
    results_begin(job->results, options->output_path);
    compare_revisions(job, (struct pairing){{BASE, NEW}, nullptr, 1}, &job->results->comparisons);
    struct change *total_time_change = &job->results->comparisons.items->phases[PHASE_WARM];
    if (program_job.inconclusive_reason)
        total_time_change->note = program_job.inconclusive_reason;
    else if (was_measured(total_time_change))
        add_warning(job->results, arena_format("Every run gave the same output, and ended with %s.",
                                               describe_termination(&program_job.expected)));
    process_result_free(&program_job.expected);
    job->revisions.count = 0; /* so that close_job does not try to remove their builds */
    return close_job(job);
}
