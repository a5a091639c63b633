/* Uses CPU time in the function that calls it. */
#pragma once

#include <time.h>

#define NAMED __attribute__((noinline, used))

struct allowance {
    double cpu_end, next_look;
};

static inline __attribute__((always_inline)) double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) struct allowance allow(double seconds)
{
    return (struct allowance){read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds, 0};
}

/* Reading a CPU clock all the time would dodge a busy kernel's ticks (docs/cpu.md). */
static inline __attribute__((always_inline)) int lasts(struct allowance *allowance)
{
    double now = read_clock(CLOCK_MONOTONIC);
    if (now >= allowance->next_look)
        allowance->next_look = now + allowance->cpu_end - read_clock(CLOCK_THREAD_CPUTIME_ID);
    return now < allowance->next_look;
}

static inline __attribute__((always_inline)) void burn(double seconds)
{
    for (struct allowance time = allow(seconds); lasts(&time);)
        for (volatile int i = 0; i < 300000; i++)
            continue;
}
