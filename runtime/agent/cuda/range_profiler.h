/* CUPTI's range profiler, from 12.6 on. Between begin and end it replays a context's kernels until it has
 * read every counter. One measurement at a time. */
#pragma once

#include "runtime/agent/cuda/cupti.h"
#include "runtime/wire/gpu.h"

CUptiResult range_profiler_begin(CUcontext context);
/* Gives the first kernel's values, or CUPTI_ERROR_QUEUE_EMPTY if none ran. */
CUptiResult range_profiler_end(double values[WIRE_COUNTERS]);
