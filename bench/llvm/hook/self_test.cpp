// Runs the hooks' self-test in a temporary ORC session. Requires -fno-access-control.
#include "llvm/hook/self_test.h"

#include "llvm/hook/orc_recorder.h"

#include "llvm/Config/llvm-config.h"
#if LLVM_VERSION_MAJOR >= 21
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#endif

using namespace llvm;
using namespace llvm::orc;

namespace {

// Stores the responsibility for one symbol in `destination`, so that the test can emit or fail it.
class DeferredUnit : public MaterializationUnit {
  public:
    DeferredUnit(const SymbolStringPtr &symbol,
                 std::unique_ptr<MaterializationResponsibility> &destination)
        : MaterializationUnit(Interface({{symbol, JITSymbolFlags::Exported}}, nullptr)),
          destination(destination) {}
    StringRef getName() const override {
        return "deferred";
    }
    void materialize(std::unique_ptr<MaterializationResponsibility> unit) override {
        destination = std::move(unit);
    }

  private:
    void discard(const JITDylib &, const SymbolStringPtr &) override {}
    std::unique_ptr<MaterializationResponsibility> &destination;
};

// What happens to the dependence. All but FailedBeforeEmit happen after the waiter is emitted.
enum class TestCase { Emitted, Failed, Removed, FailedBeforeEmit };

// Index 0 of `symbols` and `units` is the waiter, and index 1 is its dependence.
bool run_test_case(JITDylib &library, TestCase test_case, SessionPredicate has_our_graph,
                   bool expects_our_graph) {
    ExecutionSession &session = library.getExecutionSession();
    const std::string suffix = std::to_string(std::to_underlying(test_case));
    const SymbolStringPtr symbols[] = {session.intern("waiter" + suffix),
                                       session.intern("dependence" + suffix)};
    std::unique_ptr<MaterializationResponsibility> units[2];
    const ResourceTrackerSP tracker = library.createResourceTracker();
    cantFail(library.define(std::make_unique<DeferredUnit>(symbols[0], units[0])));
    cantFail(library.define(std::make_unique<DeferredUnit>(symbols[1], units[1]), tracker));
    // Whether the lookup of the waiter succeeded; empty until that lookup completes.
    const auto lookup_result = std::make_shared<std::optional<bool>>();
    for (int i = 0; i < 2; i++) {
        session.lookup(
            LookupKind::Static, {{&library, JITDylibLookupFlags::MatchAllSymbols}},
            SymbolLookupSet(symbols[i]), SymbolState::Ready,
            [lookup_result, i](Expected<SymbolMap> addresses) {
                if (i == 0)
                    *lookup_result = bool(addresses);
                consumeError(addresses.takeError());
            },
            NoDependenciesToRegister);
        cantFail(
            units[i]->notifyResolved({{symbols[i], {ExecutorAddr(1), JITSymbolFlags::Exported}}}));
    }
    // In this case the hook reports the waiter's failure only by a dependence on the null symbol.
    if (test_case == TestCase::FailedBeforeEmit)
        units[1]->failMaterialization();
    if (errorToBool(units[0]->notifyEmitted({{{symbols[0]}, {{&library, {symbols[1]}}}}})))
        units[0]->failMaterialization();
    const bool was_pending = !*lookup_result && has_our_graph(session) == expects_our_graph;
    if (test_case == TestCase::Removed)
        consumeError(tracker->remove());
    const bool expects_ready = test_case == TestCase::Emitted;
    if (expects_ready)
        consumeError(units[1]->notifyEmitted({}));
    else
        units[1]->failMaterialization();
    return was_pending == (test_case != TestCase::FailedBeforeEmit) &&
           get_orc_state(library, symbols[0]) == (expects_ready ? WG_READY : WG_FAILED) &&
           *lookup_result == std::optional<bool>(expects_ready) && !has_our_graph(session);
}

} // namespace

bool run_self_test(SessionPredicate has_our_graph, bool expects_our_graph) {
    ExecutionSession session(cantFail(
        SelfExecutorProcessControl::Create(nullptr, std::make_unique<InPlaceTaskDispatcher>())));
    JITDylib &library = session.createBareJITDylib("self-test");
    bool has_passed = library.getName() == "self-test" && library.State == JITDylib::Open &&
                      &library.ES == &session;
    for (const TestCase test_case :
         {TestCase::Emitted, TestCase::Failed, TestCase::Removed, TestCase::FailedBeforeEmit})
        has_passed =
            has_passed && run_test_case(library, test_case, has_our_graph, expects_our_graph);
    consumeError(session.endSession());
    return has_passed;
}
