/* Uses CPU time in the function that calls it. */
#pragma once

#include <time.h>

#define NAMED __attribute__((noinline, used))

static inline __attribute__((always_inline)) void burn(double seconds)
{
    clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
    while (clock() < end)
        for (volatile int i = 0; i < 300000; i++)
            continue;
}
