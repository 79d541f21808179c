/* Writes messages, fatal errors and the status line to standard error. */
#include "support/message.h"

#include <stdlib.h>
#include <sys/ioctl.h>

void show_status_line(const char *text) {
    static bool is_line_visible;
    if (is_line_visible || text)
        fprintf(stderr, "\r\033[K%s", text ? text : "");
    is_line_visible = text != nullptr;
}

PRINTF_LIKE(1, 0) static void write_message(const char *format, va_list arguments) {
    fflush(stdout);
    show_status_line(nullptr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void log_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
}

void exit_with_error(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    show_status_line(nullptr);
    fputs("wgbench: ", stderr);
    write_message(format, arguments);
    va_end(arguments);
    exit(exit_status);
}

int get_terminal_width(FILE *file, int default_width) {
    struct winsize size;
    if (ioctl(fileno(file), TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return default_width;
    return size.ws_col;
}
