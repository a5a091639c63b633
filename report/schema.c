#include "report/schema.h"

/* Each of these describes a field of the row type that ROW names at the time. */
// clang-format off
#define COLUMN(name, field, coding, meaning) \
    {name, offsetof(ROW, field), sizeof((ROW *)0)->field, coding, meaning}
#define NUMBER(field) COLUMN(#field, field, CODING_PLAIN, MEANS_NUMBER)
#define RISING(field) COLUMN(#field, field, CODING_DELTA, MEANS_NUMBER)
#define TIME(field) COLUMN(#field, field, CODING_DELTA, MEANS_TIME)
#define DURATION(field) COLUMN(#field, field, CODING_PLAIN, MEANS_DURATION)
#define REFERENCE(field, meaning) COLUMN(#field, field, CODING_PLAIN, meaning)
#define STRING(field) REFERENCE(field, MEANS_STRING)

#define EVENT \
    COLUMN("start", event.start, CODING_DELTA, MEANS_TIME), \
    COLUMN("duration", event.duration, CODING_PLAIN, MEANS_DURATION), \
    COLUMN("thread", event.thread, CODING_PLAIN, MEANS_THREAD), \
    COLUMN("name", event.name, CODING_PLAIN, MEANS_STRING), \
    COLUMN("flags", event.flags, CODING_PLAIN, MEANS_NUMBER)

#define PLACE \
    COLUMN("device", place.device, CODING_PLAIN, MEANS_NUMBER), \
    COLUMN("context", place.context, CODING_PLAIN, MEANS_NUMBER), \
    COLUMN("stream", place.stream, CODING_PLAIN, MEANS_NUMBER), \
    COLUMN("correlation", place.correlation, CODING_DELTA, MEANS_NUMBER), \
    COLUMN("graph", place.graph, CODING_PLAIN, MEANS_NUMBER), \
    COLUMN("graph_node", place.graph_node, CODING_DELTA, MEANS_NUMBER)
// clang-format on

#define ROW struct op_row
static const struct report_column ops_columns[] = {EVENT, NUMBER(kind), {0}};
#undef ROW

#define ROW struct range_row
static const struct report_column ranges_columns[] = {EVENT, NUMBER(kind), STRING(domain), {0}};
#undef ROW

#define ROW struct api_row
static const struct report_column api_columns[] = {
    EVENT, NUMBER(kind), RISING(correlation), NUMBER(result), {0}};
#undef ROW

#define ROW struct kernel_row
static const struct report_column kernels_columns[] = {EVENT,
                                                       PLACE,
                                                       STRING(mangled_name),
                                                       NUMBER(grid_x),
                                                       NUMBER(grid_y),
                                                       NUMBER(grid_z),
                                                       NUMBER(block_x),
                                                       NUMBER(block_y),
                                                       NUMBER(block_z),
                                                       NUMBER(registers),
                                                       NUMBER(static_shared),
                                                       NUMBER(dynamic_shared),
                                                       NUMBER(local_per_thread),
                                                       {0}};
#undef ROW

#define ROW struct copy_row
static const struct report_column copies_columns[] = {EVENT,
                                                      PLACE,
                                                      NUMBER(bytes),
                                                      NUMBER(direction),
                                                      NUMBER(source_memory),
                                                      NUMBER(destination_memory),
                                                      NUMBER(source_device),
                                                      NUMBER(destination_device),
                                                      {0}};
#undef ROW

#define ROW struct graph_row
static const struct report_column graphs_columns[] = {EVENT, PLACE, {0}};
#undef ROW

#define ROW struct overhead_row
static const struct report_column overhead_columns[] = {EVENT, {0}};
#undef ROW

#define ROW struct gpu_metric_row
static const struct report_column gpu_metrics_columns[] = {
    EVENT, NUMBER(device), STRING(uuid), STRING(source), STRING(unit), NUMBER(thousandths), {0}};
#undef ROW

#define ROW struct gpu_switch_row
static const struct report_column gpu_switches_columns[] = {EVENT, NUMBER(context), NUMBER(gained), {0}};
#undef ROW

#define ROW struct allocation_row
static const struct report_column allocations_columns[] = {
    EVENT, NUMBER(device), RISING(correlation), NUMBER(bytes), {0}};
#undef ROW

#define ROW struct graph_step_row
static const struct report_column graph_steps_columns[] = {
    EVENT, NUMBER(change), RISING(node), RISING(other), {0}};
