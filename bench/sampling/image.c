/* Encodes workloads and their expected results as images, and manages the image files. */
#include "sampling/image.h"

#include "support/files.h"
#include "support/random.h"

#include <inttypes.h>

static struct engine_key make_engine_key(wg_key key) {
    return (struct engine_key){key.container, key.element};
}

/* Computes the expected digest and the phase of each operation. The phase is PHASE_RESOLVE for a
 * fail and for an emit that settles a node of an earlier operation, and otherwise PHASE_EMIT. */
static struct image_operation *encode_operations(const struct workload *workload,
                                                 const struct expected_results *expected_results,
                                                 const wg_key *addresses) {
    static const enum engine_call engine_calls[] = {[OPERATION_EMIT] = ENGINE_EMIT,
                                                    [OPERATION_FAIL] = ENGINE_FAIL,
                                                    [OPERATION_FORGET] = ENGINE_FORGET};
    struct image_operation *operations =
        allocate_array(workload->operation_count, sizeof *operations);
    for (size_t i = 0; i < workload->operation_count; i++) {
        const struct operation *source = &workload->operations[i];
        operations[i].line_number = source->line_number;
        operations[i].group_count = source->group_count;
        operations[i].call = (uint16_t)engine_calls[source->kind];
        operations[i].phase = source->kind == OPERATION_FAIL ? PHASE_RESOLVE : PHASE_EMIT;
        operations[i].expects_rejection = source->expects_rejection;
    }
    for (size_t i = 0; i < expected_results->generation_count; i++) {
        const struct generation *generation = &expected_results->generations[i];
        if (generation->settling_operation == NO_INDEX)
            continue;
        struct image_operation *operation = &operations[generation->settling_operation];
        operation->digest +=
            digest_of(make_engine_key(addresses[generation->name_index]), generation->is_failed);
        if (generation->group_index != NO_INDEX &&
            workload->groups[generation->group_index].operation_index <
                generation->settling_operation)
            operation->phase = PHASE_RESOLVE;
    }
    return operations;
}

static void count_phase_work(struct image *image, const struct workload *workload,
                             const struct expected_results *expected_results,
                             const struct image_operation *operations) {
    struct phase_work *work = image->work;
    for (size_t i = 0; i < workload->operation_count; i++)
        work[operations[i].phase].operation_count++;
    uint32_t last_counted_index = NO_INDEX;
    image->emit_call_count = 0;
    for (size_t i = 0; i < workload->group_count; i++) {
        const struct group *group = &workload->groups[i];
        if (workload->operations[group->operation_index].kind != OPERATION_EMIT)
            continue;
        if (group->def_count > 0 && group->operation_index != last_counted_index) {
            last_counted_index = group->operation_index;
            image->emit_call_count++;
        }
        work[operations[group->operation_index].phase].emit_count += group->def_count;
        work[operations[group->operation_index].phase].dependence_count += group->dep_count;
    }
    for (size_t i = 0; i < expected_results->generation_count; i++) {
        const uint32_t operation_index = expected_results->generations[i].settling_operation;
        if (operation_index != NO_INDEX)
            work[operations[operation_index].phase].resolve_count++;
    }
    const struct workload_totals totals = compute_totals(workload);
    const struct phase_work total_work = {
        workload->operation_count, totals.def_count, totals.dep_count,
        work[PHASE_EMIT].resolve_count + work[PHASE_RESOLVE].resolve_count};
    work[PHASE_WARM] = total_work;
    work[PHASE_COLD] = total_work;
    work[PHASE_SIMPLIFY] = total_work;
    work[PHASE_LOCKED] = total_work;
}

/* Stored results are matched by this hash, so the algorithm must not change. */
static uint64_t hash_workload(const struct workload *workload, const struct engine_key *keys) {
    uint64_t hash = 0;
    for (size_t i = 0; i < workload->operation_count; i++) {
        const struct operation *operation = &workload->operations[i];
        const uint64_t query_bit = operation->queries_states ? UINT64_C(1) << 40 : 0;
        hash = mix_bits(hash + 1 + operation->kind + query_bit +
                        ((uint64_t)operation->group_count << 2));
    }
    for (size_t i = 0; i < workload->group_count; i++)
        hash = mix_bits(hash + workload->groups[i].def_count +
                        ((uint64_t)workload->groups[i].dep_count << 32));
    for (size_t i = 0; i < workload->key_count; i++)
        hash = mix_bits(hash + keys[i].element + mix_bits(keys[i].container));
    return hash;
}

/* The arrays of a workload in the format that a worker reads. */
struct encoded_workload {
    struct engine_key *keys;
    struct image_operation *operations;
    LIST(struct state_query) queries;
};

