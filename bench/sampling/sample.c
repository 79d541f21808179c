/* Runs a worker process, and converts its reply or its failure into a sample. */
#include "sampling/sample.h"

#include "machine/memory_limit.h"
#include "support/clock.h"
#include "support/platform.h"
#include "support/process.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

constexpr double MAX_CALLGRIND_SLOWDOWN = 300;
constexpr double STARTUP_TIMEOUT_S = 60;

constexpr char ALLOCATION_FAILURE_NOTE[] =
    "an allocation failed; is there a limit such as `ulimit -v`?";

struct sample make_skipped_sample(const char *reason) {
    return (struct sample){.reply.status = STATUS_SKIPPED, .note = reason};
}

void sample_free(struct sample *sample) {
    free(sample->span_times);
    free(sample->events);
    free(sample->error_output);
    profile_free(&sample->profile);
}

/* `bytes` contains a reply, followed by its events or span times. */
static void parse_reply(struct sample *sample, const char *bytes, size_t size, unsigned passes) {
    struct reply *reply = &sample->reply;
    memcpy(reply, bytes, sizeof *reply);
    if (reply->status == STATUS_WRONG)
        sample->note = arena_format("wrong answer at operation %" PRIu64, reply->operation_index);
    else if (reply->status == STATUS_REJECTED)
        sample->note = arena_format("operation %" PRIu64 " is valid, but the graph said \"%s\"",
                                    reply->operation_index, sanitize_text(reply->rejection_reason));
    else if (reply->status == STATUS_OUT_OF_MEMORY)
        sample->note = ALLOCATION_FAILURE_NOTE;
    const size_t payload_size = size - sizeof *reply;
    if (payload_size == 0)
        return;
    void *payload = allocate_array(payload_size, 1);
    memcpy(payload, bytes + sizeof *reply, payload_size);
    if (passes & PASS_CHECK) {
        sample->events = payload;
        sample->event_count = payload_size / sizeof *sample->events;
    } else {
        sample->span_times = payload;
    }
}

/* A bug in the graph raises a signal such as SIGSEGV or SIGABRT, and never one of these. */
static bool is_external_signal(int signal_number) {
    return signal_number == SIGKILL || signal_number == SIGTERM || signal_number == SIGINT ||
           signal_number == SIGHUP || signal_number == SIGQUIT || signal_number == SIGXCPU ||
           signal_number == SIGXFSZ;
}

/* Code that cannot call engine_out_of_memory prints one of these messages, and aborts or exits. */
static bool has_out_of_memory_message(const char *error_output) {
    static const char *const messages[] = {
        "LLVM ERROR: out of memory", "std::bad_alloc", /* the C++ runtimes */
        "memory allocation of ",                       /* Rust */
        "wgbench: out of memory"};                     /* the setup of an ORC session */
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        if (strstr(error_output, messages[i]))
            return true;
    return false;
}

/* Returns a sanitizer's summary in `error_output`, or else the last line. */
static const char *find_error_summary(const char *error_output) {
    static constexpr char summary_prefix[] = "SUMMARY: ";
    const char *summary = strstr(error_output, summary_prefix);
    if (summary) {
        summary += strlen(summary_prefix);
        return arena_format("%.*s", (int)strcspn(summary, "\n"), summary);
    }
    const char *last_newline = strrchr(error_output, '\n');
    const char *last_line = last_newline ? last_newline + 1 : error_output;
    return *last_line ? arena_format("%s", last_line) : "";
}

/* `output` points just past the handshake. */
static void count_finished_workloads(struct sample *sample, const char *output) {
    for (; *output == WORKLOAD_PASSED_MARKER || *output == WORKLOAD_TIMED_OUT_MARKER; output++) {
        sample->finished_count++;
        if (*output == WORKLOAD_TIMED_OUT_MARKER)
            sample->timed_out_count++;
    }
}

