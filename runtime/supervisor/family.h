/* Finds the job's processes in /proc, with or without an agent, and notices their end. */
#pragma once

#include "compat/plan.h"
#include "runtime/supervisor/obstacle.h"
#include "runtime/supervisor/pool.h"
#include "runtime/supervisor/recorder.h"

struct family {
    struct recorder *recorder;
    const struct plan *plan;
    const struct pool *pool;      /* may be NULL */
    struct obstacle without_pool; /* why it is */

    uint32_t own_pid;
    int64_t newest_pid, next_sweep;
    struct map strangers; /* the pids that are not the job's */
};

/* Before a drain: adds new processes, and marks those that have ended. */
void family_scan(struct family *family);
/* After it: records why the agent is missing from any. */
void family_explain(struct family *family);
/* Records that a process goes without a kind of data which the plan counted on. */
void family_turn_off(struct family *family, const struct process *process, const char *id,
                     const struct obstacle *why);
void family_free(struct family *family);

/* The number under which /proc shows a child of ours: another where /proc is an outer PID namespace's. */
uint32_t family_pid_of_child(int child);
