/* Reports the compiler and the flags that produced an engine's code. */
#ifndef COMPILATION_H
#define COMPILATION_H

#include "revisions/build.h"

/* Distinct values are joined by "; ". A value that cannot be determined is "unknown". */
struct compilation {
    const char *compiler, *flags;
};

/* `build` must have succeeded, and must be from sources. */
struct compilation get_build_compilation(const struct build *build);

/* Derives the values from `description` alone, before any build has run. */
struct compilation predict_compilation(const struct description *description);

/* Returns the values for `description->program`, which was built before this process started. */
struct compilation get_program_compilation(const struct description *description);

#endif
