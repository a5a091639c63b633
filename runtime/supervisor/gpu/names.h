/* Words for CUDA's and CUPTI's numbers. The numbers come from the job, so any value is taken. */
#pragma once

#include "runtime/wire/gpu.h"

enum {
    COPY_NAME_SIZE = 64,
};

/* "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)", as torch.profiler has them. */
const char *copy_name(const struct wire_copy *copy, char text[COPY_NAME_SIZE]);
const char *overhead_name(uint32_t kind);
const char *graph_node_type_name(uint32_t type);
/* In new memory. A name that is not a C++ symbol stays as it is. */
char *kernel_name(const char *symbol);
