/* Declares the functions that write messages, progress and fatal errors to standard error. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <stdio.h>

#include "support/string_utils.h"

/* Exit statuses, besides EXIT_SUCCESS. */
constexpr int EXIT_FINDING = 1;
constexpr int EXIT_ERROR = 2;

/* Writes the formatted message and a newline. */
PRINTF_LIKE(1, 2) void log_message(const char *format, ...);

/* Writes the formatted message after "wgbench: ", and exits with `exit_status`. */
[[noreturn]] PRINTF_LIKE(2, 3) void exit_with_error(int exit_status, const char *format, ...);

/* Shows `text` on a terminal until the next message replaces it. A null `text` clears the line. */
void show_status_line(const char *text);

/* Updates the status line if standard error is a terminal, and otherwise logs the message at most
 * once every few seconds. `remaining_s` is negative if the remaining time is unknown. */
PRINTF_LIKE(2, 3) void show_progress(double remaining_s, const char *format, ...);

/* Returns the number of columns of `file`, or `default_width` unless it is a terminal of known
 * size. */
int get_terminal_width(FILE *file, int default_width);

#endif
