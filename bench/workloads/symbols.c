/* Reads, queries and writes names files. A line is "CONTAINER NAME" for a library, or
 * "CONTAINER:ELEMENT NAME" for a symbol, optionally followed by a tab and the demangled name. */
#include "workloads/symbols.h"

#include "support/files.h"
#include "support/key_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct name_entry {
    const char *raw_name;
    const char *demangled_name; /* the same pointer as `raw_name` if the file has none */
};

struct name_table {
    struct key_table keys;
    LIST(struct name_entry) entries; /* by index in `keys` */
};

struct symbols {
    const char *unread_path; /* the names file; null once it has been read */
    struct name_table libraries, nodes;
};

static struct symbols *create_symbols(const char *path) {
    static LIST(void *) retained_tables; /* keeps the tables reachable for leak checkers */
    struct symbols *symbols = allocate_array(1, sizeof *symbols);
    symbols->unread_path = path;
    LIST_ADD(retained_tables, symbols);
    return symbols;
}

static void add_entry(struct name_table *table, wg_key key, const struct name_entry *entry) {
    if (entry && key_table_intern(&table->keys, key) == table->entries.count)
        LIST_ADD(table->entries, *entry);
}

static const struct name_entry *find_entry(const struct name_table *table, wg_key key) {
    const uint32_t entry_index = key_table_find(&table->keys, key);
    return entry_index < table->entries.count ? &table->entries.items[entry_index] : nullptr;
}

const char *get_names_path(const char *trace_path) {
    const char *extension = strrchr(trace_path, '.');
    if (extension && strcasecmp(extension, ".trace") == 0)
        return arena_format("%.*s.names", (int)(extension - trace_path), trace_path);
    return arena_format("%s.names", trace_path);
}

/* Returns the text at `*cursor` up to the first of `delimiters`, without surrounding blanks, and
 * advances `*cursor` past that delimiter. Modifies the text in place. */
static char *split_field(char **cursor, const char *delimiters) {
    char *field = *cursor + strspn(*cursor, " \t");
    char *field_end = field + strcspn(field, delimiters);
    *cursor = *field_end ? field_end + 1 : field_end;
    while (field_end > field && strchr(" \t", field_end[-1]))
        field_end--;
    *field_end = '\0';
    return field;
}

bool parse_key(const char *text, wg_key *key) {
    const char *colon = strchr(text, ':');
    char *container_text = check_allocation(strndup(text, strcspn(text, ":")));
    const bool is_valid = colon && parse_count(container_text, &key->container) &&
                          parse_count(colon + 1, &key->element);
    free(container_text);
    return is_valid;
}

/* Returns false if `line` is not blank and does not start with a valid id. */
[[nodiscard]] static bool parse_line(struct symbols *symbols, char *line) {
    const char *id_text = split_field(&line, " \t");
    const char *raw_name = split_field(&line, "\t");
    const char *demangled_name = split_field(&line, "");
    wg_key key = {0, 0};
    const bool is_node = parse_key(id_text, &key);
    if (!is_node && !parse_count(id_text, &key.container))
        return *id_text == '\0';
    raw_name = arena_sanitize(raw_name);
    if (*raw_name) { /* a library may have no name */
        const struct name_entry entry = {raw_name, *demangled_name ? arena_sanitize(demangled_name)
                                                                   : raw_name};
        add_entry(is_node ? &symbols->nodes : &symbols->libraries, key, &entry);
    }
    return true;
}

/* Names are optional, so errors in the file are not fatal, and only the first is logged. */
static void read_names(struct symbols *symbols) {
    const char *path = symbols->unread_path;
    FILE *file = path ? open_input(path) : nullptr;
    symbols->unread_path = nullptr;
    if (!file)
        return;
    size_t text_size = 0;
    char *text = read_remaining(file, path, nullptr, &text_size);
    char *line = skip_byte_order_mark(text);
    bool has_error = strlen(text) != text_size;
    close_input(file);
    if (has_error)
        log_message("%s: expected UTF-8 text, found a zero byte, as UTF-16 has; ignoring the "
                    "names after it",
                    path);
    for (size_t line_number = 1; *line; line_number++) {
        char *line_end = line + strcspn(line, "\r\n");
        char *next_line = line_end;
        if (*line_end)
            next_line += has_prefix(line_end, "\r\n") ? 2 : 1;
        *line_end = '\0';
        if (!parse_line(symbols, line) && !has_error) {
            log_message("%s:%zu: expected an id such as 0:12, a space and a name; ignoring each "
                        "malformed line",
                        path, line_number);
            has_error = true;
        }
        line = next_line;
    }
    free(text);
}

