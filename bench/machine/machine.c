/* Selects the CPU to measure on, and describes the processor and the settings that affect timing.
 */
#include "machine/machine.h"

#include "machine/system_files.h"
#include "support/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

/* Returns the CPU list of the innermost cgroup that has one, or "". */
static const char *read_cpuset(const struct machine *machine) {
    struct strings directories = find_cgroups(machine, "cpuset");
    const char *cpu_list = "";
    for (size_t i = 0; !*cpu_list && i < directories.count; i++) {
        cpu_list = read_system_file(machine, "%s/cpuset.cpus.effective", directories.items[i]);
        if (!*cpu_list)
            cpu_list = read_system_file(machine, "%s/cpuset.effective_cpus", directories.items[i]);
    }
    strings_free(&directories);
    return cpu_list;
}

/* Returns the reason why `cpu` is unusable, or null. The kernel omits isolated CPUs from the
 * inherited affinity mask, but lets a process move to one that is in its cpuset. */
[[nodiscard]] static const char *find_cpu_error(const struct machine *machine, uint64_t cpu,
                                                bool has_affinity_mask) {
    if (cpu >= MAX_CPUS || (machine->online_cpus.count > 0 && !machine->online_cpus.contains[cpu]))
        return "missing or offline";
    if (!has_affinity_mask || machine->usable_cpus.contains[cpu])
        return nullptr;
    if (!machine->isolated_cpus.contains[cpu])
        return "neither allowed nor isolated";
    const char *cpuset = read_cpuset(machine);
    if (*cpuset && !parse_cpu_list(cpuset, nullptr).contains[cpu])
        return "isolated, but outside the cgroup's cpuset";
    return nullptr;
}

/* Returns a positive score that ranks isolated CPUs first, and then CPUs by maximum frequency. */
static double compute_cpu_score(const struct machine *machine, size_t cpu) {
    constexpr double isolation_bonus = 1e9;
    const char *max_frequency_khz =
        read_system_file(machine, CPU_DIRECTORY "/cpu%zu/cpufreq/cpuinfo_max_freq", cpu);
    double score = 1 + strtod(max_frequency_khz, nullptr);
    if (machine->isolated_cpus.contains[cpu])
        score += isolation_bonus;
    return score;
}

/* Returns the usable CPU with the highest score, after skipping `skip_count` CPUs cyclically. Ties
 * go to the higher CPU number, because CPU 0 handles most interrupts. */
static long select_cpu(const struct machine *machine, uint64_t skip_count) {
    const struct cpu_mask *usable_cpus = &machine->usable_cpus;
    if (usable_cpus->count == 0)
        return NO_CPU;
    double scores[MAX_CPUS] = {};
    for (size_t cpu = 0; cpu < usable_cpus->end_index; cpu++)
        if (usable_cpus->contains[cpu])
            scores[cpu] = compute_cpu_score(machine, cpu);
    size_t best_cpu = 0;
    for (uint64_t i = 0; i <= skip_count % usable_cpus->count; i++) {
        best_cpu = 0;
        for (size_t cpu = 0; cpu < usable_cpus->end_index; cpu++)
            if (scores[cpu] >= scores[best_cpu])
                best_cpu = cpu;
        scores[best_cpu] = 0;
    }
    return (long)best_cpu;
}

/* Sets the property `name` to `value`, followed by `advice` if the value makes timings noisy. */
static void add_timing_property(struct machine *machine, const char *name, const char *value,
                                bool causes_noise, const char *advice) {
    value = replace_empty_with_unknown(value);
    if (causes_noise)
        set_property(machine->properties, name, "%s; unsteady: %s", value, advice);
    else
        set_property(machine->properties, name, "%s", value);
}

static void add_governor_property(struct machine *machine, long cpu) {
    const char *governor = read_system_file(
        machine, CPU_DIRECTORY "/cpu%ld/cpufreq/scaling_governor", cpu < 0 ? 0 : cpu);
    add_timing_property(machine, "governor", governor,
                        *governor && !strings_equal(governor, "performance"),
                        "run `cpupower frequency-set -g performance`");
}

