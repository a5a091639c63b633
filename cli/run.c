#include "cli/run.h"

#include "base/memory.h"
#include "base/text.h"

#include <sys/stat.h>

int run_open_operands(struct run *run, char **operands, const char *command)
{
    struct error error;
    if (!operands[0])
        return command_fail(EXIT_USAGE, "name a report, or a folder of them: cprof %s NAME.cprof", command);
    return run_open(run, operands, &error) < 0 ? command_fail(EXIT_FAILURE, "%s", error.text) : 0;
}

int run_line_up(struct run *run)
{
    if (!run_has_many_machines(run))
        return 0;
    struct rank_digests digests = {0};
    int status = 0;
    for (size_t i = 0; !status && i < run->parts.count; i++) {
        struct view view;
        status = selection_open(&(struct selection){0}, run->parts.items[i].path, &view);
        if (!status) {
            digests_add(&digests, &view, i, true);
            selection_close(&view);
        }
    }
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
