/* Builds a workload from the call graph in an XRay log. */
#include "workloads/formats/xray_log.h"

#include "support/key_table.h"

#include <stdlib.h>

struct function {
    uint32_t function_id;
    uint32_t frame_count; /* on the current thread's stack; detects an unmatched exit in O(1) */
    LIST(wg_key) callees; /* distinct, in order of first call */
    uint64_t first_ticks, first_sequence;
};

struct call_graph {
    struct key_table function_ids, calls; /* the key of a call is (caller index, callee id) */
    LIST(struct function) functions;      /* by index in `function_ids` */
    LIST(uint32_t) callee_of_call;        /* by index in `calls` */
    LIST(uint32_t) call_stack;
    uint64_t entry_count;
    uint64_t
        max_ticks; /* the thread's maximum so far; its counter can decrease on a CPU migration */
};

/* Returns the index of `function_id`, adding it if it is new. `first_sequence` stays 0 until the
 * function is entered. */
static uint32_t intern_function(struct call_graph *graph, uint32_t function_id) {
    const uint32_t function_index =
        key_table_intern(&graph->function_ids, (wg_key){0, function_id});
    if (function_index == graph->functions.count)
        LIST_ADD(graph->functions, (struct function){.function_id = function_id});
    return function_index;
}

/* Adds a call edge if it is new, and returns the callee's function index. */
static uint32_t record_call(struct call_graph *graph, uint32_t caller_index, uint32_t callee_id) {
    const uint32_t call_index = key_table_intern(&graph->calls, (wg_key){caller_index, callee_id});
    if (call_index == graph->callee_of_call.count) {
        LIST_ADD(graph->callee_of_call, intern_function(graph, callee_id));
        LIST_ADD(graph->functions.items[caller_index].callees, (wg_key){0, callee_id});
    }
    return graph->callee_of_call.items[call_index];
}

static void record_entry(struct call_graph *graph, uint32_t function_id, uint64_t ticks) {
    const uint32_t function_index =
        graph->call_stack.count > 0
            ? record_call(graph, graph->call_stack.items[graph->call_stack.count - 1], function_id)
            : intern_function(graph, function_id);
    struct function *function = &graph->functions.items[function_index];
    graph->entry_count++;
    if (ticks > graph->max_ticks)
        graph->max_ticks = ticks;
    if (!function->first_sequence || graph->max_ticks < function->first_ticks) {
        function->first_ticks = graph->max_ticks;
        function->first_sequence = graph->entry_count;
    }
    LIST_ADD(graph->call_stack, function_index);
    function->frame_count++;
}

static uint32_t pop_frame(struct call_graph *graph) {
    struct function *function =
        &graph->functions.items[graph->call_stack.items[--graph->call_stack.count]];
    function->frame_count--;
    return function->function_id;
}

/* Also pops the frames above the exiting function, which longjmp or an exception unwound. Ignores
 * an exit without a frame, whose entry record was overwritten in the ring buffer. */
static void record_exit(struct call_graph *graph, uint32_t function_id) {
    if (graph->call_stack.count == 0)
        return;
    const uint32_t top_index = graph->call_stack.items[graph->call_stack.count - 1];
    const uint32_t function_index = graph->functions.items[top_index].function_id == function_id
                                        ? top_index
                                        : intern_function(graph, function_id);
    if (graph->functions.items[function_index].frame_count > 0)
        while (pop_frame(graph) != function_id)
            continue;
}

static int compare_first_calls(const void *left, const void *right) {
    const struct function *a = left, *b = right;
    if (a->first_ticks != b->first_ticks)
        return a->first_ticks < b->first_ticks ? -1 : 1;
    if (a->first_sequence != b->first_sequence)
        return a->first_sequence < b->first_sequence ? -1 : 1;
    return 0;
}

struct workload build_first_call_workload(const struct xray_log *log) {
    struct call_graph graph = {0};
    for (size_t i = 0; i < log->block_count; i++) {
        if (xray_is_first_block_of_thread(log, i)) {
            graph.max_ticks = 0;
            while (graph.call_stack.count > 0)
                pop_frame(&graph);
        }
        struct xray_reader reader = {log, log->blocks[i].begin_offset,
                                     log->blocks[i].remaining_bytes, 0};
        for (struct xray_call call; xray_read_call(&reader, log->blocks[i].end_offset, &call);)
            if (call.is_entry)
                record_entry(&graph, call.function_id, reader.ticks);
            else
                record_exit(&graph, call.function_id);
    }

    struct workload workload = {0};
    if (graph.functions.items)
        qsort(graph.functions.items, graph.functions.count, sizeof(struct function),
              compare_first_calls);
    FOR_EACH (function, graph.functions) {
        if (!function->first_sequence)
            continue;
        begin_operation(&workload, OPERATION_EMIT, 0);
        begin_group(&workload);
        add_defs(&workload, &(wg_key){0, function->function_id}, 1);
        add_deps(&workload, function->callees.items, function->callees.count);
        free(function->callees.items);
    }
    key_table_free(&graph.function_ids);
    key_table_free(&graph.calls);
    free(graph.functions.items);
    free(graph.callee_of_call.items);
    free(graph.call_stack.items);
    return workload;
}
