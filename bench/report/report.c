/* Maps each kind of results to its presentation. */
#include "report/report.h"

#include "report/findings.h"
#include "report/timeline.h"
#include "timeline/timeline.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

static const struct report_kind report_kinds[] = {
    {&run_kind, describe_run, .plots = run_plots},
    {&compare_kind, describe_comparison, .plots = comparison_plots},
    {&hunt_kind, describe_hunt, .plots = comparison_plots},
    {&stored_runs_kind, .describe = describe_comparison},
    {&bisect_kind, describe_bisection, .plots = comparison_plots},
    {&check_kind, .describe = describe_check},
    {&store_kind, describe_timeline, nullptr, write_overall_charts, write_workload_charts},
    {&history_kind, describe_timeline, nullptr, write_overall_charts, write_workload_charts},
    {&record_kind, describe_timeline, nullptr, write_overall_charts, write_workload_charts},
};

const struct report_kind *get_report_kind(const struct results *results) {
    size_t index = 0;
    while (report_kinds[index].result_kind != results->kind) {
        index++;
        assert(index < COUNT_OF(report_kinds));
    }
    return &report_kinds[index];
}

/* Returns the first name of the form orc:VERSION in `text`, or null. */
static const char *find_release_name(const char *text) {
    const char *name = strstr(text, "orc:");
    if (!name || !isdigit((unsigned char)name[strlen("orc:")]))
        return nullptr;
    return arena_format("%.*s", (int)strcspn(name, " +,"), name);
}

static void explain_release_names(struct document *document, const struct metadata *metadata) {
    const char *names = arena_format("%s %s %s", metadata->engine, metadata->sides[BASE].label,
                                     metadata->sides[NEW].label);
    const char *release_name = find_release_name(names);
    if (!release_name)
        return;
    append_format(&document->details, "\nA name such as %s means ORC in LLVM %s%s.", release_name,
                  release_name + strlen("orc:"),
                  strstr(names, "+ours") ? ", and +ours means that waitgraph replaces its graph"
                                         : "");
}

struct document describe_results(const struct results *results) {
    const struct metadata *metadata = &results->metadata;
    struct document document = {.verdict = format_string("%s", ""),
                                .cause = format_string("%s", ""),
                                .details = format_string("%s", "")};
    if (!metadata->is_complete)
        append_format(&document.verdict, "Partial results: the job did not finish. ");
    if (*metadata->shard)
        append_format(&document.verdict, "Shard %s. ", metadata->shard);
    describe_findings(&document, results);
    if (*metadata->unapplied_settings)
        append_format(
            &document.verdict,
            "The build settings (%s) differ between the sides, and that difference was not "
            "measured: both were built with %s.\n",
            metadata->unapplied_settings, metadata->flags);
    get_report_kind(results)->describe(&document, results);
    if (*metadata->warnings)
        append_format(&document.details, "\n%s", metadata->warnings);
    explain_release_names(&document, metadata);
    if (*document.details == '\n') /* every line was appended with a leading newline */
        memmove(document.details, document.details + 1, strlen(document.details));
    return document;
}
