/* What the stand-ins for a job's own profiler offer. */
#pragma once

#include "tests/doubles/machine.h"

BEGIN_EXPORTS
#include <cupti.h>

/* Returns 0, or CUPTI's first error. */
int profiler_start(void);
/* Returns how many kernels it saw since its start, or -1 if it got anything that it would not have alone. */
int profiler_stop(void);
int profiler_finalize(void);
END_EXPORTS
