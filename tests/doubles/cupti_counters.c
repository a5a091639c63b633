/* libcupti: permission for counters, and the host side that configures and evaluates them. */
#include "tests/doubles/cupti_counters.h"

#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>

struct CUpti_Profiler_Host_Object {
    size_t metrics;
};

CUptiResult counters_refusal(const char *function)
{
    misbehave(function);
    if (setting_is("DOUBLE_COUNTERS", "refused"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    if (setting_is("DOUBLE_COUNTERS", "busy"))
        return CUPTI_ERROR_HARDWARE_BUSY;
    if (setting_is("DOUBLE_VIRTUAL", "mig"))
        return CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED;
    if (setting_is("DOUBLE_VIRTUAL", "vgpu"))
        return CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES;
    return machine_architecture() < 75 ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *parameters)
{
    return cupti_attach(__func__);
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params *parameters)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *parameters)
{
    int architecture = machine_architecture();
    parameters->pChipName = architecture >= 90 ? "GH100" : architecture >= 80 ? "GA100" : "TU104";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *parameters)
{
    parameters->counterAvailabilityImageSize = 8;
    return counters_refusal(__func__);
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *parameters)
{
    /* By name alone, as the real one does; and that of another release is no good. */
    void *nvperf = dlopen("libnvperf_host.so", RTLD_LAZY);
    if (!nvperf || !dlsym(nvperf, "double_nvperf"))
        return CUPTI_ERROR_UNKNOWN;
    /* A release refuses a structure from a later one. */
    if (cupti_release < 1301 &&
        parameters->structSize !=
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject))
        return CUPTI_ERROR_INVALID_PARAMETER;
    parameters->pHostObject = xcalloc(1, sizeof *parameters->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *parameters)
{
    free(parameters->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *parameters)
{
    for (size_t i = 0; i < parameters->numMetrics; i++)
        if ((machine_architecture() == 89 && text_starts(parameters->ppMetricNames[i], "nvl")) ||
            (machine_architecture() == 120 && text_starts(parameters->ppMetricNames[i], "dram__bytes_read")))
            return CUPTI_ERROR_INVALID_METRIC_NAME;
    parameters->pHostObject->metrics += parameters->numMetrics;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *parameters)
{
    parameters->configImageSize = 1;
    return CUPTI_SUCCESS;
}

/* The image is the number of passes. */
CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *parameters)
{
    parameters->pConfigImage[0] =
        1 + (parameters->pHostObject->metrics - 1) / setting_number("DOUBLE_PASS", 16);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *parameters)
{
    parameters->numOfPasses = parameters->pConfigImage[0];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *parameters)
{
    const struct counter_image *image = (const void *)parameters->pCounterDataImage;
    if (parameters->rangeIndex >= image->count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    const struct reading *reading = &image->readings[parameters->rangeIndex];
    for (size_t i = 0; i < parameters->numMetrics; i++)
        parameters->pMetricValues[i] =
            (reading->kernel ? range_value : sampling_value)(reading, parameters->ppMetricNames[i]);
    return CUPTI_SUCCESS;
}
