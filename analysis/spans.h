/* Sets of moments, as stretches of time that are in order and do not touch. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct span {
    int64_t start, end;
};

typedef ARRAY(struct span) spans;

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Quick while starts do not fall. After adding in any other order, call spans_tidy. */
void spans_add(spans *set, int64_t start, int64_t end);
void spans_tidy(spans *set);

/* The first span that ends after `time`, or NULL. */
const struct span *spans_after(const spans *set, int64_t time);
bool spans_hold(const spans *set, int64_t time);
/* How much of the set lies in a window. */
int64_t spans_time(const spans *set, struct span window);
/* The same, less what is also in `cover`. */
int64_t spans_time_outside(const spans *set, const spans *cover, struct span window);
/* The longest part of the set in a window. */
struct span spans_longest(const spans *set, struct span window);
