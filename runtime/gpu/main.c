#include "base/memory.h"
#include "base/text.h"
#include "runtime/gpu/helper.h"

#include <gnu/libc-version.h>
#include <unistd.h>

static const struct {
    const char *name;
    int (*run)(char **arguments);
} subcommands[] = {
    {"libc", helper_libc},
    {"try-driver", helper_try_driver},
    {"try-nvml", helper_try_nvml},
    {"try-cupti", helper_try_cupti},
    {"try-switches", helper_try_switches},
    {"try-counters", helper_try_counters},
    {"metrics", helper_metrics},
    {"pm-metrics", helper_pm_metrics},
};

int helper_libc(char **arguments)
{
    (void)arguments;
    return puts(gnu_get_libc_version()) < 0;
}

int main(int count, char **arguments)
{
    for (size_t i = 0; count > 1 && i < LENGTH(subcommands); i++)
        if (text_equal(arguments[1], subcommands[i].name)) {
            int status = subcommands[i].run(arguments + 2);
            /* The exit handlers of NVIDIA's libraries have nothing to save, and could crash a good trial. */
            _exit(fflush(stdout) ? 1 : status);
        }
    fputs("cprof-gpu is a part of cprof, which starts it; see 'cprof --help'\n", stderr);
    return 2;
}
