/* Declares the functions that format, compare, escape and parse strings. */
#ifndef STRING_UTILS_H
#define STRING_UTILS_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF_LIKE(format_index, first_argument_index) \
    __attribute__((format(printf, format_index, first_argument_index)))

/* Returns a string in the arena, which is never freed, so that records can share the string. Use it
 * for names, paths and notes, whose total size is proportional to the size of the results. */
PRINTF_LIKE(1, 2) const char *arena_format(const char *format, ...);

/* Returns a copy of untrusted `text` in the arena, after applying sanitize_text to the copy. */
const char *arena_sanitize(const char *text);

/* An in-memory output stream. The struct must not be moved while the stream is open. */
struct text_stream {
    FILE *file;
    char *bytes;
    size_t size;
};

FILE *text_stream_open(struct text_stream *stream);

/* Returns the text that was written to `stream`, as a string in the arena. */
const char *text_stream_close(struct text_stream *stream);

/* The caller frees the result of these two functions. */
PRINTF_LIKE(1, 2) char *format_string(const char *format, ...);
PRINTF_LIKE(1, 0) char *format_string_va(const char *format, va_list arguments);

/* Appends to `*text`, which is a heap-allocated string or null. */
PRINTF_LIKE(2, 3) void append_format(char **text, const char *format, ...);

bool strings_equal(const char *a, const char *b);
bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
const char *get_plural_suffix(size_t count);

/* Formats `duration_ns` with three significant digits and a unit, such as "1.60 s". */
const char *format_duration(double duration_ns);

/* Returns the index of `word` in `words`, or `word_count` if it is absent. */
size_t find_word(const char *const *words, size_t word_count, const char *word);

/* Returns a list such as "a, b or c", where `last_separator` is " or ". Omits empty words. */
const char *join_words(const char *const *words, size_t word_count, const char *last_separator);

/* Returns `text` as one word of a shell command, quoted only if necessary. */
const char *quote_for_shell(const char *text);

/* Returns a pattern for glob or git that matches only `path`. */
const char *escape_wildcards(const char *path);

/* Returns, sanitized, the first line of `compiler_output` that contains "undefined reference", or
 * else the first that contains "error", or else the first line. */
const char *find_first_error(const char *compiler_output);

char *skip_byte_order_mark(char *text);

/* Replaces control characters and invalid UTF-8 in `text` with '?'. Returns `text`. */
char *sanitize_text(char *text);

/* Returns false unless `text` consists of decimal digits whose value fits in `*value`. */
[[nodiscard]] bool parse_count(const char *text, uint64_t *value);

#endif
