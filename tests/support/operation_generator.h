/* Generates random operations from a seed, and compares a graph's results with the model's. */
#ifndef OPERATION_GENERATOR_H
#define OPERATION_GENERATOR_H

#include "model.h"

/* With no flag, a generator produces only valid emits, and fails of nodes that are not pending. */
enum generator_feature : unsigned {
    WITH_FORGETS = 1,
    WITH_INVALID_OPERATIONS = 2,
    WITH_PENDING_FAILS = 4,
    WITH_SHARED_LISTS = 8,
    WITH_ALL_FEATURES = 15
};

/* An emit with shared dependence lists repeats each list's keys up to this length. */
constexpr int SHARED_LIST_LENGTH = 16;

struct operation_generator {
    uint64_t random_state;
    unsigned features; /* generator_feature flags */
    int fail_percent;
    int max_dep_distance;               /* between the node indexes of a def and its dependence */
    struct model model, previous_model; /* after and before `operation` */
    struct model_operation operation;   /* the current operation */
    bool is_operation_valid;
    wg_group groups[MODEL_MAX_GROUPS]; /* the groups of `operation`, in the library's types */
    wg_key keys[MODEL_MAX_GROUPS][MODEL_MAX_DEFS + SHARED_LIST_LENGTH];
};

void init_generator(struct operation_generator *generator, uint64_t seed, unsigned features);

/* Generates the next operation and applies it to `generator->model`. */
void generate_operation(struct operation_generator *generator);

[[nodiscard]] wg_status apply_current_operation(const struct operation_generator *generator,
                                                wg_graph *graph, wg_changes *changes);

/* Returns whether `changes` lists exactly the nodes that the last operation changed in `model`. */
bool are_changes_correct(const struct model *model, const wg_changes *changes);

/* Returns whether each node has the same state in `graph` as in `model`. */
bool are_states_correct(const struct model *model, const wg_graph *graph);

#endif
