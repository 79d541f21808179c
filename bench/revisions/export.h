/* Copies the files of a commit or a working tree into a build directory. Symbolic links are
 * followed. Files that git ignores are omitted, since a stale object file could otherwise be linked
 * in place of its edited source. */
#ifndef EXPORT_H
#define EXPORT_H

#include "revisions/git.h"

struct export_summary {
    size_t file_count, header_count;
    uint64_t hash; /* of the files' paths and contents, independent of their order */
    const char
        *missing_paths; /* unmatched paths and missing submodule commits, each after a space */
};

/* Copies `paths`, in the syntax of split_paths, into `directory`, which must not contain them yet.
 * A null `commit` means the working tree. Unless `header_directory` is empty, also copies the
 * headers below it that the files include transitively, and adds their paths to `included_headers`
 * if that is not null. */
struct export_summary export_revision(const struct project *project, const char *commit,
                                      const char *paths, const char *directory,
                                      const char *header_directory,
                                      struct strings *included_headers);

#endif
