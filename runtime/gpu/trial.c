#include "runtime/gpu/trial.h"

#include "base/memory.h"

#include <link.h>
#include <stdarg.h>
#include <stdlib.h>

void trial_say(const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%s ", name);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

void *trial_load(const char *name)
{
    trial_say("call", "dlopen");
    void *library = dlopen(name, RTLD_NOW);
    struct link_map *map;
    if (!library) {
        trial_say("load-error", "%s", dlerror());
    } else if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
        auto_free char *file = realpath(map->l_name, NULL);
        trial_say("path", "%s", map->l_name);
        trial_say("file", "%s", file ? file : map->l_name);
    }
    return library;
}

void *trial_enter(void *library, const char *function)
{
    trial_say("call", "%s", function);
    return dlsym(library, function);
}

bool trial_check(int result)
{
    if (result)
        trial_say("error", "%d", result);
    return !result;
}
