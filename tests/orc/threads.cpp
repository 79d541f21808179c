// Emits and fails symbols from many threads concurrently. All jobs are generated in advance and
// nothing is removed, so each symbol's final state is independent of the execution order.
#include "threads.h"

#include "harness.h"
#include "model.h"

#include <atomic>
#include <deque>
#include <thread>

namespace {

constexpr size_t sessionCount = 3;
constexpr size_t dylibsPerSession = 2;
constexpr size_t threadCount = 8;

struct Job {
    orc::JITDylib *dylib = nullptr;
    Ids symbols;
    Responsibility responsibility;
    std::vector<orc::SymbolDependenceGroup> groups;
    bool shouldFail = false;
    size_t symbolToQuery = Model::missingSymbol;
};

struct QueryCounts {
    orc::JITDylib *dylib = nullptr;
    std::atomic<size_t> totalCount{0}, readyCount{0}, failedCount{0};
};

std::string makeSymbolName(size_t symbolId) {
    return "n" + std::to_string(symbolId);
}

class ConcurrentTest {
  public:
    explicit ConcurrentTest(uint64_t seed) : random(seed) {}
    void generateSession();
    void runJobs();
    void checkResults();

  private:
    void generateEmit(Job &job, const Ids &candidates, size_t failurePercent);
    void querySymbol(size_t symbolId, bool handlerRunsJob);
    bool runNextJob();

