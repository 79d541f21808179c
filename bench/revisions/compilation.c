/* Determines the compiler and flags from build commands or from strings in object files. */
#include "revisions/compilation.h"

#include "revisions/toolchain.h"
#include "support/files.h"

#include <string.h>

static constexpr char UNKNOWN_VALUE[] = "unknown";

/* The distinct values collected so far. */
struct compilations {
    struct strings compilers, flags;
};

/* Joins `values` with "; " and frees them. */
static const char *join_values(struct strings *values) {
    const char *text = values->count > 0 ? "" : UNKNOWN_VALUE;
    for (size_t i = 0; i < values->count; i++)
        text = arena_format("%s%s%s", text, i ? "; " : "", values->items[i]);
    strings_free(values);
    return arena_sanitize(text);
}

static struct compilation join_compilations(struct compilations *compilations) {
    return (struct compilation){join_values(&compilations->compilers),
                                join_values(&compilations->flags)};
}

/* Omits the options that name files, since their paths differ between machines. */
static const char *extract_flags(const char *command) {
    struct strings words = {0};
    strings_split(&words, command, " \t");
    const char *flags = "";
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (*word != '-' || strings_equal(word, "-c") || has_prefix(word, "-o") ||
            has_prefix(word, "-I") || has_prefix(word, "-i"))
            continue;
        if (strstr(" -D -U --param -mllvm -Xclang ", arena_format(" %s ", word)) &&
            i + 1 < words.count) {
            i++;
            word = arena_format("%s %s", word, words.items[i]);
        }
        flags = arena_format("%s%s%s", flags, *flags ? " " : "", word);
    }
    strings_free(&words);
    return *flags ? flags : "none";
}

/* Adds one compiler invocation. Returns false if `command` does not report a compiler version. */
static bool add_compiler_command(struct compilations *compilations, const char *command) {
    const char *first_option = strstr(command, " -");
    const char *version = get_compiler_version(
        first_option ? arena_format("%.*s", (int)(first_option - command), command) : command);
    if (!*version)
        return false;
    strings_intern(&compilations->compilers, version);
    strings_intern(&compilations->flags, extract_flags(command));
    return true;
}

/* A script or a build tool may add flags, and must not be run to query its version. */
static bool is_compiler_invocation(const char *command) {
    const char *start = command + strspn(command, " \t");
    const char *program = arena_format("%.*s", (int)strcspn(start, " \t"), start);
    const char *name = *program == '/' ? strrchr(program, '/') + 1 : program;
    return (strstr(name, "cc") || strstr(name, "++") || strstr(name, "clang")) &&
           !strpbrk(name, "/=") && !strpbrk(command, "$`|@");
}

/* Adds nothing and returns false, unless `script` consists of literal compiler invocations. */
static bool add_script_commands(struct compilations *compilations, const char *script) {
    struct strings commands = {0};
    strings_split(&commands, script, "&;");
    bool is_literal = commands.count > 0;
    for (size_t i = 0; i < commands.count; i++)
        is_literal = is_literal && is_compiler_invocation(commands.items[i]);
    for (size_t i = 0; i < commands.count && is_literal; i++)
        is_literal = add_compiler_command(compilations, commands.items[i]);
    strings_free(&commands);
    if (!is_literal) {
        strings_free(&compilations->compilers);
        strings_free(&compilations->flags);
    }
    return is_literal;
}

/* Compilers write their version to .comment. With -g, GCC writes its flags to DW_AT_producer, in
 * a section that the assembler may compress. */
static struct strings read_object_strings(const struct build *build) {
    struct strings argv = {0}, lines = {0};
    strings_split(&argv, "readelf --decompress -p .comment -p .debug_str --", " ");
    for (size_t i = 0; i < build->objects.count; i++)
        strings_add(&argv, "%s", build->objects.items[i]);
    struct process_result result = run_process(&(struct process_spec){
        .argv = (const char *const *)argv.items, .directory = build->directory});
    strings_split(&lines, result.output, "\n");
    process_result_free(&result);
    strings_free(&argv);
    return lines;
}

static void add_object_metadata(struct compilations *compilations, const struct build *build) {
    struct strings lines = read_object_strings(build);
    size_t version_count = 0, producer_count = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *offset_end = strstr(lines.items[i], "]  "); /* "[OFFSET]  TEXT" */
        const char *text = offset_end ? offset_end + strlen("]  ") : "";
        if (has_prefix(text, "GNU C") && strstr(text, " -")) {
            strings_intern(&compilations->flags, strstr(text, " -") + 1);
            producer_count++;
        } else if (has_prefix(text, "GCC: ") || strstr(text, "clang version ") ||
                   has_prefix(text, "rustc version ")) {
            strings_intern(&compilations->compilers, text);
            version_count++;
        }
    }
    if (producer_count > 0 && producer_count < version_count)
        strings_add(&compilations->flags, "%s for some objects", UNKNOWN_VALUE);
    strings_free(&lines);
}

struct compilation get_build_compilation(const struct build *build) {
    struct compilations compilations = {0};
    if (!(build->compile_command && add_compiler_command(&compilations, build->compile_command)) &&
        !add_script_commands(&compilations, build->config.build))
        add_object_metadata(&compilations, build);
    return join_compilations(&compilations);
}

/* wgbench's Makefile builds a built-in engine with the same command that links it. */
static bool is_built_in(const struct description *description) {
    return has_prefix(description->program,
                      arena_format("%s/engines/", get_installation_directory()));
}

struct compilation predict_compilation(const struct description *description) {
    struct compilations compilations = {0};
    if (is_built_in(description))
        add_compiler_command(&compilations, description->link);
    else
        add_script_commands(&compilations, description->build);
    return join_compilations(&compilations);
}

struct compilation get_program_compilation(const struct description *description) {
    if (!is_built_in(description))
        return (struct compilation){UNKNOWN_VALUE, UNKNOWN_VALUE};
    const bool is_c = strings_equal(description->link, get_build_property("compile"));
    return (struct compilation){get_build_property(is_c ? "compiler" : "cxx_compiler"),
                                extract_flags(description->link)};
}
