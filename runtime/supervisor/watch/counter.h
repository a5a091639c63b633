/* Counter rows, written only when a value changes. */
#pragma once

#include "report/writer.h"

#include <stdbool.h>

/* A zeroed one has written nothing. */
struct counter {
    bool written;
    int64_t value;
};

/* A negative value is an unknown one, and is left out. `thread` is 0 for the whole container. */
static inline void counter_set(struct counter *counter, struct report_writer *writer, uint32_t thread,
                               const char *name, int64_t time, int64_t value)
{
    if (value < 0 || (counter->written && counter->value == value))
        return;
    *counter = (struct counter){true, value};
    struct counter_row row = {{.start = time, .thread = thread, .name = report_string(writer, name)}, value};
    report_add(writer, TABLE_COUNTERS, &row);
}