static void add_boost_property(struct machine *machine) {
    const char *boost = read_system_file(machine, CPU_DIRECTORY "/cpufreq/boost");
    const char *no_turbo = read_system_file(machine, CPU_DIRECTORY "/intel_pstate/no_turbo");
    const bool is_enabled = strings_equal(boost, "1") || strings_equal(no_turbo, "0");
    const char *value = "";
    if (is_enabled)
        value = "on";
    else if (*boost || *no_turbo)
        value = "off";
    add_timing_property(machine, "boost", value, is_enabled,
                        *boost ? "write 0 to " CPU_DIRECTORY "/cpufreq/boost"
                               : "write 1 to " CPU_DIRECTORY "/intel_pstate/no_turbo");
}

static void add_load_property(struct machine *machine) {
    const char *loadavg_text = read_system_file(machine, "/proc/loadavg");
    const char *load_average = arena_format("%.*s", (int)strcspn(loadavg_text, " "), loadavg_text);
    add_timing_property(machine, "load", load_average,
                        strtod(load_average, nullptr) > 0.5 * (double)machine->online_cpus.count,
                        "stop other programs, or wait for them");
}

static void add_quota_property(struct machine *machine) {
    struct strings directories = find_cgroups(machine, "cpu");
    /* The root cgroup of version 2 has no cpu.max, so cgroup.controllers identifies that version.
     */
    bool has_quota_data = *read_system_file(machine, CGROUP_DIRECTORY "/cgroup.controllers");
    double max_cpu_count = INFINITY;
    for (size_t i = 0; i < directories.count; i++) {
        const char *quota_text = read_system_file(machine, "%s/cpu.max", directories.items[i]);
        const char *period_text = quota_text + strcspn(quota_text, " ");
        if (!*quota_text) {
            quota_text = read_system_file(machine, "%s/cpu.cfs_quota_us", directories.items[i]);
            period_text = read_system_file(machine, "%s/cpu.cfs_period_us", directories.items[i]);
        }
        if (*quota_text)
            has_quota_data = true;
        const double quota_us = strtod(quota_text, nullptr);
        const double period_us = strtod(period_text, nullptr);
        if (quota_us > 0 && period_us > 0) /* "max" and -1 mean unlimited */
            max_cpu_count = fmin(max_cpu_count, quota_us / period_us);
    }
    strings_free(&directories);
    const char *value = "";
    if (isfinite(max_cpu_count))
        value = arena_format("%g CPU%s", max_cpu_count, max_cpu_count == 1 ? "" : "s");
    else if (has_quota_data)
        value = "none";
    /* A quota that covers every online CPU never throttles the process. */
    const size_t cpu_count = machine->online_cpus.count ? machine->online_cpus.count : MAX_CPUS;
    add_timing_property(machine, "cpu_quota", value, max_cpu_count < (double)cpu_count,
                        "lift the cgroup's quota, such as docker's --cpus or systemd's CPUQuota");
}

/* Only x86 has a CPU flag whose absence proves bare metal. On other architectures, firmware data
 * can identify a virtual machine but cannot rule one out. */
static void add_virtualization_property(struct machine *machine) {
    const char *cpu_flags = get_field(read_system_file(machine, "/proc/cpuinfo"), "flags");
    const bool is_virtual =
        strstr(cpu_flags, "hypervisor") || *read_system_file(machine, "/sys/hypervisor/type") ||
        strstr(read_system_file(machine, "/sys/class/dmi/id/product_name"), "Virtual") ||
        strstr(read_system_file(machine, "/sys/firmware/devicetree/base/compatible"), "dummy-virt");
    const char *value = "";
    if (is_virtual)
        value = "yes";
    else if (*cpu_flags)
        value = "no";
    add_timing_property(machine, "virtual_machine", value, is_virtual,
                        "trust only ratios within one run, or use bare metal");
}

