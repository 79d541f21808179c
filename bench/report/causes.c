/* Reports the functions, lines and operations to which a change in cost was attributed. */
#include "report/causes.h"

#include "report/changes.h"

#include <math.h>
#include <stdlib.h>

/* The consecutive causes [begin, end) of one workload at one commit. */
struct cause_group {
    const struct cause *begin, *end;
    const struct cause *top_causes[CAUSE_KIND_COUNT]; /* the largest of each kind, or null */
    bool is_improvement;
};

static bool has_workload_and_commit(const struct result_key *key,
                                    const struct workload_id *workload, const char *commit) {
    return is_same_workload(&key->workload, workload) && strings_equal(key->commit, commit);
}

/* A bisection can compare one commit several times. The causes belong to the last comparison. */
static bool is_improvement_key(const struct results *results, const struct result_key *key) {
    const struct comparison *last_match = nullptr;
    FOR_EACH (comparison, results->comparisons)
        if (has_workload_and_commit(key, &comparison->workload, comparison->commit))
            last_match = comparison;
    return last_match && key->phase != PHASE_NONE &&
           is_improvement(last_match->phases[key->phase].verdict);
}

/* Relies on the causes of each kind being stored largest first. */
static struct cause_group read_cause_group(const struct results *results,
                                           const struct cause *begin) {
    const struct cause *causes_end = results->causes.items + results->causes.count;
    struct cause_group group = {
        .begin = begin, .end = begin, .is_improvement = is_improvement_key(results, &begin->key)};
    while (group.end < causes_end &&
           has_workload_and_commit(&group.end->key, &begin->key.workload, begin->key.commit)) {
        if (!group.top_causes[group.end->kind])
            group.top_causes[group.end->kind] = group.end;
        group.end++;
    }
    return group;
}

static bool has_same_cause(const struct cause_group *a, const struct cause_group *b) {
    if (a->begin == b->begin)
        return true;
    const struct cause *function_a = a->top_causes[CAUSE_FUNCTION];
    const struct cause *function_b = b->top_causes[CAUSE_FUNCTION];
    return function_a && function_b && a->is_improvement == b->is_improvement &&
           strings_equal(function_a->location, function_b->location) &&
           strings_equal(function_a->key.commit, function_b->key.commit);
}

static double get_cost_delta(const struct cause *cause) {
    return cause->value[NEW] - cause->value[BASE];
}

/* Omits each CAUSE_REPLAY_STAGE whose delta is at most 1% of the largest part's delta. */
static struct table create_cause_table(const struct cause_group *group) {
    struct table table = table_create("kind,base,new,growth,location");
    for (const struct cause *cause = group->begin; cause < group->end; cause++) {
        const double delta = get_cost_delta(cause);
        if (cause->kind == CAUSE_REPLAY_STAGE &&
            fabs(delta) <= fabs(get_cost_delta(group->top_causes[CAUSE_REPLAY_STAGE])) / 100)
            continue;
        table_add_row(&table);
        table_set(&table, "kind", "%s", cause_names[cause->kind]);
        table_set(&table, "location", "%s", cause->location);
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            table_set(&table, side_names[side], "%s",
                      format_value(cause->value[side], cause->key.metric, true));
        if (!isnan(delta))
            table_set(&table, "growth", "%s%s", delta < 0 ? "-" : "+",
                      format_value(fabs(delta), cause->key.metric, true));
    }
    return table;
}

/* `workload_list` names all workloads that have the same cause as `group`. */
static void append_cause_text(struct document *document, const struct cause_group *group,
                              const char *workload_list) {
    constexpr int MAX_LINE_WIDTH = 80;
    const struct cause *const *top_causes = group->top_causes;
    const char *verb = group->is_improvement ? "fell" : "grew";
    if (top_causes[CAUSE_FUNCTION])
        append_format(&document->cause, "Cause: on %s, the work %s most in %s.", workload_list,
                      verb, top_causes[CAUSE_FUNCTION]->location);
    else if (top_causes[CAUSE_REPLAY_STAGE])
        append_format(&document->cause, "Cause: on %s, the cost %s most in %s.", workload_list,
                      verb, top_causes[CAUSE_REPLAY_STAGE]->location);
    else if (top_causes[CAUSE_OPERATION])
        append_format(&document->cause, "Cause: on %s, the cost %s most in operation %s.",
                      workload_list, verb, top_causes[CAUSE_OPERATION]->location);

    const struct cause *last_cause = group->end - 1;
    if (top_causes[CAUSE_LINE])
        append_format(&document->cause, "\nThe line where it %s most is %s", verb,
                      truncate_text(top_causes[CAUSE_LINE]->location, MAX_LINE_WIDTH));
    else if (last_cause->kind == CAUSE_UNAVAILABLE && !top_causes[CAUSE_FUNCTION])
        append_format(&document->cause, "%s%s.", *document->cause ? " " : "", last_cause->location);
}

static void add_cause_section(struct document *document, const struct results *results,
                              const struct cause_group *group, const char *workload_list,
                              size_t workload_count) {
    const struct result_key *key = &group->begin->key;
    const char *title =
        arena_format("Why %s %s %s%s%s", workload_list, workload_count > 1 ? "are" : "is",
                     group->is_improvement ? "faster" : "slower",
                     key->phase >= PHASE_COLD ? get_phase_suffix(key->phase) : "",
                     results->kind->spans_commits ? arena_format(" at %.10s", key->commit) : "");
    const char *caption =
        arena_format("These functions, lines and parts of a replay of %s %s most. A value without "
                     "a unit is a count of instructions.",
                     get_workload_label(&key->workload), group->is_improvement ? "shrank" : "grew");
    add_section(document, title, caption, create_cause_table(group))->level = LEVEL_DETAIL;
}

void describe_causes(struct document *document, const struct results *results) {
    LIST(struct cause_group) groups = {};
    for (size_t i = 0; i < results->causes.count;) {
        const struct cause_group group = read_cause_group(results, &results->causes.items[i]);
        LIST_ADD(groups, group);
        i += (size_t)(group.end - group.begin);
    }
    FOR_EACH (group, groups) {
        struct strings labels = {};
        bool is_duplicate = false;
        FOR_EACH (other_group, groups) {
            if (!has_same_cause(group, other_group))
                continue;
            strings_add(&labels, "%s", get_workload_label(&other_group->begin->key.workload));
            if (other_group < group)
                is_duplicate = true;
        }
        const char *workload_list =
            join_words((const char *const *)labels.items, labels.count, " and ");
        /* If the results have a regression, the cause of an improvement must not be shown as the
         * main cause. */
        if (!*document->cause &&
            !(group->is_improvement && evaluate_results(results) == EXIT_FINDING))
            append_cause_text(document, group, workload_list);
        if (!is_duplicate)
            add_cause_section(document, results, group, workload_list, labels.count);
        strings_free(&labels);
    }
    free(groups.items);
}
