#include "cli/selection.h"

#include "analysis/fold.h"
#include "analysis/load.h"
#include "analysis/spill.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/quantity.h"

#include <math.h>

/* An empty text leaves `*time` as it is. */
static bool parse_time(const char *text, int64_t *time)
{
    return !*text || quantity_time(text, time);
}

static int parse_range(const struct selection *selection, int64_t *from, int64_t *to)
{
    const char *range = selection->range;
    *from = -TIME_NEVER;
    *to = TIME_NEVER;
    if (!range)
        return 0;
    auto_free char *first = xstrndup(range, strcspn(range, ":"));
    const char *colon = strchr(range, ':');
    if (!colon || !parse_time(first, from) || !parse_time(colon + 1, to))
        return command_fail(
            EXIT_USAGE,
            "'%s' is no range; write A:B, in seconds from the start of the run or with a unit "
            "(" TIME_UNITS "), and leave out an end to keep it open",
            range);
    *from -= selection->shift;
    *to -= selection->shift;
    return *from < *to ? 0 : command_fail(EXIT_USAGE, "the range %s is empty; A must come before B", range);
}

int selection_check_format(const char *format)
{
    if (!format || text_equal(format, "text") || text_equal(format, "csv") || text_equal(format, "json"))
        return 0;
    return command_fail(EXIT_USAGE, "there is no format '%s'; there are text, csv and json", format);
}

int selection_apply(const struct selection *selection, struct view *view)
{
    struct error error;
    array_each (setting, &selection->filters) {
        int status = view_set_filter(view, *setting, &error);
        if (status == FILTER_UNAVAILABLE && selection->is_quiet)
            continue;
        if (status == FILTER_UNAVAILABLE)
            command_fail(0, "%s; it stays off", error.text);
        else if (status < 0)
            return command_fail(EXIT_USAGE, "%s", error.text);
    }
    int status = parse_range(selection, &view->from, &view->to);
    if (!status && !selection->is_quiet && view->from > view->trace->duration)
        command_fail(0, "the range %s starts after the run's end, at %s", selection->range,
                     say_time(view->trace->duration).text);
    return status;
}

/* 0 when the user has set none. */
static size_t chosen_budget(void)
{
    double megabytes = strtod(getenv("CPROF_EVENT_MEMORY_MB") ?: "", NULL);
    return megabytes > 0 ? (size_t)(fmin(megabytes, 1e9) * (1 << 20)) : 0;
}

static size_t event_budget(void)
{
    return chosen_budget() ?: DEFAULT_EVENT_BUDGET;
}

void selection_allow_spilling(void)
{
    spill_allow(chosen_budget());
}

/* A budget of 0 is none. */
static int open_within(const struct selection *selection, const char *path, int64_t shift, size_t budget,
                       struct view *view)
{
    int64_t from, to;
    int status = parse_range(selection, &from, &to);
    if (status)
        return status;
    struct error error;
    struct trace *trace = trace_new();
    if (budget)
        trace_set_budget(trace, budget, from, to);
    if (trace_append(trace, path, shift, &error) < 0) {
        trace_free(trace);
        return command_fail(EXIT_FAILURE, "%s", error.text);
    }
    trace_finish(trace);
    view_open(view, trace);
    status = selection_apply(selection, view);
    if (status)
        selection_close(view);
    return status;
}

int selection_open(const struct selection *selection, const char *path, struct view *view)
{
    return open_within(selection, path, 0, event_budget(), view);
}

int selection_open_whole(const struct selection *selection, const char *path, int64_t shift,
                         struct view *view)
{
    int status = open_within(selection, path, shift, selection->range ? event_budget() : 0, view);
    if (status || view->trace->held_until == TIME_NEVER)
        return status;
    selection_close(view);
    struct selection again = *selection;
    again.is_quiet = true;
    return open_within(&again, path, shift, 0, view);
}

void selection_close(struct view *view)
{
    view_close(view);
    trace_free((struct trace *)view->trace);
}
