/* The tables that sum the GPU's work: kernels, copies and streams. */
#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "analysis/gpu/ownership.h"
#include "analysis/tally.h"
#include "analysis/words.h"
#include "base/memory.h"

struct work_sum {
    const void *example; /* the longest */
    struct tally tally;
    int64_t held, bytes, kernels;
    bool held_unknown;
};

typedef ARRAY(struct work_sum) work_sums;

static void add_work(struct work_sum *sum, const struct tally_cursor *at)
{
    if (!sum->example || at->tally.longest > sum->tally.longest)
        sum->example = at->row;
    tally_add(&sum->tally, at->tally);
}

static void add_times(struct table *table, struct tally tally)
{
    table_integer(table, tally.count);
    table_integer(table, tally.total / tally.count);
    table_integer(table, tally.shortest);
    table_integer(table, tally.longest);
}

// clang-format off
#define TIME_COLUMNS \
    {"count", "count", COLUMN_COUNT}, \
    {"mean_ns", "mean", COLUMN_TIME}, \
    {"min_ns", NULL, COLUMN_TIME}, \
    {"max_ns", NULL, COLUMN_TIME}
// clang-format on

static void fill_kernels(struct table *table, const struct view *view)
{
    work_sums sums = {0};
    struct map index = {0};
    struct tally all = {0};
    struct ownership ownership = {0};
    if (view->trace->gpu_switches.count)
        ownership_build(&ownership, view->trace);
    for (struct tally_cursor at = view_tallies(view, TABLE_KERNELS); tally_next(&at);) {
        struct work_sum *sum = keyed_item(&sums, &index, ((const struct event *)at.row)->name);
        int64_t held = at.folded ? -1 : ownership_held(&ownership, view, at.row);
        add_work(sum, &at);
        tally_add(&all, at.tally);
        sum->held += held;
        sum->held_unknown |= held < 0;
    }
    array_each (sum, &sums) {
        const struct kernel_row *kernel = sum->example;
        table_integer(table, sum->tally.total);
        table_known_integer(table, !sum->held_unknown, sum->held);
        table_real(table, share_of(sum->tally.total, all.total));
        add_times(table, sum->tally);
        table_shape(table, view->trace, kernel);
        table_text(table, trace_text(view->trace, kernel->mangled_name));
        table_event_name(table, view->trace, kernel);
        table_estimated(table);
    }
    table_sort(table, "total_ns");
    ownership_free(&ownership);
    map_free(&index);
    array_free(&sums);
}

static char *explain_no_kernels(const struct view *view)
{
    if (view_tally(view, TABLE_GRAPHS).count)
        return xstrdup(
            "CUDA graphs were traced whole; see --report graphs, or record with --cuda-graph-trace=node");
    return explain_no_gpu_work(view);
}

const struct table_kind kernels_table = {
    "kernels",
    "GPU kernels",
    (const struct column[]){
        {"total_ns", "total", COLUMN_TIME},
        {"held_ns", "held", COLUMN_TIME},
        {"share", "share", COLUMN_SHARE},
        TIME_COLUMNS,
        SHAPE_COLUMNS(NULL, NULL, NULL),
        {"mangled_name", NULL, COLUMN_TEXT},
        {"name", "kernel", COLUMN_NAME},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_kernels,
    explain_no_kernels,
    .sums = true,
};

static void fill_copies(struct table *table, const struct view *view)
{
    work_sums sums = {0};
    struct map index = {0};
    for (struct tally_cursor at = view_tallies(view, TABLE_COPIES); tally_next(&at);) {
        const struct copy_row *copy = at.row;
        bool is_peer = copy->source_device != copy->destination_device;
        struct work_sum *sum = keyed_item(&sums, &index,
                                          key_of_three(copy->event.name, is_peer * copy->source_device,
                                                       is_peer * copy->destination_device));
        add_work(sum, &at);
        sum->bytes = (int64_t)(sum->bytes + (uint64_t)copy->bytes * at.tally.count);
    }
    array_each (sum, &sums) {
        const struct copy_row *copy = sum->example;
        bool is_peer = copy->source_device != copy->destination_device;
        table_integer(table, sum->tally.total);
        add_times(table, sum->tally);
        table_integer(table, sum->bytes);
        table_known_real(table, sum->tally.total, share_of(sum->bytes, sum->tally.total));
        table_known_integer(table, is_peer, copy->source_device);
        table_known_integer(table, is_peer, copy->destination_device);
        table_event_name(table, view->trace, copy);
        table_estimated(table);
    }
    table_sort(table, "total_ns");
    map_free(&index);
    array_free(&sums);
}

const struct table_kind copies_table = {
    "copies",
    "copies and memsets, by direction and kind of memory",
    (const struct column[]){
        {"total_ns", "total", COLUMN_TIME},
        TIME_COLUMNS,
        {"bytes", "size", COLUMN_BYTES},
        {"gigabytes_per_second", "GB/s", COLUMN_REAL},
        {"source_device", "from GPU", COLUMN_ID},
        {"destination_device", "to GPU", COLUMN_ID},
        {"name", "copy", COLUMN_NAME},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_copies,
    explain_no_gpu_work,
    .sums = true,
};

static void fill_streams(struct table *table, const struct view *view)
{
    work_sums sums = {0};
    struct map index = {0};
    for (int kind = TABLE_KERNELS; kind <= TABLE_GRAPHS; kind++)
        for (struct tally_cursor at = view_tallies(view, kind); tally_next(&at);) {
            const struct gpu_work *work = at.row;
            uint32_t process = view->trace->threads.items[work->event.thread].process;
            struct work_sum *sum =
                keyed_item(&sums, &index, key_of_three(process, work->place.device, work->place.stream));
            add_work(sum, &at);
            sum->kernels += kind == TABLE_KERNELS ? at.tally.count : 0;
        }
    array_each (sum, &sums) {
        const struct gpu_work *work = sum->example;
        table_integer(table, trace_process_of(view->trace, work->event.thread)->pid);
        table_integer(table, work->place.device);
        table_integer(table, work->place.stream);
        table_integer(table, sum->tally.total);
        table_integer(table, sum->tally.count);
        table_integer(table, sum->kernels);
        table_estimated(table);
    }
    table_sort(table, "total_ns");
    map_free(&index);
    array_free(&sums);
}

const struct table_kind streams_table = {
    "streams",
    "all GPU work, by stream",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"device", "GPU", COLUMN_ID},
        {"stream", "stream", COLUMN_ID},
        {"total_ns", "total", COLUMN_TIME},
        {"count", "count", COLUMN_COUNT},
        {"kernels", "kernels", COLUMN_COUNT},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_streams,
    explain_no_gpu_work,
    .sums = true,
};
