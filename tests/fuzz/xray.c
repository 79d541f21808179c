/* Fuzzes the XRay decoder. A valid log must import as a valid workload with one generation per
 * operation, and an invalid log must have an error message. */
#include "../support/check.h"
#include "workloads/expected_results.h"
#include "workloads/formats/xray_log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct xray_log log;
    if (xray_log_open(&log, data, size)) {
        size_t call_count = 0;
        for (const struct xray_block *block = log.blocks; block < log.blocks + log.block_count;
             block++) {
            struct xray_reader reader = {&log, block->begin_offset, block->remaining_bytes, 0};
            while (xray_read_call(&reader, block->end_offset, &(struct xray_call){}))
                call_count++;
        }
        CHECK(call_count == log.function_record_count);
        struct workload workload = build_first_call_workload(&log);
        struct expected_results expected = compute_expected_results(&workload);
        CHECK(expected.invalid_key == NO_INDEX &&
              expected.generation_count == workload.operation_count);
        expected_results_free(&expected);
        workload_free(&workload);
    } else {
        CHECK(log.error[0] != '\0');
    }
    xray_log_close(&log);
    return 0;
}
