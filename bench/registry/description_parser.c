/* Parses the `key = value` lines of an engine description. */
#include "registry/description.h"

#include "support/files.h"
#include "support/properties.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    struct description *engine;
    bool is_build_config_only;       /* ignore the keys outside the build config */
    const char *location;            /* the current "FILE:LINE" */
    const char *error;               /* the first error, or null */
    struct properties key_locations; /* the location of each key parsed so far */
};

static void record_error(struct parser *parser, const char *message) {
    if (!parser->error)
        parser->error = arena_format("%s: %s", parser->location, message);
}

static void record_mismatch(struct parser *parser, const char *expected, const char *actual) {
    record_error(parser, arena_format("expected %s, found '%s'", expected, arena_sanitize(actual)));
}

/* Unsets inherited variables, such as those that a parent make exports, since they would override
 * the defaults in a revision's Makefile. That Makefile receives only the variables that the user
 * set when wgbench was built. */
static const char *format_make_command(const char *flags) {
    const char *adapter_directory = arena_format("%s/adapters", get_installation_directory());
    return arena_format(
        "unset MAKEFLAGS GNUMAKEFLAGS MAKEFILES MAKELEVEL CC CXX AR CPPFLAGS CFLAGS CXXFLAGS && "
        "WGBENCH_ADAPTERS=%s WGBENCH_FLAGS=%s WGBENCH_COMPILE=%s WGBENCH_LLVM_COMPILE=%s "
        "%s -s -f %s",
        quote_for_shell(adapter_directory), quote_for_shell(flags),
        quote_for_shell(get_build_property("compile")),
        quote_for_shell(get_build_property("llvm_compile")), get_build_property("make"),
        quote_for_shell(arena_format("%s/engines/revision.mk", adapter_directory)));
}

/* Returns the value of the placeholder @name@, or null if it is undefined. Every name but "make"
 * and "adapters" is a key of build-info. */
static const char *get_placeholder_value(const char *name, const char *flags) {
    if (strings_equal(name, "make"))
        return format_make_command(flags);
    if (strings_equal(name, "adapters"))
        return quote_for_shell(arena_format("%s/adapters", get_installation_directory()));
    const char *value = get_build_property(name);
    if (value && *value && *flags && has_suffix(name, "compile"))
        return arena_format("%s %s", value, flags);
    return value;
}

