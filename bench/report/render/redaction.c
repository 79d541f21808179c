/* Finds the paths in a text and removes their directories. */
#include "report/render/redaction.h"

#include "support/base.h"

#include <string.h>

/* Also true after a one-letter option, as in -I/usr/include. */
static bool is_word_start(const char *text, const char *cursor) {
    return cursor == text || strchr(" \n'\"=(", cursor[-1]) ||
           (cursor > text + 1 && cursor[-2] == '-');
}

/* Returns the length of the command in backticks or the sysfs or procfs path at the start of
 * `text`, or 0 if there is none. */
static size_t get_verbatim_length(const char *text) {
    if (has_prefix(text, "/sys/") || has_prefix(text, "/proc/"))
        return strcspn(text, " \n");
    if (*text != '`')
        return 0;
    const size_t closing_index = 1 + strcspn(text + 1, "`\n");
    return text[closing_index] == '`' ? closing_index + 1 : 0;
}

/* Returns the index of the last slash of the absolute path at the start of `text`, or 0 if `text`
 * does not start with one. */
static size_t find_last_slash(const char *text) {
    if (*text != '/')
        return 0;
    size_t index = strcspn(text, " \n'\",") - 1;
    while (text[index] != '/')
        index--;
    return index;
}

const char *redact_paths(const char *text, const char *results_directory) {
    const char *finding_prefix = arena_format("%s/finding-", results_directory);
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    for (const char *cursor = text; *cursor;) {
        size_t copy_length = 1;
        if (is_word_start(text, cursor)) {
            const size_t verbatim_length = get_verbatim_length(cursor);
            const size_t slash_index = find_last_slash(cursor);
            if (verbatim_length > 0) {
                copy_length = verbatim_length;
            } else if (has_prefix(cursor, finding_prefix)) {
                cursor += strlen(results_directory) + 1;
            } else if (slash_index > 0) {
                fputs("…", output);
                cursor += slash_index;
            }
        }
        fwrite(cursor, 1, copy_length, output);
        cursor += copy_length;
    }
    return text_stream_close(&stream);
}
