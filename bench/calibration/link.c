/* Times a complete link by LLJIT, through the C API of LLVM 21 or later: link SYMBOL FILE...
 * Each FILE is an object (.o), an archive (.a) or a shared library. It prints the seconds from the
 * creation of the JIT until SYMBOL is ready, and runs none of the linked code. bench_jit.sh builds
 * this program once for each libLLVM. */
#include "support/clock.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void exit_on_error(const char *error, const char *location) {
    if (error) {
        fprintf(stderr, "link: %s: %s\n", location, error);
        exit(2);
    }
}

static const char *get_error_message(LLVMErrorRef error) {
    return error ? LLVMGetErrorMessage(error) : nullptr;
}

/* Returns null, or an error message. */
[[nodiscard]] static const char *add_file(LLVMOrcLLJITRef jit, const char *path) {
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".o") == 0) {
        LLVMMemoryBufferRef object;
        char *message;
        if (LLVMCreateMemoryBufferWithContentsOfFile(path, &object, &message))
            return message;
        return get_error_message(LLVMOrcLLJITAddObjectFile(jit, library, object));
    }
    if (suffix && strcmp(suffix, ".a") == 0) {
        LLVMOrcDefinitionGeneratorRef generator;
        LLVMErrorRef error = LLVMOrcCreateStaticLibrarySearchGeneratorForPath(
            &generator, LLVMOrcLLJITGetObjLinkingLayer(jit), path);
        if (!error)
            LLVMOrcJITDylibAddGenerator(library, generator);
        return get_error_message(error);
    }
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL) ? nullptr : dlerror();
}

int main(int argc, char **argv) {
    LLVMOrcLLJITRef jit;
    LLVMOrcExecutorAddress address;
    exit_on_error(argc < 3 ? "link SYMBOL FILE..." : nullptr, "usage");
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    const double start_ns = get_time_ns();
    exit_on_error(get_error_message(LLVMOrcCreateLLJIT(&jit, nullptr)), "LLJIT");
    for (int i = 2; i < argc; i++)
        exit_on_error(add_file(jit, argv[i]), argv[i]);
    exit_on_error(get_error_message(LLVMOrcLLJITLookup(jit, &address, argv[1])), argv[1]);
    printf("%.4f\n", (get_time_ns() - start_ns) / 1e9);
    _Exit(fflush(stdout) == 0 ? 0 : 2); /* exits without disposing of the JIT */
}
