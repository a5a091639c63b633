#include "cli/run.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"

#include <pthread.h>
#include <sys/stat.h>

int run_open_operands(struct run *run, char **operands, const char *command)
{
    struct error error;
    if (!operands[0])
        return command_fail(EXIT_USAGE, "name a report, or a folder of them: cprof %s NAME.cprof", command);
    return run_open(run, operands, &error) < 0 ? command_fail(EXIT_FAILURE, "%s", error.text) : 0;
}

struct visit {
    const struct run *run;
    const struct selection *selection;
    const struct run_visitor *visitor;
    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    size_t turn;
    _Atomic size_t next;
    _Atomic int status;
};

static void visit_part(struct visit *visit, size_t part)
{
    const struct run_visitor *visitor = visit->visitor;
    struct selection selection = *visit->selection;
    selection.shift = visit->run->parts.items[part].shift;
    selection.is_quiet = part > 0;
    struct view view;
    int status = selection_open(&selection, visit->run->parts.items[part].path, &view);
    void *prepared = !status && visitor->prepare ? visitor->prepare(visitor->context, &view) : NULL;

    pthread_mutex_lock(&visit->lock);
    while (visit->turn != part)
        pthread_cond_wait(&visit->turn_ended, &visit->lock);
    if (!status)
        visitor->take(visitor->context, &view, part, prepared);
    if (status)
        visit->status = status;
    visit->turn++;
    pthread_cond_broadcast(&visit->turn_ended);
    pthread_mutex_unlock(&visit->lock);
    if (!status)
        selection_close(&view);
}

static void *visit_the_rest(void *context)
{
    struct visit *visit = context;
    for (size_t part; !visit->status && (part = visit->next++) < visit->run->parts.count;)
        visit_part(visit, part);
    return NULL;
}

int run_visit(const struct run *run, const struct selection *selection, const struct run_visitor *visitor)
{
    struct visit visit = {run, selection, visitor, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          0,   0,         0};
    int64_t bytes = 0;
    struct stat status;
    array_each (part, &run->parts)
        bytes += stat(part->path, &status) == 0 ? status.st_size : 0;
    /* The first goes alone, so that a wrong option or a warning is told once, and before the line of
     * progress. */
    visit_part(&visit, visit.next++);
    progress_begin("reading the reports", bytes);
    pthread_t helper;
    bool has_helper = pthread_create(&helper, NULL, visit_the_rest, &visit) == 0;
    visit_the_rest(&visit);
    if (has_helper)
        pthread_join(helper, NULL);
    progress_end();
    return visit.status;
}

static void take_digest(void *digests, const struct view *view, size_t part,
                        void *prepared __attribute__((unused)))
{
    digests_add(digests, view, part, true);
}

int run_line_up(struct run *run)
{
    if (!run_has_many_machines(run))
        return 0;
    struct rank_digests digests = {0};
    int status = run_visit(run, &(struct selection){0}, &(struct run_visitor){&digests, NULL, take_digest});
    run_align(run, &digests);
    digests_free(&digests);
    return status;
}

void run_tell_clocks(const struct run *run)
{
    auto_free char *clocks = run_describe_clocks(run);
    if (run_has_many_machines(run))
        command_fail(0, "clocks: %s", clocks);
}

int run_protect(const struct run *run, const char *output)
{
    struct stat written, read;
    if (stat(output, &written) < 0)
        return 0;
    array_each (part, &run->parts)
        if (stat(part->path, &read) == 0 && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
            return command_fail(EXIT_USAGE, "%s is the report itself; choose another name with -o", output);
    return 0;
}

char *run_stem(const char *operand)
{
    struct stat status;
    auto_free char *folder =
        stat(operand, &status) == 0 && S_ISDIR(status.st_mode) ? realpath(operand, NULL) : NULL;
    char *stem = xstrdup(text_basename(folder ? folder : operand));
    if (text_ends(stem, ".gz"))
        stem[strlen(stem) - strlen(".gz")] = '\0';
    if (text_ends(stem, ".cprof"))
        stem[strlen(stem) - strlen(".cprof")] = '\0';
    return stem;
}
