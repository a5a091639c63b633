#include "analysis/ranks/digest.h"

#include "analysis/explain.h"
#include "analysis/host.h"
#include "analysis/ranks/members.h"
#include "analysis/steps.h"
#include "analysis/tally.h"
#include "base/memory.h"
#include "base/text.h"

/* The ranks of one report, while they are worked out. */
struct digesting {
    struct rank_digests *digests;
    const struct view *view;
    struct span steady;
    size_t first;
    uint32_t *members; /* by process: one more than its rank's place after `first`, or 0 */
    uint32_t *leaders; /* by that place: a process */
};

static struct rank_digest *rank_of(const struct digesting *work, const struct event *event)
{
    uint32_t member = work->members[work->view->trace->threads.items[event->thread].process];
    return member ? &work->digests->ranks.items[work->first + member - 1] : NULL;
}

enum grouping {
    BY_LAUNCHER,
    BY_COLLECTIVES,
    BY_REPORT,
};

/* torch.multiprocessing.spawn numbers its ranks too late to be seen: they have no rank, or all have their
 * parent's. torchrun gives one rank to several processes only by restarting it. */
static enum grouping choose_grouping(const struct trace *trace, const struct rank *ranks,
                                     const struct collectives *collectives)
{
    bool any_named = false, any_shared = false;
    struct map talkers = {0};
    for (size_t id = 1; id < trace->processes.count; id++) {
        any_named |= ranks[id].launcher != LAUNCHER_NONE;
        if (collectives[id].source && ranks[id].launcher != LAUNCHER_TORCHRUN)
            any_shared |= map_at(&talkers, map_pair(ranks[id].launcher, ranks[id].number))->value++ > 0;
    }
    map_free(&talkers);
    return any_shared ? BY_COLLECTIVES : any_named ? BY_LAUNCHER : BY_REPORT;
}

static void find_members(struct digesting *work, const struct collectives *collectives, size_t part,
                         bool is_one_of_many)
{
    const struct trace *trace = work->view->trace;
    auto_free struct rank *ranks = ranks_of_processes(trace);
    enum grouping grouping = choose_grouping(trace, ranks, collectives);
    struct map places = {0};
    for (size_t id = 1; id < trace->processes.count; id++) {
        bool is_member = grouping == BY_LAUNCHER      ? ranks[id].launcher != LAUNCHER_NONE
                         : grouping == BY_COLLECTIVES ? collectives[id].source != COLLECTIVES_UNSEEN
                                                      : is_one_of_many || trace->run;
        if (!is_member)
            continue;
        if (grouping != BY_LAUNCHER)
            ranks[id] = (struct rank){0};
        size_t own_part = trace->run ? run_part_of(trace->run, id) : part;
        struct map_entry *place =
            map_at(&places, map_pair(own_part, grouping == BY_COLLECTIVES ? id : ranks[id].number));
        if (!place->value) {
            place->value = places.count;
            work->leaders[place->value - 1] = id;
            *array_push(&work->digests->ranks) =
                (struct rank_digest){.rank = ranks[id], .part = own_part, .cpu = -1, .gpu = -1};
        }
        work->members[id] = place->value;
        uint32_t *leader = &work->leaders[place->value - 1];
        if (collectives[id].list.count > collectives[*leader].list.count)
            *leader = id;
    }
    map_free(&places);
}

static void measure_collectives(struct rank_digest *rank, const struct digesting *work)
{
    /* Collectives overlap, on several streams or threads. */
    spans busy = {0};
    array_each (collective, &rank->collectives.list) {
        if (!collective->is_shown)
            continue;
        spans_add(&busy, collective->start, collective->end);
        rank->shown_collectives++;
        if (collective->end <= work->steady.start || collective->end > work->steady.end)
            continue;
        if (!rank->judged_collectives++)
            rank->window = (struct span){collective->end, collective->end};
        rank->window.end = later(rank->window.end, collective->end);
    }
    rank->communication = spans_time(&busy, view_window(work->view));
    rank->waiting = spans_time(&busy, rank->window);
    array_free(&busy);
}

static void add_time(int64_t *sum, int64_t time)
{
    if (__builtin_add_overflow(*sum < 0 ? 0 : *sum, time, sum))
        *sum = INT64_MAX;
}

static void measure_totals(const struct digesting *work)
{
    struct rank_digest *rank;
    for (struct tally_cursor at = view_tallies(work->view, TABLE_KERNELS); tally_next(&at);)
        if ((rank = rank_of(work, at.row)))
            add_time(&rank->gpu, at.tally.total);
    for (struct tally_cursor at = view_tallies(work->view, TABLE_SCHEDULE); tally_next(&at);) {
        const struct schedule_row *row = at.row;
        double shown =
            at.folded || row->event.duration <= 0 ? 1 : (double)at.tally.total / (double)row->event.duration;
        if ((rank = rank_of(work, at.row)))
            add_time(&rank->cpu, (int64_t)((double)row->running * shown));
    }
}

