/* The options of `cprof profile` that concern the GPU. */
#pragma once

#include "runtime/supervisor/supervisor.h"

struct gpu_settings {
    const char *metrics_devices, *metrics_frequency, *graph_trace;
    bool kernel_counters, all_calls;
    const char *launch_count, *kernel_name, *launch_skip;
};

/* Call it once the request holds --mode and --require. */
int gpu_read_options(const struct gpu_settings *settings, struct request *request, struct job *job,
                     struct error *error);
