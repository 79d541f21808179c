/* A JIT on ORC's C API that emits COUNT symbols without compiling anything, and prints the count.
 * It is built as a shared library, so that a host program can load it with dlopen.
 *
 * usage: tiny_jit COUNT [daemon FILE | contend | depend | listen]
 *   daemon   then reopens descriptors 3 to 19 as FILE, and emits COUNT more symbols
 *   contend  makes the emits block together on the session lock, for ten seconds of a mock clock
 *   depend   then emits two symbols that depend on a third: one before the third fails, one after
 *   listen   then reads a count from each line of standard input, and emits that many symbols */
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static constexpr int MAX_THREADS = 8;

static LLVMOrcLLJITRef jit;
static LLVMOrcMaterializationResponsibilityRef thread_units[MAX_THREADS];
static pthread_t threads[MAX_THREADS];
static atomic_int clock_ms, blocked_thread_count;
static thread_local int remaining_clock_reads;
static int thread_count;

/* Replaces the C library's function with a mock clock. Under `contend`, each call adds 1 ms. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime([[maybe_unused]] clockid_t clock_id, struct timespec *time) {
    int now_ms = 0;
    if (thread_count > 0)
        now_ms = atomic_fetch_add(&clock_ms, 1) + 1;
    *time = (struct timespec){now_ms / 1000, now_ms % 1000 * 1000000L};
    remaining_clock_reads--;
    if (remaining_clock_reads == 0)
        blocked_thread_count++;
    return 0;
}

static void abort_on_error(LLVMErrorRef error) {
    if (error) {
        fprintf(stderr, "tiny_jit: %s\n", LLVMGetErrorMessage(error));
        abort();
    }
}

static void *emit_unit(void *unit) {
    remaining_clock_reads = 2;
    abort_on_error(LLVMOrcMaterializationResponsibilityNotifyEmitted(unit, nullptr, 0));
    LLVMOrcDisposeMaterializationResponsibility(unit);
    return nullptr;
}

static void store_unit(void *destination, LLVMOrcMaterializationResponsibilityRef unit) {
    *(LLVMOrcMaterializationResponsibilityRef *)destination = unit;
}

/* ORC calls this under the session lock when it discards a weak symbol. The recorder reads the
 * clock twice before an emit acquires that lock, so a thread counts as blocked after two reads. */
static void emit_while_locked(void *, LLVMOrcJITDylibRef, LLVMOrcSymbolStringPoolEntryRef) {
    blocked_thread_count = 0;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], nullptr, emit_unit, thread_units[i]);
    while (blocked_thread_count < thread_count)
        sched_yield();
    clock_ms += 10000;
}

static void destroy_unit(void *) {}

static void define_symbol(const char *name, uint8_t flags,
                          LLVMOrcMaterializationResponsibilityRef *destination) {
    LLVMOrcCSymbolFlagsMapPair symbol = {LLVMOrcLLJITMangleAndIntern(jit, name), {flags, 0}};
    abort_on_error(LLVMOrcJITDylibDefine(
        LLVMOrcLLJITGetMainJITDylib(jit),
        LLVMOrcCreateCustomMaterializationUnit(name, destination, &symbol, 1, nullptr, store_unit,
                                               emit_while_locked, destroy_unit)));
}

static void consume_lookup_result(LLVMErrorRef error, LLVMOrcCSymbolMapPairs, size_t, void *) {
    if (error)
        LLVMConsumeError(error);
}

