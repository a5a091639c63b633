#include "runtime/agent/cuda/range_profiler.h"

#include "runtime/wire/nvperf.h"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <stdlib.h>

#define CALL(function, ...)                                             \
    ({                                                                  \
        __typeof__(function) *found_ = dlsym(cupti.handle, #function);  \
        found_ ? found_(__VA_ARGS__) : CUPTI_ERROR_API_NOT_IMPLEMENTED; \
    })

#define PARAMETERS(type, name, ...) type name = {.structSize = type##_STRUCT_SIZE, __VA_ARGS__}

/* For a structure that has grown since CUPTI 13.0, in fields that stay zero: a release refuses any size
 * larger than its own. */
#define CALL_ANY_SIZE(function, parameters, old_last_field)                                           \
    ({                                                                                                \
        size_t newest_ = (parameters).structSize;                                                     \
        (parameters).structSize = CUPTI_PROFILER_STRUCT_SIZE(__typeof__(parameters), old_last_field); \
        CUptiResult result_ = CALL(function, &(parameters));                                          \
        (parameters).structSize = newest_;                                                            \
        result_ == CUPTI_ERROR_INVALID_PARAMETER ? CALL(function, &(parameters)) : result_;           \
    })

enum {
    MOST_RANGES = 8,
};

static const char *metrics[WIRE_COUNTERS] = {
    [WIRE_COUNTER_DURATION] = "gpu__time_duration.sum",
    [WIRE_COUNTER_COMPUTE] = "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    [WIRE_COUNTER_MEMORY] = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    [WIRE_COUNTER_OCCUPANCY] = "sm__warps_active.avg.pct_of_peak_sustained_active",
};

/* Making one takes up to a second, so it is kept for as long as launches stay in one context. */
static struct {
    CUcontext context;
    CUpti_Profiler_Host_Object *host;
    uint8_t *availability, *image;
    size_t image_size;
} config;

static struct {
    CUpti_RangeProfiler_Object *object;
    uint8_t *data;
    size_t size;
} session;

static CUptiResult renew(uint8_t **bytes, size_t size)
{
    free(*bytes);
    return (*bytes = calloc(1, size)) ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY;
}

static CUptiResult make_host(CUcontext context)
{
    uint32_t device = 0;
    PARAMETERS(CUpti_Profiler_Initialize_Params, start);
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, end, .pHostObject = config.host);
    if (config.host)
        CALL(cuptiProfilerHostDeinitialize, &end);
    config.host = NULL;
    CUptiResult result = CALL(cuptiProfilerInitialize, &start) ?: CALL(cuptiGetDeviceId, context, &device);
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = device);
    PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, size, .ctx = context);
    if (result || (result = CALL(cuptiDeviceGetChipName, &chip)) ||
        (result = CALL_ANY_SIZE(cuptiProfilerGetCounterAvailability, size, pCounterAvailabilityImage)) ||
        (result = renew(&config.availability, size.counterAvailabilityImageSize)))
        return result;
    PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, available, .ctx = context,
               .counterAvailabilityImageSize = size.counterAvailabilityImageSize,
               .pCounterAvailabilityImage = config.availability);
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host,
               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip.pChipName,
               .pCounterAvailabilityImage = config.availability);
    result = CALL_ANY_SIZE(cuptiProfilerGetCounterAvailability, available, pCounterAvailabilityImage);
    if (!result && !(result = CALL_ANY_SIZE(cuptiProfilerHostInitialize, host, pHostObject)))
        config.host = host.pHostObject;
    return result;
}

static CUptiResult make_image(void)
{
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = config.host,
               .ppMetricNames = metrics, .numMetrics = WIRE_COUNTERS);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = config.host);
    CUptiResult result =
        CALL(cuptiProfilerHostConfigAddMetrics, &add) ?: CALL(cuptiProfilerHostGetConfigImageSize, &size);
    if (result || (result = renew(&config.image, config.image_size = size.configImageSize)))
        return result;
    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = config.host,
               .configImageSize = config.image_size, .pConfigImage = config.image);
    return CALL(cuptiProfilerHostGetConfigImage, &image);
}

