/* The SQLite tables of events, under the names and numbers that people's scripts already use. */
#include "analysis/export/sqlite.h"
#include "base/memory.h"
#include "base/text.h"

/* Goes through the rows of one of the trace's tables that are shown, and counts them. */
#define each_shown(row, writer, table)                \
    array_each (row, &(writer)->source->trace->table) \
        if (source_shows((writer)->source, &(row)->event) && ++(writer)->events)

#define SPAN_COLUMNS "start INTEGER, end INTEGER, "
#define SPAN(row) INT((row)->event.start), INT(event_end(&(row)->event))

#define WORK_COLUMNS \
    SPAN_COLUMNS     \
    "deviceId INTEGER, contextId INTEGER, streamId INTEGER, correlationId INTEGER, globalPid INTEGER, "
#define WORK(writer, row)                                                                     \
    SPAN(row), INT((row)->place.device), INT((row)->place.context), INT((row)->place.stream), \
        INT((row)->place.correlation),                                                        \
        INT(sqlite_global_pid(writer, source_process((writer)->source, &(row)->event)))
#define GRAPH_COLUMNS "graphNodeId INTEGER, graphId INTEGER"
#define GRAPH(row) \
    INT_IF((row)->place.graph_node, (row)->place.graph_node), INT_IF((row)->place.graph, (row)->place.graph)

enum {
    NVTX_MARK = 34,
    NVTX_PUSHED = 59,
    NVTX_STARTED = 60,
    COPY_PEER = 10,
    MEMORY_DEVICE = 2,
    MEMORY_UNKNOWN = 7,
};

/* "void ns::kernel<int>(float)" becomes "kernel": the last word that is outside all brackets. */
static char *short_name(const char *name)
{
    const char *word = name;
    size_t length = strlen(name);
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t span = strcspn(at, "<({>)}: ");
        if (span && !depth) {
            word = at;
            length = span;
        }
        at += span;
        if (*at) {
            depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
            at++;
        }
    }
    return xstrndup(word, length);
}

static void write_kernels(struct sqlite_writer *writer)
{
    struct database_table *table = database_table(
        writer->database, "CUPTI_ACTIVITY_KIND_KERNEL",
        WORK_COLUMNS
        "demangledName INTEGER, shortName INTEGER, mangledName INTEGER, registersPerThread INTEGER, "
        "gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, blockY INTEGER, blockZ INTEGER, "
        "staticSharedMemory INTEGER, dynamicSharedMemory INTEGER, localMemoryPerThread "
        "INTEGER, " GRAPH_COLUMNS);
    auto_free int64_t *short_ids = xcalloc(intern_limit(&writer->source->trace->strings), sizeof *short_ids);
    each_shown (row, writer, kernels) {
        string_id name = row->event.name;
        if (!short_ids[name]) {
            auto_free char *text = short_name(source_text(writer->source, name));
            short_ids[name] = sqlite_text_id(writer->file, text);
        }
        DATABASE_ROW(table, WORK(writer, row), INT(sqlite_string_id(writer, name)), INT(short_ids[name]),
                     INT(sqlite_string_id(writer, row->mangled_name ? row->mangled_name : name)),
                     INT(row->registers), INT(row->grid_x), INT(row->grid_y), INT(row->grid_z),
                     INT(row->block_x), INT(row->block_y), INT(row->block_z), INT(row->static_shared),
                     INT(row->dynamic_shared), INT(row->local_per_thread), GRAPH(row));
    }
}

/* CUPTI counts from "unknown", and these tables from "pageable". */
static int64_t memory_kind(uint32_t cupti_kind)
{
    return cupti_kind && cupti_kind <= MEMORY_UNKNOWN ? cupti_kind - 1 : MEMORY_UNKNOWN;
}

static void write_copies(struct sqlite_writer *writer)
{
    struct database_table *copies =
        database_table(writer->database, "CUPTI_ACTIVITY_KIND_MEMCPY",
                       WORK_COLUMNS "bytes INTEGER, copyKind INTEGER, srcKind INTEGER, dstKind INTEGER, "
                                    "srcDeviceId INTEGER, dstDeviceId INTEGER, " GRAPH_COLUMNS);
    struct database_table *fills =
        database_table(writer->database, "CUPTI_ACTIVITY_KIND_MEMSET",
                       WORK_COLUMNS "bytes INTEGER, memKind INTEGER, " GRAPH_COLUMNS);
    each_shown (row, writer, copies) {
        bool is_peer = row->direction == COPY_PEER;
        if (row->direction)
            DATABASE_ROW(copies, WORK(writer, row), INT(row->bytes), INT(row->direction),
                         INT(memory_kind(row->source_memory)), INT(memory_kind(row->destination_memory)),
                         INT_IF(is_peer, row->source_device), INT_IF(is_peer, row->destination_device),
                         GRAPH(row));
        else
            DATABASE_ROW(fills, WORK(writer, row), INT(row->bytes), INT(memory_kind(row->destination_memory)),
                         GRAPH(row));
    }
}

