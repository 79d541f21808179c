/* Prints the throughput of wg_read in MB/s, as the best of five runs: read-speed TRACE */
#include "support/clock.h"
#include "waitgraph_trace.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    double max_mb_per_s = 0;
    for (int run_index = 0; run_index < 5; run_index++) {
        const double start_ns = get_time_ns();
        FILE *file = argc == 2 ? fopen(argv[1], "rb") : nullptr;
        wg_reader *reader = file ? wg_reader_create(file, false, nullptr) : nullptr;
        wg_status status = reader ? WG_OK : WG_IO;
        for (wg_operation operation = {.kind = WG_EMIT}; !status && operation.kind != WG_END;)
            status = wg_read(reader, &operation);
        if (status == WG_OK) {
            const double mb_per_s = (double)ftell(file) * 1e3 / (get_time_ns() - start_ns);
            if (mb_per_s > max_mb_per_s)
                max_mb_per_s = mb_per_s;
        }
        wg_reader_destroy(reader);
        if (file)
            fclose(file);
    }
    printf("%.0f\n", max_mb_per_s);
    return max_mb_per_s == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
