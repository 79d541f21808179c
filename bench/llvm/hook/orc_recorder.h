// Writes ORC's emits and failures to a trace file, and its symbol names to a names file.
// Both wgrecord and the preloaded library use this recorder.
#ifndef ORC_RECORDER_H
#define ORC_RECORDER_H

#include "waitgraph_trace.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ExecutionEngine/Orc/Core.h"

// The mangled names of two ORC functions. llvm.mk reads them to build wgrecord's --wrap flags.
// clang-format off
#define NOTIFY_EMITTED "_ZN4llvm3orc16ExecutionSession16OL_notifyEmittedERNS0_29MaterializationResponsibilityENS_8ArrayRefINS0_21SymbolDependenceGroupEEE"
#define NOTIFY_FAILED "_ZN4llvm3orc16ExecutionSession15OL_notifyFailedERNS0_29MaterializationResponsibilityE"
// clang-format on

// Returns WG_FAILED for a missing symbol, as ORC does, and WG_OPEN for a pending one. The session
// lock must be held.
wg_state get_orc_state(llvm::orc::JITDylib &library, const llvm::orc::SymbolStringPtr &symbol);

// A unit's dependence groups, followed by a default group for its ungrouped symbols.
class UnitGroups {
  public:
    UnitGroups(const llvm::orc::MaterializationResponsibility &unit,
               llvm::ArrayRef<llvm::orc::SymbolDependenceGroup> explicit_groups);

    // NOLINTBEGIN(misc-non-private-member-variables-in-classes): plain data
    llvm::orc::JITDylib &library;
    const llvm::orc::SymbolFlagsMap &symbols;
    std::vector<const llvm::orc::SymbolDependenceGroup *> groups;
    // NOLINTEND(misc-non-private-member-variables-in-classes)

  private:
    llvm::orc::SymbolDependenceGroup default_group;
};

// Not thread-safe, and the session lock must be held. Each operation is flushed, so that the trace
// is usable if the program hangs or crashes.
class OrcRecorder {
  public:
    // The caller keeps ownership of both files. `names_file` may be null.
    OrcRecorder(FILE *trace_file, FILE *names_file);
    OrcRecorder(const OrcRecorder &) = delete;
    OrcRecorder &operator=(const OrcRecorder &) = delete;

    void record_emit(const UnitGroups &unit);
    void record_fail(llvm::orc::JITDylib &library,
                     llvm::ArrayRef<llvm::orc::SymbolStringPtr> symbols);

    // The first error, after which nothing more is written.
    wg_status get_status() const {
        return first_error;
    }

    // Writes `end` unless there was an error, and returns the first error. No other call may
    // follow.
    [[nodiscard]] wg_status finish_trace();

  private:
    struct LibraryState {
        std::string name;
        uint64_t id = 0, next_element_id = 0;
        llvm::StringMap<uint64_t> element_ids; // keyed by string, since ORC reuses name addresses
    };

    wg_key intern_symbol(llvm::orc::JITDylib &library, const llvm::orc::SymbolStringPtr &symbol,
                         bool starts_generation);
    wg_key get_dependence_key(llvm::orc::JITDylib &library,
                              const llvm::orc::SymbolStringPtr &symbol);
    wg_key get_def_key(llvm::orc::JITDylib &library, const llvm::orc::SymbolStringPtr &symbol);
    void write_emit(llvm::ArrayRef<wg_group> groups);
    void write_fail(llvm::ArrayRef<wg_key> keys);
    void flush_files();
    void record_status(wg_status status);

    FILE *trace_file, *names_file;
    wg_writer *writer;
    wg_graph *graph; // mirrors the state after the operations written so far
    llvm::DenseMap<const llvm::orc::JITDylib *, LibraryState> libraries;
    uint64_t next_library_id = 0;
    wg_status first_error = WG_OK;
};

#endif
