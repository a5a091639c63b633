#include "tests/doubles/libraries/libraries.h"

#include <cuda.h>

void launch(const char *kernel, unsigned microseconds)
{
    CUfunction function;
    cuModuleGetFunction(&function, NULL, kernel);
    cuLaunchKernel(function, microseconds, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL);
}
