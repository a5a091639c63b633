/* The JSON that torch.profiler writes, and that Holistic Trace Analysis and chrome://tracing read. */
#include "analysis/export/format.h"
#include "analysis/export/timeline.h"
#include "analysis/gpu/origins.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>

/* A file's correlation, flow and operator ids must not repeat, though each process's start again. */
struct kineto {
    const char *separator; /* before the next event */
    int64_t next_correlation, first_op;
    cJSON *devices;
};

/* The state for one report. */
struct writer {
    struct output *out;
    struct kineto *file;
    struct source *source;
    char **names;               /* by string, as JSON */
    ARRAY(char *) lanes;        /* each as its "pid" and "tid" */
    int64_t *first_correlation; /* by process */
    bool *is_named;             /* by process */
    struct map gpu_pids;        /* by process and device */
    int64_t readings;
};

static char *quoted(const char *text)
{
    cJSON *string = cJSON_CreateStringReference(text);
    char *json = cJSON_PrintUnformatted(string);
    cJSON_Delete(string);
    return json ? json : xstrdup("\"\"");
}

static inline void put_number(struct output *out, const char *before, int64_t value)
{
    output_text(out, before);
    output_integer(out, value);
}

/* Microseconds with three decimals. */
static inline void put_time(struct output *out, const char *before, int64_t time)
{
    put_number(out, before, time / 1000);
    output_write(out, (char[]){'.', '0' + time / 100 % 10, '0' + time / 10 % 10, '0' + time % 10}, 4);
}

static inline void begin_event(struct writer *writer, const char *opening)
{
    output_text(writer->out, writer->file->separator);
    output_text(writer->out, opening);
    writer->file->separator = ",\n";
}

static void put_label(struct writer *writer, const char *kind, uint32_t pid, uint32_t tid, const char *label)
{
    auto_free char *json = quoted(label);
    begin_event(writer, "{\"ph\":\"M\"");
    output_format(writer->out, ",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":0,\"args\":{\"name\":%s}}",
                  kind, pid, tid, json);
}

static uint32_t process_pid(struct writer *writer, uint32_t process)
{
    if (!writer->is_named[process]) {
        auto_free char *name = source_process_name(writer->source, process);
        put_label(writer, "process_name", writer->source->pids[process], 0, name);
        writer->is_named[process] = true;
    }
    return writer->source->pids[process];
}

/* torch.profiler shows a GPU as a process whose pid is the device's number. */
static uint32_t gpu_pid(struct writer *writer, const struct lane *lane)
{
    struct map_entry *entry = map_at(&writer->gpu_pids, map_pair(lane->process, lane->device));
    if (!entry->value) {
        entry->value = ids_claim(writer->source->ids, lane->device) + 1;
        auto_free char *process = source_process_name(writer->source, lane->process);
        auto_free char *name = text_format("GPU %u of %s", lane->device, process);
        put_label(writer, "process_name", entry->value - 1, 0, name);
    }
    return entry->value - 1;
}

static void open_lane(struct writer *writer, const struct lane *lane)
{
    struct source *source = writer->source;
    bool is_stream = lane->kind == TRACK_STREAM;
    uint32_t pid = is_stream ? gpu_pid(writer, lane) : process_pid(writer, lane->process);
    uint32_t tid = lane->number || lane->kind == TRACK_STARTED ? ids_spare(source->ids)
                   : is_stream                                 ? lane->stream
                                                               : source->tids[lane->thread];
    const struct thread_row *thread = &source->trace->threads.items[lane->thread];
    const char *more = lane->number ? ", overlapping" : "";
    auto_free char *name =
        is_stream ? text_format("stream %u%s", lane->stream, more)
        : lane->kind == TRACK_STARTED
            ? text_format("NVTX start/end ranges%s", more)
            : text_format("thread %u (%s)%s", thread->tid, source_text(source, thread->name), more);
    put_label(writer, "thread_name", pid, tid, name);
    *array_push(&writer->lanes) = text_format(",\"pid\":%u,\"tid\":%u", pid, tid);
}

