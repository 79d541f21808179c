/* The engine adapter for an ORC ExecutionSession. Each container is a JITDylib, and each generation
 * of a name is a separate symbol. prepare_operations defines, looks up and resolves all symbols, so
 * a replay times only the emit and fail calls. The results come from ORC's lookup callbacks.
 *
 * A check uses one lookup per symbol. That would roughly double the timed work, so other passes use
 * one lookup for all the symbols of a unit that are expected to settle together. */
#include "engines/engine.h"
#include "engines/orc/library.h"
#include "workloads/expected_results.h"

#include <inttypes.h>
#include <stdlib.h>

struct symbol {
    struct engine_key key;
    uint32_t generation_index;
    uint32_t operation_index;    /* the operation that emits or fails the symbol, or NO_INDEX */
    uint32_t settling_operation; /* the operation expected to report it, or NO_INDEX */
    bool expects_failure;
};

struct lookup {
    const struct symbol *first_symbol, *end_symbol;
};

/* The index at which an operation's entries start in each array of `replay`. */
struct call {
    size_t first_unit, first_group, first_reference;
    enum engine_call kind;
};

/* Each array is allocated at its maximum size, so pointers into it stay valid. */
static struct replay {
    struct orc_jit *jit;
    struct orc_dylib **dylibs; /* by generation */
    struct orc_name **names;   /* by generation */
    struct symbol *symbols;    /* sorted by unit, then by lookup */
    struct lookup *lookups;
    struct orc_unit **units;
    struct orc_group *groups;
    struct orc_dependences *dependences;
    struct orc_name **references; /* held by `groups` until an emit passes them to ORC */
    struct call *calls;           /* by operation, plus a sentinel */
    size_t generation_count, lookup_count, unit_count, group_count, dependence_count,
        reference_count;
    size_t applied_operation_count;
    uint64_t *digest; /* of the operation in progress, or null */
} replay;

/* A fail of a node that has already failed gets a symbol, but its failure must not be reported. */
static bool is_placeholder(const struct symbol *symbol) {
    return symbol->expects_failure && symbol->settling_operation == NO_INDEX;
}

static void handle_lookup_result(struct orc_error *error, struct orc_resolved_symbol *, size_t,
                                 void *context) {
    const struct lookup *lookup = context;
    for (const struct symbol *symbol = lookup->first_symbol;
         replay.digest && symbol < lookup->end_symbol; symbol++)
        if (!error || !is_placeholder(symbol))
            *replay.digest += error ? digest_failed(symbol->key) : digest_ready(symbol->key);
    if (error)
        orc.consume_error(error);
}

static void store_unit(void *context, struct orc_unit *unit) {
    *(struct orc_unit **)context = unit;
}

static struct orc_name *acquire_name_reference(uint32_t generation_index) {
    orc.retain_name(replay.names[generation_index]);
    return replay.names[generation_index];
}

static int compare_numbers(uint64_t a, uint64_t b) {
    if (a != b)
        return a < b ? -1 : 1;
    return 0;
}

static int compare_by_unit(const struct symbol *a, const struct symbol *b) {
    if (a->operation_index != b->operation_index)
        return compare_numbers(a->operation_index, b->operation_index);
    return compare_numbers(a->key.container, b->key.container);
}

static int compare_by_lookup(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    const int unit_order = compare_by_unit(a, b);
    if (unit_order != 0)
        return unit_order;
    if (a->settling_operation != b->settling_operation)
        return compare_numbers(a->settling_operation, b->settling_operation);
    return compare_numbers(a->expects_failure, b->expects_failure);
}

/* Defines, looks up and resolves `symbols` as one unit. The first lookup makes ORC call store_unit.
 * No symbol is weak, so no discard callback is needed. */
