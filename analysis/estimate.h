/* Under --overhead, capture rests between windows. The events just before each rest then stand for those in
 * it too, so that sums estimate the whole run. */
#pragma once

#include "analysis/filters.h"

void estimates_prepare(struct trace *trace);

/* Whether the sums over a view are estimates. */
bool view_is_estimated(const struct view *view);
/* For how many events one stands. It is a whole number, rounded up or down so that the errors cancel. */
int64_t event_weight(const struct view *view, enum report_table table, const struct event *event);
/* The same for the events that are not held, which have no times of their own. */
double folded_weight(const struct view *view, enum report_table table);
