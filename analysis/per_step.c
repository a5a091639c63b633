#include "analysis/per_step.h"

#include "analysis/gpu/origins.h"
#include "analysis/host.h"
#include "analysis/steps.h"
#include "analysis/words.h"
#include "base/memory.h"

const char *const cost_kind_names[COST_KIND_COUNT] = {"kernel", "operator", "call", "python"};

struct running_sum {
    uint64_t key; /* a name, and for Python a file above it */
    size_t step;
    double in_step, sum, squares, count;
};

struct counting {
    const struct view *view;
    const struct step *steps;
    size_t count;
    bool by_line; /* Python is keyed by frame, and not by file and function */
    struct map by_key;
    ARRAY(struct running_sum) sums;
};

/* An operator that may have others inside it. */
struct open_op {
    int64_t end;
    uint64_t key;
};

typedef ARRAY(struct open_op) open_ops;

static void close_step(struct running_sum *sum)
{
    sum->sum += sum->in_step;
    sum->squares += sum->in_step * sum->in_step;
    sum->in_step = 0;
}

static void charge(struct counting *counting, uint64_t key, size_t step, int64_t time, int events)
{
    struct map_entry *entry = map_at(&counting->by_key, key);
    if (!entry->value) {
        array_push(&counting->sums)->key = key;
        entry->value = counting->sums.count;
    }
    struct running_sum *sum = &counting->sums.items[entry->value - 1];
    if (sum->step != step)
        close_step(sum);
    sum->step = step;
    sum->in_step += (double)time;
    sum->count += events;
}

static void charge_op(struct counting *counting, open_ops *open, const struct event *op, size_t step)
{
    int64_t end = earlier(event_end(op), counting->steps[step].end);
    while (open->count && (array_last(open)->end <= op->start || array_last(open)->end < end))
        open->count--;
    if (open->count)
        charge(counting, array_last(open)->key, step, op->start - end, 0);
    charge(counting, op->name, step, end - op->start, 1);
    *array_push(open) = (struct open_op){end, op->name};
}

/* One sample of a waiting thread may span many steps. */
static void charge_sample(struct counting *counting, const struct sample_row *sample, size_t step)
{
    const struct host *host = host_of(counting->view->trace);
    const struct frame_row *frame = &host->trace->frames.items[host->own_frame[sample->stack]];
    const struct event *event = &sample->event;
    if (!frame->id || !(sample->use & SAMPLE_PYTHON) ||
        (event->thread != host->main_thread && sample->state != STATE_RUNNING))
        return;
    for (; step < counting->count && counting->steps[step].start < event_end(event); step++) {
        const struct step *within = &counting->steps[step];
        charge(counting, counting->by_line ? frame->id : map_pair(frame->file, frame->name), step,
               later(0, earlier(event_end(event), within->end) - later(event->start, within->start)),
               event->start >= within->start);
    }
}

/* A GPU may run many steps behind its thread. */
static void charge_gpu_work(struct counting *counting, enum report_table table)
{
    enum {
        MOST_OUT_OF_ORDER = 10000
    };
    const struct trace *trace = counting->view->trace;
    size_t events = trace_event_count(trace, table), too_late = 0;
    for (size_t i = trace_event_search(trace, table, counting->steps->start);
         i < events && too_late < MOST_OUT_OF_ORDER; i++) {
        const struct gpu_work *work = (const void *)trace_event(trace, table, i);
        const struct api_row *launch = gpu_launch_of(trace, work);
        int64_t time = launch ? launch->event.start : work->event.start;
        size_t step = steps_search(counting->steps, counting->count, time);
        too_late = step == counting->count ? too_late + 1 : 0;
        if (!too_late && time >= counting->steps->start && !view_hides(counting->view, &work->event))
            charge(counting, work->event.name, step, later(work->event.duration, 0), 1);
    }
}

static void charge_threads(struct counting *counting, enum report_table table)
{
    const struct trace *trace = counting->view->trace;
    auto_free open_ops *open = xcalloc(trace->threads.count, sizeof *open);
    size_t step = 0, events = trace_event_count(trace, table);
    size_t first = table == TABLE_SAMPLES ? 0 : trace_event_search(trace, table, counting->steps->start);
    for (size_t i = first; i < events; i++) {
        const struct event *event = trace_event(trace, table, i);
        while (step < counting->count && event->start >= counting->steps[step].end)
            step++;
        if (step == counting->count)
            break;
        if (view_hides(counting->view, event))
            continue;
        if (table == TABLE_OPS)
            charge_op(counting, &open[event->thread], event, step);
        else if (table == TABLE_SAMPLES)
            charge_sample(counting, (const void *)event, step);
        else
            charge(counting, event->name, step, later(event->duration, 0), 1);
    }
    for (size_t thread = 0; thread < trace->threads.count; thread++)
        array_free(&open[thread]);
}

static char *name_of(const struct counting *counting, enum cost_kind kind, uint64_t key)
{
    const struct trace *trace = counting->view->trace;
    if (kind == COST_PYTHON && counting->by_line)
        return place_text(trace, (struct place){.frame = key});
    const char *name = trace_text(trace, (string_id)key), *file = trace_text(trace, key >> 32);
    return *file ? text_format("%s (%s)", name, file_short_name(file)) : xstrdup(name);
}

