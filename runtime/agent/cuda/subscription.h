/* CUPTI's one subscription to callbacks. While cprof holds it no other profiler can start, so it is taken
 * only for what the user asked for: the shape of CUDA graphs, and per-kernel counters. */
#pragma once

void subscription_start(void);
/* The job wants it. */
void subscription_give_up(void);
