#include "base/text.h"
#include "cli/command.h"

extern const struct command doctor_command;
extern const struct command status_command;

static const struct command *const commands[] = {
    &doctor_command,
    &status_command,
    NULL,
};

static void print_commands(FILE *out)
{
    fputs("cprof profiles CUDA and PyTorch jobs, in containers and without root.\n\n"
          "usage: cprof COMMAND [options]\n\ncommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'cprof COMMAND --help' lists a command's options; 'cprof --version' prints the version.\n", out);
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (!name) {
        print_commands(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        print_commands(stdout);
        return 0;
    }
    if (text_equal(name, "--version")) {
        puts("cprof " CPROF_VERSION);
        return 0;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (text_equal(name, (*command)->name))
            return command_run(*command, arguments + 1);
    return command_fail(EXIT_USAGE, "there is no command '%s'; see 'cprof --help'", name);
}

int main(int count, char **arguments)
{
    int status = count ? dispatch(arguments + 1) : EXIT_USAGE;
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail(EXIT_FAILURE, "cannot write the output: %m");
    return status;
}
