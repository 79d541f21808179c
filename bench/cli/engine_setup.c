/* Loads a job's engines, and finds the checkout or the program of each. */
#include "cli/engine_setup.h"

#include "cli/source.h"
#include "results/directory.h"
#include "support/files.h"

#include <stdlib.h>
#include <unistd.h>

void load_engines(struct job *job, const struct options *options) {
    const struct strings *names = &options->engines;
    for (size_t i = 0; i < names->count; i++) {
        LIST_ADD(job->engines, load_engine_description(names->items[i], ""));
        /* Two builds of one program can have the same name. If so, use the --engine arguments as
         * their names. */
        for (size_t other_index = 0; other_index < i; other_index++) {
            if (!strings_equal(load_engine_description(names->items[other_index], "").name,
                               job->engines.items[i].name))
                continue;
            job->engines.items[other_index].name = arena_sanitize(names->items[other_index]);
            job->engines.items[i].name = arena_sanitize(names->items[i]);
        }
    }
    for (size_t i = 0; i < names->count; i++) {
        const struct description description = job->engines.items[i];
        job->results->metadata.engine =
            arena_format("%s%s%s", job->results->metadata.engine, i ? " " : "", description.name);
        if (*description.version)
            set_property(&job->results->properties, description.name, "%s", description.version);
    }
}

static const char *get_repository(const struct job *job, const struct options *options,
                                  size_t engine_index) {
    return options->repository && uses_source_options(job->engines.items, job->engines.count,
                                                      engine_index, options->repository)
               ? options->repository
               : nullptr;
}

/* Adds a warning that names the source of an engine that is not in the title. Releases and baseline
 * engines are identified by their names. */
static void add_source_warning(struct results *results, const struct engine_source *source) {
    const struct description *description = source->checkout.engine;
    if (!description->is_release && description->role != ROLE_BASELINE)
        add_warning(results, arena_format("%s is from %s.", description->name, source->label));
}

/* Opens the checkout for one of two engines when its side has no revision. The source is selected
 * as for `wgbench run`. */
static struct checkout open_side_checkout(struct job *job, enum side side, const char *repository) {
    const struct description *description = &job->engines.items[side];
    struct engine_source source = select_source(description, repository, nullptr);
    if (!source.is_prebuilt)
        return source.checkout;
    if (side == NEW)
        record_source(job->results, &source);
    record_engine_properties(&job->results->properties, &source);
    add_source_warning(job->results, &source);
    strings_free(&source.checkout.watched_paths);
    return open_prebuilt_checkout(description);
}

void open_checkouts(struct job *job, const struct options *options) {
    const char *const revisions[SIDE_COUNT] = {options->base_revision, options->new_revision};
    const size_t engine_count = job->engines.count;
    const bool has_sides = job->results->kind->has_two_sides;
    if (engine_count > (has_sides ? SIDE_COUNT : 1))
        exit_with_error(EXIT_ERROR,
                        has_sides ? "a comparison has two sides, so it takes one --engine or two"
                                  : "commits are compared for one --engine at a time");
    job->checkouts = allocate_array(engine_count, sizeof *job->checkouts);
    for (size_t side = 0; side < engine_count && side < SIDE_COUNT; side++) {
        const struct description *description = &job->engines.items[side];
        const char *repository = get_repository(job, options, side);
        job->checkouts[side] = engine_count == 1 || revisions[side]
                                   ? select_repository(description, repository)
                                   : open_side_checkout(job, (enum side)side, repository);
        add_warning(job->results, description->warning);
    }
    /* Provisional values, which set_side_label and begin_job replace. */
    if (has_sources(&job->checkouts[engine_count - 1])) {
        record_commit(&job->results->metadata, "");
        record_compilation(&job->results->metadata,
                           predict_compilation(&job->engines.items[engine_count - 1]));
    }
    for (enum phase phase = PHASE_WARM; phase < PHASE_COUNT; phase++)
        job->enabled_phases[phase] =
            phase >= PHASE_COLD || (job->engines.items->phases[phase] &&
                                    job->engines.items[engine_count - 1].phases[phase]);
    job->enabled_phases[PHASE_LONGEST_CALL] = job->results->kind->measures_longest_call;
}

/* If the installation has PROGRAM-turns, with which a run counts loop iterations, builds the same
 * for `source` and links it next to `program`. */
static void build_counting_program(const struct engine_source *source, const char *program) {
    const struct description *description = source->checkout.engine;
    if (!*description->file || *description->directory ||
        !is_regular_file(arena_format("%s" COUNTING_PROGRAM_SUFFIX, description->program)))
        return;
    const struct description counting_engine =
        load_engine_description(description->name, "-DWG_COUNT_TURNS");
    struct checkout checkout = source->checkout;
    checkout.engine = &counting_engine;
    struct build build = build_revision(&checkout, source->revision);
    const char *link_path = arena_format("%s" COUNTING_PROGRAM_SUFFIX, program);
    if (!build.errors && symlink(build.program, link_path) != 0)
        exit_with_errno("write", link_path);
    strings_free(&build.objects);
}

void prepare_programs(struct job *job, const struct options *options) {
    const size_t engine_count = job->engines.count;
    struct results *results = job->results;
    struct engine_source *sources = allocate_array(engine_count, sizeof *sources);
    /* Select all sources before building any, so that an invalid option fails quickly. */
    for (size_t i = 0; i < engine_count; i++) {
        const bool uses_options =
            (options->repository || options->revision) &&
            uses_source_options(job->engines.items, engine_count, i, options->repository);
        sources[i] =
            select_source(&job->engines.items[i], uses_options ? options->repository : nullptr,
                          uses_options ? options->revision : nullptr);
        if (sources[i].is_prebuilt)
            require_program(&job->engines.items[i]);
    }
    for (size_t i = 0; i < engine_count; i++) {
        struct description *description = &job->engines.items[i];
        struct engine_source *source = &sources[i];
        if (!source->is_prebuilt) {
            struct build build = build_source(source);
            const char *program = get_unstripped_program(&build);
            build_counting_program(source, program);
            description->program = program;
            strings_free(&build.objects);
            set_property(&results->properties, description->name, "%s%s%s", source->label,
                         *description->version ? ", " : "", description->version);
        }
        record_engine_properties(&results->properties, source);
        if (i > 0)
            add_source_warning(results, source);
        strings_free(&source->checkout.watched_paths);
    }
    record_source(results, sources);
    results->metadata.source =
        arena_format("%s, from %s", job->engines.items->name, sources->label);
    free(sources);
}
