/* One line on stderr that shows how far long work has come. It appears only on a terminal, only in the
 * foreground and only after half a second, and leaves no trace. To print between begin and end,
 * wipe it first. */
#pragma once

#include <stdint.h>

/* `label` must outlast the work. With a `total` of 0 the line shows the time taken instead of a share.
 * Work begun inside other work is part of it, and is not shown apart. */
void progress_begin(const char *label, int64_t total);
/* Reads the clock, so call it for a batch and not for each event. Any thread may. */
void progress_advance(int64_t amount);
void progress_wipe(void);
void progress_end(void);
