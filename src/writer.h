/* Declares the writer's internal functions, which the trace recorders use. */
#ifndef WG_WRITER_H
#define WG_WRITER_H

#include "waitgraph_trace.h"

/* `map_key` replaces each key before it is written. If it returns an error, the trace ends. */
typedef struct {
    wg_status (*map_key)(void *context, wg_key *key);
    void *context;
} wg_key_mapper;

/* Writes `operation`. If `mapper` is NULL, keys are written unchanged. */
wg_status wg_write_operation(wg_writer *writer, const wg_operation *operation,
                             const wg_key_mapper *mapper);

/* Stores `status` unless `writer` already has an error. After an error, no `end` is written. */
void wg_writer_set_error(wg_writer *writer, wg_status status);

#endif
