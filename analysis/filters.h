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
    uint32_t filters_on;   /* a bit for each filter_id */
    uint8_t *thread_marks; /* by thread: the bits of the filters that hide it whole */
    /* Unless NULL, gathers the bits of the filters that a result may depend on. Read filters_on only through
     * the functions below, which keep it. */
    uint32_t *consulted;
    int64_t from, to; /* without a range, far beyond either end of the run */
};

const char *filter_name(enum filter_id filter);

/* Marks the trace's events, and shows the whole of it through the default filters. */
void view_open(struct view *view, struct trace *trace);
void view_close(struct view *view);

enum {
    FILTER_UNAVAILABLE = -2,
};

/* Takes "ID=on" or "ID=off". Returns FILTER_UNAVAILABLE for a filter whose evidence is missing. */
int view_set_filter(struct view *view, const char *setting, struct error *error);

/* Whether any of these filters is on. */
static inline bool view_applies(const struct view *view, uint32_t marks)
{
    if (marks && view->consulted)
        *view->consulted |= marks;
    return marks & view->filters_on;
}

static inline bool view_filters(const struct view *view, enum filter_id filter)
{
    return view_applies(view, 1u << filter);
}

static inline void event_mark(struct event *event, enum filter_id filter)
{
    event->flags |= 1u << (EVENT_FILTER_SHIFT + filter);
}

/* Whether its times are wrong on their face. */
static inline bool event_is_impossible(const struct event *event)
{
    return event->flags & EVENT_UNTIMED || event->duration < 0 || event->start < -1000000000 ||
           event_end(event) >= TIME_LIMIT;
}

static inline bool event_is_suspect(const struct event *event)
{
    return event->flags >> (EVENT_FILTER_SHIFT + FILTER_SUSPECT_TIMESTAMPS) & 1;
}

static inline bool view_hides(const struct view *view, const struct event *event)
{
    return view_applies(view, event->flags >> EVENT_FILTER_SHIFT);
}

static inline bool view_covers(const struct view *view, const struct event *event)
{
    return event->start < view->to && (event_end(event) > view->from || event->start >= view->from);
}

static inline bool view_shows(const struct view *view, const struct event *event)
{
    return !view_hides(view, event) && view_covers(view, event);
}

/* The stretch of the run that the view shows, after its range and the startup filter. */
int64_t view_start(const struct view *view);
int64_t view_end(const struct view *view);

static inline int64_t view_span(const struct view *view)
{
    return view_end(view) - view_start(view);
}

/* The same view, cut to the part whose events are all held. It is not to be closed. */
struct view view_held(const struct view *view);

/* Whether the view leaves a frame out of its stacks. */
static inline bool view_hides_frame(const struct view *view, const struct frame_row *frame)
{
    return (frame->kind == FRAME_INTERPRETER && view_filters(view, FILTER_INTERPRETER_FRAMES)) ||
           (frame->kind == FRAME_PROFILER && view_filters(view, FILTER_PROFILER_OVERHEAD));
}

/* The part of an event's duration that lies in the view. */
static inline int64_t view_time(const struct view *view, const struct event *event)
{
    int64_t start = event->start > view->from ? event->start : view->from;
    int64_t end = event_end(event) < view->to ? event_end(event) : view->to;
    return end > start ? end - start : 0;
}
