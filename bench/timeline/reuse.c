/* Stores and compares the hashes that tell whether a record's measurements can be reused. */
#include "timeline/reuse.h"

#include <inttypes.h>
#include <math.h>

static const char *const program_keys[SIDE_COUNT] = {ANCHOR_PROGRAM_KEY, "program_hash"};
static const char *const runtime_keys[SIDE_COUNT] = {"anchor_runtime_hash", "runtime_hash"};

/* This hash and the runtime hash are 0 on a testbed without programs. */
static const char *format_program_hash(struct job *job, size_t revision_index) {
    const struct testbed *testbed = job->testbed;
    const uint64_t hash =
        testbed->get_build ? testbed->get_build(job, revision_index)->program_hash : 0;
    return arena_format("h%016" PRIx64, hash);
}

static const char *format_runtime_hash(struct job *job, size_t revision_index) {
    const struct testbed *testbed = job->testbed;
    const uint64_t hash = testbed->hash_runtime ? testbed->hash_runtime(job, revision_index) : 0;
    return arena_format("h%016" PRIx64, hash);
}

static bool has_instruction_counts(const struct results *record) {
    FOR_EACH (comparison, record->comparisons)
        if (comparison->phases[PHASE_WARM].metric == METRIC_INSTRUCTIONS)
            return true;
    return false;
}

void store_program_hashes(struct job *job, size_t revision_index, size_t anchor_index,
                          struct results *record) {
    const size_t revision_indexes[SIDE_COUNT] = {anchor_index, revision_index};
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        set_property(&record->properties, program_keys[side], "%s",
                     format_program_hash(job, revision_indexes[side]));
        if (has_instruction_counts(record))
            set_property(&record->properties, runtime_keys[side], "%s",
                         format_runtime_hash(job, revision_indexes[side]));
    }
}

/* A record of release 0.3.0 or earlier has no hashes, so it never matches. */
static bool has_same_programs(struct job *job, const struct results *record,
                              const size_t revision_indexes[SIDE_COUNT]) {
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        if (!can_build_revision(job, revision_indexes[side]) ||
            !strings_equal(get_property(&record->properties, program_keys[side]),
                           format_program_hash(job, revision_indexes[side])))
            return false;
    return true;
}

/* Compares what affects an instruction count besides the program: valgrind, the shared libraries,
 * the build configuration, the processor and the operating system. */
static bool has_same_environment(struct job *job, const struct results *record,
                                 const size_t revision_indexes[SIDE_COUNT]) {
    const struct metadata *stored = &record->metadata, *current = &job->results->metadata;
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        if (!strings_equal(get_property(&record->properties, runtime_keys[side]),
                           format_runtime_hash(job, revision_indexes[side])))
            return false;
    return strings_equal(stored->record.build_config_hash, current->record.build_config_hash) &&
           strings_equal(stored->processor, current->processor) &&
           strings_equal(stored->system, current->system);
}

static const struct image *find_image_by_input(const struct job *job,
                                               const struct workload_id *workload) {
    FOR_EACH_IN_ARRAY (image, job->images, job->image_count)
        if (is_same_input(&image->id, workload))
            return image;
    return nullptr;
}

/* Skips comparisons whose base is not the anchor, since the record has no hash of that program. */
static void cache_counts(struct job *job, const struct results *record,
                         const size_t revision_indexes[SIDE_COUNT]) {
    FOR_EACH (comparison, record->comparisons) {
        const struct change *warm_change = &comparison->phases[PHASE_WARM];
        struct cached_count cached = {.image = find_image_by_input(job, &comparison->workload)};
        if (warm_change->metric != METRIC_INSTRUCTIONS || !(warm_change->value[NEW] > 0) ||
            !cached.image ||
            !strings_equal(comparison->base_commit, record->metadata.record.anchor_commit))
            continue;
        for (enum side side = BASE; side < SIDE_COUNT; side++) {
            for (enum phase phase = PHASE_WARM; phase < PHASE_COLD; phase++)
                cached.reply.values[phase] = fmax(comparison->phases[phase].value[side], 0);
            LIST_ADD(job->revisions.items[revision_indexes[side]].cached_counts, cached);
        }
    }
}

void reuse_latest_record(const struct timeline_update *update, struct step_tracker *tracker) {
    struct job *job = update->job;
    if (tracker->latest_index == NO_REVISION)
        return;
    const struct results *record =
        read_record(&update->store, job->revisions.items[tracker->latest_index].id);
    if (!record)
        return;
    const size_t revision_indexes[SIDE_COUNT] = {
        find_revision(job, record->metadata.record.anchor_commit), tracker->latest_index};
    const bool uses_counts = tracker->job->metric == METRIC_INSTRUCTIONS;
    tracker->is_stale = !has_same_programs(job, record, revision_indexes) ||
                        (uses_counts && !has_same_environment(job, record, revision_indexes));
    if (uses_counts && !tracker->is_stale)
        cache_counts(job, record, revision_indexes);
}
