/* Splits a trace into tokens through a fixed-size buffer, regardless of the length of its lines. */
#ifndef WG_SCANNER_H
#define WG_SCANNER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { WG_SCANNER_BUFFER_BYTES = 1 << 16, WG_MAX_TOKEN_LENGTH = 64 };

/* The buffered text is NUL-terminated, so a loop over a token needs no bounds check. */
typedef struct {
    const char *cursor;
    const char *refill_threshold; /* a token that starts before this is entirely in the buffer */
    const char *text_end;
    FILE *file;
    uint64_t line_number;
    bool is_eof_buffered; /* `text_end` is the end of the file */
    char buffer[WG_SCANNER_BUFFER_BYTES + WG_MAX_TOKEN_LENGTH];
} wg_scanner;

/* Initializes a zeroed `scanner` to read `file`. If the first bytes show that the file is not a
 * trace, returns a description of its format for an error message. Otherwise returns NULL. */
const char *wg_scanner_init(wg_scanner *scanner, FILE *file);

void wg_scanner_refill(wg_scanner *scanner);

/* Writes a description of the token at the cursor to `text`, for an error message. */
void wg_describe_token(const wg_scanner *scanner, char *text, size_t text_size);

static inline bool wg_is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

static inline bool wg_is_delimiter(char character) {
    return wg_is_blank(character) || character == '\n';
}

/* Advances the cursor to the next token or newline. */
static inline void wg_skip_blanks(wg_scanner *scanner) {
    for (;;) {
        const char *cursor = scanner->cursor;
        while (wg_is_blank(*cursor))
            cursor++;
        scanner->cursor = cursor;
        if (cursor < scanner->refill_threshold || scanner->is_eof_buffered)
            return;
        wg_scanner_refill(scanner);
    }
}

/* Advances the cursor to the next token, skipping blanks and newlines. */
static inline void wg_skip_whitespace(wg_scanner *scanner) {
    for (wg_skip_blanks(scanner); *scanner->cursor == '\n'; wg_skip_blanks(scanner)) {
        scanner->cursor++;
        scanner->line_number++;
    }
}

#endif
