/* Turns CUPTI's costly kinds off while capture is paused. Allocations and switches stay on, since each of
 * those records makes sense only with the earlier ones. */
#pragma once

#include <stdbool.h>

/* Brings CUPTI in line with agent_is_paused. Any thread may call it, at any time. */
void suspension_follow(void);
/* The job's own profiler needs the kinds, so they stay on from here on. */
void suspension_forbid(void);
bool suspension_is_on(void);
