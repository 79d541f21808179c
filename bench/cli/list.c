/* `wgbench list`: prints the workloads of a suite. */
#include "cli/commands.h"
#include "report/render/document.h"

#include <stdlib.h>

int run_list_command(struct options *options) {
    const struct suite suite = select_suite(&options->selection);
    struct table table = table_create("workload,family,description");
    FOR_EACH (entry, suite.entries) {
        table_add_row(&table);
        table_set(&table, "workload", "%s", format_entry_label(entry));
        table_set(&table, "family", "%s", entry->family);
        table_set(&table, "description", "%s",
                  entry->shape ? entry->shape->summary : "a recorded trace");
    }
    print_table(&table);
    table_free(&table);
    free(suite.entries.items);
    return EXIT_SUCCESS;
}
