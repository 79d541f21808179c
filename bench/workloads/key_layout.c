/* Computes address-like keys for each key style. */
#include "workloads/key_layout.h"

#include "support/random.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

static constexpr uint64_t CONTAINER_BASE_ADDRESS = 0x55d0c4a01000;
static constexpr uint64_t ELEMENT_BASE_ADDRESS = 0x7e0000000000;
static constexpr uint64_t ALIGNMENT_BYTES = 16;
static constexpr uint64_t MAX_GAP_BYTES = 31 * ALIGNMENT_BYTES;
static constexpr uint64_t CONTAINER_BYTES = 320;
static constexpr uint64_t PAGE_BYTES = 4096;

bool parse_key_style(const char *text, struct key_style *style) {
    static const char stride_prefix[] = "stride=";
    *style = (struct key_style){.kind = KEYS_HEAP};
    if (has_prefix(text, stride_prefix)) {
        style->kind = KEYS_STRIDE;
        return parse_count(text + strlen(stride_prefix), &style->stride) && style->stride > 0;
    }
    if (strings_equal(text, "containers"))
        style->kind = KEYS_CONTAINERS;
    else if (strings_equal(text, "interned"))
        style->kind = KEYS_INTERNED;
    else if (!strings_equal(text, "heap"))
        return false;
    return true;
}

/* Returns, for each container, its address and the address of its first element. */
static wg_key *allocate_regions(const uint32_t *container_of_name, size_t name_count,
                                size_t container_count, uint64_t *random_state) {
    wg_key *regions = allocate_array(container_count, sizeof *regions);
    /* Until the second loop, `element` accumulates the size that a region needs. */
    for (size_t i = 0; i < name_count; i++)
        regions[container_of_name[i]].element += MAX_GAP_BYTES;
    wg_key next_region = {CONTAINER_BASE_ADDRESS, ELEMENT_BASE_ADDRESS};
    for (size_t i = 0; i < container_count; i++) {
        const uint64_t region_bytes = (regions[i].element / PAGE_BYTES + 1) * PAGE_BYTES;
        regions[i] = next_region;
        next_region.container +=
            CONTAINER_BYTES + ALIGNMENT_BYTES * generate_random_below(random_state, 16);
        next_region.element += region_bytes;
    }
    return regions;
}

wg_key *compute_dense_keys(const wg_key *keys, size_t key_count) {
    wg_key *dense_keys = allocate_array(key_count, sizeof *dense_keys);
    struct key_table containers = {0}, elements = {0};
    for (size_t i = 0; i < key_count; i++)
        dense_keys[i] = (wg_key){key_table_intern(&containers, (wg_key){keys[i].container, 0}),
                                 key_table_intern(&elements, (wg_key){0, keys[i].element})};
    key_table_free(&containers);
    key_table_free(&elements);
    return dense_keys;
}

/* Gives keys with equal symbol names equal elements in `dense_keys`. A recording has a new id for
 * each generation, so a name can repeat within a library; each repeat gets a unique element. */
static void intern_names(wg_key *dense_keys, const wg_key *keys, size_t key_count,
                         struct symbols *symbols) {
    struct key_table elements = {0}, used_names = {0};
    for (size_t i = 0; i < key_count; i++) {
        const char *name = get_symbol_name(symbols, keys[i]);
        wg_key element_key = {1, i};
        if (name) {
            const uint64_t hash = hash_bytes(0, name, strlen(name));
            const size_t used_count = used_names.count;
            if (key_table_intern(&used_names, (wg_key){keys[i].container, hash}) == used_count)
                element_key = (wg_key){0, hash};
        }
        dense_keys[i].element = key_table_intern(&elements, element_key);
    }
    key_table_free(&elements);
    key_table_free(&used_names);
}

