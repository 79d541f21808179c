/* Sets and looks up the entries of a list of properties. */
#include "support/properties.h"

static struct property *find_property(const struct properties *properties, const char *name) {
    FOR_EACH (property, *properties)
        if (strings_equal(property->name, name))
            return property;
    return nullptr;
}

void set_property(struct properties *properties, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *value = format_string_va(format, arguments);
    va_end(arguments);
    struct property *property = find_property(properties, name);
    if (property)
        property->value = arena_sanitize(value);
    else
        LIST_ADD(*properties, (struct property){arena_sanitize(name), arena_sanitize(value)});
    free(value);
}

const char *get_property(const struct properties *properties, const char *name) {
    const struct property *property = find_property(properties, name);
    return property ? property->value : "";
}