static void add_unit(const struct symbol *symbols, size_t symbol_count) {
    static const struct orc_flags exported_flags = {1, 0};
    struct orc_symbol_flags_pair *declarations = allocate_array(symbol_count, sizeof *declarations);
    struct orc_lookup_entry *lookup_entries = allocate_array(symbol_count, sizeof *lookup_entries);
    struct orc_resolved_symbol *resolved_symbols =
        allocate_array(symbol_count, sizeof *resolved_symbols);
    for (size_t i = 0; i < symbol_count; i++) {
        declarations[i] = (struct orc_symbol_flags_pair){
            acquire_name_reference(symbols[i].generation_index), exported_flags};
        lookup_entries[i] = (struct orc_lookup_entry){
            acquire_name_reference(symbols[i].generation_index), ORC_REQUIRED};
        resolved_symbols[i] = (struct orc_resolved_symbol){
            acquire_name_reference(symbols[i].generation_index), 1, exported_flags};
    }
    struct orc_search_entry search_entry = {replay.dylibs[symbols->generation_index],
                                            ORC_EXPORTED_SYMBOLS};
    struct orc_unit **unit = &replay.units[replay.unit_count++];
    exit_on_error(orc.add_definition(search_entry.dylib,
                                     orc.create_definition("", unit, declarations, symbol_count,
                                                           nullptr, store_unit, nullptr, nullptr)));
    for (size_t first_index = 0, end_index = 1; first_index < symbol_count;
         first_index = end_index++) {
        while (end_index < symbol_count && !engine_is_heard &&
               compare_by_lookup(&symbols[first_index], &symbols[end_index]) == 0)
            end_index++;
        struct lookup *lookup = &replay.lookups[replay.lookup_count++];
        *lookup = (struct lookup){symbols + first_index, symbols + end_index};
        orc.look_up_symbols(orc.get_session(replay.jit), ORC_STATIC_LOOKUP, &search_entry, 1,
                            lookup_entries + first_index, end_index - first_index,
                            handle_lookup_result, lookup);
    }
    exit_on_error(orc.resolve_symbols(*unit, resolved_symbols, symbol_count));
    free(declarations);
    free(lookup_entries);
    free(resolved_symbols);
}

/* Adds the units of operation `operation_index`, starting at symbol `first_index`, and returns the
 * index of the next symbol. NO_INDEX selects the symbols that stay open, which need units because
 * ORC treats an undefined symbol as failed. */
static size_t add_units(size_t first_index, uint32_t operation_index) {
    const struct symbol *symbols = replay.symbols;
    for (size_t end_index = first_index; first_index < replay.generation_count &&
                                         symbols[first_index].operation_index == operation_index;
         first_index = end_index) {
        while (end_index < replay.generation_count &&
               compare_by_unit(&symbols[first_index], &symbols[end_index]) == 0)
            end_index++;
        add_unit(symbols + first_index, end_index - first_index);
    }
    return first_index;
}

static int compare_by_dylib(const void *left, const void *right) {
    return compare_numbers((uintptr_t)replay.dylibs[*(const uint32_t *)left],
                           (uintptr_t)replay.dylibs[*(const uint32_t *)right]);
}

/* `defs` and `deps` are generation indexes, and `deps` is sorted by JITDylib. */
static void add_group(const uint32_t *defs, size_t def_count, const uint32_t *deps,
                      size_t dep_count) {
    struct orc_group *group = &replay.groups[replay.group_count++];
    *group = (struct orc_group){{replay.references + replay.reference_count, def_count},
                                replay.dependences + replay.dependence_count,
                                0};
    for (size_t i = 0; i < def_count; i++)
        replay.references[replay.reference_count++] = acquire_name_reference(defs[i]);
    for (size_t i = 0; i < dep_count; i++) {
        if (i == 0 || compare_by_dylib(&deps[i - 1], &deps[i]) != 0)
            group->deps[group->dylib_count++] = (struct orc_dependences){
                replay.dylibs[deps[i]], {replay.references + replay.reference_count, 0}};
        group->deps[group->dylib_count - 1].names.count++;
        replay.references[replay.reference_count++] = acquire_name_reference(deps[i]);
    }
    replay.dependence_count += group->dylib_count;
}

/* Before LLVM 19, ORC takes dependences per def, so each def needs a separate orc_group. */
static size_t get_defs_per_orc_group(const struct group *group) {
    return orc.add_dependences ? 1 : group->def_count;
}

