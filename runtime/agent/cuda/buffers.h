/* The buffers that CUPTI fills, and their way into the pool. CUPTI calls back on any thread. */
#pragma once

#include "runtime/agent/cuda/cupti.h"

CUptiResult buffers_register(void);
/* Reads CUPTI's possible clocks. Called often, it pins down when the wall clock jumped. */
void buffers_read_clocks(void);
/* Another client is about to give CUPTI this clock. */
void buffers_expect_clock(CUpti_TimestampCallbackFunc clock);

struct buffer_counts {
    uint64_t requested, completed, device_records;
};

struct buffer_counts buffers_counts(void);
