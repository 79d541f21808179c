/* Tests timelines with a scripted machine and stores in real directories. */
#include "../support/check.h"
#include "../support/scripted.h"
#include "report/report.h"
#include "support/files.h"
#include "timeline/update.h"

#include <math.h>
#include <string.h>

static struct scripted_machine machine;
static struct results timeline;
static const char *store_directory, *build_config_hash = "";

static void set_up_timeline(size_t revision_count, size_t workload_count, uint64_t seed) {
    init_scripted_machine(&machine, revision_count, workload_count, seed);
    store_directory = arena_format("%s/store", get_scratch_directory());
    remove_tree(store_directory);
}

/* Updates the store for a branch that ends at `last_index`, measuring from `first_index`, and loads
 * `timeline`. Returns the number of commits added. */
static size_t update_store(size_t first_index, size_t last_index) {
    struct results *saved_results = machine.job.results;
    results_free(&timeline);
    timeline = results_create(&store_kind);
    timeline.directory = store_directory;
    timeline.metadata.is_complete = true;
    timeline.metadata.metric = machine.job.metric;
    timeline.metadata.record.build_config_hash = build_config_hash;
    /* Each real update is a new process, so clear the state that is cached in memory. */
    FOR_EACH (revision, machine.job.revisions) {
        revision->cached_counts.count = 0;
        revision->is_uncountable = false;
    }
    machine.job.results = &timeline;
    struct timeline_update update = {&machine.job, open_store(store_directory), last_index + 1,
                                     first_index, false};
    const struct missing_records missing = find_missing_records(&update);
    const size_t added_count = missing.count ? add_commits(&update, missing) : 0;
    for (size_t i = 0; i <= last_index; i++)
        if (read_record(&update.store, machine.revisions[i].id))
            LIST_ADD(timeline.timeline_entries,
                     (struct timeline_entry){.commit = machine.revisions[i].id});
    load_timeline_entries(&timeline, &update.store);
    machine.job.results = saved_results;
    return added_count;
}

static const struct comparison *get_comparison(size_t commit_index, size_t workload_index) {
    return &timeline.timeline_entries.items[commit_index].comparisons.items[workload_index];
}

static bool has_level(size_t commit_index, double expected_level) {
    const double actual_level =
        timeline.timeline_entries.items[commit_index].means[MEASURE_TIME].median;
    return fabs(actual_level / expected_level - 1) < 0.03;
}

/* Returns a mask in which bit i is set if commit i has a step with `verdict`. */
static unsigned get_step_mask(enum verdict verdict) {
    unsigned commit_mask = 0;
    FOR_EACH (entry, timeline.timeline_entries)
        FOR_EACH (comparison, entry->comparisons)
            FOR_EACH_CHANGE (change, comparison)
                if (change->step.verdict == verdict)
                    commit_mask |= 1U << strtoul(entry->commit, nullptr, 10);
    return commit_mask;
}

static bool has_summary_text(const char *text) {
    struct document document = describe_results(&timeline);
    const bool has_text =
        strstr(arena_format("%s %s %s", document.verdict, document.cause, document.details), text);
    document_free(&document);
    return has_text;
}

static const char *get_record_directory(size_t commit_index) {
    struct store store = open_store_read_only(store_directory);
    const char *path = find_record(&store, machine.revisions[commit_index].id)->directory;
    close_store(&store);
    return path;
}

/* Each commit is 1% slower, which is below the threshold. Multiplying the ratios of adjacent
 * commits would accumulate their noise. */
static void test_gradual_regression_is_measured_without_accumulated_error(void) {
    constexpr size_t LAST_INDEX = MAX_REVISION_COUNT - 1;
    set_up_timeline(MAX_REVISION_COUNT, 1, 5);
    for (size_t revision_index = 1; revision_index <= LAST_INDEX; revision_index++)
        scale_replay_time(&machine, revision_index, 0, 1.01);
    CHECK(update_store(0, LAST_INDEX) == MAX_REVISION_COUNT && !get_step_mask(VERDICT_SLOWER) &&
          !get_step_mask(VERDICT_FASTER));
    const struct change *last_change = &get_comparison(LAST_INDEX, 0)->phases[PHASE_WARM];
    CHECK(last_change->verdict == VERDICT_SLOWER &&
          fabs(last_change->ratio.median / pow(1.01, LAST_INDEX) - 1) < 0.01);
    CHECK(update_store(0, LAST_INDEX) == 0);
}

