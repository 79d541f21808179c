// wgrecord: links objects and archives with LLVM's ORC, runs nothing, and writes the trace.
//
// The linker's --wrap option redirects OL_notifyEmitted and OL_notifyFailed to this file, which
// records each call.
#include "llvm/hook/orc_recorder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectFileInterface.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/thread.h"

#include <getopt.h>

#include <cstdlib>
#include <cstring>

using namespace llvm;
using namespace llvm::orc;

namespace {

constexpr int EXIT_LINK_FAILED = 1;
constexpr int EXIT_ERROR = 2;

OrcRecorder *recorder;

[[noreturn]] void exit_with_error(const Twine &location, const Twine &message) {
    errs() << "wgrecord: " << location << ": " << message << "\n";
    std::_Exit(EXIT_ERROR);
}

template <typename T> T unwrap_or_exit(Expected<T> value, const Twine &location) {
    if (!value)
        exit_with_error(location, toString(value.takeError()));
    return std::forward<T>(*value);
}

FILE *create_file(const std::string &path) {
    FILE *file = std::fopen(path.c_str(), "wx");
    if (!file)
        exit_with_error(path, std::strerror(errno));
    return file;
}

// Defines a placeholder for each symbol that the input files leave undefined.
struct PlaceholderGenerator : DefinitionGenerator {
    Error tryToGenerate(LookupState &, LookupKind, JITDylib &container, JITDylibLookupFlags,
                        const SymbolLookupSet &names) override {
        SymbolMap symbols;
        for (const auto &name : names)
            symbols[name.first] = {ExecutorAddr::fromPtr(&recorder), JITSymbolFlags::Exported};
        return container.define(absoluteSymbols(std::move(symbols)));
    }
};

// Keeps each relocation as a dependence without applying it, so that none can be out of range.
// This is safe because the linked code never runs.
struct SkipFixupsPlugin : ObjectLinkingLayer::Plugin {
    void modifyPassConfig(MaterializationResponsibility &, jitlink::LinkGraph &,
                          jitlink::PassConfiguration &passes) override {
        passes.PrePrunePasses.emplace_back([](jitlink::LinkGraph &object) {
            for (jitlink::Block *block : object.blocks())
                for (jitlink::Edge &edge : block->edges())
                    edge.setKind(jitlink::Edge::KeepAlive);
            return Error::success();
        });
    }
    Error notifyFailed(MaterializationResponsibility &) override {
        return Error::success();
    }
    Error notifyRemovingResources(JITDylib &, ResourceKey) override {
        return Error::success();
    }
    void notifyTransferringResources(JITDylib &, ResourceKey, ResourceKey) override {}
};

bool is_tls_relocation(uint32_t type) {
    return (type >= ELF::R_X86_64_DTPMOD64 && type <= ELF::R_X86_64_TPOFF32) ||
           (type >= ELF::R_X86_64_GOTPC32_TLSDESC && type <= ELF::R_X86_64_TLSDESC);
}

// Copies an object file, replacing the features that JITLink rejects with equivalents that have the
// same dependences.
std::unique_ptr<MemoryBuffer> make_linkable_copy(StringRef bytes, const std::string &name) {
    using ElfFile = object::ELF64LEFile;
    if (!bytes.starts_with("\177ELF\2\1"))
        exit_with_error(name,
                        "expected a 64-bit ELF object or an archive of them, found something else");
    auto object_copy = WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size(), name);
    std::memcpy(object_copy->getBufferStart(), bytes.data(), bytes.size());
    const ElfFile file =
        unwrap_or_exit(ElfFile::create({object_copy->getBufferStart(), bytes.size()}), name);
    if (file.getHeader().e_type != ELF::ET_REL)
        exit_with_error(name, "expected a relocatable object, found a program or a shared library");
    for (const ElfFile::Elf_Shdr &section : unwrap_or_exit(file.sections(), name)) {
        // JITLink cannot parse the unwind data of a signal frame. Renaming the section makes
        // JITLink treat it as plain data.
        if (unwrap_or_exit(file.getSectionName(section), name) == ".eh_frame" &&
            toStringRef(unwrap_or_exit(file.getSectionContents(section), name)).contains("zRS"))
            const_cast<ElfFile::Elf_Shdr &>(section).sh_name += 1;
        if (section.sh_type == ELF::SHT_SYMTAB) {
            for (const ElfFile::Elf_Sym &const_symbol :
                 unwrap_or_exit(file.symbols(&section), name)) {
                auto &symbol = const_cast<ElfFile::Elf_Sym &>(const_symbol);
                if (symbol.getVisibility() == ELF::STV_INTERNAL)
                    symbol.setVisibility(ELF::STV_HIDDEN);
                if (symbol.isAbsolute() && symbol.isExternal())
                    symbol.st_shndx = ELF::SHN_UNDEF; // PlaceholderGenerator then defines it
                if (symbol.getType() == ELF::STT_GNU_IFUNC)
                    symbol.setType(ELF::STT_FUNC);
            }
        }
        if (section.sh_type == ELF::SHT_RELA && file.getHeader().e_machine == ELF::EM_X86_64)
            for (const ElfFile::Elf_Rela &relocation : unwrap_or_exit(file.relas(section), name))
                if (is_tls_relocation(relocation.getType(false)))
                    const_cast<ElfFile::Elf_Rela &>(relocation).setType(ELF::R_X86_64_PC32, false);
    }
    return object_copy;
}

