/* Asks libcuda and NVML what they are and which GPUs they see. Neither trial creates a context. */
#include "runtime/gpu/helper.h"
#include "runtime/gpu/trial.h"

#include <cuda.h>
#include <nvml.h>

int helper_try_driver(char **arguments)
{
    (void)arguments;
    void *cuda = trial_load("libcuda.so.1");
    int version = 0, count = 0;
    if (!cuda)
        return 0;
    if (CALL(cuda, cuDriverGetVersion, &version) == 0)
        trial_say("cuda", "%d", version);
    if (!STEP(cuda, cuInit, 0) || !STEP(cuda, cuDeviceGetCount, &count))
        return 0;
    for (int i = 0; i < count; i++) {
        CUdevice device = 0;
        char name[256] = "";
        int major = 0, minor = 0;
        if (!STEP(cuda, cuDeviceGet, &device, i))
            break;
        CALL(cuda, cuDeviceGetName, name, sizeof name, device);
        CALL(cuda, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        CALL(cuda, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
        trial_say("device", "%d %s", major * 10 + minor, name);
    }
    return 0;
}

/* A sample sets the GPU's counters going, so it is taken only on request. */
static void try_gpm(void *nvml, nvmlDevice_t device, bool take_sample)
{
    nvmlGpmSupport_t support = {.version = NVML_GPM_SUPPORT_VERSION};
    nvmlGpmSample_t sample = NULL;
    if (CALL(nvml, nvmlGpmQueryDeviceSupport, device, &support) || !support.isSupportedDevice)
        return;
    trial_say("has-gpm", "1");
    if (!take_sample || CALL(nvml, nvmlGpmSampleAlloc, &sample))
        return;
    trial_say("gpm", "%d", CALL(nvml, nvmlGpmSampleGet, device, sample));
    CALL(nvml, nvmlGpmSampleFree, sample);
}

static void describe_device(void *nvml, nvmlDevice_t device)
{
    char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE] = "";
    int major = 0, minor = 0;
    unsigned mig = 0, pending = 0;
    nvmlGpuVirtualizationMode_t mode = NVML_GPU_VIRTUALIZATION_MODE_NONE;
    CALL(nvml, nvmlDeviceGetName, device, name, sizeof name);
    CALL(nvml, nvmlDeviceGetCudaComputeCapability, device, &major, &minor);
    trial_say("device", "%d %s", major * 10 + minor, name);
    if (CALL(nvml, nvmlDeviceGetMigMode, device, &mig, &pending) == 0 && mig == NVML_DEVICE_MIG_ENABLE)
        trial_say("mig", "1");
    if (CALL(nvml, nvmlDeviceGetVirtualizationMode, device, &mode) == 0 &&
        mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU)
        trial_say("vgpu", "1");
}

/* [gpm] */
int helper_try_nvml(char **arguments)
{
    void *nvml = trial_load("libnvidia-ml.so.1");
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE] = "";
    unsigned count = 0;
    if (!nvml || !trial_check(CALL(nvml, nvmlInit_v2, )))
        return 0;
    if (CALL(nvml, nvmlSystemGetDriverVersion, version, sizeof version) == 0)
        trial_say("driver", "%s", version);
    if (!STEP(nvml, nvmlDeviceGetCount_v2, &count))
        return 0;
    for (unsigned i = 0, seen = 0; i < count; i++) {
        nvmlDevice_t device = NULL;
        /* A device cgroup can hide some of those counted. */
        if (CALL(nvml, nvmlDeviceGetHandleByIndex_v2, i, &device))
            continue;
        describe_device(nvml, device);
        if (!seen++)
            try_gpm(nvml, device, arguments[0]);
    }
    return 0;
}
