#include "base/progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define QUIET_TIME (500 * MILLISECOND)
#define REDRAW_TIME (100 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

static struct {
    const char *label; /* NULL when nothing is to be shown */
    int64_t total, start;
    _Atomic int64_t done, next_draw;
    _Atomic int depth;
    _Atomic bool drawn;
} line;

void progress_begin(const char *label, int64_t total)
{
    if (line.depth++)
        return;
    const char *terminal = getenv("TERM");
    line.label = isatty(STDERR_FILENO) && terminal && !text_equal(terminal, "dumb") ? label : NULL;
    line.total = total;
    line.done = 0;
    /* Time counts from the first piece of work, so that a series of short ones is shown too. */
    if (!line.start)
        line.start = clock_now();
    line.next_draw = line.start + QUIET_TIME;
}

void progress_advance(int64_t amount)
{
    if (!line.label)
        return;
    int64_t done = atomic_fetch_add(&line.done, amount) + amount;
    int64_t now = clock_now(), due = atomic_load(&line.next_draw);
    if (now < due || !atomic_compare_exchange_strong(&line.next_draw, &due, now + REDRAW_TIME) ||
        tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    line.drawn = true;
    if (line.total > 0)
        fprintf(stderr, ERASE_LINE "cprof: %.50s %d%%", line.label,
                (int)(MIN(done, line.total) * 100 / line.total));
    else
        fprintf(stderr, ERASE_LINE "cprof: %.50s, %d s", line.label, (int)((now - line.start) / SECOND));
}

void progress_wipe(void)
{
    if (atomic_exchange(&line.drawn, false))
        fputs(ERASE_LINE, stderr);
}

void progress_end(void)
{
    if (--line.depth)
        return;
    line.label = NULL;
    progress_wipe();
}
