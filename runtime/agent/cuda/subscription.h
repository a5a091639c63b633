/* CUPTI's one subscription to callbacks. While cprof holds it no other profiler can start, so it is taken
 * only for what the user asked for: the shape of CUDA graphs, per-kernel counters and cudaProfilerStart. */
#pragma once

void subscription_start(void);
/* The job wants it. */
void subscription_give_up(void);
/* Records why each of those is missing. */
void subscription_do_without(const char *reason, const char *remedy);
