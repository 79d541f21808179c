/* Times the library's longest single calls on a large graph: pauses NODES
 * A JIT holds its session lock for the duration of each call. */
#include "support/clock.h"
#include "waitgraph.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static wg_graph *graph;

/* The value of each EMIT_ constant is its number of dependences. */
enum call_kind : unsigned { EMIT_NO_DEPS, EMIT_ONE_DEP, EMIT_TWO_DEPS, FAIL_NODE, FORGET_NODE };

static double time_call_ms(enum call_kind kind, uint64_t node, uint64_t first_dep,
                           uint64_t second_dep) {
    const wg_key key = {0, node}, deps[] = {{0, first_dep}, {0, second_dep}};
    wg_changes changes;
    wg_status status;
    const double start_ns = get_time_ns();
    if (kind == FAIL_NODE)
        status = wg_fail(graph, &key, 1, &changes);
    else if (kind == FORGET_NODE)
        status = wg_forget(graph, &key, 1);
    else
        status = wg_emit(graph, &(wg_group){&key, 1, deps, kind}, 1, &changes);
    if (status != WG_OK)
        exit(EXIT_FAILURE);
    return (get_time_ns() - start_ns) / 1e6;
}

static void print_duration(const char *description, double duration_ms) {
    printf("%8.3f ms  %s\n", duration_ms, description);
}

int main(int argc, char **argv) {
    const uint64_t node_count = argc == 2 ? strtoull(argv[1], nullptr, 10) : 0;
    if (node_count >= 2)
        graph = wg_create(nullptr);
    if (!graph) {
        fputs("usage: pauses NODES\n", stderr);
        return EXIT_FAILURE;
    }
    const uint64_t chain_end = node_count + 1;

    double max_growth_ms = 0;
    for (uint64_t node = 1; node <= node_count; node++) /* a chain, which stays pending */
        max_growth_ms = fmax(max_growth_ms, time_call_ms(EMIT_ONE_DEP, node, node + 1, 0));
    print_duration("an emit while the graph grows", max_growth_ms);
    print_duration("the first fail of an unknown key", time_call_ms(FAIL_NODE, 0, 0, 0));
    print_duration("the first fail of a pending key", time_call_ms(FAIL_NODE, 1, 0, 0));

    double max_sweep_ms = 0;
    for (uint64_t i = 0; i < 8 * node_count; i++) /* each emit makes a generation obsolete */
        max_sweep_ms = fmax(max_sweep_ms, time_call_ms(EMIT_NO_DEPS, 0, 0, 0));
    print_duration("an emit that collects garbage", max_sweep_ms);
    print_duration("an emit that closes a cycle which stays blocked",
                   time_call_ms(EMIT_TWO_DEPS, chain_end, 2, chain_end + 1));
    time_call_ms(EMIT_NO_DEPS, chain_end + 1, 0, 0);

    double max_forget_ms = 0;
    for (uint64_t node = 1; node <= node_count; node++)
        max_forget_ms = fmax(max_forget_ms, time_call_ms(FORGET_NODE, node, 0, 0));
    print_duration("a forget that releases memory", max_forget_ms);

    for (uint64_t node = 1; node <= node_count; node++) /* all depend on the same two nodes */
        time_call_ms(EMIT_TWO_DEPS, node, chain_end + 2, chain_end + 3);
    print_duration("an emit whose watchers all move to another node",
                   time_call_ms(EMIT_NO_DEPS, chain_end + 2, 0, 0));
    print_duration("an emit of that other node, which stays pending",
                   time_call_ms(EMIT_ONE_DEP, chain_end + 3, chain_end + 4, 0));
    wg_destroy(graph);
    return EXIT_SUCCESS;
}
