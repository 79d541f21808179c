/* Reports the progress of a long command on standard error. */
#include "support/base.h"
#include "support/clock.h"

#include <math.h>
#include <unistd.h>

void show_progress(double remaining_s, const char *format, ...) {
    constexpr int max_text_length = 58; /* a line that wraps cannot be overwritten */
    constexpr double log_interval_s = 5;
    static double last_log_ns = -INFINITY;
    va_list arguments;
    va_start(arguments, format);
    char *text = format_string_va(format, arguments);
    va_end(arguments);
    if (isatty(STDERR_FILENO)) {
        char *line = sanitize_text(format_string("%.*s", max_text_length, text));
        if (remaining_s >= 0)
            append_format(&line, ", about %ld:%02ld left", (long)remaining_s / 60,
                          (long)remaining_s % 60);
        show_status_line(line);
        free(line);
    } else if (has_interval_elapsed(&last_log_ns, log_interval_s)) {
        log_message("%s", text);
    }
    free(text);
}
