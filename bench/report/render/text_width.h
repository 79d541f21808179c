/* Measures and truncates UTF-8 text in terminal columns. */
#ifndef TEXT_WIDTH_H
#define TEXT_WIDTH_H

#include <stddef.h>

static inline bool is_continuation_byte(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Returns the size in bytes of the first character of `text`, which must not be empty. */
size_t get_character_size(const char *text);

int get_text_width(const char *text);

/* Returns the size in bytes of the longest prefix of `text` that fits in `max_width` columns. */
size_t get_prefix_size(const char *text, int max_width);

/* Returns `text` if it fits in `max_width` columns, and otherwise a prefix and an ellipsis. */
const char *truncate_text(const char *text, int max_width);

#endif
