/* Lays a report's events out on lanes. On a lane of the CPU they nest, and on one of a GPU they never
 * overlap: viewers drop or misplace a slice that breaks those rules. */
#pragma once

#include "analysis/export/source.h"

enum track_kind {
    TRACK_THREAD,
    TRACK_STARTED, /* a process's NVTX start/end ranges */
    TRACK_STREAM,
    TRACK_WAITS, /* where a Python thread waited */
};

/* A track has as many lanes as its overlaps need. */
struct lane {
    uint32_t id;     /* numbered from 0 as they first appear */
    uint32_t number; /* within its track */
    enum track_kind kind;
    uint32_t process, thread, device, stream;
};

struct slice {
    enum report_table table;
    const struct event *event;
    struct lane lane;
    bool opens_lane;
    int64_t start, end;         /* never negative or reversed, as a suspect event's own may be */
    const struct api_row *call; /* the CUDA call that it lies within, or NULL */
    /* One more than the index of an api row, on that call and on the GPU work that it launched; otherwise 0.
     */
    uint32_t flow;
    /* One more than the index of its own operator, the one it lies within, or its launch's; otherwise 0. */
    uint32_t op;
};

struct timeline_sink {
    void *context;
    bool wants_waits;
    /* In order of start, the outer first. */
    void (*begin)(void *context, const struct slice *slice);
    /* Ends the lane's innermost slice, before any later one begins there. May be NULL. */
    void (*end)(void *context, uint32_t lane, int64_t time);
};

/* Returns the number of slices. */
int64_t timeline_lay_out(const struct source *source, const struct timeline_sink *sink);

/* "cpu_op", "kernel" and so on, as torch.profiler has them. */
const char *slice_category(const struct slice *slice);

static inline bool slice_is_mark(const struct slice *slice)
{
    return slice->table == TABLE_RANGES && ((const struct range_row *)slice->event)->kind == RANGE_MARK;
}
