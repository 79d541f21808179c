/* Implements the verdicts on peak memory and leaks. */
#include "results/memory_verdict.h"

#include <math.h>

/* The resident size of a process grows in large steps, so a smaller increase is noise. */
constexpr double MIN_FOOTPRINT_INCREASE_BYTES = 4 << 20;

double get_allocator_count(const struct reply *reply, uint64_t value) {
    return reply->allocation_count > 0 ? (double)value : (double)NAN;
}

/* Without heap statistics, a leak that bypasses the counting allocator cannot be ruled out. */
static bool is_leak_unknown(const struct reply *reply) {
    return reply->is_heap_unavailable && reply->leaked_bytes == 0;
}

double get_leaked_bytes(const struct reply *reply) {
    if (is_leak_unknown(reply))
        return NAN;
    return reply->leaked_bytes ? (double)reply->leaked_bytes : get_allocator_count(reply, 0);
}

static void set_change_values(struct change *change, double base_bytes, double new_bytes) {
    const double ratio = base_bytes > 0 ? new_bytes / base_bytes : (double)NAN;
    change->value[BASE] = base_bytes;
    change->value[NEW] = new_bytes;
    change->ratio = (struct estimate){ratio, ratio, ratio};
}

static enum verdict classify_memory_ratio(double ratio, double threshold) {
    if (isnan(ratio))
        return VERDICT_NOT_COMPARED;
    if (ratio > 1 + threshold)
        return VERDICT_LARGER;
    if (ratio < 1 / (1 + threshold))
        return VERDICT_SMALLER;
    return VERDICT_SAME;
}

void classify_peak_memory(struct change *change, const struct reply *base_reply,
                          const struct reply *new_reply, double threshold) {
    set_change_values(change, get_allocator_count(base_reply, base_reply->peak_bytes),
                      get_allocator_count(new_reply, new_reply->peak_bytes));
    change->verdict = classify_memory_ratio(change->ratio.median, threshold);
    change->note = isnan(change->ratio.median) ? "the engine does not count its memory" : "";

    /* The process's footprint reveals memory that bypasses the counting allocator. */
    const double base_footprint_bytes = (double)base_reply->footprint_bytes;
    const double new_footprint_bytes = (double)new_reply->footprint_bytes;
    if (change->verdict != VERDICT_LARGER &&
        new_footprint_bytes > base_footprint_bytes * (1 + threshold) &&
        new_footprint_bytes > base_footprint_bytes + MIN_FOOTPRINT_INCREASE_BYTES) {
        set_change_values(change, fmax(base_footprint_bytes, 1), new_footprint_bytes);
        change->verdict = VERDICT_LARGER;
        change->note =
            "of the whole process; the allocator that the graph is given does not show it";
    }
}

void classify_leak(struct change *change, const struct reply *base_reply,
                   const struct reply *new_reply) {
    change->value[BASE] = get_leaked_bytes(base_reply);
    change->value[NEW] = get_leaked_bytes(new_reply);
    if (is_leak_unknown(new_reply) && base_reply->leaked_bytes == 0) {
        change->verdict = VERDICT_NOT_COMPARED;
        change->note =
            "finding a leak through malloc needs the heap statistics of glibc's allocator";
        return;
    }
    if (new_reply->leaked_bytes > base_reply->leaked_bytes)
        change->verdict = VERDICT_LEAKS;
    else if (new_reply->leaked_bytes < base_reply->leaked_bytes)
        change->verdict = VERDICT_SMALLER;
    else
        change->verdict = VERDICT_SAME;
    change->note = new_reply->leaked_bytes && base_reply->leaked_bytes ? "both sides leak" : "";
}
