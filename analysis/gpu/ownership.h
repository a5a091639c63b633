/* When the job held a GPU that it may share with other processes, and the filter that rests on that. */
#pragma once

#include "analysis/gpu/origins.h"

struct hold {
    int64_t start, end;
    int64_t before; /* the length of all earlier holds */
};

/* In order, and apart from each other. */
typedef ARRAY(struct hold) hold_list;

struct held_context {
    uint32_t thread, device; /* the device is known once the context has work */
    bool has_work, has_switches;
    int64_t last_work;
    hold_list holds; /* by its switch records, or without any by its own work */
};

struct ownership {
    const struct trace *trace;
    struct map contexts; /* struct held_context, by process and context id */
};

void ownership_build(struct ownership *ownership, const struct trace *trace);
void ownership_free(struct ownership *ownership);
/* How much of the work's time in the view its context held the GPU, or -1 without switch records. A preempted
 * kernel's clock keeps running, so this can be far less than its duration. */
int64_t ownership_held(const struct ownership *ownership, const struct view *view,
                       const struct gpu_work *work);

/* Kernel time on GPUs that gave switch records. */
struct gpu_sharing {
    int64_t elapsed, held;
    const struct event *worst; /* the kernel that lost the most, or NULL */
};

struct gpu_sharing gpu_sharing_of(const struct view *view);
/* A sentence in new memory if another process took the GPU for long enough to matter, or else NULL. */
char *gpu_sharing_note(struct gpu_sharing sharing);

/* Marks the PM samples that were not wholly the job's, and says whether the filter is offered and on. */
void ownership_prepare_filter(struct trace *trace, struct filter *filter);