static void parse_worker_result(struct sample *sample, const struct process_result *result,
                                const char *program_path, const struct request *request) {
    const bool has_handshake = has_prefix(result->output, WORKER_HANDSHAKE);
    if (has_handshake)
        count_finished_workloads(sample, result->output + strlen(WORKER_HANDSHAKE));
    const size_t reply_offset = strlen(WORKER_HANDSHAKE) + sample->finished_count;
    const char *error_summary = find_error_summary(result->error_output);
    const char *separator = *error_summary ? ": " : "";
    if (result->timeout != TIMEOUT_NONE) {
        sample->reply.status = STATUS_TIMEOUT;
    } else if (has_handshake && result->exit_status == 0 &&
               result->output_size >= reply_offset + sizeof sample->reply) {
        parse_reply(sample, result->output + reply_offset, result->output_size - reply_offset,
                    request->passes);
    } else if (is_external_signal(result->signal_number)) {
        sample->reply.status = STATUS_KILLED;
        sample->note = arena_format(
            "the system stopped it (%s)%s", strsignal(result->signal_number),
            result->signal_number == SIGKILL ? ", as it does when memory runs out" : "");
    } else if ((!result->signal_number || result->signal_number == SIGABRT) &&
               has_out_of_memory_message(result->error_output)) {
        sample->reply.status = STATUS_OUT_OF_MEMORY;
        sample->note = ALLOCATION_FAILURE_NOTE;
    } else if (!has_handshake && !result->signal_number) {
        exit_with_error(
            EXIT_ERROR, "the engine %s did not start%s%s%s", program_path, separator, error_summary,
            result->exit_status == EXIT_NOT_STARTED
                ? ""
                : "\nIf it was built for another release, link it with this one's libworker.a.");
    } else {
        sample->reply.status = STATUS_CRASHED;
        if (request->passes & PASS_CHECK)
            sample->error_output = check_allocation(strdup(result->error_output));
        const char *cause = result->signal_number ? strsignal(result->signal_number) : "it exited";
        sample->note = arena_sanitize(arena_format("%s%s%.140s", cause, separator, error_summary));
    }
    if (sample->reply.status == STATUS_TIMEOUT)
        sample->note =
            arena_format("a replay %s over %g s",
                         result->timeout == TIMEOUT_SLEEP ? "slept or was stopped for" : "took",
                         request->timeout_s);
}

/* Takes ownership of `profile`. */
static void add_profile(struct sample *sample, struct profile profile, unsigned passes) {
    memcpy(sample->reply.values, profile.phase_counts, sizeof profile.phase_counts);
    if (profile.phase_counts[PHASE_SIMPLIFY] == 0)
        sample->reply.values[PHASE_LOCKED] = 0;
    if (passes & (PASS_SPANS | PASS_SITES))
        sample->profile = profile;
    else
        profile_free(&profile);
}

/* Returns a lower bound, so that no workload that fits is rejected. Most of an ORC session's memory
 * is in its lookups, each of which takes at least 6.2 KB in LLVM 19, 22 and 23. There is at least
 * one lookup per emit, and under PASS_CHECK one per node. */
static double estimate_session_bytes(const struct image *image, unsigned passes) {
    constexpr double min_lookup_bytes = 6000;
    return min_lookup_bytes * (double)(passes & PASS_CHECK ? image->work[PHASE_WARM].emit_count
                                                           : image->emit_call_count);
}

struct sample check_preconditions(const struct description *description, const struct image *image,
                                  unsigned passes) {
    const enum capability missing_capability =
        find_missing_capability(description, image->required_capabilities);
    if (missing_capability != CAPABILITY_COUNT)
        return make_skipped_sample(
            arena_format("the workload needs %s, which this engine cannot do",
                         capability_descriptions[missing_capability]));
    const double session_bytes =
        description->is_release ? estimate_session_bytes(image, passes) : 0;
    static struct memory_limit limit;
    if (!limit.source)
        limit = find_memory_limit("");
    if (session_bytes <= limit.bytes)
        return (struct sample){.note = ""};
    return (struct sample){
        .reply.status = STATUS_OUT_OF_MEMORY,
        .note = arena_format("not started, as the session needs at least %.0f MB and %s is %.0f MB",
                             session_bytes / 1e6, limit.source, limit.bytes / 1e6)};
}

