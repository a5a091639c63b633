#include "runtime/gpu/metrics/pm_config.h"

#include "base/memory.h"
#include "runtime/gpu/helper.h"
#include "runtime/wire/nvperf.h"

#include <stdlib.h>

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

const struct pm_metric pm_metrics[PM_METRICS] = {
    {"sm-active", false, {"sm__cycles_active" OF_PEAK}},
    {"tensor-active",
     false,
     {"sm__pipe_tensor_cycles_active_realtime" OF_PEAK, "sm__pipe_tensor_cycles_active" OF_PEAK}},
    {"dram-read", false, {"dram__read_throughput" OF_PEAK, "dramc__read_throughput" OF_PEAK}},
    {"dram-write", false, {"dram__write_throughput" OF_PEAK, "dramc__write_throughput" OF_PEAK}},
    {"sm-occupancy",
     false,
     {"tpc__warps_active_shader_cs_realtime" OF_PEAK, "sm__warps_active_realtime" OF_PEAK}},
    {"pcie-received", true, {"pcie__read_bytes.sum", "PCI.TriageCompute.pcie__read_bytes.sum"}},
    {"pcie-sent", true, {"pcie__write_bytes.sum", "PCI.TriageCompute.pcie__write_bytes.sum"}},
    {"nvlink-received", true, {"nvlrx__bytes.sum"}},
    {"nvlink-sent", true, {"nvltx__bytes.sum"}},
};

static void release(void *library, struct pm_config *config)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, end, .pHostObject = config->host);
    if (config->host)
        CUPTI(cuptiProfilerHostDeinitialize, &end);
    free(config->image);
}

static CUptiResult schedule(void *library, struct pm_config *config)
{
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = config->host,
               .ppMetricNames = config->counters, .numMetrics = config->count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = config->host);
    CUptiResult result =
        CUPTI(cuptiProfilerHostConfigAddMetrics, &add) ?: CUPTI(cuptiProfilerHostGetConfigImageSize, &size);
    if (result)
        return result;
    config->image = xcalloc(1, config->image_size = size.configImageSize);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = config->host,
               .configImageSize = config->image_size, .pConfigImage = config->image);
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes, .configImageSize = config->image_size,
               .pConfigImage = config->image);
    result =
        CUPTI(cuptiProfilerHostGetConfigImage, &image) ?: CUPTI(cuptiProfilerHostGetNumOfPasses, &passes);
    return result ?: passes.numOfPasses == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED;
}

/* A metric cannot be taken out of a host object, so each attempt starts a new one. */
static CUptiResult attempt(void *library, struct pm_config *config, const char *chip,
                           const uint8_t *availability)
{
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, host, .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
               .pChipName = chip, .pCounterAvailabilityImage = availability);
    CUptiResult result = CUPTI_ANY_SIZE(cuptiProfilerHostInitialize, host, pHostObject);
    config->host = result ? NULL : host.pHostObject;
    config->image = NULL;
    if (result || (result = schedule(library, config)))
        release(library, config);
    return result;
}

int pm_config_make(struct pm_config *config, void *library, const char *chip, const uint8_t *availability,
                   struct error *error)
{
    CUptiResult result = CUPTI_SUCCESS;
    *config = (struct pm_config){0};
    for (const struct pm_metric *metric = pm_metrics; metric < pm_metrics + PM_METRICS; metric++)
        for (size_t i = 0; i < LENGTH(metric->counters) && metric->counters[i]; i++) {
            struct pm_config larger = *config;
            larger.metrics[larger.count] = metric;
            larger.counters[larger.count++] = metric->counters[i];
            if (!(result = attempt(library, &larger, chip, availability))) {
                release(library, config);
                *config = larger;
                break;
            }
        }
    return config->count ? 0
                         : error_set(error, "this CUPTI has no counter for the %s (error %d)", chip, result);
}

bool pm_config_has(const struct pm_config *config, const struct pm_metric *metric)
{
    for (size_t i = 0; i < config->count; i++)
        if (config->metrics[i] == metric)
            return true;
    return false;
}

int helper_pm_metrics(char **arguments)
{
    struct pm_config config;
    struct error error;
    void *library = arguments[0] && arguments[1] ? dlopen(arguments[0], RTLD_LAZY) : NULL;
    if (library)
        nvperf_load(library);
    if (!library || pm_config_make(&config, library, arguments[1], NULL, &error) < 0) {
        fprintf(stderr, "cprof-gpu: %s\n",
                library ? error.text : "pm-metrics needs a CUPTI library and a chip's name");
        return 1;
    }
    for (size_t i = 0; i < config.count; i++)
        puts(config.metrics[i]->name);
    return 0;
}
