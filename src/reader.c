/* Parses traces with a table-driven state machine. A count in the file never determines the size
 * of an allocation, so a corrupt count cannot exhaust memory. */
#include "names.h"
#include "scanner.h"
#include "waitgraph_trace.h"

#include <inttypes.h>
#include <string.h>

/* The parser's state: the kind of line that is expected next. */
typedef enum {
    LINE_EMIT,
    LINE_FAIL,
    LINE_FORGET,
    LINE_END,
    LINE_GROUP,
    LINE_DEFS,
    LINE_DEF_CONTAINER,
    LINE_DEF_ELEMENTS,
    LINE_DEPS,
    LINE_DEP_CONTAINER,
    LINE_DEP_ELEMENTS,
    LINE_FAILED,
    LINE_FORGOTTEN,
    LINE_KEY_CONTAINER,
    LINE_KEY_ELEMENTS,
    END_OF_GROUP, /* not a line: becomes LINE_GROUP or END_OF_OPERATION */
    END_OF_OPERATION
} line_kind;

/* The operands that follow a line's keyword. */
typedef enum {
    NO_OPERANDS,
    GROUP_COUNT,
    GROUP_INDEX,
    CONTAINER_COUNT,
    CONTAINER_ID_AND_COUNT,
    ELEMENT_IDS
} operand_format;

#define KEYWORD(text) text, sizeof(text) - 1

/* The next line is `next_in_set` while the current set has unread containers, and otherwise
 * `next_after_set`. An operation starts with a line from LINE_EMIT to LINE_END. */
static const struct grammar_rule {
    const char *keyword;
    size_t keyword_length;
    operand_format operands;
    line_kind next_in_set, next_after_set;
} grammar[] = {
    [LINE_EMIT] = {KEYWORD("simplify-and-emit"), GROUP_COUNT, .next_after_set = END_OF_GROUP},
    [LINE_FAIL] = {KEYWORD("fail"), NO_OPERANDS, .next_after_set = LINE_FAILED},
    [LINE_FORGET] = {KEYWORD("forget"), NO_OPERANDS, .next_after_set = LINE_FORGOTTEN},
    [LINE_END] = {KEYWORD("end"), NO_OPERANDS, .next_after_set = END_OF_OPERATION},
    [LINE_GROUP] = {KEYWORD("sn"), GROUP_INDEX, .next_after_set = LINE_DEFS},
    [LINE_DEFS] = {KEYWORD("defs"), CONTAINER_COUNT, LINE_DEF_CONTAINER, LINE_DEPS},
    [LINE_DEF_CONTAINER] = {KEYWORD("container"), CONTAINER_ID_AND_COUNT,
                            .next_in_set = LINE_DEF_ELEMENTS},
    [LINE_DEF_ELEMENTS] = {KEYWORD("elements"), ELEMENT_IDS, LINE_DEF_CONTAINER, LINE_DEPS},
    [LINE_DEPS] = {KEYWORD("deps"), CONTAINER_COUNT, LINE_DEP_CONTAINER, END_OF_GROUP},
    [LINE_DEP_CONTAINER] = {KEYWORD("container"), CONTAINER_ID_AND_COUNT,
                            .next_in_set = LINE_DEP_ELEMENTS},
    [LINE_DEP_ELEMENTS] = {KEYWORD("elements"), ELEMENT_IDS, LINE_DEP_CONTAINER, END_OF_GROUP},
    [LINE_FAILED] = {KEYWORD("failed"), CONTAINER_COUNT, LINE_KEY_CONTAINER, END_OF_OPERATION},
    [LINE_FORGOTTEN] = {KEYWORD("forgotten"), CONTAINER_COUNT, LINE_KEY_CONTAINER,
                        END_OF_OPERATION},
    [LINE_KEY_CONTAINER] = {KEYWORD("container"), CONTAINER_ID_AND_COUNT,
                            .next_in_set = LINE_KEY_ELEMENTS},
    [LINE_KEY_ELEMENTS] = {KEYWORD("elements"), ELEMENT_IDS, LINE_KEY_CONTAINER, END_OF_OPERATION},
};