/* The part of an event that lies in the window of the rank whose leader it belongs to, or 0. */
static int64_t time_in_window(const struct digesting *work, const struct event *event,
                              struct rank_digest **rank)
{
    uint32_t process = work->view->trace->threads.items[event->thread].process;
    *rank = rank_of(work, event);
    if (!*rank || work->leaders[work->members[process] - 1] != process || view_hides(work->view, event))
        return 0;
    /* Samples do not show where a slow rank's short collectives begin and end. */
    struct span window = (*rank)->collectives.source > COLLECTIVES_SAMPLED ? (*rank)->window : work->steady;
    return later(0, earlier(event_end(event), window.end) - later(event->start, window.start));
}

static void spend(struct rank_digest *rank, enum activity activity, uint32_t name, int64_t time)
{
    map_at(&rank->spent, map_pair(activity, name))->value += time;
}

/* The innermost line that is the user's own, or else the innermost Python line, or else the native function.
 */
static uint64_t activity_of_stack(struct digesting *work, uint32_t stack)
{
    const struct trace *trace = work->view->trace;
    struct place place = {host_of(trace)->own_frame[stack], trace_frame_of(trace, stack)->name};
    auto_free char *text = place_text(trace, place);
    return map_pair(place.frame ? ACTIVITY_PYTHON : ACTIVITY_NATIVE,
                    intern_text(&work->digests->names, text));
}

static void measure_activities(struct digesting *work)
{
    const struct trace *trace = work->view->trace;
    struct rank_digest *rank;
    int64_t time;
    array_each (kernel, &trace->kernels)
        if ((time = time_in_window(work, &kernel->event, &rank)) &&
            !kernel_communicates(trace_text(trace, kernel->event.name)))
            spend(rank, ACTIVITY_KERNELS, 0, time);
    array_each (row, &trace->schedule)
        if ((time = time_in_window(work, &row->event, &rank)) &&
            trace->threads.items[row->event.thread].tid == rank->pid)
            spend(rank, ACTIVITY_CPU_WAIT, 0,
                  (int64_t)((double)row->runnable * (double)time / (double)row->event.duration));
    array_each (range, &trace->ranges)
        if ((time = time_in_window(work, &range->event, &rank)))
            spend(rank, ACTIVITY_RANGE,
                  intern_text(&work->digests->names, trace_text(trace, range->event.name)), time);
    auto_free uint64_t *activities = xcalloc(trace->stacks.count, sizeof *activities);
    array_each (sample, &trace->samples) {
        if (!sample->stack || !(time = time_in_window(work, &sample->event, &rank)))
            continue;
        if (!activities[sample->stack])
            activities[sample->stack] = activity_of_stack(work, sample->stack);
        if (activities[sample->stack] >> 32 == ACTIVITY_NATIVE || sample->use & SAMPLE_PYTHON)
            map_at(&rank->spent, activities[sample->stack])->value += time;
    }
}

void digests_add(struct rank_digests *digests, const struct view *view, size_t part, bool is_one_of_many)
{
    const struct trace *trace = view->trace;
    auto_free uint32_t *members = xcalloc(trace->processes.count, sizeof *members);
    auto_free uint32_t *leaders = xcalloc(trace->processes.count, sizeof *leaders);
    struct view steady = view_steady(view);
    struct digesting work = {digests, view, view_window(&steady), digests->ranks.count, members, leaders};
    struct collectives *collectives = collectives_find(view);
    find_members(&work, collectives, part, is_one_of_many);
    for (size_t place = 0; work.first + place < digests->ranks.count; place++) {
        struct rank_digest *rank = &digests->ranks.items[work.first + place];
        const struct process_row *leader = &trace->processes.items[leaders[place]];
        rank->pid = leader->pid;
        rank->ending = explain_ending(trace, leader);
        rank->collectives = collectives[leaders[place]];
        collectives[leaders[place]] = (struct collectives){0};
        measure_collectives(rank, &work);
    }
    collectives_free(collectives, trace->processes.count);
    if (digests->ranks.count > work.first) {
        measure_totals(&work);
        measure_activities(&work);
    }
}

void digests_free(struct rank_digests *digests)
{
    array_each (rank, &digests->ranks) {
        array_free(&rank->collectives.list);
        map_free(&rank->spent);
        free(rank->ending);
    }
    array_free(&digests->ranks);
    intern_free(&digests->names);
}
