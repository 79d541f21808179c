/* Compares the graph with the reference model on random operations. */
#include "../support/check.h"
#include "../support/invariants.h"
#include "../support/operation_generator.h"
#include "../support/tracking_allocator.h"

#include <string.h>

static struct operation_generator generator;
static wg_changes last_changes; /* from the last emit or fail; empty if it returned an error */

static void check_graph(const struct model *model, const wg_graph *graph) {
    const char *violation = find_violated_invariant(graph);
    check_condition(!violation, violation, __FILE__, __LINE__);
    CHECK(are_states_correct(model, graph));
}

static void check_operation_result(wg_graph *graph, wg_status status, const wg_changes *changes) {
    CHECK(generator.is_operation_valid ? status == WG_OK
                                       : status == WG_STILL_PENDING || status == WG_DEFINED_TWICE);
    CHECK(are_changes_correct(&generator.model, changes));
    check_graph(&generator.model, graph);
}

/* If `*keys` occurs as a subarray of `changed_keys`, points `*keys` to that subarray. */
static void alias_changed_keys(const wg_key *changed_keys, size_t changed_count,
                               const wg_key **keys, size_t key_count) {
    for (size_t i = 0; key_count > 0 && i + key_count <= changed_count; i++)
        if (memcmp(changed_keys + i, *keys, key_count * sizeof **keys) == 0)
            *keys = changed_keys + i;
}

/* Generates an operation whose key lists point into `last_changes` where possible, to test input
 * that aliases the change buffer. */
static void generate_aliasing_operation(void) {
    generate_operation(&generator);
    for (wg_group *group = generator.groups;
         group < generator.groups + generator.operation.group_count; group++) {
        alias_changed_keys(last_changes.ready, last_changes.ready_count, &group->defs,
                           group->def_count);
        alias_changed_keys(last_changes.ready, last_changes.ready_count, &group->deps,
                           group->dep_count);
        alias_changed_keys(last_changes.failed, last_changes.failed_count, &group->defs,
                           group->def_count);
        alias_changed_keys(last_changes.failed, last_changes.failed_count, &group->deps,
                           group->dep_count);
    }
}

static wg_status apply_and_check_rollback(wg_graph *graph, wg_changes *changes) {
    const wg_status status = apply_current_operation(&generator, graph, changes);
    if (generator.operation.kind != MODEL_FORGET)
        last_changes = *changes;
    if (status == WG_NOMEM) {
        CHECK(generator.operation.kind != MODEL_FORGET && changes->ready_count == 0 &&
              changes->failed_count == 0);
        check_graph(&generator.previous_model, graph);
    }
    return status;
}

static wg_graph *create_graph_and_generator(struct allocation_tracker *tracker) {
    const wg_allocator allocator = make_tracking_allocator(tracker);
    init_generator(&generator, current_seed, WITH_ALL_FEATURES);
    last_changes = (wg_changes){};
    return wg_create(&allocator);
}

static void test_random_operations_match_model(void) {
    for (current_seed = 0; current_seed < get_seed_count(5000); current_seed++) {
        wg_graph *graph = create_graph_and_generator(&(struct allocation_tracker){});
        for (int operation_index = 0; operation_index < 1000; operation_index++) {
            wg_changes changes;
            generate_aliasing_operation();
            check_operation_result(graph, apply_and_check_rollback(graph, &changes), &changes);
        }
        wg_destroy(graph);
    }
}

/* Runs random operations with injected allocation failures, and retries each call that returns
 * WG_NOMEM. Returns whether any allocation failed. */
static bool run_with_allocation_failures(size_t first_failing_request, size_t extra_failure_count) {
    struct allocation_tracker tracker = {.first_failing_request = first_failing_request,
                                         .extra_failure_count = extra_failure_count};
    wg_graph *graph = create_graph_and_generator(&tracker);
    CHECK((graph == nullptr) == (first_failing_request == 1));
    for (int operation_index = 0; graph && operation_index < 250; operation_index++) {
        wg_changes changes;
        generate_aliasing_operation();
        size_t previous_failure_count = tracker.failure_count;
        wg_status status = apply_and_check_rollback(graph, &changes);
        while (status == WG_NOMEM) {
            CHECK(tracker.failure_count > previous_failure_count);
            previous_failure_count = tracker.failure_count;
            status = apply_and_check_rollback(graph, &changes);
        }
        if (tracker.failure_count > 0)
            check_operation_result(graph, status, &changes);
    }
    wg_destroy(graph);
    CHECK(tracker.live_bytes == 0);
    return tracker.failure_count > 0;
}

/* The graph can recover from a single failed allocation, so most seeds fail several consecutive
 * requests. */
static void test_graph_recovers_from_each_allocation_failure(void) {
    for (current_seed = 0; current_seed < get_seed_count(400); current_seed++) {
        size_t first_failing_request = 1;
        while (run_with_allocation_failures(first_failing_request, current_seed % 4 * 2))
            first_failing_request++;
        CHECK(first_failing_request > 2);
    }
}

/* Periodically lowers the memory limit to about the current usage. An operation that returns
 * WG_NOMEM is reverted in the model. */
static void test_random_operations_match_model_under_memory_limit(void) {
    size_t out_of_memory_count = 0;
    for (current_seed = 0; current_seed < get_seed_count(1000); current_seed++) {
        struct allocation_tracker tracker = {};
        wg_graph *graph = create_graph_and_generator(&tracker);
        for (uint64_t operation_index = 0; operation_index < 1000; operation_index++) {
            wg_changes changes;
            if (operation_index % 300 == current_seed % 50)
                tracker.limit_bytes = tracker.live_bytes + current_seed % 3 * 500;
            if (operation_index % 300 == 250)
                tracker.limit_bytes = 0;
            generate_aliasing_operation();
            const wg_status status = apply_and_check_rollback(graph, &changes);
            if (status == WG_NOMEM) {
                out_of_memory_count++;
                generator.model = generator.previous_model;
            } else {
                check_operation_result(graph, status, &changes);
            }
        }
        wg_destroy(graph);
        CHECK(tracker.live_bytes == 0);
    }
    CHECK(out_of_memory_count > 1000);
}

int main(void) {
    RUN(test_random_operations_match_model);
    RUN(test_graph_recovers_from_each_allocation_failure);
    RUN(test_random_operations_match_model_under_memory_limit);
}
