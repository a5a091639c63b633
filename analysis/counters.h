/* The container's and the processes' counters over a view. */
#pragma once

#include "analysis/filters.h"

struct counter_sum {
    string_id name;
    uint32_t thread;
    int64_t first, last, peak; /* the first is the value that held when the view begins, where one did */
    double mean;               /* over time */
};

typedef ARRAY(struct counter_sum) counter_sums;

counter_sums counters_sum(const struct view *view);
/* A counter of the whole container; all zero when the report has none. */
struct counter_sum counters_find(const struct trace *trace, const counter_sums *sums, const char *name);
