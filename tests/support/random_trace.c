/* Writes a trace of random operations that LLVM's graph supports. Usage: random_trace SEED */
#include "operation_generator.h"
#include "waitgraph_trace.h"

#include <stdlib.h>

constexpr int OPERATION_COUNT = 150;

int main(int argc, char **argv) {
    static struct operation_generator generator;
    wg_graph *graph = wg_create(nullptr);
    wg_status status = argc == 2 && graph ? wg_record_start(graph, stdout) : WG_NOMEM;
    init_generator(&generator, strtoull(argv[argc - 1], nullptr, 10), 0);
    for (int i = 0; i < OPERATION_COUNT && status == WG_OK; i++) {
        generate_operation(&generator);
        status = apply_current_operation(&generator, graph, &(wg_changes){});
    }
    if (status == WG_OK)
        status = wg_record_stop(graph);
    wg_destroy(graph);
    return status == WG_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