static const char *expand_placeholders(struct parser *parser, const char *value) {
    struct text_stream text;
    FILE *stream = text_stream_open(&text);
    for (; *value; value++) {
        const int length =
            *value == '@' ? (int)strspn(value + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (length == 0 || value[length + 1] != '@') {
            putc(*value, stream);
            continue;
        }
        const char *replacement =
            get_placeholder_value(arena_format("%.*s", length, value + 1), parser->engine->flags);
        if (replacement)
            fputs(replacement, stream);
        else
            record_mismatch(parser, "@compile@, @cxx_compile@, @adapters@ or @libraries@",
                            arena_format("%.*s", length + 2, value));
        value += length + 1;
    }
    return text_stream_close(&text);
}

struct strings split_paths(const char *path_list) {
    static const char separators[] = " \t,";
    struct strings paths = {0};
    const char *start = path_list + strspn(path_list, separators);
    while (*start) {
        const char *terminators = separators;
        if (*start == '"' || *start == '\'') {
            terminators = *start == '"' ? "\"" : "'";
            start++;
        }
        const char *end = start + strcspn(start, terminators);
        const char *remainder = *end ? end + 1 : end;
        while (end - start > 1 && end[-1] == '/')
            end--;
        while (end - start > 2 && has_prefix(start, "./"))
            start += 2;
        strings_add(&paths, "%.*s", (int)(end - start), start);
        start = remainder + strspn(remainder, separators);
    }
    return paths;
}

static void validate_paths(struct parser *parser, const char *path_list) {
    struct strings paths = split_paths(path_list);
    for (size_t i = 0; i < paths.count; i++)
        if (!*paths.items[i] || *paths.items[i] == '/' ||
            strstr(arena_format("/%s/", paths.items[i]), "/../"))
            record_error(parser,
                         arena_format("expected a path below this file's directory, found '%s'; "
                                      "move the file to a directory that contains all of its paths",
                                      arena_sanitize(paths.items[i])));
    strings_free(&paths);
}

/* Returns the index of `word` in `names`. If it is absent, records an error and returns 0. */
static size_t parse_keyword(struct parser *parser, const char *word, const char *const *names,
                            size_t name_count) {
    const size_t index = find_word(names, name_count, word);
    if (index == name_count)
        record_mismatch(parser, join_words(names, name_count, " or "), word);
    return index < name_count ? index : 0;
}

static void parse_keyword_set(struct parser *parser, const char *value, const char *const *names,
                              bool *is_selected, size_t name_count) {
    struct strings words = {0};
    strings_split(&words, value, " \t,");
    memset(is_selected, 0, name_count * sizeof *is_selected);
    for (size_t i = 0; i < words.count; i++)
        is_selected[parse_keyword(parser, words.items[i], names, name_count)] = true;
    strings_free(&words);
}

static const char *trim_whitespace(const char *text, size_t length) {
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        length--;
    const size_t indent_length = length ? strspn(text, " \t") : 0;
    return arena_format("%.*s", (int)(length - indent_length), text + indent_length);
}

/* A comment starts with a '#' at the start of `value` or after a blank. */
static const char *strip_comment(const char *value) {
    for (const char *marker = strchr(value, '#'); marker; marker = strchr(marker + 1, '#'))
        if (marker == value || strchr(" \t", marker[-1]))
            return trim_whitespace(value, (size_t)(marker - value));
    return value;
}

static void parse_line(struct parser *parser, const char *line) {
    static const char *const keys[] = {
        "name", "paths",     "objects", "headers", "adapter",  "settings", "markers",   "build",
        "link", "libraries", "version", "remark",  "requires", "role",     "abilities", "phases"};
    /* `keys` has the name, the path lists, the commands, and then the keys outside the build
     * config. `string_fields` has the same order. */
    constexpr size_t FIRST_PATH_INDEX = 1;
    constexpr size_t FIRST_COMMAND_INDEX = 7;
    constexpr size_t FIRST_METADATA_INDEX = 10;
    struct description *engine = parser->engine;
    const char **const string_fields[] = {&engine->name,        &engine->paths,   &engine->objects,
                                          &engine->headers,     &engine->adapter, &engine->settings,
                                          &engine->markers,     &engine->build,   &engine->link,
                                          &engine->libraries,   &engine->version, &engine->warning,
                                          &engine->requirements};
    const char *equals_sign = strchr(line, '=');
    if (!equals_sign) {
        record_mismatch(parser, "`key = value`", line);
        return;
    }
    const char *key = trim_whitespace(line, (size_t)(equals_sign - line));
    const char *value = trim_whitespace(equals_sign + 1, strlen(equals_sign + 1));
    const size_t index = parse_keyword(parser, key, keys, COUNT_OF(keys));
    if (parser->is_build_config_only && (index < FIRST_PATH_INDEX || index >= FIRST_METADATA_INDEX))
        return;
    if (*get_property(&parser->key_locations, key))
        record_error(parser, arena_format("duplicate key `%s`, first set at %s; remove one", key,
                                          get_property(&parser->key_locations, key)));
    set_property(&parser->key_locations, key, "%s", parser->location);
    /* The shell handles comments in `build`, and `remark` is free text. */
    if (!strings_equal(key, "build") && !strings_equal(key, "remark"))
        value = strip_comment(value);
    if (index >= FIRST_PATH_INDEX && index < FIRST_COMMAND_INDEX)
        validate_paths(parser, value);
    if (strings_equal(key, "name") && (!*value || strpbrk(value, " \t\"'")))
        record_mismatch(parser, "a name of one word, without quotes", value);
    if (strings_equal(key, "build"))
        engine->uses_makefile = strstr(value, "@make@") != nullptr;
    if (index < COUNT_OF(string_fields))
        *string_fields[index] = expand_placeholders(parser, value);
    else if (strings_equal(key, "role"))
        engine->role = (enum role)parse_keyword(parser, value, role_names, ROLE_COUNT);
    else if (strings_equal(key, "abilities"))
        parse_keyword_set(parser, value, capability_names, engine->capabilities,
                          OPTIONAL_CAPABILITY_COUNT);
    else
        parse_keyword_set(parser, value, phase_names, engine->phases, PHASE_COLD);
}

/* Reads a line and its backslash continuations, and advances `*cursor` and `*line_number`. The
 * indentation of a continuation line becomes one space. */
static const char *read_logical_line(const char **cursor, size_t *line_number) {
    const char *line = "\\";
    while (has_suffix(line, "\\") && *line != '#') {
        const size_t length = strcspn(*cursor, "\r\n");
        const bool needs_space =
            line[1] && isblank((unsigned char)**cursor) && !has_suffix(line, " \\");
        line = arena_format("%.*s%s%s", (int)strlen(line) - 1, line, needs_space ? " " : "",
                            trim_whitespace(*cursor, length));
        *cursor += length;
        if (**cursor == '\r')
            ++*cursor;
        if (**cursor == '\n')
            ++*cursor;
        ++*line_number;
    }
    return line;
}

const char *parse_description(struct description *engine, const char *path, char *text, size_t size,
                              bool is_build_config_only) {
    struct parser parser = {.engine = engine, .is_build_config_only = is_build_config_only};
    engine->paths = engine->headers = engine->adapter = engine->settings = "";
    engine->markers = engine->build = engine->libraries = "";
    engine->objects = "*.o *.a";
    engine->link = get_placeholder_value("compile", engine->flags);
    if (strlen(text) < size)
        return arena_format("%s:1: expected UTF-8 text, found UTF-16 or binary data", path);
    const char *cursor = skip_byte_order_mark(text);
    for (size_t line_number = 1; *cursor && !parser.error;) {
        parser.location = arena_format("%s:%zu", path, line_number);
        const char *line = read_logical_line(&cursor, &line_number);
        if (*line && *line != '#')
            parse_line(&parser, line);
    }
    engine->paths_location = get_property(&parser.key_locations, "paths");
    engine->adapter_location = get_property(&parser.key_locations, "adapter");
    engine->build_location = get_property(&parser.key_locations, "build");
    engine->objects_location = get_property(&parser.key_locations, "objects");
    const char *link_location = get_property(&parser.key_locations, "link");
    const char *libraries_location = get_property(&parser.key_locations, "libraries");
    engine->link_location =
        arena_format("%s%s%s", link_location, *link_location && *libraries_location ? " or " : "",
                     libraries_location);
    free(parser.key_locations.items);
    parser.location = path;
    if ((*engine->directory || is_build_config_only) && (!*engine->paths || !*engine->build))
        record_error(&parser, arena_format("expected a line such as `%s`, found none",
                                           *engine->paths ? "build = make libgraph.a"
                                                          : "paths = src include"));
    return parser.error;
}
