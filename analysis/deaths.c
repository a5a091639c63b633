#include "analysis/deaths.h"

#include "analysis/counters.h"
#include "analysis/explain.h"
#include "analysis/words.h"
#include "base/memory.h"

#include <signal.h>

bool trace_ended_badly(const struct trace *trace)
{
    return trace_root(trace)->signal || trace_root(trace)->exit_code || !trace->complete;
}

/* Pools and pipelines end their healthy members with signals too, SIGKILL among them. */
static bool died(const struct process_row *process, bool kills_are_suspect)
{
    static const uint32_t crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGXCPU, SIGXFSZ};
    bool crashed = process->signal == SIGKILL && kills_are_suspect;
    for (size_t i = 0; i < LENGTH(crashes); i++)
        crashed |= process->signal == crashes[i];
    return crashed;
}

char *explain_first_death(const struct view *view, uint32_t *id)
{
    const struct trace *trace = view->trace;
    bool kills_are_suspect = trace_ended_badly(trace) || counter_course(view, "memory.oom_kills").gain > 0;
    const struct process_row *first = NULL;
    int64_t count = 0;
    array_each (process, &trace->processes) {
        if (!died(process, kills_are_suspect) || process == trace_root(trace))
            continue;
        count++;
        if (!first || process->end < first->end)
            first = process;
    }
    *id = first ? first->id : 0;
    if (!first)
        return NULL;
    auto_free char *rank = first->launcher ? text_format(" (rank %u)", first->rank) : xstrdup("");
    auto_free char *ending = explain_ending(trace, first);
    auto_free char *command = text_shorten(trace_text(trace, first->command), 60);
    auto_free char *more =
        count > 1 ? text_format("; the processes table has %s more", say_count(count - 1).text) : xstrdup("");
    return text_format("process %u%s %s at %s: %s%s", first->pid, rank, ending, say_time(first->end).text,
                       command, more);
}
