/* Locates the directory of the running executable, and reads its build-info file. */
#include "support/files.h"

#include <string.h>

static char *installation_directory;

void find_installation(const char *argv0) {
    char *executable_path = realpath("/proc/self/exe", nullptr);
    if (!executable_path) /* /proc is not mounted */
        executable_path = realpath(argv0, nullptr);
    if (!executable_path)
        exit_with_error(EXIT_ERROR,
                        "cannot find the directory of the executable '%s'; run it by its full path",
                        argv0);
    *strrchr(executable_path, '/') = '\0';
    installation_directory = executable_path;
}

const char *get_installation_directory(void) {
    return installation_directory;
}

const char *get_build_property(const char *name) {
    static char *build_info;
    if (!build_info)
        build_info = read_file(arena_format("%s/build-info", installation_directory), nullptr);
    const char *prefix = arena_format("\n%s=", name);
    const char *line = strstr(build_info, prefix);
    if (!line)
        return nullptr;
    const char *value = line + strlen(prefix);
    return arena_format("%.*s", (int)strcspn(value, "\n"), value);
}
