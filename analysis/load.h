/* Builds a trace from one or more reports: trace_new, trace_append for each, then trace_finish. */
#pragma once

#include "analysis/trace.h"

struct trace *trace_new(void);
/* Adds a report whose run started `shift` after the trace's time 0. Its processes, threads, frames and stacks
 * are numbered after those already there. The first report's manifest is kept. */
int trace_append(struct trace *trace, const char *path, int64_t shift, struct error *error);
/* Sorts the events, and works out what follows from them. */
void trace_finish(struct trace *trace);

/* Adds a row to `losses`. */
void trace_add_loss(struct trace *trace, const char *source, int64_t count, const char *reason);
