/* NVTX's payload extension, by which NCCL gives the size of each message. */
#pragma once

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* Call it just after the event's range has begun. */
void nvtx_payloads_see(const nvtxEventAttributes_t *event);
