/* doctor's one screen. */
#pragma once

#include "compat/plan.h"

/* Prints to stdout. With `all`, every probe is listed. */
void doctor_print(const fact_list *facts, const struct plan *plan, bool all);
