/* Writes traces that LLVM can read: no set repeats a container or an element. Elements keep their
 * input order, which determines the dependence that a group watches first. */
#include "writer.h"

#include "allocate.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 4096, MAX_FIELD_BYTES = 64 };

typedef struct {
    wg_key key;
    size_t input_index;
} set_entry;

struct wg_writer {
    FILE *file;
    wg_status status;
    set_entry *entries;
    size_t entry_capacity;
    wg_memory memory;
    size_t buffered_bytes;
    char buffer[BUFFER_BYTES];
};

/* Writes the buffer to the file. A failed fflush discards bytes, and may only set the stream's
 * error indicator: the caller may have flushed, and fwrite can return a full count on a
 * line-buffered stream. So this checks ferror too, and writes nothing after an error. */
static wg_status flush_buffer(wg_writer *writer) {
    FILE *file = writer->file;
    if (!writer->status &&
        (ferror(file) ||
         fwrite(writer->buffer, 1, writer->buffered_bytes, file) != writer->buffered_bytes ||
         ferror(file)))
        writer->status = WG_IO;
    writer->buffered_bytes = 0;
    return writer->status;
}

/* Appends `text`, and leaves enough space in the buffer for one number after it. */
static inline void write_text(wg_writer *writer, const char *text) {
    if (writer->buffered_bytes > BUFFER_BYTES - MAX_FIELD_BYTES)
        flush_buffer(writer);
    memcpy(writer->buffer + writer->buffered_bytes, text, strlen(text));
    writer->buffered_bytes += strlen(text);
}

/* Appends `prefix` and `number`. Avoids fprintf, which would dominate the time of a recording. */
static inline void write_number(wg_writer *writer, const char *prefix, uint64_t number) {
    write_text(writer, prefix);
    for (uint64_t quotient = number; quotient >= 10; quotient /= 10)
        writer->buffered_bytes++;
    writer->buffered_bytes++;
    char *digit = writer->buffer + writer->buffered_bytes;
    do {
        *--digit = (char)('0' + number % 10);
        number /= 10;
    } while (number);
}

static int compare_integers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_by_container_and_index(const void *left, const void *right) {
    const set_entry *a = left, *b = right;
    return a->key.container != b->key.container
               ? compare_integers(a->key.container, b->key.container)
               : compare_integers(a->input_index, b->input_index);
}

static int compare_by_key_and_index(const void *left, const void *right) {
    const set_entry *a = left, *b = right;
    return a->key.container == b->key.container && a->key.element != b->key.element
               ? compare_integers(a->key.element, b->key.element)
               : compare_by_container_and_index(left, right);
}

/* Removes duplicate keys, and sorts `entries` by container and then by input order. Returns the
 * number of entries that remain. */
static size_t sort_unique_entries(set_entry *entries, size_t entry_count) {
    if (entry_count < 2)
        return entry_count;
    qsort(entries, entry_count, sizeof *entries, compare_by_key_and_index);
    size_t unique_count = 1;
    for (size_t i = 1; i < entry_count; i++)
        if (memcmp(&entries[i].key, &entries[unique_count - 1].key, sizeof(wg_key)) != 0)
            entries[unique_count++] = entries[i];
    qsort(entries, unique_count, sizeof *entries, compare_by_container_and_index);
    return unique_count;
}