#undef ROW

#define ROW struct kernel_counter_row
static const struct report_column kernel_counters_columns[] = {
    EVENT,          RISING(correlation), NUMBER(measured),  DURATION(kernel_duration), NUMBER(compute),
    NUMBER(memory), NUMBER(occupancy),   NUMBER(dram_read), NUMBER(dram_written),      {0}};
#undef ROW

#define ROW struct message_row
static const struct report_column messages_columns[] = {EVENT, NUMBER(bytes), {0}};
#undef ROW

#define ROW struct sample_row
static const struct report_column samples_columns[] = {
    EVENT, REFERENCE(stack, MEANS_STACK), NUMBER(state), NUMBER(use), {0}};
#undef ROW

#define ROW struct schedule_row
static const struct report_column schedule_columns[] = {EVENT, DURATION(running), DURATION(runnable), {0}};
#undef ROW

#define ROW struct switch_row
static const struct report_column switches_columns[] = {EVENT, NUMBER(state), {0}};
#undef ROW

#define ROW struct counter_row
static const struct report_column counters_columns[] = {EVENT, NUMBER(value), {0}};
#undef ROW

#define ROW struct process_row
static const struct report_column processes_columns[] = {RISING(id),
                                                         REFERENCE(parent, MEANS_PROCESS),
                                                         RISING(pid),
                                                         STRING(command),
                                                         NUMBER(flags),
                                                         NUMBER(exit_code),
                                                         NUMBER(signal),
                                                         TIME(start),
                                                         TIME(end),
                                                         NUMBER(launcher),
                                                         NUMBER(rank),
                                                         NUMBER(world_size),
                                                         {0}};
#undef ROW

#define ROW struct thread_row
static const struct report_column threads_columns[] = {
    RISING(id), REFERENCE(process, MEANS_PROCESS), RISING(tid), STRING(name), NUMBER(flags), {0}};
#undef ROW

#define ROW struct decision_row
static const struct report_column decisions_columns[] = {REFERENCE(process, MEANS_PROCESS),
                                                         STRING(id),
                                                         STRING(mode),
                                                         STRING(probe),
                                                         STRING(reason),
                                                         STRING(remedy),
                                                         NUMBER(chosen),
                                                         {0}};
#undef ROW

#define ROW struct loss_row
static const struct report_column losses_columns[] = {STRING(source), STRING(reason), NUMBER(count), {0}};
#undef ROW

#define ROW struct anchor_row
static const struct report_column anchors_columns[] = {TIME(time), RISING(unix_time), {0}};
#undef ROW

#define ROW struct capture_row
static const struct report_column captures_columns[] = {TIME(time), NUMBER(state), {0}};
#undef ROW

#define ROW struct snapshot_row
static const struct report_column snapshots_columns[] = {TIME(time),     DURATION(age),  NUMBER(kind),
                                                         NUMBER(pid),    NUMBER(tid),    STRING(name),
                                                         STRING(detail), NUMBER(number), {0}};
#undef ROW

#define ROW struct device_row
static const struct report_column devices_columns[] = {REFERENCE(process, MEANS_PROCESS),
                                                       NUMBER(device),
                                                       STRING(name),
                                                       STRING(uuid),
                                                       NUMBER(compute_major),
                                                       NUMBER(compute_minor),
                                                       NUMBER(multiprocessors),
                                                       NUMBER(memory_bytes),
                                                       NUMBER(threads),
                                                       NUMBER(blocks),
                                                       NUMBER(registers),
                                                       NUMBER(shared_bytes),
                                                       NUMBER(reserved_shared_bytes),
                                                       {0}};
#undef ROW

#define ROW struct frame_row
static const struct report_column frames_columns[] = {RISING(id),   NUMBER(kind), STRING(name),
                                                      STRING(file), NUMBER(line), {0}};
#undef ROW

#define ROW struct stack_row
static const struct report_column stacks_columns[] = {
    RISING(id), REFERENCE(parent, MEANS_STACK), REFERENCE(frame, MEANS_FRAME), {0}};
#undef ROW

#define AS_SCHEMA(constant, name, row) [constant] = {#name, sizeof(struct row), name##_columns},
const struct report_schema report_schemas[TABLE_COUNT] = {REPORT_TABLES(AS_SCHEMA)};
