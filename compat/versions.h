/* NVIDIA's version tables. CUDA versions are numbers like 12040, and architectures like 90.
 * For anything newer than a table, a function returns 0 or NULL, and the probe's result stands. */
#pragma once

#include <stdint.h>

/* For "%d.%d". */
#define CUDA_PARTS(cuda) (int)((cuda) / 1000), (int)((cuda) % 1000 / 10)
#define ARCHITECTURE_PARTS(architecture) (int)((architecture) / 10), (int)((architecture) % 10)

enum {
    FIRST_CUPTI_WITH_PM_SAMPLING = 12060,
    FIRST_CUPTI_WITH_SWITCHES = 13010,
    FIRST_CUPTI_WHEEL = 11070,
    CUDA_WITHOUT_TOOLKIT = 12070, /* only drivers had this version */
    LAST_CUDA_WITH_VOLTA = 12090,
    FIRST_CUDA_WITHOUT_VOLTA = 13000,
    TURING = 75,
};

/* The oldest driver with all of a toolkit's features. */
const char *driver_paired_with(int cuda);
/* The oldest driver that runs it at all, by minor-version compatibility. */
const char *driver_floor_for(int cuda);
/* The first toolkit, and so the first CUPTI, that knows an architecture. */
int first_cuda_for(int architecture);

struct cupti_release {
    int oldest, newest; /* some releases share what cuptiGetVersion says */
};

struct cupti_release cupti_release_of(int64_t api_version);
/* "12.4", or "12.0-12.1". The caller frees it. */
char *cupti_release_name(struct cupti_release release);
