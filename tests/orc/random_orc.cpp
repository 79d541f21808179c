// random_orc: makes random calls to ORC's public API, and checks the results against a naive model.
//
// The log depends on the seeds alone, not on addresses or hash order, so the logs of two graphs
// can be compared byte for byte. Coverage counts go to stderr.
#include "harness.h"
#include "session.h"
#include "threads.h"

#include <cstdio>
#include <cstdlib>

#include <sys/wait.h>
#include <unistd.h>

namespace {

// Interleaves several sessions. One may end early, and its replacement may reuse its addresses.
class Scenario {
  public:
    Scenario(uint64_t seed, RemovalPolicy removalPolicy)
        : random(seed), removalPolicy(removalPolicy) {
        if (random.drawWithProbability(50))
            sharedPool = std::make_shared<orc::SymbolStringPool>();
        sessions.resize(1 + random.drawBelow(3));
        for (auto &session : sessions)
            replaceSession(session);
    }

    void runRandomActions() {
        for (size_t remainingCount = 40 + random.drawBelow(120); remainingCount > 0;
             remainingCount--) {
            auto &session = sessions[random.drawBelow(sessions.size())];
            session->runRandomAction();
            if (random.drawBelow(300) == 0) {
                session->endSession();
                replaceSession(session);
            }
        }
    }

    void finishSessions() {
        runRandomActions();
        for (const auto &session : sessions)
            session->endSession();
    }

    void setSeed(uint64_t seed) {
        random = Random(seed);
    }

    bool hasPendingSymbols() const {
        return llvm::any_of(
            sessions, [](const auto &session) { return session->countPendingSymbols() != 0; });
    }

  private:
    void replaceSession(std::unique_ptr<Session> &slot) {
        slot = nullptr;
        slot = std::make_unique<Session>("s" + std::to_string(createdSessionCount), random,
                                         removalPolicy, sharedPool);
        createdSessionCount++;
        countEvent("sessions");
    }

    Random random;
    RemovalPolicy removalPolicy;
    std::shared_ptr<orc::SymbolStringPool> sharedPool;
    std::vector<std::unique_ptr<Session>> sessions;
    size_t createdSessionCount = 0;
};

void flushLog() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
        failTest("cannot write the log");
}

template <RemovalPolicy removalPolicy> void runSessions(uint64_t seed) {
    Scenario scenario(seed, removalPolicy);
    scenario.runRandomActions();
    scenario.finishSessions();
}

void runForks(uint64_t seed) {
    Scenario scenario(seed, RemovalPolicy::SafeInLlvm);
    scenario.runRandomActions();
    countEvent("forks");
    countEvent("forks with pending symbols", scenario.hasPendingSymbols());
    flushLog();
    const pid_t childPid = fork();
    if (childPid == 0) {
        printLine("child");
        // A different action sequence in the child exposes any state shared with the parent.
        scenario.setSeed(~seed);
        scenario.finishSessions();
        flushLog();
        std::_Exit(0);
    }
    int waitStatus = 0;
    if (childPid < 0 || waitpid(childPid, &waitStatus, 0) != childPid || waitStatus != 0)
        failTest("the child did not finish; wait status " + std::to_string(waitStatus));
    printLine("parent");
    scenario.finishSessions();
}

const struct Mode {
    const char *name;
    void (*runSeed)(uint64_t seed);
    const char *summary;
} modes[] = {
    {"plain", runSessions<RemovalPolicy::SafeInLlvm>, "interleaved sessions on one thread"},
    {"threads", runConcurrentTest, "many threads emit and fail at once"},
    {"forks", runForks, "child and parent each finish the pending work"},
    {"removals", runSessions<RemovalPolicy::All>,
     "plain, with the removals that LLVM's graph mishandles"},
};

int printUsage() {
    std::fputs("usage: random_orc MODE FIRST_SEED COUNT\n", stderr);
    for (const Mode &mode : modes)
        std::fprintf(stderr, "  %-9s %s\n", mode.name, mode.summary);
    return 2;
}

} // namespace

int main(int argc, char **argv) {
    uint64_t firstSeed = 0;
    uint64_t seedCount = 0;
    if (argc != 4 || llvm::StringRef(argv[2]).getAsInteger(10, firstSeed) ||
        llvm::StringRef(argv[3]).getAsInteger(10, seedCount))
        return printUsage();
    const Mode *mode = llvm::find_if(
        modes, [&](const Mode &candidate) { return llvm::StringRef(argv[1]) == candidate.name; });
    if (mode == std::end(modes))
        return printUsage();
    for (uint64_t i = 0; i < seedCount; i++) {
        beginSeed(firstSeed + i);
        mode->runSeed(firstSeed + i);
        flushLog();
    }
    printCoverageCounts();
    return 0;
}
