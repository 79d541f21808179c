/* `wgbench profile`: counts an engine's instructions by function and source line, using
 * callgrind. */
#include "cli/commands.h"
#include "cli/engine_selection.h"
#include "compare/attribution.h"
#include "report/render/document.h"
#include "results/columns.h"
#include "support/files.h"

#include <math.h>
#include <stdlib.h>

static void print_profile(const struct image *image, const struct sample *sample,
                          size_t max_row_count) {
    const double total_instructions = sample->reply.values[PHASE_WARM];
    struct causes causes = {0};
    struct table table = table_create("kind,instructions,share,location");
    add_code_causes(&causes, (struct result_key){0}, (struct sample[SIDE_COUNT]){[NEW] = *sample},
                    1, max_row_count);
    FOR_EACH (cause, causes) {
        table_add_row(&table);
        table_set(&table, "kind", "%s", cause_names[cause->kind]);
        table_set_number(&table, "instructions", 0, cause->value[NEW]);
        if (cause->kind != CAUSE_UNAVAILABLE)
            table_set(&table, "share", "%.1f%%", 100 * cause->value[NEW] / total_instructions);
        table_set(&table, "location", "%s", cause->location);
    }
    printf("%s takes %.0f instructions, or %.0f for each operation.\n",
           get_workload_label(&image->id), total_instructions,
           total_instructions / (double)image->work[PHASE_WARM].operation_count);
    print_table(&table);
    table_free(&table);
    free(causes.items);
}

static void write_folded_stacks(const struct sites *sites, const char *output_directory,
                                const char *name) {
    struct output_file output = output_open(output_directory, name);
    /* The rounding error of each line is carried to the next, which preserves the total. */
    double instruction_count = 0;
    FOR_EACH (site, *sites) {
        instruction_count += site->instruction_count;
        if (round(instruction_count) > 0)
            fprintf(output.file, "%s %.0f\n", *site->stack ? site->stack + 1 : site->function,
                    round(instruction_count));
        instruction_count -= fmax(round(instruction_count), 0);
    }
    output_close(&output);
}

/* Profiles one workload, and returns the exit status. A replay without valgrind runs first, so that
 * a crash or a timeout is attributed to the engine. */
static int profile_image(const struct engine_under_test *tested_engine, struct image *image,
                         const char *output_directory, size_t workload_number,
                         size_t max_row_count) {
    struct request request = {PASS_COLD, .cpu = -1, .timeout_s = tested_engine->timeout_s};
    show_progress(-1, "profiling %s", get_workload_label(&image->id));
    image_build(image);
    struct sample sample =
        take_sample(tested_engine->engine, tested_engine->program, image, request);
    request.passes = PASS_INSTRUCTIONS | PASS_SITES;
    if (sample.reply.status == STATUS_OK)
        sample = take_sample(tested_engine->engine, tested_engine->program, image, request);
    image_remove(image);
    show_status_line(nullptr);
    if (sample.reply.status != STATUS_OK) {
        log_message("wgbench: %s has no profile: %s", get_workload_label(&image->id),
                    is_interrupted() ? "interrupted" : sample.note);
        return is_contract_violation(sample.reply.status) ? EXIT_FINDING : EXIT_ERROR;
    }
    const char *callgrind_file_name = arena_format("callgrind.out.%zu", workload_number),
               *stacks_file_name = arena_format("stacks-%zu.folded", workload_number);
    print_profile(image, &sample, max_row_count);
    save_callgrind_file(tested_engine->program, output_directory, callgrind_file_name);
    write_folded_stacks(&sample.profile.sites, output_directory, stacks_file_name);
    printf("Wrote %s/%s for KCachegrind, and %s for flame graphs.\n\n", output_directory,
           callgrind_file_name, stacks_file_name);
    sample_free(&sample);
    return EXIT_SUCCESS;
}

static void write_source_properties(const struct engine_under_test *tested_engine,
                                    const char *output_directory) {
    struct results results = {0};
    record_engine_under_test(&results);
    csv_write(output_directory, "source.csv", property_format, results.properties.items,
              results.properties.count);
    printf("This profile is of %s, from %s. It was built by %s with the flags %s.\n",
           tested_engine->engine->name, tested_engine->source, results.metadata.compiler,
           results.metadata.flags);
    free(results.properties.items);
}

int run_profile_command(struct options *options) {
    if (options->arguments.count + options->selection.filters.count == 0)
        exit_with_error(EXIT_ERROR, "name a trace, or a workload such as --filter ring/10000");
    for (size_t i = 0; i < options->arguments.count; i++)
        strings_intern(&options->selection.traces, options->arguments.items[i]);
    const char *callgrind_error = get_callgrind_error();
    if (callgrind_error)
        exit_with_error(EXIT_ERROR, "%s", callgrind_error);
    struct suite suite = select_suite(&options->selection);
    struct image *images = create_images(&suite);
    catch_interruptions();
    const struct engine_under_test tested_engine = select_engine_under_test(options, false);
    const char *output_directory =
        claim_directory(options->output_path, "profile", "stacks-1.folded");
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < suite.entries.count && !is_interrupted(); i++) {
        const int image_status = profile_image(&tested_engine, &images[i], output_directory, i + 1,
                                               options->max_list_length);
        if (image_status != EXIT_SUCCESS && status != EXIT_FINDING)
            status = image_status;
    }
    write_source_properties(&tested_engine, output_directory);
    free(images);
    free(suite.entries.items);
    return is_interrupted() ? EXIT_ERROR : status;
}
