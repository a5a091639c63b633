/* How each thread spent its time, from the best evidence that the report has for it. */
#pragma once

#include "analysis/filters.h"

/* The five do not overlap. */
struct thread_time {
    int64_t running, runnable, blocked, gil, gpu_wait;
    const char *source; /* "schedule" or "samples"; NULL without evidence */
};

/* One for each thread id, in new memory. */
struct thread_time *thread_times(const struct view *view);

static inline int64_t thread_time_total(const struct thread_time *time)
{
    return time->running + time->runnable + time->blocked + time->gil + time->gpu_wait;
}
