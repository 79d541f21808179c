/* Prints help text, wrapped to the terminal's width. Text for a pipe or a file is not wrapped,
 * because bench/scripts/manual.sh expects one line per entry. */
#ifndef HELP_TEXT_H
#define HELP_TEXT_H

#include <stdio.h>

void print_help_paragraph(FILE *file, const char *text);

/* Prints a row of a two-column list: `term` padded to `term_width` columns, then `description`. */
void print_help_entry(FILE *file, const char *term, int term_width, const char *description);

#endif
