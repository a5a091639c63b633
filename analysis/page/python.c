#include "analysis/page/python.h"

#include "base/clock.h"
#include "base/memory.h"

#define NEAR (25 * MILLISECOND)
#define NEIGHBOURS 4 /* on each side, since short waits may lie between a time and its tick */

bool *python_own_frames(const struct trace *trace)
{
    bool *own = xcalloc(trace->frames.count, sizeof *own);
    array_each (frame, &trace->frames)
        own[frame->id] =
            frame->kind == FRAME_PYTHON && file_author(trace_text(trace, frame->file)) >= AUTHOR_UNSURE;
    return own;
}

uint32_t python_stack_at(const struct host *host, uint32_t thread, int64_t time)
{
    const struct sample_row **samples = host->threads[thread].samples.items;
    size_t count = host->threads[thread].samples.count;
    size_t next = bisect(i, 0, count, samples[i]->event.start <= time);
    const struct sample_row *nearest = NULL;
    int64_t distance = NEAR;
    for (size_t i = next > NEIGHBOURS ? next - NEIGHBOURS : 0; i < next + NEIGHBOURS && i < count; i++) {
        const struct sample_row *sample = samples[i];
        if (sample->state == STATE_RUNNING && llabs(sample->event.start - time) < distance) {
            nearest = sample;
            distance = llabs(sample->event.start - time);
        }
    }
    return nearest ? nearest->stack : 0;
}
