/* Which counters PM sampling reads on a chip. This part of CUPTI works without a GPU. */
#pragma once

#include "base/error.h"

#include <dlfcn.h>
#include <stdbool.h>

#include <cupti_profiler_host.h>

/* Calls a function of the CUPTI `library` that is in scope. */
#define CUPTI(function, ...)                                            \
    ({                                                                  \
        __typeof__(function) *found_ = dlsym(library, #function);       \
        found_ ? found_(__VA_ARGS__) : CUPTI_ERROR_API_NOT_IMPLEMENTED; \
    })

#define PARAMETERS(type, name, ...) type name = {.structSize = type##_STRUCT_SIZE, __VA_ARGS__}

/* For a structure that has grown since CUPTI 12.6: a release refuses any size larger than its own. */
#define CUPTI_ANY_SIZE(function, parameters, old_last_field)                                          \
    ({                                                                                                \
        CUptiResult result_ = CUPTI(function, &(parameters));                                         \
        (parameters).structSize = CUPTI_PROFILER_STRUCT_SIZE(__typeof__(parameters), old_last_field); \
        result_ == CUPTI_ERROR_INVALID_PARAMETER ? CUPTI(function, &(parameters)) : result_;          \
    })

struct pm_metric {
    const char *name;
    bool counts_bytes;       /* otherwise it is a percentage */
    const char *counters[2]; /* CUPTI's name for it, and another that some chips use */
};

enum {
    PM_METRICS = 9,
};

/* The most wanted first. */
extern const struct pm_metric pm_metrics[PM_METRICS];

struct pm_config {
    CUpti_Profiler_Host_Object *host;
    uint8_t *image;
    size_t image_size, count;
    const struct pm_metric *metrics[PM_METRICS];
    const char *counters[PM_METRICS];
};

/* Takes every metric that the chip has and that still fits the one pass that sampling allows. */
int pm_config_make(struct pm_config *config, void *library, const char *chip, const uint8_t *availability,
                   struct error *error);
bool pm_config_has(const struct pm_config *config, const struct pm_metric *metric);
