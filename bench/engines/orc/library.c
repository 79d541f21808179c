/* Loads the selected libLLVM before `main`, and resolves the functions of ORC's C API. */
#include "engines/orc/library.h"

#include "protocol/jit_shared_state.h"
#include "protocol/orc_config.h"
#include "support/files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define TARGET_NAME "AArch64"
#else
#define TARGET_NAME "X86"
#endif

#define UNIT_FUNCTION_PREFIX "LLVMOrcMaterializationResponsibility"

struct orc_api orc;

void exit_on_error(struct orc_error *error) {
    if (error)
        exit_with_error(EXIT_ERROR, "ORC returned an error: %s", orc.get_error_message(error));
}

/* Stores the address of `name` in `*function_pointer`. Uses memcpy because ISO C cannot cast an
 * object pointer to a function pointer. */
[[nodiscard]]
static bool find_function(void *library, const char *name, void *function_pointer) {
    void *address = dlsym(library, name);
    memcpy(function_pointer, &address, sizeof address);
    return address != nullptr;
}

static void require_function(void *library, const char *name, void *function_pointer) {
    if (!find_function(library, name, function_pointer))
        exit_with_error(EXIT_ERROR, "the library does not export %s; expected libLLVM 15 or later",
                        name);
}

static void load_api_functions(void *library) {
    require_function(library, "LLVMOrcExecutionSessionLookup", &orc.look_up_symbols);
    require_function(library, "LLVMOrcCreateLLJIT", &orc.create_jit);
    require_function(library, "LLVMOrcDisposeLLJIT", &orc.dispose_jit);
    require_function(library, "LLVMOrcLLJITGetExecutionSession", &orc.get_session);
    require_function(library, "LLVMOrcExecutionSessionCreateBareJITDylib", &orc.create_dylib);
    require_function(library, "LLVMOrcExecutionSessionIntern", &orc.intern_name);
    require_function(library, "LLVMOrcRetainSymbolStringPoolEntry", &orc.retain_name);
    require_function(library, "LLVMOrcReleaseSymbolStringPoolEntry", &orc.release_name);
    require_function(library, "LLVMOrcCreateCustomMaterializationUnit", &orc.create_definition);
    require_function(library, "LLVMOrcJITDylibDefine", &orc.add_definition);
    require_function(library, UNIT_FUNCTION_PREFIX "NotifyResolved", &orc.resolve_symbols);
    require_function(library, UNIT_FUNCTION_PREFIX "FailMaterialization", &orc.fail_unit);
    require_function(library, "LLVMOrcDisposeMaterializationResponsibility", &orc.dispose_unit);
    require_function(library, "LLVMConsumeError", &orc.consume_error);
    require_function(library, "LLVMGetErrorMessage", &orc.get_error_message);
    if (find_function(library, UNIT_FUNCTION_PREFIX "AddDependencies", &orc.add_dependences))
        require_function(library, UNIT_FUNCTION_PREFIX "NotifyEmitted",
                         &orc.emit_unit_without_groups);
    else
        require_function(library, UNIT_FUNCTION_PREFIX "NotifyEmitted", &orc.emit_unit);
}

static void initialize_target(void *library) {
    static const char *const initializer_names[] = {"LLVMInitialize" TARGET_NAME "TargetInfo",
                                                    "LLVMInitialize" TARGET_NAME "Target",
                                                    "LLVMInitialize" TARGET_NAME "TargetMC"};
    for (size_t i = 0; i < COUNT_OF(initializer_names); i++) {
        void (*initialize_component)(void);
        if (!find_function(library, initializer_names[i], &initialize_component))
            exit_with_error(EXIT_ERROR, "the library was built without the target " TARGET_NAME);
        initialize_component();
    }
}

static void attach_hook(void *library, const char *hook_directory, const unsigned version[3]) {
    static struct jit_shared_state shared_state;
    const char *path = arena_format("%s/" HOOK_FILE_FORMAT, hook_directory, version[0], version[1]);
    if (version[0] != SUPPORTED_LLVM_MAJOR)
        exit_with_error(EXIT_ERROR, "+ours supports only LLVM %d, but the library is LLVM %u",
                        SUPPORTED_LLVM_MAJOR, version[0]);
    if (access(path, F_OK) != 0)
        exit_with_error(EXIT_ERROR, "%s is missing; `make jit` builds it", path);
    void *hook_library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *(*attach_function)(struct jit_shared_state *, void *);
    const char *error_message =
        hook_library && find_function(hook_library, "wgbench_attach", &attach_function)
            ? attach_function(&shared_state, library)
            : dlerror();
    if (error_message)
        exit_with_error(EXIT_ERROR, "cannot hook ORC to use libwaitgraph: %s", error_message);
}

/* wgbench appends the orc_config to a copy of this executable. */
static struct orc_config read_config(void) {
    struct orc_config config;
    FILE *file = fopen("/proc/self/exe", "rb");
    if (!file || fseek(file, -(long)sizeof config, SEEK_END) != 0 ||
        fread(&config, sizeof config, 1, file) != 1 || *config.library_path != '/')
        exit_with_error(EXIT_ERROR, "this engine needs Linux, and a name such as orc:22");
    fclose(file);
    return config;
}

[[gnu::constructor]] static void load_library(void) {
    const struct orc_config config = read_config();
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user selected this library
    void *library = dlopen(config.library_path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        exit_with_error(EXIT_ERROR, "%s", dlerror());
    load_api_functions(library);
    initialize_target(library);
    unsigned version[3] = {15}; /* 15 is the only supported release without LLVMGetVersion */
    void (*get_version)(unsigned *major, unsigned *minor, unsigned *patch);
    if (find_function(library, "LLVMGetVersion", &get_version))
        get_version(&version[0], &version[1], &version[2]);
    if (*config.hook_directory)
        attach_hook(library, config.hook_directory, version);
    if (getenv(VERSION_QUERY_VARIABLE)) {
        printf(get_version ? "%u.%u.%u" : "%u", version[0], version[1], version[2]);
        _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_ERROR);
    }
}
