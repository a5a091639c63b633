/* perf events: whether records arrive, and if not, who refuses. */
#include "probes/child.h"
#include "probes/remedy.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"

enum {
    NO_LEVEL = -100,
    RING_PAGES = 32,
};

struct trial {
    fact_list *facts;
    const struct probe_context *context;
    int paranoid, cpu;
    bool privileged;
    pid_t subject;
};

static int open_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    return syscall(SYS_perf_event_open, attributes, pid, cpu, -1, 0);
}

static struct perf_event_attr user_event(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
    };
}

/* The kernel answers a NULL attribute with EFAULT, so any other answer comes from something before it. */
static int try_null_attribute(void)
{
    return open_event(NULL, 0, -1) < 0 ? errno : 0;
}

/* Explains an event that would not open. `level` is the highest paranoid level that allows it. */
static void explain_refusal(const struct trial *trial, const char *id, int code, int level)
{
    const struct probe_context *context = trial->context;
    bool denied = code == EACCES || code == EPERM;
    struct fact *fact;
    if (denied && trial->paranoid > level && !trial->privileged) {
        fact = facts_add(trial->facts, id, FACT_BLOCKED,
                         "kernel.perf_event_paranoid is %d, and this needs %d", trial->paranoid, level);
        fact_set_text(fact, "refused_by", "paranoid");
        auto_free char *setting = text_format("kernel.perf_event_paranoid=%d", level);
        remedy_sysctl(fact, context, setting);
    } else if (code == EACCES && fact_works(facts_find(context->known, "security-module"))) {
        fact = facts_add(trial->facts, id, FACT_BLOCKED, "%s refuses perf_event_open",
                         facts_find(context->known, "security-module")->evidence);
        fact_set_text(fact, "refused_by", "security-module");
        remedy_security_module(fact, context, "perf_event");
    } else {
        fact = facts_add(trial->facts, id, denied ? FACT_BLOCKED : FACT_ABSENT,
                         "the kernel refuses the event: %s", strerror(code));
        fact_set_text(fact, "refused_by", "kernel");
    }
}

static void explain_ring(const struct trial *trial, const char *id)
{
    if (errno != EPERM) {
        facts_add(trial->facts, id, FACT_BLOCKED, "the event opens, but its ring cannot be mapped: %m");
        return;
    }
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    struct fact *fact = facts_add(
        trial->facts, id, FACT_BLOCKED,
        "the event opens, but the memlock limit (%ld KiB, plus %d KiB a CPU) leaves no room for its ring",
        (long)(limit.rlim_cur >> 10), (int)probe_read_number("/proc/sys/kernel/perf_event_mlock_kb", 0));
    fact_set_text(fact, "refused_by", "memlock");
    remedy_memlock(fact, trial->context);
}

static bool record_arrives(const struct perf_event_mmap_page *ring, uint32_t type)
{
    const char *records = (const char *)ring + getpagesize();
    uint64_t offset = 0;
    for (int64_t deadline = clock_now() + SECOND; clock_now() < deadline; usleep(200)) {
        uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
        while (offset < head) {
            const struct perf_event_header *header = (const void *)(records + offset);
            if (header->type == type)
                return true;
            offset += header->size;
        }
    }
    return false;
}

/* Maps an event's ring, as the supervisor will, and waits for a record of a type. */
static void await_record(const struct trial *trial, const char *id, int fd, uint32_t type, const char *what)
{
    size_t size = (RING_PAGES + 1) * getpagesize();
    /* Mapped writable, the ring stops when it is full, so it never wraps. */
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        explain_ring(trial, id);
        return;
    }
    if (record_arrives(ring, type))
        facts_add(trial->facts, id, FACT_OK, "%s arrived from a child", what);
    else
        facts_add(trial->facts, id, FACT_ABSENT, "the event opens, but %s never arrived", what);
    munmap(ring, size);
}

static void try_samples(const struct trial *trial)
{
    struct perf_event_attr attributes = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attributes.sample_period = 100 * MICROSECOND;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = 1;
    attributes.sample_stack_user = 512;
    attributes.inherit = trial->cpu >= 0;
    auto_close int fd = open_event(&attributes, trial->subject, trial->cpu);
    if (fd < 0)
        explain_refusal(trial, "perf-events", errno, 2);
    else
        await_record(trial, "perf-events", fd, PERF_RECORD_SAMPLE, "a perf sample with its stack");
}

static void try_switches(const struct trial *trial)
{
    struct perf_event_attr attributes = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attributes.context_switch = 1;
    attributes.inherit = trial->cpu >= 0;
    auto_close int fd = open_event(&attributes, trial->subject, trial->cpu);
    if (fd >= 0) {
        await_record(trial, "perf-switches", fd, PERF_RECORD_SWITCH, "a context-switch record");
    } else if (errno == EINVAL || errno == ENOENT || errno == E2BIG) {
        struct fact *fact = facts_add(trial->facts, "perf-switches", FACT_ABSENT,
                                      "this kernel has no switch records, which came with Linux 4.3");
        fact_set_text(fact, "refused_by", "kernel");
        fact_advise(fact, "run on Linux 4.3 or later");
    } else {
        explain_refusal(trial, "perf-switches", errno, 2);
    }
}