class Linker {
  public:
    Linker()
        : session(unwrap_or_exit(SelfExecutorProcessControl::Create(), "ORC")),
          layer(session, unwrap_or_exit(jitlink::InProcessMemoryManager::Create(), "ORC")),
          placeholder_container(session.createBareJITDylib("missing")) {
        placeholder_container.addGenerator(std::make_unique<PlaceholderGenerator>());
        layer.addPlugin(std::make_shared<SkipFixupsPlugin>());
        session.setErrorReporter([this](Error error) { report_error(std::move(error)); });
    }

    // Each archive gets a separate container. All object files outside archives share one.
    void add_file(const char *path) {
        const auto file = unwrap_or_exit(errorOrToExpected(MemoryBuffer::getFile(path)), path);
        if (identify_magic(file->getBuffer()) != file_magic::archive) {
            if (!object_container)
                object_container = &add_container("objects");
            add_object(*object_container, make_linkable_copy(file->getBuffer(), path));
            return;
        }
        JITDylib &container = add_container(sys::path::filename(path).str());
        const auto archive = unwrap_or_exit(object::Archive::create(*file), path);
        Error error = Error::success();
        for (const auto &member : archive->children(error)) {
            const std::string name =
                (path + ("(" + unwrap_or_exit(member.getName(), path) + ")")).str();
            add_object(container,
                       make_linkable_copy(unwrap_or_exit(member.getBuffer(), name), name));
        }
        if (error)
            exit_with_error(path, toString(std::move(error)));
    }

    // Looks up the symbols of each object in order. Returns whether all objects were linked.
    bool link_objects() {
        for (JITDylib *container : containers) {
            for (JITDylib *other_container : containers)
                if (other_container != container)
                    container->addToLinkOrder(*other_container,
                                              JITDylibLookupFlags::MatchAllSymbols);
            container->addToLinkOrder(placeholder_container);
        }
        for (auto &[container, symbols] : objects)
            if (auto addresses =
                    session.lookup({{container, JITDylibLookupFlags::MatchAllSymbols}}, symbols);
                !addresses)
                consumeError(addresses.takeError()); // the error reporter has printed the cause
        report_error(session.endSession());
        return has_succeeded;
    }

  private:
    JITDylib &add_container(std::string name) {
        if (session.getJITDylibByName(name))
            name += " (" + std::to_string(containers.size()) + ")";
        return *containers.emplace_back(&session.createBareJITDylib(std::move(name)));
    }

    void add_object(JITDylib &container, std::unique_ptr<MemoryBuffer> object) {
        const std::string name = object->getBufferIdentifier().str();
        auto interface = unwrap_or_exit(getObjectFileInterface(session, *object), name);
        if (interface.SymbolFlags.contains(session.intern("__gnu_lto_slim")))
            exit_with_error(name,
                            "expected machine code, found only data for link-time optimisation");
        SymbolLookupSet symbols = SymbolLookupSet::fromMapKeys(
            interface.SymbolFlags, SymbolLookupFlags::WeaklyReferencedSymbol);
        if (Error error = layer.add(container, std::move(object), std::move(interface)))
            report_error(createFileError(name + " is skipped", std::move(error)));
        else
            objects.emplace_back(&container, std::move(symbols));
    }

