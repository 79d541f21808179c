/* Compares the expected results, against which every benchmark is verified, with the reference
 * model. */
#include "workloads/expected_results.h"

#include "../support/check.h"
#include "../support/operation_generator.h"
#include "workloads/generate/random_tests.h"

constexpr uint32_t OPERATION_COUNT = 200;

static struct operation_generator generator;

static void append_current_operation(struct workload *workload) {
    static const enum operation_kind operation_kinds[] = {[MODEL_EMIT] = OPERATION_EMIT,
                                                          [MODEL_FAIL] = OPERATION_FAIL,
                                                          [MODEL_FORGET] = OPERATION_FORGET};
    begin_operation(workload, operation_kinds[generator.operation.kind], 0);
    for (int i = 0; i < generator.operation.group_count; i++) {
        begin_group(workload);
        add_defs(workload, generator.groups[i].defs, generator.groups[i].def_count);
        add_deps(workload, generator.groups[i].deps, generator.groups[i].dep_count);
    }
}

static bool are_expected_changes_correct(const struct expected_results *expected,
                                         uint32_t operation_index) {
    wg_key ready_keys[2 * MODEL_MAX_NODES], failed_keys[2 * MODEL_MAX_NODES];
    wg_changes changes = {ready_keys, 0, failed_keys, 0};
    for (const struct generation *generation = expected->generations;
         generation < expected->generations + expected->generation_count; generation++) {
        if (generation->settling_operation != operation_index)
            continue;
        const wg_key key = expected->names.keys[generation->name_index];
        if (generation->is_failed)
            failed_keys[changes.failed_count++] = key;
        else
            ready_keys[changes.ready_count++] = key;
    }
    return are_changes_correct(&generator.model, &changes);
}

static bool is_current_operation_pending_fail(void) {
    if (generator.operation.kind != MODEL_FAIL)
        return false;
    const struct model_group *group = &generator.operation.groups[0];
    for (int i = 0; i < group->def_count; i++)
        if (generator.previous_model.nodes[group->defs[i]].state == WG_PENDING)
            return true;
    return false;
}

static void test_expected_results_match_model(void) {
    for (current_seed = 0; current_seed < get_seed_count(1000); current_seed++) {
        struct workload workload = {};
        bool has_pending_fail = false;
        init_generator(&generator, current_seed, WITH_PENDING_FAILS | WITH_FORGETS);
        for (uint32_t operation_index = 0; operation_index < OPERATION_COUNT; operation_index++) {
            generate_operation(&generator);
            append_current_operation(&workload);
            if (is_current_operation_pending_fail())
                has_pending_fail = true;
        }
        struct expected_results expected = compute_expected_results(&workload);
        CHECK(expected.invalid_key == NO_INDEX && expected.has_pending_fail == has_pending_fail);
        init_generator(&generator, current_seed, WITH_PENDING_FAILS | WITH_FORGETS);
        for (uint32_t operation_index = 0; operation_index < OPERATION_COUNT; operation_index++) {
            generate_operation(&generator);
            CHECK(are_expected_changes_correct(&expected, operation_index));
        }
        expected_results_free(&expected);
        workload_free(&workload);
    }
}

static void test_first_invalid_operation_is_reported(void) {
    size_t invalid_workload_count = 0;
    for (current_seed = 0; current_seed < 300; current_seed++) {
        struct workload workload = {};
        uint32_t first_invalid_index = NO_INDEX;
        init_generator(&generator, current_seed, WITH_ALL_FEATURES);
        for (uint32_t operation_index = 0; operation_index < OPERATION_COUNT; operation_index++) {
            generate_operation(&generator);
            append_current_operation(&workload);
            if (first_invalid_index == NO_INDEX && !generator.is_operation_valid)
                first_invalid_index = operation_index;
        }
        struct expected_results expected = compute_expected_results(&workload);
        CHECK(first_invalid_index ==
              (expected.invalid_key == NO_INDEX ? NO_INDEX : expected.invalid_operation));
        if (first_invalid_index != NO_INDEX)
            invalid_workload_count++;
        expected_results_free(&expected);
        workload_free(&workload);
    }
    CHECK(invalid_workload_count > 100);
}

/* `wgbench check` requires a graph to reject exactly the operations with `expects_rejection`. */
static void test_random_tests_mark_invalid_operations(void) {
    size_t total_rejection_count = 0;
    for (current_seed = 0; current_seed < 3000; current_seed++) {
        struct workload workload =
            generate_tiny_test(current_seed, (struct allowed_operations){true, true, true});
        const size_t rejection_count = count_rejections(&workload);
        for (size_t i = 0; i < workload.operation_count; i++)
            workload.operations[i].expects_rejection = false;
        struct expected_results expected = mark_rejected_operations(&workload, SIZE_MAX);
        CHECK(count_rejections(&workload) == rejection_count);
        total_rejection_count += rejection_count;
        expected_results_free(&expected);
        workload_free(&workload);
        workload =
            generate_tiny_test(current_seed, (struct allowed_operations){false, false, false});
        expected = compute_expected_results(&workload);
        CHECK(expected.invalid_key == NO_INDEX && !expected.has_pending_fail &&
              !expected.has_forget && count_rejections(&workload) == 0);
        expected_results_free(&expected);
        workload_free(&workload);
    }
    CHECK(total_rejection_count > 300);
}

int main(void) {
    RUN(test_expected_results_match_model);
    RUN(test_random_tests_mark_invalid_operations);
    RUN(test_first_invalid_operation_is_reported);
}
