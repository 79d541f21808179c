/* Implements text widths with wcwidth. */
#include "report/render/text_width.h"

#include "support/base.h"

#include <wchar.h>

size_t get_character_size(const char *text) {
    size_t size = 1;
    while (is_continuation_byte(text[size]))
        size++;
    return size;
}

/* Returns 1 for a character that the locale cannot decode or has no width for. */
static int get_character_width(const char *text) {
    const size_t size = get_character_size(text);
    wchar_t character;
    mbstate_t state = {};
    if (mbrtowc(&character, text, size, &state) != size)
        return 1;
    const int width = wcwidth(character);
    return width >= 0 ? width : 1;
}

int get_text_width(const char *text) {
    int width = 0;
    for (; *text; text += get_character_size(text))
        width += get_character_width(text);
    return width;
}

size_t get_prefix_size(const char *text, int max_width) {
    size_t size = 0;
    for (int width = 0; text[size]; size += get_character_size(text + size)) {
        width += get_character_width(text + size);
        if (width > max_width)
            break;
    }
    return size;
}

const char *truncate_text(const char *text, int max_width) {
    if (get_text_width(text) <= max_width)
        return text;
    return arena_format("%.*s…", (int)get_prefix_size(text, max_width - 1), text);
}
