/* `wgbench run`: benchmarks engines on a suite, and investigates their failures. */
#include "check/finding.h"
#include "cli/commands.h"
#include "cli/job_setup.h"
#include "cli/presentation.h"
#include "run/benchmark.h"

#include <inttypes.h>

static const struct measurement *find_first_violation(const struct results *results,
                                                      const char *engine_name) {
    FOR_EACH (row, results->measurements)
        if (is_contract_violation(row->status) && strings_equal(row->key.engine, engine_name))
            return row;
    return nullptr;
}

/* For each engine, investigates the first workload on which it violated the contract. */
static void investigate_violations(struct job *job) {
    FOR_EACH (description, job->engines) {
        const struct measurement *violation = find_first_violation(job->results, description->name);
        if (!violation)
            continue;
        for (size_t i = 0; i < job->suite.entries.count; i++)
            if (is_same_workload(&job->images[i].id, &violation->key.workload))
                investigate_failure(job->results, description, description->program, "",
                                    job->images[i].entry);
    }
}

int run_benchmark_command(struct options *options) {
    if (has_option(options, "samples") &&
        (options->sample_count < 1 || options->sample_count > MAX_SAMPLES))
        exit_with_error(EXIT_ERROR, "--samples: expected from 1 to %d, found %" PRIu64, MAX_SAMPLES,
                        options->sample_count);
    struct job job = open_job(options, &run_kind, 0);
    results_begin(job.results, options->output_path);
    run_benchmark(&job, options->sample_count);
    investigate_violations(&job);
    return close_job(&job);
}
