/* The machine that the doubles pretend to be, read from the variables that README.md lists. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around NVIDIA's headers, so that what a double defines from them is exported. */
#define BEGIN_EXPORTS \
    _Pragma("GCC visibility push(default)") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")
#define END_EXPORTS _Pragma("GCC visibility pop")

enum {
    MAX_GPUS = 16,
};

#define GPU_MEMORY (INT64_C(80) << 30)

const char *setting(const char *name, const char *otherwise);
long setting_number(const char *name, long otherwise);
bool setting_is(const char *name, const char *value);
/* Hangs or crashes if DOUBLE_HANG or DOUBLE_CRASH names the function. */
void misbehave(const char *function);

/* As cuDriverGetVersion counts: 13000 for 13.0. */
int machine_cuda_version(void);
/* 90 for compute capability 9.0. */
int machine_architecture(void);
const char *machine_gpu_name(void);
int machine_gpu_count(void);
void machine_uuid(int gpu, unsigned char uuid[16]);
void machine_uuid_text(int gpu, char text[41]);
/* The GPU behind each CUDA ordinal, by CUDA_VISIBLE_DEVICES. Returns their number. */
int machine_visible_gpus(int gpus[MAX_GPUS]);

void sleep_until(int64_t unix_time);