static void test_step_is_detected_when_the_anchor_times_out(void) {
    set_up_timeline(4, 1, 6);
    machine.replay_ns[0][0] = 1e11;
    scale_replay_time(&machine, 3, 0, 2);
    update_store(0, 3);
    CHECK(get_step_mask(VERDICT_SLOWER) == 1 << 3 &&
          strings_equal(get_comparison(3, 0)->base_commit, "2"));
    CHECK(fabs(get_comparison(3, 0)->phases[PHASE_WARM].ratio.median - 2) < 0.05);
}

static void test_each_step_is_marked_once(void) {
    set_up_timeline(8, 2, 1);
    scale_replay_time(&machine, 2, 0, 1.2);
    scale_replay_time(&machine, 6, 0, 0.9);
    machine.has_build_error[5] = true;
    machine.sample_status[3][1] = machine.sample_status[4][1] = STATUS_CRASHED;
    update_store(0, 7);
    CHECK(get_step_mask(VERDICT_SLOWER) == 1 << 2 && get_step_mask(VERDICT_FASTER) == 1 << 6 &&
          get_step_mask(VERDICT_CRASHED) == 1 << 3);
    const struct change *improvement = &get_comparison(6, 0)->phases[PHASE_WARM];
    CHECK(fabs(improvement->ratio.median - 1.08) < 0.01 &&
          fabs(improvement->step.ratio.median - 0.9) < 0.01);
    CHECK(has_summary_text("of which 1 did not build") &&
          get_exit_status(&timeline) == EXIT_SUCCESS);
}

/* Returns the sample count of an update up to `last_index` in which only commits 0 and 1 build. */
static size_t count_update_samples(size_t last_index) {
    set_up_timeline(MAX_REVISION_COUNT, 1, 1);
    machine.max_noise = 0;
    update_store(0, 0);
    for (size_t revision_index = 2; revision_index < MAX_REVISION_COUNT; revision_index++)
        machine.has_build_error[revision_index] = true;
    update_store(0, last_index);
    return machine.sample_count;
}

/* With more commits in the range, each needs more pairs for the same verdict. */
static void test_significance_level_is_divided_among_commits(void) {
    const size_t short_range_count = count_update_samples(1);
    const size_t long_range_count = count_update_samples(MAX_REVISION_COUNT - 1);
    CHECK(long_range_count >= short_range_count + (size_t)4 * SIDE_COUNT);
}

static void merge_store_into(const char *target_directory) {
    struct strings names = {0};
    list_directory(arena_format("%s/commits", store_directory), &names);
    for (size_t i = 0; i < names.count; i++)
        CHECK(rename(arena_format("%s/commits/%s", store_directory, names.items[i]),
                     arena_format("%s/commits/%s", target_directory, names.items[i])) == 0);
    strings_free(&names);
    remove_tree(store_directory);
    store_directory = target_directory;
}

/* Each case creates two stores; the second has the newer records. A store's triple holds the first
 * commit of each of its two updates, and then the last commit of both. */
static void test_stores_with_different_first_commits_merge_with_correct_levels(void) {
    static const size_t ranges[][2][3] = {{{0, 0, 1}, {2, 2, 4}}, {{2, 2, 4}, {0, 0, 1}},
                                          {{0, 0, 3}, {2, 2, 4}}, {{2, 2, 4}, {0, 0, 3}},
                                          {{1, 1, 1}, {2, 2, 2}}, {{2, 0, 4}, {0, 0, 1}},
                                          {{0, 0, 4}, {3, 2, 4}}, {{4, 2, 4}, {0, 0, 1}}};
    for (current_seed = 0; current_seed < COUNT_OF(ranges); current_seed++) {
        set_up_timeline(5, 1, current_seed);
        scale_replay_time(&machine, 2, 0, 2.67);
        scale_replay_time(&machine, 4, 0, 1.5);
        const char *directories[] = {store_directory,
                                     arena_format("%s/second", get_scratch_directory())};
        for (size_t i = 0; i < COUNT_OF(directories); i++) {
            const size_t *range = ranges[current_seed][i];
            store_directory = directories[i];
            update_store(range[0], range[2]);
            update_store(range[1], range[2]);
        }
        merge_store_into(directories[0]);
        update_store(0, 4);
        const double initial_level = timeline.timeline_entries.items->means[MEASURE_TIME].median;
        CHECK(has_level(1, initial_level) && has_level(2, 2.67 * initial_level) &&
              has_level(3, 2.67 * initial_level) && has_level(4, 2.67 * 1.5 * initial_level));
        CHECK(get_step_mask(VERDICT_SLOWER) == (1 << 2 | 1 << 4) &&
              !has_summary_text("starts again") && update_store(0, 4) == 0);
    }
}

