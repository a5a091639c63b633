#include "base/guess.h"
#include "base/memory.h"
#include "base/text.h"
#include "installer/install.h"
#include "installer/prefix.h"

#include <signal.h>

enum {
    EXIT_USAGE = 2,
};

enum option {
    PREFIX,
    UNINSTALL,
    EXTRACT,
    CHECK,
    VERSION,
    HELP,
    OPTION_COUNT,
};

static const struct {
    const char *name;
    bool takes_folder;
    const char *help;
} options[OPTION_COUNT] = {
    [PREFIX] = {"--prefix", true, "install in DIR/lib/cprof-" CPROF_VERSION ", and link DIR/bin/cprof to it"},
    [UNINSTALL] = {"--uninstall", false, "remove this version from the prefix"},
    [EXTRACT] = {"--extract", true, "only unpack the files, into a new or empty folder"},
    [CHECK] = {"--check", false, "only verify this file and list what it holds"},
    [VERSION] = {"--version", false, "print the version"},
    [HELP] = {"--help", false, "print this text"},
};

#define DEFAULT_PREFIX "~/.local"

static void print_help(void)
{
    puts("usage: install.run [options]\n\n"
         "Installs cprof, a profiler for CUDA and PyTorch jobs. It needs no root and edits no dotfile.\n"
         "The prefix is " DEFAULT_PREFIX " unless you name another.\n\noptions:");
    for (int i = 0; i < OPTION_COUNT; i++) {
        auto_free char *form = text_format("%s %s", options[i].name, options[i].takes_folder ? "DIR" : "");
        printf("  %-15s %s\n", form, options[i].help);
    }
}

static int find_option(const char *argument)
{
    size_t length = strcspn(argument, "=");
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(options[i].name) == length && text_starts(argument, options[i].name))
            return i;
    return text_equal(argument, "-h") ? HELP : -1;
}

static int no_such_option(const char *argument, struct error *error)
{
    auto_free char *typed = xstrndup(argument, strcspn(argument, "="));
    struct guess guess = {.typed = typed};
    for (int i = 0; i < OPTION_COUNT; i++)
        guess_offer(&guess, options[i].name);
    if (guess.best)
        return error_set(error, "there is no option %s; did you mean %s?", typed, guess.best);
    return error_set(error, "there is no option %s", argument);
}

/* Fills `given` with each option's folder, or with its name when it takes none. */
static int parse(char **next, const char *given[OPTION_COUNT], struct error *error)
{
    while (*next) {
        const char *argument = *next++, *equals = strchr(argument, '=');
        int option = find_option(argument);
        if (option < 0 && *argument != '-')
            return error_set(error, "to install in %s, say --prefix=%s", argument, argument);
        if (option < 0)
            return no_such_option(argument, error);
        const char *name = options[option].name;
        if (!options[option].takes_folder && equals)
            return error_set(error, "%s takes no value", name);
        if (!options[option].takes_folder)
            given[option] = name;
        else if (equals)
            given[option] = equals + 1;
        else
            given[option] = *next && **next != '-' ? *next++ : "";
        if (!*given[option])
            return error_set(error, "%s needs a folder and got an empty value; is a variable unset?", name);
    }
    if (!!given[EXTRACT] + !!given[CHECK] + (given[PREFIX] || given[UNINSTALL]) > 1)
        return error_set(error, "--extract and --check each go alone");
    return 0;
}

static int act(const char *given[OPTION_COUNT], const payload *files, struct error *error)
{
    if (given[CHECK]) {
        array_each (file, files)
            printf("%9zu  %s\n", file->length, file->name);
        puts("cprof " CPROF_VERSION ": this file is intact");
        return 0;
    }
    auto_free char *folder = prefix_resolve(given[EXTRACT] ?: given[PREFIX] ?: DEFAULT_PREFIX, error);
    if (!folder)
        return -1;
    /* The work takes moments: finish it, or undo it, before heeding Ctrl-C or a closed terminal. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int result = given[EXTRACT]     ? extract(files, folder, error)
                 : given[UNINSTALL] ? uninstall(folder, error)
                                    : install(files, folder, error);
    fflush(stdout);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

int main(int count, char **arguments)
{
    const char *given[OPTION_COUNT] = {0};
    struct error error;
    if (count && parse(arguments + 1, given, &error) < 0) {
        fprintf(stderr, "install.run: %s (see --help)\n", error.text);
        return EXIT_USAGE;
    }
    if (given[HELP]) {
        print_help();
        return 0;
    }
    if (given[VERSION]) {
        puts("cprof " CPROF_VERSION);
        return 0;
    }
    payload files = {0};
    bool done = payload_load(&files, &error) == 0 && act(given, &files, &error) == 0;
    if (!done)
        fprintf(stderr, "install.run: %s\n", error.text);
    payload_free(&files);
    return done ? 0 : EXIT_FAILURE;
}
