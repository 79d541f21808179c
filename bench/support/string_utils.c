/* Formats, compares, escapes and parses strings. */
#include "support/string_utils.h"

#include "support/allocation.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

/* Takes ownership of `text`, and keeps it reachable so that leak checkers do not report it. */
static const char *arena_add(char *text) {
    static LIST(char *) arena_strings;
    LIST_ADD(arena_strings, text);
    return text;
}

FILE *text_stream_open(struct text_stream *stream) {
    stream->file = check_allocation(open_memstream(&stream->bytes, &stream->size));
    return stream->file;
}

const char *text_stream_close(struct text_stream *stream) {
    const bool has_write_error = ferror(stream->file);
    if (fclose(stream->file) != 0 || has_write_error)
        report_allocation_failure();
    return arena_add(check_allocation(stream->bytes));
}

char *format_string_va(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        report_allocation_failure();
    return text;
}

const char *arena_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_string_va(format, arguments);
    va_end(arguments);
    return arena_add(text);
}

const char *arena_sanitize(const char *text) {
    return arena_add(sanitize_text(check_allocation(strdup(text))));
}

char *format_string(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_string_va(format, arguments);
    va_end(arguments);
    return text;
}

void append_format(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *suffix = format_string_va(format, arguments);
    va_end(arguments);
    char *prefix = *text;
    *text = format_string("%s%s", prefix ? prefix : "", suffix);
    free(prefix);
    free(suffix);
}

bool strings_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool has_suffix(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           strings_equal(text + strlen(text) - strlen(suffix), suffix);
}

const char *format_duration(double duration_ns) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double value = duration_ns;
    size_t unit_index = 0;
    for (; value >= 999.5 && unit_index + 1 < COUNT_OF(units); unit_index++)
        value /= 1000;
    int decimal_count = 2;
    if (value >= 99.95 || value <= 0)
        decimal_count = 0;
    else if (value >= 9.995)
        decimal_count = 1;
    return arena_format("%.*f %s", decimal_count, value, units[unit_index]);
}

const char *get_plural_suffix(size_t count) {
    return count == 1 ? "" : "s";
}

size_t find_word(const char *const *words, size_t word_count, const char *word) {
    size_t index = 0;
    while (index < word_count && !strings_equal(words[index], word))
        index++;
    return index;
}

const char *join_words(const char *const *words, size_t word_count, const char *last_separator) {
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    for (size_t i = 0; i < word_count; i++) {
        if (!*words[i])
            continue;
        if (ftell(output) != 0)
            fputs(i + 1 == word_count ? last_separator : ", ", output);
        fputs(words[i], output);
    }
    return text_stream_close(&stream);
}

const char *quote_for_shell(const char *text) {
    static constexpr char safe_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
    if (*text && !text[strspn(text, safe_characters)])
        return text;
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    putc('\'', output);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", output);
        else
            putc(*text, output);
    }
    putc('\'', output);
    return text_stream_close(&stream);
}

const char *escape_wildcards(const char *path) {
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    for (; *path; path++) {
        if (strchr("*?[\\", *path))
            putc('\\', output);
        putc(*path, output);
    }
    return text_stream_close(&stream);
}

const char *find_first_error(const char *compiler_output) {
    const char *match = strstr(compiler_output, "undefined reference");
    if (!match)
        match = strstr(compiler_output, "error");
    const char *line = match ? match : compiler_output;
    while (line > compiler_output && line[-1] != '\n')
        line--;
    return arena_sanitize(arena_format("%.*s", (int)strcspn(line, "\n"), line));
}

char *skip_byte_order_mark(char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    return has_prefix(text, byte_order_mark) ? text + strlen(byte_order_mark) : text;
}

char *sanitize_text(char *text) {
    const char *end = text + strlen(text);
    for (char *cursor = text; cursor < end;) {
        wchar_t character = (unsigned char)*cursor;
        const size_t remaining_bytes = (size_t)(end - cursor);
        size_t character_bytes = 1;
        if (character >= 0x80)
            character_bytes = mbrtowc(&character, cursor, remaining_bytes, &(mbstate_t){});
        if (character_bytes > remaining_bytes || character < ' ' || character == 0x7f)
            *cursor++ = '?';
        else
            cursor += character_bytes;
    }
    return text;
}

bool parse_count(const char *text, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end && !errno;
}
