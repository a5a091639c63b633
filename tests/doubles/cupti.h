/* What the parts of the CUPTI double share. */
#pragma once

#include "tests/doubles/driver.h"

/* Defined when a release is linked: 1208 for 12.8. */
extern const int cupti_release;
/* Generated from NVIDIA's headers, indexed by callback id. */
extern const char *const driver_api_names[CUPTI_DRIVER_TRACE_CBID_SIZE];
extern const char *const runtime_api_names[CUPTI_RUNTIME_TRACE_CBID_SIZE];

/* Finds the driver and starts to listen to it, as the first real call does. */
CUptiResult cupti_attach(const char *function);

void activity_record(const void *record, size_t size);
bool activity_wants(CUpti_ActivityKind kind);
void activity_reset(void);
/* Tells the range profiler that a kernel ran. */
void counters_kernel(const char *name, int64_t duration);
