/* Reads files in /sys and /proc, and parses their fields, CPU lists and cgroup paths. */
#include "machine/system_files.h"

#include "support/files.h"

#include <string.h>

const char *read_system_file(const struct machine *machine, const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    char *path = format_string_va(path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(arena_format("%s%s", machine->root, path), "r");
    free(path);
    if (!file)
        return "";
    char *buffer = nullptr;
    ssize_t length = getdelim(&buffer, &(size_t){}, '\0', file);
    fclose(file);
    if (length > 0 && buffer[length - 1] == '\n')
        length--;
    const char *contents = length > 0 ? arena_format("%.*s", (int)length, buffer) : "";
    free(buffer);
    return contents;
}

const char *find_field(const char *text, const char *label) {
    for (const char *cursor = strstr(text, label); cursor; cursor = strstr(cursor, label)) {
        cursor += strlen(label);
        cursor += strspn(cursor, " \t");
        if (*cursor == ':')
            return cursor + 1 + strspn(cursor + 1, " \t");
    }
    return text + strlen(text);
}

const char *get_field(const char *text, const char *label) {
    const char *value = find_field(text, label);
    return arena_format("%.*s", (int)strcspn(value, "\n"), value);
}

const char *replace_empty_with_unknown(const char *text) {
    return *text ? text : "unknown";
}

struct cpu_mask parse_cpu_list(const char *cpu_list, const struct cpu_mask *filter) {
    const bool has_filter = filter && filter->count > 0;
    struct cpu_mask mask = {};
    while (*cpu_list >= '0' && *cpu_list <= '9') {
        char *range_end;
        const size_t first_cpu = strtoul(cpu_list, &range_end, 10);
        size_t last_cpu = first_cpu;
        if (*range_end == '-')
            last_cpu = strtoul(range_end + 1, &range_end, 10);
        for (size_t cpu = first_cpu; cpu <= last_cpu && cpu < MAX_CPUS; cpu++) {
            if (mask.contains[cpu] || (has_filter && !filter->contains[cpu]))
                continue;
            mask.contains[cpu] = true;
            mask.count++;
            if (cpu >= mask.end_index)
                mask.end_index = cpu + 1;
        }
        cpu_list = *range_end == ',' ? range_end + 1 : range_end;
    }
    return mask;
}

const char *format_mask_hex(const struct cpu_mask *mask) {
    char digits[MAX_CPUS / 4 + 1] = "0";
    const size_t digit_count = (mask->end_index + 3) / 4;
    for (size_t i = 0; i < digit_count; i++) {
        const size_t first_cpu = 4 * (digit_count - 1 - i);
        unsigned nibble = 0;
        for (unsigned bit_index = 0; bit_index < 4; bit_index++)
            if (mask->contains[first_cpu + bit_index])
                nibble |= 1U << bit_index;
        digits[i] = "0123456789abcdef"[nibble];
    }
    return arena_format("0x%s", digits);
}

const char *describe_mask(const struct cpu_mask *mask) {
    return arena_format("mask %s, %zu unit%s", format_mask_hex(mask), mask->count,
                        get_plural_suffix(mask->count));
}

/* Appends the directory of `cgroup_path` and its ancestors up to `mount_point` to `directories`. */
static void add_cgroup_directories(const struct machine *machine, const char *mount_point,
                                   const char *cgroup_path, struct strings *directories) {
    /* In a container, `cgroup_path` may be the host's path, of which only a suffix is mounted. */
    while (*cgroup_path &&
           !is_directory(arena_format("%s%s%s", machine->root, mount_point, cgroup_path)))
        cgroup_path += 1 + strcspn(cgroup_path + 1, "/");
    for (int length = (int)strlen(cgroup_path); length >= 0; length--)
        if (!cgroup_path[length] || cgroup_path[length] == '/')
            strings_add(directories, "%s%.*s", mount_point, length, cgroup_path);
}

struct strings find_cgroups(const struct machine *machine, const char *controller) {
    struct strings lines = {}, directories = {};
    strings_split(&lines, read_system_file(machine, "/proc/self/cgroup"), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        /* Each line has the form "ID:CONTROLLER,...:PATH". */
        char *cgroup_path = lines.items[i];
        strsep(&cgroup_path, ":");
        const char *controllers = strsep(&cgroup_path, ":");
        if (!cgroup_path)
            continue;
        if (!*controllers) /* version 2 has one hierarchy for all controllers */
            add_cgroup_directories(machine, CGROUP_DIRECTORY, cgroup_path, &directories);
        if (strstr(arena_format(",%s,", controllers), arena_format(",%s,", controller))) {
            /* A shared hierarchy is mounted under the list of its controllers, or under each. */
            add_cgroup_directories(machine, arena_format(CGROUP_DIRECTORY "/%s", controllers),
                                   cgroup_path, &directories);
            add_cgroup_directories(machine, arena_format(CGROUP_DIRECTORY "/%s", controller),
                                   cgroup_path, &directories);
        }
    }
    strings_free(&lines);
    return directories;
}
