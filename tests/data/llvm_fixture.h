// A minimal fixture that runs a test in the style of LLVM's WaitingOnGraphTest without gtest.
// Its member names are those that generated tests expect from LLVM's fixture.
#include "llvm/ExecutionEngine/Orc/WaitingOnGraph.h"

#include <cstdlib>

struct WaitingOnGraphTest {
    using TestGraph = llvm::orc::detail::WaitingOnGraph<uintptr_t, uintptr_t>;
    using SuperNode = TestGraph::SuperNode;
    using ContainerElementsMap = TestGraph::ContainerElementsMap;

    static ContainerElementsMap merge(ContainerElementsMap merged,
                                      const ContainerElementsMap &other) {
        for (const auto &entry : other)
            for (const uintptr_t element : entry.second)
                merged[entry.first].insert(element);
        return merged;
    }

    static ContainerElementsMap collapseDefs(std::vector<std::unique_ptr<SuperNode>> &nodes, bool) {
        ContainerElementsMap merged;
        for (const auto &node : nodes)
            merged = merge(merged, node->defs());
        return merged;
    }

    TestGraph::EmitResult emit(TestGraph::SimplifyResult simplified) {
        auto result = G.emit(std::move(simplified), [this](uintptr_t container, uintptr_t element) {
            if (Failed.lookup(container).contains(element))
                return TestGraph::ExternalState::Failed;
            if (Ready.lookup(container).contains(element))
                return TestGraph::ExternalState::Ready;
            return TestGraph::ExternalState::None;
        });
        Ready = merge(Ready, collapseDefs(result.Ready, false));
        Failed = merge(Failed, collapseDefs(result.Failed, false));
        return result;
    }

    void runTest();

    TestGraph G;
    ContainerElementsMap Ready, Failed;
};

#define EXPECT_EQ(actual, expected) ((actual) == (expected) ? void() : std::exit(1))
#define TEST_F(fixture, name) \
    int main() {              \
        fixture().runTest();  \
    }                         \
    void fixture::runTest()
