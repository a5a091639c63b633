/* Uses CUPTI as Triton's profiler does: through dlsym, where nothing can be interposed. */
#include "tests/doubles/libraries/profiler.h"

#include <dlfcn.h>
#include <stdlib.h>

#define CUPTI(function, ...) \
    ((__typeof__(&(function)))dlsym(dlopen("libcupti.so", RTLD_LAZY), #function))(__VA_ARGS__)

static CUpti_SubscriberHandle subscription;
static _Atomic int kernels;

static void request(uint8_t **bytes, size_t *size, size_t *most)
{
    *bytes = calloc(1, *size = 1 << 16);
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
