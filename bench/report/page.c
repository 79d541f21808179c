/* Assembles report.html from the documents, plots and samples of one or more sets of results. */
#include "report/findings.h"
#include "report/render/document.h"
#include "report/render/glossary.h"
#include "report/render/gnuplot.h"
#include "report/render/html.h"
#include "report/render/redaction.h"
#include "report/report.h"
#include "report/sample_views.h"
#include "support/files.h"

#include <stdlib.h>
#include <string.h>

/* Longer details go below the main plot instead of in the banner. */
constexpr size_t MAX_BANNER_DETAILS_BYTES = 1000;

static void write_section(struct page *page, const struct section *section) {
    write_html_heading(page, section->title, section->caption);
    write_html_table(page, &section->table);
    if (section->diagram_svg)
        fprintf(page->body, "<div class=\"scrollable\">%s</div>\n", section->diagram_svg);
}

static void write_glossary(struct page *page, const char *page_text) {
    struct section section = {"Glossary", "", .table = create_glossary_table(page_text)};
    if (section.table.row_count > 0)
        write_section(page, &section);
    table_free(&section.table);
}

static void write_plot(struct page *page, const struct plot_spec *spec, const char *directory) {
    const char *path = arena_format("%s/%s.svg", directory, spec->name);
    char *text = read_file(path, nullptr);
    const char *svg = strstr(text, "<svg");
    if (!svg)
        exit_with_error(EXIT_ERROR, "%s: expected an <svg> element from gnuplot, found none", path);
    write_html_heading(page, spec->title, spec->caption);
    fprintf(page->body, "<div class=\"scrollable plot\">\n%s</div>\n", svg);
    free(text);
}

static void write_paragraph(FILE *file, const struct page *page, const char *class_name,
                            const char *text, const struct results *results) {
    fprintf(file, "<p class=\"%s\">", class_name);
    write_linked_text(file, page, redact_paths(text, results->directory));
    fputs("</p>\n", file);
}

static bool is_trace_section(const struct section *section) {
    return section->diagram_svg || has_suffix(section->title, ".trace");
}

static bool has_details_in_banner(const struct results *results, const struct document *document) {
    return strlen(document->details) <= MAX_BANNER_DETAILS_BYTES && results->findings.count == 0;
}

/* The main graphic comes first: a timeline's charts, a failure's trace, or else the first plot. */
static void write_sections(struct page *page, const struct results *results,
                           const struct document *document, const struct rendered_plots *plots,
                           const char *plot_directory) {
    const struct report_kind *kind = get_report_kind(results);
    size_t plot_index = 0;
    list_sampled_workloads(results, &page->view_labels);
    if (kind->write_overview)
        kind->write_overview(page, results);
    FOR_EACH (section, document->sections)
        if (is_trace_section(section))
            write_section(page, section);
    if (page->headings.count == 0 && plots->count > 0)
        write_plot(page, &plots->items[plot_index++], plot_directory);
    write_finding_tests(page, results);
    if (*document->details && !has_details_in_banner(results, document)) {
        write_html_heading(page, "Details", "");
        write_paragraph(page->body, page, "finding", document->details, results);
    }
    FOR_EACH (section, document->sections)
        if (!is_trace_section(section) && section->level == LEVEL_SUMMARY)
            write_section(page, section);
    for (; plot_index < plots->count; plot_index++)
        write_plot(page, &plots->items[plot_index], plot_directory);
    FOR_EACH (section, document->sections)
        if (!is_trace_section(section) && section->level == LEVEL_DETAIL)
            write_section(page, section);
    if (kind->write_details)
        kind->write_details(page, results);
    write_sample_views(page, results);
}

static void write_properties(struct page *page, const struct results *results) {
    struct section section = {"Commit, compiler and machine",
                              "From machine.csv, which also has the full paths.",
                              .table = table_create("name,value")};
    FOR_EACH (property, results->properties) {
        table_add_row(&section.table);
        table_set(&section.table, "name", "%s", property->name);
        table_set(&section.table, "value", "%s", redact_paths(property->value, results->directory));
    }
    write_section(page, &section);
    table_free(&section.table);
}

