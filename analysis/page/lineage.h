/* Where one piece of GPU work came from, looked up once for all the parts that show it. */
#pragma once

#include "analysis/gpu/origins.h"

struct work_lineage {
    const struct gpu_work *work;
    const struct api_row *launch;
    const struct event *ops[GPU_MOST_SPANS], *ranges[GPU_MOST_SPANS]; /* the innermost first */
    size_t op_count, range_count;
    const struct event *outer_op; /* the outermost that is no scope */
    const struct event *range;    /* the innermost range or scope */
    uint32_t stack;               /* of the nearest Python sample */
};

static inline uint32_t op_kind_of(const struct event *op)
{
    return ((const struct op_row *)op)->kind;
}
