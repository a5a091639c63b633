/* Gives every nanosecond in which a GPU ran none of the job's work to one cause. */
#pragma once

#include "analysis/gpu/busy.h"
#include "analysis/host.h"

enum idle_cause {
    IDLE_DATA,
    IDLE_PYTHON,
    IDLE_SYNC,
    IDLE_COMMUNICATION,
    IDLE_COMPILATION,
    IDLE_THROTTLING,
    IDLE_OTHER_PROCESS,
    IDLE_STARTUP,
    IDLE_SHUTDOWN,
    IDLE_NOT_CAPTURED,
    IDLE_UNKNOWN,
    IDLE_CAUSE_COUNT,
};

/* The ids in the `gpu-idle` table. */
extern const char *const idle_cause_names[IDLE_CAUSE_COUNT];

struct idle_piece {
    const struct gpu_use *gpu;
    struct span span;
    enum idle_cause cause;
    struct place place;
    int64_t drained; /* the part, whatever its cause, that the queue would have covered but for a wait */
};

/* Visits the pieces of each GPU in order of time. With its busy stretches they cover the view exactly. */
void idle_walk(const struct view *view, const gpu_uses *gpus,
               void (*visit)(void *context, const struct idle_piece *piece), void *context);

struct idle_sum {
    enum idle_cause cause;
    struct place place;
    int64_t time, count;
    struct span longest;
};

/* Times are summed over the GPUs. */
struct idle {
    gpu_uses gpus;
    int64_t busy, total, drained, by_cause[IDLE_CAUSE_COUNT];
    ARRAY(struct idle_sum) sums;
};

struct idle idle_find(const struct view *view);
/* A cause's sum with the most time, preferring one with a place; NULL when it has none. */
const struct idle_sum *idle_worst(const struct idle *idle, enum idle_cause cause);
void idle_free(struct idle *idle);

/* When a GPU was given to another process, by the switch records of the job's contexts. */
spans idle_gpu_taken(const struct trace *trace, const struct gpu_use *gpu);
