/* Defines the configuration that wgbench passes to the orc engine. */
#ifndef ORC_CONFIG_H
#define ORC_CONFIG_H

/* wgbench appends this struct to a copy of the executable engines/orc. The copy needs no extra
 * arguments, so it runs under valgrind, a profiler or a debugger like any other engine. */
struct orc_config {
    char library_path[4096];   /* the path of libLLVM */
    char hook_directory[4096]; /* contains the libraries of `make jit`; empty to use LLVM's graph */
};

/* If this environment variable is set, the copy prints the version of its LLVM and exits. */
constexpr char VERSION_QUERY_VARIABLE[] = "WGBENCH_ASK_VERSION";

#endif
