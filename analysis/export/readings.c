/* Counters and GPU metrics as series of values. */
#include "analysis/export/source.h"
#include "base/memory.h"
#include "base/text.h"

struct reader {
    struct source *source;
    void (*take)(void *context, const struct reading *);
    void *context;
    struct map names; /* by series */
};

/* Takes over `name`, which only the first reading of a series has. */
static void give(struct reader *reader, struct map_entry *series, char *name, struct reading reading)
{
    if (name) {
        map_at(&reader->names, reader->names.count)->pointer = name;
        series->value = reader->names.count;
    }
    reading.series = series->value - 1;
    reading.is_first = name != NULL;
    reading.name = map_pointer(&reader->names, reading.series);
    reader->take(reader->context, &reading);
}

static void give_counter(struct reader *reader, struct map *all, const struct counter_row *row, int64_t time)
{
    uint32_t process = source_process(reader->source, &row->event);
    struct map_entry *series = map_at(all, map_pair(process, row->event.name));
    give(reader, series, series->value ? NULL : xstrdup(source_text(reader->source, row->event.name)),
         (struct reading){.process = process, .time = time, .value = row->value});
}

static void give_counters(struct reader *reader)
{
    struct source *source = reader->source;
    int64_t start = view_start(source->view);
    struct map series = {0}, earlier = {0};
    array_each (row, &source->trace->counters) {
        uint32_t process = source_process(source, &row->event);
        int64_t end = source->trace->processes.items[process].end;
        if (row->event.start < start && start < source->trace->duration && source->included[process] &&
            (!end || end > start))
            map_at(&earlier, map_pair(process, row->event.name))->pointer = row;
    }
    map_each (entry, &earlier)
        give_counter(reader, &series, entry->pointer, start);
    array_each (row, &source->trace->counters)
        if (row->event.start >= start && source_shows(source, &row->event))
            give_counter(reader, &series, row, row->event.start);
    map_free(&series);
    map_free(&earlier);
}

static void give_gpu_metrics(struct reader *reader)
{
    struct source *source = reader->source;
    struct map all = {0};
    array_each (row, &source->trace->gpu_metrics) {
        if (!source_shows(source, &row->event))
            continue;
        struct map_entry *series = map_at(&all, map_pair(row->device, row->event.name));
        char *name = series->value
                         ? NULL
                         : text_format("GPU %u %s (%s)", row->device, source_text(source, row->event.name),
                                       source_text(source, row->unit));
        give(reader, series, name,
             (struct reading){.time = row->event.start, .value = row->thousandths / 1e3});
    }
    map_free(&all);
}

void source_readings(struct source *source, void (*take)(void *context, const struct reading *),
                     void *context)
{
    struct reader reader = {.source = source, .take = take, .context = context};
    give_counters(&reader);
    give_gpu_metrics(&reader);
    map_each (name, &reader.names)
        free(name->pointer);
    map_free(&reader.names);
}
