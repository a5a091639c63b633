/* Every table that `cprof stats` offers, in the order of its help. */
#include "analysis/table.h"

extern const struct table_kind kernels_table, kernel_origins_table, kernel_counters_table,
    unfinished_kernels_table;
extern const struct table_kind copies_table, streams_table, devices_table, communication_table;
extern const struct table_kind graphs_table, graph_nodes_table, gpu_memory_table, gpu_metrics_table;
extern const struct table_kind findings_table, steps_table, gpu_idle_table, ranks_table;
extern const struct table_kind cpu_table, python_table, lines_table, threads_table;
extern const struct table_kind ops_table, ranges_table, api_table;
extern const struct table_kind counters_table, sampling_table, snapshots_table;
extern const struct table_kind processes_table, decisions_table, filters_table, losses_table;

// clang-format off
const struct table_kind *const table_kinds[] = {
    &findings_table,
    &steps_table,
    &gpu_idle_table,
    &ranks_table,
    &kernels_table,
    &kernel_origins_table,
    &kernel_counters_table,
    &unfinished_kernels_table,
    &copies_table,
    &streams_table,
    &devices_table,
    &communication_table,
    &graphs_table,
    &graph_nodes_table,
    &gpu_memory_table,
    &gpu_metrics_table,
    &api_table,
    &ops_table,
    &ranges_table,
    &lines_table,
    &python_table,
    &cpu_table,
    &threads_table,
    &counters_table,
    &sampling_table,
    &snapshots_table,
    &processes_table,
    &decisions_table,
    &filters_table,
    &losses_table,
    NULL,
};
// clang-format on