/* Blackwell's workstation chips have other names for DRAM's counters. */
static CUptiResult configure(CUcontext context)
{
    static const char *const dram[][2] = {{"dram__bytes_read.sum", "dram__bytes_write.sum"},
                                          {"dram__bytes_op_read.sum", "dram__bytes_op_write.sum"}};
    CUptiResult result = CUPTI_SUCCESS;
    nvperf_load(cupti.handle);
    for (size_t i = 0; i < sizeof dram / sizeof *dram; i++) {
        metrics[WIRE_COUNTER_DRAM_READ] = dram[i][0];
        metrics[WIRE_COUNTER_DRAM_WRITTEN] = dram[i][1];
        if ((result = make_host(context)) || !(result = make_image()))
            break;
    }
    return result;
}

static CUptiResult start_session(void)
{
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size, .pRangeProfilerObject = session.object,
               .pMetricNames = metrics, .numMetrics = WIRE_COUNTERS, .maxNumOfRanges = MOST_RANGES,
               .maxNumRangeTreeNodes = MOST_RANGES);
    CUptiResult result = CALL(cuptiRangeProfilerGetCounterDataSize, &size);
    if (result || (result = renew(&session.data, session.size = size.counterDataSize)))
        return result;
    PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, clear,
               .pRangeProfilerObject = session.object, .counterDataSize = session.size,
               .pCounterData = session.data);
    PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, set, .pRangeProfilerObject = session.object,
               .configSize = config.image_size, .pConfig = config.image, .counterDataImageSize = session.size,
               .pCounterDataImage = session.data, .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
               .maxRangesPerPass = MOST_RANGES, .numNestingLevels = 1, .minNestingLevel = 1,
               .targetNestingLevel = 1);
    PARAMETERS(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = session.object);
    result =
        CALL(cuptiRangeProfilerCounterDataImageInitialize, &clear) ?: CALL(cuptiRangeProfilerSetConfig, &set);
    return result ?: CALL(cuptiRangeProfilerStart, &start);
}

static void end_session(void)
{
    PARAMETERS(CUpti_RangeProfiler_Disable_Params, disable, .pRangeProfilerObject = session.object);
    CALL(cuptiRangeProfilerDisable, &disable);
}

CUptiResult range_profiler_begin(CUcontext context)
{
    if (!dlsym(cupti.handle, "cuptiRangeProfilerEnable"))
        return CUPTI_ERROR_API_NOT_IMPLEMENTED;
    CUptiResult result = context == config.context ? CUPTI_SUCCESS : configure(context);
    config.context = result ? NULL : context;
    PARAMETERS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);
    if (result || (result = CALL(cuptiRangeProfilerEnable, &enable)))
        return result;
    session.object = enable.pRangeProfilerObject;
    if ((result = start_session()))
        end_session();
    return result;
}

CUptiResult range_profiler_end(double values[WIRE_COUNTERS])
{
    PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = session.object);
    PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decode, .pRangeProfilerObject = session.object);
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, held, .pCounterDataImage = session.data,
               .counterDataImageSize = session.size);
    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate, .pHostObject = config.host,
               .pCounterDataImage = session.data, .counterDataImageSize = session.size,
               .ppMetricNames = metrics, .numMetrics = WIRE_COUNTERS, .pMetricValues = values);
    CUptiResult result = CALL(cuptiRangeProfilerStop, &stop) ?: CALL(cuptiRangeProfilerDecodeData, &decode);
    if (!result && !(result = CALL(cuptiRangeProfilerGetCounterDataInfo, &held)))
        result = held.numTotalRanges ? CALL(cuptiProfilerHostEvaluateToGpuValues, &evaluate)
                                     : CUPTI_ERROR_QUEUE_EMPTY;
    end_session();
    return result;
}
