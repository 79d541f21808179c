/* The library that `wgbench jit` preloads into a program and its child processes. It does not link
 * LLVM. It inspects each module that a process loads, and in a libLLVM it hooks the constructor of
 * ExecutionSession. Only a call of that constructor loads the hook library (hook.cpp) or reports an
 * unsupported release, so a compiler that links LLVM without using ORC is unaffected. */
#include "support/files.h"
#include "llvm/hook/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr char SESSION_CONSTRUCTOR_SYMBOL[] =
    "_ZN4llvm3orc16ExecutionSessionC2ESt10unique_ptrINS0_22ExecutorProcessControl"
    "ESt14default_deleteIS3_EE";

/* ISO C has no cast between function pointers and object pointers. */
union function_pointer {
    void *address;
    void (*construct_session)(void *session, void *process_control);
    void (*get_version)(unsigned *major, unsigned *minor, unsigned *patch);
    const char *(*attach_hooks)(struct jit_shared_state *state, void *llvm_handle);
};

struct llvm_library {
    void *handle;
    const char *file_name;
    unsigned major_version, minor_version;
    union function_pointer original_constructor;
};

/* A process may load two copies of libLLVM, for example one through a graphics driver. */
static struct llvm_library supported_llvm, unsupported_llvm;

static struct jit_shared_state *shared_state;
static bool has_attach_error, was_gmon_start_called;
static thread_local bool is_attaching;

/* The shared state keeps only the first error of all processes. */
[[gnu::format(printf, 2, 3)]] static void report_attach_error(bool is_llvm_older,
                                                              const char *format, ...) {
    struct attach_error *error = &shared_state->attach_error;
    STORE(has_attach_error, true);
    if (__atomic_exchange_n(&error->is_claimed, true, __ATOMIC_RELAXED))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->cause, sizeof error->cause, format, arguments);
    va_end(arguments);
    snprintf(error->program_name, sizeof error->program_name, "%s", program_invocation_short_name);
    error->is_llvm_older = is_llvm_older;
    STORE(error->is_written, true);
}

/* Sets `path` to the hook library for the release of `llvm`, in the directory of the preloaded
 * library. Returns whether that file exists. */
static bool find_hook_library(const struct llvm_library *llvm, char path[PATH_MAX]) {
    Dl_info preload_info;
    dladdr(&shared_state, &preload_info);
    const int directory_length = (int)(basename(preload_info.dli_fname) - preload_info.dli_fname);
    snprintf(path, PATH_MAX, "%.*s" HOOK_FILE_FORMAT, directory_length, preload_info.dli_fname,
             llvm->major_version, llvm->minor_version);
    return access(path, F_OK) == 0;
}

static bool is_older_release(const struct llvm_library *llvm) {
    return llvm->major_version < SUPPORTED_LLVM_MAJOR;
}

static void attach_hook_library(void) {
    char path[PATH_MAX];
    find_hook_library(&supported_llvm, path);
    is_attaching = true;
    void *hook_library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const union function_pointer entry_point = {hook_library ? dlsym(hook_library, "wgbench_attach")
                                                             : nullptr};
    const char *error = entry_point.attach_hooks
                            ? entry_point.attach_hooks(shared_state, supported_llvm.handle)
                            : dlerror();
    is_attaching = false;
    if (error)
        report_attach_error(
            is_older_release(&supported_llvm), "%s%s",
            entry_point.attach_hooks ? "" : "cannot load the hook library with its libLLVM: ",
            error);
}

static void construct_supported_session(void *session, void *process_control) {
    static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
    if (!is_attaching) /* the hook library's self-test also constructs a session */
        pthread_once(&attach_once, attach_hook_library);
    supported_llvm.original_constructor.construct_session(session, process_control);
}

static const char *get_unsupported_reason(void) {
    if (is_older_release(&unsupported_llvm) && !shared_state->is_recording)
        return "which is too old for our graph";
    if (supported_llvm.handle && supported_llvm.major_version == unsupported_llvm.major_version)
        return "which is a second copy of that release";
    return "and the hook library was not built for that release";
}

static void construct_unsupported_session(void *session, void *process_control) {
    report_attach_error(is_older_release(&unsupported_llvm), "it uses the ORC of %s, %s",
                        unsupported_llvm.file_name, get_unsupported_reason());
    unsupported_llvm.original_constructor.construct_session(session, process_control);
}

/* Stores `llvm` in `supported_llvm` or `unsupported_llvm`. Returns null, or an error message. */
[[nodiscard]] static const char *hook_session_constructor(const struct llvm_library *llvm,
                                                          bool is_supported) {
    struct llvm_library *slot = is_supported ? &supported_llvm : &unsupported_llvm;
    const union function_pointer replacement = {.construct_session =
                                                    is_supported ? construct_supported_session
                                                                 : construct_unsupported_session};
    if (slot->handle)
        return "there are too many copies of LLVM";
    void *constructor = dlsym(llvm->handle, SESSION_CONSTRUCTOR_SYMBOL);
    if (!constructor)
        return "it does not export the constructor of ExecutionSession";
    *slot = *llvm;
    return install_hook(constructor, replacement.address, &slot->original_constructor.address);
}

/* Hooks the libLLVM at `path` if it is new. Its handle is never closed, because unloading the
 * library would discard the hook. */