/* The state of a traversal of a workload's operations, at the current operation. */
struct query_generator {
    const struct workload *workload;
    const struct expected_results *expected_results;
    uint32_t next_group_index;
    uint32_t first_key_index, end_key_index; /* the range of the operation's keys */
    uint32_t seen_name_count;                /* at least 1, since it is used as a modulus */
    uint32_t *current_generations;           /* by name index; NO_INDEX if the name has none yet */
};

static void advance_to_operation(struct query_generator *generator, uint32_t operation_index) {
    const struct workload *workload = generator->workload;
    generator->first_key_index = generator->end_key_index;
    while (generator->next_group_index < workload->group_count &&
           workload->groups[generator->next_group_index].operation_index == operation_index) {
        generator->end_key_index = get_deps_end(&workload->groups[generator->next_group_index]);
        generator->next_group_index++;
    }
    /* Names and generations are both indexed in order of first appearance. */
    for (uint32_t i = generator->first_key_index; i < generator->end_key_index; i++) {
        const uint32_t name_index = generator->expected_results->name_of_key[i];
        const uint32_t generation_index = generator->expected_results->generation_of_key[i];
        uint32_t *current_generation = &generator->current_generations[name_index];
        if (name_index == generator->seen_name_count)
            generator->seen_name_count++;
        if (generation_index != NO_INDEX &&
            (*current_generation == NO_INDEX || generation_index > *current_generation))
            *current_generation = generation_index;
    }
}

/* Returns the name index of the operation's key at `key_offset`. If `is_randomized`, about half of
 * the results are instead a pseudorandom name that has appeared so far. */
static uint32_t select_queried_name(const struct query_generator *generator, uint32_t key_offset,
                                    bool is_randomized) {
    const uint32_t key_index = generator->first_key_index + key_offset;
    const uint64_t random_bits = mix_bits(key_index);
    if (is_randomized && random_bits % 2 == 1)
        return (uint32_t)(random_bits / 2 % generator->seen_name_count);
    return generator->expected_results->name_of_key[key_index];
}

/* An operation with `queries_states` gets one query per key. With `checks_states`, the other
 * operations get queries for their first few keys, and every name is queried after the last
 * operation, or after each operation of a small workload. */
static void add_state_queries(struct encoded_workload *encoded, const struct workload *workload,
                              const struct expected_results *expected_results,
                              const wg_key *addresses, bool checks_states) {
    constexpr size_t max_small_name_count = 32;
    constexpr uint32_t max_checked_key_count = 4;
    const uint32_t name_count = (uint32_t)expected_results->names.count;
    struct query_generator generator = {
        .workload = workload,
        .expected_results = expected_results,
        .seen_name_count = 1,
        .current_generations = allocate_array(name_count, sizeof *generator.current_generations)};
    for (uint32_t i = 0; i < name_count; i++)
        generator.current_generations[i] = NO_INDEX;
    for (uint32_t i = 0; i < workload->operation_count; i++) {
        advance_to_operation(&generator, i);
        const uint32_t key_count = generator.end_key_index - generator.first_key_index;
        const bool queries_states = workload->operations[i].queries_states;
        const bool queries_all_names = checks_states && (name_count <= max_small_name_count ||
                                                         i + 1 == workload->operation_count);
        uint32_t query_count = 0;
        if (queries_all_names)
            query_count = name_count;
        else if (queries_states)
            query_count = key_count;
        else if (checks_states)
            query_count = key_count < max_checked_key_count ? key_count : max_checked_key_count;
        for (uint32_t j = 0; j < query_count; j++) {
            const uint32_t name_index =
                queries_all_names ? j : select_queried_name(&generator, j, queries_states);
            const wg_state expected_state = get_expected_state(
                workload, expected_results, generator.current_generations[name_index], i);
            LIST_ADD(encoded->queries,
                     (struct state_query){make_engine_key(addresses[name_index]), expected_state});
        }
        encoded->operations[i].query_count = query_count;
    }
    free(generator.current_generations);
}

static_assert(WG_PENDING == (wg_state)ENGINE_PENDING && WG_READY == (wg_state)ENGINE_READY &&
                  WG_FAILED == (wg_state)ENGINE_FAILED,
              "an image stores wg_state values, which the worker reads as enum engine_state");

