/* Implements the dynamic array of strings. */
#include "support/string_list.h"

#include "support/allocation.h"

#include <string.h>

void strings_add(struct strings *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    list->items = grow_array(list->items, &list->capacity, list->count + 2, sizeof *list->items);
    list->items[list->count++] = format_string_va(format, arguments);
    list->items[list->count] = nullptr;
    va_end(arguments);
}

void strings_split(struct strings *list, const char *text, const char *separators) {
    text += strspn(text, separators);
    while (*text) {
        const size_t token_length = strcspn(text, separators);
        strings_add(list, "%.*s", (int)token_length, text);
        text += token_length;
        text += strspn(text, separators);
    }
}

size_t strings_intern(struct strings *list, const char *text) {
    for (size_t i = list->count; i-- > 0;)
        if (strings_equal(list->items[i], text))
            return i;
    strings_add(list, "%s", text);
    return list->count - 1;
}

bool strings_contain(const struct strings *list, const char *text) {
    return find_word((const char *const *)list->items, list->count, text) < list->count;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list) {
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

void strings_free(struct strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){};
}
