/* `wgbench join`: merges the results of the shards of one job. */
#include "cli/commands.h"
#include "cli/presentation.h"

#include <stdlib.h>
#include <string.h>

/* The shards of one job must agree on these properties, and on each engine's properties below. */
static const char *const shared_property_names[] = {
    "format_version",   "kind",      "commit",      "dirty",
    "wgbench_commit",   "compiler",  "flags",       "base_commit",
    "new_commit",       "engine",    "new_sources", "seed",
    "workload_list",    "timeout_s", "metric",      "memory_threshold_percent",
    "threshold_percent"};

/* Appended to an engine's name. The property with the empty suffix is the engine's version. */
static const char *const engine_property_suffixes[] = {" commit", " hash", " compiler", " flags",
                                                       ""};

static void require_same_property(const struct results *first_shard, const struct results *shard,
                                  const char *name) {
    const char *first_value = get_property(&first_shard->properties, name),
               *shard_value = get_property(&shard->properties, name);
    if (!strings_equal(first_value, shard_value))
        exit_with_error(EXIT_ERROR,
                        "%s and %s are not shards of one job: their %s differs ('%s' and '%s')",
                        first_shard->directory, shard->directory, name, first_value, shard_value);
}

static void require_same_job(const struct results *first_shard, const struct results *shard) {
    struct strings engines = {0};
    strings_split(&engines, first_shard->metadata.engine, " ");
    for (size_t i = 0; i < COUNT_OF(shared_property_names); i++)
        require_same_property(first_shard, shard, shared_property_names[i]);
    for (size_t i = 0; i < engines.count; i++)
        for (size_t j = 0; j < COUNT_OF(engine_property_suffixes); j++)
            require_same_property(
                first_shard, shard,
                arena_format("%s%s", engines.items[i], engine_property_suffixes[j]));
    strings_free(&engines);
}

/* Loads the results in `directories`, ordered by shard number. Exits unless each shard of one job
 * occurs exactly once. */
static struct results *load_shards(const struct strings *directories) {
    struct results *shards = allocate_array(directories->count, sizeof *shards);
    for (size_t i = 0; i < directories->count; i++) {
        const struct results shard =
            results_load(directories->items[i], KINDS(&run_kind, &compare_kind));
        const char *shard_label = *shard.metadata.shard ? shard.metadata.shard : "1 of 1";
        char *count_suffix;
        const size_t shard_index = strtoul(shard_label, &count_suffix, 10) - 1;
        if (shard_index >= directories->count ||
            !strings_equal(count_suffix, arena_format(" of %zu", directories->count)))
            exit_with_error(EXIT_ERROR,
                            "%s is shard %s, but %zu %s given; pass each shard of one run once",
                            shard.directory, shard_label, directories->count,
                            directories->count == 1 ? "directory was" : "directories were");
        if (shards[shard_index].directory)
            exit_with_error(EXIT_ERROR, "%s and %s are both shard %s",
                            shards[shard_index].directory, shard.directory, shard_label);
        shards[shard_index] = shard;
    }
    for (size_t i = 1; i < directories->count; i++)
        require_same_job(shards, &shards[i]);
    return shards;
}

/* Adds `shard` to `joined`. A property whose value differs from the first shard's is added as
 * "shard N NAME". */
static void add_shard(struct results *joined, const struct results *shard, size_t shard_index) {
    if (!shard->metadata.is_complete)
        joined->metadata.is_complete = false;
    FOR_EACH (property, shard->properties)
        if (!strings_equal(property->name, "shard") &&
            !strings_equal(get_property(&joined->properties, property->name), property->value))
            set_property(&joined->properties,
                         shard_index ? arena_format("shard %zu %s", shard_index + 1, property->name)
                                     : property->name,
                         "%s", property->value);
    merge_results(joined, shard);
}

int run_join_command(struct options *options) {
    struct results *shards = load_shards(&options->arguments);
    struct results joined = {shards->kind, .metadata = shards->metadata};
    joined.metadata.shard = "";
    joined.metadata.is_complete = false;
    results_begin(&joined, options->output_path);
    joined.metadata.is_complete = true;
    for (size_t i = 0; i < options->arguments.count; i++) {
        add_shard(&joined, &shards[i], i);
        results_free(&shards[i]);
    }
    free(shards);
    return present_results(&joined, options->prints_all_rows);
}
