/* Writes a small trace as a unit test that asserts the expected results. */
#ifndef UNIT_TEST_H
#define UNIT_TEST_H

#include "workloads/expected_results.h"

/* A trace with more groups is too large to write as a test. */
constexpr int MAX_TEST_GROUPS = 2000;

/* Writes a complete C11 program that uses waitgraph.h. */
void write_c_test(FILE *file, const struct workload *workload,
                  const struct expected_results *expected);

/* Writes a TEST_F for the fixture in LLVM's WaitingOnGraphTest.cpp. Defined in llvm_test.c. */
void write_llvm_test(FILE *file, const struct workload *workload,
                     const struct expected_results *expected);

/* Whether LLVM's graph can run `workload`: no operation fails a pending node or must be rejected.
 * Defined in llvm_test.c. */
bool is_supported_by_llvm(const struct workload *workload, const struct expected_results *expected);

#endif
