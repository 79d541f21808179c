/* Declares the callbacks through which the worker implements the functions of engine.h, so that an
 * engine depends only on engine.h and not on the worker. */
#ifndef ENGINE_CALLBACKS_H
#define ENGINE_CALLBACKS_H

#include "engines/engine.h"

struct engine_callbacks {
    void (*report_out_of_memory)(void); /* does not return */
    void (*report_rejection)(size_t operation_index, const char *reason);
    bool (*can_retry_call)(void);
    void (*record_change)(struct engine_key key, bool has_failed);
};

/* Must be called before any function of the engine. */
void set_engine_callbacks(struct engine_callbacks callbacks);

#endif
