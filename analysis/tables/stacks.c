/* The tables made from samples: cpu, python and lines. */
#include "analysis/explain.h"
#include "analysis/host.h"
#include "analysis/table.h"
#include "analysis/tally.h"
#include "analysis/words.h"
#include "base/memory.h"

/* Time in each state, and in all. */
struct weights {
    uint64_t in[STATE_GONE], all, main, others_running;
};

struct function_sum {
    const struct frame_row *frame;
    struct weights self, total;
    uint32_t last_stack; /* a recursive function counts once for a stack */
};

typedef ARRAY(struct function_sum) function_sums;

static void add_weights(struct weights *to, const struct weights *more)
{
    for (int state = 0; state < STATE_GONE; state++)
        to->in[state] += more->in[state];
    to->all += more->all;
    to->main += more->main;
    to->others_running += more->others_running;
}

static int64_t cpu_time(const struct weights *weights)
{
    return (int64_t)(weights->in[STATE_RUNNING] + weights->in[STATE_GPU_WAIT]);
}

/* By stack id. */
static struct weights *weigh_stacks(const struct view *view, enum sample_use use, uint32_t main_thread)
{
    struct weights *weights = xcalloc(view->trace->stacks.count, sizeof *weights);
    for (struct tally_cursor at = view_tallies(view, TABLE_SAMPLES); tally_next(&at);) {
        const struct sample_row *sample = at.row;
        struct weights *to = &weights[sample->stack];
        if (!(sample->use & use) || sample->state >= STATE_GONE)
            continue;
        to->in[sample->state] += at.tally.total;
        to->all += at.tally.total;
        if (sample->event.thread == main_thread)
            to->main += at.tally.total;
        else if (sample->state == STATE_RUNNING)
            to->others_running += at.tally.total;
    }
    return weights;
}

static bool counts(const struct view *view, enum sample_use use, const struct frame_row *frame)
{
    return use == SAMPLE_PYTHON ? frame->kind == FRAME_PYTHON : !view_hides_frame(view, frame);
}

struct summing {
    function_sums sums;
    struct map by_function;
};

static void charge(struct summing *summing, const struct frame_row *frame, uint32_t leaf,
                   const struct weights *weights, bool is_self)
{
    struct map_entry *entry = map_at(&summing->by_function, frame->name ? map_pair(frame->file, frame->name)
                                                                        : map_pair(frame->kind, 0));
    if (!entry->value) {
        *array_push(&summing->sums) = (struct function_sum){.frame = frame, .last_stack = UINT32_MAX};
        entry->value = summing->sums.count;
    }
    struct function_sum *sum = &summing->sums.items[entry->value - 1];
    if (is_self)
        add_weights(&sum->self, weights);
    if (sum->last_stack != leaf)
        add_weights(&sum->total, weights);
    sum->last_stack = leaf;
}

/* As while the interpreter starts and stops, and in all of perf's samples, which have no Python frames. Its
 * hidden frames would pass their time on to main(). */
static bool in_bare_interpreter(const struct view *view, uint32_t stack)
{
    const struct frame_row *leaf = trace_frame_of(view->trace, stack);
    if (leaf->kind != FRAME_INTERPRETER || !view_hides_frame(view, leaf))
        return false;
    while (stack && trace_frame_of(view->trace, stack)->kind != FRAME_PYTHON)
        stack = view->trace->stacks.items[stack].parent;
    return !stack;
}

static function_sums sum_functions(const struct view *view, enum sample_use use)
{
    static const struct frame_row interpreter = {.kind = FRAME_INTERPRETER}, nothing = {0};
    const struct trace *trace = view->trace;
    auto_free struct weights *weights = weigh_stacks(view, use, 0);
    struct summing summing = {0};
    for (uint32_t leaf = 0; leaf < trace->stacks.count; leaf++) {
        if (!weights[leaf].all)
            continue;
        bool has_self = use == SAMPLE_CPU && in_bare_interpreter(view, leaf);
        if (has_self)
            charge(&summing, &interpreter, leaf, &weights[leaf], true);
        for (uint32_t stack = leaf; stack; stack = trace->stacks.items[stack].parent) {
            if (counts(view, use, trace_frame_of(trace, stack))) {
                charge(&summing, trace_frame_of(trace, stack), leaf, &weights[leaf], !has_self);
                has_self = true;
            }
        }
        if (!has_self && use == SAMPLE_CPU)
            charge(&summing, &nothing, leaf, &weights[leaf], true);
    }
    map_free(&summing.by_function);
    return summing.sums;
}