static void test_timeline_restarts_if_no_earlier_commit_builds(void) {
    set_up_timeline(3, 1, 1);
    scale_replay_time(&machine, 2, 0, 2);
    update_store(0, 1);
    machine.has_build_error[0] = machine.has_build_error[1] = true;
    CHECK(update_store(0, 2) == 1 && has_summary_text("The line starts again at 2") &&
          update_store(0, 2) == 0);
}

static void test_truncated_record_is_remeasured(void) {
    set_up_timeline(2, 2, 1);
    scale_replay_time(&machine, 1, 1, 2);
    update_store(0, 1);
    static const struct {
        const char *name;
        size_t max_length;
        bool should_truncate_at_lines; /* odd lengths are extended to the end of the line */
    } files[] = {{"ratios.csv", 300, true}, {"machine.csv", 160, false}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *name = files[i].name;
        for (size_t length = 0; length < files[i].max_length; length += 7) {
            char *text = read_file(arena_format("%s/%s", get_record_directory(1), name), nullptr);
            const size_t line_end = length + strcspn(text + length, "\n") + 1;
            const bool is_at_line_end = files[i].should_truncate_at_lines && length % 2 == 1;
            write_file(get_record_directory(1), name, text, is_at_line_end ? line_end : length);
            free(text);
            CHECK(update_store(0, 1) == 1 && get_step_mask(VERDICT_SLOWER) == 1 << 1);
        }
    }
}

static void set_peak_memory(size_t revision_index, struct sample *sample) {
    sample->reply.allocation_count = 1;
    sample->reply.peak_bytes = 100 + 50 * revision_index;
}

static void test_unmeasured_memory_is_blank_with_an_explanation(void) {
    set_up_timeline(2, 1, 1);
    update_store(0, 1);
    FOR_EACH (entry, timeline.timeline_entries)
        CHECK(isnan(entry->means[MEASURE_MEMORY].median));
    CHECK(has_summary_text("Memory is blank") && has_summary_text("Instructions are blank"));
    set_up_timeline(2, 1, 1);
    machine.modify_sample = set_peak_memory;
    update_store(0, 1);
    CHECK(timeline.timeline_entries.items[0].means[MEASURE_MEMORY].median == 1 &&
          !has_summary_text("Memory is blank"));
    CHECK(fabs(timeline.timeline_entries.items[1].means[MEASURE_MEMORY].median - 1.5) < 1e-9);
}

static void test_commit_with_a_system_failure_is_not_stored(void) {
    set_up_timeline(2, 2, 1);
    machine.sample_status[1][1] = STATUS_OUT_OF_MEMORY;
    CHECK(update_store(0, 1) == 1 && machine.job.has_unmeasured_commits);
    machine.sample_status[1][1] = STATUS_OK;
    CHECK(update_store(0, 1) == 1 && timeline.timeline_entries.count == 2);
}

static size_t uncountable_revision_index;

static void inject_valgrind_failure(size_t revision_index, struct sample *sample) {
    if (revision_index == uncountable_revision_index &&
        machine.last_request.passes & PASS_INSTRUCTIONS)
        *sample =
            (struct sample){.reply.status = STATUS_KILLED, .note = "", .is_uncountable = true};
}

