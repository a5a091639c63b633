/* The counters' rows: each GPU's metrics and memory, then the container's and the processes' own. */
#include "analysis/gpu/busy.h"
#include "analysis/gpu/cells.h"
#include "analysis/gpu/metrics.h"
#include "analysis/page/parts.h"
#include "analysis/page/track.h"
#include "analysis/words.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    MOST_OPEN_GROUPS = 2,
};

struct counter_kind {
    const char *prefix, *title, *unit, *meaning, *source;
    double scale;
    bool accumulates; /* so its rate is what is drawn */
};

// clang-format off
static const struct counter_kind kinds[] = {
    {"cpu.quota", "CPU quota", "cores", "the CPU time that the container may use", "cgroup", 1e-3, false},
    {"cpu.throttled_ns", "CPU throttled", "%", "time held back by the quota, summed over CPUs", "cgroup", 1e-7, true},
    {"cpu.throttled_periods", "Throttled periods", "a second", "periods in which the quota ran out", "cgroup", 1, true},
    {"memory.used", "Memory used", "bytes", "by the container, page cache included", "cgroup", 1, false},
    {"memory.limit", "Memory limit", "bytes", "beyond which the kernel kills a process", "cgroup", 1, false},
    {"memory.oom", "Killed for memory", "processes", "so far", "cgroup", 1, false},
    {"shm.used", "/dev/shm used", "bytes", "DataLoader workers pass their batches through it", "statfs", 1, false},
    {"shm.size", "/dev/shm size", "bytes", "a worker dies of a bus error when it is full", "statfs", 1, false},
    {"process.resident", "Resident memory", "bytes", "of the process, shared pages included", "/proc", 1, false},
    {"process.read", "Read", "bytes/s", "by the process", "/proc", 1, true},
    {"process.written", "Written", "bytes/s", "by the process", "/proc", 1, true},
    {"nic.", NULL, "a second", "of the whole network interface", "/sys", 1, true},
    {"", NULL, "", "", "", 1, false},
};
static const struct counter_kind gpu_memory = {
    NULL, "Memory of the job", "bytes", "taken from the driver; PyTorch keeps what it has taken", "CUPTI", 1, false};
// clang-format on

struct series {
    const struct counter_kind *kind; /* NULL for a metric */
    const struct event *last;        /* row */
    uint64_t group, order;
    string_id uuid;
    uint32_t device;
    int64_t value;
    item_list items;
};

struct all_series {
    ARRAY(struct series) list;
    struct map index;
};

static void add_value(struct builder *builder, struct series *series, struct event event, int64_t end,
                      double value)
{
    event.duration = end - event.start;
    struct item item = builder_item(builder, &event, ITEM_VALUE);
    item.value = item.peak = (float)value;
    if (item.end > item.start)
        *array_push(&series->items) = item;
}

/* A level holds from one row to the next, and a total gives the rate between them. */
static void follow(struct builder *builder, struct series *series, const struct event *row, int64_t value)
{
    const struct counter_kind *kind = series->kind;
    if (series->last) {
        struct event event = {.start = series->last->start, .flags = row->flags};
        double rate =
            ((double)value - (double)series->value) * SECOND / (double)later(row->start - event.start, 1);
        add_value(builder, series, event, row->start,
                  kind->scale * (kind->accumulates ? rate : (double)series->value));
    }
    series->last = row;
    series->value = value;
}

static void collect(struct builder *builder, struct all_series *all)
{
    const struct trace *trace = builder->trace;
    array_each (row, &trace->gpu_metrics) {
        struct series *series =
            keyed_item(&all->list, &all->index, key_of_three(row->uuid, row->source, row->event.name));
        if (!series->last)
            *series = (struct series){.last = &row->event,
                                      .uuid = row->uuid,
                                      .device = row->device,
                                      .group = map_pair(row->device, row->uuid),
                                      .order = gpu_metric_meaning(trace_text(trace, row->event.name)) -
                                               gpu_metric_meanings};
        add_value(builder, series, row->event, event_end(&row->event), (double)row->thousandths / 1000);
    }
    map_free(&all->index);
    array_each (row, &trace->allocations) {
        struct series *series = keyed_item(&all->list, &all->index, map_pair(row->event.thread, row->device));
        if (!series->last) {
            const struct device_row *device = gpu_device_of(trace, row->event.thread, row->device);
            *series = (struct series){&gpu_memory, .uuid = device ? device->uuid : 0, .device = row->device,
                                      .order = UINT32_MAX};
            series->group = map_pair(row->device, series->uuid);
            array_each (other, &all->list)
                series->group = other->uuid == series->uuid && !other->kind ? other->group : series->group;
        }
        follow(builder, series, &row->event, later((int64_t)((uint64_t)series->value + row->bytes), 0));
    }
    map_free(&all->index);
    array_each (row, &trace->counters) {
        struct series *series =
            keyed_item(&all->list, &all->index, map_pair(row->event.thread, row->event.name));
        if (!series->last) {
            for (series->kind = kinds;
                 !text_starts(trace_text(trace, row->event.name), series->kind->prefix);)
                series->kind++;
            series->group = map_pair(UINT32_MAX, row->event.thread);
            series->order = map_pair(series->kind - kinds, row->event.name);
        }
        follow(builder, series, &row->event, row->value);
    }
    map_free(&all->index);
}

