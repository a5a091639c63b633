/* Divides a thread's wall time into running, runnable and blocked, given readings of the kernel's cumulative
 * counters. It does no I/O.
 *
 * The kernel brings those counters up to date only at ticks and switches. While a thread is on a run queue
 * they lag, and the lag looks like blocked time. So the ledger holds that part back until it is known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct spent {
    int64_t running, runnable, blocked;
};

struct reading {
    int64_t time, running;
    int64_t runnable; /* -1 where the kernel does not count it */
    bool on_run_queue;
};

struct ledger {
    int64_t origin;
    struct spent settled; /* since the origin; each part only grows, and together they never pass `last` */
    struct reading first, last;
    int64_t seen_blocked; /* when it last was */
    int64_t seen_queued;  /* for how long in all: stands in for a missing count of runnable time */
};

/* `first` is the thread as it was born, or any later reading. */
void ledger_open(struct ledger *ledger, struct reading first);
void ledger_update(struct ledger *ledger, struct reading reading);

static inline int64_t spent_total(struct spent spent)
{
    return spent.running + spent.runnable + spent.blocked;
}