struct wg_reader {
    uint64_t remaining_group_count, remaining_container_count, container, element_count;
    wg_group *groups;
    wg_key *keys;
    size_t group_count, group_capacity, key_count, key_capacity;
    bool is_strict, has_ended;
    uint32_t set_count; /* identifies the current set in `seen_ids` */
    /* Used only if `is_strict`. Each node's `state` identifies the last list that contained the id.
     * It is odd, so it never equals WG_NODE_ERASED or WG_NODE_OPEN. */
    wg_names seen_ids;
    wg_status status;
    wg_trace_error error;
    wg_memory memory;
    wg_scanner scanner;
};

/* Stores the error and returns false. A NULL `actual` stands for the token at the cursor. */
static bool set_error(wg_reader *reader, wg_status status, const char *expected,
                      const char *actual) {
    char token_description[80];
    if (!actual)
        wg_describe_token(&reader->scanner, token_description, sizeof token_description);
    reader->status = ferror(reader->scanner.file) ? WG_IO : status;
    reader->error.line = reader->scanner.line_number;
    if (reader->status == WG_MALFORMED || reader->status == WG_TRUNCATED)
        snprintf(reader->error.text, sizeof reader->error.text, "expected %s, found %s", expected,
                 actual ? actual : token_description);
    else
        snprintf(reader->error.text, sizeof reader->error.text, "%s",
                 wg_status_text(reader->status));
    return false;
}

static bool reject_token(wg_reader *reader, const char *expected) {
    const bool is_at_eof = reader->scanner.cursor == reader->scanner.text_end;
    return set_error(reader, is_at_eof ? WG_TRUNCATED : WG_MALFORMED, expected, NULL);
}

static inline bool accept_keyword(wg_scanner *scanner, line_kind kind) {
    const struct grammar_rule *rule = &grammar[kind];
    const char *const keyword_end = scanner->cursor + rule->keyword_length;
    for (size_t i = 0; i < rule->keyword_length; i++)
        if (scanner->cursor[i] != rule->keyword[i])
            return false;
    if (!wg_is_delimiter(*keyword_end) && keyword_end != scanner->text_end)
        return false;
    scanner->cursor = keyword_end;
    return true;
}

/* Reports that the line starts with no keyword from `first_kind` to `last_kind`. The status is
 * WG_TRUNCATED if the file ends with a prefix of one of those keywords. */
static bool reject_keyword(wg_reader *reader, line_kind first_kind, line_kind last_kind) {
    const wg_scanner *scanner = &reader->scanner;
    const size_t remaining_bytes = (size_t)(scanner->text_end - scanner->cursor);
    char expected[80] = "";
    bool is_truncated = false;
    for (size_t kind = first_kind; kind <= last_kind; kind++) {
        const size_t text_length = strlen(expected);
        const char *separator = kind == last_kind ? " or " : ", ";
        snprintf(expected + text_length, sizeof expected - text_length, "%s'%s'",
                 text_length ? separator : "", grammar[kind].keyword);
        is_truncated |= remaining_bytes < grammar[kind].keyword_length &&
                        memcmp(scanner->cursor, grammar[kind].keyword, remaining_bytes) == 0;
    }
    return is_truncated ? set_error(reader, WG_TRUNCATED, expected, "the end of the file")
                        : reject_token(reader, expected);
}

/* Handles a token that may overflow 64 bits, is truncated, or is not a decimal number. */
static bool read_number_slow_path(wg_reader *reader, const char *expected, uint64_t *number) {
    wg_scanner *scanner = &reader->scanner;
    const char *cursor = scanner->cursor;
    for (*number = 0; *cursor >= '0' && *cursor <= '9'; cursor++) {
        const unsigned digit = (unsigned)(*cursor - '0');
        if (*number > (UINT64_MAX - digit) / 10 ||
            cursor - scanner->cursor == WG_MAX_TOKEN_LENGTH - 1)
            return reject_token(reader, "a number of at most 64 bits");
        *number = *number * 10 + digit;
    }
    if (cursor == scanner->text_end && cursor != scanner->cursor)
        return set_error(reader, WG_TRUNCATED, expected, "a number that may have been cut short");
    if (cursor == scanner->cursor || !wg_is_delimiter(*cursor))
        return reject_token(reader, expected);
    scanner->cursor = cursor;
    return true;
}

