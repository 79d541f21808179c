/* Measures each engine of a job independently, for `wgbench run`. */
#ifndef BENCHMARK_H
#define BENCHMARK_H

#include "job/job.h"

constexpr int MAX_SAMPLES = 1000;

/* Adds measurements of every engine on every workload to job->results. `requested_sample_count` is
 * per engine and workload, and at most MAX_SAMPLES; 0 derives the count from the sampling time. */
void run_benchmark(const struct job *job, size_t requested_sample_count);

#endif
