/* Why the agent cannot enter a program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct obstacle {
    const char *reason, *remedy;
    bool breaks_preload; /* the program would not even start with the agent in LD_PRELOAD */
};

/* For one that has given no sign, with no cause to be seen; and for one that was never seen alive. */
extern const struct obstacle obstacle_unknown, obstacle_unseen;

/* Both return NULL when they find none. A script is judged by its interpreter. */
const struct obstacle *obstacle_of_file(const char *path);
const struct obstacle *obstacle_of_process(uint32_t pid, const char *pool_address);