/* For KEYS_SHARED and KEYS_INTERNED, in which containers have elements in common. */
static wg_key *compute_shared_addresses(const wg_key *keys, size_t key_count,
                                        struct key_style style) {
    constexpr uint64_t ELEMENT_BYTES = 17 * ALIGNMENT_BYTES;
    constexpr size_t INTERNED_NAME_COUNT = 16;
    wg_key *addresses = compute_dense_keys(keys, key_count);
    if (style.kind == KEYS_INTERNED)
        for (size_t i = 0; i < key_count; i++)
            addresses[i] = (wg_key){i / INTERNED_NAME_COUNT, i % INTERNED_NAME_COUNT};
    if (style.symbols)
        intern_names(addresses, keys, key_count, style.symbols);
    for (wg_key *key = addresses; key < addresses + key_count; key++)
        *key = (wg_key){CONTAINER_BASE_ADDRESS + CONTAINER_BYTES * key->container,
                        ELEMENT_BASE_ADDRESS + ELEMENT_BYTES * key->element};
    return addresses;
}

/* For the other styles, in which the elements of each container occupy a separate region. */
static wg_key *compute_region_addresses(const wg_key *keys, size_t key_count,
                                        struct key_style style) {
    struct key_table containers = {0};
    uint32_t *container_of_name = allocate_array(key_count, sizeof *container_of_name);
    for (size_t i = 0; i < key_count; i++) {
        const uint64_t container = style.kind == KEYS_CONTAINERS ? i : keys[i].container;
        container_of_name[i] = key_table_intern(&containers, (wg_key){container, 0});
    }
    uint64_t random_state = 0;
    wg_key *next_addresses =
        allocate_regions(container_of_name, key_count, containers.count, &random_state);
    wg_key *addresses = allocate_array(key_count, sizeof *addresses);
    for (size_t i = 0; i < key_count; i++) {
        wg_key *next_address = &next_addresses[container_of_name[i]];
        addresses[i] = *next_address;
        if (style.kind == KEYS_STRIDE)
            next_address->element += style.stride;
        else
            next_address->element +=
                ALIGNMENT_BYTES *
                (1 + generate_random_below(&random_state, MAX_GAP_BYTES / ALIGNMENT_BYTES));
    }
    free(next_addresses);
    free(container_of_name);
    key_table_free(&containers);
    return addresses;
}

/* True for the keys that assign_addresses writes. Recorded and generated ids are far smaller. */
static bool is_address(wg_key key) {
    return key.container - CONTAINER_BASE_ADDRESS <= UINT32_MAX &&
           key.element >= ELEMENT_BASE_ADDRESS;
}

bool has_addresses(const struct workload *workload) {
    return workload->key_count > 0 && is_address(workload->keys[0]);
}

wg_key *compute_addresses(const struct expected_results *expected, struct key_style style) {
    const wg_key *const keys = expected->names.keys;
    const size_t key_count = expected->names.count;
    const bool is_default_style =
        style.kind == KEYS_HEAP || (style.kind == KEYS_SHARED && !style.symbols);
    if (is_default_style && key_count > 0 && is_address(keys[0]))
        return memcpy(allocate_array(key_count, sizeof *keys), keys, key_count * sizeof *keys);
    if (style.kind == KEYS_SHARED || style.kind == KEYS_INTERNED)
        return compute_shared_addresses(keys, key_count, style);
    uint64_t span_bytes;
    if (style.kind == KEYS_STRIDE && key_count > 1 &&
        ckd_mul(&span_bytes, style.stride, key_count - 1))
        exit_with_error(EXIT_ERROR,
                        "%zu keys at a stride of %" PRIu64 " bytes do not fit in 64 bits",
                        key_count, style.stride);
    return compute_region_addresses(keys, key_count, style);
}

/* Takes ownership of `keys`, which has `workload->key_count` entries. */
static void replace_keys(struct workload *workload, wg_key *keys) {
    workload->symbols = rekey_symbols(workload->symbols, workload->keys, keys, workload->key_count);
    free(workload->keys);
    workload->keys = keys;
    workload->key_capacity = workload->key_count;
}

void renumber_keys(struct workload *workload) {
    replace_keys(workload, compute_dense_keys(workload->keys, workload->key_count));
}

void assign_addresses(struct workload *workload, struct key_style style) {
    struct expected_results expected = compute_expected_results(workload);
    wg_key *addresses = compute_addresses(&expected, style);
    wg_key *keys = allocate_array(workload->key_count, sizeof *keys);
    for (size_t i = 0; i < workload->key_count; i++)
        keys[i] = addresses[expected.name_of_key[i]];
    expected_results_free(&expected);
    free(addresses);
    replace_keys(workload, keys);
}
