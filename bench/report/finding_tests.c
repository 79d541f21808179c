/* Writes the unit tests and commands that reproduce findings, to files or to a page. */
#include "report/findings.h"
#include "report/reproducer/unit_test.h"
#include "support/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Writes the percent-encoded URL of `path`, relative to `directory`. Both are canonical paths. */
static void write_relative_url(FILE *file, const char *directory, const char *path) {
    const char *base_path = arena_format("%s/", strings_equal(directory, "/") ? "" : directory);
    size_t common_length = 0;
    for (size_t i = 0; base_path[i] && base_path[i] == path[i]; i++)
        if (base_path[i] == '/')
            common_length = i + 1;
    for (const char *cursor = base_path + common_length; *cursor; cursor++)
        if (*cursor == '/')
            fputs("../", file);
    for (const char *cursor = path + common_length; *cursor; cursor++) {
        const unsigned char byte = (unsigned char)*cursor;
        if ((isascii(byte) && isalnum(byte)) || strchr("/.-_", byte))
            putc(byte, file);
        else
            fprintf(file, "%%%02X", byte);
    }
}

/* Writes a link to the trace of `finding` and, for a check, the command that reproduces it. Writes
 * nothing if the trace file does not exist. */
static void write_reproduction_steps(struct page *page, const struct results *results,
                                     const struct finding *finding) {
    char *path = realpath(arena_format("%s/%s.trace", results->directory, finding->name), nullptr);
    if (!path)
        return;
    make_directories(page->output_directory);
    char *directory = realpath(page->output_directory, nullptr);
    if (!directory)
        exit_with_errno("resolve", page->output_directory);
    write_html_heading(page, arena_format("Reproducing %s", finding->name), "");
    fputs("<p>The trace is <a href=\"", page->body);
    write_relative_url(page->body, directory, path);
    fputs("\">", page->body);
    write_html_text(page->body, arena_format("%s.trace", finding->name));
    fputs("</a>.</p>\n", page->body);
    if (results->kind->has_failure_command && *results->metadata.command) {
        write_html_element(
            page->body, "p", nullptr,
            "This command reproduces the failure. Run it in the directory where the check ran.");
        write_html_element(page->body, "pre", nullptr, results->metadata.command);
    }
    free(directory);
    free(path);
}

/* Closes `source`, and writes its text into `page` or, if `page` is null, into `directory`. */
static void save_test_source(struct page *page, const char *directory, const char *file_name,
                             const char *description, struct text_stream *source) {
    const char *text = text_stream_close(source);
    if (page)
        write_html_listing(page, file_name, description, text);
    else
        write_file(directory, file_name, text, source->size);
}

static void write_unit_tests(struct page *page, const struct results *results,
                             const struct finding *finding) {
    struct expected_results expected;
    struct workload workload = load_finding_trace(results, finding, &expected);
    if (workload.operation_count > 0 && workload.group_count <= MAX_TEST_GROUPS) {
        if (page)
            write_html_heading(
                page, arena_format("Tests for %s", finding->name),
                "Each asserts the expected results of the shrunk trace. Open one to copy it.");
        struct text_stream source;
        write_c_test(text_stream_open(&source), &workload, &expected);
        save_test_source(page, results->directory, arena_format("%s.c", finding->name),
                         "a whole program, for a graph behind waitgraph.h", &source);
        if (is_supported_by_llvm(&workload, &expected)) {
            write_llvm_test(text_stream_open(&source), &workload, &expected);
            save_test_source(page, results->directory, arena_format("%s.cpp", finding->name),
                             "for LLVM's WaitingOnGraphTest.cpp", &source);
        }
    }
    expected_results_free(&expected);
    workload_free(&workload);
}

void write_finding_tests(struct page *page, const struct results *results) {
    FOR_EACH (finding, results->findings) {
        if (page)
            write_reproduction_steps(page, results, finding);
        if (finding->status != STATUS_OK)
            write_unit_tests(page, results, finding);
    }
}
