/* The one screen that `profile` ends with and `stats` prints. */
#pragma once

#include "cli/run.h"

#include <stdio.h>

void summary_print(FILE *out, const struct view *view);
/* The same for several reports. Prints its own errors, and returns an exit status. */
int summary_print_run(FILE *out, struct run *run, const struct selection *selection);
/* The summary's last lines, on what is missing from a report; in new memory. */
char *summary_gaps_text(const struct view *view);