static void write_graphs_and_memory(struct sqlite_writer *writer)
{
    struct database_table *graphs =
        database_table(writer->database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK_COLUMNS "graphId INTEGER");
    each_shown (row, writer, graphs)
        DATABASE_ROW(graphs, WORK(writer, row), INT(row->place.graph));
    struct database_table *memory =
        database_table(writer->database, "CUDA_GPU_MEMORY_USAGE_EVENTS",
                       "start INTEGER, globalPid INTEGER, deviceId INTEGER, bytes INTEGER, memKind INTEGER, "
                       "memoryOperationType INTEGER, correlationId INTEGER");
    each_shown (row, writer, allocations)
        DATABASE_ROW(memory, INT(row->event.start),
                     INT(sqlite_global_pid(writer, source_process(writer->source, &row->event))),
                     INT(row->device), INT(row->bytes < 0 ? -(uint64_t)row->bytes : (uint64_t)row->bytes),
                     INT(MEMORY_DEVICE), INT(row->bytes < 0), INT(row->correlation));
}

/* A driver call under a runtime call shares its correlation id, and would double every join to a kernel. */
static void write_calls(struct sqlite_writer *writer)
{
    static const char columns[] =
        SPAN_COLUMNS "eventClass INTEGER, globalTid INTEGER, correlationId INTEGER, "
                     "nameId INTEGER, returnValue INTEGER";
    struct database_table *calls = database_table(writer->database, "CUPTI_ACTIVITY_KIND_RUNTIME", columns);
    struct database_table *inner = database_table(writer->database, "CPROF_INNER_CALLS", columns);
    auto_free const struct api_row **outer = xcalloc(writer->source->trace->threads.count, sizeof *outer);
    each_shown (row, writer, api) {
        const struct api_row **last = &outer[row->event.thread];
        bool is_within = *last && row->event.start < event_end(&(*last)->event);
        DATABASE_ROW(is_within && row->correlation == (*last)->correlation ? inner : calls, SPAN(row),
                     INT(row->kind), INT(sqlite_global_tid(writer, row->event.thread)), INT(row->correlation),
                     INT(sqlite_string_id(writer, row->event.name)), INT(row->result));
        if (!is_within)
            *last = row;
    }
}

static void write_spans(struct sqlite_writer *writer)
{
    struct database_table *ranges = database_table(
        writer->database, "NVTX_EVENTS",
        SPAN_COLUMNS "eventType INTEGER, text TEXT, textId INTEGER, globalTid INTEGER, domainId INTEGER, "
                     "endGlobalTid INTEGER, rangeId INTEGER, category INTEGER, color INTEGER");
    each_shown (row, writer, ranges) {
        int64_t type = row->kind == RANGE_MARK      ? NVTX_MARK
                       : row->kind == RANGE_STARTED ? NVTX_STARTED
                                                    : NVTX_PUSHED;
        DATABASE_ROW(ranges, INT(row->event.start), INT_IF(type != NVTX_MARK, event_end(&row->event)),
                     INT(type), TEXT(source_text(writer->source, row->event.name)),
                     INT(sqlite_string_id(writer, row->event.name)),
                     INT(sqlite_global_tid(writer, row->event.thread)),
                     INT(sqlite_string_id(writer, row->domain)), NONE, NONE, NONE, NONE);
    }
    struct database_table *ops = database_table(
        writer->database, "CPROF_OPERATORS", SPAN_COLUMNS "globalTid INTEGER, nameId INTEGER, kind INTEGER");
    each_shown (row, writer, ops)
        DATABASE_ROW(ops, SPAN(row), INT(sqlite_global_tid(writer, row->event.thread)),
                     INT(sqlite_string_id(writer, row->event.name)), INT(row->kind));
    struct database_table *overhead = database_table(writer->database, "PROFILER_OVERHEAD",
                                                     SPAN_COLUMNS "globalTid INTEGER, nameId INTEGER");
    each_shown (row, writer, overhead)
        DATABASE_ROW(overhead, SPAN(row), INT(sqlite_global_tid(writer, row->event.thread)),
                     INT(sqlite_string_id(writer, row->event.name)));
}

