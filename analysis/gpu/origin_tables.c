/* The tables that say who launched a kernel: kernel-origins and unfinished-kernels. */
#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "base/memory.h"

struct origin_sum {
    const struct kernel_row *kernel;
    struct gpu_origin origin;
    int64_t count, time;
};

typedef ARRAY(struct origin_sum) origin_sums;

static string_id name_of(const void *event)
{
    return event ? ((const struct event *)event)->name : 0;
}

static void add_origin(struct table *table, const struct trace *trace, const struct origin_sum *sum)
{
    table_event_name(table, trace, sum->origin.launch);
    table_event_name(table, trace, sum->origin.range);
    table_event_name(table, trace, sum->origin.op);
    table_event_name(table, trace, sum->kernel);
}

// clang-format off
#define ORIGIN_COLUMNS \
    {"call", NULL, COLUMN_TEXT}, \
    {"range", "range", COLUMN_NAME}, \
    {"op", "operator", COLUMN_NAME}, \
    {"name", "kernel", COLUMN_NAME}
// clang-format on

static void fill_origins(struct table *table, const struct view *view)
{
    origin_sums sums = {0};
    struct map index = {0};
    array_each (kernel, &view->trace->kernels) {
        if (!view_shows(view, &kernel->event))
            continue;
        struct gpu_origin origin = gpu_origin_of(view->trace, (const void *)kernel);
        uint64_t key = key_of_three(name_of(origin.launch), name_of(origin.range), name_of(origin.op));
        struct origin_sum *sum = keyed_item(&sums, &index, key + ((uint64_t)kernel->event.name << 32));
        *sum =
            (struct origin_sum){kernel, origin, sum->count + 1, sum->time + view_time(view, &kernel->event)};
    }
    array_each (sum, &sums) {
        table_integer(table, sum->time);
        table_integer(table, sum->count);
        add_origin(table, view->trace, sum);
    }
    table_sort(table, "total_ns");
    map_free(&index);
    array_free(&sums);
}

const struct table_kind kernel_origins_table = {
    "kernel-origins",
    "kernels, by the innermost operator and range that launched them",
    (const struct column[]){
        {"total_ns", "total", COLUMN_TIME},
        {"count", "count", COLUMN_COUNT},
        ORIGIN_COLUMNS,
        {0},
    },
    fill_origins,
    explain_no_gpu_work,
    .sums = false,
};

/* These have no times, so no filter or range applies. In a stream the first of them holds up the rest. */
static void fill_unfinished(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    origin_sums sums = {0};
    struct map index = {0};
    array_each (kernel, &trace->kernels) {
        if (!(kernel->event.flags & EVENT_UNTIMED))
            continue;
        const struct gpu_place *place = &kernel->place;
        struct origin_sum *sum =
            keyed_item(&sums, &index, key_of_three(kernel->event.thread, place->device, place->stream));
        if (!sum->count++ || place->correlation < sum->kernel->place.correlation)
            sum->kernel = kernel;
    }
    array_each (sum, &sums) {
        sum->origin = gpu_origin_of(trace, (const void *)sum->kernel);
        table_integer(table, trace_process_of(trace, sum->kernel->event.thread)->pid);
        table_integer(table, sum->kernel->place.device);
        table_integer(table, sum->kernel->place.stream);
        table_known_integer(table, sum->origin.launch,
                            sum->origin.launch ? sum->origin.launch->event.start : 0);
        table_integer(table, sum->kernel->event.start);
        table_integer(table, sum->count - 1);
        add_origin(table, trace, sum);
    }
    map_free(&index);
    array_free(&sums);
}

static char *explain_all_finished(const struct view *view)
{
    return view->trace->kernels.count ? xstrdup("every kernel that CUPTI told of had finished")
                                      : explain_no_gpu_work(view);
}

const struct table_kind unfinished_kernels_table = {
    "unfinished-kernels",
    "in each stream, the first kernel that had not finished when CUPTI was made to tell of it",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"device", "GPU", COLUMN_ID},
        {"stream", "stream", COLUMN_ID},
        {"launched_ns", "launched", COLUMN_TIME},
        {"seen_ns", "seen", COLUMN_TIME},
        {"queued_behind", "queued behind", COLUMN_COUNT},
        ORIGIN_COLUMNS,
        {0},
    },
    fill_unfinished,
    explain_all_finished,
    .sums = false,
};
