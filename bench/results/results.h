/* Defines the data structures that hold the results of a job. A number that was not measured is
 * NaN, and an absent text is the empty string. */
#ifndef RESULTS_H
#define RESULTS_H

#include "registry/description.h"
#include "results/verdict.h"
#include "support/properties.h"

/* The measured quantity. Its unit is nanoseconds, instructions or bytes. */
enum metric : unsigned { METRIC_TIME, METRIC_INSTRUCTIONS, METRIC_BYTES, METRIC_COUNT };

enum side : unsigned { BASE, NEW, SIDE_COUNT };

extern const char *const metric_names[METRIC_COUNT];
extern const char *const side_names[SIDE_COUNT];

struct workload_id {
    const char *name, *family;
    const char *hash; /* of the operations and their keys */
    double size;      /* in nodes */
};

/* Identifies the workload, phase, metric, engine and commit of a row. */
struct result_key {
    struct workload_id workload;
    enum phase phase;
    enum metric metric;
    const char *engine, *commit;
};

/* The summary of one engine's samples for one phase of one workload. */
struct measurement {
    struct result_key key;
    enum role role;
    bool is_release; /* the engine is ORC in a release of LLVM; not stored in the CSV file */
    enum status status;
    const char *note;
    double operation_count, node_count, dependence_count, sample_count;
    struct estimate value; /* after a timeout, `low` is the time limit */
    double emits_per_s, resolves_per_s;
    double op_p50_ns, op_p99_ns, op_max_ns;
    double peak_bytes, allocation_count, loop_iterations, leaked_bytes;
};

/* The change that one commit introduced, measured against the preceding commit. */
struct step {
    enum verdict verdict;
    struct estimate ratio;
    double value[SIDE_COUNT];
    const char *base_commit;
    const char *caveat; /* lists the unmeasurable commits between the two, if any */
};

/* The result of comparing one phase of a workload. `verdict` is VERDICT_NONE if the phase was not
 * classified. */
struct change {
    enum phase phase;
    enum metric metric;
    enum verdict verdict;
    const char *note;
    struct estimate ratio; /* new divided by base */
    struct estimate level; /* in a timeline: the ratio to the origin commit */
    double value[SIDE_COUNT], pair_count;
    struct step step;
};

/* The result of the quick contract check. */
enum contract : unsigned {
    CONTRACT_SATISFIED,
    CONTRACT_VIOLATED,
    CONTRACT_VIOLATED_BY_BOTH,
    CONTRACT_STATE_COUNT
};

/* The comparison of two commits on one workload. An engine failure is stored as the verdict of
 * PHASE_WARM. So is a verdict on the commit itself, such as VERDICT_DOES_NOT_BUILD; the workload's
 * name is then empty. */
struct comparison {
    struct workload_id workload;
    const char *engine, *commit, *subject;
    const char *base_commit;
    enum contract contract;
    double allocation_counts[SIDE_COUNT], peak_bytes[SIDE_COUNT];
    struct change phases[PHASE_COUNT];
};

struct comparisons {
    struct comparison *items;
    size_t count, capacity;
};

/* Iterates over the phases of `comparison` that have a verdict. */
// NOLINTBEGIN(bugprone-macro-parentheses): `change` cannot be parenthesized in a declaration
#define FOR_EACH_CHANGE(change, comparison)                                               \
    for (auto change = (comparison)->phases; change < (comparison)->phases + PHASE_COUNT; \
         change++)                                                                        \
        if (change->verdict != VERDICT_NONE)
// NOLINTEND(bugprone-macro-parentheses)

/* A change, and the comparison that it is part of. */
struct change_row {
    const struct comparison *comparison;
    struct change change;
};

struct change_rows {
    struct change_row *items;
    size_t count, capacity;
};

/* The quantities that a timeline plots. */
enum measure : unsigned {
    MEASURE_TIME,
    MEASURE_COLD,
    MEASURE_INSTRUCTIONS,
    MEASURE_MEMORY,
    MEASURE_COUNT
};

/* A commit on a timeline. */
struct timeline_entry {
    double commit_number; /* the position on the timeline, starting at 1 */
    const char *commit, *subject, *date;
    const char *changed_conditions;       /* differences from the previous commit's conditions */
    const char *origin_commit;            /* the commit whose level is 1 */
    bool has_new_origin;                  /* the previous entry has a different origin */
    struct estimate means[MEASURE_COUNT]; /* the geometric means of the workloads' levels */
    struct comparisons comparisons;
};

struct sample_row {
    struct result_key key;
    double sample_number, repeat_count, value;
    enum side side; /* `side`, `position` and `base_commit` are set only for paired samples */
    double position;
    const char *base_commit;
};

enum cause_kind : unsigned {
    CAUSE_FUNCTION,
    CAUSE_LINE,
    CAUSE_REPLAY_STAGE, /* of a replay: create, emit, resolve or destroy */
    CAUSE_OPERATION,
    CAUSE_UNAVAILABLE, /* `location` explains why another kind of cause is missing */
    CAUSE_KIND_COUNT
};

extern const char *const cause_names[CAUSE_KIND_COUNT];

/* A location, such as a function or a source line, where a workload's cost changed. */
struct cause {
    struct result_key key;
    enum cause_kind kind;
    const char *location;
    double value[SIDE_COUNT];
};