static void write_samples(struct sqlite_writer *writer)
{
    const struct trace *trace = writer->source->trace;
    struct database_table *samples =
        database_table(writer->database, "COMPOSITE_EVENTS",
                       "id INTEGER PRIMARY KEY, start INTEGER, threadState INTEGER, globalTid INTEGER, "
                       "cpuCycles INTEGER, duration INTEGER");
    struct database_table *frames =
        database_table(writer->database, "SAMPLING_CALLCHAINS",
                       "id INTEGER, stackDepth INTEGER, symbol INTEGER, module INTEGER, line INTEGER");
    each_shown (row, writer, samples) {
        int64_t id = ++writer->file->samples, depth = 0;
        DATABASE_ROW(samples, INT(id), INT(row->event.start), INT(row->state + 1),
                     INT(sqlite_global_tid(writer, row->event.thread)), INT((row->use & SAMPLE_CPU) != 0),
                     INT(row->event.duration));
        for (uint32_t stack = row->stack; stack; stack = trace->stacks.items[stack].parent) {
            const struct frame_row *frame = trace_frame_of(trace, stack);
            if (!view_hides_frame(writer->source->view, frame))
                DATABASE_ROW(frames, INT(id), INT(depth++), INT(sqlite_string_id(writer, frame->name)),
                             INT(sqlite_string_id(writer, frame->file)), INT_IF(frame->line, frame->line));
        }
    }
}

static void write_scheduling(struct sqlite_writer *writer)
{
    struct database_table *switches =
        database_table(writer->database, "SCHED_EVENTS",
                       "start INTEGER, isSchedIn INTEGER, globalTid INTEGER, threadState INTEGER");
    each_shown (row, writer, switches)
        DATABASE_ROW(switches, INT(row->event.start), INT(row->state == STATE_RUNNING),
                     INT(sqlite_global_tid(writer, row->event.thread)), INT(row->state + 1));
    struct database_table *schedule =
        database_table(writer->database, "CPROF_THREAD_TIME",
                       SPAN_COLUMNS "globalTid INTEGER, running INTEGER, runnable INTEGER");
    each_shown (row, writer, schedule)
        DATABASE_ROW(schedule, SPAN(row), INT(sqlite_global_tid(writer, row->event.thread)),
                     INT(row->running), INT(row->runnable));
}

void sqlite_write_events(struct sqlite_writer *writer)
{
    write_kernels(writer);
    write_copies(writer);
    write_graphs_and_memory(writer);
    write_calls(writer);
    write_spans(writer);
    write_samples(writer);
    write_scheduling(writer);
}

/* clang-format off */
static const struct {
    const char *table;
    int id;
    const char *name, *label;
} enums[] = {
    {"ENUM_CUDA_MEMCPY_OPER", 1, "HTOD", "Host-to-Device"},
    {"ENUM_CUDA_MEMCPY_OPER", 2, "DTOH", "Device-to-Host"},
    {"ENUM_CUDA_MEMCPY_OPER", 3, "HTOA", "Host-to-Array"},
    {"ENUM_CUDA_MEMCPY_OPER", 4, "ATOH", "Array-to-Host"},
    {"ENUM_CUDA_MEMCPY_OPER", 5, "ATOA", "Array-to-Array"},
    {"ENUM_CUDA_MEMCPY_OPER", 6, "ATOD", "Array-to-Device"},
    {"ENUM_CUDA_MEMCPY_OPER", 7, "DTOA", "Device-to-Array"},
    {"ENUM_CUDA_MEMCPY_OPER", 8, "DTOD", "Device-to-Device"},
    {"ENUM_CUDA_MEMCPY_OPER", 9, "HTOH", "Host-to-Host"},
    {"ENUM_CUDA_MEMCPY_OPER", COPY_PEER, "PTOP", "Peer-to-Peer"},
    {"ENUM_CUDA_MEM_KIND", 0, "PAGEABLE", "Pageable"},
    {"ENUM_CUDA_MEM_KIND", 1, "PINNED", "Pinned"},
    {"ENUM_CUDA_MEM_KIND", MEMORY_DEVICE, "DEVICE", "Device"},
    {"ENUM_CUDA_MEM_KIND", 3, "ARRAY", "Array"},
    {"ENUM_CUDA_MEM_KIND", 4, "MANAGED", "Managed"},
    {"ENUM_CUDA_MEM_KIND", 5, "DEVICE_STATIC", "Device Static"},
    {"ENUM_CUDA_MEM_KIND", 6, "MANAGED_STATIC", "Managed Static"},
    {"ENUM_CUDA_MEM_KIND", MEMORY_UNKNOWN, "UNKNOWN", "Unknown"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_RUNNING + 1, "RUNNING", "Running"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_RUNNABLE + 1, "RUNNABLE", "Waiting for a CPU"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_BLOCKED + 1, "BLOCKED", "Blocked"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_GIL + 1, "GIL", "Waiting for the GIL"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_GPU_WAIT + 1, "GPU_WAIT", "Waiting for a GPU"},
    {"ENUM_SAMPLING_THREAD_STATE", STATE_GONE + 1, "GONE", "Ended"},
};
/* clang-format on */

void sqlite_write_enums(struct database *database)
{
    for (size_t i = 0; i < LENGTH(enums); i++)
        DATABASE_ROW(
            database_table(database, enums[i].table, "id INTEGER PRIMARY KEY, name TEXT, label TEXT"),
            INT(enums[i].id), TEXT(enums[i].name), TEXT(enums[i].label));
}
