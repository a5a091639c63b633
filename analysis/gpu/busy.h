/* When each GPU ran the job's work. */
#pragma once

#include "analysis/gpu/origins.h"

/* Work that overlaps or touches, as one stretch. */
struct gpu_stretch {
    int64_t start, end;
    const struct gpu_work *first, *last; /* the work that begins it, and the work that ends it */
};

/* One GPU. Processes may know it under different numbers; it has the first one's. */
struct gpu_use {
    uint32_t device;
    const struct device_row *row;        /* NULL when no process described it */
    ARRAY(struct gpu_stretch) stretches; /* in order, cut to the view; never empty */
    int64_t busy, count;
};

typedef ARRAY(struct gpu_use) gpu_uses;

/* The GPUs on which the view shows work, by number. */
gpu_uses gpu_uses_find(const struct view *view);
void gpu_uses_free(gpu_uses *uses);

/* The description of the GPU that a thread's process knows by a number, or NULL. */
const struct device_row *gpu_device_of(const struct trace *trace, uint32_t thread, uint32_t device);
