/* Tests find_memory_limit on mock /proc and /sys directories. */
#include "machine/memory_limit.h"
#include "../support/check.h"
#include "support/files.h"

#include <string.h>

static void write_system_file(const char *root, const char *directory, const char *name,
                              const char *text) {
    const char *path = arena_format("%s/%s", root, directory);
    make_directories(path);
    write_file(path, name, text, strlen(text));
}

/* Creates mock /proc files for a machine with 4,096,000 bytes of memory, which is below any real
 * resource limit of the test process. Returns their root directory. */
static const char *create_system_tree(const char *name, const char *cgroup_line) {
    const char *root = arena_format("%s/%s", get_scratch_directory(), name);
    write_system_file(root, "proc", "meminfo", "MemTotal:       4000 kB\nMemFree: 1 kB\n");
    write_system_file(root, "proc/self", "cgroup", cgroup_line);
    return root;
}

static void test_physical_memory_limits_an_unlimited_cgroup(void) {
    const char *root = create_system_tree("unlimited", "0::/job\n");
    write_system_file(root, "sys/fs/cgroup/job", "memory.max", "max\n");
    const struct memory_limit limit = find_memory_limit(root);
    CHECK(limit.bytes == 4096000 && strings_equal(limit.source, "the physical memory"));
}

static void test_lowest_limit_of_ancestor_cgroups_applies(void) {
    const char *root = create_system_tree("version-2", "0::/ci/job\n");
    write_system_file(root, "sys/fs/cgroup/ci/job", "memory.max", "3000000\n");
    write_system_file(root, "sys/fs/cgroup/ci", "memory.max", "2000000\n");
    const struct memory_limit limit = find_memory_limit(root);
    CHECK(limit.bytes == 2000000 && strings_equal(limit.source, "the cgroup's memory limit"));
}

static void test_cgroup_v1_limit_applies(void) {
    const char *root = create_system_tree("version-1", "4:memory:/job\n");
    write_system_file(root, "sys/fs/cgroup/memory/job", "memory.limit_in_bytes", "1000000\n");
    write_system_file(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes",
                      "9223372036854771712\n");
    CHECK(find_memory_limit(root).bytes == 1000000);
}

int main(void) {
    RUN(test_physical_memory_limits_an_unlimited_cgroup);
    RUN(test_lowest_limit_of_ancestor_cgroups_applies);
    RUN(test_cgroup_v1_limit_applies);
}