static const struct name_entry *find_node_entry(struct symbols *symbols, wg_key key) {
    if (!symbols)
        return nullptr;
    read_names(symbols);
    return find_entry(&symbols->nodes, key);
}

struct symbols *load_symbols(const char *trace_path) {
    const char *path = get_names_path(trace_path);
    return is_regular_file(path) ? create_symbols(path) : nullptr;
}

const char *format_key(struct symbols *symbols, wg_key key) {
    constexpr int MAX_NAME_LENGTH = 100;
    const struct name_entry *node = find_node_entry(symbols, key);
    if (!node)
        return arena_format("%" PRIu64 ":%" PRIu64, key.container, key.element);
    const struct name_entry *library = find_entry(&symbols->libraries, (wg_key){key.container, 0});
    const char *ellipsis = strlen(node->demangled_name) > MAX_NAME_LENGTH ? "..." : "";
    return arena_sanitize(arena_format("%" PRIu64 ":%" PRIu64 " (%.*s%s%s%s)", key.container,
                                       key.element, MAX_NAME_LENGTH, node->demangled_name, ellipsis,
                                       library ? " in " : "", library ? library->raw_name : ""));
}

const char *get_symbol_name(struct symbols *symbols, wg_key key) {
    const struct name_entry *node = find_node_entry(symbols, key);
    return node ? node->raw_name : nullptr;
}

/* `name` may omit the return type, template arguments, ABI tags and parameters of `signature`. */
static bool matches_signature(const char *signature, const char *name) {
    int template_depth = 0;
    for (const char *cursor = signature; *cursor; cursor++) {
        if (*cursor == '(' && cursor != signature)
            break;
        const bool is_word_start = cursor == signature || strchr(" *&", cursor[-1]);
        if (template_depth == 0 && is_word_start && has_prefix(cursor, name) &&
            strchr("([<", cursor[strlen(name)]))
            return true;
        if (*cursor == '<')
            template_depth++;
        else if (*cursor == '>')
            template_depth--;
    }
    return false;
}

bool has_symbol_name(struct symbols *symbols, wg_key key, const char *name) {
    const struct name_entry *node = find_node_entry(symbols, key);
    return node &&
           (strings_equal(node->raw_name, name) || matches_signature(node->demangled_name, name));
}

struct symbols *rekey_symbols(struct symbols *symbols, const wg_key *old_keys,
                              const wg_key *new_keys, size_t key_count) {
    if (!symbols)
        return nullptr;
    struct symbols *new_symbols = create_symbols(nullptr);
    for (size_t i = 0; i < key_count; i++) {
        add_entry(&new_symbols->nodes, new_keys[i], find_node_entry(symbols, old_keys[i]));
        add_entry(&new_symbols->libraries, (wg_key){new_keys[i].container, 0},
                  find_entry(&symbols->libraries, (wg_key){old_keys[i].container, 0}));
    }
    return new_symbols;
}

void write_symbols(struct symbols *symbols, const char *trace_path) {
    if (!symbols)
        return;
    read_names(symbols);
    const char *path = get_names_path(trace_path);
    FILE *file = fopen(path, "wx");
    if (!file)
        exit_with_errno("write", path);
    for (size_t i = 0; i < symbols->libraries.entries.count; i++)
        fprintf(file, "%" PRIu64 " %s\n", symbols->libraries.keys.keys[i].container,
                symbols->libraries.entries.items[i].raw_name);
    for (size_t i = 0; i < symbols->nodes.entries.count; i++) {
        const wg_key key = symbols->nodes.keys.keys[i];
        const struct name_entry *entry = &symbols->nodes.entries.items[i];
        fprintf(file, "%" PRIu64 ":%" PRIu64 " %s", key.container, key.element, entry->raw_name);
        if (entry->demangled_name != entry->raw_name)
            fprintf(file, "\t%s", entry->demangled_name);
        fputc('\n', file);
    }
    if (ferror(file) || fclose(file) != 0)
        exit_with_errno("write", path);
}
