/* When the job was being recorded. A pause, a delay or a flight recorder leaves stretches in which it was
 * not, and no GPU may be called idle or step slow for those. */
#pragma once

#include "analysis/filters.h"
#include "analysis/spans.h"

spans uncaptured_spans(const struct trace *trace);
bool trace_is_wholly_captured(const struct trace *trace);
/* How much of a view was recorded. */
int64_t view_captured_time(const struct view *view);
/* The view cut to one stretch that was recorded and is held: that with the most steps, or else the longest.
 * It is not to be closed. */
struct view view_captured(const struct view *view);
