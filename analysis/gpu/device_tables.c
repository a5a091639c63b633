/* The tables about whole GPUs: devices and gpu-memory. */
#include "analysis/explain.h"
#include "analysis/gpu/busy.h"
#include "analysis/gpu/cells.h"
#include "analysis/gpu/ownership.h"
#include "analysis/words.h"
#include "base/memory.h"

static void add_device(struct table *table, const struct view *view, const struct gpu_use *use)
{
    const struct device_row *row = use->row;
    table_integer(table, use->device);
    table_integer(table, use->busy);
    table_real(table, share_of(use->busy, view_span(view)));
    table_integer(table, use->count);
    table_known_integer(table, row, row ? row->multiprocessors : 0);
    table_known_integer(table, row, row ? row->memory_bytes : 0);
    if (row)
        table_format(table, "%u.%u", row->compute_major, row->compute_minor);
    else
        table_null(table);
    table_known_text(table, row ? trace_text(view->trace, row->uuid) : NULL);
    table_known_text(table, row ? trace_text(view->trace, row->name) : NULL);
}

static void fill_devices(struct table *table, const struct view *view)
{
    gpu_uses uses = gpu_uses_find(view);
    struct map listed = {0};
    array_each (use, &uses) {
        add_device(table, view, use);
        if (use->row)
            map_at(&listed, use->row->uuid)->value = true;
    }
    array_each (row, &view->trace->devices)
        if (!map_at(&listed, row->uuid)->value++)
            add_device(table, view, &(struct gpu_use){.device = row->device, .row = row});
    map_free(&listed);
    gpu_uses_free(&uses);
}

const struct table_kind devices_table = {
    "devices",
    "the GPUs that the job saw, and how long each ran its work",
    (const struct column[]){
        {"device", "GPU", COLUMN_ID},
        {"busy_ns", "busy", COLUMN_TIME},
        {"busy_share", "share", COLUMN_SHARE},
        {"count", "events", COLUMN_COUNT},
        {"multiprocessors", "SMs", COLUMN_COUNT},
        {"memory_bytes", "memory", COLUMN_BYTES},
        {"compute_capability", "capability", COLUMN_TEXT},
        {"uuid", NULL, COLUMN_TEXT},
        {"name", "name", COLUMN_NAME},
        {0},
    },
    fill_devices,
    explain_no_gpu_work,
    .sums = false,
};

struct memory_use {
    const struct allocation_row *last, *peak_at;
    int64_t bytes, peak, count;
};

/* What was taken before the view began is still held in it, so every earlier row counts towards the level. */
static void follow(struct memory_use *use, const struct view *view, const struct allocation_row *change)
{
    bool inside = change->event.start >= view_start(view);
    use->bytes = (int64_t)((uint64_t)use->bytes + change->bytes);
    use->bytes = use->bytes > 0 ? use->bytes : 0;
    use->count += inside && change->bytes > 0;
    use->last = change;
    if (!inside || !use->peak_at || use->bytes > use->peak) {
        use->peak = use->bytes;
        use->peak_at = change;
    }
}

static void fill_memory(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    ARRAY(struct memory_use) uses = {0};
    struct map index = {0};
    array_each (change, &trace->allocations)
        if (change->event.start < view->to)
            follow(keyed_item(&uses, &index, map_pair(change->event.thread, change->device)), view, change);
    array_each (use, &uses) {
        const struct allocation_row *peak = use->peak_at;
        struct gpu_origin origin =
            gpu_origin_of(trace, &(struct gpu_work){peak->event, {.correlation = peak->correlation}});
        const struct event *around = origin.op       ? &origin.op->event
                                     : origin.launch ? &origin.launch->event
                                                     : &peak->event;
        table_integer(table, trace_process_of(trace, peak->event.thread)->pid);
        table_integer(table, peak->device);
        table_integer(table, use->peak);
        table_integer(table, peak->event.start);
        table_integer(table, around->start);
        table_integer(table, event_end(around));
        table_integer(table, use->bytes);
        table_integer(table, use->count);
        table_event_name(table, trace, origin.range);
        table_event_name(table, trace, origin.op);
    }
    table_sort(table, "peak_bytes");
    map_free(&index);
    array_free(&uses);
}

static char *explain_no_memory(const struct view *view)
{
    if (view->trace->allocations.count)
        return xstrdup("the job took no GPU memory until after this range");
    if (gpu_work_count(view->trace))
        return xstrdup(
            "CUPTI told of no allocation; memory-used in --report gpu-metrics covers the whole GPU");
    return explain_no_gpu_work(view);
}

const struct table_kind gpu_memory_table = {
    "gpu-memory",
    "the most GPU memory that each process took from the driver, and where it reached that",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"device", "GPU", COLUMN_ID},
        {"peak_bytes", "peak", COLUMN_BYTES},
        {"peak_ns", "at", COLUMN_TIME},
        {"start_ns", NULL, COLUMN_TIME},
        {"end_ns", NULL, COLUMN_TIME},
        {"final_bytes", "at the end", COLUMN_BYTES},
        {"count", "allocations", COLUMN_COUNT},
        {"range", "range", COLUMN_NAME},
        {"op", "operator", COLUMN_NAME},
        {0},
    },
    fill_memory,
    explain_no_memory,
    .sums = false,
};
