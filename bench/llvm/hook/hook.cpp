// Hooks a running ORC to use our graph, or to record a trace. Requires -fno-access-control.
//
// With our graph, ORC's OL_notifyEmitted is called with no symbols. When it takes the session lock
// and calls IL_emit, the hook passes the real symbols to our graph. The original IL_emit then gets
// the result as two supernodes: the ready symbols with no dependences, and the failed symbols with
// a dependence on a missing symbol. LLVM's graph therefore stays empty.
//
// Releases before LLVM 22 have no WaitingOnGraph, so for them this file only records.
#include "llvm/hook/hook.h"
#include "llvm/hook/orc_recorder.h"
#include "llvm/hook/self_test.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Demangle/Demangle.h"

#define SUPPORTS_OUR_GRAPH (LLVM_VERSION_MAJOR >= 22)
#if SUPPORTS_OUR_GRAPH
#include "llvm/hook/read_groups.h"
#endif

#include <atomic>
#include <chrono>
#include <dlfcn.h>
#include <pthread.h>

using namespace llvm;
using namespace llvm::orc;

namespace {

#if SUPPORTS_OUR_GRAPH
using waitgraph::OurGraph;
using SimplifyResult = WaitingOnGraph::SimplifyResult;
using EmitQueries = Expected<ExecutionSession::EmitQueries>;
#define MANGLED_SIMPLIFY_RESULT \
    "0_6detail14WaitingOnGraphIPNS0_8JITDylibENS0_24NonOwningSymbolStringPtrEE14SimplifyResultE"
#else

using SimplifyResult = ExecutionSession::EDUInfosMap;
using EmitQueries = Expected<JITDylib::AsynchronousSymbolQuerySet>;
#define MANGLED_SIMPLIFY_RESULT                                                                  \
    "_8DenseMapIPNS0_8JITDylib15EmissionDepUnitENS5_19EmissionDepUnitInfoENS_12DenseMapInfoIS7_" \
    "vEENS_6detail12DenseMapPairIS7_S8_EEEE"
#endif
using FailResult =
    std::pair<JITDylib::AsynchronousSymbolQuerySet, std::shared_ptr<SymbolDependenceMap>>;

Error (*original_notify_emitted)(ExecutionSession *, MaterializationResponsibility &,
                                 ArrayRef<SymbolDependenceGroup>);
EmitQueries (*original_locked_emit)(ExecutionSession *, MaterializationResponsibility &,
                                    SimplifyResult);
FailResult (*original_fail_symbols)(ExecutionSession *, JITDylib &, const SymbolNameVector &);

jit_shared_state *shared_state;

struct RecordingState {
    bool has_started = false;
    recording *shared_recording = nullptr; // null if all MAX_TRACES slots were in use
    OrcRecorder *recorder = nullptr;
    int emitting_thread_count = 0;
    int locked_thread_count = 0; // the emitting threads that hold a session lock
    uint64_t last_update_ns = 0;
};

// Never destroyed, since a program may use ORC from its exit handlers.
struct ProcessState {
    std::mutex mutex; // may be acquired while a session lock is held, but not the reverse
    RecordingState recording_state;
} *process_state;

// Stores the flag only once, to avoid contention between threads for its cache line.
void set_has_emitted() {
    if (!LOAD(shared_state->has_emitted))
        STORE(shared_state->has_emitted, true);
}

uint64_t get_time_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void start_recording(RecordingState &state) {
    const uint64_t trace_index =
        __atomic_fetch_add(&shared_state->trace_count, 1, __ATOMIC_RELAXED);
    if (trace_index >= MAX_TRACES)
        return;
    state.shared_recording = &shared_state->recordings[trace_index];
    ring *const rings = state.shared_recording->rings;
    FILE *trace_file = open_ring(&rings[TRACE_FILE]);
    if (trace_file)
        state.recorder = new OrcRecorder(trace_file, open_ring(&rings[NAMES_FILE]));
    STORE(state.shared_recording->is_truncated, !trace_file);
}

// Adds the wall time since the previous call to `emit_ns` and `locked_ns`, if any thread was in
// those phases. Then calls `apply_update`, which may write to the trace or change the thread
// counts, and adds its duration to `write_ns`. Other emits block on the mutex during that time.
template <typename UpdateFunction> void update_recording(UpdateFunction apply_update) {
    const std::lock_guard<std::mutex> lock(process_state->mutex);
    RecordingState &state = process_state->recording_state;
    if (LOAD(shared_state->is_finished))
        return;
    if (!state.has_started) {
        state.has_started = true;
        start_recording(state);
    }
    if (!state.recorder)
        return;
    recording &shared_recording = *state.shared_recording;
    const uint64_t start_ns = get_time_ns();
    if (state.emitting_thread_count != 0)
        shared_recording.emit_ns += start_ns - state.last_update_ns;
    if (state.locked_thread_count != 0)
        shared_recording.locked_ns += start_ns - state.last_update_ns;
    apply_update(state);
    if (state.recorder->get_status() == WG_OK) {
        // Commit the names first, so that every key in the committed trace has a name.
        for (ring &file_ring : reverse(shared_recording.rings))
            STORE(file_ring.commit_offset, file_ring.write_offset);
    } else {
        STORE(shared_recording.is_truncated, true);
        state.recorder = nullptr;
    }
    state.last_update_ns = get_time_ns();
    shared_recording.write_ns += state.last_update_ns - start_ns;
}

// Passes the groups from OL_notifyEmitted to the IL_emit call on the same thread.
thread_local ArrayRef<SymbolDependenceGroup> current_groups;

bool is_defunct(MaterializationResponsibility &unit) {
    return unit.RT->isDefunct() || unit.getTargetJITDylib().State != JITDylib::Open;
}

// Before LLVM 22, ORC rejects an entire emit if one of its dependences has failed.
bool is_emit_rejected(MaterializationResponsibility &unit) {
    if (SUPPORTS_OUR_GRAPH)
        return is_defunct(unit);
    for (const SymbolDependenceGroup &group : current_groups)
        for (const auto &[library, symbols] : group.Dependencies)
            for (const SymbolStringPtr &symbol : symbols)
                if (get_orc_state(*library, symbol) == WG_FAILED)
                    return true;
    return is_defunct(unit);
}

Error record_notify_emitted(ExecutionSession *session, MaterializationResponsibility &unit,
                            ArrayRef<SymbolDependenceGroup> groups) {
    update_recording([](RecordingState &state) { state.emitting_thread_count++; });
    current_groups = groups;
    return original_notify_emitted(session, unit, groups);
}

EmitQueries record_locked_emit(ExecutionSession *session, MaterializationResponsibility &unit,
                               SimplifyResult simplify_result) {
    update_recording([&](RecordingState &state) {
        state.locked_thread_count++;
        if (!is_emit_rejected(unit))
            state.recorder->record_emit(UnitGroups(unit, current_groups));
    });
    EmitQueries queries = original_locked_emit(session, unit, std::move(simplify_result));
    update_recording([](RecordingState &state) {
        state.emitting_thread_count--;
        state.locked_thread_count--;
        state.shared_recording->emit_count++;
    });
    set_has_emitted();
    return queries;
}

std::atomic<bool> was_fail_hook_called; // read by verify_hooks

FailResult record_fail_symbols(ExecutionSession *session, JITDylib &library,
                               const SymbolNameVector &symbols) {
    was_fail_hook_called = true;
    if (!symbols.empty())
        update_recording(
            [&](RecordingState &state) { state.recorder->record_fail(library, symbols); });
    return original_fail_symbols(session, library, symbols);
}

#if SUPPORTS_OUR_GRAPH

// The data that OL_notifyEmitted passes to the IL_emit call on the same thread.
struct EmitCall {
    waitgraph::Emit emit;
    SymbolFlagsMap symbols; // moved out of the unit, so that ORC builds no supernode from them
};
thread_local EmitCall *current_call;

// LLVM's graph is unused, so its map stores the pointer to our graph under the null key.
WaitingOnGraph::SuperNode *&get_graph_slot(ExecutionSession *session) {
    return session->G.ElemToPendingSN[nullptr][NonOwningSymbolStringPtr()];
}

// Scoped access to a session's graph; the session lock must be held. The destructor detaches an
// idle graph from the session and caches it for reuse. Ending a session removes every pending
// symbol, so no hook on endSession is needed to free the graph.
class SessionGraph {
  public:
    explicit SessionGraph(ExecutionSession *session)
        : session(session), graph(reinterpret_cast<OurGraph *>(get_graph_slot(session))) {
        if (!graph)
            graph = cached_graph.exchange(nullptr);
        if (!graph)
            graph = new OurGraph;
    }
    SessionGraph(const SessionGraph &) = delete;
    SessionGraph &operator=(const SessionGraph &) = delete;
    ~SessionGraph() {
        if (graph->graph.is_idle())
            delete cached_graph.exchange(std::exchange(graph, nullptr));
        get_graph_slot(session) = reinterpret_cast<WaitingOnGraph::SuperNode *>(graph);
    }
    OurGraph *operator->() const {
        return graph;
    }

