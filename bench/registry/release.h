/* The engines orc:VERSION and orc:PATH, each of which runs ORC from one installed libLLVM. The
 * suffix +ours replaces LLVM's graph with waitgraph. */
#ifndef RELEASE_H
#define RELEASE_H

#include "registry/description.h"

bool is_release_name(const char *engine_name);
bool has_ours_suffix(const char *release_name);

/* Fills in `engine` for the release `name`. Exits unless the library exists and its ORC works. */
void describe_release(struct description *engine, const char *name);

/* Replaces "orc:all" in `names` with each installed release, oldest first. */
void expand_releases(struct strings *names);

#endif
