#include "analysis/gpu/busy.h"

#include "base/memory.h"

const struct device_row *gpu_device_of(const struct trace *trace, uint32_t thread, uint32_t device)
{
    array_each (row, &trace->devices)
        if (row->process == trace->threads.items[thread].process && row->device == device)
            return row;
    return NULL;
}

static size_t find_use(gpu_uses *uses, const struct trace *trace, const struct gpu_work *work)
{
    const struct device_row *row = gpu_device_of(trace, work->event.thread, work->place.device);
    array_each (use, uses)
        if (row && use->row ? row->uuid == use->row->uuid : use->device == work->place.device)
            return use - uses->items;
    *array_push(uses) = (struct gpu_use){.device = work->place.device, .row = row};
    return uses->count - 1;
}

static void add_work(struct gpu_use *use, const struct view *view, const struct gpu_work *work)
{
    int64_t start = work->event.start > view->from ? work->event.start : view->from;
    int64_t end = start + view_time(view, &work->event);
    if (!use->stretches.count || start > array_last(&use->stretches)->end)
        *array_push(&use->stretches) = (struct gpu_stretch){start, start, work, work};
    struct gpu_stretch *stretch = array_last(&use->stretches);
    if (end > stretch->end) {
        use->busy += end - stretch->end;
        stretch->end = end;
        stretch->last = work;
    }
    use->count++;
}

/* Merges the three tables, each of which is sorted. */
static const struct gpu_work *next_work(const struct trace *trace, size_t next[3])
{
    static const enum report_table tables[] = {TABLE_KERNELS, TABLE_COPIES, TABLE_GRAPHS};
    const struct event *earliest = NULL;
    size_t from = 0;
    for (size_t i = 0; i < LENGTH(tables); i++) {
        const struct event *event =
            next[i] < trace_event_count(trace, tables[i]) ? trace_event(trace, tables[i], next[i]) : NULL;
        if (event && (!earliest || event->start < earliest->start)) {
            earliest = event;
            from = i;
        }
    }
    next[from]++;
    return (const void *)earliest;
}

static int compare_uses(const void *a, const void *b)
{
    const struct gpu_use *first = a, *second = b;
    return COMPARE(first->device, second->device)
               ?: COMPARE(first->stretches.items->start, second->stretches.items->start);
}

gpu_uses gpu_uses_find(const struct view *view)
{
    gpu_uses uses = {0};
    struct map known = {0}; /* one more than a place in `uses`, by thread and device number */
    size_t next[3] = {0};
    for (const struct gpu_work *work; (work = next_work(view->trace, next));) {
        if (!view_shows(view, &work->event) || work->event.flags & EVENT_UNTIMED)
            continue;
        struct map_entry *entry = map_at(&known, map_pair(work->event.thread, work->place.device));
        if (!entry->value || !uses.items)
            entry->value = find_use(&uses, view->trace, work) + 1;
        add_work(&uses.items[entry->value - 1], view, work);
    }
    map_free(&known);
    array_sort(&uses, compare_uses);
    return uses;
}

void gpu_uses_free(gpu_uses *uses)
{
    array_each (use, uses)
        array_free(&use->stretches);
    array_free(uses);
}
