/* Describes the logical CPUs (called units in the output), and the cores, sockets, caches and
 * memory nodes that group them. */
#include "machine/system_files.h"

#define NUMA_NODE_DIRECTORY "/sys/devices/system/node"

/* Adds the property "KIND INDEX" for the CPUs in `cpu_list`, unless a group of that `kind` with the
 * same CPUs exists. */
static void add_cpu_group(struct machine *machine, const char *kind, const char *cpu_list,
                          const char *value_suffix) {
    const struct cpu_mask mask = parse_cpu_list(cpu_list, &machine->online_cpus);
    const char *mask_text = describe_mask(&mask);
    size_t group_index = 0;
    FOR_EACH (property, *machine->properties) {
        if (!has_prefix(property->name, kind))
            continue;
        if (has_prefix(property->value, mask_text))
            return;
        group_index++;
    }
    if (*cpu_list)
        set_property(machine->properties, arena_format("%s %zu", kind, group_index), "%s%s",
                     mask_text, value_suffix);
}

static void add_logical_cpu(struct machine *machine, size_t cpu) {
    const struct cpu_mask mask = parse_cpu_list(arena_format("%zu", cpu), nullptr);
    set_property(machine->properties, arena_format("unit %zu", cpu), "mask %s",
                 format_mask_hex(&mask));
}

static void add_core(struct machine *machine, size_t cpu) {
    const char *cpu_list =
        read_system_file(machine, CPU_DIRECTORY "/cpu%zu/topology/thread_siblings_list", cpu);
    add_cpu_group(machine, "core", cpu_list, "");
}

static void add_socket(struct machine *machine, size_t cpu) {
    const char *cpu_list =
        read_system_file(machine, CPU_DIRECTORY "/cpu%zu/topology/core_siblings_list", cpu);
    add_cpu_group(machine, "socket", cpu_list, "");
}

static const char *get_cache_type_suffix(const char *cache_type) {
    if (strings_equal(cache_type, "Data"))
        return "d";
    if (strings_equal(cache_type, "Instruction"))
        return "i";
    return "";
}

static void add_caches(struct machine *machine, size_t cpu) {
    for (int i = 0;; i++) {
        const char *directory = arena_format(CPU_DIRECTORY "/cpu%zu/cache/index%d", cpu, i);
        const char *cache_level = read_system_file(machine, "%s/level", directory);
        if (!*cache_level)
            return;
        const char *cache_type = read_system_file(machine, "%s/type", directory);
        const char *cache_size = read_system_file(machine, "%s/size", directory);
        add_cpu_group(machine,
                      arena_format("L%s%s cache", cache_level, get_cache_type_suffix(cache_type)),
                      read_system_file(machine, "%s/shared_cpu_list", directory),
                      arena_format(", size %s", replace_empty_with_unknown(cache_size)));
    }
}

static void add_memory_nodes(struct machine *machine) {
    const struct cpu_mask online_nodes =
        parse_cpu_list(read_system_file(machine, NUMA_NODE_DIRECTORY "/online"), nullptr);
    if (online_nodes.count == 0)
        set_property(machine->properties, "memory nodes", "unknown");
    for (size_t i = 0; i < online_nodes.end_index; i++) {
        if (!online_nodes.contains[i])
            continue;
        const char *cpu_list = read_system_file(machine, NUMA_NODE_DIRECTORY "/node%zu/cpulist", i);
        const char *meminfo = read_system_file(machine, NUMA_NODE_DIRECTORY "/node%zu/meminfo", i);
        const struct cpu_mask mask = parse_cpu_list(cpu_list, &machine->online_cpus);
        set_property(machine->properties, arena_format("memory node %zu", i), "%s, size %s",
                     describe_mask(&mask),
                     replace_empty_with_unknown(get_field(meminfo, "MemTotal")));
    }
}

void add_topology_properties(struct machine *machine) {
    static const struct {
        const char *name;
        void (*add_properties)(struct machine *machine, size_t cpu);
    } levels[] = {{"units", add_logical_cpu},
                  {"cores", add_core},
                  {"sockets", add_socket},
                  {"caches", add_caches}};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const size_t initial_property_count = machine->properties->count;
        for (size_t cpu = 0; cpu < machine->online_cpus.end_index; cpu++)
            if (machine->online_cpus.contains[cpu])
                levels[i].add_properties(machine, cpu);
        if (machine->properties->count == initial_property_count)
            set_property(machine->properties, levels[i].name, "unknown");
    }
    add_memory_nodes(machine);
}
