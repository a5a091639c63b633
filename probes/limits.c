/* The cgroup's limits on CPU time, memory and tasks. */
#include "base/cgroup.h"
#include "probes/remedy.h"

#include <inttypes.h>
#include <sched.h>

enum {
    /* PyTorch with a few DataLoader workers, each with its thread pool. */
    ENOUGH_TASKS = 256,
    /* What the probes need to run side by side. */
    TASKS_FOR_PROBES = 24,
};

/* Importing a CUDA build of PyTorch takes about half of this. */
#define ENOUGH_MEMORY (INT64_C(2) << 30)

/* What a thread pool sizes itself by. */
static int visible_cores(void)
{
    cpu_set_t cpus[8];
    if (sched_getaffinity(0, sizeof cpus, cpus) < 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT_S(sizeof cpus, cpus);
}

static void describe_quota(fact_list *facts, const struct probe_context *context,
                           const struct cgroup_reading *reading)
{
    int cores = visible_cores();
    const char *plural = cores == 1 ? "" : "s";
    if (reading->quota_ns < 0) {
        facts_add(facts, "cpu-quota", FACT_OK, "%d core%s, no CPU quota", cores, plural);
        return;
    }
    double quota = (double)reading->quota_ns / reading->period_ns;
    int whole = quota < 1 ? 1 : (int)quota;
    long threads = strtol(probe_variable("OMP_NUM_THREADS"), NULL, 10);
    auto_free char *brief = text_format("a quota of %.3g CPUs on %d core%s", quota, cores, plural);
    if (quota * 2 > cores || (threads > 0 && threads <= whole)) {
        facts_add(facts, "cpu-quota", FACT_OK, "%s", brief);
        return;
    }
    struct fact *fact = facts_add(facts, "cpu-quota", FACT_LIMITED,
                                  "%s: PyTorch sizes its thread pools by the cores, so they use the quota up "
                                  "early and all stop for the rest of each %" PRId64 " ms",
                                  brief, reading->period_ns / MILLISECOND);
    fact_set_text(fact, "brief", brief);
    remedy_cpus(fact, context, whole);
}

static void describe_memory(fact_list *facts, const struct probe_context *context,
                            const struct cgroup_reading *reading)
{
    if (reading->memory_limit_bytes < 0) {
        facts_add(facts, "memory-limit", FACT_OK, "no memory limit");
        return;
    }
    auto_free char *size = probe_size(reading->memory_limit_bytes), *brief = text_format("memory %s", size);
    struct fact *fact;
    if (reading->oom_kills > 0)
        fact = facts_add(facts, "memory-limit", FACT_LIMITED,
                         "memory is limited to %s, and the OOM killer has ended %" PRId64 " process%s here",
                         size, reading->oom_kills, reading->oom_kills == 1 ? "" : "es");
    else if (reading->memory_limit_bytes < ENOUGH_MEMORY)
        fact = facts_add(facts, "memory-limit", FACT_LIMITED,
                         "memory is limited to %s, which the job shares with its workers, /dev/shm and cprof",
                         size);
    else
        fact = facts_add(facts, "memory-limit", FACT_OK, "memory is limited to %s", size);
    fact_set_text(fact, "brief", brief);
    if (fact->status != FACT_OK)
        remedy_memory(fact, context);
}

static void describe_tasks(fact_list *facts, const struct probe_context *context)
{
    struct cgroup_tasks tasks = cgroup_read_tasks();
    if (tasks.limit < 0) {
        facts_add(facts, "pid-limit", FACT_OK, "no limit on tasks");
        return;
    }
    auto_free char *brief = text_format("%" PRId64 " tasks", tasks.limit);
    int64_t room = tasks.limit - tasks.count;
    struct fact *fact = facts_add(facts, "pid-limit", room < ENOUGH_TASKS ? FACT_LIMITED : FACT_OK,
                                  "the cgroup allows %" PRId64 " processes and threads, and has %" PRId64,
                                  tasks.limit, tasks.count);
    fact_set_text(fact, "brief", brief);
    fact_set_number(fact, "tight", room < TASKS_FOR_PROBES);
    fact_set_number(fact, "limit", tasks.limit);
    if (room < ENOUGH_TASKS)
        remedy_pids(fact, context);
}

void probe_limits(fact_list *facts, const struct probe_context *context)
{
    struct cgroup cgroup;
    cgroup_find(&cgroup);
    struct cgroup_reading reading = cgroup_read(&cgroup);
    cgroup_free(&cgroup);
    describe_quota(facts, context, &reading);
    describe_memory(facts, context, &reading);
    describe_tasks(facts, context);
}
