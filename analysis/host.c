#include "analysis/host.h"

#include "analysis/filters.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

/* The last of some events, in order, that starts at or before a time; or NULL. */
static const void *last_begun(const void *items, size_t count, int64_t time, size_t *next)
{
    const struct event *const *events = items;
    size_t found = bisect(i, 0, count, events[i]->start <= time);
    if (next)
        *next = found;
    return found ? events[found - 1] : NULL;
}

static const void *open_at(const void *items, size_t count, int64_t time)
{
    const struct event *event = last_begun(items, count, time, NULL);
    return event && time < event_end(event) ? event : NULL;
}

const struct op_row *host_operator_at(const struct host *host, uint32_t thread, int64_t time)
{
    return open_at(host->threads[thread].operators.items, host->threads[thread].operators.count, time);
}

const struct api_row *host_wait_at(const struct host *host, uint32_t thread, int64_t time)
{
    return open_at(host->threads[thread].waits.items, host->threads[thread].waits.count, time);
}

double host_runnable_share(const struct host *host, uint32_t thread, int64_t time)
{
    const struct host_thread *of = &host->threads[thread];
    const struct schedule_row *row = open_at(of->schedule.items, of->schedule.count, time);
    if (!row || row->runnable <= 0)
        return 0;
    return (double)row->runnable / (double)(row->runnable + later(row->running, 0));
}

uint32_t host_frame_near(const struct host *host, uint32_t thread, int64_t time)
{
    const struct host_thread *of = &host->threads[thread];
    size_t next;
    const struct sample_row *before = last_begun(of->samples.items, of->samples.count, time, &next);
    const struct sample_row *after = next < of->samples.count ? of->samples.items[next] : NULL;
    /* A tick may fall inside a wait, which then goes on. */
    const struct sample_row *look = last_begun(of->looks.items, of->looks.count, time, NULL);
    if (look && event_end(&before->event) <= earlier(time, event_end(&look->event)))
        before = look;
    /* A waiting thread was there throughout; a running one, only at the sample's start. */
    int64_t since = !before
                        ? TIME_NEVER
                        : time - (before->use & SAMPLE_CPU ? before->event.start : event_end(&before->event));
    int64_t until = after ? after->event.start - time : TIME_NEVER;
    const struct sample_row *nearest = since <= until ? before : after;
    return nearest && earlier(since, until) < 50 * MILLISECOND ? host->own_frame[nearest->stack] : 0;
}

/* Waits for the GPU come from many lines, so they are told apart by their operator. */
static string_id activity_name(const struct host *host, uint32_t thread, enum doing doing, int64_t time)
{
    if (doing != DOING_WAIT_FOR_GPU && doing != DOING_OTHER)
        return 0;
    const struct op_row *op = host_operator_at(host, thread, time);
    const struct api_row *wait = op ? NULL : host_wait_at(host, thread, time);
    return op ? op->event.name : wait ? wait->event.name : 0;
}

static uint64_t usual_key(uint32_t thread, enum doing doing, string_id name)
{
    return map_pair(thread * DOING_COUNT + (name ? DOING_OTHER : doing), name);
}

struct place host_place(const struct host *host, uint32_t thread, enum doing doing, struct span span)
{
    const struct host_thread *of = &host->threads[thread];
    struct place place = {.name = activity_name(host, thread, doing, span.start)};
    size_t next;
    last_begun(of->samples.items, of->samples.count, span.start + (span.end - span.start) / 2, &next);
    for (size_t i = next - (next > 0); i <= next && i < of->samples.count && !place.frame; i++) {
        const struct sample_row *sample = of->samples.items[i];
        if (sample->use & SAMPLE_CPU && sample->event.start >= span.start && sample->event.start < span.end)
            place.frame = host->own_frame[sample->stack];
    }
    const struct map_entry *usual = map_find(&host->usual_frames, usual_key(thread, doing, place.name));
    if (!place.frame && usual)
        place.frame = (uint32_t)usual->value;
    return place;
}

/* The frame in the low half of the entry wins when it has most of the votes; the high half is its lead. */
static void vote(struct host *host, uint64_t key, uint32_t frame, int64_t time)
{
    struct map_entry *entry = map_at(&host->usual_frames, key);
    int64_t votes = 1 + earlier(later(time, 0) / MILLISECOND, 1000), lead = (int64_t)(entry->value >> 32);
    lead += (uint32_t)entry->value == frame ? votes : -votes;
    entry->value = map_pair(earlier(llabs(lead), INT32_MAX), lead < 0 ? frame : (uint32_t)entry->value);
}