struct causes {
    struct cause *items;
    size_t count, capacity;
};

#define FINDING_SEPARATOR " | "

/* A workload on which an engine failed or, if `status` is STATUS_OK, whose cost grows too fast. The
 * workload is saved as NAME.trace in the results directory, and is shrunk first if the engine
 * failed. */
struct finding {
    const char *name, *engine, *commit;
    enum status status;
    const char *source, *summary;
    const char *reasons; /* lines, with FINDING_SEPARATOR between them */

    /* For the shrunk trace: the index of the failing operation, the state changes that the engine
     * reported, and the nodes that differ from the expected result. */
    double operation_index;
    const char *actual_changes, *differing_nodes;

    const char *function; /* for excess growth: the function whose cost grows most */
};

/* Describes how the results were produced. It is stored in machine.csv with the properties. */
struct metadata {
    int format_version; /* the format version in which the results were first saved */
    bool is_complete;
    double row_count; /* of the main table; used to detect a truncated file */
    const char *date, *timed_scope;
    const char *commit, *compiler, *flags; /* of the first engine, or of the new side */
    bool is_dirty;
    const char *processor, *system;
    enum metric metric;
    const char *engine, *source; /* the engines' names, and the source of the first engine */
    const char *shard, *command;
    const char *warnings, *unapplied_settings, *saved_builds_message; /* messages for the report */
    struct {
        const char *label, *commit;
    } sides[SIDE_COUNT];
    struct {
        const char *build_summary, *checked_summary, *too_slow_summary, *unsupported_summary;
    } check;
    struct {
        const char *subject;
        const char *previous_commit; /* the commit that was stored before this one */
        const char *anchor_commit;   /* the commit that this one was measured against */
        const char *build_config_hash;
        bool has_new_origin; /* no earlier commit was usable as the anchor */
    } record;
    double hunted_recipe_count;
    double added_commit_count; /* by the last update of a store */
};

/* The results of one job. `kind` determines which lists are used; see kind.h. */
struct results {
    const struct result_kind *kind;
    const char *directory;
    struct metadata metadata;
    struct properties properties; /* the rows of machine.csv, for display */
    LIST(struct measurement) measurements;
    struct comparisons comparisons;
    LIST(struct sample_row) sample_rows;
    struct causes causes;
    LIST(struct finding) findings;
    LIST(struct timeline_entry) timeline_entries;
};

/* Returns empty results with the current date and no directory. */
struct results results_create(const struct result_kind *kind);

/* Appends `sentence` to `metadata.warnings`, unless it is already there. */
void add_warning(struct results *results, const char *sentence);

extern const struct workload_id no_workload;

/* These return values in which every measured number is NaN and every text is empty. */
struct metadata make_empty_metadata(void);
struct measurement make_empty_measurement(struct result_key key);
struct change make_empty_change(enum phase phase, enum metric metric);
struct comparison make_empty_comparison(struct workload_id workload, const char *engine_name,
                                        const char *commit);

const char *get_workload_label(const struct workload_id *workload);
bool is_shape(const struct workload_id *workload);

/* Compares the names and, only for shapes, the sizes. */
bool is_same_workload(const struct workload_id *a, const struct workload_id *b);

/* Like is_same_workload, but also compares the hashes of the operations and keys. */
bool is_same_input(const struct workload_id *a, const struct workload_id *b);

/* Returns null if no measurement matches. */
const struct measurement *find_measurement(const struct results *results,
                                           const struct workload_id *workload, enum phase phase,
                                           const char *engine_name);

/* Whether both sides ran, so that `change` has a ratio or a leak verdict. */
bool was_measured(const struct change *change);

/* Whether `a` is more severe than `b`, by verdict and then by ratio. */
bool is_worse(const struct change *a, const struct change *b);

/* Returns the phase that determines the workload's verdict: the worst regression or failure, else
 * an improvement, else the first phase with a verdict. A phase with the same verdict as PHASE_WARM
 * is skipped, except for PHASE_LONGEST_CALL. */
const struct change *get_representative_change(const struct comparison *comparison);

/* Returns a row whose verdict, ratio and values are those of `change->step`. */
struct change_row make_step_row(const struct comparison *comparison, const struct change *change);

/* Returns a row for every phase, or only for the representative phase of each comparison, worst
 * first. The caller frees `items`. */
struct change_rows sort_changes_by_severity(const struct comparisons *comparisons,
                                            bool includes_all_phases);

/* Changes VERDICT_SLOWER and VERDICT_LARGER to VERDICT_ACCEPTED where the ratio is at most 1 +
 * `tolerance`, on the workloads whose label, name or family is `selector`. Returns the number of
 * matching comparisons. */
size_t accept_regressions(struct comparisons *comparisons, const char *selector, double tolerance);

/* Returns the exit status for complete results: EXIT_FINDING after a regression or a contract
 * violation, EXIT_ERROR after a system failure or if nothing was measured, and otherwise
 * EXIT_SUCCESS. */
int evaluate_results(const struct results *results);

/* Returns EXIT_ERROR for incomplete results, and otherwise the status that their kind computes. */
int get_exit_status(const struct results *results);

void results_free(struct results *results);

#endif
