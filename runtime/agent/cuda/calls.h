/* Which CUDA calls are recorded: those that launch, copy, wait or allocate. Recording all of them slows a job
 * with many small kernels twice as much. */
#pragma once

#include "runtime/agent/cuda/cupti.h"

static inline bool calls_are(CUpti_ActivityKind kind)
{
    return kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME;
}

void calls_choose(bool all);
/* Has CUPTI record the chosen calls of the driver or the runtime kind. Before CUPTI 12.5 that means every
 * call. */
CUptiResult calls_enable(CUpti_ActivityKind kind);
CUptiResult calls_disable(CUpti_ActivityKind kind);
/* Takes back what another client added to the kind. */
void calls_restore(CUpti_ActivityKind kind);
/* The name that the programmer wrote, or NULL for a call that was not chosen. */
const char *calls_name(CUpti_ActivityKind kind, CUpti_CallbackId id);
