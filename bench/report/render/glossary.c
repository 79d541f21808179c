/* Selects entries from glossary.txt, in which each line is "term: definition". */
#include "report/render/glossary.h"

#include <string.h>

static const unsigned char glossary_text[] = {
#embed "glossary.txt" suffix(, 0)
};

struct table create_glossary_table(const char *text) {
    static const char separator[] = ": ";
    struct table table = table_create("word,meaning");
    struct strings lines = {0};
    strings_split(&lines, (const char *)glossary_text, "\n");
    FOR_EACH (line, lines) {
        const char *term_end = strstr(*line, separator);
        if (!term_end)
            continue;
        const char *term = arena_format("%.*s", (int)(term_end - *line), *line);
        if (!strstr(text, term))
            continue;
        table_add_row(&table);
        table_set(&table, "word", "%s", term);
        table_set(&table, "meaning", "%s", term_end + strlen(separator));
    }
    strings_free(&lines);
    return table;
}
