/* The summary's lines about GPU memory and metrics, kernel counters, and kernels that never finished. */
#include "analysis/explain.h"
#include "analysis/gpu/busy.h"
#include "analysis/gpu/ownership.h"
#include "analysis/print.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "cli/summary/parts.h"

enum {
    MOST_LINES = 4,
    MOST_COUNTED = 10,
};

static const char *text_at(const struct table *table, size_t row, const char *field)
{
    const struct cell *cell = table_cell(table, row, field);
    return cell->is_null ? "" : cell->text;
}

static int64_t integer_at(const struct table *table, size_t row, const char *field)
{
    return table_cell(table, row, field)->integer;
}

static const struct decision_row *last_decision(const struct trace *trace, const char *id)
{
    const struct decision_row *last = NULL;
    array_each (row, &trace->decisions)
        if (row->chosen && text_equal(trace_text(trace, row->id), id))
            last = row;
    return last;
}

static bool is_worth_a_word(const char *name, double mean)
{
    static const char *const always[] = {"sm-active", "tensor-active", "dram-active",
                                         "dram-read", "dram-write",    "utilisation"};
    for (size_t i = 0; i < LENGTH(always); i++)
        if (text_equal(name, always[i]))
            return true;
    return text_starts(name, "throttled") && mean >= 5;
}

/* NVML shows a node's other GPUs too. */
static bool is_worth_a_line(const struct trace *trace, const gpu_uses *used, const char *uuid)
{
    array_each (use, used)
        if (!use->row || text_equal(trace_text(trace, use->row->uuid), uuid))
            return true;
    return false;
}

/* From the first row of a GPU on. */
static void print_readings(const struct summary *summary, const struct table *metrics, size_t row,
                           const char *label)
{
    buffer line = {0};
    int64_t hidden = 0, device = integer_at(metrics, row, "device");
    for (const char *uuid = text_at(metrics, row, "uuid");
         row < table_height(metrics) && text_equal(text_at(metrics, row, "uuid"), uuid); row++) {
        const struct cell *mean = table_cell(metrics, row, "mean");
        if (!mean->is_null && is_worth_a_word(text_at(metrics, row, "name"), mean->real)) {
            buffer_format(&line, "%s%s %.0f%%", line.count ? ", " : "", text_at(metrics, row, "name"),
                          mean->real);
            hidden += integer_at(metrics, row, "hidden");
        }
    }
    if (line.count)
        summary_line(summary, label, "GPU %d: %s%s", (int)device, line.items,
                     hidden ? "; counters only while the job held it (--filter context-switch=off shows all)"
                            : "");
    array_free(&line);
}

/* Names the rung that was asked for and refused. The plan's reason quotes that rejection, and no other. */
static void print_refusal(const struct summary *summary, const char *label)
{
    const struct trace *trace = summary->view->trace;
    const cJSON *plan = trace_planned(trace, "gpu-metrics"), *rejected;
    const struct decision_row *chosen = last_decision(trace, "gpu-metrics");
    const char *mode = NULL, *reason = "", *remedy = json_text(plan, "remedy");
    cJSON_ArrayForEach (rejected, cJSON_GetObjectItem(plan, "rejected"))
        if (!mode && strstr(json_text(plan, "reason"), json_text(rejected, "reason"))) {
            mode = json_text(rejected, "mode");
            reason = json_text(rejected, "reason");
        }
    array_each (row, &trace->decisions)
        if (!mode && !row->chosen && text_equal(trace_text(trace, row->id), "gpu-metrics")) {
            mode = trace_text(trace, row->mode);
            reason = trace_text(trace, row->reason);
            remedy = chosen ? trace_text(trace, chosen->remedy) : "";
        }
    if (mode)
        summary_line(summary, label, "no %s: %s%s%s", mode, reason, *remedy ? "; " : "", remedy);
}