/* cprof needs neither of these, so they come without a remedy. They say what other tools will find. */
static void try_extras(const struct trial *trial)
{
    struct perf_event_attr attributes = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    auto_close int wide = open_event(&attributes, -1, trial->cpu < 0 ? 0 : trial->cpu);
    if (wide >= 0)
        facts_add(trial->facts, "perf-system-wide", FACT_OK, "whole CPUs can be sampled");
    else
        explain_refusal(trial, "perf-system-wide", errno, 0);
    fact_advise(array_last(trial->facts), "%s", "");

    attributes = user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    auto_close int cycles = open_event(&attributes, 0, -1);
    if (cycles >= 0)
        facts_add(trial->facts, "perf-counters", FACT_OK, "the CPU's cycle counter opens");
    else if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
        facts_add(trial->facts, "perf-counters", FACT_ABSENT, "no hardware counters, as in most VMs");
    else
        explain_refusal(trial, "perf-counters", errno, 2);
    fact_advise(array_last(trial->facts), "%s", "");
}

static void describe_level(const struct trial *trial)
{
    int level = trial->paranoid;
    if (level == NO_LEVEL) {
        facts_add(trial->facts, "perf-paranoid", FACT_ABSENT, "there is no kernel.perf_event_paranoid");
        return;
    }
    const char *meaning = level <= 0   ? "anyone may sample whole CPUs"
                          : level == 1 ? "users may sample their own processes, in the kernel too"
                          : level == 2 ? "users may sample their own processes, outside the kernel"
                          : level == 3 ? "Debian's kernels then refuse users any event"
                                       : "Debian's and Ubuntu's kernels then refuse users any event";
    struct fact *fact =
        facts_add(trial->facts, "perf-paranoid", level > 2 && !trial->privileged ? FACT_LIMITED : FACT_OK,
                  "kernel.perf_event_paranoid is %d: %s", level, meaning);
    fact_set_number(fact, "level", level);
}

/* Whether the call gets as far as the kernel's look at the event. If not, adds the facts that say why. */
static bool reaches_kernel(const struct trial *trial)
{
    int code = child_try(try_null_attribute);
    bool filtered = probe_known(trial->context, "seccomp", "filtered");
    /* Debian's check of the level comes before the attribute is read, and so may a security module's. */
    if (code == EFAULT || code == EACCES || (code == EPERM && !filtered))
        return true;
    const char *ids[] = {"perf-events", "perf-switches", "perf-system-wide", "perf-counters"};
    for (size_t i = 0; i < (trial->context->options->before_job ? 2 : LENGTH(ids)); i++) {
        /* A kernel with the sysctl has the call, and only a filter would say otherwise. */
        if (code == ENOSYS && trial->paranoid == NO_LEVEL &&
            !probe_known(trial->context, "container", "gvisor"))
            facts_add(trial->facts, ids[i], FACT_ABSENT, "this kernel was built without perf events");
        else
            probe_call_failed(trial->facts, trial->context, ids[i], "perf_event_open", code);
        if (i >= 2)
            fact_advise(array_last(trial->facts), "%s", "");
    }
    return false;
}

static void work_and_sleep(void)
{
    for (int64_t until = clock_now() + 300 * MICROSECOND; clock_now() < until;)
        continue;
    usleep(50);
}

/* An inherited event watches one CPU, so the subject must stay on it. */
static int try_to_pin(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) < 0 || sched_setaffinity(0, sizeof cpus, &cpus) < 0;
}

static int pin(pid_t subject)
{
    int cpu = sched_getcpu();
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return -1;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(subject, sizeof only, &only) < 0 ? -1 : cpu;
}

void probe_perf(fact_list *facts, const struct probe_context *context)
{
    struct trial trial = {
        .facts = facts,
        .context = context,
        .paranoid = probe_read_number(PARANOID_FILE, NO_LEVEL),
        .privileged = probe_known(context, "capabilities", "sys_admin"),
    };
    trial.privileged |= trial.paranoid <= 2 && probe_known(context, "capabilities", "perfmon");
    describe_level(&trial);
    if (!reaches_kernel(&trial))
        return;
    bool may_pin = !child_try(try_to_pin);
    trial.subject = child_start_subject(work_and_sleep);
    if (trial.subject < 0) {
        probe_call_failed(facts, context, "perf-events", "perf_event_open", CALL_UNTRIED);
        probe_call_failed(facts, context, "perf-switches", "perf_event_open", CALL_UNTRIED);
        return;
    }
    trial.cpu = may_pin ? pin(trial.subject) : -1;
    try_samples(&trial);
    try_switches(&trial);
    child_stop_subject(trial.subject);
    if (!context->options->before_job)
        try_extras(&trial);
}
