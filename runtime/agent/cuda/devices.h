/* The GPUs that this process sees. They come from the driver, because not every CUPTI release sends device
 * records. */
#pragma once

#include <stdbool.h>

/* False while the driver is still initialising. Never call it from inside cuInit. */
bool devices_describe(void);
/* A function of the driver that the job has loaded, or NULL. */
void *devices_driver_function(const char *name);

/* Calls a driver function by the name that cuda.h gives it. */
#define DRIVER(function, ...) DRIVER_NAMED(function, __VA_ARGS__)
#define DRIVER_NAMED(function, ...)                                        \
    ({                                                                     \
        __typeof__(function) *found_ = devices_driver_function(#function); \
        found_ ? found_(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND;               \
    })
