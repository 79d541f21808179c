/* Creates a command's results, and saves and prints them when the command finishes. */
#include "cli/presentation.h"

#include "report/findings.h"
#include "support/files.h"

struct results create_results(const struct result_kind *kind) {
    struct results results = results_create(kind);
    results.metadata.commit = get_build_property("commit");
    results.metadata.is_dirty = strings_equal(get_build_property("dirty"), "yes");
    results.metadata.compiler = get_build_property("compiler");
    results.metadata.flags = get_build_property("flags");
    set_property(&results.properties, "wgbench_commit", "%s%s", results.metadata.commit,
                 results.metadata.is_dirty ? "-dirty" : "");
    return results;
}

int present_results(struct results *results, bool prints_all_rows) {
    results_save(results);
    write_finding_tests(nullptr, results);
    struct document document = describe_results(results);
    if (results->kind->markdown_file)
        write_markdown(&document, results->directory, results->kind->markdown_file);
    print_document(&document, results->directory, prints_all_rows);
    if (*results->metadata.saved_builds_message)
        printf("%s\n", results->metadata.saved_builds_message);
    /* Build the page from the saved, rounded values, so that `wgbench report` produces the same
     * page. A store has no table_file, and its values were already read from disk. */
    const bool should_reload = results->kind->table_file != nullptr;
    struct results saved_results = should_reload
                                       ? results_load(results->directory, KINDS(results->kind))
                                       : (struct results){0};
    const bool is_page_written =
        write_page(should_reload ? &saved_results : results, 1, results->directory);
    results_free(&saved_results);
    print_verdict(&document, results);
    document_free(&document);
    const int status = get_exit_status(results);
    results_free(results);
    if (!is_page_written && status == EXIT_SUCCESS)
        return EXIT_ERROR;
    return status;
}
