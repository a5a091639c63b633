/* The buffers that CUPTI fills, and their way into the pool. CUPTI calls back on any thread. */
#pragma once

#include "runtime/agent/cuda/cupti.h"

CUptiResult buffers_register(void);
/* Reads CUPTI's possible clocks. Called often, it pins down when the wall clock jumped. */
void buffers_read_clocks(void);
/* Another client is about to give CUPTI this clock. */
void buffers_expect_clock(CUpti_TimestampCallbackFunc clock);

struct buffer_counts {
    uint64_t requested, completed;
    uint64_t with_work; /* completed with more in them than CUPTI's records of its own flushing */
};

struct buffer_counts buffers_counts(void);
/* When CUPTI took the oldest buffer that it still holds, or 0. */
int64_t buffers_oldest_request(void);
