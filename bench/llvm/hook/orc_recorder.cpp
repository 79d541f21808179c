// Converts ORC's calls to trace operations. Reading ORC's symbol table needs -fno-access-control.
#include "llvm/hook/orc_recorder.h"

#include "llvm/Demangle/Demangle.h"

#include <cinttypes>

extern "C" {
#include "writer.h"
}

using namespace llvm;
using namespace llvm::orc;

namespace {

std::string replace_control_characters(std::string name) {
    std::replace_if(name.begin(), name.end(), [](unsigned char byte) { return byte < ' '; }, '?');
    return name;
}

} // namespace

wg_state get_orc_state(JITDylib &library, const SymbolStringPtr &symbol) {
    const auto table_entry = library.Symbols.find(symbol);
    if (library.State != JITDylib::Open || table_entry == library.Symbols.end() ||
        table_entry->second.getFlags().hasError())
        return WG_FAILED;
    return table_entry->second.getState() == SymbolState::Ready ? WG_READY : WG_OPEN;
}

UnitGroups::UnitGroups(const MaterializationResponsibility &unit,
                       ArrayRef<SymbolDependenceGroup> explicit_groups)
    : library(unit.getTargetJITDylib()), symbols(unit.getSymbols()) {
    DenseSet<NonOwningSymbolStringPtr> grouped_symbols(unit.getSymbols().size());
    for (const SymbolDependenceGroup &group : explicit_groups) {
        if (!group.Symbols.empty())
            groups.push_back(&group);
        for (const SymbolStringPtr &symbol : group.Symbols)
            grouped_symbols.insert(NonOwningSymbolStringPtr(symbol));
    }
    for (const auto &symbol : unit.getSymbols())
        if (!grouped_symbols.contains(NonOwningSymbolStringPtr(symbol.first)))
            default_group.Symbols.insert(symbol.first);
    if (!default_group.Symbols.empty())
        groups.push_back(&default_group);
}

OrcRecorder::OrcRecorder(FILE *trace_file, FILE *names_file)
    : trace_file(trace_file), names_file(names_file), writer(wg_writer_create(trace_file, nullptr)),
      graph(wg_create(nullptr)) {
    record_status(writer && graph ? WG_OK : WG_NOMEM);
}

void OrcRecorder::record_status(wg_status status) {
    if (!first_error)
        first_error = status;
}

void OrcRecorder::flush_files() {
    if ((names_file && std::fflush(names_file) != 0) || std::fflush(trace_file) != 0)
        record_status(WG_IO);
}

// Each generation of a symbol gets a new element id, so that the trace needs no forget operation,
// which LLVM's replayer does not support.
wg_key OrcRecorder::intern_symbol(JITDylib &library, const SymbolStringPtr &symbol,
                                  bool starts_generation) {
    const auto [entry, is_new_library] = libraries.try_emplace(&library);
    LibraryState &library_state = entry->second;
    if (is_new_library || library_state.name != library.getName()) {
        library_state = LibraryState{library.getName(), next_library_id++, 0, {}};
        if (names_file)
            std::fprintf(names_file, "%" PRIu64 " %s\n", library_state.id,
                         replace_control_characters(library_state.name).c_str());
    }
    const auto [element, is_new_symbol] = library_state.element_ids.try_emplace(*symbol);
    if (!is_new_symbol && !starts_generation)
        return {library_state.id, element->second};
    element->second = library_state.next_element_id++;
    if (names_file) {
        constexpr size_t max_demangled_length = 500;
        const std::string demangled_name = demangle(*symbol);
        std::string text = replace_control_characters((*symbol).str());
        if (demangled_name != *symbol)
            text +=
                '\t' + replace_control_characters(demangled_name.substr(0, max_demangled_length));
        std::fprintf(names_file, "%" PRIu64 ":%" PRIu64 " %s\n", library_state.id, element->second,
                     text.c_str());
    }
    return {library_state.id, element->second};
}

// ORC removes and redefines symbols without notifying its graph. If the state of `symbol` in the
// trace differs from its state in ORC, this writes an operation that makes them equal.
wg_key OrcRecorder::get_dependence_key(JITDylib &library, const SymbolStringPtr &symbol) {
    const wg_state orc_state = get_orc_state(library, symbol);
    wg_key key = intern_symbol(library, symbol, false);
    const wg_state trace_state = wg_state_of(graph, key);
    if (trace_state == orc_state || (trace_state == WG_PENDING && orc_state == WG_OPEN))
        return key;
    if (trace_state != WG_OPEN)
        key = intern_symbol(library, symbol, true);
    if (orc_state == WG_READY)
        write_emit(wg_group{&key, 1, nullptr, 0});
    else if (orc_state == WG_FAILED)
        write_fail(key);
    return key;
}

wg_key OrcRecorder::get_def_key(JITDylib &library, const SymbolStringPtr &symbol) {
    const wg_key key = intern_symbol(library, symbol, false);
    return wg_state_of(graph, key) == WG_OPEN ? key : intern_symbol(library, symbol, true);
}

void OrcRecorder::write_emit(ArrayRef<wg_group> groups) {
    wg_changes changes;
    record_status(wg_emit(graph, groups.data(), groups.size(), &changes));
    if (!first_error)
        record_status(wg_write_emit(writer, groups.data(), groups.size()));
}

void OrcRecorder::write_fail(ArrayRef<wg_key> keys) {
    wg_changes changes;
    record_status(wg_fail(graph, keys.data(), keys.size(), &changes));
    if (!first_error)
        record_status(wg_write_fail(writer, keys.data(), keys.size()));
}

void OrcRecorder::record_emit(const UnitGroups &unit) {
    if (first_error || unit.groups.empty())
        return;
    const size_t group_count = unit.groups.size();
    std::vector<std::vector<wg_key>> defs(group_count), deps(group_count);
    for (size_t i = 0; i < group_count; i++) // before any deps, since a def may start a generation
        for (const SymbolStringPtr &symbol : unit.groups[i]->Symbols)
            defs[i].push_back(get_def_key(unit.library, symbol));
    std::vector<wg_group> groups;
    for (size_t i = 0; i < group_count; i++) {
        for (const auto &[library, symbols] : unit.groups[i]->Dependencies)
            for (const SymbolStringPtr &symbol : symbols)
                deps[i].push_back(library == &unit.library && unit.symbols.count(symbol)
                                      ? intern_symbol(*library, symbol, false)
                                      : get_dependence_key(*library, symbol));
        groups.push_back({defs[i].data(), defs[i].size(), deps[i].data(), deps[i].size()});
    }
    write_emit(groups);
    flush_files();
}

void OrcRecorder::record_fail(JITDylib &library, ArrayRef<SymbolStringPtr> symbols) {
    if (first_error || symbols.empty())
        return;
    std::vector<wg_key> keys;
    for (const SymbolStringPtr &symbol : symbols)
        keys.push_back(intern_symbol(library, symbol, false));
    write_fail(keys);
    flush_files();
}

wg_status OrcRecorder::finish_trace() {
    if (writer)
        wg_writer_set_error(writer, first_error);
    record_status(wg_writer_close(writer));
    wg_destroy(graph);
    return first_error;
}
