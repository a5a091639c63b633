/* Finds out what works here by trying it. */
#pragma once

#include "probes/fact.h"

struct probe_options {
    const char *python;        /* an interpreter whose PyTorch is to be checked, or NULL */
    const char *job;           /* the resolved path of the job's program, or NULL */
    bool before_job;           /* be quick, and create no CUDA context */
    bool gpu_counters;         /* before a job, try the GPU's counters too: PM sampling was asked for */
    int64_t driver_time_limit; /* in nanoseconds; 0 for the default */
};

/* Appends every probe's facts. It forks, and reaps what it forked: call it before starting any thread. */
void probes_run(fact_list *facts, const struct probe_options *options);
