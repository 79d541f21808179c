/* Locates and loads the description of an engine by its name or path. */
#include "registry/description.h"

#include "registry/release.h"
#include "support/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char default_engine[] = "waitgraph";
const char *const role_names[] = {"peer", "reference", "yardstick"};
const char *const capability_names[] = {"fail-pending", "forget", "states", "refuse", "retry"};
const char *const capability_descriptions[] = {"failing a pending node",
                                               "forgetting",
                                               "querying a node's state",
                                               "rejecting an invalid call",
                                               "retrying a call after an allocation fails",
                                               "defining nodes of several containers in one emit",
                                               "failing only some groups of an emit"};
const char *const phase_names[] = {"all",  "emit",  "resolve", "simplify", "locked",
                                   "cold", "pause", "memory",  "leak",     ""};

static constexpr char DESCRIPTION_SUFFIX[] = ".engine";

static const char *strip_description_suffix(const char *file_name) {
    size_t length = strlen(file_name);
    if (has_suffix(file_name, DESCRIPTION_SUFFIX))
        length -= strlen(DESCRIPTION_SUFFIX);
    return arena_format("%.*s", (int)length, file_name);
}

/* Sets the location fields for the user's description at `path`. The engine's default name is the
 * file's stem, or for wgbench.engine the directory's name. */
static void set_user_engine_location(struct description *engine, const char *path) {
    char *absolute_path = realpath(path, nullptr);
    if (!absolute_path)
        exit_with_errno("read", path);
    const char *file_name = strrchr(absolute_path, '/') + 1;
    const int directory_length = (int)(file_name - absolute_path) - 1;
    engine->directory =
        directory_length > 0 ? arena_format("%.*s", directory_length, absolute_path) : "/";
    engine->name = strings_equal(file_name, "wgbench.engine") ? strrchr(engine->directory, '/') + 1
                                                              : strip_description_suffix(file_name);
    engine->file = arena_format("%s", file_name);
    engine->program = "";
    free(absolute_path);
}

static struct description load_description_file(const char *name, const char *flags) {
    const char *slash = strrchr(name, '/');
    struct description engine = {
        .name = slash ? slash + 1 : name,
        .program = slash ? arena_format("%s", name)
                         : arena_format("%s/engines/%s", get_installation_directory(), name),
        .file = slash ? "" : arena_format("bench/engines/%s%s", name, DESCRIPTION_SUFFIX),
        .flags = flags,
        .capabilities = {[CAPABILITY_FAIL_PENDING] = true,
                         [CAPABILITY_SPAN_CONTAINERS] = true,
                         [CAPABILITY_PARTIAL_FAILURE] = true}};
    engine.directory = engine.version = engine.warning = engine.requirements = "";
    const bool is_user_description = has_suffix(name, DESCRIPTION_SUFFIX);
    const char *path =
        is_user_description ? name : arena_format("%s%s", engine.program, DESCRIPTION_SUFFIX);
    if (is_user_description)
        set_user_engine_location(&engine, path);
    const bool has_file = is_user_description || access(path, F_OK) == 0;
    if (!has_file && access(engine.program, F_OK) != 0)
        die_of_missing_engine(&engine);
    size_t size = 0;
    char *text = has_file ? read_file(path, &size) : allocate_array(1, 1);
    const char *error = parse_description(&engine, path, text, size, false);
    if (error)
        exit_with_error(EXIT_ERROR, "%s", error);
    free(text);
    engine.name = arena_sanitize(engine.name);
    engine.phases[PHASE_WARM] = true;
    return engine;
}

struct description load_engine_description(const char *name, const char *flags) {
    struct description engine = load_description_file(is_release_name(name) ? "orc" : name, flags);
    if (is_release_name(name))
        describe_release(&engine, name);
    return engine;
}

void die_of_missing_engine(const struct description *description) {
    if (*description->requirements)
        exit_with_error(EXIT_ERROR, "the engine %s needs %s", description->name,
                        description->requirements);
    struct strings files = {0}, names = {0};
    list_directory(arena_format("%s/engines", get_installation_directory()), &files);
    for (size_t i = 0; i < files.count; i++)
        if (has_suffix(files.items[i], DESCRIPTION_SUFFIX))
            strings_add(&names, "%s", strip_description_suffix(files.items[i]));
    exit_with_error(
        EXIT_ERROR,
        "no engine '%s' at %s; there are %s, and a path such as ./wgbench.engine names your own",
        description->name, description->program,
        join_words((const char *const *)names.items, names.count, " and "));
}
