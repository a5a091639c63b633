#include "runtime/gpu/metrics/gpu.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtime/wire/gpu.h"
#include "runtime/wire/metrics.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The first cuDeviceGetUuid names the whole GPU under MIG, as NVML does. */
#define DRIVER(function, ...)                                    \
    ({                                                           \
        __typeof__(function) *found_ = dlsym(driver, #function); \
        found_ ? found_(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND;     \
    })

static void describe(void *driver, int ordinal, struct gpu *gpu)
{
    CUdevice device = ordinal;
    CUuuid uuid = {0};
    int major = 0, minor = 0;
    DRIVER(cuDeviceGet, &device, ordinal);
    DRIVER(cuDeviceGetUuid, &uuid, device);
    DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    DRIVER(cuDeviceGetAttribute, &gpu->clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device);
    gpu->device = ordinal;
    gpu->architecture = major * 10 + minor;
    wire_uuid_text((const unsigned char *)uuid.bytes, gpu->uuid);
}

int gpus_from_driver(gpu_list *gpus, struct error *error)
{
    int count = 0;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return error_set(error, "cannot load %s", dlerror());
    CUresult result = DRIVER(cuInit, 0) ?: DRIVER(cuDeviceGetCount, &count);
    if (result)
        return error_set(error, "the CUDA driver gave error %d", result);
    for (int ordinal = 0; ordinal < count; ordinal++)
        describe(driver, ordinal, array_push(gpus));
    return 0;
}

static bool is_named(const struct gpu *gpu, const char *word)
{
    return text_starts(word, "GPU-") ? text_starts(gpu->uuid, word) : strtol(word, NULL, 10) == gpu->device;
}

int gpus_select(gpu_list *gpus, const char *list, struct error *error)
{
    if (text_equal(list, METRICS_ALL_DEVICES))
        return 0;
    auto_free char *copy = xstrdup(list);
    size_t kept = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < gpus->count && !is_named(&gpus->items[i], word))
            i++;
        if (i == gpus->count)
            return error_set(error, "the job has no GPU %s; it can see %zu, numbered from 0", word,
                             gpus->count);
        if (i >= kept) {
            struct gpu named = gpus->items[i];
            gpus->items[i] = gpus->items[kept];
            gpus->items[kept++] = named;
        }
    }
    gpus->count = kept;
    return 0;
}

/* A name in the abstract socket space needs no writable folder, and goes with its holder. Across network
 * namespaces the driver's own refusal has to do. */
int gpu_claim(const struct gpu *gpu, struct error *error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "cprof-%s", gpu->uuid);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder >= 0 && bind(holder, (struct sockaddr *)&name, sizeof name) < 0 && errno == EADDRINUSE)
        return error_set(error, "another cprof is sampling its counters, and that report has them");
    return 0;
}

static int64_t unreadable;

void gpu_send_sample(const struct gpu *gpu, const char *source, const char *name, const char *unit,
                     int64_t start, int64_t end, double value)
{
    /* A counter of a unit that MIG shares reads NaN. */
    if (value >= 0 && value < 1e15)
        printf(METRICS_SAMPLE "\t%d\t%s\t%s\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", gpu->device,
               gpu->uuid, source, name, unit, start, end, (int64_t)(value * 1000 + 0.5));
    else
        unreadable++;
}

void gpu_send_loss(const struct gpu *gpu, int64_t count, const char *reason)
{
    printf(METRICS_LOSS "\t%" PRId64 "\tGPU %d: %s\n", count, gpu->device, reason);
}

void gpu_send_unreadable(void)
{
    if (unreadable)
        printf(METRICS_LOSS "\t%" PRId64
                            "\treadings that were no numbers, as those of units that MIG shares are\n",
               unreadable);
    unreadable = 0;
}
