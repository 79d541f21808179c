/* Implements the HTML writer, and embeds the page's style sheet and script. */
#include "report/render/html.h"

#include <stdlib.h>
#include <string.h>

static const unsigned char style_sheet[] = {
#embed "page.css" suffix(, 0)
};

static const unsigned char script[] = {
#embed "page.js" suffix(, 0)
};

void write_html_prologue(FILE *file, const char *title) {
    fputs(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" "
        "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
        file);
    write_html_element(file, "title", nullptr, title);
    fprintf(file, "<style>\n%s</style>\n</head>\n<body>\n", (const char *)style_sheet);
}

void write_html_epilogue(FILE *file) {
    fprintf(file, "<script>\n%s</script>\n</body>\n</html>\n", (const char *)script);
}

const char *get_html_entity(char character) {
    switch (character) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    default:
        return nullptr;
    }
}

void write_html_text(FILE *file, const char *text) {
    for (; *text; text++) {
        const char *entity = get_html_entity(*text);
        if (entity)
            fputs(entity, file);
        else
            putc(*text, file);
    }
}

static void open_element(FILE *file, const char *tag, const char *class_name) {
    if (class_name)
        fprintf(file, "<%s class=\"%s\">", tag, class_name);
    else
        fprintf(file, "<%s>", tag);
}

void write_html_element(FILE *file, const char *tag, const char *class_name, const char *text) {
    open_element(file, tag, class_name);
    write_html_text(file, text);
    fprintf(file, "</%s>", tag);
}

void write_html_heading(struct page *page, const char *title, const char *caption) {
    fprintf(page->body, "<h2 id=\"s%zu-%zu\">", page->article_number, page->headings.count);
    write_html_text(page->body, title);
    fprintf(page->body, "</h2><a class=\"contents-link\" href=\"#r%zu\">Contents</a>",
            page->article_number);
    write_html_element(page->body, "p", "caption", caption);
    putc('\n', page->body);
    strings_add(&page->headings, "%s", title);
}

void write_table_of_contents(FILE *file, const struct page *page) {
    fputs("\n<nav aria-label=\"Contents\"><ul>", file);
    for (size_t i = 0; i < page->headings.count; i++) {
        fprintf(file, "<li><a href=\"#s%zu-%zu\">", page->article_number, i);
        write_html_text(file, page->headings.items[i]);
        fputs("</a></li>", file);
    }
    fputs("</ul></nav>\n", file);
}

/* Returns `page->views.count` if `label` has no view. */
static size_t find_view_index(const struct page *page, const char *label) {
    return find_word((const char *const *)page->view_labels.items, page->view_labels.count, label);
}

/* Writes `text` as a link to the view of the workload `label`, or unlinked if it has no view. */
static void write_view_link(FILE *file, const struct page *page, const char *label,
                            const char *text) {
    const size_t view_index = find_view_index(page, label);
    if (view_index == page->view_labels.count) {
        write_html_text(file, text);
        return;
    }
    fprintf(file, "<a href=\"#w%zu-%zu\">", page->article_number, view_index);
    write_html_text(file, text);
    fputs("</a>", file);
}

/* A token is a word without its trailing punctuation, or a single delimiter. */
static size_t get_token_length(const char *text) {
    size_t length = strcspn(text, " \n,;()");
    if (length > 0 && strchr(".:", text[length - 1]))
        length--;
    return length > 0 ? length : 1;
}

void write_linked_text(FILE *file, const struct page *page, const char *text) {
    while (*text) {
        const size_t length = get_token_length(text);
        char *token = format_string("%.*s", (int)length, text);
        write_view_link(file, page, token, token);
        free(token);
        text += length;
    }
}

static const char *get_column_class(const struct table *table, size_t column_index) {
    if (is_prose_column(table, column_index))
        return "prose";
    return is_numeric_column(table, column_index) ? "number" : nullptr;
}

static void write_table_row(const struct page *page, const struct table *table, size_t row_index,
                            const char *const *class_names) {
    /* A trace's table fills its last column, "actual", only for the operation that failed. */
    const size_t last_index = table->columns.count - 1;
    const bool is_mismatch = strings_equal(table->columns.items[last_index], "actual") &&
                             *table_get_cell(table, row_index, last_index);
    open_element(page->body, "tr", is_mismatch ? "wrong" : nullptr);
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *column_name = table->columns.items[i];
        const char *cell = table_get_cell(table, row_index, i);
        open_element(page->body, "td", class_names[i]);
        if (strings_equal(column_name, "workload"))
            write_view_link(page->body, page, table_get_link(table, row_index), cell);
        else if (strings_equal(column_name, "largest change"))
            write_linked_text(page->body, page, cell);
        else
            write_html_text(page->body, cell);
        fputs("</td>", page->body);
    }
    fputs("</tr>\n", page->body);
}

void write_html_table(const struct page *page, const struct table *table) {
    const char **class_names = allocate_array(table->columns.count, sizeof *class_names);
    fputs("<div class=\"scrollable\"><table>\n<thead><tr>", page->body);
    for (size_t i = 0; i < table->columns.count; i++) {
        class_names[i] = get_column_class(table, i);
        write_html_element(page->body, "th", class_names[i], table->columns.items[i]);
    }
    fputs("</tr></thead>\n<tbody>\n", page->body);
    for (size_t i = 0; i < table->row_count; i++)
        write_table_row(page, table, i, class_names);
    fputs("</tbody>\n</table></div>\n", page->body);
    free(class_names);
}

static void open_details(FILE *file, const char *title, const char *summary) {
    fputs("<details><summary>", file);
    write_html_text(file, title);
    write_html_element(file, "span", "caption", summary);
    fputs("</summary>", file);
}

/* The id is on the inner <div>, because a browser opens a <details> that contains a link's target.
 * Only the first view with each label gets an id. */
void begin_view(struct page *page, const char *label, const char *summary) {
    open_details(page->body, label, summary);
    fputs("<div class=\"view\"", page->body);
    if (!strings_contain(&page->anchored_views, label))
        fprintf(page->body, " id=\"w%zu-%zu\"", page->article_number, find_view_index(page, label));
    fputs(">\n", page->body);
    strings_intern(&page->anchored_views, label);
}

void end_view(const struct page *page) {
    fputs("</div></details>\n", page->body);
}

void write_html_listing(const struct page *page, const char *name, const char *summary,
                        const char *text) {
    open_details(page->body, name, summary);
    write_html_element(page->body, "pre", nullptr, text);
    fputs("</details>\n", page->body);
}
