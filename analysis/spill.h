/* Lets a command outgrow memory. Past a budget, large blocks are mappings of nameless temporary files, which
 * the kernel can write out and drop even where there is no swap. cli/allocator.c routes the heap here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Call before starting threads. A budget of 0 is a third of the memory that is there to use. */
void spill_allow(size_t budget);
/* A forked child would then share blocks with its parent, and not have copies. */
bool spill_has_begun(void);

/* A zeroed block, or NULL when it belongs in memory or no folder has room. */
void *spill_take(size_t size);
/* Takes any block of the heap. 0 unless it came from spill_take. */
size_t spill_size(const void *block);
void spill_release(void *block);
