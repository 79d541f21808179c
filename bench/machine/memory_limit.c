/* Finds the lowest memory limit that applies to this process. */
#include "machine/memory_limit.h"

#include "machine/system_files.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Ignores a `bytes` of 0, which strtod returns for "max" and for a missing file. */
static void tighten_limit(struct memory_limit *limit, double bytes, const char *source) {
    if (bytes > 0 && bytes < limit->bytes)
        *limit = (struct memory_limit){bytes, source};
}

static double get_soft_limit_bytes(struct rlimit resource_limit) {
    return resource_limit.rlim_cur == RLIM_INFINITY ? 0 : (double)resource_limit.rlim_cur;
}

struct memory_limit find_memory_limit(const char *root) {
    static const char *const cgroup_files[] = {"memory.max", "memory.limit_in_bytes"}; /* v2, v1 */
    struct machine machine = {.root = root};
    struct memory_limit limit = {INFINITY, ""};
    const char *total_kib = find_field(read_system_file(&machine, "/proc/meminfo"), "MemTotal");
    tighten_limit(&limit, 1024 * strtod(total_kib, nullptr), "the physical memory");
    struct strings directories = find_cgroups(&machine, "memory");
    for (size_t i = 0; i < directories.count; i++) {
        for (size_t j = 0; j < COUNT_OF(cgroup_files); j++) {
            const char *limit_text =
                read_system_file(&machine, "%s/%s", directories.items[i], cgroup_files[j]);
            tighten_limit(&limit, strtod(limit_text, nullptr), "the cgroup's memory limit");
        }
    }
    strings_free(&directories);
    struct rlimit resource_limit;
    if (getrlimit(RLIMIT_AS, &resource_limit) == 0)
        tighten_limit(&limit, get_soft_limit_bytes(resource_limit),
                      "the address-space limit (`ulimit -v`)");
    if (getrlimit(RLIMIT_DATA, &resource_limit) == 0)
        tighten_limit(&limit, get_soft_limit_bytes(resource_limit), "the data limit (`ulimit -d`)");
    return limit;
}
