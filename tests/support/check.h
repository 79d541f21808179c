/* Assertions and seeds for unit tests. A test is a function; its program prints "ok NAME" after
 * each test, and aborts at the first failed check. */
#ifndef CHECK_H
#define CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Set by tests that loop over seeds, so that a failure can be reproduced. */
static uint64_t current_seed;

static inline void check_condition(bool is_true, const char *condition, const char *file,
                                   int line) {
    if (is_true)
        return;
    fprintf(stderr, "%s:%d: check failed: %s (seed %llu)\n", file, line, condition,
            (unsigned long long)current_seed);
    abort();
}

/* `make test LONG=1` uses larger sizes, and ten times as many seeds. */
static inline bool is_long_run(void) {
    const char *value = getenv("LONG");
    return value && *value;
}

static inline uint64_t get_seed_count(uint64_t long_run_count) {
    return is_long_run() ? long_run_count : long_run_count / 10;
}

#define CHECK(condition) check_condition(condition, #condition, __FILE__, __LINE__)
#define RUN(test) (test(), puts("ok " #test), fflush(stdout))

#endif
