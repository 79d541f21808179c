/* Detects a commit's build that reads tracked files from the checkout instead of its exported copy.
 * Such a file is the same for every commit, so a change to it would not be measured. */
#ifndef ISOLATION_H
#define ISOLATION_H

#include "revisions/build.h"

/* `log_path` lists the files that a command of `build` opened (file_trace.h). Returns an error that
 * names the tracked files of the checkout among them, or null if there are none. */
[[nodiscard]] const char *find_isolation_error(const struct build *build, const char *log_path);

#endif
