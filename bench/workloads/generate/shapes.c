/* Defines the built-in shapes and their generators. */
#include "workloads/generate/shapes.h"

#include "support/random.h"
#include "workloads/generate/recipe.h"

#include <stdlib.h>

struct generator {
    struct workload workload;
    uint32_t size;
    uint64_t random_state;
    uint32_t *shuffled_nodes; /* a random permutation of the node indexes */
};

static constexpr uint32_t RANDOM_DEP_COUNT = 4;
static constexpr uint32_t MAX_LOCAL_DISTANCE = 32;

static uint32_t get_minimum(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static void add_def(struct generator *generator, uint32_t node) {
    add_defs(&generator->workload, &(wg_key){0, node}, 1);
}

static void add_dep(struct generator *generator, uint32_t node) {
    add_deps(&generator->workload, &(wg_key){0, node}, 1);
}

static void add_group(struct generator *generator, uint32_t node) {
    begin_group(&generator->workload);
    add_def(generator, node);
}

static void add_operation(struct generator *generator, enum operation_kind kind) {
    begin_operation(&generator->workload, kind, 0);
}

static void add_emit(struct generator *generator, uint32_t node) {
    add_operation(generator, OPERATION_EMIT);
    add_group(generator, node);
}

static void add_emit_range(struct generator *generator, uint32_t first_node, uint32_t end_node) {
    for (uint32_t node = first_node; node < end_node; node++)
        add_emit(generator, node);
}

/* Returns false without adding `key` if the current group already depends on it. A trace stores no
 * duplicates, so they would make a workload differ from its trace. */
static bool add_unique_dep(struct generator *generator, wg_key key) {
    struct workload *workload = &generator->workload;
    const struct group *last_group = &workload->groups[workload->group_count - 1];
    for (size_t i = get_deps_begin(last_group); i < workload->key_count; i++)
        if (workload->keys[i].element == key.element)
            return false;
    add_deps(workload, &key, 1);
    return true;
}

/* Adds up to `max_dep_count` distinct random dependences from [first_node, end_node). */
static void add_random_deps(struct generator *generator, uint32_t max_dep_count,
                            uint32_t first_node, uint32_t end_node) {
    const uint32_t range_size = end_node - first_node;
    uint32_t remaining_count = get_minimum(max_dep_count, range_size);
    while (remaining_count > 0) {
        const uint32_t node =
            first_node + generate_random_below(&generator->random_state, range_size);
        if (add_unique_dep(generator, (wg_key){0, node}))
            remaining_count--;
    }
}

/* Adds up to RANDOM_DEP_COUNT dependences from [first_node, node), at most MAX_LOCAL_DISTANCE below
 * `node`. */
static void add_local_deps(struct generator *generator, uint32_t node, uint32_t first_node) {
    const uint32_t dep_count =
        1 + generate_random_below(&generator->random_state, RANDOM_DEP_COUNT);
    const uint32_t max_distance = get_minimum(MAX_LOCAL_DISTANCE, node - first_node);
    add_random_deps(generator, dep_count, node - max_distance, node);
}

static void generate_independent(struct generator *generator) {
    add_emit_range(generator, 0, generator->size);
}

static void generate_in_order(struct generator *generator) {
    for (uint32_t node = 0; node < generator->size; node++) {
        add_emit(generator, node);
        add_random_deps(generator, RANDOM_DEP_COUNT, 0, node);
    }
}

static void generate_chain(struct generator *generator) {
    for (uint32_t node = 0; node < generator->size; node++) {
        add_emit(generator, node);
        if (node + 1 < generator->size)
            add_dep(generator, node + 1);
    }
}

static void generate_chain_batch(struct generator *generator) {
    add_operation(generator, OPERATION_EMIT);
    for (uint32_t i = 0; i < generator->size; i++) {
        add_group(generator, generator->shuffled_nodes[i]);
        if (generator->shuffled_nodes[i] + 1 < generator->size)
            add_dep(generator, generator->shuffled_nodes[i] + 1);
    }
}

static void generate_sections(struct generator *generator) {
    const uint32_t external_count = generator->size / 50;
    if (external_count > 0)
        add_emit(generator, 0);
    for (uint32_t node = 1; node < external_count; node++)
        add_def(generator, node);
    add_operation(generator, OPERATION_EMIT);
    for (uint32_t node = external_count; node < generator->size; node++) {
        add_group(generator, node);
        add_local_deps(generator, node, external_count);
        if (generate_random_below(&generator->random_state, 4) == 0)
            add_random_deps(generator, 1, 0, external_count);
    }
}

static void generate_layers(struct generator *generator) {
    constexpr uint32_t LAYER_WIDTH = 8;
    constexpr uint32_t DEPS_PER_NODE = 3;
    for (uint32_t i = 0; i < generator->size; i++) {
        const uint32_t next_layer_start = get_minimum(
            (generator->shuffled_nodes[i] / LAYER_WIDTH + 1) * LAYER_WIDTH, generator->size);
        add_emit(generator, generator->shuffled_nodes[i]);
        add_random_deps(generator, DEPS_PER_NODE, next_layer_start,
                        get_minimum(next_layer_start + LAYER_WIDTH, generator->size));
    }
}

/* Node i depends on node i - 1 and on the open guard `chain_length + i`. Node i - 1 is listed
 * first, so that it is the dependence that the library watches. */
static void add_guarded_chain(struct generator *generator, uint32_t chain_length) {
    for (uint32_t node = 0; node < chain_length; node++) {
        add_emit(generator, node);
        if (node > 0)
            add_dep(generator, node - 1);
        add_dep(generator, chain_length + node);
    }
}

static void generate_ladder(struct generator *generator) {
    add_guarded_chain(generator, generator->size / 2);
    add_emit_range(generator, generator->size / 2, generator->size);
}

static void generate_backlog(struct generator *generator) {
    for (uint32_t node = 0; node < generator->size / 2; node++) {
        add_emit(generator, node);
        add_dep(generator, generator->size / 2 + node);
    }
    add_emit_range(generator, generator->size / 2, generator->size);
}

static void generate_fan_in(struct generator *generator) {
    add_emit(generator, 0);
    for (uint32_t node = 1; node < generator->size; node++)
        add_dep(generator, node);
    add_emit_range(generator, 1, generator->size);
}

static void generate_fan_out(struct generator *generator) {
    for (uint32_t node = 1; node < generator->size; node++) {
        add_emit(generator, node);
        add_dep(generator, 0);
    }
    add_emit(generator, 0);
}

static void generate_ring(struct generator *generator) {
    for (uint32_t i = 0; i < generator->size; i++) {
        add_emit(generator, generator->shuffled_nodes[i]);
        add_dep(generator, (generator->shuffled_nodes[i] + 1) % generator->size);
    }
}

static void generate_random_dag(struct generator *generator) {
    for (uint32_t i = 0; i < generator->size; i++) {
        add_emit(generator, generator->shuffled_nodes[i]);
        add_random_deps(generator, RANDOM_DEP_COUNT, 0, generator->shuffled_nodes[i]);
    }
}

static void generate_random_cyclic(struct generator *generator) {
    for (uint32_t i = 0; i < generator->size; i++) {
        add_emit(generator, generator->shuffled_nodes[i]);
        add_random_deps(generator, RANDOM_DEP_COUNT, 0, generator->size);
    }
}

/* Returns a random x below `upper_bound`, with a probability roughly proportional to 1/x. */
static uint32_t draw_power_law_integer(struct generator *generator, uint32_t upper_bound) {
    uint32_t bit_count = 0;
    while (upper_bound >> bit_count)
        bit_count++;
    const uint32_t exponent = generate_random_below(&generator->random_state, bit_count + 1);
    return generate_random_below(&generator->random_state,
                                 get_minimum(upper_bound, 1U << exponent));
}

/* Models a JIT, which emits a requested module and then, depth first, the modules that it depends
 * on. A module is a range of nodes, and is identified by its first node. */
static void generate_modules(struct generator *generator) {
    constexpr uint32_t CONTAINER_COUNT = 6;
    constexpr uint32_t MAX_MODULE_SIZE = 64;
    constexpr uint32_t MAX_DEP_COUNT = 24;
    uint32_t *module_of_node = allocate_array(generator->size, sizeof *module_of_node);
    for (uint32_t node = 0; node < generator->size;) {
        const uint32_t first_node = node;
        const uint32_t end_node = get_minimum(
            node + 1 + draw_power_law_integer(generator, MAX_MODULE_SIZE), generator->size);
        while (node < end_node)
            module_of_node[node++] = first_node;
    }
    bool *is_requested = allocate_array(generator->size, sizeof *is_requested);
    uint32_t *module_stack = allocate_array(generator->size, sizeof *module_stack);
    for (uint32_t next_node = 0, stack_size = 0; next_node < generator->size || stack_size > 0;) {
        uint32_t module;
        if (stack_size > 0) {
            module = module_stack[--stack_size];
        } else {
            module = module_of_node[next_node++];
            if (is_requested[module])
                continue;
        }
        is_requested[module] = true;
        add_operation(generator, OPERATION_EMIT);
        begin_group(&generator->workload);
        for (uint32_t node = module; node < generator->size && module_of_node[node] == module;
             node++)
            add_defs(&generator->workload, &(wg_key){module % CONTAINER_COUNT, node}, 1);
        const uint32_t dep_count =
            1 + generate_random_below(&generator->random_state, MAX_DEP_COUNT);
        for (uint32_t i = 0; i < dep_count; i++) {
            const uint32_t dep_node =
                generator->shuffled_nodes[draw_power_law_integer(generator, generator->size)];
            const uint32_t dep_module = module_of_node[dep_node];
            add_unique_dep(generator, (wg_key){dep_module % CONTAINER_COUNT, dep_node});
            if (!is_requested[dep_module])
                module_stack[stack_size++] = dep_module;
            is_requested[dep_module] = true;
        }
    }
    free(module_stack);
    free(is_requested);
    free(module_of_node);
}

/* Dependences stay within blocks of BLOCK_SIZE nodes; otherwise the first failure would propagate
 * to nearly every node. */
static void generate_failures(struct generator *generator) {
    constexpr uint32_t BLOCK_SIZE = 100;
    for (uint32_t i = 0; i < generator->size; i++) {
        const uint32_t node = generator->shuffled_nodes[i];
        const bool is_fail = i % 100 == 50;
        add_operation(generator, is_fail ? OPERATION_FAIL : OPERATION_EMIT);
        add_group(generator, node);
        if (!is_fail)
            add_local_deps(generator, node, node - node % BLOCK_SIZE);
    }
}

/* No name is reused, so the expected results do not depend on the forgets. */
static void generate_churn(struct generator *generator) {
    const uint32_t window_size = get_minimum(1000, generator->size / 10 + 1);
    for (uint32_t first_node = 0; first_node < generator->size; first_node += window_size) {
        const uint32_t end_node = get_minimum(first_node + window_size, generator->size);
        for (uint32_t node = first_node; node < end_node; node++) {
            add_emit(generator, node);
            add_random_deps(generator, 2, node + 1, end_node);
        }
        add_operation(generator, OPERATION_FORGET);
        add_group(generator, first_node);
        for (uint32_t node = first_node + 1; node < end_node; node++)
            add_def(generator, node);
    }
}

/* Each iteration queries the root of a deep tree in the library's forest, and then removes that
 * root by emitting a guard. `query_node` has a dependent, so its emit cannot skip the query. */
static void generate_peel(struct generator *generator) {
    const uint32_t chain_length = generator->size / 4;
    add_guarded_chain(generator, chain_length);
    for (uint32_t i = 0; i < chain_length; i++) {
        const uint32_t dependent_node = 2 * (chain_length + i), query_node = dependent_node + 1;
        add_emit(generator, dependent_node);
        add_dep(generator, query_node);
        add_emit(generator, query_node);
        add_dep(generator, chain_length - 1);
        add_emit(generator, chain_length + i);
    }
    add_emit_range(generator, 4 * chain_length, generator->size);
}

/* Every node of the chain must stay pending until `last_node` is emitted, so a traversal that stops
 * early gives a wrong result. */
static void generate_open_batch(struct generator *generator) {
    const uint32_t last_node = generator->size - 1;
    if (last_node > 0)
        add_operation(generator, OPERATION_EMIT);
    for (uint32_t i = 0; i < generator->size; i++) {
        if (generator->shuffled_nodes[i] == last_node)
            continue;
        add_group(generator, generator->shuffled_nodes[i]);
        add_dep(generator, generator->shuffled_nodes[i] + 1);
    }
    add_emit(generator, last_node);
}

/* Emits size / 10 + 1 names in repeated rounds. Even names are forgotten after each round, so their
 * dependents are pending again in the next; odd names are emitted again while they are ready. */
static void generate_reuse(struct generator *generator) {
    const uint32_t name_count = generator->size / 10 + 1;
    for (uint32_t remaining_count = generator->size; remaining_count > 0;) {
        const uint32_t round_size = get_minimum(name_count, remaining_count);
        remaining_count -= round_size;
        for (uint32_t node = 0; node < round_size; node++) {
            add_emit(generator, node);
            add_random_deps(generator, 2, node + 1,
                            get_minimum(node + MAX_LOCAL_DISTANCE, round_size));
        }
        add_operation(generator, OPERATION_FORGET);
        add_group(generator, 0);
        for (uint32_t node = 2; node < round_size; node += 2)
            add_def(generator, node);
    }
}

/* Generates one emit in which every group depends on the same open nodes, and on
 * `private_dep_count` open nodes that no other group uses. Then emits each shared node in the order
 * listed, and then each private one. */
static void generate_shared_deps(struct generator *generator, uint32_t private_dep_count) {
    constexpr uint32_t MAX_SHARED_COUNT = 200;
    /* Above LARGE_SIZE the shared list is shorter, so that the workload fits in memory. */
    constexpr uint32_t LARGE_SIZE = 10000;
    constexpr uint32_t LARGE_SIZE_SHARED_COUNT = 16;
    uint32_t shared_count = LARGE_SIZE_SHARED_COUNT;
    if (generator->size <= LARGE_SIZE)
        shared_count = get_minimum(generator->size / 11, MAX_SHARED_COUNT);
    const uint32_t dependent_count =
        (generator->size - shared_count + private_dep_count) / (1 + private_dep_count);
    uint32_t next_private_node = shared_count + dependent_count;
    add_operation(generator, OPERATION_EMIT);
    for (uint32_t i = 0; i < dependent_count; i++) {
        add_group(generator, shared_count + i);
        for (uint32_t node = 0; node < shared_count; node++)
            add_dep(generator, node);
        const uint32_t end_node =
            get_minimum(next_private_node + private_dep_count, generator->size);
        while (next_private_node < end_node)
            add_dep(generator, next_private_node++);
    }
    add_emit_range(generator, 0, shared_count);
    add_emit_range(generator, shared_count + dependent_count, generator->size);
}

static void generate_shared(struct generator *generator) {
    generate_shared_deps(generator, 0);
}

static void generate_shared_plus(struct generator *generator) {
    generate_shared_deps(generator, 3);
}

const struct shape shapes[] = {
    {"independent", generate_independent, .summary = "no dependences: the fixed cost of an emit"},
    {"in-order", generate_in_order, .summary = "4 random dependences, all ready"},
    {"chain", generate_chain, .summary = "each waits for the next; the last releases all"},
    {"chain-batch", generate_chain_batch, .summary = "a chain in one emit, shuffled"},
    {"sections", generate_sections,
     .summary = "one emit; nearby dependences and some ready externals"},
    {"layers", generate_layers, .summary = "a deep layered DAG, shuffled"},
    {"ladder", generate_ladder,
     .summary = "a chain with an open dependence for each node, released one at a time"},
    {"backlog", generate_backlog,
     .summary = "half wait on a guard each; the guards are emitted one at a time"},
    {"fan-in", generate_fan_in, .summary = "one waits on all"},
    {"fan-out", generate_fan_out, .summary = "all wait on one"},
    {"ring", generate_ring, .summary = "one cycle, shuffled"},
    {"random-dag", generate_random_dag, .summary = "4 random dependences without cycles, shuffled"},
    {"random-cyclic", generate_random_cyclic, .summary = "4 random dependences, shuffled"},
    {"modules", generate_modules,
     .summary = "skewed groups, power-law dependences, depth-first order"},
    {"failures", generate_failures, .summary = "local dependences, shuffled; 1% fail"},
    {"churn", generate_churn, .summary = "windows of nodes are emitted, resolved and forgotten"},
    {"peel", generate_peel,
     .summary = "a ladder's root is released repeatedly while emits depend on its far end"},
    {"open-batch", generate_open_batch, .summary = "a chain in one emit that ends on an open node"},
    {"reuse", generate_reuse, .summary = "the same names are emitted, forgotten and emitted again"},
    {"shared", generate_shared,
     .summary = "one emit; all list the same open nodes, which are emitted one at a time"},
    {"shared-plus", generate_shared_plus,
     .summary = "like shared, with 3 more open nodes for each group"},
    {"libraries", nullptr, "one emit; each waits on the same name in another library",
     "loose:paired:one-emit:released+loose:one-group:own-libraries:same-names:released"},
    {"unloading", nullptr, "rounds of a backlog that fails and is forgotten",
     "loose:own-guards:many-rounds:failed:forgotten"},
};
const size_t shape_count = COUNT_OF(shapes);

/* Caches shapes by canonical text, so equivalent spellings of a recipe return the same pointer. */
static const struct shape *intern_recipe_shape(const char *recipe_text) {
    static struct strings cached_names;
    static LIST(void *) cached_shapes;
    const struct recipe recipe = parse_recipe(recipe_text);
    char *canonical_text = format_recipe(&recipe, false);
    const size_t shape_index = strings_intern(&cached_names, canonical_text);
    free(canonical_text);
    if (shape_index == cached_shapes.count) {
        struct shape *shape = allocate_array(1, sizeof *shape);
        *shape = (struct shape){cached_names.items[shape_index], nullptr,
                                format_recipe(&recipe, true), cached_names.items[shape_index]};
        LIST_ADD(cached_shapes, shape);
    }
    return cached_shapes.items[shape_index];
}

const struct shape *find_shape(const char *name) {
    if (is_recipe(name))
        return intern_recipe_shape(name);
    for (size_t i = 0; i < shape_count; i++)
        if (strings_equal(shapes[i].name, name))
            return &shapes[i];
    return nullptr;
}

struct workload generate_shape(const struct shape *shape, uint32_t size, uint64_t seed) {
    if (shape->recipe) {
        const struct recipe recipe = parse_recipe(shape->recipe);
        return generate_from_recipe(&recipe, size, seed);
    }
    struct generator generator = {.size = size, .random_state = seed};
    generator.shuffled_nodes = generate_permutation(&generator.random_state, size);
    shape->generate(&generator);
    free(generator.shuffled_nodes);
    return generator.workload;
}
