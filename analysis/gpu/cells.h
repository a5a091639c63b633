/* Cells that several of the GPU's tables have. */
#pragma once

#include "analysis/gpu/origins.h"
#include "analysis/table.h"

// clang-format off
#define SHAPE_COLUMNS(grid_heading, block_heading, occupancy_heading) \
    {"grid", grid_heading, COLUMN_TEXT}, \
    {"block", block_heading, COLUMN_TEXT}, \
    {"registers", NULL, COLUMN_COUNT}, \
    {"shared_bytes", NULL, COLUMN_BYTES}, \
    {"theoretical_occupancy", occupancy_heading, COLUMN_SHARE}, \
    {"occupancy_limit", NULL, COLUMN_TEXT}
// clang-format on

/* The cells of SHAPE_COLUMNS, all null without a kernel. */
void table_shape(struct table *table, const struct trace *trace, const struct kernel_row *kernel);
/* Null without an event. Any row of an event table will do. */
void table_event_name(struct table *table, const struct trace *trace, const void *event);

static inline void table_known_integer(struct table *table, bool known, int64_t value)
{
    if (known)
        table_integer(table, value);
    else
        table_null(table);
}

static inline void table_known_real(struct table *table, bool known, double value)
{
    if (known)
        table_real(table, value);
    else
        table_null(table);
}

static inline void table_known_text(struct table *table, const char *text)
{
    if (text)
        table_text(table, text);
    else
        table_null(table);
}

/* The entry of an array that a key stands for, appended when it is new. `index` is a struct map. */
#define keyed_item(array, index, key)                      \
    ({                                                     \
        struct map_entry *entry_ = map_at((index), (key)); \
        if (!entry_->value || !(array)->items) {           \
            (void)array_push(array);                       \
            entry_->value = (array)->count;                \
        }                                                  \
        &(array)->items[entry_->value - 1];                \
    })

/* One key from several numbers. */
static inline uint64_t key_of_three(uint32_t a, uint32_t b, uint32_t c)
{
    return map_pair(a, b) * UINT64_C(0x9e3779b97f4a7c15) + c;
}
