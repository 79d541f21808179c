/* Reserves an empty directory for new results, so that existing results are never overwritten. */
#include "results/directory.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* `first_file` is created exclusively, so only one of two concurrent runs gets `directory`. */
static bool try_claim_directory(const char *directory, const char *first_file) {
    struct strings names = {0};
    make_directories(directory);
    list_directory(directory, &names);
    const bool is_empty = names.count == 0;
    strings_free(&names);
    if (!is_empty)
        return false;
    const char *path = arena_format("%s/%s", directory, first_file);
    FILE *file = fopen(path, "wx");
    if (!file) {
        if (errno != EEXIST)
            exit_with_errno("write", path);
        return false;
    }
    fclose(file);
    return true;
}

/* The rules match only this file and the names that claim_directory generates, so the user's own
 * files in results/ stay visible to git. An existing .gitignore is never changed. */
static void write_ignore_rules(void) {
    static const char path[] = "results/.gitignore";
    static const char rules[] =
        "# Written by wgbench. To commit a run, rename its directory or use `git add -f`.\n"
        "/.gitignore\n"
        "/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]-*/\n";
    if (!is_regular_file(path))
        write_file("results", ".gitignore", rules, strlen(rules));
}

static const char *claim_default_directory(const char *name_suffix, const char *first_file) {
    char timestamp[32];
    strftime(timestamp, sizeof timestamp, "%Y-%m-%d-%H%M%S", gmtime(&(time_t){time(nullptr)}));
    const char *path = arena_format("results/%s-%s", timestamp, name_suffix);
    for (int attempt = 2; !try_claim_directory(path, first_file); attempt++)
        path = arena_format("results/%s-%s-%d", timestamp, name_suffix, attempt);
    write_ignore_rules();
    return path;
}

const char *claim_directory(const char *directory, const char *name_suffix,
                            const char *first_file) {
    if (!directory)
        return claim_default_directory(name_suffix, first_file);
    if (!try_claim_directory(directory, first_file))
        exit_with_error(EXIT_ERROR,
                        "%s is not empty, and results are never overwritten; name a new directory",
                        directory);
    int length = (int)strlen(directory);
    if (has_suffix(directory, "/"))
        length--;
    return arena_format("%.*s", length, directory);
}