static inline bool read_number(wg_reader *reader, const char *expected, uint64_t *number) {
    enum { MAX_SAFE_DIGIT_COUNT = 19 };
    wg_skip_blanks(&reader->scanner);
    const char *const token_start = reader->scanner.cursor;
    const char *cursor = token_start;
    uint64_t value = 0;
    for (; (unsigned)(*cursor - '0') <= 9; cursor++)
        value = value * 10 + (unsigned)(*cursor - '0');
    if (cursor == token_start || cursor - token_start > MAX_SAFE_DIGIT_COUNT ||
        !wg_is_delimiter(*cursor))
        return read_number_slow_path(reader, expected, number);
    reader->scanner.cursor = cursor;
    *number = value;
    return true;
}

enum { CONTAINER_SCOPE, ELEMENT_SCOPE };

/* Rejects `id` if the current list already contains it. `scope` selects the list. */
static bool check_unique_id(wg_reader *reader, uint64_t scope, uint64_t id) {
    const wg_status status = wg_names_reserve(&reader->seen_ids, &reader->memory, 1);
    if (status)
        return set_error(reader, status, "", "");
    wg_node *node =
        &reader->seen_ids
             .nodes[wg_names_intern(&reader->seen_ids, (wg_key){scope, id}, WG_NODE_OPEN)];
    const uint32_t list_id =
        2 * (scope ? (uint32_t)reader->scanner.line_number : reader->set_count) + 1;
    if (node->state != list_id) {
        node->state = list_id;
        return true;
    }
    char actual[64];
    snprintf(actual, sizeof actual, "%s %" PRIu64 " repeated", scope ? "element" : "container", id);
    return set_error(reader, WG_MALFORMED,
                     scope ? "each element once in its list" : "each container once in its set",
                     actual);
}

static bool reject_element_count(wg_reader *reader, uint64_t actual_count) {
    char expected[48], actual[32] = "more";
    snprintf(expected, sizeof expected, "%" PRIu64 " element%s", reader->element_count,
             reader->element_count == 1 ? "" : "s");
    if (actual_count < reader->element_count)
        snprintf(actual, sizeof actual, "%" PRIu64, actual_count);
    return set_error(reader, WG_MALFORMED, expected, actual);
}

static inline bool read_elements(wg_reader *reader, line_kind kind) {
    for (uint64_t i = 0; i < reader->element_count; i++) {
        uint64_t element;
        if (!read_number(reader, "an element id", &element))
            return *reader->scanner.cursor == '\n' && reject_element_count(reader, i);
        if (reader->is_strict && !check_unique_id(reader, ELEMENT_SCOPE, element))
            return false;
        wg_key *keys = wg_grow_array(&reader->memory, reader->keys, &reader->key_capacity,
                                     reader->key_count + 1, sizeof *keys);
        if (!keys)
            return set_error(reader, WG_NOMEM, "", "");
        reader->keys = keys;
        keys[reader->key_count++] = (wg_key){reader->container, element};
    }
    wg_group *group = &reader->groups[reader->group_count - 1];
    *(kind == LINE_DEP_ELEMENTS ? &group->dep_count : &group->def_count) += reader->element_count;
    reader->remaining_container_count--;
    wg_skip_blanks(&reader->scanner);
    return *reader->scanner.cursor < '0' || *reader->scanner.cursor > '9' ||
           reject_element_count(reader, UINT64_MAX);
}

static inline bool start_set(wg_reader *reader, line_kind kind) {
    reader->set_count++;
    if (reader->seen_ids.node_count > reader->seen_ids.growth_threshold / 2) {
        /* Discard the ids of earlier sets, so that the table stays in the cache. */
        reader->seen_ids.node_count = 1;
        wg_names_rehash(&reader->seen_ids);
    }
    if (kind != LINE_DEPS) {
        wg_group *groups = wg_grow_array(&reader->memory, reader->groups, &reader->group_capacity,
                                         reader->group_count + 1, sizeof *groups);
        if (!groups)
            return set_error(reader, WG_NOMEM, "", "");
        reader->groups = groups;
        groups[reader->group_count++] = (wg_group){0};
    }
    return read_number(reader, "a count of containers", &reader->remaining_container_count);
}