static const char *const *get_worker_environment(unsigned passes) {
    /* Lazy binding would add the dynamic linker's instructions to the graph's count. */
    static const char *const eager_binding[] = {"LD_BIND_NOW", "1", nullptr};
    static const char *const exact_heap[] = {EXACT_HEAP_ENVIRONMENT, nullptr};
    if (passes & PASS_INSTRUCTIONS)
        return eager_binding;
    if (passes & PASS_MEMORY)
        return exact_heap;
    return nullptr;
}

struct sample take_sample(const struct description *description, const char *program_path,
                          const struct image *image, struct request request) {
    const struct sample precondition = check_preconditions(description, image, request.passes);
    if (precondition.reply.status != STATUS_OK)
        return precondition;
    if (description->role == ROLE_BASELINE)
        request.passes |= PASS_UNCHECKED;
    if (!description->capabilities[CAPABILITY_FORGET])
        request.passes |= PASS_NO_FORGETS;
    if (description->is_release) /* such an engine sleeps only for page faults in libLLVM */
        request.passes |= PASS_IGNORE_SLEEP;
    struct strings argv = {};
    const bool uses_callgrind = request.passes & PASS_INSTRUCTIONS;
    if (uses_callgrind) {
        add_callgrind_arguments(&argv, request.passes);
        request.timeout_s *= MAX_CALLGRIND_SLOWDOWN;
        request.cpu = -1;
    }
    strings_add(&argv, "%s", program_path);
    strings_add(&argv, "%u,%u,%u,%ld,%g", request.passes, request.repeat_count, request.batch_count,
                request.cpu, request.timeout_s);
    const double start_ns = get_time_ns();
    struct process_result result =
        run_process(&(struct process_spec){.argv = (const char *const *)argv.items,
                                           .input_path = image->path,
                                           .timeout_s = request.timeout_s + STARTUP_TIMEOUT_S,
                                           .environment = get_worker_environment(request.passes)});
    struct sample sample = make_skipped_sample("");
    sample.wall_ns = get_time_ns() - start_ns;
    /* The engine has already run natively, so a failure under callgrind is not the engine's. */
    if (uses_callgrind && result.exit_status != 0 && result.timeout == TIMEOUT_NONE)
        sample = (struct sample){.reply.status = STATUS_KILLED,
                                 .note = describe_callgrind_failure(&result),
                                 .is_uncountable = result.signal_number == SIGILL};
    else if (!is_interrupted())
        parse_worker_result(&sample, &result, program_path, &request);
    if (uses_callgrind && sample.reply.status == STATUS_OK)
        add_profile(&sample, read_profile(description, program_path, request.passes),
                    request.passes);
    process_result_free(&result);
    strings_free(&argv);
    return sample;
}

void record_sampling_conditions(const struct sampling_config *config, struct properties *properties,
                                const struct reply *reply) {
    if (reply->status != STATUS_OK)
        return;
    if (config->must_pin && !reply->is_pinned)
        exit_with_error(EXIT_ERROR, "--cpu %ld: cannot pin the worker process to that CPU",
                        config->request.cpu);
    set_property(properties, "pinned", "%s", reply->is_pinned ? "yes" : "no");
    set_property(properties, "warm_heap", "%s", reply->has_warm_heap ? "yes" : "no");
}

void update_size_limit(struct size_limit *limit, const struct image *image, enum status status) {
    if (status == STATUS_TIMEOUT || status == STATUS_CRASHED ||
        is_system_failure(get_status_verdict(status)))
        limit->shape_name = image->id.name;
}

const char *get_size_limit_reason(const struct size_limit *limit, const struct image *image) {
    if (limit->shape_name && strings_equal(limit->shape_name, image->id.name))
        return "a smaller size did not finish";
    return nullptr;
}
