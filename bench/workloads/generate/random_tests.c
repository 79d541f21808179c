/* Generates random tests, either operation by operation or from a random recipe. */
#include "workloads/generate/random_tests.h"

#include "support/random.h"
#include "workloads/expected_results.h"
#include "workloads/generate/recipe.h"

#include <stdlib.h>

struct test_generator {
    struct workload workload;
    struct allowed_operations allowed_operations;
    uint64_t random_state;
    uint32_t name_count, container_count;
    wg_state *states; /* by name; a name emitted since the last update_states is WG_PENDING */
};

static uint32_t draw_integer(struct test_generator *generator, uint32_t upper_bound) {
    return generate_random_below(&generator->random_state, upper_bound);
}

static bool draw_boolean(struct test_generator *generator, uint32_t true_percent) {
    return draw_integer(generator, 100) < true_percent;
}

static uint32_t draw_name(struct test_generator *generator) {
    return draw_integer(generator, generator->name_count);
}

/* All containers use the same element values, as libraries can have equal symbol names. */
static wg_key make_key(const struct test_generator *generator, uint32_t name_index) {
    return (wg_key){name_index % generator->container_count,
                    name_index / generator->container_count};
}

static void add_def(struct test_generator *generator, uint32_t name_index) {
    const wg_key key = make_key(generator, name_index);
    add_defs(&generator->workload, &key, 1);
}

static void add_dep(struct test_generator *generator, uint32_t name_index) {
    const wg_key key = make_key(generator, name_index);
    add_deps(&generator->workload, &key, 1);
}

/* Uses compute_expected_results, so that the generator needs no second model of the graph. */
static void update_states(struct test_generator *generator) {
    struct expected_results expected = compute_expected_results(&generator->workload);
    for (uint32_t i = 0; i < generator->name_count; i++)
        generator->states[i] = WG_OPEN;
    for (size_t i = 0; i < expected.names.count; i++) {
        const wg_key key = expected.names.keys[i];
        generator->states[key.element * generator->container_count + key.container] =
            get_expected_state(&generator->workload, &expected, expected.generation_of_name[i],
                               NO_INDEX - 1);
    }
    expected_results_free(&expected);
}

static void mark_last_operation_rejected(struct workload *workload) {
    workload->operations[workload->operation_count - 1].expects_rejection = true;
}

static void add_fail_or_forget(struct test_generator *generator, enum operation_kind kind,
                               uint32_t max_name_count) {
    const bool can_be_invalid = kind == OPERATION_FORGET &&
                                generator->allowed_operations.has_invalid_calls &&
                                draw_boolean(generator, 10);
    const bool can_fail_pending =
        kind == OPERATION_FAIL && generator->allowed_operations.can_fail_pending;
    begin_operation(&generator->workload, kind, 0);
    begin_group(&generator->workload);
    for (uint32_t i = 0; i < max_name_count; i++) {
        const uint32_t name_index = draw_name(generator);
        const bool is_pending = generator->states[name_index] == WG_PENDING;
        if (is_pending && can_be_invalid)
            mark_last_operation_rejected(&generator->workload);
        if (!is_pending || can_be_invalid || can_fail_pending)
            add_def(generator, name_index);
    }
}

/* Prefers an open name. Skips a pending name, unless `can_be_invalid`. */
static void add_random_def(struct test_generator *generator, bool can_be_invalid) {
    uint32_t name_index = draw_name(generator);
    for (int i = 0; i < 2 && generator->states[name_index] != WG_OPEN; i++)
        name_index = draw_name(generator);
    if (generator->states[name_index] == WG_PENDING) {
        if (!can_be_invalid)
            return;
        mark_last_operation_rejected(&generator->workload);
    }
    generator->states[name_index] = WG_PENDING;
    add_def(generator, name_index);
}

static void add_random_emit(struct test_generator *generator) {
    const bool can_be_invalid =
        generator->allowed_operations.has_invalid_calls && draw_boolean(generator, 4);
    begin_operation(&generator->workload, OPERATION_EMIT, 0);
    const uint32_t group_count = draw_boolean(generator, 65) ? 1 : draw_integer(generator, 5);
    for (uint32_t i = 0; i < group_count; i++) {
        begin_group(&generator->workload);
        const uint32_t def_count = draw_boolean(generator, 75) ? 1 : draw_integer(generator, 4);
        for (uint32_t j = 0; j < def_count; j++)
            add_random_def(generator, can_be_invalid);
        const uint32_t dep_count = draw_integer(generator, 4);
        for (uint32_t j = 0; j < dep_count; j++)
            add_dep(generator, draw_name(generator));
    }
}

struct workload generate_tiny_test(uint64_t seed, struct allowed_operations allowed_operations) {
    struct test_generator generator = {.allowed_operations = allowed_operations,
                                       .random_state = mix_bits(seed)};
    generator.name_count = 2 + draw_integer(&generator, 13);
    generator.container_count = 1 + draw_integer(&generator, 3);
    generator.states = allocate_array(generator.name_count, sizeof *generator.states);
    const uint32_t fail_percent = 8 * draw_integer(&generator, 3);
    const uint32_t forget_percent =
        allowed_operations.can_forget ? 15 * draw_integer(&generator, 3) : 0;
    const uint32_t operation_count = 3 + draw_integer(&generator, 24);
    for (uint32_t i = 0; i < operation_count; i++) {
        if (draw_boolean(&generator, fail_percent))
            add_fail_or_forget(&generator, OPERATION_FAIL, draw_integer(&generator, 3));
        else if (draw_boolean(&generator, forget_percent))
            add_fail_or_forget(&generator, OPERATION_FORGET,
                               draw_integer(&generator, generator.name_count + 1));
        else
            add_random_emit(&generator);
        update_states(&generator);
    }
    free(generator.states);
    return generator.workload;
}

struct workload generate_scaled_test(uint64_t seed, unsigned halving_count) {
    uint64_t random_state = mix_bits(seed);
    const struct recipe recipe = generate_random_recipe(&random_state);
    const uint32_t size_range = seed % 4 == 0 ? 1000 : 200;
    const uint32_t size = (20 + generate_random_below(&random_state, size_range)) >> halving_count;
    return generate_from_recipe(&recipe, size > 0 ? size : 1, seed);
}

struct workload generate_large_test(uint64_t seed) {
    return generate_scaled_test(seed, 0);
}
