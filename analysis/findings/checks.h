/* The checks behind the findings. Each adds one finding, or stays silent. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/words.h"

void check_slow_loader(struct findings *findings);
void check_recompilation(struct findings *findings);
void check_exposed_communication(struct findings *findings);
void check_straggler(struct findings *findings); /* analysis/ranks/compare.c */

void check_cpu_throttled(struct findings *findings);
void check_thread_oversubscription(struct findings *findings);

void check_pageable_copy(struct findings *findings);
void check_frequent_sync(struct findings *findings);
void check_launch_bound(struct findings *findings);
void check_allocator_churn(struct findings *findings);
void check_gpu_shared(struct findings *findings);

/* Takes over the evidence and the advice. */
void finding_add(struct findings *findings, const char *id, int64_t cost, struct place place,
                 struct span example, char *evidence, char *advice);

/* Whether a cost is at least a share of the time that is judged. */
static inline bool costs_share(const struct findings *findings, int64_t cost, double share)
{
    return cost > 0 && share_of(cost, view_span(&findings->view)) >= share;
}

/* "3.20 ms a step", or without steps "32.0 ms in all". */
struct words say_time_per_step(const struct findings *findings, int64_t time);
/* "3 a step", or without steps "30 in all". */
struct words say_count_per_step(const struct findings *findings, int64_t count);

static inline struct span event_span(const struct event *event)
{
    return (struct span){event->start, event_end(event)};
}
