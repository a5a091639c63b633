/* Filters are named, reversible views of a trace. Each marks the events it would hide; nothing is removed. */
#pragma once

#include "analysis/trace.h"

enum filter_id {
    FILTER_CONTEXT_SWITCH,
    FILTER_IDLE_THREADS,
    FILTER_PROFILER_OVERHEAD,
    FILTER_INTERPRETER_FRAMES, /* hides frames, not events */
    FILTER_STARTUP,
    FILTER_SUSPECT_TIMESTAMPS,
    FILTER_COUNT,
};

struct filter {
    const char *id, *hides;
    bool available, on_by_default;
    char *reason;
    int64_t hidden; /* how many events or frames it hides when on */
};

/* A trace as one reader wants to see it. */
struct view {
    const struct trace *trace;
    struct filter filters[FILTER_COUNT];
    uint32_t filters_on; /* a bit for each filter_id */
    int64_t from, to;
};

/* Marks the trace's events, and shows the whole of it through the default filters. */
void view_open(struct view *view, struct trace *trace);
void view_close(struct view *view);
/* Takes "ID=on" or "ID=off". */
int view_set_filter(struct view *view, const char *setting, struct error *error);

static inline bool view_filters(const struct view *view, enum filter_id filter)
{
    return view->filters_on >> filter & 1;
}

static inline void event_mark(struct event *event, enum filter_id filter)
{
    event->flags |= 1u << (EVENT_FILTER_SHIFT + filter);
}

static inline bool view_shows(const struct view *view, const struct event *event)
{
    return !(event->flags >> EVENT_FILTER_SHIFT & view->filters_on) && event->start < view->to &&
           (event_end(event) > view->from || event->start >= view->from);
}

/* The part of an event's duration that lies in the view. */
static inline int64_t view_time(const struct view *view, const struct event *event)
{
    int64_t start = event->start > view->from ? event->start : view->from;
    int64_t end = event_end(event) < view->to ? event_end(event) : view->to;
    return end > start ? end - start : 0;
}
