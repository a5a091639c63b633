/* What each thread of the job was doing at any moment, and at which line of the user's code. No filter
 * changes it, and it is built on first use. */
#pragma once

#include "analysis/spans.h"
#include "analysis/vocabulary.h"

struct host_thread {
    spans doing[DOING_COUNT];                 /* DOING_OTHER holds the time in any other operator */
    spans calling;                            /* in any other CUDA call */
    spans computing;                          /* in an aten operator */
    spans blocked;                            /* in Python, by its samples */
    ARRAY(const struct sample_row *) samples; /* those with Python frames */
    ARRAY(const struct sample_row *) looks;   /* of those, the ones read from outside, not at a tick */
    ARRAY(const struct api_row *) waits;      /* the outermost calls that wait for the GPU */
    ARRAY(const struct op_row *) operators;   /* the outermost, scopes aside */
    ARRAY(const struct schedule_row *) schedule;
};

struct host {
    const struct trace *trace;
    struct host_thread *threads; /* by id */
    /* By stack: the innermost frame in the user's own code; or else the innermost Python frame; or 0. */
    uint32_t *own_frame;
    spans throttled;         /* between the readings of the cgroup's throttled time that differ */
    uint32_t main_thread;    /* the one that drives the job */
    struct map usual_frames; /* see host_place */
};

const struct host *host_of(const struct trace *trace);
void host_free(struct host *host);

/* A line of the user's code where one is known, or else the name of an operator, range or call. */
struct place {
    uint32_t frame;
    string_id name;
};

/* Where a thread was during a span in which it did one thing. Samples are far apart, so when none fell in the
 * span this is where that thing was usually done. */
struct place host_place(const struct host *host, uint32_t thread, enum doing doing, struct span span);
/* The line of the sample nearest to a time, within 50 ms; or 0. */
uint32_t host_frame_near(const struct host *host, uint32_t thread, int64_t time);
/* A thread's outermost operator, or its call that waits for the GPU, at a time; or NULL. */
const struct op_row *host_operator_at(const struct host *host, uint32_t thread, int64_t time);
const struct api_row *host_wait_at(const struct host *host, uint32_t thread, int64_t time);
/* The share of its time that the thread waited for a CPU, around a time. */
double host_runnable_share(const struct host *host, uint32_t thread, int64_t time);

/* "train.py:33 in main", a name, or "". In new memory. */
char *place_text(const struct trace *trace, struct place place);

static inline uint64_t place_key(struct place place)
{
    return map_pair(place.frame, place.frame ? 0 : place.name);
}

/* The place with the highest value in a map that is keyed by place_key. */
struct place place_heaviest(const struct trace *trace, const struct map *weights);
