/* What the driver double tells the CUPTI double. It stands for the private tables that join the real two. */
#pragma once

#include "tests/doubles/machine.h"

BEGIN_EXPORTS
#include <cupti.h>

struct CUctx_st {
    uint32_t id, device;
    bool used;
};

struct CUgraphNode_st {
    uint64_t id;
    CUDA_KERNEL_NODE_PARAMS kernel;
};

struct listener {
    /* An activity record, with its times on CLOCK_REALTIME. A size of 0 means that of the CUPTI release. */
    void (*record)(const void *record, size_t size);
    bool (*wants)(CUpti_ActivityKind kind);
    void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
};

/* False when another CUPTI already listens. */
bool double_listen(const struct listener *listener);
void double_record(const void *record, size_t size);
bool double_is_tracing(void);

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
END_EXPORTS

/* A kernel of this name never finishes. */
#define ENDLESS_KERNEL "endless"

/* How far the GPU may fall behind the launches. */
static inline int64_t queue_length(void)
{
    return setting_number("DOUBLE_QUEUE_MS", 0) * INT64_C(1000000);
}

/* Within the driver double. */
const struct listener *driver_listener(void);
CUcontext driver_context(void);

/* Where a kind of record keeps its times; 0 where it has none. */
static inline void record_time_offsets(CUpti_ActivityKind kind, size_t offsets[2])
{
    static const unsigned char known[CUPTI_ACTIVITY_KIND_COUNT][2] = {
        [CUPTI_ACTIVITY_KIND_MEMCPY] = {16, 24},
        [CUPTI_ACTIVITY_KIND_MEMSET] = {16, 24},
        [CUPTI_ACTIVITY_KIND_KERNEL] = {16, 24},
        [CUPTI_ACTIVITY_KIND_DRIVER] = {8, 16},
        [CUPTI_ACTIVITY_KIND_RUNTIME] = {8, 16},
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = {16, 24},
        [CUPTI_ACTIVITY_KIND_MARKER] = {8},
        [CUPTI_ACTIVITY_KIND_OVERHEAD] = {24, 32},
        [CUPTI_ACTIVITY_KIND_MEMCPY2] = {16, 24},
        [CUPTI_ACTIVITY_KIND_SYNCHRONIZATION] = {8, 16},
        [CUPTI_ACTIVITY_KIND_MEMORY2] = {32},
        [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = {8, 16},
        [CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH] = {8},
    };
    for (int i = 0; i < 2; i++)
        offsets[i] = kind < CUPTI_ACTIVITY_KIND_COUNT ? known[kind][i] : 0;
}