static void add_groups(const struct group *groups, size_t group_count,
                       uint32_t *generation_of_key) {
    for (const struct group *group = groups; group < groups + group_count; group++) {
        uint32_t *deps = generation_of_key + get_deps_begin(group);
        if (group->def_count > 0)
            qsort(deps, group->dep_count, sizeof *deps, compare_by_dylib);
        for (size_t i = group->first_key; i < get_deps_begin(group);
             i += get_defs_per_orc_group(group))
            add_group(generation_of_key + i, get_defs_per_orc_group(group), deps, group->dep_count);
    }
}

/* As in ORC, equal elements of different containers share one name. */
static void create_symbols(const struct workload *workload,
                           const struct expected_results *expected) {
    struct orc_session *session = orc.get_session(replay.jit);
    struct key_table containers = {0};
    struct orc_dylib **dylibs =
        allocate_array(expected->generation_count, sizeof(struct orc_dylib *));
    uint32_t *version_numbers = allocate_array(expected->generation_count, sizeof *version_numbers);
    for (uint32_t i = 0; i < expected->generation_count; i++) {
        const struct generation *generation = &expected->generations[i];
        const wg_key key = expected->names.keys[generation->name_index];
        const uint32_t container_index = key_table_intern(&containers, (wg_key){key.container, 0});
        char name_buffer[40];
        if (!dylibs[container_index]) {
            snprintf(name_buffer, sizeof name_buffer, "%" PRIx64, key.container);
            dylibs[container_index] = orc.create_dylib(session, name_buffer);
        }
        version_numbers[i] = generation->previous_generation == NO_INDEX
                                 ? 0
                                 : version_numbers[generation->previous_generation] + 1;
        snprintf(name_buffer, sizeof name_buffer, "%" PRIx64 ".%" PRIu32, key.element,
                 version_numbers[i]);
        replay.dylibs[i] = dylibs[container_index];
        replay.names[i] = orc.intern_name(session, name_buffer);
        replay.symbols[i] = (struct symbol){{key.container, key.element},
                                            i,
                                            NO_INDEX,
                                            generation->settling_operation,
                                            generation->is_failed};
    }
    for (size_t i = 0; i < workload->group_count; i++) {
        const struct group *group = &workload->groups[i];
        for (uint32_t j = group->first_key; j < get_deps_begin(group); j++)
            if (expected->generation_of_key[j] != NO_INDEX &&
                workload->operations[group->operation_index].kind != OPERATION_FORGET)
                replay.symbols[expected->generation_of_key[j]].operation_index =
                    group->operation_index;
    }
    qsort(replay.symbols, replay.generation_count, sizeof *replay.symbols, compare_by_lookup);
    key_table_free(&containers);
    free(dylibs);
    free(version_numbers);
}

static struct workload build_workload(const struct engine_operation *operations,
                                      size_t operation_count) {
    static const enum operation_kind operation_kinds[] = {[ENGINE_EMIT] = OPERATION_EMIT,
                                                          [ENGINE_FAIL] = OPERATION_FAIL,
                                                          [ENGINE_FORGET] = OPERATION_FORGET};
    struct workload workload = {0};
    for (const struct engine_operation *operation = operations;
         operation < operations + operation_count; operation++) {
        begin_operation(&workload, operation_kinds[operation->call], 0);
        for (const struct engine_group *group = operation->groups;
             group < operation->groups + operation->group_count; group++) {
            begin_group(&workload);
            add_defs(&workload, (const wg_key *)group->defs, group->def_count);
            add_deps(&workload, (const wg_key *)group->deps, group->dep_count);
        }
    }
    return workload;
}

