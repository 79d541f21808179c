/* Lists shapes and traces, and applies filters, key styles and sharding to them. */
#include "suite/suite.h"

#include "support/files.h"
#include "support/random.h"
#include "workloads/formats/trace_file.h"
#include "workloads/generate/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct suite_sizes {
    const char *name;
    uint32_t min_size, max_size;
} suite_sizes[] = {
    {"small", 500, 500}, {"quick", 1000, 10000}, {"medium", 100, 100000}, {"full", 100, 1000000}};

const char shape_family[] = "shape";
static constexpr char TRACE_SUFFIX[] = ".trace";

const char *format_workload_label(const char *name, const char *family, double size) {
    return strings_equal(family, shape_family) ? arena_format("%s/%.0f", name, size) : name;
}

const char *format_entry_label(const struct suite_entry *entry) {
    return format_workload_label(entry->name, entry->family, entry->size);
}

struct suite_entry make_shape_entry(const struct shape *shape, uint32_t size, uint64_t seed) {
    /* A recipe specifies which names repeat across containers, and KEYS_SHARED preserves that. */
    return (struct suite_entry){
        shape->name,  shape_family, shape,
        .size = size, .seed = seed, .key_style.kind = shape->recipe ? KEYS_SHARED : KEYS_HEAP};
}

struct workload load_entry_workload(const struct suite_entry *entry,
                                    struct expected_results *expected) {
    struct workload workload = entry->shape ? generate_shape(entry->shape, entry->size, entry->seed)
                                            : load_trace(entry->path);
    *expected = drop_invalid_operations(&workload, entry->shape ? entry->name : entry->path);
    return workload;
}

/* Parses a `filter` of the form SHAPE/SIZE, and returns the size or 0. Sets `*shape` to the named
 * shape or null. */
static uint32_t parse_shape_filter(const char *filter, const struct shape **shape) {
    char *name = check_allocation(strndup(filter, strcspn(filter, "/")));
    const char *size_suffix = filter + strlen(name);
    uint64_t size;
    *shape = find_shape(name);
    free(name);
    if (!*shape || !*size_suffix || (!parse_count(size_suffix + 1, &size) && !is_recipe(filter)))
        return 0;
    if (!parse_count(size_suffix + 1, &size) || size == 0 || size > MAX_SHAPE_SIZE)
        exit_with_error(EXIT_ERROR, "--filter %s: a size is from 1 to %d nodes", filter,
                        MAX_SHAPE_SIZE);
    return (uint32_t)size;
}

static bool matches_filter(const struct suite_entry *entry, const char *filter) {
    const struct shape *shape = nullptr;
    const uint32_t size = entry->shape ? parse_shape_filter(filter, &shape) : 0;
    if (size || (shape && is_recipe(filter)))
        return shape == entry->shape && (size == 0 || size == entry->size);
    return strstr(format_entry_label(entry), filter) || strings_equal(entry->family, filter);
}

/* An empty list of filters selects every entry. */
static bool is_selected(const struct suite_entry *entry, const struct strings *filters) {
    FOR_EACH (filter, *filters)
        if (matches_filter(entry, *filter))
            return true;
    return filters->count == 0;
}

static bool has_matching_entry(const struct suite *suite, const char *filter) {
    FOR_EACH (entry, suite->entries)
        if (matches_filter(entry, filter))
            return true;
    return false;
}

/* `all_workloads` is not yet sharded, so every shard accepts the same filters. */
static void validate_filters(const struct suite *all_workloads, const struct selection *selection) {
    FOR_EACH (filter, selection->filters) {
        if (has_matching_entry(all_workloads, *filter))
            continue;
        if (selection->traces.count > 0)
            exit_with_error(
                EXIT_ERROR,
                "--filter: no workload matches '%s' among the given traces; a trace's name is its "
                "file name without %s",
                *filter, TRACE_SUFFIX);
        exit_with_error(EXIT_ERROR,
                        "--filter: no workload matches '%s'; `wgbench list --suite %s` names them",
                        *filter, selection->suite_name);
    }
}

/* Returns the smallest size above `previous_size` that `sizes` has or that a filter requests for
 * `shape`, or 0. */
static uint32_t find_next_size(const struct suite_sizes *sizes, const struct strings *filters,
                               const struct shape *shape, uint32_t previous_size) {
    uint32_t next_size = 0;
    for (uint32_t size = sizes->max_size; size >= sizes->min_size && size > previous_size;
         size /= 10)
        next_size = size;
    for (size_t i = 0; i < filters->count; i++) {
        const struct shape *filter_shape;
        const uint32_t size = parse_shape_filter(filters->items[i], &filter_shape);
        if (filter_shape == shape && size > previous_size && (next_size == 0 || size < next_size))
            next_size = size;
    }
    return next_size;
}

static bool has_entry_named(const struct suite *all_workloads, const char *name) {
    FOR_EACH (entry, all_workloads->entries)
        if (strings_equal(entry->name, name))
            return true;
    return false;
}

static const struct suite_sizes *find_suite_sizes(const char *suite_name) {
    FOR_EACH_IN_ARRAY (sizes, suite_sizes, COUNT_OF(suite_sizes))
        if (strings_equal(sizes->name, suite_name))
            return sizes;
    exit_with_error(EXIT_ERROR, "--suite %s: expected small, quick, medium or full", suite_name);
}