static void write_set(wg_writer *writer, const char *keyword, const wg_key *keys, size_t key_count,
                      const wg_key_mapper *mapper) {
    set_entry *entries = wg_grow_array(&writer->memory, writer->entries, &writer->entry_capacity,
                                       key_count, sizeof *entries);
    if (entries)
        writer->entries = entries;
    else if (!writer->status)
        writer->status = WG_NOMEM;
    for (size_t i = 0; i < key_count && !writer->status; i++) {
        entries[i] = (set_entry){keys[i], i};
        if (mapper)
            writer->status = mapper->map_key(mapper->context, &entries[i].key);
    }
    if (writer->status)
        return;
    key_count = sort_unique_entries(entries, key_count);
    size_t container_count = 0;
    for (size_t i = 0; i < key_count; i++)
        container_count += i == 0 || entries[i].key.container != entries[i - 1].key.container;
    write_number(writer, keyword, container_count);
    for (size_t entry_index = 0, end_index = 0; entry_index < key_count;) {
        while (end_index < key_count &&
               entries[end_index].key.container == entries[entry_index].key.container)
            end_index++;
        write_number(writer, "\n      container ", entries[entry_index].key.container);
        write_number(writer, " ", end_index - entry_index);
        write_text(writer, "\n        elements");
        for (; entry_index < end_index; entry_index++)
            write_number(writer, " ", entries[entry_index].key.element);
    }
}

wg_status wg_write_operation(wg_writer *writer, const wg_operation *operation,
                             const wg_key_mapper *mapper) {
    const wg_group *groups = operation->groups;
    if (operation->kind != WG_EMIT) {
        write_set(writer,
                  operation->kind == WG_FAIL ? "fail\n    failed " : "forget\n    forgotten ",
                  groups->defs, groups->def_count, mapper);
    } else {
        /* A recorder, which passes a `mapper`, omits groups without defs. They have no effect, and
         * they fail an assertion in LLVM. */
        size_t written_group_count = 0;
        for (size_t i = 0; i < operation->group_count; i++)
            written_group_count += !mapper || groups[i].def_count > 0;
        write_number(writer, "simplify-and-emit ", written_group_count);
        for (size_t i = 0, output_index = 0; i < operation->group_count; i++) {
            if (mapper && groups[i].def_count == 0)
                continue;
            write_number(writer, "\n  sn ", output_index++);
            write_set(writer, "\n    defs ", groups[i].defs, groups[i].def_count, mapper);
            write_set(writer, "\n    deps ", groups[i].deps, groups[i].dep_count, mapper);
        }
    }
    write_text(writer, "\n");
    if (writer->memory.allocated_bytes > WG_TRIM_THRESHOLD_BYTES)
        writer->entries = wg_shrink_array(&writer->memory, writer->entries, &writer->entry_capacity,
                                          0, sizeof *writer->entries);
    return flush_buffer(writer);
}

wg_status wg_write_emit(wg_writer *writer, const wg_group *groups, size_t count) {
    return wg_write_operation(writer, &(wg_operation){WG_EMIT, groups, count, 0}, NULL);
}

wg_status wg_write_fail(wg_writer *writer, const wg_key *keys, size_t count) {
    const wg_group failed_group = {.defs = keys, .def_count = count};
    return wg_write_operation(writer, &(wg_operation){WG_FAIL, &failed_group, 1, 0}, NULL);
}

wg_status wg_write_forget(wg_writer *writer, const wg_key *keys, size_t count) {
    const wg_group forgotten_group = {.defs = keys, .def_count = count};
    return wg_write_operation(writer, &(wg_operation){WG_FORGET, &forgotten_group, 1, 0}, NULL);
}

wg_writer *wg_writer_create(FILE *file, const wg_allocator *allocator) {
    wg_memory memory = wg_make_memory(allocator);
    wg_writer *writer = wg_allocate_block(&memory, sizeof *writer);
    if (writer) {
        writer->file = file;
        writer->memory = memory;
    }
    return writer;
}

void wg_writer_set_error(wg_writer *writer, wg_status status) {
    if (!writer->status)
        writer->status = status;
}

wg_status wg_writer_close(wg_writer *writer) {
    if (!writer)
        return WG_OK;
    write_text(writer, "end\n");
    wg_status status = flush_buffer(writer);
    if ((fflush(writer->file) != 0 || ferror(writer->file)) && !status)
        status = WG_IO;
    wg_memory memory = writer->memory;
    wg_free_block(&memory, writer->entries, writer->entry_capacity * sizeof *writer->entries);
    wg_free_block(&memory, writer, sizeof *writer);
    return status;
}
