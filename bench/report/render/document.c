/* Builds and frees documents. */
#include "report/render/document.h"

#include <stdlib.h>
#include <string.h>

struct section *add_section(struct document *document, const char *title, const char *caption,
                            struct table table) {
    static struct section discarded_section;
    table_drop_empty_columns(&table);
    if (table.columns.count == 0) {
        table_free(&table);
        return &discarded_section;
    }
    LIST_ADD(document->sections, (struct section){title, caption, .table = table});
    return &document->sections.items[document->sections.count - 1];
}

void document_free(struct document *document) {
    free(document->verdict);
    free(document->cause);
    free(document->details);
    FOR_EACH (section, document->sections)
        table_free(&section->table);
    free(document->sections.items);
}
