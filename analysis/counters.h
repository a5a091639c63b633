/* One of the container's counters over a view. */
#pragma once

#include "analysis/filters.h"

/* All zero when the report has no such counter. */
struct counter_course {
    int64_t last, peak, gain;
};

struct counter_course counter_course(const struct view *view, const char *name);
