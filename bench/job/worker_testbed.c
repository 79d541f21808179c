/* Implements the testbed with real builds and worker processes. */
#include "job/worker_testbed.h"

#include "check/search.h"
#include "revisions/toolchain.h"
#include "support/clock.h"
#include "support/files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr double SHRINK_TIMEOUT_S = 10;
constexpr size_t MAX_LISTED_REVISIONS = 10;

struct revision_state {
    struct build build;
    bool is_checked, has_finding;
    struct engine_failure failure; /* the result of the quick check, once `is_checked` is true */
    const char *failure_note;
};

void add_revision(struct job *job, struct checkout *checkout, const char *commit,
                  const char *subject) {
    struct revision revision = {.checkout = checkout,
                                .subject = subject,
                                .engine = checkout->engine->name,
                                .state = allocate_array(1, sizeof(struct revision_state))};
    if (commit) {
        revision.commit = arena_format("%s", commit);
        revision.id = revision.commit;
    } else {
        revision.id = has_sources(checkout) ? "working tree" : "as built";
    }
    if (!subject)
        revision.subject = commit ? git_get_subject(&checkout->project, commit) : "";
    revision.label = job->engines.count > 1 ? revision.engine : arena_format("%.12s", revision.id);
    LIST_ADD(job->revisions, revision);
}

void add_commit_range(struct job *job, const char *from_commit, const char *to_commit) {
    struct checkout *checkout = job->checkouts;
    struct strings log_lines = list_engine_commits(checkout, from_commit, to_commit);
    add_revision(job, checkout, from_commit, nullptr);
    for (size_t i = 0; i < log_lines.count; i++) {
        const char *line = log_lines.items[i];
        const size_t hash_length = strcspn(line, " ");
        const char *subject = line[hash_length] == ' ' ? line + hash_length + 1 : "";
        add_revision(job, checkout, arena_format("%.*s", (int)hash_length, line),
                     arena_sanitize(subject));
    }
    strings_free(&log_lines);
}

struct build *get_build(struct job *job, size_t revision_index) {
    return &job->revisions.items[revision_index].state->build;
}

static const char *ensure_build(struct job *job, size_t revision_index) {
    const struct revision *revision = &job->revisions.items[revision_index];
    struct build *build = get_build(job, revision_index);
    if (!build->directory) {
        show_progress(-1, "building %s", revision->label);
        *build = build_revision(revision->checkout, revision->commit);
    }
    return build->errors;
}

static void drop_build(struct job *job, size_t revision_index) {
    build_free(get_build(job, revision_index));
}

/* Both ends of the range must take their headers from the same source. Otherwise the difference
 * between installed and revision headers would be attributed to a commit. */
void select_headers(struct job *job, size_t first_index, size_t last_index) {
    const size_t revision_indexes[SIDE_COUNT] = {first_index, last_index};
    const char *fallback_reason = "The repository has none of them.";
    const char *file_name = nullptr;
    bool has_revision_headers = false, uses_installed_headers = false;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct revision *revision = &job->revisions.items[revision_indexes[side]];
        struct checkout *checkout = revision->checkout;
        struct build *build = &revision->state->build;
        if (!checkout->uses_revision_headers || build->directory)
            continue;
        file_name = strrchr(arena_format("/%s", checkout->engine->paths), '/') + 1;
        show_progress(-1, "building %s", revision->label);
        *build = build_with_header_fallback(checkout, revision->commit, &fallback_reason);
        if (build->sources.header_count > 0) {
            has_revision_headers = true;
        } else if (checkout->uses_revision_headers && has_revision_headers && !revision->commit) {
            checkout->uses_revision_headers = false;
            fallback_reason = "The working tree has none of them.";
        }
        if (!checkout->uses_revision_headers)
            uses_installed_headers = true;
    }
    if (uses_installed_headers && has_revision_headers)
        drop_build(job, first_index);
    if (!file_name)
        return;
    if (has_revision_headers && !uses_installed_headers)
        add_warning(job->results, arena_format("%s and the headers that it includes come from each "
                                               "revision. The libraries are the installed ones.",
                                               file_name));
    else
        add_warning(job->results,
                    arena_format("Only %s varies, and the headers that it includes are the "
                                 "installed ones. %s",
                                 file_name, fallback_reason));
}

static const char *get_finding_commit(const struct revision *revision) {
    return has_sources(revision->checkout) ? revision->id : "";
}

static struct sample check_revision(struct job *job, size_t revision_index, bool records_finding) {
    const struct revision *revision = &job->revisions.items[revision_index];
    struct revision_state *state = revision->state;
    const struct description *description = revision->checkout->engine;
    const struct engine_under_test test_config = {description,
                                                  state->build.program,
                                                  {.kind = KEYS_SHARED},
                                                  .timeout_s =
                                                      fmax(1, job->sampling.request.timeout_s)};
    if (!state->is_checked && description->role != ROLE_BASELINE) {
        show_progress(-1, "checking %s", revision->label);
        state->failure = run_quick_check(&test_config);
        state->failure_note = "";
        if (state->failure.source)
            state->failure_note =
                arena_format("it breaks the contract, on %s", state->failure.source);
        state->is_checked = true;
    }
    if (state->failure.status != STATUS_OK && records_finding && !state->has_finding) {
        add_finding(job->results, &test_config, get_finding_commit(revision), &state->failure,
                    SHRINK_TIMEOUT_S);
        state->has_finding = true;
    }
    return (struct sample){.reply.status = state->failure.status, .note = state->failure_note};
}

