/* `wgbench report`: writes the plots and the HTML page for saved results. */
#include "cli/commands.h"
#include "cli/presentation.h"

#include <stdlib.h>

int run_report_command(struct options *options) {
    const size_t directory_count = options->arguments.count;
    struct results *results = allocate_array(directory_count, sizeof *results);
    for (size_t i = 0; i < directory_count; i++)
        results[i] = results_load(options->arguments.items[i], ALL_RESULT_KINDS);
    for (size_t i = 0; options->prints_all_rows && i < directory_count; i++) {
        struct document document = describe_results(&results[i]);
        print_document(&document, results[i].directory, true);
        print_verdict(&document, &results[i]);
        document_free(&document);
    }
    const bool is_in_place = directory_count == 1 && !options->output_path;
    const bool is_page_written =
        write_page(results, directory_count,
                   is_in_place ? results->directory
                               : claim_directory(options->output_path, "report", "report.html"));
    for (size_t i = 0; i < directory_count; i++)
        results_free(&results[i]);
    free(results);
    return is_page_written ? EXIT_SUCCESS : EXIT_ERROR;
}
