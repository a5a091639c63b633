/* Uses CUPTI as Triton's profiler does: through dlsym, where nothing can be interposed. */
#include "tests/doubles/libraries/profiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUPTI(function, ...) ((__typeof__(&(function)))dlsym(open_cupti(), #function))(__VA_ARGS__)

/* It prefers the copy that Triton's wheel brings. */
static void *open_cupti(void)
{
    Dl_info self;
    char path[4096];
    dladdr(open_cupti, &self);
    snprintf(path, sizeof path, "%.*s/../backends/nvidia/lib/cupti/libcupti.so",
             (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    return dlopen(path, RTLD_LAZY) ?: dlopen("libcupti.so", RTLD_LAZY);
}

static CUpti_SubscriberHandle subscription;
static _Atomic int kernels;

static void request(uint8_t **bytes, size_t *size, size_t *most)
{
    *size = 1 << 16;
    *bytes = memset(malloc(*size), 0xff, *size);
    *most = 0;
}

static void complete(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    for (CUpti_Activity *record = NULL; !CUPTI(cuptiActivityGetNextRecord, bytes, used, &record);)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(bytes);
}

static void ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
}

int profiler_start(void)
{
    kernels = 0;
    return CUPTI(cuptiSubscribe, &subscription, ignore, NULL) ?: CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
           ?: CUPTI(cuptiActivityRegisterCallbacks, request, complete);
}

int profiler_stop(void)
{
    CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CUPTI(cuptiUnsubscribe, subscription);
    return kernels;
}
