/* Wraps help text, which is ASCII, to the terminal's width. */
#include "cli/help_text.h"

#include "support/message.h"

#include <limits.h>
#include <string.h>

/* The cursor must be at column `indent`. A word that is wider than a line is not split. */
static void print_wrapped_text(FILE *file, const char *text, int indent, int line_width) {
    int column = indent;
    while (*text) {
        const int space_count = (int)strspn(text, " ");
        const char *word = text + space_count;
        const int word_length = (int)strcspn(word, " ");
        if (column > indent && column + space_count + word_length > line_width) {
            fprintf(file, "\n%*s%.*s", indent, "", word_length, word);
            column = indent + word_length;
        } else {
            fprintf(file, "%.*s", space_count + word_length, text);
            column += space_count + word_length;
        }
        text = word + word_length;
    }
    fputc('\n', file);
}

void print_help_paragraph(FILE *file, const char *text) {
    print_wrapped_text(file, text, 0, get_terminal_width(file, INT_MAX));
}

void print_help_entry(FILE *file, const char *term, int term_width, const char *description) {
    constexpr int MIN_DESCRIPTION_WIDTH = 30;
    constexpr int NARROW_INDENT = 6;
    const int line_width = get_terminal_width(file, INT_MAX);
    int indent = term_width + 4;
    if (line_width - indent >= MIN_DESCRIPTION_WIDTH) {
        fprintf(file, "  %-*s  ", term_width, term);
    } else { /* too narrow for two columns, so the description goes below the term */
        fprintf(file, "  %s\n%*s", term, NARROW_INDENT, "");
        indent = NARROW_INDENT;
    }
    print_wrapped_text(file, description, indent, line_width);
}
