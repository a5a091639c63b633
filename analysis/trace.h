/* A report in memory, ready for questions. */
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "report/model.h"

#include <cJSON.h>

#define AS_ARRAY(constant, name, row) ARRAY(struct row) name;

/* Times count from the start of the run. Events are sorted by start, the longer first.
 * Processes, threads, frames and stacks are indexed by id, with a blank row at 0; every id in a row is in
 * bounds. Equal strings have equal ids. */
struct trace {
    cJSON *manifest;
    struct intern strings;
    int64_t duration;
    bool complete; /* the report has its end member */
    REPORT_TABLES(AS_ARRAY)
    struct gpu_origins *origins; /* analysis/gpu/ */
};

#undef AS_ARRAY

/* An event's flags also hold a bit for each filter that would hide it (analysis/filters.h). */
enum {
    EVENT_FILTER_SHIFT = 16,
};

/* Whatever is damaged or unknown in the report becomes a row of `losses`. */
struct trace *trace_load(const char *path, struct error *error);
void trace_free(struct trace *trace);

/* The events of any event table, without regard to their row type. */
size_t trace_event_count(const struct trace *trace, enum report_table table);
struct event *trace_event(const struct trace *trace, enum report_table table, size_t index);

static inline const char *trace_text(const struct trace *trace, string_id id)
{
    return intern_get(&trace->strings, id).bytes;
}

static inline const struct process_row *trace_process_of(const struct trace *trace, uint32_t thread)
{
    return &trace->processes.items[trace->threads.items[thread].process];
}

static inline int64_t event_end(const struct event *event)
{
    return event->start + event->duration;
}
