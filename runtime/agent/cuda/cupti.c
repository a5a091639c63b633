#include "runtime/agent/cuda/cupti.h"

#include <dlfcn.h>
#include <stdio.h>

struct cupti cupti;

const char *cupti_bind(void *handle)
{
    struct cupti found = {.handle = handle};
#define FIND(field, function) found.field = dlsym(handle, #function);
#define REQUIRE(field, function) \
    if (!found.field)            \
        return #function;
    CUPTI_OPTIONAL(FIND)
    CUPTI_REQUIRED(FIND)
    CUPTI_REQUIRED(REQUIRE)
    Dl_info library;
    found.path = dladdr(found.get_version, &library) ? library.dli_fname : "";
    cupti = found;
    return NULL;
}

const char *cupti_release(char text[CUPTI_TEXT_SIZE])
{
    static const char *const numbered[] = {
        [13] = "11.0", [14] = "11.1",         [15] = "11.2 to 11.4", [16] = "11.5", [17] = "11.6 or 11.7",
        [18] = "11.8", [19] = "12.0 or 12.1", [20] = "12.2",         [21] = "12.3", [22] = "12.4",
        [23] = "12.5", [24] = "12.6",         [26] = "12.8",         [27] = "12.9", [28] = "12.9",
    };
    uint32_t version = 0;
    cupti.get_version(&version);
    if (version >= 130000)
        snprintf(text, CUPTI_TEXT_SIZE, "CUPTI %u.%u", version / 10000, version / 100 % 100);
    else if (version < sizeof numbered / sizeof *numbered && numbered[version])
        snprintf(text, CUPTI_TEXT_SIZE, "CUPTI %s", numbered[version]);
    else
        snprintf(text, CUPTI_TEXT_SIZE, "CUPTI of API version %u", version);
    return text;
}

const char *cupti_explain(CUptiResult result, char text[CUPTI_TEXT_SIZE])
{
    const char *name = NULL;
    if (cupti.result_name(result, &name) || !name)
        snprintf(text, CUPTI_TEXT_SIZE, "error %d", result);
    else
        snprintf(text, CUPTI_TEXT_SIZE, "error %d, %s", result, name);
    return text;
}