static struct encoded_workload encode_workload(const struct workload *workload,
                                               const struct expected_results *expected_results,
                                               struct key_style key_style, bool checks_states) {
    wg_key *addresses = compute_addresses(expected_results, key_style);
    struct encoded_workload encoded = {
        .keys = allocate_array(workload->key_count, sizeof *encoded.keys),
        .operations = encode_operations(workload, expected_results, addresses)};
    for (size_t i = 0; i < workload->key_count; i++)
        encoded.keys[i] = make_engine_key(addresses[expected_results->name_of_key[i]]);
    if (checks_states || has_state_queries(workload))
        add_state_queries(&encoded, workload, expected_results, addresses, checks_states);
    free(addresses);
    return encoded;
}

static void encoded_workload_free(struct encoded_workload *encoded) {
    free(encoded->keys);
    free(encoded->operations);
    free(encoded->queries.items);
}

static void write_encoded_workload(FILE *file, const struct workload *workload,
                                   const struct encoded_workload *encoded) {
    const struct image_header header = {workload->key_count, workload->operation_count,
                                        workload->group_count, encoded->queries.count};
    fwrite(&header, sizeof header, 1, file);
    fwrite(encoded->keys, sizeof *encoded->keys, workload->key_count, file);
    fwrite(encoded->operations, sizeof *encoded->operations, workload->operation_count, file);
    for (size_t i = 0; i < workload->group_count; i++)
        fwrite(&(struct image_group){workload->groups[i].def_count, workload->groups[i].dep_count},
               sizeof(struct image_group), 1, file);
    if (encoded->queries.count > 0)
        fwrite(encoded->queries.items, sizeof *encoded->queries.items, encoded->queries.count,
               file);
}

void append_workload_to_image(FILE *file, const struct workload *workload,
                              const struct expected_results *expected_results,
                              struct key_style key_style, const struct description *description) {
    /* An engine without CAPABILITY_FORGET skips forgets, but the expected states include them. */
    const bool checks_states =
        description->capabilities[CAPABILITY_STATES] &&
        (description->capabilities[CAPABILITY_FORGET] || !expected_results->has_forget);
    struct encoded_workload encoded =
        encode_workload(workload, expected_results, key_style, checks_states);
    write_encoded_workload(file, workload, &encoded);
    encoded_workload_free(&encoded);
}

void image_build(struct image *image) {
    static size_t next_file_index;
    const struct suite_entry *entry = image->entry;
    if (image->path)
        return;
    const char *directory = get_scratch_directory();
    const char *file_name = arena_format("%06zu.image", next_file_index++);
    struct expected_results expected_results;
    struct workload workload = load_entry_workload(entry, &expected_results);
    if (workload.key_count == 0)
        exit_with_error(EXIT_ERROR, "%s has nothing to time: no complete operation contains a key",
                        entry->path);
    struct encoded_workload encoded =
        encode_workload(&workload, &expected_results, entry->key_style, false);
    count_phase_work(image, &workload, &expected_results, encoded.operations);
    image->id.size = entry->shape ? entry->size : (double)image->work[PHASE_WARM].emit_count;
    /* The prefix "h" prevents a spreadsheet from parsing the hash as a number. */
    image->id.hash = arena_format("h%016" PRIx64, hash_workload(&workload, encoded.keys));
    image->required_capabilities = get_required_capabilities(&workload, &expected_results);
    image->key_count = workload.key_count;
    image->path = arena_format("%s/%s", directory, file_name);
    struct output_file output = output_open(directory, file_name);
    write_encoded_workload(output.file, &workload, &encoded);
    output_close(&output);
    encoded_workload_free(&encoded);
    expected_results_free(&expected_results);
    workload_free(&workload);
}

struct image_operation *read_operations(const struct image *image) {
    struct image_header header;
    const size_t operation_count = image->work[PHASE_WARM].operation_count;
    struct image_operation *operations = allocate_array(operation_count, sizeof *operations);
    FILE *file = fopen(image->path, "rb");
    if (!file || fread(&header, sizeof header, 1, file) != 1 ||
        fseeko(file, (off_t)(header.key_count * sizeof(struct engine_key)), SEEK_CUR) != 0 ||
        fread(operations, sizeof *operations, operation_count, file) != operation_count)
        exit_with_errno("read", image->path);
    fclose(file);
    return operations;
}

void image_remove(struct image *image) {
    if (image->path)
        remove(image->path);
    image->path = nullptr;
}

struct image *create_images(const struct suite *suite) {
    struct image *images =
        allocate_array(suite->entries.count + RESERVED_IMAGE_COUNT, sizeof *images);
    for (size_t i = 0; i < suite->entries.count; i++) {
        const struct suite_entry *entry = &suite->entries.items[i];
        images[i] =
            (struct image){.entry = entry, .id = {entry->name, entry->family, "", entry->size}};
        if (!entry->shape)
            image_build(&images[i]);
    }
    return images;
}
