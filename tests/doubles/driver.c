/* libcuda: start-up, devices and contexts. */
#include "tests/doubles/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#undef cuDeviceGetUuid
BEGIN_EXPORTS
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
END_EXPORTS

static const struct listener *attached;
static _Atomic bool initialised;
static int gpus[MAX_GPUS], gpu_count;
static struct CUctx_st contexts[MAX_GPUS];
static __thread CUcontext current;

bool double_listen(const struct listener *listener)
{
    if (!attached)
        attached = listener;
    return attached == listener;
}

const struct listener *driver_listener(void)
{
    return attached;
}

void double_record(const void *record, size_t size)
{
    if (attached)
        attached->record(record, size);
}

static void inject(void)
{
    const char *path = setting("CUDA_INJECTION64_PATH", NULL);
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialise)
        initialise();
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    misbehave(__func__);
    if (setting_number("DOUBLE_INIT_ERROR", 0))
        return setting_number("DOUBLE_INIT_ERROR", 0);
    gpu_count = machine_visible_gpus(gpus);
    if (!gpu_count)
        return CUDA_ERROR_NO_DEVICE;
    pthread_once(&once, inject);
    initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    misbehave(__func__);
    if (setting_number("DOUBLE_INIT_ERROR", 0) == CUDA_ERROR_STUB_LIBRARY)
        return CUDA_ERROR_STUB_LIBRARY;
    *version = machine_cuda_version();
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(constant)    \
    case constant:         \
        *name = #constant; \
        return CUDA_SUCCESS
    switch (error) {
        NAMED(CUDA_SUCCESS);
        NAMED(CUDA_ERROR_NOT_INITIALIZED);
        NAMED(CUDA_ERROR_STUB_LIBRARY);
        NAMED(CUDA_ERROR_NO_DEVICE);
        NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        NAMED(CUDA_ERROR_SYSTEM_NOT_READY);
        NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
        NAMED(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
        NAMED(CUDA_ERROR_UNKNOWN);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult check(CUdevice device)
{
    if (!initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = gpu_count;
    return check(0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    *stpncpy(name, machine_gpu_name(), size - 1) = '\0';
    return check(device);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    if (!check(device))
        machine_uuid(gpus[device], (unsigned char *)uuid->bytes);
    return check(device);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid(uuid, device);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = GPU_MEMORY;
    return check(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = machine_architecture() / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = machine_architecture() % 10,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
    };
    if (attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *value = values[attribute];
    return check(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    misbehave(__func__);
    if (check(device))
        return check(device);
    *context = &contexts[device];
    if (!contexts[device].used) {
        contexts[device] = (struct CUctx_st){.id = device + 1, .device = device, .used = true};
        CUpti_ActivityContext4 record = {.kind = CUPTI_ACTIVITY_KIND_CONTEXT,
                                         .contextId = device + 1,
                                         .deviceId = device,
                                         .nullStreamId = 7};
        double_record(&record, 0);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    return check(device);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    return cuDevicePrimaryCtxRetain(context, device) ?: cuCtxSetCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context)
{
    return cuCtxSetCurrent(NULL);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context;
    return check(0);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = driver_context()->device;
    return check(0);
}

/* As under the runtime, a thread that chose no context gets the first GPU's. */
CUcontext driver_context(void)
{
    if (!current && cuDevicePrimaryCtxRetain(&current, 0))
        abort();
    return current;
}