static void investigate_revision_failure(struct job *job, size_t revision_index,
                                         const struct image *image) {
    const struct revision *revision = &job->revisions.items[revision_index];
    if (revision->state->has_finding)
        return;
    investigate_failure(job->results, revision->checkout->engine, revision->state->build.program,
                        get_finding_commit(revision), image->entry);
    revision->state->has_finding = true;
}

static bool are_builds_identical(struct job *job, size_t first_index, size_t second_index) {
    const struct build *first_build = get_build(job, first_index);
    const struct build *second_build = get_build(job, second_index);
    if (first_build->program_hash == second_build->program_hash)
        return true;
    /* Some builds embed their directory's path in the program, so also compare the sources. */
    return job->revisions.items[first_index].checkout ==
               job->revisions.items[second_index].checkout &&
           first_build->sources.hash == second_build->sources.hash;
}

static void relink_build(struct job *job, size_t revision_index) {
    relink_worker(get_build(job, revision_index), &job->random_state);
}

static struct sample sample_build(struct job *job, size_t revision_index, const struct image *image,
                                  struct request request) {
    struct build *build = get_build(job, revision_index);
    const char *program =
        request.passes & PASS_INSTRUCTIONS ? get_unstripped_program(build) : build->program;
    return take_sample(&build->config, program, image, request);
}

/* PASS_MEMORY is not timed, so it runs PROGRAM-turns if that exists. That variant of the engine's
 * program also counts loop iterations. */
static struct sample sample_engine(const struct job *job, size_t engine_index,
                                   const struct image *image, struct request request) {
    const struct description *description = &job->engines.items[engine_index];
    if (request.passes == PASS_MEMORY) {
        const char *counting_program =
            arena_format("%s" COUNTING_PROGRAM_SUFFIX, description->program);
        if (access(counting_program, X_OK) == 0)
            return take_sample(description, counting_program, image, request);
    }
    return take_sample(description, description->program, image, request);
}

static const struct build *get_const_build(struct job *job, size_t revision_index) {
    return get_build(job, revision_index);
}

static struct compilation get_compilation(struct job *job, size_t revision_index) {
    return get_build_compilation(get_build(job, revision_index));
}

static uint64_t hash_build_runtime(struct job *job, size_t revision_index) {
    return hash_runtime(get_build(job, revision_index)->program);
}

const struct testbed worker_testbed = {
    .take_sample = sample_build,
    .get_time_ns = get_time_ns,
    .build_revision = ensure_build,
    .drop_build = drop_build,
    .check_revision = check_revision,
    .investigate_failure = investigate_revision_failure,
    .are_builds_identical = are_builds_identical,
    .relink_build = relink_build,
    .get_counting_error = get_callgrind_error,
    .sample_engine = sample_engine,
    .check_preconditions = check_preconditions,
    .get_build = get_const_build,
    .get_compilation = get_compilation,
    .hash_runtime = hash_build_runtime,
};

void save_build(struct job *job, size_t revision_index, const char *directory) {
    const struct revision *revision = &job->revisions.items[revision_index];
    struct build *build = get_build(job, revision_index);
    make_directories(directory);
    if (has_sources(revision->checkout))
        export_sources(revision->checkout, &build->config, revision->commit, directory);
    copy_file(get_unstripped_program(build), directory, "worker");
}

/* Adds one warning for each distinct config_source_note, listing the revisions that have it. */
static void report_config_sources(struct job *job) {
    for (size_t first_index = 0; first_index < job->revisions.count; first_index++) {
        const char *note = get_build(job, first_index)->config_source_note;
        if (!note)
            continue;
        const char *labels = "";
        size_t match_count = 0;
        for (size_t i = first_index; i < job->revisions.count; i++) {
            struct build *build = get_build(job, i);
            if (!build->config_source_note || !strings_equal(build->config_source_note, note))
                continue;
            build->config_source_note = nullptr;
            if (match_count < MAX_LISTED_REVISIONS)
                labels = arena_format("%s%s %s", labels, *labels ? "," : "",
                                      job->revisions.items[i].label);
            match_count++;
        }
        if (match_count > MAX_LISTED_REVISIONS)
            labels = arena_format("%s and %zu more", labels, match_count - MAX_LISTED_REVISIONS);
        add_warning(job->results, arena_format("%s:%s.", note, labels));
    }
}

/* Warns if the first and last revisions have different compiler flags, because attribution to
 * source lines cannot show that cause. */
static void report_flag_change(struct job *job) {
    if (job->revisions.count < SIDE_COUNT || job->engines.count != 1)
        return;
    const size_t last_index = job->revisions.count - 1;
    const char *first_command = get_build(job, 0)->compile_command;
    const char *last_command = get_build(job, last_index)->compile_command;
    if (first_command && last_command && !strings_equal(first_command, last_command))
        add_warning(
            job->results,
            arena_format("The Makefile's flags differ: %s is compiled with `%s`, and %s with `%s`.",
                         job->revisions.items[0].label, first_command,
                         job->revisions.items[last_index].label, last_command));
}

void free_revisions(struct job *job) {
    report_flag_change(job);
    report_config_sources(job);
    FOR_EACH (revision, job->revisions) {
        build_free(&revision->state->build);
        engine_failure_free(&revision->state->failure);
        free(revision->state);
        free(revision->cached_counts.items);
    }
    free(job->revisions.items);
}