static inline bool read_operands(wg_reader *reader, line_kind kind) {
    uint64_t unused_index;
    switch (grammar[kind].operands) {
    case GROUP_COUNT:
        return read_number(reader, "a count of groups", &reader->remaining_group_count);
    case GROUP_INDEX:
        reader->remaining_group_count--;
        return read_number(reader, "a group's index", &unused_index);
    case CONTAINER_COUNT:
        return start_set(reader, kind);
    case CONTAINER_ID_AND_COUNT:
        return read_number(reader, "a container id", &reader->container) &&
               read_number(reader, "a count of elements", &reader->element_count) &&
               (reader->element_count ||
                set_error(reader, WG_MALFORMED, "at least 1 element", "0")) &&
               (!reader->is_strict || check_unique_id(reader, CONTAINER_SCOPE, reader->container));
    case ELEMENT_IDS:
        return read_elements(reader, kind);
    default:
        return true;
    }
}

/* Parses the rest of an operation after the keyword of its first line, which is of `kind`.
 * Leaves the cursor at the first token after the operation. */
static bool read_lines(wg_reader *reader, line_kind kind) {
    wg_scanner *scanner = &reader->scanner;
    for (;;) {
        if (!read_operands(reader, kind))
            return false;
        wg_skip_blanks(scanner);
        if (*scanner->cursor != '\n' && scanner->cursor != scanner->text_end)
            return reject_token(reader, "the end of the line");
        wg_skip_whitespace(scanner);
        kind = reader->remaining_container_count ? grammar[kind].next_in_set
                                                 : grammar[kind].next_after_set;
        if (kind == END_OF_GROUP)
            kind = reader->remaining_group_count ? LINE_GROUP : END_OF_OPERATION;
        if (kind == END_OF_OPERATION)
            return true;
        if (!accept_keyword(scanner, kind))
            return reject_keyword(reader, kind, kind);
    }
}

static bool read_operation(wg_reader *reader, wg_operation *operation) {
    static const wg_operation_kind operation_kinds[] = {[LINE_EMIT] = WG_EMIT,
                                                        [LINE_FAIL] = WG_FAIL,
                                                        [LINE_FORGET] = WG_FORGET,
                                                        [LINE_END] = WG_END};
    wg_scanner *scanner = &reader->scanner;
    line_kind first_line = LINE_EMIT;
    while (!accept_keyword(scanner, first_line))
        if (first_line++ == LINE_END)
            return reject_keyword(reader, LINE_EMIT, LINE_END);
    operation->line = scanner->line_number;
    reader->group_count = reader->key_count = 0;
    if (!read_lines(reader, first_line))
        return false;
    if (first_line == LINE_END && (scanner->cursor != scanner->text_end || ferror(scanner->file)))
        return reject_token(reader, "nothing after 'end' (are two captures joined?)");

    /* Set the key pointers last, since `keys` may be reallocated while it grows. */
    for (size_t i = 0, key_index = 0; i < reader->group_count && reader->keys; i++) {
        wg_group *group = &reader->groups[i];
        group->defs = reader->keys + key_index;
        group->deps = group->defs + group->def_count;
        key_index += group->def_count + group->dep_count;
    }
    *operation = (wg_operation){operation_kinds[first_line], reader->groups, reader->group_count,
                                operation->line};
    return true;
}

wg_status wg_read(wg_reader *reader, wg_operation *out) {
    *out = (wg_operation){.kind = WG_END, .line = reader->scanner.line_number};
    if (!reader->status && !reader->has_ended)
        reader->has_ended = read_operation(reader, out) && out->kind == WG_END;
    return reader->status;
}

const wg_trace_error *wg_reader_error(const wg_reader *reader) {
    return &reader->error;
}

wg_reader *wg_reader_create(FILE *file, bool strict, const wg_allocator *allocator) {
    wg_memory memory = wg_make_memory(allocator);
    wg_reader *reader = wg_allocate_block(&memory, sizeof *reader);
    if (!reader)
        return NULL;
    reader->memory = memory;
    reader->is_strict = strict;
    const char *format_description = wg_scanner_init(&reader->scanner, file);
    if (format_description)
        set_error(reader, WG_MALFORMED, "a trace", format_description);
    return reader;
}

void wg_reader_destroy(wg_reader *reader) {
    if (!reader)
        return;
    wg_memory memory = reader->memory;
    wg_names_free(&reader->seen_ids, &memory);
    wg_free_block(&memory, reader->groups, reader->group_capacity * sizeof *reader->groups);
    wg_free_block(&memory, reader->keys, reader->key_capacity * sizeof *reader->keys);
    wg_free_block(&memory, reader, sizeof *reader);
}
