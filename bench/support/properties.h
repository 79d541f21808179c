/* Declares a list of name-value pairs, in insertion order, that describes a machine or a job. */
#ifndef PROPERTIES_H
#define PROPERTIES_H

#include "support/base.h"

struct property {
    const char *name, *value;
};

/* A zero-initialized list is empty, and `free(properties.items)` releases it. */
struct properties {
    struct property *items;
    size_t count, capacity;
};

/* Adds the property `name`, or replaces its value. */
PRINTF_LIKE(3, 4)
void set_property(struct properties *properties, const char *name, const char *format, ...);

/* Returns the value of the property `name`, or "" if it is not set. */
const char *get_property(const struct properties *properties, const char *name);

#endif
