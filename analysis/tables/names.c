/* The tables that sum events by name: ops, ranges and api. */
#include "analysis/explain.h"
#include "analysis/gpu/origins.h"
#include "analysis/spans.h"
#include "analysis/table.h"
#include "analysis/tally.h"
#include "analysis/words.h"
#include "base/memory.h"

struct named_sum {
    struct tally tally;
    int64_t in_children; /* of the operators that ran inside these */
    int64_t unfinished, failed;
    string_id name, domain;
    uint32_t kind;
};

struct named_sums {
    ARRAY(struct named_sum) sums;
    struct map by_key;
};

/* An event that may have others inside it. */
struct open_event {
    int64_t end;
    size_t sum;
};

typedef ARRAY(struct open_event) open_events;

static size_t find_sum(struct named_sums *all, string_id name, string_id domain, uint32_t kind)
{
    struct map_entry *entry = map_at(&all->by_key, map_pair(domain << 2 | (kind & 3), name));
    if (!entry->value) {
        *array_push(&all->sums) = (struct named_sum){.name = name, .domain = domain, .kind = kind};
        entry->value = all->sums.count;
    }
    return entry->value - 1;
}

static void charge_parent(struct named_sums *all, open_events *open, const struct event *event, int64_t time,
                          size_t sum)
{
    /* A scope may end after the one that was open when it began; then it is no child of that one. */
    while (open->count && (array_last(open)->end <= event->start || array_last(open)->end < event_end(event)))
        open->count--;
    if (open->count && all->sums.items[array_last(open)->sum].in_children < INT64_MAX - time)
        all->sums.items[array_last(open)->sum].in_children += time;
    *array_push(open) = (struct open_event){event_end(event), sum};
}

static struct named_sums sum_by_name(const struct view *view, enum report_table table)
{
    struct named_sums all = {0};
    auto_free open_events *open = xcalloc(view->trace->threads.count, sizeof *open);
    for (struct tally_cursor at = view_tallies(view, table); tally_next(&at);) {
        const struct event *event = at.row;
        const struct range_row *range = at.row;
        size_t index = table == TABLE_RANGES ? find_sum(&all, event->name, range->domain, range->kind)
                       : table == TABLE_OPS
                           ? find_sum(&all, event->name, 0, ((const struct op_row *)at.row)->kind)
                           : find_sum(&all, event->name, 0, 0);
        struct named_sum *sum = &all.sums.items[index];
        tally_add(&sum->tally, at.tally);
        sum->unfinished += event->flags & EVENT_UNFINISHED ? at.tally.count : 0;
        sum->failed += table == TABLE_API && ((const struct api_row *)at.row)->result ? at.tally.count : 0;
        if (table == TABLE_OPS && !at.folded)
            charge_parent(&all, &open[event->thread], event, at.tally.total, index);
    }
    for (size_t thread = 0; thread < view->trace->threads.count; thread++)
        array_free(&open[thread]);
    map_free(&all.by_key);
    return all;
}

// clang-format off
#define TALLY_COLUMNS \
    {"total_ns", "total", COLUMN_TIME}, \
    {"count", "count", COLUMN_COUNT}, \
    {"mean_ns", "mean", COLUMN_TIME}, \
    {"min_ns", NULL, COLUMN_TIME}, \
    {"max_ns", "longest", COLUMN_TIME}, \
    {"unfinished", NULL, COLUMN_COUNT}
// clang-format on

static void add_tally(struct table *table, const struct named_sum *sum)
{
    table_integer(table, sum->tally.total);
    table_integer(table, sum->tally.count);
    table_integer(table, sum->tally.total / sum->tally.count);
    table_integer(table, sum->tally.shortest);
    table_integer(table, sum->tally.longest);
    table_integer(table, sum->unfinished);
}

// clang-format off
#define GPU_COLUMNS \
    {"gpu_ns", "GPU time", COLUMN_TIME}, \
    {"gpu_count", NULL, COLUMN_COUNT}
// clang-format on

/* NULL where it is not known, or there is none to know. */
static struct gpu_share *find_gpu_shares(const struct view *view, enum report_table table)
{
    return gpu_work_count(view->trace) && view->to <= view->trace->held_until ? gpu_share_by_name(view, table)
                                                                              : NULL;
}

static void add_gpu_share(struct table *table, const struct gpu_share *shares, string_id name)
{
    table_integer_or_null(table, shares, shares ? shares[name].time : 0);
    table_integer_or_null(table, shares, shares ? shares[name].count : 0);
}

static void fill_ops(struct table *table, const struct view *view)
{
    static const char *const kinds[] = {"operator", "backward", "scope", "other"};
    struct named_sums all = sum_by_name(view, TABLE_OPS);
    auto_free struct gpu_share *shares = find_gpu_shares(view, TABLE_OPS);
    bool all_held = view->to <= view->trace->held_until;
    array_each (sum, &all.sums) {
        table_integer_or_null(table, all_held, later(0, sum->tally.total - sum->in_children));
        add_tally(table, sum);
        add_gpu_share(table, shares, sum->name);
        table_text(table, kinds[sum->kind & 3]);
        table_text(table, trace_text(view->trace, sum->name));
        table_estimated(table);
    }
    table_sort(table, all_held ? "self_ns" : "total_ns");
    array_free(&all.sums);
}

const struct table_kind ops_table = {
    "ops",
    "PyTorch operators, backward nodes and scopes, by CPU-side time",
    (const struct column[]){
        {"self_ns", "self", COLUMN_TIME},
        TALLY_COLUMNS,
        GPU_COLUMNS,
        {"kind", NULL, COLUMN_TEXT},
        {"name", "operator", COLUMN_NAME},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_ops,
    explain_no_ops,
    .sums = true,
};

static void fill_ranges(struct table *table, const struct view *view)
{
    static const char *const kinds[] = {"push-pop", "start-end", "mark", "other"};
    struct named_sums all = sum_by_name(view, TABLE_RANGES);
    auto_free struct gpu_share *shares = find_gpu_shares(view, TABLE_RANGES);
    array_each (sum, &all.sums) {
        add_tally(table, sum);
        add_gpu_share(table, shares, sum->name);
        table_text(table, kinds[sum->kind & 3]);
        table_text(table, trace_text(view->trace, sum->domain));
        table_text(table, trace_text(view->trace, sum->name));
    }
    table_sort(table, "total_ns");
    array_free(&all.sums);
}

const struct table_kind ranges_table = {
    "ranges",
    "NVTX ranges and marks",
    (const struct column[]){
        TALLY_COLUMNS,
        GPU_COLUMNS,
        {"kind", NULL, COLUMN_TEXT},
        {"domain", "domain", COLUMN_NAME},
        {"name", "range", COLUMN_NAME},
        {0},
    },
    fill_ranges,
    explain_no_ranges,
    .sums = true,
};

static void fill_api(struct table *table, const struct view *view)
{
    struct named_sums all = sum_by_name(view, TABLE_API);
    array_each (sum, &all.sums) {
        add_tally(table, sum);
        table_integer(table, sum->failed);
        table_text(table, trace_text(view->trace, sum->name));
        table_estimated(table);
    }
    table_sort(table, "total_ns");
    array_free(&all.sums);
}

const struct table_kind api_table = {
    "api",
    "CUDA calls",
    (const struct column[]){
        TALLY_COLUMNS,
        {"failed", "failed", COLUMN_COUNT},
        {"name", "call", COLUMN_NAME},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_api,
    explain_no_api,
    .sums = true,
};
