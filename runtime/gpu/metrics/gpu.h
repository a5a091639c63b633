/* The GPUs to sample. CUDA and NVML number them differently, so they are matched by UUID. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct gpu {
    int device; /* CUDA's number for it, or NVML's where the driver was not asked */
    char uuid[96];
    int architecture, clock_khz; /* from the driver: 90 for compute capability 9.0 */
    struct nvmlDevice_st *nvml;
    struct pm_sampler *pm;
    struct gpm_sampler *gpm;
    int64_t polled; /* when NVML was last asked */
};

typedef ARRAY(struct gpu) gpu_list;

/* The GPUs that the job can see. Starts the driver, but makes no context. */
int gpus_from_driver(gpu_list *gpus, struct error *error);
/* Keeps those in a list of numbers and beginnings of UUIDs, separated by commas. */
int gpus_select(gpu_list *gpus, const char *list, struct error *error);
/* Makes this process the only cprof to use a GPU's counters, for as long as it lives. */
int gpu_claim(const struct gpu *gpu, struct error *error);

void gpu_send_sample(const struct gpu *gpu, const char *source, const char *name, const char *unit,
                     int64_t start, int64_t end, double value);
void gpu_send_loss(const struct gpu *gpu, int64_t count, const char *reason);
/* Counts as lost the samples since the last call whose value made no sense. */
void gpu_send_unreadable(void);
