/* Selects the engine under test, and builds it with or without assertions and sanitizers. */
#include "cli/engine_selection.h"

#include "cli/source.h"
#include "revisions/toolchain.h"
#include "support/files.h"

#include <string.h>

#define ASSERTION_FLAGS "-O1 -UNDEBUG"
#define SANITIZER_FLAGS " -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all"

bool has_engine_option(const struct options *options) {
    return has_option(options, "engine") || options->repository || options->revision;
}

/* What the symbols in a build's object files show about assertions and sanitizers. */
struct instrumentation {
    size_t object_count; /* of the object files that contain code */
    bool graph_has_assertions, adapter_has_assertions;
    const char *unsanitized_object; /* the last one without AddressSanitizer, or nullptr */
};

/* Each line of `nm_output` is "OBJECT: SYMBOL TYPE ...". Returns the end of the consecutive lines
 * that start with `object_name`. */
static char *skip_object_lines(char *nm_output, const char *object_name) {
    char *cursor = nm_output;
    while (has_prefix(cursor, object_name)) {
        cursor += strcspn(cursor, "\n");
        if (*cursor == '\n')
            cursor++;
    }
    return cursor;
}

/* Inspects the object files, because a build command may ignore or override the requested flags. */
static struct instrumentation detect_instrumentation(const struct build *build) {
    const char *command = "nm -AP";
    for (size_t i = 0; i < build->objects.count; i++)
        command = arena_format("%s %s", command, quote_for_shell(build->objects.items[i]));
    struct process_result nm_result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("/bin/sh", "-c", command), .directory = build->directory});
    struct instrumentation instrumentation = {};
    char *cursor = nm_result.output;
    while (strstr(cursor, ": ")) {
        const char *symbols = cursor;
        const char *object_name =
            arena_format("%.*s", (int)(strstr(symbols, ": ") - symbols), symbols);
        cursor = skip_object_lines(cursor, object_name);
        cursor[-1] = '\0';
        const bool has_code =
            strstr(symbols, " T ") || strstr(symbols, " t ") || strstr(symbols, " W ");
        if (!has_code)
            continue;
        instrumentation.object_count++;
        if (!strstr(symbols, "__asan_"))
            instrumentation.unsanitized_object = arena_sanitize(object_name);
        if (!strstr(symbols, "__assert"))
            continue;
        if (strstr(symbols, ": engine ")) /* only the adapter has the symbol `engine` */
            instrumentation.adapter_has_assertions = true;
        else
            instrumentation.graph_has_assertions = true;
    }
    process_result_free(&nm_result);
    return instrumentation;
}

static const char *describe_instrumentation(const struct build *build, bool uses_sanitizers) {
    const struct instrumentation instrumentation = detect_instrumentation(build);
    if (instrumentation.object_count == 0)
        return "for checking, but nm could not show whether the flags took effect";
    /* A header-only graph is compiled into the adapter's object file. */
    const bool has_assertions = instrumentation.object_count == 1
                                    ? instrumentation.adapter_has_assertions
                                    : instrumentation.graph_has_assertions;
    const char *sanitizer_summary = "the address and undefined-behaviour sanitizers";
    if (!uses_sanitizers)
        sanitizer_summary = "no sanitizer, since none works here";
    else if (instrumentation.unsanitized_object)
        sanitizer_summary =
            arena_format("no sanitizer in %s, whose build should use CFLAGS or CXXFLAGS",
                         instrumentation.unsanitized_object);
    if (has_assertions)
        return arena_format("with assertions and %s", sanitizer_summary);
    return arena_format("with %s; the graph has no assert(), or its build sets NDEBUG",
                        sanitizer_summary);
}

/* Set by the most recent call of select_engine_under_test. */
static struct description selected_description;
static struct engine_source selected_source;

static void build_engine_under_test(struct engine_under_test *tested_engine, bool uses_sanitizers) {
    if (*selected_description.flags)
        selected_source.checkout.shell_preamble = arena_format(
            "export CC=%s CXX=%s CFLAGS=\"$CFLAGS -g -fPIC %s\" "
            "CXXFLAGS=\"$CXXFLAGS -g -fPIC %s\"; ",
            quote_for_shell(get_build_property("cc")), quote_for_shell(get_build_property("cxx")),
            selected_description.flags, selected_description.flags);
    struct build build = build_source(&selected_source);
    tested_engine->build_summary = *selected_description.flags
                                       ? describe_instrumentation(&build, uses_sanitizers)
                                       : "as for timing";
    tested_engine->program = get_unstripped_program(&build);
    strings_free(&build.objects);
}

struct engine_under_test select_engine_under_test(const struct options *options,
                                                  bool is_instrumented) {
    if (options->engines.count > 1)
        exit_with_error(EXIT_ERROR, "this command takes one --engine at a time");
    selected_description = load_engine_description(options->engines.items[0], "");
    if (selected_description.role == ROLE_BASELINE)
        exit_with_error(EXIT_ERROR, "%s is a baseline engine, which reports no state changes",
                        selected_description.name);
    selected_source = select_source(&selected_description, options->repository, options->revision);
    if (is_instrumented && !has_sources(&selected_source.checkout) && *selected_description.file &&
        *selected_description.headers)
        use_installed_headers(&selected_source);
    is_instrumented = is_instrumented && has_sources(&selected_source.checkout);
    const bool uses_sanitizers =
        is_instrumented && !probe_compiler(ASSERTION_FLAGS SANITIZER_FLAGS);
    if (is_instrumented)
        selected_description = load_engine_description(
            options->engines.items[0],
            uses_sanitizers ? ASSERTION_FLAGS SANITIZER_FLAGS : ASSERTION_FLAGS);
    struct engine_under_test tested_engine = {
        .engine = &selected_description,
        .program = selected_description.program,
        .key_style.kind = KEYS_SHARED,
        .timeout_s = options->timeout_s,
        .commit = selected_source.revision ? selected_source.revision : "",
        .build_summary = "as it is"};
    if (is_instrumented || !selected_source.is_prebuilt)
        build_engine_under_test(&tested_engine, uses_sanitizers);
    else
        require_program(&selected_description);
    strings_free(&selected_source.checkout.watched_paths);
    tested_engine.source = selected_source.label;
    log_message("wgbench: %s is from %s.", selected_description.name, selected_source.label);
    return tested_engine;
}

void record_engine_under_test(struct results *results) {
    record_source(results, &selected_source);
    record_engine_properties(&results->properties, &selected_source);
}

void require_capabilities(const struct engine_under_test *tested_engine,
                          const struct workload *workload, const struct expected_results *expected,
                          const char *path) {
    const enum capability missing_capability = find_missing_capability(
        tested_engine->engine, get_required_capabilities(workload, expected));
    if (missing_capability != CAPABILITY_COUNT)
        exit_with_error(EXIT_ERROR, "%s needs %s, which %s declares that it cannot do", path,
                        capability_descriptions[missing_capability], tested_engine->engine->name);
}
