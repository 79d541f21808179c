/* Engine descriptions: files of `key = value` lines, which docs/engines.md documents. A description
 * is a user's wgbench.engine, or NAME.engine beside the program NAME. */
#ifndef DESCRIPTION_H
#define DESCRIPTION_H

#include "protocol/phase.h"
#include "support/base.h"

/* Reports divide each peer by the reference, and the reference by each baseline. A baseline
 * computes no results, so it is never checked. */
enum role : unsigned { ROLE_PEER, ROLE_REFERENCE, ROLE_BASELINE };
constexpr int ROLE_COUNT = ROLE_BASELINE + 1;

enum capability : unsigned {
    CAPABILITY_FAIL_PENDING, /* can fail a pending node */
    CAPABILITY_FORGET,       /* can forget nodes; other engines ignore the operation */
    CAPABILITY_STATES,       /* can report a node's state */
    CAPABILITY_REJECT,       /* rejects an invalid call without changing state */
    CAPABILITY_RETRY,        /* can repeat a call after an allocation failure */

    /* A description cannot list these two. Only an ORC release can lack them. */
    CAPABILITY_SPAN_CONTAINERS, /* one emit may define nodes of several containers */
    CAPABILITY_PARTIAL_FAILURE, /* an emit may fail some of its groups and not the others */
};
constexpr int CAPABILITY_COUNT = CAPABILITY_PARTIAL_FAILURE + 1;
constexpr int OPTIONAL_CAPABILITY_COUNT = CAPABILITY_SPAN_CONTAINERS;

extern const char *const role_names[ROLE_COUNT], *const phase_names[PHASE_COUNT + 1];
extern const char *const capability_names[OPTIONAL_CAPABILITY_COUNT],
    *const capability_descriptions[CAPABILITY_COUNT];

/* A string field is empty if its key is absent. */
struct description {
    const char *name;
    const char *program;   /* empty for a user's description, which is built on demand */
    const char *directory; /* the directory of a user's description file */
    const char *file;      /* the description file's path within a revision */
    const char *flags;     /* appended to each compiler command */
    enum role role;
    bool is_release;    /* the engine is ORC in a libLLVM; see release.h */
    bool has_our_graph; /* that ORC uses waitgraph instead of LLVM's graph */
    bool capabilities[CAPABILITY_COUNT];
    bool phases[PHASE_COUNT]; /* phases to compare, besides PHASE_COLD; always has PHASE_WARM */

    /* The build config. `paths` are exported from a revision, and the shell command `build` runs on
     * that copy to produce `objects`. The link command is `link`, the objects, then `libraries`. */
    const char *paths, *build, *objects, *link, *libraries;
    bool uses_makefile; /* `build` runs revision.mk, which reads the revision's `settings` */

    const char *headers;  /* a directory whose headers are exported too, if they compile */
    const char *adapter;  /* the source file that implements engine.h for the graph */
    const char *settings; /* files with build settings, which only revision.mk reads */
    const char *markers;  /* files that identify the engine's project; empty means all of `paths` */
    const char *version;  /* of the installed software that the engine uses */
    const char *warning;  /* a caveat that comparison reports show */
    const char *requirements; /* what to install if the engine is missing */

    /* The "FILE:LINE" of each key, for messages; empty if the key is absent. */
    const char *paths_location, *adapter_location, *build_location, *objects_location,
        *link_location;
};

extern const char default_engine[];

/* PROGRAM with this suffix, if it exists, is the same engine built to count loop iterations. */
#define COUNTING_PROGRAM_SUFFIX "-turns"

/* `name` is a built-in engine, a release (release.h), the path of a description, or the path of a
 * program, which must contain a slash. A program without a description is a peer that can fail a
 * pending node. `flags` are appended to each compiler command from build-info. */
struct description load_engine_description(const char *name, const char *flags);

/* description_parser.c: parses `text`, the contents of the file `path`, into `engine`. Returns the
 * first error, or null. If `is_build_config_only` is true, ignores the keys outside the build
 * config. */
[[nodiscard]] const char *parse_description(struct description *engine, const char *path,
                                            char *text, size_t size, bool is_build_config_only);

/* Splits `path_list` at blanks and commas outside quotes. Removes the quotes, a leading "./" and
 * trailing slashes from each path. */
struct strings split_paths(const char *path_list);

/* Exits with a message that says how to obtain the engine. */
[[noreturn]] void die_of_missing_engine(const struct description *description);

#endif
