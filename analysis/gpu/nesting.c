#include "analysis/gpu/nesting.h"

#include "analysis/load.h"
#include "base/memory.h"
#include "report/schema.h"

enum {
    /* Ranges that overlap without nesting make long chains of ended ones. */
    LONGEST_WALK = 1024,
    NEARBY = 64,
};

static const struct event *row(const struct nesting *nesting, uint32_t index)
{
    return (const struct event *)(nesting->rows + index * nesting->row_size);
}

void nesting_build(struct nesting *nesting, const struct trace *trace, enum report_table table)
{
    size_t count = trace_event_count(trace, table), threads = trace->threads.count;
    *nesting = (struct nesting){trace,
                                table,
                                xcalloc(count + 1, sizeof(uint32_t)),
                                xcalloc(threads + 1, sizeof(uint32_t)),
                                xcalloc(count + 1, sizeof(uint32_t)),
                                xcalloc(threads + 1, sizeof(uint32_t)),
                                (const char *)trace_rows(trace, table)->items,
                                report_schemas[table].row_size};
    for (size_t i = 0; i < count; i++)
        nesting->first[row(nesting, i)->thread + 1]++;
    for (size_t thread = 0; thread < threads; thread++)
        nesting->first[thread + 1] += nesting->first[thread];
    auto_free uint32_t *placed = xcalloc(threads + 1, sizeof *placed);
    for (size_t i = 0; i < count; i++) {
        const struct event *event = row(nesting, i);
        uint32_t at = nesting->first[event->thread] + placed[event->thread];
        uint32_t outer = placed[event->thread]++ ? nesting->by_thread[at - 1] + 1 : 0;
        while (outer && event_end(row(nesting, outer - 1)) <= event->start)
            outer = nesting->outer[outer - 1];
        nesting->by_thread[at] = i;
        nesting->outer[i] = outer;
    }
}

void nesting_free(struct nesting *nesting)
{
    free(nesting->by_thread);
    free(nesting->first);
    free(nesting->outer);
    free(nesting->recent);
}

static uint32_t first_after(const struct nesting *nesting, uint32_t thread, int64_t time)
{
    uint32_t low = nesting->first[thread], high = nesting->first[thread + 1];
    /* Questions mostly come in the order of time, so the answer is usually just past the last one. */
    uint32_t recent = nesting->recent[thread];
    if (recent > low && row(nesting, nesting->by_thread[recent - 1])->start <= time) {
        uint32_t stride = 1;
        for (low = recent;
             high - low >= stride && row(nesting, nesting->by_thread[low + stride - 1])->start <= time;
             stride *= 2)
            low += stride;
        high = high - low >= stride ? low + stride - 1 : high;
    } else if (recent > low + NEARBY && row(nesting, nesting->by_thread[recent - NEARBY])->start <= time) {
        low = recent - NEARBY;
        high = recent;
    }
    return nesting->recent[thread] = bisect(i, low, high, row(nesting, nesting->by_thread[i])->start <= time);
}

size_t nesting_open(const struct nesting *nesting, uint32_t thread, int64_t time, const struct event **open,
                    size_t room)
{
    uint32_t after = first_after(nesting, thread, time);
    uint32_t at = after > nesting->first[thread] ? nesting->by_thread[after - 1] + 1 : 0;
    size_t count = 0;
    for (int steps = 0; at && count < room && steps < LONGEST_WALK; at = nesting->outer[at - 1], steps++)
        if (event_end(row(nesting, at - 1)) > time)
            open[count++] = row(nesting, at - 1);
    return count;
}

const struct event *nesting_next(const struct nesting *nesting, uint32_t thread, int64_t time)
{
    uint32_t after = first_after(nesting, thread, time);
    return after < nesting->first[thread + 1] ? row(nesting, nesting->by_thread[after]) : NULL;
}