static void add_named(struct host *host, enum report_table table)
{
    const struct trace *trace = host->trace;
    enum {
        KNOWN = 0x80,
        COMPUTES = 0x40,
        DOING_MASK = 0x0f
    };
    auto_free uint8_t *meanings = xcalloc(intern_limit(&trace->strings), 1);
    for (size_t i = 0, count = trace_event_count(trace, table); i < count; i++) {
        const struct event *event = trace_event(trace, table, i);
        struct host_thread *thread = &host->threads[event->thread];
        uint8_t *meaning = &meanings[event->name];
        if (!*meaning) {
            const char *name = trace_text(trace, event->name);
            *meaning = KNOWN | name_doing(table, name) | (text_starts(name, "aten::") ? COMPUTES : 0);
        }
        enum doing doing = *meaning & DOING_MASK;
        if (event_is_suspect(event))
            continue;
        bool is_operator = table == TABLE_OPS && ((const struct op_row *)event)->kind != OP_SCOPE;
        if (doing == DOING_OTHER && table == TABLE_API)
            spans_add(&thread->calling, event->start, event_end(event));
        else if (doing != DOING_OTHER || is_operator)
            spans_add(&thread->doing[doing], event->start, event_end(event));
        if (*meaning & COMPUTES)
            spans_add(&thread->computing, event->start, event_end(event));
        if (is_operator && (!thread->operators.count ||
                            event->start >= event_end(&(*array_last(&thread->operators))->event)))
            *array_push(&thread->operators) = (const void *)event;
        if (doing == DOING_WAIT_FOR_GPU &&
            (!thread->waits.count || event->start >= event_end(&(*array_last(&thread->waits))->event)))
            *array_push(&thread->waits) = (const void *)event;
    }
}

/* Fills own_frame, and returns what each stack is doing. */
static uint8_t *read_stacks(struct host *host)
{
    const struct trace *trace = host->trace;
    auto_free uint8_t *frame_doings = xcalloc(trace->frames.count, 1);
    auto_free uint8_t *authors = xcalloc(trace->frames.count, 1);
    auto_free bool *begins_child = xcalloc(trace->frames.count, sizeof *begins_child);
    array_each (frame, &trace->frames) {
        begins_child[frame->id] = frame_begins_child(trace, frame);
        frame_doings[frame->id] = frame_doing(trace, frame);
        authors[frame->id] =
            frame->kind == FRAME_PYTHON ? file_author(trace_text(trace, frame->file)) : AUTHOR_NONE;
    }
    uint8_t *doings = xcalloc(trace->stacks.count, 1);
    host->own_frame = xcalloc(trace->stacks.count, sizeof *host->own_frame);
    for (size_t id = 1; id < trace->stacks.count; id++) {
        const struct stack_row *stack = &trace->stacks.items[id];
        uint32_t parent = begins_child[stack->frame] ? 0 : stack->parent, outer = host->own_frame[parent];
        host->own_frame[id] =
            authors[stack->frame] >= later(authors[outer], AUTHOR_LIBRARY) ? stack->frame : outer;
        doings[id] = later(doings[parent], frame_doings[stack->frame]);
    }
    return doings;
}

/* By thread: the time in and just around the compiler's own scopes, where samples would only blur them. */
static spans *near_timed_compilation(const struct host *host)
{
    const int64_t blur = 200 * MILLISECOND;
    spans *near = xcalloc(host->trace->threads.count, sizeof *near);
    for (size_t id = 0; id < host->trace->threads.count; id++) {
        array_each (span, &host->threads[id].doing[DOING_COMPILATION])
            spans_add(&near[id], span->start - blur, span->end + blur);
        spans_tidy(&near[id]);
    }
    return near;
}