static void put_gpu_arguments(struct writer *writer, const struct slice *slice)
{
    struct output *out = writer->out;
    const struct gpu_place *place = &((const struct gpu_work *)slice->event)->place;
    put_number(out, ",\"device\":", place->device);
    put_number(out, ",\"context\":", place->context);
    put_number(out, ",\"stream\":", place->stream);
    if (place->graph)
        put_number(out, ",\"graph id\":", place->graph);
    if (slice->table == TABLE_KERNELS) {
        const struct kernel_row *kernel = (const struct kernel_row *)slice->event;
        put_number(out, ",\"registers per thread\":", kernel->registers);
        put_number(out, ",\"shared memory\":", (int64_t)kernel->static_shared + kernel->dynamic_shared);
        put_number(out, ",\"grid\":[", kernel->grid_x);
        put_number(out, ",", kernel->grid_y);
        put_number(out, ",", kernel->grid_z);
        put_number(out, "],\"block\":[", kernel->block_x);
        put_number(out, ",", kernel->block_y);
        put_number(out, ",", kernel->block_z);
        output_text(out, "]");
    } else if (slice->table == TABLE_COPIES) {
        int64_t bytes = ((const struct copy_row *)slice->event)->bytes;
        put_number(out, ",\"bytes\":", bytes);
        if (slice->end > slice->start && bytes >= 0 && bytes < INT64_MAX / 1000)
            put_time(out, ",\"memory bandwidth (GB/s)\":", bytes * 1000 / (slice->end - slice->start));
    }
}

/* -1 for none. A driver call under a runtime call shares its id, and a reader would take both for the launch.
 */
static int64_t correlation_of(const struct writer *writer, const struct slice *slice)
{
    int64_t first = writer->first_correlation[slice->lane.process];
    if (table_is_gpu_work(slice->table))
        return first + ((const struct gpu_work *)slice->event)->place.correlation;
    if (slice->table != TABLE_API)
        return -1;
    uint32_t own = ((const struct api_row *)slice->event)->correlation;
    return !slice->flow && slice->call && slice->call->correlation == own ? -1 : first + own;
}

static void put_slice(void *context, const struct slice *slice)
{
    struct writer *writer = context;
    struct output *out = writer->out;
    if (slice->opens_lane)
        open_lane(writer, &slice->lane);
    char **name = &writer->names[slice->event->name];
    if (!*name)
        *name = quoted(source_text(writer->source, slice->event->name));
    const char *lane = writer->lanes.items[slice->lane.id];
    begin_event(writer,
                slice_is_mark(slice) ? "{\"ph\":\"i\",\"s\":\"t\",\"cat\":\"" : "{\"ph\":\"X\",\"cat\":\"");
    output_text(out, slice_category(slice));
    output_text(out, "\",\"name\":");
    output_text(out, *name);
    output_text(out, lane);
    put_time(out, ",\"ts\":", slice->start);
    if (!slice_is_mark(slice))
        put_time(out, ",\"dur\":", slice->end - slice->start);
    put_number(out, ",\"args\":{\"External id\":", slice->op ? writer->file->first_op + slice->op : 0);
    int64_t correlation = correlation_of(writer, slice);
    if (correlation >= 0)
        put_number(out, ",\"correlation\":", correlation);
    if (table_is_gpu_work(slice->table))
        put_gpu_arguments(writer, slice);
    if (slice->event->flags & EVENT_UNFINISHED)
        output_text(out, ",\"unfinished\":true");
    output_text(out, "}}");
    if (!slice->flow)
        return;
    begin_event(writer, slice->table == TABLE_API ? "{\"ph\":\"s\"" : "{\"ph\":\"f\",\"bp\":\"e\"");
    put_number(out, ",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"id\":", correlation);
    output_text(out, lane);
    put_time(out, ",\"ts\":", slice->start);
    output_text(out, "}");
}

static void put_reading(void *context, const struct reading *reading)
{
    struct writer *writer = context;
    uint32_t pid = process_pid(writer, reading->process);
    auto_free char *name = quoted(reading->name);
    begin_event(writer, "{\"ph\":\"C\"");
    put_time(writer->out, ",\"ts\":", reading->time > 0 ? reading->time : 0);
    output_format(writer->out, ",\"name\":%s,\"pid\":%u,\"tid\":0,\"args\":{\"value\":%.15g}}", name, pid,
                  reading->value);
    writer->readings++;
}