static void test_commit_that_valgrind_cannot_run_is_skipped(void) {
    for (current_seed = 0; current_seed < 4; current_seed++) {
        set_up_timeline(4, 1, 1);
        uncountable_revision_index = current_seed % 2;
        machine.job.metric = current_seed < 2 ? METRIC_TIME : METRIC_INSTRUCTIONS;
        machine.max_noise = 0;
        machine.has_valgrind = true;
        machine.modify_sample = inject_valgrind_failure;
        scale_replay_time(&machine, 2, 0, 2);
        CHECK(update_store(0, 1) == 2 && update_store(0, 3) == 2 && update_store(0, 3) == 0);
        CHECK(!machine.job.has_unmeasured_commits && get_step_mask(VERDICT_SLOWER) == 1 << 2);
        const struct timeline_entry *entries = timeline.timeline_entries.items;
        CHECK(machine.job.metric != METRIC_TIME || (has_level(1, 1) && has_level(3, 2)));
        CHECK(uncountable_revision_index == 0 ||
              isnan(entries[1].means[MEASURE_INSTRUCTIONS].median));
        CHECK(current_seed == 0 || fabs(entries[3].means[MEASURE_INSTRUCTIONS].median - 2) < 1e-6);
    }
}

static void test_step_slightly_above_the_threshold_is_marked(void) {
    set_up_timeline(4, 1, 1);
    machine.max_noise = 0;
    scale_replay_time(&machine, 2, 0, 1.021);
    scale_replay_time(&machine, 3, 0, 1.019);
    update_store(0, 3);
    CHECK(get_step_mask(VERDICT_SLOWER) == 1 << 2);
}

static void test_interval_of_a_new_anchor_propagates_to_later_levels(void) {
    set_up_timeline(3, 1, 1);
    update_store(0, 1);
    machine.has_build_error[0] = true;
    update_store(0, 2);
    const struct estimate anchor = get_comparison(1, 0)->phases[PHASE_WARM].level,
                          ratio = get_comparison(2, 0)->phases[PHASE_WARM].ratio,
                          level = get_comparison(2, 0)->phases[PHASE_WARM].level;
    CHECK(strings_equal(get_comparison(2, 0)->base_commit, "1") && anchor.low < anchor.median &&
          anchor.median < anchor.high);
    CHECK(fabs(level.low - anchor.low * ratio.low) < 1e-9 &&
          fabs(level.high - anchor.high * ratio.high) < 1e-9);
}

/* Every commit's count doubles between the updates, as after a compiler change. Reusing a stored
 * count therefore produces a step. */
static void test_stored_counts_require_the_same_build_config(void) {
    for (current_seed = 0; current_seed < 2; current_seed++) {
        set_up_timeline(3, 1, 1);
        machine.job.metric = METRIC_INSTRUCTIONS;
        machine.max_noise = 0;
        build_config_hash = "old";
        update_store(0, 1);
        scale_replay_time(&machine, 0, 0, 2);
        build_config_hash = current_seed ? "new" : "old";
        update_store(0, 2);
        CHECK(get_step_mask(VERDICT_SLOWER) == (current_seed ? 0 : 1 << 2));
    }
}

static void test_steps_table_shows_the_largest_step_of_a_commit(void) {
    static const double factors[][3] = {{1.2, 1.4, 1.3}, {0.8, 0.6, 0.7}};
    for (current_seed = 0; current_seed < COUNT_OF(factors); current_seed++) {
        set_up_timeline(2, 3, 1);
        for (size_t i = 0; i < 3; i++)
            scale_replay_time(&machine, 1, i, factors[current_seed][i]);
        update_store(0, 1);
        struct document document = describe_results(&timeline);
        size_t match_count = 0;
        FOR_EACH (section, document.sections) {
            if (!strings_equal(section->title, "Steps"))
                continue;
            for (size_t i = 0; i < section->table.columns.count; i++)
                if (has_prefix(table_get_cell(&section->table, 0, i), "w1 "))
                    match_count++;
        }
        CHECK(match_count == 1);
        document_free(&document);
    }
}

static bool has_open_regression(void) {
    struct document document = describe_results(&timeline);
    const bool shows_regression = document.shows_regression;
    document_free(&document);
    return shows_regression;
}

static void test_fix_must_restore_every_affected_workload(void) {
    set_up_timeline(4, 2, 1);
    scale_replay_time(&machine, 1, 0, 100);
    scale_replay_time(&machine, 1, 1, 2);
    scale_replay_time(&machine, 2, 0, 0.01);
    scale_replay_time(&machine, 3, 1, 0.5);
    update_store(0, 2);
    CHECK(has_summary_text("Partly fixed by 2") && has_summary_text("still, w1 ") &&
          !has_summary_text("been fixed") && has_open_regression());
    update_store(0, 3);
    CHECK(has_summary_text("Fixed by 3") && has_summary_text("1 of them has been fixed") &&
          !has_open_regression());
}

