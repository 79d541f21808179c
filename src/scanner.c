/* Refills the scanner's buffer, detects files that are not traces, and describes tokens. */
#include "scanner.h"

#include <string.h>

enum { MAX_QUOTE_LENGTH = 24 };

static const struct file_signature {
    const char *magic_bytes, *description;
} file_signatures[] = {
    {"\x1f\x8b", "gzip-compressed data; decompress it first"},
    {"\x28\xb5\x2f\xfd", "zstd-compressed data; decompress it first"},
    {"\xfd\x37zXZ", "xz-compressed data; decompress it first"},
    {"BZh", "bzip2-compressed data; decompress it first"},

    {"PK\x03\x04", "a compressed zip archive; unpack it first"},
    {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
};

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void wg_scanner_refill(wg_scanner *scanner) {
    const size_t unread_bytes = (size_t)(scanner->text_end - scanner->cursor);
    const size_t free_bytes = WG_SCANNER_BUFFER_BYTES - unread_bytes;
    memmove(scanner->buffer, scanner->cursor, unread_bytes);
    const size_t read_bytes = fread(scanner->buffer + unread_bytes, 1, free_bytes, scanner->file);
    scanner->buffer[unread_bytes + read_bytes] = '\0';
    scanner->is_eof_buffered = read_bytes < free_bytes;
    scanner->cursor = scanner->buffer;
    scanner->text_end = scanner->buffer + unread_bytes + read_bytes;
    scanner->refill_threshold =
        scanner->is_eof_buffered ? scanner->text_end : scanner->text_end - WG_MAX_TOKEN_LENGTH;
}

const char *wg_scanner_init(wg_scanner *scanner, FILE *file) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    scanner->file = file;
    scanner->line_number = 1;
    scanner->cursor = scanner->text_end = scanner->buffer;
    wg_scanner_refill(scanner);
    for (size_t i = 0; i < sizeof file_signatures / sizeof *file_signatures; i++)
        if (has_prefix(scanner->cursor, file_signatures[i].magic_bytes))
            return file_signatures[i].description;
    if (has_prefix(scanner->cursor, byte_order_mark))
        scanner->cursor += strlen(byte_order_mark);
    wg_skip_whitespace(scanner);
    if (scanner->cursor == scanner->text_end)
        return "an empty file";
    const char *line_end = scanner->cursor + strcspn(scanner->cursor, "\r\n");
    if (*line_end == '\r' && line_end[1] >= ' ' && !strchr(line_end, '\n'))
        return "lines that end in CR alone; save it with LF or CRLF";
    return NULL;
}

void wg_describe_token(const wg_scanner *scanner, char *text, size_t text_size) {
    const char *const cursor = scanner->cursor;
    int length = 0;
    while (length < MAX_QUOTE_LENGTH && cursor[length] > ' ' && cursor[length] <= '~')
        length++;
    const char *const token_end = cursor + length;
    if (cursor == scanner->text_end)
        snprintf(text, text_size, "the end of the file");
    else if (*cursor == '\n')
        snprintf(text, text_size, "the end of the line");
    else if (token_end == scanner->text_end || wg_is_delimiter(*token_end))
        snprintf(text, text_size, "'%.*s'", length, cursor);
    else if (length == MAX_QUOTE_LENGTH)
        snprintf(text, text_size, "'%.*s...'", length, cursor);
    else
        snprintf(text, text_size, "byte 0x%02x, which is not ASCII text",
                 (unsigned char)*token_end);
}
