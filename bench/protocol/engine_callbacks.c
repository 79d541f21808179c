/* Defines the functions of engine.h that an engine calls. */
#include "protocol/engine_callbacks.h"

#include <stdlib.h>

bool engine_is_heard;

static struct engine_callbacks installed_callbacks;

void set_engine_callbacks(struct engine_callbacks callbacks) {
    installed_callbacks = callbacks;
}

/* The callback is null if a static initializer of the engine calls this function. */
void engine_out_of_memory(void) {
    if (installed_callbacks.report_out_of_memory)
        installed_callbacks.report_out_of_memory();
    abort();
}

void engine_refused(size_t operation, const char *reason) {
    installed_callbacks.report_rejection(operation, reason);
}

bool engine_may_retry(void) {
    return installed_callbacks.can_retry_call();
}

void engine_hear(struct engine_key key, bool failed) {
    installed_callbacks.record_change(key, failed);
}
