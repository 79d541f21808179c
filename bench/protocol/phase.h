/* Defines the phases of a replay, which a worker measures and results report. */
#ifndef PHASE_H
#define PHASE_H

/* The part or aspect of a replay that a value measures. PHASE_EMIT and PHASE_RESOLVE partition the
 * operations; PHASE_SIMPLIFY and PHASE_LOCKED partition the time of each operation. */
enum phase : unsigned {
    PHASE_WARM,         /* a complete replay, after a warm-up */
    PHASE_EMIT,         /* the operations that are not in PHASE_RESOLVE */
    PHASE_RESOLVE,      /* fails, and emits that settle a node of an earlier operation */
    PHASE_SIMPLIFY,     /* the work that a JIT does outside its lock */
    PHASE_LOCKED,       /* the work that a JIT does under its lock */
    PHASE_COLD,         /* the first replay of a process */
    PHASE_LONGEST_CALL, /* the slowest single call */
    PHASE_MEMORY,       /* the peak memory use */
    PHASE_LEAK,         /* the memory that is still allocated after the graph is destroyed */
    PHASE_COUNT,
    PHASE_NONE = PHASE_COUNT
};

#endif
