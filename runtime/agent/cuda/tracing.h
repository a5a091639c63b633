/* Starts CUDA tracing when the driver initialises, with the first CUPTI library that works. */
#pragma once

#include "runtime/agent/agent.h"
#include "runtime/agent/cuda/cupti.h"

/* The driver calls this from cuInit, because the agent is named in CUDA_INJECTION64_PATH. */
EXPORT int InitializeInjection(void);

/* Whether this process traces; false in its forked children. */
bool tracing_is_running(void);
/* Whether cprof itself has enabled a kind. */
bool tracing_wants(CUpti_ActivityKind kind);
/* The job is calling this CUPTI library. Returns whether cprof uses it too, or will once CUDA starts. */
bool tracing_shares(void *library);
