/* `wgbench machine`: prints the machine's properties. */
#include "cli/commands.h"
#include "report/render/document.h"

#include <stdlib.h>

int run_machine_command(struct options *options) {
    struct properties properties = {0};
    describe_machine(&properties, options->system_root, options->cpu);
    struct table table = table_create_from_properties(&properties);
    print_table(&table);
    table_free(&table);
    free(properties.items);
    return EXIT_SUCCESS;
}