    Random random;
    Model model;
    std::vector<std::unique_ptr<orc::ExecutionSession>> sessions;
    std::deque<Job> jobs;
    std::deque<QueryCounts> countsBySymbol{1}; // Indexed by symbol id.
    Ids jobOrder;
    std::atomic<size_t> nextOrderIndex{0};
};

void ConcurrentTest::generateSession() {
    orc::ExecutionSession &session = *sessions.emplace_back(createSession(nullptr));
    std::vector<orc::JITDylib *> dylibs(dylibsPerSession);
    for (size_t i = 0; i < dylibs.size(); i++)
        dylibs[i] = &session.createBareJITDylib("d" + std::to_string(i));

    const size_t firstJobIndex = jobs.size();
    Ids symbols;
    for (size_t remainingCount = 10 + random.drawBelow(50); remainingCount > 0; remainingCount--) {
        Job &job = jobs.emplace_back();
        job.dylib = random.drawItem(dylibs);
        Names names(1 + random.drawBelow(3));
        for (std::string &name : names) {
            job.symbols.push_back(model.addSymbol());
            countsBySymbol.emplace_back().dylib = job.dylib;
            name = makeSymbolName(job.symbols.back());
        }
        if (auto error = job.dylib->define(
                std::make_unique<DeferredUnit>(session, names, job.responsibility)))
            failTest("define returned " + formatError(std::move(error)));
        querySymbol(job.symbols.front(), random.drawWithProbability(20));
        llvm::append_range(symbols, job.symbols);
    }
    const size_t failurePercent = random.drawBelow(4);
    for (size_t i = firstJobIndex; i < jobs.size(); i++)
        generateEmit(jobs[i], symbols, failurePercent);
}

void ConcurrentTest::generateEmit(Job &job, const Ids &candidates, size_t failurePercent) {
    orc::ExecutionSession &session = job.dylib->getExecutionSession();
    job.symbolToQuery = random.drawItem(candidates);
    job.shouldFail = random.drawWithProbability(2 * failurePercent);
    model.setState(job.symbols, job.shouldFail ? State::Failed : State::Pending);
    countEvent(job.shouldFail ? "fails" : "emits");
    for (const size_t symbolId : job.symbols) {
        if (random.drawWithProbability(15))
            continue;
        orc::SymbolDependenceGroup &group = job.groups.emplace_back();
        group.Symbols.insert(session.intern(makeSymbolName(symbolId)));
        for (size_t remainingCount = random.drawBelow(4); remainingCount > 0; remainingCount--) {
            const size_t targetId = random.drawWithProbability(failurePercent)
                                        ? Model::missingSymbol
                                        : random.drawItem(candidates);
            // NOLINTNEXTLINE(misc-const-correctness): the map requires a non-const key
            orc::JITDylib *targetDylib =
                targetId == Model::missingSymbol ? job.dylib : countsBySymbol[targetId].dylib;
            group.Dependencies[targetDylib].insert(session.intern(makeSymbolName(targetId)));
            model.symbols[symbolId].dependences.push_back(targetId);
        }
    }
}

void ConcurrentTest::querySymbol(size_t symbolId, bool handlerRunsJob) {
    QueryCounts &queryCounts = countsBySymbol[symbolId];
    queryCounts.totalCount++;
    lookUpNames({queryCounts.dylib}, {makeSymbolName(symbolId)}, orc::SymbolState::Ready,
                [this, &queryCounts, handlerRunsJob](llvm::Expected<orc::SymbolMap> result) {
                    if (result)
                        queryCounts.readyCount++;
                    else
                        queryCounts.failedCount++;
                    llvm::consumeError(result.takeError());
                    if (handlerRunsJob)
                        runNextJob();
                });
}

bool ConcurrentTest::runNextJob() {
    const size_t orderIndex = nextOrderIndex++;
    if (orderIndex >= jobOrder.size())
        return false;
    Job &job = jobs[jobOrder[orderIndex]];
    const Responsibility responsibility = std::move(job.responsibility);
    querySymbol(job.symbolToQuery, false);
    if (job.shouldFail) {
        responsibility->failMaterialization();
        return true;
    }
    orc::SymbolMap addresses;
    for (const size_t symbolId : job.symbols)
        addresses[job.dylib->getExecutionSession().intern(makeSymbolName(symbolId))] =
            makeDefinition(symbolId);
    if (auto error = responsibility->notifyResolved(addresses))
        failTest("resolve returned " + formatError(std::move(error)));
    // Without a yield, on a machine with few cores, the first thread would run all the jobs.
    std::this_thread::yield();
    const std::string result = formatError(responsibility->notifyEmitted(job.groups));
    if (result != "ok" && result != "unsatisfied")
        failTest("emit returned " + result);
    return true;
}

void ConcurrentTest::runJobs() {
    for (size_t i = 0; i < jobs.size(); i++) {
        jobOrder.push_back(i);
        std::swap(jobOrder.back(), jobOrder[random.drawBelow(jobOrder.size())]);
    }
    std::atomic<size_t> startedThreadCount{0};
    std::vector<std::thread> threads(threadCount);
    for (std::thread &thread : threads)
        thread = std::thread([&] {
            startedThreadCount++;
            while (startedThreadCount < threadCount)
                std::this_thread::yield();
            while (runNextJob()) {
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

void ConcurrentTest::checkResults() {
    model.propagateStates();
    for (size_t symbolId = 1; symbolId < countsBySymbol.size(); symbolId++) {
        querySymbol(symbolId, false);
        const QueryCounts &queryCounts = countsBySymbol[symbolId];
        const State expectedState = model.symbols[symbolId].state;
        const std::string actualCounts = std::to_string(queryCounts.totalCount) + " queries, " +
                                         std::to_string(queryCounts.readyCount) + " ready, " +
                                         std::to_string(queryCounts.failedCount) + " failed";
        if ((expectedState == State::Ready ? queryCounts.readyCount : queryCounts.failedCount) !=
                queryCounts.totalCount ||
            queryCounts.readyCount + queryCounts.failedCount != queryCounts.totalCount)
            failTest(makeSymbolName(symbolId) + ": expected " + getStateName(expectedState) +
                     ", actual " + actualCounts);
        printLine(makeSymbolName(symbolId) + ": " + actualCounts);
        countEvent(std::string("symbols ") + getStateName(expectedState));
    }
    for (const auto &session : sessions)
        if (auto error = session->endSession())
            failTest("ending the session returned " + formatError(std::move(error)));
}

} // namespace

void runConcurrentTest(uint64_t seed) {
    ConcurrentTest test(seed);
    for (size_t i = 0; i < sessionCount; i++)
        test.generateSession();
    test.runJobs();
    test.checkResults();
}
