/* The tables about the run and its recording: processes, decisions, filters and losses. */
#include "analysis/explain.h"
#include "analysis/table.h"
#include "analysis/words.h"
#include "base/memory.h"

static void fill_processes(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    array_each (process, &trace->processes) {
        if (!process->id)
            continue;
        table_integer(table, process->pid);
        table_integer_or_null(table, process->parent, trace->processes.items[process->parent].pid);
        table_integer(table, process->start);
        table_integer(table, (process->end ?: trace->duration) - process->start);
        table_integer_or_null(table, process->signal || process->exit_code >= 0,
                              process->signal ? 128 + (int64_t)process->signal : process->exit_code);
        table_integer_or_null(table, process->signal, process->signal);
        table_integer(table, !process->end);
        table_integer(table, !!(process->flags & PROCESS_ENTERED));
        table_text(table, trace_text(trace, process->command));
    }
}

const struct table_kind processes_table = {
    "processes",
    "the job's processes",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"parent", "parent", COLUMN_ID},
        {"start_ns", "start", COLUMN_TIME},
        {"duration_ns", "lasted", COLUMN_TIME},
        {"exit", "exit", COLUMN_ID},
        {"signal", "signal", COLUMN_ID},
        {"running", NULL, COLUMN_FLAG},
        {"entered", "agent", COLUMN_FLAG},
        {"command", "command", COLUMN_NAME},
        {0},
    },
    fill_processes,
    .sums = true,
};

static void add_rejection(cJSON *rejected, const char *mode, const char *probe, const char *reason)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(rejected, row);
    cJSON_AddStringToObject(row, "mode", mode);
    cJSON_AddStringToObject(row, "probe", probe);
    cJSON_AddStringToObject(row, "reason", reason);
}

/* Takes over `rejected`. */
static void add_decision(struct table *table, const char *id, const char *mode, uint32_t pid,
                         const char *reason, const char *remedy, cJSON *rejected)
{
    auto_free char *text = cJSON_PrintUnformatted(rejected);
    cJSON_Delete(rejected);
    table_text(table, id);
    table_text(table, mode);
    table_integer_or_null(table, pid, pid);
    table_text(table, reason);
    table_text(table, remedy);
    table_text(table, text ?: "[]");
}

static void fill_decisions(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    const cJSON *planned, *row;
    cJSON_ArrayForEach (planned, cJSON_GetObjectItem(trace->manifest, "decisions")) {
        cJSON *rejected = cJSON_CreateArray();
        cJSON_ArrayForEach (row, cJSON_GetObjectItem(planned, "rejected"))
            add_rejection(rejected, json_text(row, "mode"), json_text(row, "probe"),
                          json_text(row, "reason"));
        add_decision(table, json_text(planned, "id"), json_text(planned, "mode"), 0,
                     json_text(planned, "reason"), json_text(planned, "remedy"), rejected);
    }
    struct map waiting = {0}; /* rejections, by process and id */
    array_each (made, &trace->decisions) {
        struct map_entry *entry = map_at(&waiting, map_pair(made->process, made->id));
        entry->pointer = entry->pointer ?: cJSON_CreateArray();
        const char *mode = trace_text(trace, made->mode), *reason = trace_text(trace, made->reason);
        if (made->chosen)
            add_decision(table, trace_text(trace, made->id), mode, trace->processes.items[made->process].pid,
                         reason, trace_text(trace, made->remedy), steal(entry->pointer));
        else
            add_rejection(entry->pointer, mode, trace_text(trace, made->probe), reason);
    }
    map_each (entry, &waiting)
        cJSON_Delete(entry->pointer);
    map_free(&waiting);
}

const struct table_kind decisions_table = {
    "decisions",
    "the mode that each collector ran in, and why",
    (const struct column[]){
        {"id", "decision", COLUMN_TEXT},
        {"mode", "mode", COLUMN_TEXT},
        {"pid", "pid", COLUMN_ID},
        {"reason", "reason", COLUMN_TEXT},
        {"remedy", "remedy", COLUMN_TEXT},
        {"rejected", NULL, COLUMN_JSON},
        {0},
    },
    fill_decisions,
    .sums = true,
};

static void fill_filters(struct table *table, const struct view *view)
{
    for (int id = 0; id < FILTER_COUNT; id++) {
        const struct filter *filter = &view->filters[id];
        table_text(table, filter->id);
        table_integer(table, filter->available);
        table_integer(table, filter->on_by_default);
        table_integer(table, view_filters(view, id));
        table_integer(table, filter->hidden);
        table_text(table, filter->hides);
        table_text(table, filter->reason);
    }
}

const struct table_kind filters_table = {
    "filters",
    "the filters, their defaults and how much each hides",
    (const struct column[]){
        {"id", "filter", COLUMN_TEXT},
        {"available", "available", COLUMN_FLAG},
        {"default", "default", COLUMN_FLAG},
        {"on", "on", COLUMN_FLAG},
        {"count", "hides", COLUMN_COUNT},
        {"hides", NULL, COLUMN_TEXT},
        {"reason", "reason", COLUMN_TEXT},
        {0},
    },
    fill_filters,
    .sums = true,
};

static void fill_losses(struct table *table, const struct view *view)
{
    struct map sums = {0};
    array_each (loss, &view->trace->losses)
        map_at(&sums, map_pair(loss->source, loss->reason))->value += loss->count;
    map_each (sum, &sums) {
        table_text(table, trace_text(view->trace, sum->key >> 32));
        table_integer(table, (int64_t)sum->value);
        table_text(table, trace_text(view->trace, (string_id)sum->key));
    }
    table_sort(table, "count");
    map_free(&sums);
}

static char *explain_no_losses(const struct view *view)
{
    (void)view;
    return xstrdup("nothing was lost");
}

const struct table_kind losses_table = {
    "losses",
    "what was dropped, damaged or skipped",
    (const struct column[]){
        {"source", "source", COLUMN_TEXT},
        {"count", "count", COLUMN_COUNT},
        {"reason", "reason", COLUMN_TEXT},
        {0},
    },
    fill_losses,
    explain_no_losses,
    .sums = true,
};