static void test_fix_must_be_within_the_threshold(void) {
    static const struct {
        double remaining_ratio;
        const char *threshold_percent;
        bool is_fixed;
    } cases[] = {{2, "2", false}, {1.03, "2", false}, {1.01, "2", true}, {1.03, "5", true}};
    for (current_seed = 0; current_seed < COUNT_OF(cases); current_seed++) {
        set_up_timeline(3, 1, 1);
        machine.max_noise = 0;
        scale_replay_time(&machine, 1, 0, 100);
        scale_replay_time(&machine, 2, 0, cases[current_seed].remaining_ratio / 100);
        update_store(0, 2);
        set_property(&timeline.properties, "threshold_percent", "%s",
                     cases[current_seed].threshold_percent);
        CHECK(has_summary_text("has been fixed") == cases[current_seed].is_fixed);
        CHECK(has_open_regression() != cases[current_seed].is_fixed);
    }
}

static void test_one_improvement_does_not_fix_two_regressions(void) {
    set_up_timeline(4, 1, 1);
    scale_replay_time(&machine, 1, 0, 2);
    scale_replay_time(&machine, 2, 0, 2);
    scale_replay_time(&machine, 3, 0, 0.5);
    update_store(0, 3);
    CHECK(has_summary_text("2 commits made it worse; 1 of them has been fixed") &&
          has_open_regression());
}

static void test_fixing_a_crash_does_not_fix_a_slowdown_of_the_same_commit(void) {
    set_up_timeline(4, 2, 1);
    machine.sample_status[1][0] = STATUS_CRASHED;
    scale_replay_time(&machine, 1, 1, 2);
    scale_replay_time(&machine, 3, 1, 0.5);
    update_store(0, 2);
    CHECK(has_summary_text("Partly fixed by 2") && has_open_regression());
    update_store(0, 3);
    CHECK(has_summary_text("Fixed by 3") && !has_open_regression());
}

static void inject_leak(size_t revision_index, struct sample *sample) {
    static const size_t leaked_bytes[MAX_REVISION_COUNT] = {[1] = 200, [2] = 100};
    sample->reply.allocation_count = 1;
    sample->reply.peak_bytes = 1000;
    sample->reply.leaked_bytes = leaked_bytes[revision_index];
}

static void test_smaller_leak_is_only_a_partial_fix(void) {
    set_up_timeline(4, 1, 1);
    machine.modify_sample = inject_leak;
    update_store(0, 2);
    CHECK(has_summary_text("Partly fixed by 2") && has_summary_text("leaks 100 bytes") &&
          has_open_regression());
    update_store(0, 3);
    CHECK(has_summary_text("Fixed by 3") && !has_open_regression());
}

int main(void) {
    RUN(test_gradual_regression_is_measured_without_accumulated_error);
    RUN(test_step_is_detected_when_the_anchor_times_out);
    RUN(test_each_step_is_marked_once);
    RUN(test_significance_level_is_divided_among_commits);
    RUN(test_stores_with_different_first_commits_merge_with_correct_levels);
    RUN(test_timeline_restarts_if_no_earlier_commit_builds);
    RUN(test_truncated_record_is_remeasured);
    RUN(test_unmeasured_memory_is_blank_with_an_explanation);
    RUN(test_commit_with_a_system_failure_is_not_stored);
    RUN(test_commit_that_valgrind_cannot_run_is_skipped);
    RUN(test_step_slightly_above_the_threshold_is_marked);
    RUN(test_interval_of_a_new_anchor_propagates_to_later_levels);
    RUN(test_stored_counts_require_the_same_build_config);
    RUN(test_steps_table_shows_the_largest_step_of_a_commit);
    RUN(test_fix_must_restore_every_affected_workload);
    RUN(test_fix_must_be_within_the_threshold);
    RUN(test_one_improvement_does_not_fix_two_regressions);
    RUN(test_fixing_a_crash_does_not_fix_a_slowdown_of_the_same_commit);
    RUN(test_smaller_leak_is_only_a_partial_fix);
}