static void share_out_correlations(struct writer *writer)
{
    const struct trace *trace = writer->source->trace;
    auto_free uint32_t *highest = xcalloc(trace->processes.count, sizeof *highest);
    for (size_t i = 0, work = gpu_work_count(trace); i < work + trace->api.count; i++) {
        const struct event *event =
            i < work ? &gpu_work_at(trace, i)->event : &trace->api.items[i - work].event;
        uint32_t id =
            i < work ? gpu_work_at(trace, i)->place.correlation : trace->api.items[i - work].correlation;
        uint32_t process = source_process(writer->source, event);
        if (id > highest[process] && writer->source->included[process])
            highest[process] = id;
    }
    for (size_t process = 0; process < trace->processes.count; process++) {
        writer->first_correlation[process] = writer->file->next_correlation;
        writer->file->next_correlation += highest[process];
    }
}

static void describe_devices(cJSON *devices, struct source *source)
{
    array_each (device, &source->trace->devices) {
        bool is_known = !source->included[device->process];
        const cJSON *known;
        cJSON_ArrayForEach (known, devices)
            is_known |= cJSON_GetNumberValue(cJSON_GetObjectItem(known, "id")) == device->device;
        if (is_known)
            continue;
        cJSON *object = cJSON_CreateObject();
        cJSON_AddItemToArray(devices, object);
        cJSON_AddNumberToObject(object, "id", device->device);
        cJSON_AddStringToObject(object, "name", source_text(source, device->name));
        cJSON_AddNumberToObject(object, "totalGlobalMem", device->memory_bytes);
        cJSON_AddNumberToObject(object, "computeMajor", device->compute_major);
        cJSON_AddNumberToObject(object, "computeMinor", device->compute_minor);
        cJSON_AddNumberToObject(object, "numSms", device->multiprocessors);
    }
}

static int begin(struct export_file *file, struct error *error __attribute__((unused)))
{
    struct kineto *kineto = file->state = xcalloc(1, sizeof *kineto);
    kineto->separator = "\n";
    kineto->devices = cJSON_CreateArray();
    /* Holistic Trace Analysis finds the rank with a pattern that needs the space after the colon. */
    output_format(file->output, "{\"schemaVersion\": 1,\n\"distributedInfo\": {\"rank\": %u",
                  file->rank.number);
    if (file->rank.world_size)
        output_format(file->output, ", \"world_size\": %u", file->rank.world_size);
    output_format(file->output,
                  "},\n\"cprof_version\": \"" CPROF_VERSION "\",\n\"displayTimeUnit\": \"ms\",\n"
                  "\"baseTimeNanoseconds\": %" PRId64 ",\n\"traceEvents\": [",
                  file->run->start_unix);
    return 0;
}

static int add(struct export_file *file, struct source *source, struct error *error __attribute__((unused)))
{
    const struct trace *trace = source->trace;
    struct writer writer = {
        .out = file->output,
        .file = file->state,
        .source = source,
        .names = xcalloc(intern_limit(&trace->strings), sizeof *writer.names),
        .first_correlation = xcalloc(trace->processes.count, sizeof *writer.first_correlation),
        .is_named = xcalloc(trace->processes.count, sizeof *writer.is_named),
    };
    share_out_correlations(&writer);
    file->events += timeline_lay_out(source, &(struct timeline_sink){.context = &writer, .begin = put_slice});
    source_readings(source, put_reading, &writer);
    file->events += writer.readings;
    writer.file->first_op += trace->ops.count;
    describe_devices(writer.file->devices, source);

    for (size_t id = 0; id < intern_limit(&trace->strings); id++)
        free(writer.names[id]);
    array_each (lane, &writer.lanes)
        free(*lane);
    array_free(&writer.lanes);
    map_free(&writer.gpu_pids);
    free(writer.names);
    free(writer.first_correlation);
    free(writer.is_named);
    return 0;
}

static int end(struct export_file *file, struct error *error __attribute__((unused)))
{
    auto_free struct kineto *kineto = file->state;
    auto_free char *devices = cJSON_PrintUnformatted(kineto->devices);
    output_format(file->output, "\n],\n\"deviceProperties\": %s}\n", devices);
    cJSON_Delete(kineto->devices);
    return 0;
}

const struct export_format kineto_format = {
    "kineto", "json", "torch.profiler's JSON, for Holistic Trace Analysis", NULL, begin, add, end,
};
