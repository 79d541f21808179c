/* Declares a dynamic array of strings. */
#ifndef STRING_LIST_H
#define STRING_LIST_H

#include "support/string_utils.h"

/* Owns its strings. A null pointer follows the last one, so that `items` can serve as an argv. */
struct strings {
    char **items;
    size_t count, capacity;
};

PRINTF_LIKE(2, 3) void strings_add(struct strings *list, const char *format, ...);

/* Splits `text` at every character of `separators`, and appends the non-empty tokens to `list`. */
void strings_split(struct strings *list, const char *text, const char *separators);

/* Returns the index of `text` in `list`, after appending `text` if it is absent. */
size_t strings_intern(struct strings *list, const char *text);

bool strings_contain(const struct strings *list, const char *text);
void strings_sort(struct strings *list);
void strings_free(struct strings *list);

#endif