/* Empties the sets in `timed`. */
static void add_samples(struct host *host, spans *timed)
{
    const struct trace *trace = host->trace;
    auto_free uint8_t *doings = read_stacks(host);
    /* Samples only estimate what operators measure, so they stand in where a thread has none of a kind. */
    auto_free uint8_t *measured = xcalloc(trace->threads.count, 1);
    for (size_t id = 0; id < trace->threads.count; id++)
        measured[id] = host->threads[id].doing[DOING_DATA].count ? 1 << DOING_DATA : 0;
    array_each (sample, &trace->samples) {
        const struct event *event = &sample->event;
        struct host_thread *thread = &host->threads[event->thread];
        uint32_t frame = host->own_frame[sample->stack];
        enum doing doing = doings[sample->stack];
        if (event_is_suspect(event))
            continue;
        bool is_timed = doing == DOING_COMPILATION && spans_hold(&timed[event->thread], event->start);
        if (doing != DOING_OTHER && !is_timed && !(measured[event->thread] >> doing & 1))
            spans_add(&thread->doing[doing], event->start, event_end(event));
        if (!frame)
            continue;
        *array_push(&thread->samples) = sample;
        if (!(sample->use & SAMPLE_CPU))
            *array_push(&thread->looks) = sample;
        if (sample->state == STATE_BLOCKED)
            spans_add(&thread->blocked, event->start, event_end(event));
    }
    for (size_t id = 0; id < trace->threads.count; id++) {
        struct host_thread *thread = &host->threads[id];
        for (int doing = 0; doing < DOING_COUNT; doing++)
            spans_tidy(&thread->doing[doing]);
        spans_tidy(&thread->computing);
        array_free(&timed[id]);
        array_each (each, &thread->samples) {
            const struct sample_row *sample = *each;
            int64_t time = sample->event.start + (sample->use & SAMPLE_CPU ? 0 : sample->event.duration / 2);
            string_id name = activity_name(host, id, DOING_OTHER, time);
            if (name)
                vote(host, usual_key(id, DOING_OTHER, name), host->own_frame[sample->stack],
                     sample->event.duration);
            for (int doing = DOING_COMMUNICATION; doing < DOING_COUNT; doing++)
                if (doings[sample->stack] == doing || spans_hold(&thread->doing[doing], time))
                    vote(host, usual_key(id, doing, 0), host->own_frame[sample->stack],
                         sample->event.duration);
        }
    }
}

static void add_throttling(struct host *host)
{
    const struct counter_row *last = NULL;
    array_each (counter, &host->trace->counters) {
        if (!text_equal(trace_text(host->trace, counter->event.name), "cpu.throttled_ns"))
            continue;
        /* A counter is written only when it changes, so the last reading may be long ago. */
        if (last && counter->value > last->value)
            spans_add(&host->throttled, later(last->event.start, counter->event.start - SECOND),
                      counter->event.start);
        last = counter;
    }
}

/* Where steps were found; or else the main thread with the most operators, and then with the most Python. */
static uint32_t find_main_thread(const struct host *host)
{
    const struct trace *trace = host->trace;
    uint32_t best = trace->step_thread;
    size_t most = 0;
    for (size_t id = 1; !trace->step_thread && id < trace->threads.count; id++) {
        const struct host_thread *thread = &host->threads[id];
        size_t score = 1 + (thread->samples.count > 0) + 4 * thread->waits.count +
                       4 * thread->operators.count + (thread->doing[DOING_DATA].count ? UINT32_MAX : 0);
        if (trace->threads.items[id].tid == trace_process_of(trace, id)->pid && score > most) {
            most = score;
            best = id;
        }
    }
    return best;
}

const struct host *host_of(const struct trace *trace)
{
    if (trace->host)
        return trace->host;
    struct host *host = xcalloc(1, sizeof *host);
    host->trace = trace;
    host->threads = xcalloc(trace->threads.count, sizeof *host->threads);
    add_named(host, TABLE_OPS);
    add_named(host, TABLE_RANGES);
    auto_free spans *timed = near_timed_compilation(host);
    add_named(host, TABLE_API);
    add_named(host, TABLE_OVERHEAD);
    add_samples(host, timed);
    array_each (row, &trace->schedule)
        *array_push(&host->threads[row->event.thread].schedule) = row;
    add_throttling(host);
    host->main_thread = find_main_thread(host);
    return ((struct trace *)trace)->host = host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    for (size_t id = 0; id < host->trace->threads.count; id++) {
        struct host_thread *thread = &host->threads[id];
        for (int doing = 0; doing < DOING_COUNT; doing++)
            array_free(&thread->doing[doing]);
        array_free(&thread->calling);
        array_free(&thread->computing);
        array_free(&thread->blocked);
        array_free(&thread->samples);
        array_free(&thread->looks);
        array_free(&thread->waits);
        array_free(&thread->operators);
        array_free(&thread->schedule);
    }
    array_free(&host->throttled);
    map_free(&host->usual_frames);
    free(host->threads);
    free(host->own_frame);
    free(host);
}

char *place_text(const struct trace *trace, struct place place)
{
    const struct frame_row *frame = &trace->frames.items[place.frame];
    if (!place.frame)
        return xstrdup(trace_text(trace, place.name));
    return text_format("%s:%u in %s", file_short_name(trace_text(trace, frame->file)), frame->line,
                       trace_text(trace, frame->name));
}

struct place place_heaviest(const struct trace *trace, const struct map *weights)
{
    struct place best = {0};
    uint64_t most = 0;
    map_each (entry, weights) {
        struct place place = {entry->key >> 32, (string_id)entry->key};
        int order = COMPARE(entry->value, most)
                        ?: COMPARE(place.frame, best.frame)
                               ?: strcmp(trace_text(trace, place.name), trace_text(trace, best.name));
        if (entry->key && order > 0) {
            most = entry->value;
            best = place;
        }
    }
    return best;
}