static void fill_cpu(struct table *table, const struct view *view)
{
    static const char *const kinds[] = {"native", "python", "interpreter", "profiler", "truncated"};
    function_sums sums = sum_functions(view, SAMPLE_CPU);
    uint64_t all = 0;
    array_each (sum, &sums)
        all += sum->self.all;
    array_each (sum, &sums) {
        const char *file = trace_text(view->trace, sum->frame->file);
        table_integer(table, (int64_t)sum->self.all);
        table_real(table, share_of((int64_t)sum->self.all, (int64_t)all));
        table_integer(table, (int64_t)sum->total.all);
        table_integer(table, (int64_t)sum->total.in[STATE_GPU_WAIT]);
        table_text(table, sum->frame->name                        ? trace_text(view->trace, sum->frame->name)
                          : sum->frame->kind == FRAME_INTERPRETER ? "(CPython's own code)"
                                                                  : "(no stack)");
        table_text(table, file_short_name(file));
        table_text(table, file);
        table_text(table, sum->frame->kind < LENGTH(kinds) ? kinds[sum->frame->kind] : "other");
        table_estimated(table);
    }
    table_sort(table, "self_ns");
    array_free(&sums);
}

const struct table_kind cpu_table = {
    "cpu",
    "CPU time by function",
    (const struct column[]){
        {"self_ns", "self", COLUMN_TIME},
        {"share", "share", COLUMN_SHARE},
        {"total_ns", "total", COLUMN_TIME},
        {"gpu_wait_ns", NULL, COLUMN_TIME},
        {"name", "function", COLUMN_NAME},
        {"module", "in", COLUMN_NAME},
        {"file", NULL, COLUMN_TEXT},
        {"kind", NULL, COLUMN_TEXT},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_cpu,
    explain_no_cpu_samples,
    .sums = true,
};

// clang-format off
#define STATE_COLUMNS \
    {"cpu_ns", "CPU", COLUMN_TIME}, \
    {"gpu_wait_ns", "GPU wait", COLUMN_TIME}, \
    {"runnable_ns", "CPU wait", COLUMN_TIME}, \
    {"gil_ns", "GIL wait", COLUMN_TIME}, \
    {"blocked_ns", "blocked", COLUMN_TIME}
// clang-format on

static void add_states(struct table *table, const struct weights *weights)
{
    table_integer(table, cpu_time(weights));
    table_integer(table, (int64_t)weights->in[STATE_GPU_WAIT]);
    table_integer(table, (int64_t)weights->in[STATE_RUNNABLE]);
    table_integer(table, (int64_t)weights->in[STATE_GIL]);
    table_integer(table, (int64_t)weights->in[STATE_BLOCKED]);
}

static void fill_python(struct table *table, const struct view *view)
{
    function_sums sums = sum_functions(view, SAMPLE_PYTHON);
    array_each (sum, &sums) {
        const char *file = trace_text(view->trace, sum->frame->file);
        table_integer(table, (int64_t)sum->self.all);
        table_integer(table, (int64_t)sum->total.all);
        add_states(table, &sum->total);
        table_integer(table, cpu_time(&sum->self));
        table_text(table, trace_text(view->trace, sum->frame->name));
        table_text(table, file_short_name(file));
        table_text(table, file);
        table_estimated(table);
    }
    table_sort(table, "self_ns");
    array_free(&sums);
}

const struct table_kind python_table = {
    "python",
    "wall time by Python function, summed over threads",
    (const struct column[]){
        {"self_ns", "self", COLUMN_TIME},
        {"total_ns", "total", COLUMN_TIME},
        STATE_COLUMNS,
        {"self_cpu_ns", NULL, COLUMN_TIME},
        {"name", "function", COLUMN_NAME},
        {"module", "in", COLUMN_NAME},
        {"file", NULL, COLUMN_TEXT},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_python,
    explain_no_python,
    .sums = true,
};

static void fill_lines(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    const struct host *host = host_of(trace);
    auto_free struct weights *stacks = weigh_stacks(view, SAMPLE_PYTHON, host->main_thread);
    auto_free struct weights *frames = xcalloc(trace->frames.count, sizeof *frames);
    for (size_t stack = 0; stack < trace->stacks.count; stack++)
        add_weights(&frames[host->own_frame[stack]], &stacks[stack]);
    for (size_t id = 1; id < trace->frames.count; id++) {
        const struct frame_row *frame = &trace->frames.items[id];
        if (!frames[id].all)
            continue;
        auto_free char *where = place_text(trace, (struct place){.frame = id});
        table_integer(table, (int64_t)(frames[id].main + frames[id].others_running));
        table_integer(table, (int64_t)frames[id].all);
        add_states(table, &frames[id]);
        table_text(table, where);
        table_text(table, trace_text(trace, frame->name));
        table_text(table, trace_text(trace, frame->file));
        table_integer(table, frame->line);
        table_estimated(table);
    }
    table_sort(table, "cost_ns");
}

const struct table_kind lines_table = {
    "lines",
    "your own Python lines, with the libraries that they call",
    (const struct column[]){
        {"cost_ns", "cost", COLUMN_TIME},
        {"total_ns", "wall", COLUMN_TIME},
        STATE_COLUMNS,
        {"where", "line", COLUMN_NAME},
        {"name", NULL, COLUMN_TEXT},
        {"file", NULL, COLUMN_TEXT},
        {"line", NULL, COLUMN_ID},
        ESTIMATED_COLUMN,
        {0},
    },
    fill_lines,
    explain_no_python,
    .sums = true,
};
