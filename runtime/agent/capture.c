#include "runtime/agent/capture.h"

#include "runtime/agent/cuda/suspension.h"
#include "runtime/agent/pool.h"

void capture_trigger(bool open)
{
    static _Atomic int held;
    struct wire_header *header = pool_header();
    if (!header)
        return;
    /* cudaProfilerStart may be called twice, and cudaProfilerStop without it. */
    if (agent_settings()->capture_range == WIRE_CAPTURE_CUDA && atomic_exchange(&held, open) == open)
        return;
    if (atomic_fetch_add(&header->capture_holders, open ? 1 : -1) != (open ? 0 : 1))
        return;
    header->capture_edges[header->capture_edge_count++ % WIRE_CAPTURE_EDGES] =
        open ? agent_now() : -agent_now();
    header->paused = !open;
    if (open)
        suspension_follow();
}
