/* cprof export: a run in another tool's format. */
#include "analysis/captured.h"
#include "analysis/export/format.h"
#include "analysis/words.h"
#include "base/guess.h"
#include "base/memory.h"
#include "base/progress.h"
#include "cli/run.h"

#include <sys/stat.h>
#include <unistd.h>

struct settings {
    const char *format, *output, *weight;
    bool force;
    struct selection selection;
};

static const struct option_spec options[] = {
    {"format", 0, OPTION_TEXT, offsetof(struct settings, format), "kineto|perfetto|sqlite|folded|dot",
     "what to write"},
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "FILE",
     "- is standard output, NAME.gz is compressed, and FOLDER/ gets a file for each rank"},
    {"force", 'f', OPTION_FLAG, offsetof(struct settings, force), NULL, "replace a file that exists"},
    {"weight", 0, OPTION_TEXT, offsetof(struct settings, weight), "cpu|wall|gpu",
     "for folded: CPU time (the default), Python's wall time, or GPU time by range and operator"},
    SELECTION_OPTIONS(struct settings, selection),
    {0},
};

struct job {
    const struct settings *settings;
    const struct export_format *format;
    enum stack_weight weight;
    struct run run;
    char *path;
    bool by_rank, made_folder, has_gaps;
    ARRAY(struct export_file) files; /* none has its name until all are whole */
    bool is_writing;                 /* the last of them */
    struct ids ids;                  /* of the last of them */
    int64_t losses, unranked;
    const char *hiding[FILTER_COUNT]; /* the ids of the filters that hid something */
    struct error error;
};

/* NULL once it has said what is wrong. */
static const struct export_format *find_format(const char *name)
{
    struct guess guess = {.typed = name ?: ""};
    for (const struct export_format *const *format = export_formats; *format; format++)
        if (text_equal(guess.typed, (*format)->name))
            return *format;
    buffer names = {0};
    for (const struct export_format *const *format = export_formats; *format; format++) {
        guess_offer(&guess, (*format)->name);
        buffer_format(&names, "%s%s", names.count ? ", " : "", (*format)->name);
    }
    auto_free char *known = buffer_take(&names);
    auto_free char *hint = guess.best ? text_format(" (did you mean %s?)", guess.best) : xstrdup("");
    if (name)
        command_fail(0, "there is no format '%s'%s; there are %s", name, hint, known);
    else
        command_fail(0, "choose a format with --format; there are %s", known);
    return NULL;
}

static int choose_weight(struct job *job)
{
    static const char *const names[] = {[WEIGHT_CPU] = "cpu", [WEIGHT_WALL] = "wall", [WEIGHT_GPU] = "gpu"};
    const char *name = job->settings->weight;
    if (name && !text_equal(job->format->name, "folded"))
        return command_fail(EXIT_USAGE, "--weight is only for --format folded");
    for (job->weight = 0; job->weight < LENGTH(names); job->weight++)
        if (!name || text_equal(name, names[job->weight]))
            return 0;
    return command_fail(EXIT_USAGE, "there is no weight '%s'; there are cpu, wall and gpu", name);
}

static int choose_path(struct job *job, const char *first_operand)
{
    auto_free char *stem = run_stem(first_operand);
    job->path = job->settings->output ? xstrdup(job->settings->output)
                                      : text_format("%s.%s", stem, job->format->extension);
    struct stat status;
    bool is_folder = stat(job->path, &status) == 0 && S_ISDIR(status.st_mode);
    job->by_rank = is_folder || text_ends(job->path, "/");
    if (job->by_rank && !is_folder && !(job->made_folder = mkdir(job->path, 0777) == 0))
        return command_fail(EXIT_FAILURE, "cannot make the folder %s: %m", job->path);
    return run_protect(&job->run, job->path);
}

static int begin_file(struct job *job, const char *path, struct rank rank)
{
    array_each (file, &job->files)
        if (text_equal(file->output->path, path))
            return error_set(&job->error,
                             "two reports hold rank %u, so they are not one run; export them apart",
                             rank.number);
    struct output *output = output_open(path, job->settings->force, &job->error);
    if (!output)
        return -1;
    *array_push(&job->files) =
        (struct export_file){.output = output, .run = &job->run, .rank = rank, .weight = job->weight};
    map_free(&job->ids.taken);
    job->ids.spares_used = 0;
    job->is_writing = job->format->begin(array_last(&job->files), &job->error) == 0;
    return job->is_writing ? 0 : -1;
}

static int end_file(struct job *job)
{
    job->is_writing = false;
    struct export_file *file = array_last(&job->files);
    return job->format->end(file, &job->error) < 0 ? -1 : output_finish(file->output, &job->error);
}

static int add_to_file(struct job *job, const struct view *view, const struct run_part *part,
                       struct rank only)
{
    struct source source;
    source_open(&source, view, part, &job->ids, only);
    source.is_one_of_many = job->run.parts.count > 1;
    int result = job->format->add(array_last(&job->files), &source, &job->error);
    source_close(&source);
    return result;
}