static void begin_session(const struct workload *workload, size_t generation_count) {
    size_t reference_count = 0;
    for (size_t i = 0; i < workload->group_count; i++) {
        const struct group *group = &workload->groups[i];
        if (group->def_count > 0)
            reference_count += group->def_count +
                               group->def_count / get_defs_per_orc_group(group) * group->dep_count;
    }
    replay = (struct replay){
        .dylibs = allocate_array(generation_count, sizeof(struct orc_dylib *)),
        .names = allocate_array(generation_count, sizeof(struct orc_name *)),
        .symbols = allocate_array(generation_count, sizeof *replay.symbols),
        .lookups = allocate_array(generation_count, sizeof *replay.lookups),
        .units = allocate_array(generation_count, sizeof(struct orc_unit *)),
        .groups = allocate_array(generation_count, sizeof *replay.groups),
        .dependences = allocate_array(reference_count, sizeof *replay.dependences),
        .references = allocate_array(reference_count, sizeof(struct orc_name *)),
        .calls = allocate_array(workload->operation_count + 1, sizeof *replay.calls),
        .generation_count = generation_count};
    exit_on_error(orc.create_jit(&replay.jit, nullptr));
}

/* LLVM asserts that every unit has settled and that every reference has been released. */
static void end_session(void) {
    for (size_t i = 0; i < replay.unit_count; i++) {
        orc.fail_unit(replay.units[i]); /* no effect on an emitted unit */
        orc.dispose_unit(replay.units[i]);
    }
    for (size_t i = replay.calls[replay.applied_operation_count].first_reference;
         i < replay.reference_count; i++)
        orc.release_name(replay.references[i]);
    for (size_t i = 0; i < replay.generation_count; i++)
        orc.release_name(replay.names[i]);
    exit_on_error(orc.dispose_jit(replay.jit));
    void *const arrays[] = {replay.dylibs,      replay.names,      replay.symbols,
                            replay.lookups,     replay.units,      replay.groups,
                            replay.dependences, replay.references, replay.calls};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static void prepare_operations(const struct engine_operation *operations, size_t operation_count) {
    if (replay.jit)
        end_session();
    struct workload workload = build_workload(operations, operation_count);
    struct expected_results expected = compute_expected_results(&workload);
    begin_session(&workload, expected.generation_count);
    create_symbols(&workload, &expected);
    size_t symbol_index = 0;
    for (uint32_t i = 0; i < workload.operation_count; i++) {
        const struct operation *operation = &workload.operations[i];
        symbol_index = add_units(symbol_index, i);
        if (operation->kind == OPERATION_EMIT && operation->group_count > 0)
            add_groups(workload.groups + operation->first_group, operation->group_count,
                       expected.generation_of_key);
        replay.calls[i].kind = operations[i].call;
        replay.calls[i + 1] = (struct call){replay.unit_count, replay.group_count,
                                            replay.reference_count, ENGINE_EMIT};
    }
    add_units(symbol_index, NO_INDEX);
    expected_results_free(&expected);
    workload_free(&workload);
}

static void *create_graph(const struct engine_allocator *) {
    return &replay;
}

/* If the emit returns an error, a dependence has failed, and ORC requires the caller to fail the
 * unit's remaining symbols. */
static void emit_unit(struct orc_unit *unit, struct orc_group *groups, size_t group_count) {
    for (size_t i = 0; orc.add_dependences && i < group_count; i++)
        orc.add_dependences(unit, *groups[i].defs.items, groups[i].deps, groups[i].dylib_count);
    struct orc_error *error = orc.emit_unit ? orc.emit_unit(unit, groups, group_count)
                                            : orc.emit_unit_without_groups(unit);
    if (error) {
        orc.consume_error(error);
        orc.fail_unit(unit);
    }
}

static void apply_operations(void *, size_t first_index, size_t end_index, uint64_t *digests) {
    for (size_t i = first_index; i < end_index; i++) {
        const struct call *call = &replay.calls[i], *next_call = call + 1;
        digests[i] = 0;
        replay.digest = &digests[i];
        for (size_t j = call->first_unit; j < next_call->first_unit; j++) {
            if (call->kind == ENGINE_EMIT)
                emit_unit(replay.units[j], replay.groups + call->first_group,
                          next_call->first_group - call->first_group);
            else
                orc.fail_unit(replay.units[j]);
        }
    }
    replay.applied_operation_count = end_index;
}

static void destroy_graph(void *) {
    replay.digest = nullptr;
}

const struct engine engine = {.prepare = prepare_operations,
                              .create = create_graph,
                              .apply = apply_operations,
                              .destroy = destroy_graph,
                              .consumes_input = true};
