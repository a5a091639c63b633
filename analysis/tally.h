/* Counts and sums over the events that a view shows, exact even when the report is too large to hold. Where
 * capture rested they are estimates (analysis/estimate.h). */
#pragma once

#include "analysis/filters.h"

struct tally {
    int64_t count, total, shortest, longest;
};

static inline void tally_add(struct tally *to, struct tally more)
{
    if (!to->count || more.shortest < to->shortest)
        to->shortest = more.shortest;
    if (more.longest > to->longest)
        to->longest = more.longest;
    to->count += more.count;
    if (__builtin_add_overflow(to->total, more.total, &to->total))
        to->total = INT64_MAX;
}

struct tally_cursor {
    /* One event, or a stand-in for many that differ only in their times, correlation and graph node. */
    const void *row;
    struct tally tally;
    bool folded; /* it is a stand-in */

    const struct view *view;
    enum report_table table;
    size_t next;
};

/* for (struct tally_cursor at = view_tallies(view, table); tally_next(&at);) */
static inline struct tally_cursor view_tallies(const struct view *view, enum report_table table)
{
    return (struct tally_cursor){.view = view, .table = table};
}

bool tally_next(struct tally_cursor *cursor);
/* The tally of a whole table. */
struct tally view_tally(const struct view *view, enum report_table table);
