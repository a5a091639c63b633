/* What the page needs to know of Python frames, beyond analysis/host.h. */
#pragma once

#include "analysis/host.h"

/* By frame: whether it is the user's own Python. In new memory. */
bool *python_own_frames(const struct trace *trace);
/* The stack of the thread's sample that is nearest to a time at which it was running, or 0 if none is near.
 */
uint32_t python_stack_at(const struct host *host, uint32_t thread, int64_t time);