/* A report in which no launcher named a rank takes the number of its place among the reports. */
static int write_ranks(struct job *job, const struct view *view, const struct run_part *part,
                       rank_list *ranks)
{
    if (!ranks->count)
        array_push(ranks)->number = part - job->run.parts.items;
    array_each (rank, ranks) {
        auto_free char *path = text_format("%s%srank-%u.%s", job->path, text_ends(job->path, "/") ? "" : "/",
                                           rank->number, job->format->extension);
        if (begin_file(job, path, *rank) < 0 || add_to_file(job, view, part, *rank) < 0 || end_file(job) < 0)
            return -1;
    }
    return 0;
}

static int write_view(struct job *job, const struct view *view, const struct run_part *part)
{
    auto_free struct rank *of_processes = ranks_of_processes(view->trace);
    rank_list ranks = ranks_distinct(view->trace, of_processes);
    for (size_t id = 1; job->by_rank && ranks.count && id < view->trace->processes.count; id++)
        job->unranked += !of_processes[id].launcher;
    int result = 0;
    if (job->by_rank)
        result = write_ranks(job, view, part, &ranks);
    else if (!job->is_writing)
        result = begin_file(job, job->path,
                            ranks.count == 1 && job->run.parts.count == 1 ? *ranks.items : (struct rank){0});
    array_free(&ranks);
    if (result < 0 || job->by_rank)
        return result;
    if (add_to_file(job, view, part, (struct rank){0}) < 0)
        return -1;
    return part == array_last(&job->run.parts) || job->files.items->output->failure ? end_file(job) : 0;
}

static int write_part(struct job *job, const struct run_part *part)
{
    struct selection selection = job->settings->selection;
    selection.is_quiet = part != job->run.parts.items;
    struct view view;
    int status = selection_open_whole(&selection, part->path, part->shift, &view);
    if (status)
        return status;
    progress_begin("exporting", 0);
    int result = write_view(job, &view, part);
    progress_end();
    for (int id = 0; id < FILTER_COUNT; id++)
        if (view_filters(&view, id) && view.filters[id].hidden)
            job->hiding[id] = view.filters[id].id;
    job->losses += view.trace->losses.count;
    job->has_gaps |= !trace_is_wholly_captured(view.trace);
    selection_close(&view);
    return result < 0 ? command_fail(EXIT_FAILURE, "%s", job->error.text) : 0;
}

static void tell(const struct job *job)
{
    int64_t events = 0;
    array_each (file, &job->files)
        events += file->events;
    if (job->by_rank)
        command_fail(0, "wrote %s events as %zu %s in %s", say_count(events).text, job->files.count,
                     job->files.count == 1 ? "file" : "files", job->path);
    else if (!text_equal(job->path, "-"))
        command_fail(0, "wrote %s events to %s", say_count(events).text, job->path);
    if (!events)
        command_fail(0, "%s; 'cprof stats' says what was recorded, and why no more",
                     job->format->explain_empty ? job->format->explain_empty(job->files.items)
                                                : "no event is in view");
    buffer filters = {0};
    for (int id = 0; id < FILTER_COUNT; id++)
        if (job->hiding[id])
            buffer_format(&filters, "%s%s", filters.count ? ", " : "", job->hiding[id]);
    if (filters.count)
        command_fail(0, "filtered by %s; --filter ID=off keeps what one hides", filters.items);
    array_free(&filters);
    if (job->unranked)
        command_fail(0, "left out the processes that are no rank, such as the launcher; -o FILE keeps them");
    if (job->has_gaps)
        command_fail(
            0,
            "capture was not on throughout, so a gap need not be idle time; 'cprof stats' says when it was");
    if (job->losses)
        command_fail(0, "the recording is not complete; 'cprof stats --report losses' says what is missing");
    run_tell_clocks(&job->run);
}

static int write_run(struct job *job)
{
    int status = 0;
    array_each (part, &job->run.parts)
        status = status ?: write_part(job, part);
    if (job->is_writing)
        job->format->end(array_last(&job->files), &job->error);
    array_each (file, &job->files) {
        if (status)
            output_abandon(file->output);
        else if (output_commit(file->output, &job->error) < 0)
            status = command_fail(EXIT_FAILURE, "%s", job->error.text);
    }
    return status;
}

static int run(const void *given, char **operands)
{
    const struct settings *settings = given;
    struct job job = {.settings = settings, .format = find_format(settings->format)};
    if (!job.format)
        return EXIT_USAGE;
    selection_allow_spilling();
    int status = choose_weight(&job) ?: run_open_operands(&job.run, operands, "export")
                 ?: choose_path(&job, operands[0]) ?: run_line_up(&job.run) ?: write_run(&job);
    if (!status)
        tell(&job);
    else if (job.made_folder)
        rmdir(job.path);
    array_free(&job.files);
    map_free(&job.ids.taken);
    run_close(&job.run);
    free(job.path);
    return status;
}

static void explain(FILE *out)
{
    fputs("formats:\n", out);
    for (const struct export_format *const *format = export_formats; *format; format++)
        fprintf(out, "  %-9s %s\n", (*format)->name, (*format)->summary);
    fputs("\nSeveral reports, or a folder of them, are exported as one run.\n", out);
}

const struct command export_command = {
    .name = "export",
    .operands = "REPORT...",
    .summary = "Writes a run in another tool's format.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
    .explain = explain,
};
