/* libcupti: its version, its names and its one subscriber. */
#include "tests/doubles/cupti.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdio.h>

static struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *argument;
    bool enabled[CUPTI_CB_DOMAIN_SIZE][CUPTI_DRIVER_TRACE_CBID_SIZE];
} subscriber;

static void call_subscriber(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (subscriber.callback && subscriber.enabled[domain][id])
        subscriber.callback(subscriber.argument, domain, id, data);
}

CUptiResult cupti_attach(const char *function)
{
    static const struct listener listener = {activity_record, activity_wants, call_subscriber};
    misbehave(function);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(&double_listen) listen = driver ? dlsym(driver, "double_listen") : NULL;
    if (!listen || cupti_release / 100 > machine_cuda_version() / 1000)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (setting_number("DOUBLE_CUPTI_ERROR", 0))
        return setting_number("DOUBLE_CUPTI_ERROR", 0);
    if (setting("DOUBLE_SUBSCRIBER", NULL) || !listen(&listener))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    static const struct {
        int release, version;
    } versions[] = {{1106, 17}, {1108, 18}, {1201, 19},     {1202, 20},    {1204, 22},
                    {1206, 24}, {1208, 26}, {1300, 130001}, {1302, 130200}};
    misbehave(__func__);
    for (size_t i = 0; i < LENGTH(versions); i++)
        if (versions[i].release == cupti_release)
            *version = versions[i].version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name)
{
#define NAMED(constant)    \
    case constant:         \
        *name = #constant; \
        return CUPTI_SUCCESS
    switch (result) {
        NAMED(CUPTI_SUCCESS);
        NAMED(CUPTI_ERROR_INVALID_DEVICE);
        NAMED(CUPTI_ERROR_INVALID_OPERATION);
        NAMED(CUPTI_ERROR_NOT_COMPATIBLE);
        NAMED(CUPTI_ERROR_NOT_INITIALIZED);
        NAMED(CUPTI_ERROR_INVALID_KIND);
        NAMED(CUPTI_ERROR_HARDWARE_BUSY);
        NAMED(CUPTI_ERROR_NOT_SUPPORTED);
        NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
        NAMED(CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES);
        NAMED(CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED);
        NAMED(CUPTI_ERROR_UNKNOWN);
    default:
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
}

CUptiResult cuptiComputeCapabilitySupported(int major, int minor, int *supported)
{
    int newest = cupti_release >= 1208 ? 12 : cupti_release >= 1108 ? 9 : 8;
    *supported = major <= newest && (cupti_release < 1300 || major * 10 + minor >= 75);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceSupported(CUdevice device, int *supported)
{
    return cuptiComputeCapabilitySupported(machine_architecture() / 10, machine_architecture() % 10,
                                           supported);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    *name = NULL;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < LENGTH(driver_api_names))
        *name = driver_api_names[id];
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id < LENGTH(runtime_api_names))
        *name = runtime_api_names[id];
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *argument)
{
    CUptiResult result = cupti_attach(__func__);
    if (result || subscriber.callback)
        return result ?: CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = (struct CUpti_Subscriber_st){.callback = callback, .argument = argument};
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *argument,
                              CUpti_SubscriberParams *parameters)
{
    if (parameters && parameters->oldSubscriberName)
        snprintf(parameters->oldSubscriberName, parameters->oldSubscriberSize, "%s",
                 setting("DOUBLE_SUBSCRIBER", ""));
    return cuptiSubscribe(handle, callback, argument);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    if (!handle || !handle->callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    handle->callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (!handle || !handle->callback || domain >= CUPTI_CB_DOMAIN_SIZE || id >= LENGTH(handle->enabled[0]))
        return CUPTI_ERROR_INVALID_PARAMETER;
    handle->enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    if (!node)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *id = node->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    *device = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    subscriber.callback = NULL;
    activity_reset();
    return CUPTI_SUCCESS;
}
