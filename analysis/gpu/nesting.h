/* Answers which operators or ranges were open on a thread at a moment. */
#pragma once

#include "analysis/trace.h"

struct nesting {
    const struct trace *trace;
    enum report_table table;
    uint32_t *by_thread; /* row numbers, by thread and then by start */
    uint32_t *first;     /* where each thread's begin in by_thread */
    uint32_t *outer;     /* for each row, one more than the last-begun row that was open at its start */
    uint32_t *recent;    /* for each thread, where in by_thread its last search ended */
    const char *rows;
    size_t row_size;
};

void nesting_build(struct nesting *nesting, const struct trace *trace, enum report_table table);
void nesting_free(struct nesting *nesting);

/* Writes at most `room` open rows, the innermost first, and returns their number. */
size_t nesting_open(const struct nesting *nesting, uint32_t thread, int64_t time, const struct event **open,
                    size_t room);
/* The thread's first row that starts after a time, or NULL. */
const struct event *nesting_next(const struct nesting *nesting, uint32_t thread, int64_t time);
