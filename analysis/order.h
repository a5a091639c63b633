/* Puts events in the order that a trace promises. */
#pragma once

#include "analysis/trace.h"

/* By start, then the longer first, then by thread and name, so that the order of arrival leaves no mark. */
void order_events(struct trace *trace, enum report_table table);