/* Defines, looks up and resolves a new symbol. Returns the responsibility for emitting it. */
static LLVMOrcMaterializationResponsibilityRef create_resolved_unit(void) {
    static int next_symbol_index;
    char name[32];
    LLVMOrcMaterializationResponsibilityRef unit = nullptr;
    snprintf(name, sizeof name, "symbol%d", next_symbol_index++);
    define_symbol(name, 0, &unit);
    LLVMOrcCJITDylibSearchOrderElement search_order = {LLVMOrcLLJITGetMainJITDylib(jit),
                                                       LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement requested_symbol = {LLVMOrcLLJITMangleAndIntern(jit, name),
                                                 LLVMOrcSymbolLookupFlagsRequiredSymbol};
    LLVMOrcExecutionSessionLookup(LLVMOrcLLJITGetExecutionSession(jit), LLVMOrcLookupKindStatic,
                                  &search_order, 1, &requested_symbol, 1, consume_lookup_result,
                                  nullptr);
    LLVMOrcCSymbolMapPair address = {requested_symbol.Name, {1, {0, 0}}};
    abort_on_error(LLVMOrcMaterializationResponsibilityNotifyResolved(unit, &address, 1));
    LLVMOrcReleaseSymbolStringPoolEntry(requested_symbol.Name);
    return unit;
}

static void emit_symbols(int symbol_count) {
    for (int i = 0; i < symbol_count; i++)
        emit_unit(create_resolved_unit());
    printf("emitted %d\n", symbol_count);
    fflush(stdout);
}

static void emit_with_failing_dependence(void) {
    LLVMOrcMaterializationResponsibilityRef units[] = {
        create_resolved_unit(), create_resolved_unit(), create_resolved_unit()};
    LLVMOrcSymbolStringPoolEntryRef names[3];
    for (int i = 0; i < 3; i++) {
        size_t requested_count;
        LLVMOrcSymbolStringPoolEntryRef *requested_names =
            LLVMOrcMaterializationResponsibilityGetRequestedSymbols(units[i], &requested_count);
        names[i] = *requested_names;
        LLVMOrcDisposeSymbols(requested_names);
    }
    for (int i = 0; i < 2; i++) {
        LLVMOrcCDependenceMapPair dependence = {LLVMOrcLLJITGetMainJITDylib(jit), {&names[2], 1}};
        LLVMOrcCSymbolDependenceGroup group = {{&names[i], 1}, &dependence, 1};
        LLVMOrcRetainSymbolStringPoolEntry(names[i]);
        LLVMOrcRetainSymbolStringPoolEntry(names[2]);
        LLVMErrorRef error = LLVMOrcMaterializationResponsibilityNotifyEmitted(units[i], &group, 1);
        if (error)
            LLVMConsumeError(error);
        LLVMOrcMaterializationResponsibilityFailMaterialization(units[error ? i : 2]);
    }
    for (int i = 0; i < 3; i++)
        LLVMOrcDisposeMaterializationResponsibility(units[i]);
}

static void emit_with_contention(int symbol_count) {
    for (; thread_count < symbol_count && thread_count < MAX_THREADS; thread_count++)
        thread_units[thread_count] = create_resolved_unit();
    define_symbol("weak", LLVMJITSymbolGenericFlagsWeak, nullptr);
    define_symbol("weak", 0, nullptr);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], nullptr);
}

int main(int argc, char **argv) {
    const int symbol_count = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0;
    const char *mode = argc > 2 ? argv[2] : "";
    LLVMInitializeNativeTarget();
    abort_on_error(LLVMOrcCreateLLJIT(&jit, nullptr));
    if (strcmp(mode, "contend") == 0)
        emit_with_contention(symbol_count);
    else
        emit_symbols(symbol_count);
    if (strcmp(mode, "depend") == 0)
        emit_with_failing_dependence();
    if (strcmp(mode, "daemon") == 0) {
        for (int descriptor = 3; descriptor < 20; descriptor++) {
            close(descriptor);
            open(argv[3], O_WRONLY | O_APPEND);
        }
        emit_symbols(symbol_count);
    }
    for (char line[32]; strcmp(mode, "listen") == 0 && fgets(line, sizeof line, stdin);)
        emit_symbols((int)strtol(line, nullptr, 10));
    abort_on_error(LLVMOrcDisposeLLJIT(jit));
    return 0;
}
