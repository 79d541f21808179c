// The multithreaded mode of random_orc.
#ifndef TESTS_ORC_THREADS_H
#define TESTS_ORC_THREADS_H

#include <cstdint>

void runConcurrentTest(uint64_t seed);

#endif