static void write_banner(FILE *file, const struct page *page, const struct results *results,
                         const struct document *document) {
    const bool is_warning = get_exit_status(results) != EXIT_SUCCESS || document->shows_regression;
    const bool has_details = has_details_in_banner(results, document);
    const char *cause = document->cause;
    /* If the details are below the plot, their first line replaces a missing cause. */
    if (!*cause && !has_details)
        cause = arena_format("%.*s", (int)strcspn(document->details, "\n"), document->details);
    fprintf(file, "<header class=\"banner%s\">", is_warning ? " warning" : "");
    write_paragraph(file, page, "verdict", document->verdict, results);
    write_paragraph(file, page, "cause", cause, results);
    write_paragraph(file, page, "finding", has_details ? document->details : "", results);
    fputs("</header>", file);
}

/* The sections are buffered first, because the table of contents above them lists their headings.
 * Returns false if gnuplot failed on a plot. */
[[nodiscard]] static bool write_article(FILE *file, const struct results *results,
                                        const struct document *document, size_t article_number,
                                        const char *output_directory, const char *plot_directory) {
    const struct rendered_plots plots =
        render_plots(get_report_kind(results)->plots, results, plot_directory);
    struct text_stream sections_stream, appendix_stream;
    struct page page = {text_stream_open(&sections_stream), .article_number = article_number,
                        .output_directory = output_directory};
    write_sections(&page, results, document, &plots, plot_directory);
    const char *sections_html = text_stream_close(&sections_stream);

    page.body = text_stream_open(&appendix_stream);
    write_glossary(&page,
                   arena_format("%s %s %s", document->verdict, document->cause, sections_html));
    write_properties(&page, results);
    const char *appendix_html = text_stream_close(&appendix_stream);

    fprintf(file, "<article id=\"r%zu\">", article_number);
    write_html_element(file, "h1", nullptr, document->title);
    write_banner(file, &page, results, document);
    write_table_of_contents(file, &page);
    fprintf(file, "%s%s</article>\n", sections_html, appendix_html);
    strings_free(&page.headings);
    strings_free(&page.view_labels);
    strings_free(&page.anchored_views);
    return !plots.has_error;
}

static void write_article_list(FILE *file, const struct results *results,
                               const struct document *documents, size_t count) {
    fputs("<nav aria-label=\"Results on this page\"><ol>", file);
    for (size_t i = 0; i < count; i++) {
        const char *directory = redact_paths(results[i].directory, results[i].directory);
        fprintf(file, "<li><a href=\"#r%zu\">", i + 1);
        write_html_text(file, arena_format("%s (%s)", documents[i].title, directory));
        fputs("</a></li>", file);
    }
    fputs("</ol></nav>\n", file);
}

bool write_page(const struct results *results, size_t count, const char *directory) {
    struct document *documents = allocate_array(count, sizeof *documents);
    for (size_t i = 0; i < count; i++) {
        documents[i] = describe_results(&results[i]);
        documents[i].title = redact_paths(documents[i].title, results[i].directory);
    }
    struct text_stream stream;
    FILE *file = text_stream_open(&stream);
    write_html_prologue(file, documents->title);
    if (count > 1)
        write_article_list(file, results, documents, count);
    bool has_plot_error = false;
    for (size_t i = 0; i < count; i++) {
        const char *plot_directory =
            count > 1 ? arena_format("%s/%zu", directory, i + 1) : directory;
        if (!write_article(file, &results[i], &documents[i], i + 1, directory, plot_directory))
            has_plot_error = true;
        document_free(&documents[i]);
    }
    write_html_epilogue(file);
    const char *html = text_stream_close(&stream);
    write_file(directory, "report.html", html, stream.size);
    printf("%s/report.html\n", directory);
    free(documents);
    return !has_plot_error;
}