static void add_shapes(struct suite *all_workloads, const struct selection *selection) {
    const struct suite_sizes *sizes = find_suite_sizes(selection->suite_name);
    const struct strings *filters = &selection->filters;
    for (size_t i = 0; i < shape_count + filters->count; i++) {
        const struct shape *shape = i < shape_count ? &shapes[i] : nullptr;
        if (!shape)
            parse_shape_filter(filters->items[i - shape_count], &shape);
        if (!shape || has_entry_named(all_workloads, shape->name))
            continue;
        for (uint32_t size = find_next_size(sizes, filters, shape, 0); size != 0;
             size = find_next_size(sizes, filters, shape, size))
            LIST_ADD(all_workloads->entries, make_shape_entry(shape, size, selection->seed));
    }
}

/* Returns the length of TRACE_SUFFIX if `file_name` ends in it, ignoring case, and otherwise 0. */
static size_t get_trace_suffix_length(const char *file_name) {
    const size_t length = strlen(TRACE_SUFFIX);
    if (strlen(file_name) > length &&
        strcasecmp(file_name + strlen(file_name) - length, TRACE_SUFFIX) == 0)
        return length;
    return 0;
}

/* A duplicate name gets a numeric suffix, as in "name (2)". */
static void add_trace(struct suite *all_workloads, const char *path, const char *family) {
    const char *slash = strrchr(path, '/');
    const char *file_name = slash ? slash + 1 : path;
    if (strings_equal(path, "-"))
        file_name = "stdin";
    const char *stem = arena_sanitize(arena_format(
        "%.*s", (int)(strlen(file_name) - get_trace_suffix_length(file_name)), file_name));
    const char *name = stem;
    for (int duplicate_number = 2; has_entry_named(all_workloads, name); duplicate_number++)
        name = arena_format("%s (%d)", stem, duplicate_number);
    family = strings_equal(family, shape_family) ? "trace" : arena_sanitize(family);
    LIST_ADD(all_workloads->entries,
             (struct suite_entry){.name = name, .family = family, .path = path});
}

static bool is_trace_metadata_file(const char *file_name) {
    static const char *const suffixes[] = {".md", ".csv", ".events", ".names", "LICENSE"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (has_suffix(file_name, suffixes[i]))
            return true;
    return false;
}

static void add_recorded_traces(struct suite *all_workloads) {
    struct strings paths = {0};
    list_files(get_installation_directory(), "traces", &paths);
    if (paths.count == 0)
        exit_with_error(EXIT_ERROR, "the suite's traces are missing from %s/traces",
                        get_installation_directory());
    for (size_t i = 0; i < paths.count; i++) {
        const char *relative_path = strchr(paths.items[i], '/') + 1;
        const char *slash = strchr(relative_path, '/');
        if (get_trace_suffix_length(relative_path))
            add_trace(all_workloads,
                      arena_format("%s/%s", get_installation_directory(), paths.items[i]),
                      slash ? arena_format("%.*s", (int)(slash - relative_path), relative_path)
                            : "trace");
        else if (!is_trace_metadata_file(relative_path))
            log_message(
                "wgbench: %s is not in the suite, which takes only uncompressed files whose "
                "names end in %s",
                arena_sanitize(paths.items[i]), TRACE_SUFFIX);
    }
    strings_free(&paths);
}

/* Adds this shard's entries with the key `style`. Shapes are assigned to shards round-robin with
 * all their sizes, so that each growth curve comes from one machine. */
static void add_entries_with_key_style(struct suite *suite, const struct suite *all_workloads,
                                       const struct selection *selection, const char *style) {
    struct key_style key_style;
    if (!parse_key_style(style, &key_style))
        exit_with_error(EXIT_ERROR,
                        "--keys %s: expected heap, containers, interned or stride=BYTES", style);
    const char *previous_name = nullptr;
    for (size_t i = 0, name_index = 0; i < all_workloads->entries.count; i++) {
        const struct suite_entry *entry = &all_workloads->entries.items[i];
        if (!is_selected(entry, &selection->filters))
            continue;
        if (previous_name && !strings_equal(previous_name, entry->name))
            name_index++;
        previous_name = entry->name;
        suite->total_entry_count++;
        const uint64_t hash =
            hash_bytes(suite->hash_of_all_shards + entry->size, entry->name, strlen(entry->name));
        suite->hash_of_all_shards = hash_bytes(hash, style, strlen(style));
        if (name_index % selection->shard_count + 1 != selection->shard_number)
            continue;
        struct suite_entry styled_entry = *entry;
        if (key_style.kind == KEYS_INTERNED && entry->path)
            styled_entry.key_style =
                (struct key_style){KEYS_SHARED, .symbols = load_symbols(entry->path)};
        else if (key_style.kind != KEYS_HEAP)
            styled_entry.key_style = key_style;
        if (key_style.kind != KEYS_HEAP)
            styled_entry.name = arena_format("%s@%s", entry->name, style);
        LIST_ADD(suite->entries, styled_entry);
    }
}

struct suite select_suite(const struct selection *selection) {
    struct suite all_workloads = {0}, suite = {0};
    for (size_t i = 0; i < selection->traces.count; i++)
        add_trace(&all_workloads, arena_format("%s", selection->traces.items[i]), "trace");
    if (selection->traces.count == 0) {
        add_shapes(&all_workloads, selection);
        add_recorded_traces(&all_workloads);
    }
    validate_filters(&all_workloads, selection);
    for (size_t i = 0; i < selection->key_styles.count; i++)
        add_entries_with_key_style(&suite, &all_workloads, selection,
                                   selection->key_styles.items[i]);
    free(all_workloads.entries.items);
    return suite;
}