  private:
    static inline std::atomic<OurGraph *> cached_graph;
    ExecutionSession *session;
    OurGraph *graph;
};

// An emit with fewer dependences holds the lock too briefly for merge_groups to save time.
constexpr size_t MIN_DEPENDENCES_TO_MERGE = 1000;

Error handle_notify_emitted(ExecutionSession *session, MaterializationResponsibility &unit,
                            ArrayRef<SymbolDependenceGroup> groups) {
    EmitCall call;
    waitgraph::read_groups(call.emit, unit, groups);
    if (call.emit.targets.size() >= MIN_DEPENDENCES_TO_MERGE)
        waitgraph::merge_groups(call.emit);
    call.symbols.swap(unit.SymbolFlags);
    current_call = &call;
    return original_notify_emitted(session, unit, {});
}

OurGraph::ExternalState convert_state(WaitingOnGraph::ExternalState state) {
    if (state == WaitingOnGraph::ExternalState::Ready)
        return OurGraph::ExternalState::Ready;
    if (state == WaitingOnGraph::ExternalState::Failed)
        return OurGraph::ExternalState::Failed;
    return OurGraph::ExternalState::None;
}

// Emits `current_call` in our graph, and appends the ready and the failed symbols to `supernodes`.
void apply_current_emit(ExecutionSession *session, JITDylib &target_library,
                        std::vector<std::unique_ptr<WaitingOnGraph::SuperNode>> &supernodes) {
    const auto add_supernode = [&](ArrayRef<wg_key> keys) {
        supernodes.push_back(std::make_unique<WaitingOnGraph::SuperNode>(
            OurGraph::make_map(keys), WaitingOnGraph::ContainerElementsMap()));
    };
    SessionGraph(session)->apply_emit(
        current_call->emit,
        [&](JITDylib *library, NonOwningSymbolStringPtr symbol) {
            return convert_state(session->IL_getSymbolState(library, symbol));
        },
        [&](ArrayRef<wg_key> ready_keys, ArrayRef<wg_key> failed_keys) {
            if (!ready_keys.empty())
                add_supernode(ready_keys);
            if (!failed_keys.empty()) {
                add_supernode(failed_keys);
                supernodes.back()->deps()[&target_library].insert(NonOwningSymbolStringPtr());
            }
        });
}

EmitQueries handle_locked_emit(ExecutionSession *session, MaterializationResponsibility &unit,
                               WaitingOnGraph::SimplifyResult simplify_result) {
    unit.SymbolFlags.swap(current_call->symbols);
    simplify_result.SNs.clear();
    if (!is_defunct(unit))
        apply_current_emit(session, unit.getTargetJITDylib(), simplify_result.SNs);
    set_has_emitted();
    return original_locked_emit(session, unit, std::move(simplify_result));
}

// Fails every symbol that depends on `symbols`, both in our graph and in ORC.
void propagate_failure(ExecutionSession *session, JITDylib &library,
                       const SymbolNameVector &symbols, FailResult &fail_result) {
    SessionGraph(session)->failWaiters(
        &library, symbols, fail_result.first, fail_result.second,
        [&](JITDylib &waiter_library, const SymbolNameVector &waiters) {
            return original_fail_symbols(session, waiter_library, waiters);
        });
}

// Passes the removed symbols that had no query from IL_removeTracker to its IL_failSymbols call.
thread_local const SymbolNameVector *unreported_removals;

FailResult handle_fail_symbols(ExecutionSession *session, JITDylib &library,
                               const SymbolNameVector &symbols) {
    FailResult fail_result = original_fail_symbols(session, library, symbols);
    propagate_failure(session, library, symbols, fail_result);
    if (unreported_removals)
        propagate_failure(session, library, *std::exchange(unreported_removals, nullptr),
                          fail_result);
    return fail_result;
}

JITDylib::RemoveTrackerResult (*original_remove_tracker)(JITDylib *, ResourceTracker &);

// ORC fails a removed symbol only if it has had a query. Other removed symbols must be failed here,
// or they could block their waiters indefinitely, or become ready after their removal.
JITDylib::RemoveTrackerResult handle_remove_tracker(JITDylib *library, ResourceTracker &tracker) {
    SymbolNameVector unqueried_symbols;
    const auto add_if_unqueried = [&](const SymbolStringPtr &symbol) {
        const auto table_entry = library->Symbols.find(symbol);
        if (table_entry != library->Symbols.end() &&
            table_entry->second.getState() < SymbolState::Ready &&
            !library->MaterializingInfos.contains(symbol))
            unqueried_symbols.push_back(symbol);
    };
    if (&tracker == library->DefaultTracker.get()) {
        SymbolNameSet tracked_symbols;
        for (const auto &tracker_entry : library->TrackerSymbols)
            tracked_symbols.insert(tracker_entry.second.begin(), tracker_entry.second.end());
        for (const auto &symbol : library->Symbols)
            if (!tracked_symbols.contains(symbol.first))
                add_if_unqueried(symbol.first);
    } else {
        for_each(library->TrackerSymbols.lookup(&tracker), add_if_unqueried);
    }
    unreported_removals = &unqueried_symbols;
    JITDylib::RemoveTrackerResult result = original_remove_tracker(library, tracker);
    unreported_removals = nullptr;
    return result;
}

#endif

bool has_our_graph([[maybe_unused]] ExecutionSession &session) {
#if SUPPORTS_OUR_GRAPH
    return get_graph_slot(&session) != nullptr;
#else
    return false;
#endif
}

bool verify_hooks() {
    return run_self_test(has_our_graph, !shared_state->is_recording) && shared_state->has_emitted &&
           (was_fail_hook_called || !shared_state->is_recording);
}

// Returns an error message, or an empty string on success.
template <typename Function>
[[nodiscard]] std::string hook_function(void *llvm_handle, const char *mangled_name,
                                        Function *replacement, Function *&original) {
    void *const function = dlsym(llvm_handle, mangled_name);
    const char *error = function ? install_hook(function, reinterpret_cast<void *>(replacement),
                                                reinterpret_cast<void **>(&original))
                                 : "libLLVM does not export it";
    if (!error)
        return "";
    const std::string signature = demangle(mangled_name);
    return "the function " + signature.substr(0, signature.find('(')) +
           " cannot be hooked: " + error;
}

// Hooks the three functions that both recording and our graph need.
[[nodiscard]] std::string hook_common_functions(void *llvm_handle,
                                                decltype(original_notify_emitted) notify_hook,
                                                decltype(original_locked_emit) emit_hook,
                                                decltype(original_fail_symbols) fail_hook) {
    std::string error =
        hook_function(llvm_handle, NOTIFY_EMITTED, notify_hook, original_notify_emitted);
    if (error.empty())
        error = hook_function(llvm_handle,
                              "_ZN4llvm3orc16ExecutionSession7IL_emitERNS0_"
                              "29MaterializationResponsibilityENS" MANGLED_SIMPLIFY_RESULT,
                              emit_hook, original_locked_emit);
    if (error.empty())
        error = hook_function(llvm_handle,
                              "_ZN4llvm3orc16ExecutionSession14IL_failSymbolsERNS0_"
                              "8JITDylibERKSt6vectorINS0_15SymbolStringPtrESaIS5_EE",
                              fail_hook, original_fail_symbols);
    return error;
}

[[nodiscard]] std::string install_graph_hooks([[maybe_unused]] void *llvm_handle) {
    std::string error;
#if SUPPORTS_OUR_GRAPH
    error = hook_common_functions(llvm_handle, handle_notify_emitted, handle_locked_emit,
                                  handle_fail_symbols);
    if (error.empty())
        error = hook_function(llvm_handle,
                              "_ZN4llvm3orc8JITDylib16IL_removeTrackerERNS0_15ResourceTrackerE",
                              handle_remove_tracker, original_remove_tracker);
#endif
    return error;
}

// A forked child starts a separate trace at its first emit. The parent's streams are flushed
// whenever the mutex is unlocked, so the child inherits no buffered output.
void register_fork_handlers() {
    pthread_atfork([] { process_state->mutex.lock(); }, [] { process_state->mutex.unlock(); },
                   [] {
                       process_state->recording_state = {};
                       process_state->mutex.unlock();
                   });
}

} // namespace

[[gnu::visibility("default")]] const char *wgbench_attach(jit_shared_state *state,
                                                          void *llvm_handle) {
    static jit_shared_state self_test_state;
    self_test_state.is_recording = state->is_recording;
    self_test_state.is_finished = true; // so that the self-test is not recorded
    static std::string error;
    process_state = new ProcessState;
    shared_state = &self_test_state;
    if (state->is_recording)
        error = hook_common_functions(llvm_handle, record_notify_emitted, record_locked_emit,
                                      record_fail_symbols);
    else
        error = install_graph_hooks(llvm_handle);
    if (error.empty() && !verify_hooks())
        error = "its libLLVM is an incompatible build: ORC did not behave as expected in the "
                "self-test";
    if (!error.empty()) {
        remove_hooks();
        return error.c_str();
    }
    shared_state = state;
    register_fork_handlers();
    return nullptr;
}
