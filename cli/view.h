/* Writes a report's page, for `cprof view` and `cprof profile --html`. */
#pragma once

#include "analysis/page/page.h"

/* Where a report's page goes: beside it, ending in .html. In new memory. */
char *view_path_for(const char *report);
/* Writes the page of one report with every default. Prints what it wrote or why not, and returns an exit
 * status. */
int view_write_beside(const char *report, bool force, bool quiet);