static const char *get_arm_vendor_name(const char *implementer) {
    static const char *const vendor_names[] = {
        [0x41] = "Arm",       [0x42] = "Broadcom", [0x43] = "Cavium",   [0x46] = "Fujitsu",
        [0x48] = "HiSilicon", [0x4e] = "NVIDIA",   [0x51] = "Qualcomm", [0x61] = "Apple",
        [0x6d] = "Microsoft", [0xc0] = "Ampere"};
    const size_t vendor_id = strtoul(implementer, nullptr, 16);
    if (vendor_id < COUNT_OF(vendor_names) && vendor_names[vendor_id])
        return vendor_names[vendor_id];
    return "unknown maker";
}

/* Reads the entry of `cpu` in /proc/cpuinfo, because the cores of an Arm processor may differ. Arm
 * entries have numeric IDs instead of a model name. */
static void add_processor_property(struct machine *machine, long cpu) {
    const char *cpuinfo = read_system_file(machine, "/proc/cpuinfo");
    const char *entry = find_field(cpuinfo, "processor");
    while (*entry && strtol(entry, nullptr, 10) != cpu)
        entry = find_field(entry, "processor");
    if (!*entry)
        entry = cpuinfo;
    const char *implementer = get_field(entry, "CPU implementer");
    if (*implementer)
        set_property(machine->properties, "processor",
                     "%s (implementer %s), part %s, variant %s, revision %s",
                     get_arm_vendor_name(implementer), implementer,
                     replace_empty_with_unknown(get_field(entry, "CPU part")),
                     replace_empty_with_unknown(get_field(entry, "CPU variant")),
                     replace_empty_with_unknown(get_field(entry, "CPU revision")));
    else
        set_property(machine->properties, "processor", "%s",
                     replace_empty_with_unknown(get_field(entry, "model name")));
}

static void add_system_properties(struct properties *properties) {
    struct utsname system_info;
    struct timespec resolution;
    if (uname(&system_info) == 0)
        set_property(properties, "system", "%s %s %s", system_info.sysname, system_info.release,
                     system_info.machine);
    if (clock_getres(CLOCK_MONOTONIC, &resolution) == 0)
        set_property(properties, "clock_resolution_ns", "%ld", resolution.tv_nsec);
    set_property(properties, "clock_cost_ns", "%.1f", measure_clock_overhead_ns());
}

long describe_machine(struct properties *properties, const char *root, struct cpu_request request) {
    struct machine *machine = &(struct machine){.root = root, .properties = properties};
    const char *affinity_list =
        get_field(read_system_file(machine, "/proc/self/status"), "Cpus_allowed_list");
    const bool has_affinity_mask = *affinity_list != '\0';
    machine->online_cpus =
        parse_cpu_list(read_system_file(machine, CPU_DIRECTORY "/online"), nullptr);
    machine->isolated_cpus =
        parse_cpu_list(read_system_file(machine, CPU_DIRECTORY "/isolated"), nullptr);
    machine->usable_cpus = parse_cpu_list(affinity_list, &machine->online_cpus);
    if (request.is_explicit) {
        const char *error = find_cpu_error(machine, request.cpu, has_affinity_mask);
        if (error)
            exit_with_error(EXIT_ERROR, "--cpu %" PRIu64 ": that CPU is %s; allowed: %s",
                            request.cpu, error, replace_empty_with_unknown(affinity_list));
    }
    const long cpu =
        request.is_explicit ? (long)request.cpu : select_cpu(machine, request.skip_count);

    add_processor_property(machine, cpu);
    set_property(properties, "usable_cpus", "%s",
                 has_affinity_mask ? describe_mask(&machine->usable_cpus) : "unknown");
    set_property(properties, "cpu", cpu == NO_CPU ? "any" : "%ld", cpu);
    add_system_properties(properties);
    add_governor_property(machine, cpu);
    add_boost_property(machine);
    add_load_property(machine);
    add_quota_property(machine);
    add_virtualization_property(machine);
    add_topology_properties(machine);
    return cpu;
}
