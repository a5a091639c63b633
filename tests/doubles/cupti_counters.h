/* What the CUPTI double's two ways of reading counters share. */
#pragma once

#include "tests/doubles/cupti.h"

BEGIN_EXPORTS
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
END_EXPORTS

/* One sample or one kernel in a counter data image. */
struct reading {
    int64_t start, end;
    const char *kernel; /* NULL for a sample */
    const char *line;   /* of METRICS.csv; NULL for a synthetic sample */
    int gpu;
};

struct counter_image {
    size_t count, capacity;
    struct reading readings[];
};

static inline size_t counter_image_size(size_t readings)
{
    return sizeof(struct counter_image) + readings * sizeof(struct reading);
}

static inline CUptiResult counter_image_clear(uint8_t *bytes, size_t size)
{
    struct counter_image *image = (void *)bytes;
    image->count = 0;
    image->capacity = (size - sizeof *image) / sizeof(struct reading);
    return CUPTI_SUCCESS;
}

/* Why the counters cannot be had, if they cannot. */
CUptiResult counters_refusal(const char *function);
double sampling_value(const struct reading *sample, const char *metric);
double range_value(const struct reading *kernel, const char *metric);
