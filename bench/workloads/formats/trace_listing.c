/* Formats operations and state changes with short node names. */
#include "workloads/formats/trace_listing.h"

#include <stdlib.h>

static constexpr uint32_t LETTER_COUNT = 26;

const char *format_short_name(uint32_t name_index) {
    if (name_index == NO_INDEX)
        return "?";
    const int letter = 'a' + (int)(name_index % LETTER_COUNT);
    if (name_index < LETTER_COUNT)
        return arena_format("%c", letter);
    return arena_format("%c%u", letter, name_index / LETTER_COUNT);
}

uint32_t parse_short_name(const char *text) {
    uint64_t suffix = 0;
    if (*text < 'a' || *text > 'z' || (text[1] && !parse_count(text + 1, &suffix)) ||
        suffix >= NO_INDEX / LETTER_COUNT)
        return NO_INDEX;
    return (uint32_t)(suffix * LETTER_COUNT) + (uint32_t)(*text - 'a');
}

static void write_names(FILE *stream, const uint32_t *name_indexes, size_t name_count) {
    for (size_t i = 0; i < name_count; i++)
        fprintf(stream, "%s%s", i ? ", " : " ", format_short_name(name_indexes[i]));
}

const char *format_operation(const struct workload *workload,
                             const struct expected_results *expected, uint32_t operation_index) {
    const struct operation *operation = &workload->operations[operation_index];
    struct text_stream text;
    FILE *stream = text_stream_open(&text);
    fputs(operation_names[operation->kind], stream);
    for (uint32_t i = 0; i < operation->group_count; i++) {
        const struct group *group = &workload->groups[operation->first_group + i];
        if (i > 0)
            fputs(";", stream);
        if (group->def_count == 0)
            fputs(" nothing", stream);
        write_names(stream, expected->name_of_key + group->first_key, group->def_count);
        if (group->dep_count > 0)
            fputs(" ->", stream);
        write_names(stream, expected->name_of_key + get_deps_begin(group), group->dep_count);
    }
    return text_stream_close(&text);
}

struct name_list collect_expected_changes(const struct expected_results *expected,
                                          uint32_t operation_index, bool is_failed) {
    struct name_list names = {0};
    FOR_EACH_IN_ARRAY (generation, expected->generations, expected->generation_count)
        if (generation->settling_operation == operation_index && generation->is_failed == is_failed)
            LIST_ADD(names, generation->name_index);
    return names;
}

static int compare_indexes(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (a != b)
        return a < b ? -1 : 1;
    return 0;
}

static void write_changes(FILE *stream, const char *state_name, struct name_list names) {
    if (names.count == 0)
        return;
    qsort(names.items, names.count, sizeof *names.items, compare_indexes);
    fprintf(stream, "%s%s", ftell(stream) ? "; " : "", state_name);
    write_names(stream, names.items, names.count);
    free(names.items);
}

const char *format_changes(struct name_list ready_names, struct name_list failed_names) {
    struct text_stream text;
    FILE *stream = text_stream_open(&text);
    write_changes(stream, "ready", ready_names);
    write_changes(stream, "failed", failed_names);
    if (ftell(stream) == 0)
        fputs("nothing", stream);
    return text_stream_close(&text);
}