static void print_metrics(const struct summary *summary)
{
    const struct view *view = summary->view;
    if (!view->trace->gpu_metrics.count)
        return;
    gpu_uses used = gpu_uses_find(view);
    struct table metrics = table_build(table_kind_find("gpu-metrics"), view);
    size_t lines = 0;
    for (size_t row = 0; row < table_height(&metrics) && lines < MOST_LINES; row++) {
        const char *uuid = text_at(&metrics, row, "uuid");
        bool is_first = !row || !text_equal(uuid, text_at(&metrics, row - 1, "uuid"));
        if (is_first && is_worth_a_line(view->trace, &used, uuid))
            print_readings(summary, &metrics, row, lines++ ? "" : "Metrics");
    }
    gpu_uses_free(&used);
    table_free(&metrics);
    const struct filter *filter = &view->filters[FILTER_CONTEXT_SWITCH];
    if (lines && filter->available && !filter->on_by_default)
        summary_line(summary, "", "other processes' work may be in these: %s", filter->reason);
    print_refusal(summary, lines ? "" : "Metrics");
}

static void print_sharing(const struct summary *summary)
{
    auto_free char *note = gpu_sharing_note(gpu_sharing_of(summary->view));
    if (note)
        summary_line(summary, "Shared", "%s", note);
}

static void print_memory(const struct summary *summary)
{
    struct table memory = table_build(table_kind_find("gpu-memory"), summary->view);
    if (table_height(&memory)) {
        auto_free char *range = text_shorten(text_at(&memory, 0, "range"), 40);
        auto_free char *op = text_shorten(text_at(&memory, 0, "op"), 40);
        summary_line(summary, "", "memory peaked at %s on GPU %d%s%s%s%s",
                     say_bytes(integer_at(&memory, 0, "peak_bytes")).text,
                     (int)integer_at(&memory, 0, "device"), *range || *op ? ", in " : "", range,
                     *range && *op ? " > " : "", op);
    }
    table_free(&memory);
}

static void print_unfinished(const struct summary *summary)
{
    struct table stuck = table_build(table_kind_find("unfinished-kernels"), summary->view);
    for (size_t row = 0; row < table_height(&stuck) && row < MOST_LINES; row++) {
        auto_free char *name = text_shorten(text_at(&stuck, row, "name"), 60);
        summary_line(summary, row ? "" : "Stuck",
                     "%s had not finished in process %d, GPU %d, stream %d, with %s queued behind it", name,
                     (int)integer_at(&stuck, row, "pid"), (int)integer_at(&stuck, row, "device"),
                     (int)integer_at(&stuck, row, "stream"),
                     say_count(integer_at(&stuck, row, "queued_behind")).text);
    }
    table_free(&stuck);
}

void summary_print_gpu_notes(const struct summary *summary)
{
    print_memory(summary);
    print_metrics(summary);
    print_sharing(summary);
    print_unfinished(summary);
}

void summary_print_kernel_counters(const struct summary *summary)
{
    const struct trace *trace = summary->view->trace;
    const struct decision_row *decision = last_decision(trace, "kernel-counters");
    const struct table_kind *kind = table_kind_find("kernel-counters");
    if (!decision)
        return;
    struct table counters = table_build(kind, summary->view);
    auto_free char *why = table_height(&counters) ? NULL : kind->explain_empty(summary->view);
    array_each (row, &trace->decisions)
        if (row->chosen && row->id == decision->id && !text_equal(trace_text(trace, row->mode), "waiting"))
            decision = row;
    fputc('\n', summary->out);
    summary_line(summary, "Counters", "%s%s%s", why ?: trace_text(trace, decision->reason),
                 !why && decision->remedy ? "; " : "", why ? "" : trace_text(trace, decision->remedy));
    if (!why)
        table_print_text(summary->out, &counters,
                         (struct text_layout){.width = summary->width, .most_rows = MOST_COUNTED});
    table_free(&counters);
}