    void report_error(Error error) {
        if (!error)
            return;
        has_succeeded = false;
        // These two error types are consequences of an earlier error, which was already printed.
        error = handleErrors(
            std::move(error), [](const FailedToMaterialize &) {},
            [](const UnsatisfiedSymbolDependencies &) {});
        if (error)
            errs() << "wgrecord: " << toString(std::move(error)) << "\n";
    }

    ExecutionSession session;
    ObjectLinkingLayer layer;
    JITDylib &placeholder_container;
    JITDylib *object_container = nullptr;
    std::vector<JITDylib *> containers;
    std::vector<std::pair<JITDylib *, SymbolLookupSet>> objects;
    bool has_succeeded = true;
};

} // namespace

using NotifyEmitted = Error(ExecutionSession *, MaterializationResponsibility &,
                            ArrayRef<SymbolDependenceGroup>);
using NotifyFailed = void(ExecutionSession *, MaterializationResponsibility &);
NotifyEmitted original_notify_emitted __asm__("__real_" NOTIFY_EMITTED);
NotifyEmitted record_notify_emitted __asm__("__wrap_" NOTIFY_EMITTED);
NotifyFailed original_notify_failed __asm__("__real_" NOTIFY_FAILED);
NotifyFailed record_notify_failed __asm__("__wrap_" NOTIFY_FAILED);

Error record_notify_emitted(ExecutionSession *session, MaterializationResponsibility &unit,
                            ArrayRef<SymbolDependenceGroup> groups) {
    session->runSessionLocked([&] { recorder->record_emit(UnitGroups(unit, groups)); });
    return original_notify_emitted(session, unit, groups);
}

void record_notify_failed(ExecutionSession *session, MaterializationResponsibility &unit) {
    const auto symbols = make_first_range(unit.getSymbols());
    recorder->record_fail(unit.getTargetJITDylib(),
                          SymbolNameVector(symbols.begin(), symbols.end()));
    original_notify_failed(session, unit);
}

int main(int argc, char **argv) {
    static const option options[] = {{"help", no_argument, nullptr, 'h'}, {}};
    const char *output_path = nullptr;
    int option_code;
    for (;;) {
        option_code = getopt_long(argc, argv, "ho:", options, nullptr);
        if (option_code != 'o')
            break;
        output_path = optarg;
    }
    if (option_code != -1 || optind == argc) {
        (option_code == 'h' ? outs() : errs())
            << "usage: wgrecord [-o OUT.trace] OBJECT_OR_ARCHIVE...\n"
               "Links them with LLVM's ORC, runs nothing, and writes the trace.\n"
               "With -o, the names of its symbols go in OUT.names.\n";
        return option_code == 'h' ? EXIT_SUCCESS : EXIT_ERROR;
    }
    Linker linker;
    for (int i = optind; i < argc; i++) // before creating the output, in case an input is invalid
        linker.add_file(argv[i]);
    StringRef output_stem = output_path ? output_path : "";
    output_stem.consume_back_insensitive(".trace");
    if (output_path && sys::fs::exists(output_stem + ".names"))
        exit_with_error(output_stem.str() + ".names", std::strerror(EEXIST));
    FILE *trace_file = output_path ? create_file(output_path) : stdout;
    OrcRecorder trace_recorder(trace_file,
                               output_path ? create_file(output_stem.str() + ".names") : nullptr);
    recorder = &trace_recorder;

    // ORC links each dependence inside the call that needs it, so a large archive nests deeply.
    constexpr unsigned stack_bytes = 1U << 30;
    bool has_succeeded = false;
    thread(std::optional<unsigned>(stack_bytes), [&] {
        has_succeeded = linker.link_objects();
    }).join();

    recorder = nullptr;
    if (const wg_status status = trace_recorder.finish_trace())
        exit_with_error(output_path ? output_path : "standard output", wg_status_text(status));
    return has_succeeded ? EXIT_SUCCESS : EXIT_LINK_FAILED;
}
