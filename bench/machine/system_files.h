/* Declares the functions that read and parse /sys and /proc, or a copy of them. */
#ifndef SYSTEM_FILES_H
#define SYSTEM_FILES_H

#include "support/properties.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define CGROUP_DIRECTORY "/sys/fs/cgroup"

constexpr size_t MAX_CPUS = 8192;

struct cpu_mask {
    bool contains[MAX_CPUS];
    size_t count;
    size_t end_index; /* the highest CPU number in the mask plus 1 */
};

struct machine {
    const char *root; /* the directory that contains sys and proc; "" for this machine */
    struct properties *properties;
    struct cpu_mask online_cpus, isolated_cpus, usable_cpus;
};

/* Returns the contents of a file under `machine->root` without the final newline, or "" if the file
 * cannot be read. */
PRINTF_LIKE(2, 3)
const char *read_system_file(const struct machine *machine, const char *path_format, ...);

/* `text` consists of "label: value" lines. Returns a pointer to the first value of `label`, or to
 * the end of `text` if there is none. */
const char *find_field(const char *text, const char *label);

/* Returns a copy of the value that find_field locates, up to the end of its line. */
const char *get_field(const char *text, const char *label);

const char *replace_empty_with_unknown(const char *text);

/* Parses a list such as "0-3,8". Omits CPUs outside `filter`, unless `filter` is null or empty. */
struct cpu_mask parse_cpu_list(const char *cpu_list, const struct cpu_mask *filter);

const char *format_mask_hex(const struct cpu_mask *mask);

/* Returns text such as "mask 0x3, 2 units", where a unit is a logical CPU. */
const char *describe_mask(const struct cpu_mask *mask);

/* Returns the cgroup directories whose settings for `controller` apply to this process, innermost
 * first. */
struct strings find_cgroups(const struct machine *machine, const char *controller);

/* topology.c: adds the logical CPUs, cores, sockets, caches and memory nodes to
 * `machine->properties`. */
void add_topology_properties(struct machine *machine);

#endif
