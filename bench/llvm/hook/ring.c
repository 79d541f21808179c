/* Writes to a ring buffer in the shared state, from which wgbench reads a recording. */
#include "llvm/hook/hook.h"

#include <stdlib.h>
#include <unistd.h>

static constexpr unsigned POLL_INTERVAL_US = 100;
static constexpr uint64_t POLLS_BEFORE_LIVENESS_CHECK = 5000;

/* Returns false if wgbench has exited, which always removes the shared state's file. A program that
 * has changed its user or its environment cannot find that file either, so the check starts only
 * after a long wait. */
static bool wait_for_space(struct ring *ring) {
    for (uint64_t poll_count = 0; ring->write_offset - LOAD(ring->read_offset) == RING_BYTES;
         poll_count++) {
        const char *path =
            poll_count < POLLS_BEFORE_LIVENESS_CHECK ? "/" : getenv(SHARED_STATE_VARIABLE);
        if (!path || access(path, F_OK) != 0)
            return false;
        usleep(POLL_INTERVAL_US);
    }
    return true;
}

static ssize_t write_ring(void *cookie, const char *bytes, size_t size) {
    struct ring *ring = cookie;
    size_t written_bytes = 0;
    while (written_bytes < size && wait_for_space(ring)) {
        const uint64_t end_offset = LOAD(ring->read_offset) + RING_BYTES;
        uint64_t offset = ring->write_offset;
        for (; written_bytes < size && offset < end_offset; written_bytes++, offset++)
            ring->bytes[offset % RING_BYTES] = bytes[written_bytes];
        STORE(ring->write_offset, offset);
    }
    return (ssize_t)written_bytes;
}

FILE *open_ring(struct ring *ring) {
    return fopencookie(ring, "w", (cookie_io_functions_t){.write = write_ring});
}
