/* The limits and counters of this process's control group, version 1 or 2. */
#pragma once

#include <stdint.h>

/* The folder of each controller, or NULL: the one with the tightest limit from our own up to the mount, since
 * Slurm and Kubernetes set limits on an ancestor. */
struct cgroup {
    char *cpu, *memory;
    int cpu_version, memory_version;
};

/* Each is -1 when unknown, and a limit is -1 when there is none. */
struct cgroup_reading {
    int64_t quota_ns, period_ns; /* CPU time allowed in each period */
    int64_t periods, throttled_periods, throttled_ns;
    int64_t memory_bytes, memory_limit_bytes, oom_kills;
};

void cgroup_find(struct cgroup *cgroup);
/* The same, from the texts of /proc/self/cgroup and /proc/self/mountinfo. */
void cgroup_find_in(struct cgroup *cgroup, const char *membership, const char *mounts);
struct cgroup_reading cgroup_read(const struct cgroup *cgroup);
void cgroup_free(struct cgroup *cgroup);

/* Processes and threads together. */
struct cgroup_tasks {
    int64_t count, limit;
};

struct cgroup_tasks cgroup_read_tasks(void);
