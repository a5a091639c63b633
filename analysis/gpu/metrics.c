#include "analysis/gpu/metrics.h"

#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "analysis/tally.h"
#include "base/memory.h"
#include "base/text.h"

const struct gpu_metric_meaning gpu_metric_meanings[] = {
    {"sm-active", "SMs active", "cycles in which a multiprocessor had a warp, averaged over all of them"},
    {"tensor-active", "Tensor pipe", "cycles in which the tensor cores worked"},
    {"sm-occupancy", "Occupancy", "warps resident, of the most that fit"},
    {"dram-active", "DRAM", "memory bandwidth used, of its peak"},
    {"dram-read", "DRAM read", "memory bandwidth used for reading, of its peak"},
    {"dram-write", "DRAM write", "memory bandwidth used for writing, of its peak"},
    {"pcie-received", "PCIe in", "traffic to the GPU over PCIe"},
    {"pcie-sent", "PCIe out", "traffic from the GPU over PCIe"},
    {"nvlink-received", "NVLink in", "traffic to the GPU over NVLink"},
    {"nvlink-sent", "NVLink out", "traffic from the GPU over NVLink"},
    {"utilisation", "Utilisation", "time in which any kernel ran, however small; nvidia-smi's figure"},
    {"memory-used", "Memory used", "by all processes and the driver"},
    {"power", "Power", "drawn by the whole board"},
    {"sm-clock", "SM clock", "of the multiprocessors"},
    {"memory-clock", "Memory clock", "of the GPU's memory"},
    {"throttled-by-power", "Power throttling", "samples in which a power limit held the clocks down"},
    {"throttled-by-heat", "Heat throttling", "samples in which the temperature held the clocks down"},
    {"throttled-by-hardware", "Hardware throttling",
     "samples in which the board's protection cut the clocks"},
    {"processes", "Processes", "with a context on the GPU, the job's own included"},
    {NULL, "", ""},
};

const struct gpu_metric_meaning *gpu_metric_meaning(const char *name)
{
    const struct gpu_metric_meaning *known = gpu_metric_meanings;
    while (known->name && !text_equal(known->name, name))
        known++;
    return known;
}

struct metric_sum {
    const struct gpu_metric_row *example;
    const struct gpu_metric_meaning *meaning;
    int64_t samples, hidden, least, most;
    double total;
};

static int compare_sums(const void *a, const void *b)
{
    const struct metric_sum *first = a, *second = b;
    return COMPARE(first->example->device, second->example->device) ?: COMPARE(first->example->uuid, second->example->uuid)
           ?: COMPARE(first->meaning, second->meaning) ?: COMPARE(first->example->event.name, second->example->event.name);
}

static void add_sample(struct metric_sum *sum, int64_t value, int64_t count)
{
    sum->least = !sum->samples || value < sum->least ? value : sum->least;
    sum->most = !sum->samples || value > sum->most ? value : sum->most;
    sum->samples += count;
    sum->total += (double)value * (double)count;
}

/* A metric keeps its row even where the context-switch filter hides every sample, and the row says so. */
static void fill_metrics(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    ARRAY(struct metric_sum) sums = {0};
    struct map index = {0};
    struct view raw = *view;
    raw.filters_on &= ~(1u << FILTER_CONTEXT_SWITCH);
    for (struct tally_cursor at = view_tallies(&raw, TABLE_GPU_METRICS); tally_next(&at);) {
        const struct gpu_metric_row *sample = at.row;
        struct metric_sum *sum =
            keyed_item(&sums, &index, key_of_three(sample->uuid, sample->source, sample->event.name));
        sum->example = sample;
        if (view_hides(view, &sample->event))
            sum->hidden += at.tally.count;
        else
            add_sample(sum, sample->thousandths, at.tally.count);
    }
    array_each (sum, &sums)
        sum->meaning = gpu_metric_meaning(trace_text(trace, sum->example->event.name));
    array_sort(&sums, compare_sums);
    array_each (sum, &sums) {
        table_integer(table, sum->example->device);
        table_text(table, trace_text(trace, sum->example->uuid));
        table_event_name(table, trace, sum->example);
        table_known_real(table, sum->samples, sum->total / 1000 / (double)(sum->samples ?: 1));
        table_known_real(table, sum->samples, (double)sum->least / 1000);
        table_known_real(table, sum->samples, (double)sum->most / 1000);
        table_text(table, trace_text(trace, sum->example->unit));
        table_integer(table, sum->samples);
        table_integer(table, sum->hidden);
        table_text(table, trace_text(trace, sum->example->source));
        table_text(table, sum->meaning->meaning);
    }
    map_free(&index);
    array_free(&sums);
}

static char *explain_no_metrics(const struct view *view)
{
    const struct trace *trace = view->trace;
    const cJSON *plan = trace_planned(trace, "gpu-metrics");
    const char *reason = json_text(plan, "reason"), *remedy = json_text(plan, "remedy");
    bool off = text_equal(json_text(plan, "mode"), "off");
    if (trace->gpu_metrics.count)
        return xstrdup("no sample lies in this range");
    array_each (row, &trace->decisions)
        if (row->chosen && text_equal(trace_text(trace, row->id), "gpu-metrics")) {
            off = text_equal(trace_text(trace, row->mode), "off");
            reason = trace_text(trace, row->reason);
            remedy = trace_text(trace, row->remedy);
        }
    return off ? text_format("gpu-metrics was off: %s%s%s", reason, *remedy ? "; " : "", remedy)
               : xstrdup("the job ended before the first sample");
}

const struct table_kind gpu_metrics_table = {
    "gpu-metrics",
    "readings of each whole GPU, other processes' work included",
    (const struct column[]){
        {"device", "GPU", COLUMN_ID},
        {"uuid", NULL, COLUMN_TEXT},
        {"name", "metric", COLUMN_TEXT},
        {"mean", "mean", COLUMN_REAL},
        {"min", "least", COLUMN_REAL},
        {"max", "most", COLUMN_REAL},
        {"unit", "unit", COLUMN_TEXT},
        {"samples", "samples", COLUMN_COUNT},
        {"hidden", "hidden", COLUMN_COUNT},
        {"source", "source", COLUMN_TEXT},
        {"meaning", NULL, COLUMN_TEXT},
        {0},
    },
    fill_metrics,
    explain_no_metrics,
    .sums = false,
};