static int compare_series(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    return COMPARE(a->group, b->group) ?: COMPARE(a->order, b->order) ?: COMPARE(a->last, b->last);
}

static cJSON *describe(struct builder *builder, struct series *series, cJSON *group, struct counter_kind kind)
{
    double peak = 0;
    array_each (item, &series->items)
        peak = item->value > peak ? item->value : peak;
    struct track track = {0};
    *track_lane(&track, 0) = series->items;
    cJSON *object = track_finish(builder, &track, group,
                                 (struct track_look){kind.title, "counter", .meaning = kind.meaning});
    if (peak == 0)
        cJSON_AddStringToObject(object, "note", "every sample is zero");
    cJSON_AddNumberToObject(object, "peak", text_equal(kind.unit, "%") && peak < 100 ? 100 : peak);
    cJSON_AddStringToObject(object, "unit", kind.unit);
    cJSON_AddStringToObject(object, "source", kind.source);
    return object;
}

static void add_metric(struct builder *builder, struct series *series, cJSON *group)
{
    const struct trace *trace = builder->trace;
    const struct gpu_metric_row *row = (const void *)series->last;
    const char *name = trace_text(trace, row->event.name), *source = trace_text(trace, row->source);
    const struct gpu_metric_meaning *known = gpu_metric_meaning(name);
    cJSON *object = describe(builder, series, group,
                             (struct counter_kind){.title = known->name ? known->title : name,
                                                   trace_text(trace, row->unit),
                                                   known->meaning,
                                                   source});
    cJSON *cells = cJSON_AddObjectToObject(object, "metric");
    cJSON_AddStringToObject(cells, "name", name);
    cJSON_AddStringToObject(cells, "uuid", trace_text(trace, row->uuid));
    cJSON_AddStringToObject(cells, "source", source);
}

/* One that never changed takes a few words in `steady` instead of a row. */
static void add_counter(struct builder *builder, struct series *series, cJSON *group, buffer *steady)
{
    const struct trace *trace = builder->trace;
    struct counter_kind kind = *series->kind;
    if (!kind.title) {
        kind.title = trace_text(trace, series->last->name);
        kind.unit = !text_ends(kind.title, "_bytes") ? kind.unit : kind.accumulates ? "bytes/s" : "bytes";
    }
    double last = kind.accumulates ? 0 : kind.scale * (double)series->value;
    bool changed = series->kind == &gpu_memory;
    array_each (item, &series->items)
        changed |= item->value != (float)last;
    if (changed) {
        int64_t end = trace_process_of(trace, series->last->thread)->end ?: trace->duration;
        add_value(builder, series, (struct event){.start = series->last->start}, end, last);
        describe(builder, series, group, kind);
        return;
    }
    buffer_format(steady, "%s%s ", steady->count ? " · " : "", kind.title);
    if (text_equal(kind.unit, "bytes"))
        buffer_format(steady, "%s", say_bytes(series->value).text);
    else
        buffer_format(steady, "%g %s", last, last ? kind.unit : "");
    array_free(&series->items);
}

static cJSON *group_for(const struct trace *trace, const struct series *series, bool open)
{
    if (series->group >> 32 != UINT32_MAX) {
        auto_free char *title = text_format("GPU %u", series->device);
        return group_new("counters", title, "counters", open, 0);
    }
    if (!series->last->thread)
        return group_new("counters", "Container", "counters", true, 0);
    auto_free char *title = text_format("Process %u", trace_process_of(trace, series->last->thread)->pid);
    return group_new("thread", title, "", true, 0);
}

void page_add_counters(struct builder *builder, cJSON *groups)
{
    struct all_series all = {0};
    collect(builder, &all);
    array_sort(&all.list, compare_series);
    cJSON *processes = group_new("counters", "Each process", "counters", false, 0);
    for (size_t i = 0, count = 0; i < all.list.count; count++) {
        uint64_t key = all.list.items[i].group;
        cJSON *group = group_for(builder->trace, &all.list.items[i], count < MOST_OPEN_GROUPS);
        buffer steady = {0};
        for (; i < all.list.count && all.list.items[i].group == key; i++) {
            if (all.list.items[i].kind)
                add_counter(builder, &all.list.items[i], group, &steady);
            else
                add_metric(builder, &all.list.items[i], group);
        }
        group_add_note(group, "Unchanging", steady.items);
        bool of_process = key >> 32 == UINT32_MAX && (uint32_t)key;
        group_keep(of_process ? cJSON_GetObjectItem(processes, "groups") : groups, group);
    }
    group_keep(groups, processes);
    array_free(&all.list);
}