static void count_table(struct counting *counting, enum report_table table, enum cost_kind kind,
                        step_costs *costs)
{
    if (table_is_gpu_work(table))
        charge_gpu_work(counting, table);
    else
        charge_threads(counting, table);
    double steps = (double)counting->count;
    array_each (sum, &counting->sums) {
        close_step(sum);
        double mean = sum->sum / steps, spread = sum->squares - mean * sum->sum;
        *array_push(costs) =
            (struct step_cost){kind, name_of(counting, kind, sum->key), mean,
                               steps > 1 && spread > 0 ? spread / (steps - 1) : 0, sum->count / steps};
    }
    array_free(&counting->sums);
    map_free(&counting->by_key);
}

static int compare_costs(const void *left, const void *right)
{
    const struct step_cost *a = left, *b = right;
    return COMPARE(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

/* Functions of one name in two files of one name, or names that differ only in a step's number. */
static void merge_alike(step_costs *costs)
{
    size_t kept = 0;
    array_each (cost, costs) {
        struct step_cost *last = kept ? &costs->items[kept - 1] : NULL;
        if (last && compare_costs(last, cost) == 0) {
            last->mean += cost->mean;
            last->variance += cost->variance;
            last->count += cost->count;
            free(cost->name);
        } else {
            costs->items[kept++] = *cost;
        }
    }
    costs->count = kept;
}

static step_costs find_costs(const struct view *view, const struct step *steps, size_t count, bool by_line)
{
    struct counting counting = {.view = view, .steps = steps, .count = count, .by_line = by_line};
    step_costs costs = {0};
    for (int table = TABLE_KERNELS; table <= TABLE_GRAPHS; table++)
        count_table(&counting, table, COST_KERNEL, &costs);
    count_table(&counting, TABLE_OPS, COST_OPERATOR, &costs);
    count_table(&counting, TABLE_API, COST_CALL, &costs);
    count_table(&counting, TABLE_SAMPLES, COST_PYTHON, &costs);
    array_each (cost, &costs)
        if (cost->kind == COST_OPERATOR && name_marks_steps(cost->name) == MARKS_BY_NAME)
            cost->name[strcspn(cost->name, "0123456789")] = '\0';
    array_sort(&costs, compare_costs);
    merge_alike(&costs);
    return costs;
}

step_costs step_costs_find(const struct view *view, const struct step *steps, size_t count)
{
    return find_costs(view, steps, count, false);
}

const struct step_cost *step_costs_lookup(const step_costs *costs, const struct step_cost *like)
{
    return costs->count ? bsearch(like, costs->items, costs->count, sizeof *like, compare_costs) : NULL;
}

void step_costs_free(step_costs *costs)
{
    array_each (cost, costs)
        free(cost->name);
    array_free(costs);
}

char *step_explain(const struct view *view, const struct step *step)
{
    /* The steps around it are the fairest comparison, and keep this quick on a long run. */
    enum {
        NEIGHBOURS = 25
    };
    struct steady_steps steady = steps_steady(view);
    int64_t excess = step_time(step) - steady.median;
    buffer words = {0};
    if (steady.count < 2 || excess <= steady.median / 10)
        return buffer_take(&words);
    const struct step *from = steady.first + later(0, step - steady.first - NEIGHBOURS);
    size_t count = earlier(2 * NEIGHBOURS, steady.first + steady.count - from);
    step_costs usual = find_costs(view, from, count, true), here = find_costs(view, step, 1, true);
    bool is_among = step >= from;
    const struct host *host = host_of(view->trace);
    int64_t compiling = spans_time(&host->threads[host->main_thread].doing[DOING_COMPILATION],
                                   (struct span){step->start, step->end});
    /* A compiler runs operators on fake tensors, and they would take the blame. */
    bool compiled = compiling > excess / 2;
    if (compiled)
        buffer_format(&words, "%s in the compiler", say_time(compiling).text);
    for (enum cost_kind kind = compiled ? COST_PYTHON : 0; kind < COST_KIND_COUNT; kind++) {
        const struct step_cost *worst = NULL;
        double most = (double)excess / 4;
        array_each (cost, &here) {
            const struct step_cost *normal = step_costs_lookup(&usual, cost);
            double more =
                (cost->mean - (normal ? normal->mean : 0)) * (double)count / (double)(count - is_among);
            if (cost->kind == kind && more > most) {
                most = more;
                worst = cost;
            }
        }
        auto_free char *name = worst ? text_shorten(worst->name, 70) : NULL;
        /* Ranks and workers run side by side, so their sum may be more than the step lost. */
        if (name)
            buffer_format(&words, "%s%s more %s %s", words.count ? "; " : "",
                          say_time(earlier((int64_t)most, excess)).text, kind == COST_PYTHON ? "at" : "in",
                          name);
    }
    if (spans_time(&host->throttled, (struct span){step->start, step->end}))
        buffer_format(&words, "%sthe CPU quota ran out", words.count ? "; " : "");
    step_costs_free(&usual);
    step_costs_free(&here);
    return buffer_take(&words);
}
