#include "base/cgroup.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <unistd.h>

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_MEMORY_LIMIT (INT64_C(1) << 60)

static bool lists(const char *list, const char *word)
{
    auto_free char *padded = text_format(",%s,", list), *wanted = text_format(",%s,", word);
    return strstr(padded, wanted);
}

/* Our path in the hierarchy of a controller; "" is version 2's. */
static char *own_path(const char *membership, const char *controller)
{
    auto_free char *copy = xstrdup(membership);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && lists(controllers, controller))
            return xstrdup(line);
    }
    return NULL;
}

/* Our folder for a controller, and how much of its path is the mount point. */
static char *own_folder(const char *membership, const char *mounts, const char *controller, size_t *top)
{
    auto_free char *path = own_path(membership, controller), *copy = xstrdup(mounts);
    for (char *rest = copy, *line; path && (line = strsep(&rest, "\n"));) {
        char root[1024], point[1024], type[16], options[256];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, point) != 2 ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2)
            continue;
        if (*controller ? !text_equal(type, "cgroup") || !lists(options, controller)
                        : !text_equal(type, "cgroup2"))
            continue;
        *top = strlen(point);
        /* A container without a cgroup namespace has its own group mounted as the root. */
        const char *below = text_equal(root, "/") ? path : text_starts(path, root) ? path + strlen(root) : "";
        char *folder = text_format("%s%s", point, text_equal(below, "/") ? "" : below);
        if (access(folder, X_OK) < 0)
            folder[*top] = '\0';
        return folder;
    }
    return NULL;
}

static int64_t read_number(const char *folder, const char *file)
{
    auto_free char *text = file_readf("%s/%s", folder, file);
    return text && isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : -1;
}

static int64_t scaled(int64_t value, int64_t unit)
{
    return value < 0 ? -1 : value * unit;
}

static void read_quota(const char *folder, int version, struct cgroup_reading *reading)
{
    int64_t quota = read_number(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max"), period;
    if (version == 1) {
        period = read_number(folder, "cpu.cfs_period_us");
    } else {
        auto_free char *text = file_readf("%s/cpu.max", folder);
        period = text && strchr(text, ' ') ? strtoll(strchr(text, ' '), NULL, 10) : -1;
    }
    reading->quota_ns = scaled(period > 0 ? quota : -1, MICROSECOND);
    reading->period_ns = scaled(period, MICROSECOND);
}

static int64_t memory_limit(const char *folder, int version)
{
    int64_t limit = read_number(folder, version == 1 ? "memory.limit_in_bytes" : "memory.max");
    return limit < NO_MEMORY_LIMIT ? limit : -1;
}

/* In millionths of a core. */
static int64_t cpu_limit(const char *folder, int version)
{
    struct cgroup_reading reading;
    read_quota(folder, version, &reading);
    return reading.quota_ns < 0 ? -1 : (int64_t)(1e6 * reading.quota_ns / reading.period_ns);
}

static char *tightest_folder(const char *membership, const char *mounts, const char *controller,
                             int64_t (*limit_of)(const char *, int), int *version)
{
    size_t top = 0;
    auto_free char *folder = own_folder(membership, mounts, controller, &top);
    *version = folder ? 1 : 2;
    if (!folder)
        folder = own_folder(membership, mounts, "", &top);
    if (!folder)
        return NULL;
    char *best = xstrdup(folder);
    for (int64_t lowest = INT64_MAX;; *strrchr(folder, '/') = '\0') {
        int64_t limit = limit_of(folder, *version);
        if (limit >= 0 && limit < lowest) {
            lowest = limit;
            best[strlen(folder)] = '\0';
        }
        if (strlen(folder) <= top)
            return best;
    }
}

void cgroup_find_in(struct cgroup *cgroup, const char *membership, const char *mounts)
{
    cgroup->cpu = tightest_folder(membership, mounts, "cpu", cpu_limit, &cgroup->cpu_version);
    cgroup->memory = tightest_folder(membership, mounts, "memory", memory_limit, &cgroup->memory_version);
}

void cgroup_find(struct cgroup *cgroup)
{
    auto_free char *membership = file_read("/proc/self/cgroup", NULL);
    auto_free char *mounts = file_read("/proc/self/mountinfo", NULL);
    cgroup_find_in(cgroup, membership ? membership : "", mounts ? mounts : "");
}

struct cgroup_reading cgroup_read(const struct cgroup *cgroup)
{
    struct cgroup_reading reading = {-1, -1, -1, -1, -1, -1, -1, -1};
    if (cgroup->cpu) {
        auto_free char *counters = file_readf("%s/cpu.stat", cgroup->cpu);
        read_quota(cgroup->cpu, cgroup->cpu_version, &reading);
        reading.periods = text_field(counters, "nr_periods ");
        reading.throttled_periods = text_field(counters, "nr_throttled ");
        reading.throttled_ns = cgroup->cpu_version == 1
                                   ? text_field(counters, "throttled_time ")
                                   : scaled(text_field(counters, "throttled_usec "), MICROSECOND);
    }
    if (cgroup->memory) {
        bool old = cgroup->memory_version == 1;
        auto_free char *events = file_readf("%s/memory.%s", cgroup->memory, old ? "oom_control" : "events");
        reading.memory_bytes = read_number(cgroup->memory, old ? "memory.usage_in_bytes" : "memory.current");
        reading.memory_limit_bytes = memory_limit(cgroup->memory, cgroup->memory_version);
        reading.oom_kills = text_field(events, "oom_kill ");
    }
    return reading;
}

void cgroup_free(struct cgroup *cgroup)
{
    free(cgroup->cpu);
    free(cgroup->memory);
    *cgroup = (struct cgroup){0};
}

static int64_t task_limit(const char *folder, int version)
{
    (void)version;
    return read_number(folder, "pids.max");
}

struct cgroup_tasks cgroup_read_tasks(void)
{
    auto_free char *membership = file_read("/proc/self/cgroup", NULL);
    auto_free char *mounts = file_read("/proc/self/mountinfo", NULL);
    int version;
    auto_free char *folder =
        membership && mounts ? tightest_folder(membership, mounts, "pids", task_limit, &version) : NULL;
    if (!folder)
        return (struct cgroup_tasks){-1, -1};
    return (struct cgroup_tasks){read_number(folder, "pids.current"), task_limit(folder, version)};
}