static void register_llvm(const char *path, bool is_exiting) {
    struct llvm_library llvm = {.handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD),
                                .file_name = basename(path)};
    if (!llvm.handle || llvm.handle == supported_llvm.handle ||
        llvm.handle == unsupported_llvm.handle)
        return;
    unsigned patch_version;
    /* LLVMGetVersion exists since LLVM 16. */
    const union function_pointer version_function = {dlsym(llvm.handle, "LLVMGetVersion")};
    if (version_function.get_version)
        version_function.get_version(&llvm.major_version, &llvm.minor_version, &patch_version);
    char hook_path[PATH_MAX];
    const bool is_supported = (shared_state->is_recording || !is_older_release(&llvm)) &&
                              find_hook_library(&llvm, hook_path) && !supported_llvm.handle;
    const char *error = is_exiting ? "the library was detected only when the process exited"
                                   : hook_session_constructor(&llvm, is_supported);
    if (error)
        report_attach_error(is_older_release(&llvm), "it has %s, whose ORC cannot be hooked: %s",
                            llvm.file_name, error);
    else if (is_supported)
        STORE(shared_state->has_supported_llvm, true);
}

static bool contains_address(const struct dl_phdr_info *module, const void *address) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const uintptr_t start_address = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)address - start_address < segment->p_memsz)
            return true;
    }
    return false;
}

/* Constants are in a read-only segment, or share the file's first segment with code. */
static bool may_contain_constants(const ElfW(Phdr) * segment) {
    return segment->p_type == PT_LOAD &&
           (segment->p_flags == PF_R || (segment->p_flags & PF_R && segment->p_offset == 0));
}

static bool contains_string(const struct dl_phdr_info *module, const char *string) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader reports addresses as integers
        const void *start_address = (const void *)(module->dlpi_addr + segment->p_vaddr);
        if (may_contain_constants(segment) &&
            memmem(start_address, segment->p_filesz, string, strlen(string)))
            return true;
    }
    return false;
}

/* A statically linked ORC may have no symbols, so this searches for its error messages. A negative
 * result is cached in the shared state, so that the timed runs of a comparison skip the search. */
static void detect_static_orc(const struct dl_phdr_info *module, const char *module_name) {
    uint64_t module_hash = 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        module_hash = module_hash * 1000003 + module->dlpi_phdr[i].p_filesz;
    const size_t slot_count =
        sizeof shared_state->searched_file_hashes / sizeof *shared_state->searched_file_hashes;
    uint64_t *cache_slot = &shared_state->searched_file_hashes[module_hash % slot_count];
    if (LOAD(*cache_slot) != module_hash && !contains_address(module, &shared_state) &&
        contains_string(module, "Failed to materialize symbols: ") &&
        contains_string(module, " became defunct"))
        report_attach_error(false, "%s has ORC linked in statically, and not as the shared libLLVM",
                            module_name);
    else
        STORE(*cache_slot, module_hash);
}

struct module_scan {
    const void *address; /* selects the module that contains this address; null selects all */
    bool is_exiting;
};

/* The callback of dl_iterate_phdr, which stops at a nonzero result. */
static int inspect_module(struct dl_phdr_info *module, [[maybe_unused]] size_t info_size,
                          void *context) {
    const struct module_scan *scan = context;
    const char *file_name = basename(module->dlpi_name);
    if (scan->address && !contains_address(module, scan->address))
        return 0;
    if (strncmp(file_name, "libLLVM.", 8) == 0 || strncmp(file_name, "libLLVM-", 8) == 0)
        register_llvm(module->dlpi_name, scan->is_exiting);
    else
        detect_static_orc(module, *file_name ? file_name : "it");
    return scan->address != nullptr;
}

/* Returns null if the process was not started by wgbench, or cannot map the file. */
static struct jit_shared_state *map_shared_state(void) {
    const char *path = getenv(SHARED_STATE_VARIABLE);
    const int descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return nullptr;
    void *mapping =
        mmap(nullptr, sizeof *shared_state, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return mapping == MAP_FAILED ? nullptr : mapping;
}

static void scan_modules(struct module_scan scan) {
    const int saved_errno = errno;
    if (!shared_state)
        shared_state = map_shared_state();
    if (shared_state && !is_attaching)
        dl_iterate_phdr(inspect_module, &scan);
    errno = saved_errno;
}

/* Each module calls this gprof function, if it is defined, before its constructors run. A wrapper
 * of dlopen would return only after those constructors, and would change dlopen's search path. */
void __gmon_start__(void);
void __gmon_start__(void) {
    was_gmon_start_called = true;
    scan_modules((struct module_scan){.address = __builtin_return_address(0)});
}

/* After an attach error at startup, wgbench's direct child exits, since it has done no work yet.
 * Any other process continues without hooks. */
[[gnu::constructor]] static void scan_at_startup(void) {
    scan_modules((struct module_scan){});
    if (shared_state && LOAD(has_attach_error) && getppid() == shared_state->parent_pid)
        _exit(2);
}

/* A program built for gprof defines __gmon_start__ itself, so it may have loaded a libLLVM that was
 * never inspected. */
[[gnu::destructor]] static void scan_at_exit(void) {
    if (!was_gmon_start_called)
        scan_modules((struct module_scan){.is_exiting = true});
}
