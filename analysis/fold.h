/* Keeps a trace within a memory budget. The earliest events are held; the rest are folded into sums. */
#pragma once

#include "analysis/tally.h"

enum {
    /* With the room that sorting and the tables need, this stays under 512 MB. */
    DEFAULT_EVENT_BUDGET = 160 << 20,
};

/* Events that differ only in their times, correlation and graph node. */
struct fold {
    struct event *row; /* in a row of `schedule`, running and runnable are sums too */
    struct tally tally;
};

/* Call before trace_append. A trace that outgrows the budget can be viewed only from `from` to `to`. */
void trace_set_budget(struct trace *trace, size_t bytes, int64_t from, int64_t to);

void folds_keep_within_budget(struct trace *trace);
/* Gives each counter back its highest and its last reading. */
void folds_finish(struct trace *trace);
/* NULL past the last. */
const struct fold *folds_get(const struct trace *trace, enum report_table table, size_t index);
/* When the last of a table's events that are not held ended, or 0. */
int64_t folds_end(const struct trace *trace, enum report_table table);
void folds_free(struct folds *folds);
