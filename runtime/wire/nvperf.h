/* CUPTI asks the loader for the library behind its counters by name alone, and the CUPTI of NVIDIA's wheels
 * has no search path of its own. It would find none, or the one of another release. */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define NVPERF_FILE "libnvperf_host.so"
#define NVPERF_REMEDY "install the package that has it: pip's nvidia-cuda-cupti, or conda's cuda-cupti-dev"

/* Loads the one beside a CUPTI, so that the name leads to it. False when there is none anywhere. */
static inline bool nvperf_load(void *cupti_handle)
{
    Dl_info library;
    char path[PATH_MAX] = NVPERF_FILE;
    void *function = dlsym(cupti_handle, "cuptiGetVersion");
    const char *slash = function && dladdr(function, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (slash)
        snprintf(path, sizeof path, "%.*s/" NVPERF_FILE, (int)(slash - library.dli_fname), library.dli_fname);
    bool loaded = dlopen(path, RTLD_LAZY) || dlopen(NVPERF_FILE, RTLD_LAZY);
    dlerror();
    return loaded;
}
