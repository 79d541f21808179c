/* `wgbench gen`: writes a synthetic workload to standard output as a trace. */
#include "cli/commands.h"
#include "workloads/formats/trace_file.h"
#include "workloads/generate/recipe.h"

static bool uses_same_names(const char *recipe_text) {
    const struct recipe recipe = parse_recipe(recipe_text);
    for (size_t i = 0; i < recipe.strand_count; i++)
        if (recipe.strands[i][OPTION_SAME_NAMES])
            return true;
    return false;
}

int run_gen_command(struct options *options) {
    const char *name = options->arguments.items[0], *size_text = options->arguments.items[1];
    const struct shape *shape = find_shape(name);
    if (!shape) {
        char *shape_names = nullptr;
        for (size_t i = 0; i < shape_count; i++)
            append_format(&shape_names, "%s%s", i ? ", " : "", shapes[i].name);
        exit_with_error(EXIT_ERROR, "no shape '%s'; there are %s, and recipes such as chain:failed",
                        name, shape_names);
    }
    uint64_t size;
    if (!parse_count(size_text, &size) || size < 1 || size > MAX_SHAPE_SIZE)
        exit_with_error(EXIT_ERROR, "expected a size from 1 to %d nodes, found '%s'",
                        MAX_SHAPE_SIZE, size_text);
    struct workload workload = generate_shape(shape, (uint32_t)size, options->selection.seed);
    if (has_state_queries(&workload))
        log_message("wgbench: the trace format has no state queries, so they are omitted");
    /* By default a replay gives each node a distinct element, which would undo `same-names`. */
    if (is_recipe(name) && uses_same_names(name))
        assign_addresses(
            &workload, make_shape_entry(shape, (uint32_t)size, options->selection.seed).key_style);
    write_trace(stdout, &workload, false);
    workload_free(&workload);
    return EXIT_SUCCESS;
}
