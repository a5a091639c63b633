/* The table of probes, and the running of it. */
#include "probes/child.h"
#include "probes/probe.h"

#include <signal.h>

enum probe_manner {
    IN_PROCESS, /* reads files, or starts its own children; later rows may use its facts */
    IN_CHILD,
    IN_BACKGROUND, /* in a child, while the later rows run */
};

struct probe {
    probe_function *run;
    enum probe_manner manner;
    bool doctor_only; /* no ladder needs it, and it takes time */
    /* For one that dies in its child: the facts it owed, and the system call that a filter would kill. */
    const char *ids[3], *call;
};

static const struct probe probes[] = {
    {.run = probe_place},
    {.run = probe_privileges},
    {.run = probe_system},
    {.run = probe_limits},
    {probe_perf, IN_BACKGROUND, .ids = {"perf-events", "perf-switches"}, .call = "perf_event_open"},
    {probe_timers, IN_BACKGROUND, .ids = {"cpu-timers"}, .call = "timer_create"},
    {probe_folders, IN_BACKGROUND, .ids = {"dev-shm", "temporary-folder"}},
    {.run = probe_agent},
    {probe_pool, IN_CHILD, .ids = {"agent-pool"}},
    {.run = probe_task_files},
    {.run = probe_child_memory},
    {probe_ptrace, .doctor_only = true},
    {probe_python, .doctor_only = true},
    {.run = probe_gpu},
};

#define TIME_LIMIT (5 * SECOND)

static void start(const struct probe *probe, const struct probe_context *context, struct child *child)
{
    if (child_start(child, TIME_LIMIT)) {
        fact_list found = {0};
        probe->run(&found, context);
        child_exit_with_facts(&found);
    }
}

static void collect(const struct probe *probe, const struct probe_context *context, struct child *child,
                    fact_list *facts)
{
    fact_list found = {0};
    if (!child_collect_facts(child, &found)) {
        auto_free char *end = child_describe_end(child);
        for (size_t i = 0; i < LENGTH(probe->ids) && probe->ids[i]; i++) {
            if (child->signal == SIGSYS && probe->call)
                probe_call_failed(&found, context, probe->ids[i], probe->call, CALL_KILLED);
            else
                facts_add(&found, probe->ids[i], FACT_BLOCKED, "the probe %s", end);
        }
    }
    array_each (fact, &found)
        *array_push(facts) = *fact;
    array_free(&found);
}

static void run_in_process(const struct probe *probe, const struct probe_context *context, fact_list *facts)
{
    /* A list of its own, so that the facts it has looked up stay where they are. */
    fact_list found = {0};
    probe->run(&found, context);
    array_each (fact, &found)
        *array_push(facts) = *fact;
    array_free(&found);
}

void probes_run(fact_list *facts, const struct probe_options *options)
{
    /* An inherited SIG_IGN would throw away how each child ended. */
    struct sigaction inherited;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    struct probe_context context = {options, facts};
    struct child children[LENGTH(probes)];
    bool running[LENGTH(probes)] = {0};
    for (size_t i = 0; i < LENGTH(probes); i++) {
        const struct probe *probe = &probes[i];
        if (probe->doctor_only && options->before_job)
            continue;
        if (probe->manner == IN_PROCESS) {
            run_in_process(probe, &context, facts);
            continue;
        }
        start(probe, &context, &children[i]);
        running[i] = probe->manner == IN_BACKGROUND && !probe_known(&context, "pid-limit", "tight");
        if (!running[i])
            collect(probe, &context, &children[i], facts);
    }
    for (size_t i = 0; i < LENGTH(probes); i++)
        if (running[i])
            collect(&probes[i], &context, &children[i], facts);
    sigaction(SIGCHLD, &inherited, NULL);
}
