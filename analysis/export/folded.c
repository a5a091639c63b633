/* Folded stacks: "outermost;...;innermost NANOSECONDS" on each line, as flame graph tools read them. */
#include "analysis/export/format.h"
#include "analysis/gpu/origins.h"
#include "base/memory.h"
#include "base/text.h"

struct folded {
    struct intern lines;
    struct map weights; /* by line */
    buffer line;
};

static int begin(struct export_file *file, struct error *error __attribute__((unused)))
{
    file->state = xcalloc(1, sizeof(struct folded));
    return 0;
}

/* The format has no escapes, so its two separators are replaced. */
static void append_frame(buffer *line, const char *name)
{
    if (line->count)
        buffer_append(line, ";", 1);
    name = *name ? name : "[unnamed]";
    size_t first = line->count;
    buffer_append(line, name, strlen(name));
    for (char *at = line->items + first; *at; at++)
        *at = *at == ';' ? ',' : (unsigned char)*at < ' ' ? ' ' : *at;
}

static void add_line(struct folded *folded, int64_t weight)
{
    map_at(&folded->weights, intern_bytes(&folded->lines, folded->line.items, folded->line.count))->value +=
        weight;
    folded->line.count = 0;
}

static void append_stack(struct source *source, buffer *line, uint32_t stack)
{
    if (!stack)
        return;
    append_stack(source, line, source->trace->stacks.items[stack].parent);
    const struct frame_row *frame = trace_frame_of(source->trace, stack);
    if (view_hides_frame(source->view, frame))
        return;
    auto_free char *name = source_frame_name(source, frame);
    append_frame(line, name);
}

static void add_samples(struct export_file *file, struct source *source, uint32_t use)
{
    struct folded *folded = file->state;
    auto_free int64_t *weights = xcalloc(source->trace->stacks.count, sizeof *weights);
    array_each (sample, &source->trace->samples) {
        if (sample->use & use && source_shows(source, &sample->event)) {
            weights[sample->stack] += view_time(source->view, &sample->event);
            file->events++;
        }
    }
    for (size_t stack = 0; stack < source->trace->stacks.count; stack++) {
        if (!weights[stack])
            continue;
        append_stack(source, &folded->line, stack);
        if (!folded->line.count)
            append_frame(&folded->line, "[no stack]");
        add_line(folded, weights[stack]);
    }
}

/* Sums by the ids of the names, since the names themselves run to kilobytes. */
static void add_gpu_work(struct export_file *file, struct source *source)
{
    struct folded *folded = file->state;
    struct intern paths = {0};
    struct map weights = {0};
    for (size_t i = 0, count = gpu_work_count(source->trace); i < count; i++) {
        const struct gpu_work *work = gpu_work_at(source->trace, i);
        if (!source_shows(source, &work->event))
            continue;
        const struct event *spans[GPU_MOST_SPANS];
        string_id path[2 * GPU_MOST_SPANS + 1];
        size_t depth = 0;
        for (size_t left = gpu_spans_of(source->trace, work, TABLE_RANGES, spans); left;)
            path[depth++] = spans[--left]->name;
        for (size_t left = gpu_spans_of(source->trace, work, TABLE_OPS, spans); left;)
            path[depth++] = spans[--left]->name;
        path[depth++] = work->event.name;
        map_at(&weights, intern_bytes(&paths, path, depth * sizeof *path))->value +=
            view_time(source->view, &work->event);
        file->events++;
    }
    map_each (entry, &weights) {
        struct interned path = intern_get(&paths, entry->key);
        for (size_t at = 0; at < path.length; at += sizeof(string_id))
            append_frame(&folded->line, source_text(source, *(const string_id *)(path.bytes + at)));
        add_line(folded, entry->value);
    }
    intern_free(&paths);
    map_free(&weights);
}

static int add(struct export_file *file, struct source *source, struct error *error __attribute__((unused)))
{
    if (file->weight == WEIGHT_GPU)
        add_gpu_work(file, source);
    else
        add_samples(file, source, file->weight == WEIGHT_CPU ? SAMPLE_CPU : SAMPLE_PYTHON);
    return 0;
}

struct line {
    const char *stack;
    int64_t weight;
};

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

static int end(struct export_file *file, struct error *error __attribute__((unused)))
{
    auto_free struct folded *folded = file->state;
    ARRAY(struct line) lines = {0};
    map_each (entry, &folded->weights)
        if (entry->value)
            *array_push(&lines) = (struct line){intern_get(&folded->lines, entry->key).bytes, entry->value};
    array_sort(&lines, compare_lines);
    array_each (line, &lines) {
        output_text(file->output, line->stack);
        output_text(file->output, " ");
        output_integer(file->output, line->weight);
        output_text(file->output, "\n");
    }
    array_free(&lines);
    array_free(&folded->line);
    map_free(&folded->weights);
    intern_free(&folded->lines);
    return 0;
}

static const char *explain_empty(const struct export_file *file)
{
    return file->weight == WEIGHT_GPU    ? "no GPU work is in view"
           : file->weight == WEIGHT_WALL ? "no Python stack is in view"
                                         : "no CPU sample is in view";
}

const struct export_format folded_format = {
    "folded", "folded", "stacks for flame graphs, weighed in nanoseconds", explain_empty, begin, add, end,
};
