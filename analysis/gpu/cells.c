#include "analysis/gpu/cells.h"

#include "analysis/gpu/occupancy.h"

void table_shape(struct table *table, const struct trace *trace, const struct kernel_row *kernel)
{
    struct occupancy occupancy = {0};
    if (kernel) {
        occupancy = occupancy_of(trace, kernel);
        table_format(table, "%u,%u,%u", kernel->grid_x, kernel->grid_y, kernel->grid_z);
        table_format(table, "%u,%u,%u", kernel->block_x, kernel->block_y, kernel->block_z);
        table_integer(table, kernel->registers);
        table_integer(table, (int64_t)kernel->static_shared + kernel->dynamic_shared);
    }
    for (int i = 0; i < 4 && !kernel; i++)
        table_null(table);
    table_known_real(table, occupancy.limit, occupancy.share);
    table_known_text(table, occupancy.limit);
}

void table_event_name(struct table *table, const struct trace *trace, const void *event)
{
    table_known_text(table, event ? trace_text(trace, ((const struct event *)event)->name) : NULL);
}
