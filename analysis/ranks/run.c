#include "analysis/ranks/run.h"

#include "analysis/load.h"
#include "analysis/spans.h"
#include "analysis/words.h"
#include "base/memory.h"
#include "report/reader.h"

#include <dirent.h>
#include <sys/stat.h>

static int add_report(struct run *run, struct intern *seen, const char *path, struct error *error)
{
    /* A report named twice, as by a folder and a pattern, counts once. */
    auto_free char *resolved = realpath(path, NULL);
    size_t known = intern_limit(seen);
    if (resolved && intern_text(seen, resolved) < known)
        return 0;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(error, "%s is a pipe, and a report is read more than once; save it to a file", path);
    cJSON *manifest;
    struct report_reader *reader = report_open(path, &manifest, error);
    if (!reader)
        return -1;
    report_reader_free(reader);
    const cJSON *host = cJSON_GetObjectItem(manifest, "host");
    const char *name = json_text(host, "name"), *boot = json_text(host, "boot_id");
    int64_t start_unix = strtoll(json_text(manifest, "start_unix_ns"), NULL, 10);
    *array_push(&run->parts) = (struct run_part){
        .path = xstrdup(path),
        .host = xstrdup(name),
        .machine = xstrdup(*boot ? boot : name),
        .start_unix = start_unix > 0 && start_unix < INT64_MAX / 2 ? start_unix : 0,
    };
    cJSON_Delete(manifest);
    return 0;
}

static int is_report_name(const struct dirent *entry)
{
    return entry->d_name[0] != '.' &&
           (text_ends(entry->d_name, ".cprof") || text_ends(entry->d_name, ".cprof.gz"));
}

static int add_folder(struct run *run, struct intern *seen, const char *folder, struct error *error)
{
    auto_free struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_report_name, versionsort), result = 0;
    if (count < 0)
        return error_set(error, "cannot read the folder %s: %m", folder);
    if (!count)
        return error_set(error, "the folder %s holds no NAME.cprof file; give one that 'cprof profile' wrote",
                         folder);
    for (int i = 0; i < count; i++) {
        auto_free char *path =
            text_format("%s%s%s", folder, text_ends(folder, "/") ? "" : "/", entries[i]->d_name);
        if (result == 0)
            result = add_report(run, seen, path, error);
        free(entries[i]);
    }
    return result;
}

int run_open(struct run *run, char *const *paths, struct error *error)
{
    *run = (struct run){0};
    struct intern seen = {0};
    int result = *paths ? 0 : error_set(error, "name a report: the NAME.cprof that 'cprof profile' wrote");
    for (; *paths && result == 0; paths++) {
        struct stat status;
        bool is_folder = stat(*paths, &status) == 0 && S_ISDIR(status.st_mode);
        result = (is_folder ? add_folder : add_report)(run, &seen, *paths, error);
    }
    intern_free(&seen);
    if (result < 0) {
        run_close(run);
        return -1;
    }
    array_each (part, &run->parts)
        part->basis = text_equal(part->machine, run->parts.items->machine) ? CLOCK_REFERENCE : CLOCK_WALL;
    run_set_shifts(run);
    return 0;
}

void run_close(struct run *run)
{
    array_each (part, &run->parts) {
        free(part->path);
        free(part->host);
        free(part->machine);
    }
    array_free(&run->parts);
}

bool run_has_many_machines(const struct run *run)
{
    array_each (part, &run->parts)
        if (part->basis != CLOCK_REFERENCE)
            return true;
    return false;
}

void run_set_shifts(struct run *run)
{
    run->start_unix = INT64_MAX;
    array_each (part, &run->parts)
        if (part->start_unix + part->correction < run->start_unix)
            run->start_unix = part->start_unix + part->correction;
    array_each (part, &run->parts) {
        part->shift = part->start_unix + part->correction - run->start_unix;
        /* A clock that was never set must not push the events beyond what a trace can hold. */
        if (part->shift > TIME_LIMIT / 2)
            part->shift = TIME_LIMIT / 2;
    }
}

size_t run_part_of(const struct run *run, uint32_t process)
{
    size_t part = run->parts.count - 1;
    while (part && run->parts.items[part].first_process > process)
        part--;
    return part;
}

/* Counters of a whole container have no process to tell them apart by. */
static void name_counters(struct trace *trace, size_t first, const char *report)
{
    struct map names = {0};
    for (size_t i = first; i < trace->counters.count; i++) {
        struct event *event = &trace->counters.items[i].event;
        if (event->thread)
            continue;
        struct map_entry *renamed = map_at(&names, event->name);
        if (!renamed->value) {
            auto_free char *name =
                text_format("%s (%s)", trace_text(trace, event->name), text_basename(report));
            renamed->value = intern_text(&trace->strings, name);
        }
        event->name = renamed->value;
    }
    map_free(&names);
}

static void name_hosts(struct trace *trace, const struct run *run)
{
    for (size_t id = 1; id < trace->processes.count; id++) {
        string_id *command = &trace->processes.items[id].command;
        auto_free char *name =
            text_format("%s: %s", run->parts.items[run_part_of(run, id)].host, trace_text(trace, *command));
        *command = intern_text(&trace->strings, name);
    }
    int64_t uncertainty = 0;
    array_each (part, &run->parts)
        uncertainty =
            part->basis == CLOCK_WALL || uncertainty < 0 ? -1 : later(uncertainty, part->uncertainty);
    auto_free char *hosts = text_format("%s and others, clocks %s%s", run->parts.items->host,
                                        uncertainty < 0 ? "unchecked" : "within ",
                                        uncertainty < 0 ? "" : say_time(uncertainty).text);
    cJSON *host = cJSON_GetObjectItem(trace->manifest, "host");
    cJSON_DeleteItemFromObject(host, "name");
    if (cJSON_IsObject(host))
        cJSON_AddStringToObject(host, "name", hosts);
}

struct trace *run_load_whole(struct run *run, struct error *error)
{
    struct trace *trace = trace_new();
    array_each (part, &run->parts) {
        size_t counters = trace->counters.count;
        part->first_process = trace->processes.count;
        if (trace_append(trace, part->path, part->shift, error) < 0) {
            trace_free(trace);
            return NULL;
        }
        if (part != run->parts.items)
            name_counters(trace, counters, part->path);
    }
    trace->run = run->parts.count > 1 ? run : NULL;
    trace_finish(trace);
    if (run_has_many_machines(run))
        name_hosts(trace, run);
    return trace;
}
