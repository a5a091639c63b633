#include "runtime/supervisor/watch/ledger.h"

#include "base/clock.h"

#include <sys/param.h>

/* A cgroup that has spent its quota waits out its period, which is this long by default. */
#define LONGEST_LAG (100 * MILLISECOND)
#define LONGEST_TICK (10 * MILLISECOND)

void ledger_open(struct ledger *ledger, struct reading first)
{
    *ledger =
        (struct ledger){.origin = first.time, .first = first, .last = first, .seen_blocked = first.time};
}

/* Raises one part towards what the counters say, by no more than the wall time that is not yet settled. */
static void settle(int64_t *part, int64_t counted, int64_t *unsettled)
{
    int64_t gain = MAX(0, MIN(counted - *part, *unsettled));
    *part += gain;
    *unsettled -= gain;
}

void ledger_update(struct ledger *ledger, struct reading reading)
{
    /* A thread that runs exec takes over the first thread's id, and brings its own counters. */
    if (reading.running < ledger->last.running) {
        ledger->first.running += reading.running - ledger->last.running;
        ledger->first.runnable += reading.runnable - ledger->last.runnable;
    }
    int64_t interval = MAX(0, reading.time - ledger->last.time);
    int64_t running = reading.running - ledger->first.running;
    ledger->seen_queued += interval * (reading.on_run_queue + ledger->last.on_run_queue) / 2;
    int64_t runnable =
        reading.runnable < 0 ? ledger->seen_queued - running : reading.runnable - ledger->first.runnable;

    int64_t held_back = 0;
    if (!reading.on_run_queue)
        ledger->seen_blocked = reading.time;
    else
        held_back = MIN(reading.time - ledger->seen_blocked, LONGEST_LAG);
    /* A thread that has just woken has had little time to fall behind. */
    if (!ledger->last.on_run_queue)
        held_back = MIN(held_back, MIN(interval / 2, LONGEST_TICK));
    /* An estimate that ran ahead earlier must not eat into a plain sleep. */
    if (reading.runnable < 0 && !reading.on_run_queue && !ledger->last.on_run_queue &&
        reading.running == ledger->last.running)
        ledger->settled.blocked += interval;
    ledger->last = reading;

    int64_t unsettled = reading.time - ledger->origin - spent_total(ledger->settled);
    settle(&ledger->settled.running, running, &unsettled);
    settle(&ledger->settled.runnable, runnable, &unsettled);
    ledger->settled.blocked += MAX(0, unsettled - held_back);
}
